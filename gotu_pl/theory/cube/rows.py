"""A subset of the cube that is given as a list of its points."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.cube.cells import Cells
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.expressions.nodes import Opaque
from gotu_pl.theory.region import Region


class Rows(Region):
    """The region of some distinct points (n, d), which is shown as `text`. Its intersections are lists too."""

    def __init__(self, domain: Domain, rows: Tensor, text: str) -> None:
        member = Opaque(lambda points: self.find(points) >= 0, text, domain.dimension, condition=True)
        super().__init__(domain, Expression(text, member))
        self.rows = rows

    @cached_property
    def _sorted(self) -> tuple[Matrix, Matrix]:
        order = (keys := row_keys(self.rows)).argsort()
        return keys[order], order

    def find(self, points: Tensor) -> Tensor:
        """The place in `rows` of each of the points (n, d), or -1 where it has none."""
        if not len(self.rows):
            return torch.full((len(points),), -1)
        keys, (known, order) = row_keys(points), self._sorted
        places = known.searchsorted(keys).clip(max=len(self.rows) - 1)
        return torch.from_numpy(np.where(known[places] == keys, order[places], -1))

    @property
    @override
    def size(self) -> float:
        return float(len(self.rows))

    @override
    def __and__(self, other: Region) -> Region:
        both = super().__and__(other)
        return self if both is self else Rows(self.domain, self.rows[other.contains(self.rows)], str(both))

    __rand__ = __and__

    @cached_property
    @override
    def cover(self) -> Cells:
        return Cells.of_points(self.rows)


def row_keys(points: Tensor) -> Matrix:
    """For each of the points (n, d) of the cube, a number or a string of bytes that NumPy can sort and compare."""
    count, dimension = points.shape
    size = 4 if dimension <= 32 else -(-dimension // 64) * 8
    negative = np.zeros((count, 8 * size), bool)
    np.less(points.detach().cpu().float().numpy(), 0, out=negative[:, :dimension])
    return np.packbits(negative, bitorder="little").view(f"<u{size}" if size <= 8 else f"S{size}")


def count_distinct(points: Tensor) -> int:
    """How many of the points (n, d) differ. Where they fill much of their cube, a tally is quicker than a sort."""
    keys = row_keys(points)
    if 2 ** points.shape[1] <= 4 * len(keys):
        return int(np.count_nonzero(np.bincount(keys)))
    keys.sort()
    return len(keys) - int(np.count_nonzero(keys[1:] == keys[:-1]))
