"""A task that is given as labelled points."""

import math
from functools import partial

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.theory.cube.domain import BooleanCube
from gotu_pl.theory.cube.rows import Rows
from gotu_pl.theory.cube.rows_interpolation import interpolate_rows
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.task import Task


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
        return super().interpolate() if self.has_target else interpolate_rows(self, self.seen.rows, self.values)

    def _look_up(self, elsewhere: float, points: Tensor) -> Tensor:
        places = self.seen.find(points)
        return torch.where(places >= 0, self.values[places], elsewhere)
