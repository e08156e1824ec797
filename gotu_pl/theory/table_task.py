"""A task that is given as labelled points."""

import math
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Self

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.scalars import Coefficient, Scalar
from gotu_pl.theory.cube.domain import BooleanCube
from gotu_pl.theory.cube.factoring import seen_factors
from gotu_pl.theory.cube.iterative import interpolate_values
from gotu_pl.theory.cube.point_sets import MOST_EXACT_POINTS, PointSet
from gotu_pl.theory.cube.terms import from_table, to_polynomial
from gotu_pl.theory.cube.transform import walsh_hadamard
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.evaluation_points import EvaluationPoints, evaluation_points
from gotu_pl.theory.expressions.expression import Expression, ExpressionLike
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.min_degree import min_degree_interpolator
from gotu_pl.theory.region import Region
from gotu_pl.theory.rows import Rows
from gotu_pl.theory.task import NO_TARGET, Task

# Labels with no more decimals than this are taken as written: 0.1 is 1/10.
_EXACT_DECIMALS = 6
# A relative distance from the held-out labels that is only rounding error.
_ROUNDING = 1e-9
_SINGLE_ROUNDING = 1e-6
_MOST_BITS_OF_ANY_TABLE = 16
# Up to here, matrices are quicker than the iteration.
_FEW_ROWS = 1024


class _RowsInterpolator(Interpolator):
    """Its losses are means over the table's rows. They cannot be known unless some of those are held out."""

    def __init__(self, inner: Interpolator, task: "TableTask") -> None:
        self._inner, self._task = inner, task

    @override
    def __call__(self, points: Tensor) -> Tensor:
        return self._inner(points)

    @cached_property
    @override
    def polynomial(self) -> Polynomial:
        return self._inner.polynomial

    @override
    def coefficient(self, monomial: Monomial | str) -> Coefficient:
        return self._inner.coefficient(monomial)

    @property
    @override
    def mass_by_degree(self) -> list[Scalar]:
        return self._inner.mass_by_degree

    @cached_property
    def _squared_errors(self) -> Tensor:
        if (held_out := self._task.held_out) is None:
            raise LimitError(NO_TARGET)
        return (self(held_out.rows) - self._task.labels(held_out.rows)).abs().square()

    @cached_property
    @override
    def unseen_loss(self) -> float:
        return float(self._squared_errors.mean())

    @cached_property
    @override
    def full_loss(self) -> float:
        return float(self._squared_errors.sum()) / len(self._task.values)

    @cached_property
    @override
    def equals_target(self) -> bool:
        return self.unseen_loss <= _ROUNDING**2 * float(self._task.values.abs().square().mean())


