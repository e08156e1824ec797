"""The multi-layer perceptron."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import require_at_least
from gotu_pl.models.module import GotuModule
from gotu_pl.models.pairs import ToPairs
from gotu_pl.models.readout import readout
from gotu_pl.theory import Categorical, Domain

_FEW_POINTS, _WIDE = 128, 512


class MLP(GotuModule):
    """A fully connected ReLU network on the raw coordinates, with PyTorch's initialisation (appendix B.1.1).

    On a complex domain it maps the real and imaginary parts of the coordinates to those of the output. Unordered
    letters come in one-hot.

    Args:
        widths: The sizes of the hidden layers.
    """

    takes_complex_inputs = True

    def __init__(self, widths: Sequence[int] = (512, 1024, 512, 64), **kwargs: Any) -> None:
        check_arguments(MLP, locals())
        super().__init__(**kwargs)
        require_at_least(1, **{f"widths[{layer}]": width for layer, width in enumerate(widths)})
        self.widths = tuple(widths)

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        parts = 2 if domain.is_complex else 1
        sizes = (parts * domain.encoded_size, *self.widths)
        hidden = (layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True)))
        layers = [*hidden, *readout(sizes[-1], self.wanted_outputs.shape(domain.dimension), domain)]
        if domain.is_complex:
            return nn.Sequential(ToPairs(), *layers)
        if isinstance(domain, Categorical):
            return nn.Sequential(_OneHot(domain), *layers)
        return _WideLayers(*layers) if max(self.widths, default=0) >= _WIDE else nn.Sequential(*layers)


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
    # torch has no public way to ask for a module's hooks.
    hooked = layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks or layer._backward_pre_hooks
    return not hooked and (type(layer) is nn.ReLU or (type(layer) is nn.Linear and layer.bias is not None))
