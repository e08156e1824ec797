"""A task that is given as labelled points."""

import math
from contextlib import suppress
from fractions import Fraction
from functools import partial

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.cube.domain import BooleanCube
from gotu_pl.theory.cube.point_sets import MOST_EXACT_POINTS, PointSet
from gotu_pl.theory.cube.rows import Rows
from gotu_pl.theory.cube.terms import to_polynomial
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.task import NO_TARGET, Task

# Labels with no more decimals than this are taken as written: 0.1 is 1/10.
_EXACT_DECIMALS = 6


class _RowsInterpolator(Interpolator):
    """With no target to compare it with, its losses cannot be known."""

    _why_unknown = NO_TARGET

    def __init__(self, polynomial: Polynomial) -> None:
        self.polynomial = polynomial


class TableTask(Task):
    """A table's rows as the seen set. Nothing is known of the labels elsewhere, unless the rows fill the cube.

    `target` is then only one of the interpolators: the one that is 0 off the rows.

    Args:
        points: Distinct points (n, d) of the cube, as float32.
        labels: Their labels (n,), as float64.
        name: What the table is called in messages.
        reading: How the file's cells were understood, in sentences.
    """

    seen: Rows

    def __init__(self, points: Tensor, labels: Tensor, name: str, reading: str) -> None:
        cube = BooleanCube(points.shape[1])
        rows = Rows(cube, points, f"the {len(points):,} row{'s' * (len(points) != 1)} of {name}")
        self.values, self.reading = labels, reading
        super().__init__(cube, partial(self._look_up, 0.0), rows)
        self.target = Expression(f"the labels of {name}", self.target.node)
        self.has_target = len(points) == cube.size

    @override
    def labels(self, points: Tensor) -> Tensor:
        """The labels (n,) at points (n, d): NaN at a point that is not a row."""
        return self._look_up(math.nan, points)

    @override
    def interpolate(self) -> Interpolator:
        """Few rows are solved as they stand.

        Many are often a set with structure, which the methods for a target can use, with the labels extended by 0: the
        interpolator depends on the seen values alone.
        """
        if self.has_target:
            return self.domain.interpolate(self)
        if self.domain.dimension > limits.MAX_TABLE_VARIABLES:
            return _RowsInterpolator(self._directly())
        ways = [self._directly, lambda: self.domain.interpolate(self).polynomial]
        first, second = ways if len(self.values) <= MOST_EXACT_POINTS else reversed(ways)
        with suppress(LimitError):
            return _RowsInterpolator(first())
        return _RowsInterpolator(second())

    def _directly(self) -> Polynomial:
        negative, values = (self.seen.rows < 0).numpy(), self.values.tolist()
        if all(round(value, _EXACT_DECIMALS) == value for value in values):
            values = [Fraction(repr(value)) for value in values]
        # A frozen bit never occurs in the interpolator (Example 2).
        varying = (negative != negative[0]).any(0).nonzero()[0].tolist()
        return to_polynomial(PointSet([(index,) for index in varying], negative[:, varying]).fit(values), self.domain)

    def _look_up(self, elsewhere: float, points: Tensor) -> Tensor:
        places = self.seen.find(points)
        return torch.where(places >= 0, self.values[places], elsewhere)
