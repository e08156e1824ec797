"""The multi-layer perceptron."""

import copy
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import require_at_least
from gotu_pl.lightning_internals import has_hooks
from gotu_pl.models import arguments
from gotu_pl.models.module import GotuModule
from gotu_pl.models.pairs import ToPairs
from gotu_pl.models.readout import readout
from gotu_pl.models.stored_activations import entrywise_activation, stored_name
from gotu_pl.theory import Categorical, Domain
from gotu_pl.theory.predictors.activations import Activation

_FEW_POINTS, _WIDE = 128, 512


class MLP(GotuModule):
    """A fully connected network on the raw coordinates, with PyTorch's initialisation (appendix B.1.1).

    On a complex domain it maps the real and imaginary parts of the coordinates to those of the output. Unordered
    letters come in one-hot.

    Args:
        widths: The sizes of the hidden layers.
        activation: What follows each of them: `relu`, `shifted_relu`, `sigmoid` or `softplus`; a polynomial in x, such
            as `x^2`; or a function or a module that acts on each entry, or its import path, such as `torch.nn.GELU`.
    """

    takes_complex_inputs = True

    def __init__(
        self,
        widths: Sequence[int] = (512, 1024, 512, 64),
        activation: str | Callable[[Tensor], Any] = "relu",
        **kwargs: Any,
    ) -> None:
        check_arguments(MLP, locals())
        super().__init__(**kwargs)
        require_at_least(1, **{f"widths[{layer}]": width for layer, width in enumerate(widths)})
        self.widths = tuple(widths)
        # In a tuple, or a module would become a child of this one, and Lightning would save it beside the network.
        self._activation = (entrywise_activation(activation),)
        if "activation" in self.hparams and not isinstance(activation, str) and (name := stored_name(activation)):
            arguments.save(self, activation=name)

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        parts = 2 if domain.is_complex else 1
        sizes = (parts * domain.encoded_size, *self.widths)
        hidden = (layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), _as_layer(*self._activation)))
        layers = [*hidden, *readout(sizes[-1], self.wanted_outputs.shape(domain.dimension), domain)]
        if domain.is_complex:
            return nn.Sequential(ToPairs(), *layers)
        if isinstance(domain, Categorical):
            return nn.Sequential(_OneHot(domain), *layers)
        return _WideLayers(*layers) if max(self.widths, default=0) >= _WIDE else nn.Sequential(*layers)


def _as_layer(activation: Activation) -> nn.Module:
    """Each layer has its own copy of a module, whose parameters are trained."""
    if activation is torch.relu:
        return nn.ReLU(inplace=True)
    return copy.deepcopy(activation) if isinstance(activation, nn.Module) else _Entrywise(activation)


class _Entrywise(nn.Module):
    def __init__(self, function: Activation) -> None:
        super().__init__()
        self.function = function

    @override
    def forward(self, sums: Tensor) -> Tensor:
        return self.function(sums)


class _OneHot(nn.Module):
    def __init__(self, domain: Categorical) -> None:
        super().__init__()
        self.domain = domain

    @override
    def forward(self, points: Tensor) -> Tensor:
        return self.domain.encode(points)


class _WideLayers(nn.Sequential):
    """On a CPU, takes a small batch through the layers with a column for each point.

    The threads then share out the weights' rows, as the optimizer does, and less moves between their caches.
    """

    @override
    def forward(self, points: Tensor) -> Tensor:
        if not (points.is_cpu and points.dim() == 2 and len(points) <= _FEW_POINTS and all(map(_is_plain, self))):
            return super().forward(points)
        columns = points.T
        layer: Any
        for layer in self:
            is_linear = isinstance(layer, nn.Linear)
            columns = torch.addmm(layer.bias[:, None], layer.weight, columns) if is_linear else layer(columns)
        return columns.T


def _is_plain(layer: Any) -> bool:
    """Whether a layer is still as it was built. One that a user has replaced or hooked expects rows."""
    return not has_hooks(layer) and (type(layer) is nn.ReLU or (type(layer) is nn.Linear and layer.bias is not None))