class TableTask(Task):
    """A table's rows, of which some may be held out. Nothing is known of the labels elsewhere.

    Unless the rows fill the domain, `target` is only one of the interpolators: the one that is 0 off the rows.

    Args:
        points: Distinct points (n, d) of the domain, in the dtype of its own points.
        labels: Their labels (n,), as float64. A row whose label is NaN was not measured, and goes to `unlabelled`.
        name: What the table is called in messages.
        reading: How the file's cells were understood, in sentences.
        seen: The condition that the seen rows meet. None takes them all.
        unseen: The condition that the held-out rows meet, in place of `seen`.
        domain: Any finite domain. None is the Boolean cube.
        held_out: In place of either condition: which rows are held out, as bools (n,).
        split_text: With `held_out`: what is true of the seen rows, for messages, such as "set is train".

    Attributes:
        rows: The rows that have a label, seen or not, in the order of `values`.
        values: Their labels.
        unlabelled: The points (m, d) of the other rows. They are neither trained on nor measured.
    """

    seen: Rows
    held_out: Rows | None

    def __init__(
        self,
        points: Tensor,
        labels: Tensor,
        name: str,
        reading: str,
        seen: ExpressionLike | None = None,
        unseen: ExpressionLike | None = None,
        *,
        domain: Domain | None = None,
        held_out: Tensor | None = None,
        split_text: str = "the split says so",
    ) -> None:
        if sum(each is not None for each in (seen, unseen, held_out)) > 1:
            raise InputError("Give only one of seen, unseen, a radius and a split: each says which rows are held out.")
        domain, blank = domain or BooleanCube(points.shape[1]), labels.isnan()
        if blank.all():
            raise InputError(f"No row of {name} has a label.")
        self.unlabelled = points[blank]
        if blank.any():
            points, labels = points[~blank], labels[~blank]
            held_out = None if held_out is None else held_out[~blank]
        count = f"{len(points):,} row{'s' * (len(points) != 1)} of {name}"
        self.values, self.reading, self._name = labels, reading, name
        self.rows = seen_rows = Rows(domain, points, f"the {count}")
        if (given := seen if unseen is None else unseen) is not None:
            region = Region(domain, domain.read(given, "seen" if unseen is None else "unseen", condition=True))
            region = region if unseen is None else ~region
            held_out, split_text = ~region.contains(points), str(region)
        if held_out is not None:
            if held_out.all():
                raise InputError(f"The seen set is empty: none of the {count} meets '{split_text}'.")
            seen_points = points[~held_out]
            seen_rows = Rows(domain, seen_points, f"{len(seen_points):,} of the {count}, where {split_text}")
            if held_out.any():
                self._is_held_out = held_out
                self.held_out = Rows(domain, points[held_out], f"the held-out rows of {name}")
        super().__init__(domain, partial(self._look_up, 0.0), seen_rows)
        self.target = Expression(f"the labels of {name}", self.target.node)
        self.has_target = len(points) == domain.size

    @override
    def _set_classes(self, classes: int) -> None:
        super()._set_classes(classes)
        if len(stray := self.values[self._is_no_class(self.values)]):
            raise InputError(f"A row of {self._name} has the label {stray[0]:g}. {self._rule_for_classes()}")

    @override
    def component(self, number: int, *, signed: bool = False) -> Self:
        task = super().component(number, signed=signed)
        task.values = torch.where(self.values == number, 1, -signed).double()
        look_up = self.domain.read(partial(task._look_up, 0.0), "target")
        task.target = Expression(task.target.text, look_up.node)
        return task

    @override
    def labels(self, points: Tensor) -> Tensor:
        """The labels (n,) at points (n, d): NaN at a point that is not a row."""
        if self.held_out is not None and (points is self.seen.rows or points is self.held_out.rows):
            return self.values[self._is_held_out == (points is self.held_out.rows)]  # no search through a large table
        return self._look_up(math.nan, points)

    @override
    def evaluation_points(self, size: int | None, seed: int) -> EvaluationPoints:
        """All rows, and the rest of the domain or a sample of it, on which coefficients are measured."""
        if self.has_target and self.held_out is None:
            return super().evaluation_points(size, seed)
        points = evaluation_points(self.seen, self.unseen, size, seed, list_seen=True)
        if self.held_out is None:
            return replace(points, regions=("seen",), why_no_unseen=NO_TARGET)
        return points.holding_out(self.held_out)

    def mass_by_degree(self) -> list[float]:
        """The degree profile of a table whose rows fill the domain."""
        spectrum = self.domain.transform(self.labels(self.domain.points()))
        return self.domain.degrees().bincount(spectrum.abs().square(), (self.domain.max_degree or 0) + 1).tolist()

    @override
    def interpolate(self) -> Interpolator:
        """Few rows are solved as they stand. Many are solved by their structure if they have one, or by iteration."""
        if self.held_out is not None:  # so that not even a rounding error depends on the other labels
            alone = TableTask(self.seen.rows, self.labels(self.seen.rows), self._name, "", domain=self.domain)
            return _RowsInterpolator(alone.interpolate(), self)
        if self.has_target:
            return self.domain.interpolate(self)
        if not isinstance(self.domain, BooleanCube):
            # The interpolator depends on the seen values alone, so the labels may be extended by 0.
            extended = Task(self.domain, self.target, self.seen)
            return _RowsInterpolator(min_degree_interpolator(extended), self)
        negative = (self.seen.rows < 0).numpy()
        # A frozen bit never occurs in the interpolator (Example 2).
        varying = (negative != negative[0]).any(0).nonzero()[0].tolist()
        ways = [self._by_structure, self._by_matrices]
        ways = ways[::-1] if len(negative) <= MOST_EXACT_POINTS else ways
        if len(varying) <= _MOST_BITS_OF_ANY_TABLE:
            ways.insert(2 if len(negative) <= _FEW_ROWS else 1, self._by_iteration)
        for way in ways:
            with suppress(LimitError):
                g = Interpolator()
                g.polynomial = way(negative[:, varying], varying)
                return _RowsInterpolator(g, self)
        raise LimitError(
            f"The interpolator of {len(negative):,} rows on {len(varying)} bits is past the limit. That is any table "
            f"on {_MOST_BITS_OF_ANY_TABLE} bits that is not too ill-conditioned for double precision; on more bits, "
            f"the rows times the monomials that they need may be {limits.count_text(limits.MAX_MATRIX_ENTRIES)}."
        )

    def _by_structure(self, negative: Matrix, varying: list[int]) -> Polynomial:
        """As for a target, with the labels extended by 0: the interpolator depends on the seen values alone."""
        if self.domain.dimension > limits.MAX_TABLE_VARIABLES:
            raise LimitError
        if len(varying) > _MOST_BITS_OF_ANY_TABLE:  # a count of the terms is far quicker than the list that it refuses
            places = torch.from_numpy(sum(bit.astype(int) << place for place, bit in enumerate(negative.T)))
            sizes = walsh_hadamard(self.values.new_zeros(2 ** len(varying)).index_put((places,), self.values)).abs()
            limits.check_terms(int((sizes > _SINGLE_ROUNDING * sizes.max()).sum()), "The table")
        elif any(isinstance(factor, PointSet) and factor.is_large for factor in seen_factors(self)):
            raise LimitError
        return self.domain.interpolate(self).polynomial

    def _by_iteration(self, negative: Matrix, varying: list[int]) -> Polynomial:
        table = interpolate_values(negative, self.values.numpy())
        return to_polynomial(from_table(table, varying, "The interpolator"), self.domain)

    def _by_matrices(self, negative: Matrix, varying: list[int]) -> Polynomial:
        values = self.values.tolist()
        if len(values) <= MOST_EXACT_POINTS and all(round(value, _EXACT_DECIMALS) == value for value in values):
            values = [Fraction(repr(value)) for value in values]
        return to_polynomial(PointSet([(index,) for index in varying], negative).fit(values), self.domain)

    def _look_up(self, elsewhere: float, points: Tensor) -> Tensor:
        places = self.rows.find(points)
        return torch.where(places >= 0, self.values[places], elsewhere)
