"""A replay that is undone, and compared with the eager step from the same state."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from gotu_pl.experiment.graphed.obstacles import NotReplayableError
from gotu_pl.models.module import GotuModule
from gotu_pl.models.solvers.multi_tensor import as_real

# Shares of a step's length. Some kernels add in no fixed order, so two eager steps differ too; far more so in bfloat16.
_TOLERANCE, _MIXED_TOLERANCE = 1e-3, 2e-2
_ROUNDINGS = 4
_ByKind = dict[str, list[Tensor]]


class Comparison:
    """Replays a step, keeps where it led, and undoes it. After the eager step, `check` compares the two."""

    def __init__(self, model: GotuModule, replay: Callable[[], Tensor]) -> None:
        self._model = model
        with undone(model) as self._before:
            self._replayed = _outcome(model, replay())

    def check(self, loss: Tensor) -> None:
        """Raise if the eager step, which returned this loss, has led elsewhere. One that diverged shows nothing."""
        tolerance = _MIXED_TOLERANCE if self._model.trainer.precision == "bf16-mixed" else _TOLERANCE
        for kind, eager in _outcome(self._model, loss).items():
            change = eager - _joined(self._before[kind]) if kind in self._before else eager
            allowed = tolerance * _norm(change)
            if eager.is_floating_point():
                allowed += _ROUNDINGS * torch.finfo(eager.dtype).eps * _norm(eager)
            replayed = self._replayed.get(kind)
            is_alike = replayed is not None and replayed.shape == eager.shape and _norm(replayed - eager) <= allowed
            if not is_alike and allowed.isfinite():
                step = self._model.global_step + 1
                raise NotReplayableError(f"a replay of step {step:,} differed from the eager step in the {kind}")


@contextmanager
def undone(model: GotuModule) -> Iterator[_ByKind]:
    """Afterwards the weights, the buffers, the optimizer and the generators are as before. It yields their copies."""
    optimizer, tensors = model.trainer.optimizers[0], _training_state(model)
    copies = {kind: [each.detach().clone() for each in listed] for kind, listed in tensors.items()}
    entries = {parameter: _same_tensors(state) for parameter, state in optimizer.state.items()}
    try:
        with torch.random.fork_rng([model.device.index], device_type="cuda"):
            yield copies
    finally:
        for parameter, state in entries.items():
            optimizer.state[parameter].update(state)
        with torch.no_grad():
            for kind, listed in tensors.items():
                for tensor, saved in zip(listed, copies[kind], strict=True):
                    tensor.copy_(saved)
        optimizer.zero_grad()
        model.history.step_terms = None


def tensors_in(entry: Any) -> list[Tensor]:
    """The tensors in an entry of an optimizer's state: it is one, or a list of some, or neither."""
    return [each for each in (entry if isinstance(entry, list) else [entry]) if isinstance(each, Tensor)]


def _same_tensors(state: Mapping[str, Any]) -> dict[str, Any]:
    return {name: copy.copy(entry) if isinstance(entry, list) else entry for name, entry in state.items()}


def _training_state(model: GotuModule) -> _ByKind:
    tensors: _ByKind = defaultdict(list, weights=list(model.parameters()), buffers=list(model.buffers()))
    for state in model.trainer.optimizers[0].state.values():
        for name, entry in state.items():
            tensors[f"optimizer's {name}"] += tensors_in(entry)
    return {kind: listed for kind, listed in tensors.items() if listed}


def _outcome(model: GotuModule, loss: Tensor) -> dict[str, Tensor]:
    """A copy of what a step has left, as one vector for each kind."""
    terms = {f"term {name}": [term] for name, term in (model.history.step_terms or {}).items()}
    return {kind: _joined(listed) for kind, listed in {"loss": [loss], **terms, **_training_state(model)}.items()}


def _joined(tensors: list[Tensor]) -> Tensor:
    joined = torch.cat([each.detach().flatten() for each in as_real(tensors)])
    return joined.long() if joined.dtype == torch.bool else joined


def _norm(vector: Tensor) -> Tensor:
    return vector.double().norm()
