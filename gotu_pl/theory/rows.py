"""A subset of a finite domain that is given as a list of its points."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.domain import Cover, Domain
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.expressions.nodes import Opaque
from gotu_pl.theory.region import Region

_POINTS_AT_ONCE = 2**16


class Rows(Region):
    """The region of some distinct points (n, d), which is shown as `text`. Its intersections are lists too."""

    def __init__(self, domain: Domain, rows: Tensor, text: str) -> None:
        member = Opaque(self.contains, text, domain.dimension, condition=True)
        super().__init__(domain, Expression(text, member))
        self.rows = rows

    @cached_property
    def _index(self) -> tuple[Matrix, Matrix]:
        """The rows' keys, and the order that sorts them. Keys can be as large as the rows, so they are not copied."""
        keys = self.domain.keys(self.rows)
        return keys, keys.argsort()

    def find(self, points: Tensor) -> Tensor:
        """The place in `rows` of each of the points (n, d), or -1 where it has none."""
        if points is self.rows:
            return torch.arange(len(points))
        if not len(self.rows):
            return torch.full((len(points),), -1)
        (known, order), found = self._index, []
        for keys in map(self.domain.keys, points.split(_POINTS_AT_ONCE)):
            places = order[known.searchsorted(keys, sorter=order).clip(max=len(self.rows) - 1)]
            found.append(np.where(known[places] == keys, places, -1))
        return torch.from_numpy(np.concatenate(found))

    @override
    def contains(self, points: Tensor) -> Tensor:
        return (self.find(points) >= 0).to(points.device)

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
    def cover(self) -> Cover:
        return self.domain.cover_of_rows(self.rows)

    @override
    def points(self) -> Tensor:
        """Every point. A list that is already held has no limit on its size."""
        return self.cover.points()
