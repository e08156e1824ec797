"""A network's last layer, for one output or several, real or complex."""

import math

from torch import nn

from gotu_pl.models.pairs import FromPair
from gotu_pl.theory import Domain


def readout(width: int, shape: tuple[int, ...], domain: Domain) -> list[nn.Module]:
    """The layers from features (..., width) to outputs (..., *shape)."""
    shape = (*shape, 2) if domain.is_complex else shape
    layers = [nn.Linear(width, math.prod(shape)), *([nn.Unflatten(-1, shape)] if len(shape) > 1 else [])]
    return [*layers, FromPair()] if domain.is_complex else layers
