"""What a graph takes as fixed. A callback may change any of it between two steps, so it is read before each replay."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.optim import Optimizer

from gotu_pl.experiment.graphed.comparison import tensors_in
from gotu_pl.experiment.graphed.obstacles import NotReplayableError, layers_in_step
from gotu_pl.experiment.graphed.updates import fixed_options
from gotu_pl.lightning_internals import has_global_hooks, has_hooks
from gotu_pl.models.module import GotuModule

_SETTINGS = (bool, int, float, str, tuple)


class Assumptions:
    """The addresses of the weights and of the optimizer's state, and the settings of layers, optimizer and Trainer."""

    def __init__(self, model: GotuModule) -> None:
        trainer, optimizer, objective = model.trainer, model.trainer.optimizers[0], model._objective
        self._readers: dict[str, Callable[[], object]] = {
            "the accumulation": lambda: trainer.accumulate_grad_batches,
            "the gradient clipping": lambda: (trainer.gradient_clip_val, trainer.gradient_clip_algorithm),
            "the loss": lambda: (objective.loss, objective.regularizer, objective.symmetry_term),
            "the weight of the symmetry term": lambda: objective.symmetry_term and objective.symmetry_term.weight,
            "the set of global hooks": has_global_hooks,
            "the optimizer": lambda: (trainer.optimizers[0], has_hooks(optimizer)),
            "an option of the optimizer": partial(_options, optimizer),
            "an address in the optimizer's state": partial(_state_addresses, optimizer),
        }
        # While these live, no new tensor can get an address that the graph uses.
        self._memory = [each.detach() for each in _state(optimizer)]
        for path, layer in layers_in_step(model):
            names = ["training"] if layer is model else _setting_names(layer)
            self._readers[f"the layer {path}" if path else "the model"] = partial(_settings, layer, names)
            for name, tensor in (*layer.named_parameters(recurse=False), *layer.named_buffers(recurse=False)):
                self._readers[f"the tensor {path}.{name}" if path else name] = partial(_placement, layer, name)
                self._memory.append(tensor.detach())
        self._values = {name: read() for name, read in self._readers.items()}

    def check(self) -> None:
        """Raise if anything has changed."""
        for name, read in self._readers.items():
            if read() != self._values[name]:
                raise NotReplayableError(f"{name} has changed after the step was captured")


def _setting_names(layer: nn.Module) -> list[str]:
    public = {name: value for name, value in vars(layer).items() if not name.startswith("_")}
    return [name for name, value in public.items() if isinstance(value, _SETTINGS) or callable(value)]


def _settings(layer: nn.Module, names: list[str]) -> list[Any]:
    return [has_hooks(layer), *layer.children(), *[getattr(layer, name, None) for name in names]]


def _placement(layer: nn.Module, name: str) -> tuple[int, bool, bool]:
    tensor = getattr(layer, name)
    return tensor.data_ptr(), tensor.requires_grad, has_hooks(tensor)


def _options(optimizer: Optimizer) -> list[Any]:
    return [(id(group), len(group["params"]), fixed_options(group)) for group in optimizer.param_groups]


def _state(optimizer: Optimizer) -> list[Tensor]:
    return [each for state in optimizer.state.values() for entry in state.values() for each in tensors_in(entry)]


def _state_addresses(optimizer: Optimizer) -> list[int]:
    return [each.data_ptr() for each in _state(optimizer)]
