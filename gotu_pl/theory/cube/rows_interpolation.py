"""The min-degree interpolator of labelled points, where there is no target to compare it with."""

from contextlib import suppress
from fractions import Fraction
from typing import NoReturn

from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.cube.interpolation import interpolate
from gotu_pl.theory.cube.point_sets import MOST_EXACT_POINTS, PointSet
from gotu_pl.theory.cube.terms import to_polynomial
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.scalars import Scalar
from gotu_pl.theory.task import NO_TARGET, Task

# Labels with no more decimals than this are taken as written: 0.1 is 1/10.
_EXACT_DECIMALS = 6


class RowsInterpolator(Interpolator):
    """An interpolator whose losses cannot be known. Asking for one raises LimitError."""

    def __init__(self, polynomial: Polynomial) -> None:
        self._polynomial = polynomial

    @property
    @override
    def polynomial(self) -> Polynomial:
        return self._polynomial

    @property
    @override
    def equals_target(self) -> NoReturn:
        raise LimitError(NO_TARGET)

    full_loss = unseen_loss = equals_target

    def __repr__(self) -> str:
        return f"<Interpolator {self._polynomial!r}>"


def interpolate_rows(task: Task, points: Tensor, labels: Tensor) -> Interpolator:
    """The interpolator of the labels (n,) at the task's seen points (n, d).

    Few rows are solved as they stand. Many are often a set with structure, which the methods for a target can use,
    with the labels extended by 0: the interpolator depends on the seen values alone.
    """

    def directly() -> Polynomial:
        negative = (points < 0).numpy()
        # A frozen bit never occurs in the interpolator (Example 2).
        varying = (negative != negative[0]).any(0).nonzero()[0].tolist()
        factor = PointSet([(index,) for index in varying], negative[:, varying])
        return to_polynomial(factor.fit(_scalars(labels)), task.domain)

    def by_structure() -> Polynomial:
        return interpolate(task).polynomial

    if task.domain.dimension > limits.MAX_TABLE_VARIABLES:
        return RowsInterpolator(directly())
    first, second = (directly, by_structure) if len(points) <= MOST_EXACT_POINTS else (by_structure, directly)
    with suppress(LimitError):
        return RowsInterpolator(first())
    return RowsInterpolator(second())


def _scalars(labels: Tensor) -> list[Scalar]:
    values = labels.tolist()
    written: list[Scalar] = [Fraction(repr(value)) for value in values]
    return written if all(round(value, _EXACT_DECIMALS) == value for value in values) else values
