"""The multi-layer perceptron."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from torch import nn
from typing_extensions import override

from gotu_pl.errors import require_at_least
from gotu_pl.models.module import GotuModule
from gotu_pl.models.pairs import FromPair, ToPairs
from gotu_pl.theory import Domain


class MLP(GotuModule):
    """A fully connected ReLU network on the raw coordinates, with PyTorch's initialisation (appendix B.1.1).

    On a complex domain it maps the real and imaginary parts of the coordinates to those of the output.

    Args:
        widths: The sizes of the hidden layers.
    """

    takes_complex_inputs = True

    def __init__(self, widths: Sequence[int] = (512, 1024, 512, 64), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_at_least(1, **{f"widths[{layer}]": width for layer, width in enumerate(widths)})
        self.widths = tuple(widths)

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        parts = 2 if domain.is_complex else 1
        sizes = (parts * domain.dimension, *self.widths)
        hidden = (layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True)))
        layers = [*hidden, nn.Linear(sizes[-1], parts)]
        return nn.Sequential(ToPairs(), *layers, FromPair()) if domain.is_complex else nn.Sequential(*layers)
