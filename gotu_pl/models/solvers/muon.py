"""torch's Muon for the hidden layers and AdamW for all else, which is the use that Muon's documentation asks for."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.seed import isolate_rng
from torch import Tensor, nn
from torch.optim import Optimizer
from typing_extensions import override

from gotu_pl.errors import InputError
from gotu_pl.measure.calling import at_precision, evaluating
from gotu_pl.theory import Domain, Region
from gotu_pl.theory.randomness import stream

_LAYERS = (nn.Linear, nn.RNNBase, nn.RNNCellBase, nn.MultiheadAttention)
_EMBEDDINGS = (nn.Embedding, nn.EmbeddingBag)


class MuonWithAdamW(Optimizer):
    """One optimizer with two groups: Muon's, and that of an AdamW with the same rate and decay.

    Args:
        make_muon: Makes Muon from its parameters.
        parameters: All that are trained.
        hidden: Those of them that Muon trains.
    """

    def __init__(self, make_muon: Callable[..., Optimizer], parameters: list[Tensor], hidden: list[Tensor]) -> None:
        self._parameters = parameters
        muon = make_muon([{"params": hidden}])  # torch takes an empty group, and no empty list
        others = {"params": _without(parameters, hidden)}
        adamw = torch.optim.AdamW([others], lr=muon.defaults["lr"], weight_decay=muon.defaults["weight_decay"])
        self._optimizers = muon, adamw
        super().__init__([*muon.param_groups, *adamw.param_groups], muon.defaults)

    @override
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        # Refused only now, since a checkpoint in which Muon has trained the readout fills this group as it loads.
        if not self.param_groups[0]["params"]:
            raise InputError("Muon trains the matrices of hidden layers, and this network has none. Use AdamW.")
        with torch.enable_grad():
            loss = None if closure is None else closure()
        # Loading a checkpoint replaces the groups and the state, so each step hands them out anew.
        for optimizer, groups in zip(self._optimizers, (self.param_groups[:1], self.param_groups[1:]), strict=True):
            optimizer.param_groups, optimizer.state = groups, self.state
            optimizer.step()
        return loss

    @override
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A run in which Muon has trained every matrix goes on in that way: AdamW has no moments for those."""
        saved_groups = state_dict["param_groups"]
        matrices = [each for each in self._parameters if each.dim() == 2]
        if len(saved_groups[0]["params"]) == len(matrices):
            self.param_groups[0]["params"] = matrices
            self.param_groups[1]["params"] = _without(self._parameters, matrices)
            del self.param_groups[len(saved_groups) :]  # with matrices alone, there was no AdamW
        super().load_state_dict(state_dict)


def hidden_matrices(module: LightningModule, domain: Domain) -> list[Tensor]:
    """The trainable matrices of the linear, recurrent and attention layers, but for the readout's and an embedding's.

    A bare `nn.Parameter` beside such layers may be an embedding of positions, so it counts only where there are none.
    """
    readouts = _readouts(module, domain)  # first, since the pass gives lazy layers their shapes
    embeddings = [layer for layer in module.modules() if isinstance(layer, _EMBEDDINGS)]
    layers = [layer for layer in module.modules() if isinstance(layer, _LAYERS)]
    # A single row is a readout too, also where the network uses it without calling its layer.
    matrices = [each for each in _parameters(layers or [module]) if each.dim() == 2 and len(each) > 1]
    if not any(each.requires_grad and each.dim() == 2 for each in module.parameters()):
        raise InputError(f"Muon trains matrices, and {type(module).__name__} has none. Use AdamW.")
    return _without([each for each in matrices if each.requires_grad], _parameters(readouts + embeddings))


def _readouts(module: LightningModule, domain: Domain) -> list[nn.Module]:
    """The linear layers that no other one follows on the way to the outputs, as a forward pass shows them."""
    names = {layer: name for name, layer in module.named_modules() if isinstance(layer, nn.Linear)}
    calls: list[tuple[nn.Linear, Tensor]] = []

    def cut_graph(layer: nn.Linear, inputs: Any, output: Tensor) -> Tensor:
        """No gradient passes from this layer to those before it."""
        leaf = output.detach().requires_grad_()
        calls.append((layer, leaf))
        return leaf.clone()  # the next layer may work in place

    points = at_precision(Region(domain).sample(2, stream(0, "readout")), module.dtype).to(module.device)
    hooks = [layer.register_forward_hook(cut_graph) for layer in names]
    try:
        with isolate_rng(module.device.type == "cuda"), evaluating(module, module.device), torch.enable_grad():
            outputs = module(points)
            numbers = torch.view_as_real(outputs) if outputs.is_complex() else outputs
            if calls:
                numbers.sum().backward(inputs=[leaf for _, leaf in calls])
    finally:
        for hook in hooks:
            hook.remove()
    readouts = [layer for layer, leaf in calls if leaf.grad is not None]
    for layer in readouts:
        if layer.out_features > numbers[0].numel():
            warnings.warn(
                f"Muon leaves {names[layer]} to AdamW as the readout, since no nn.Linear follows it, although it has "
                "more outputs than the network. For another split, write configure_optimizers.",
                stacklevel=1,
            )
    return list(readouts)


def _parameters(layers: Sequence[nn.Module]) -> list[Tensor]:
    return list(nn.ModuleList(layers).parameters())


def _without(parameters: list[Tensor], others: list[Tensor]) -> list[Tensor]:
    excluded = set(others)  # a set tells tensors apart by identity, and a list would compare their entries
    return [each for each in parameters if each not in excluded]
