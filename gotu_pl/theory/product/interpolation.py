"""Min-degree interpolators beyond the cube, one factor of the seen set at a time.

`cube.interpolation` says why factors can be taken alone; that argument needs only independent coordinates. Each factor
goes through the minimisation of appendix C.1, in the orthogonal basis of its own variables.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate

import numpy as np

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.elimination import Matrix, TooCostlyError
from gotu_pl.theory.graded import Rounded, Weighted, minimise_on_seen
from gotu_pl.theory.interpolator import Interpolator, ListedInterpolator, TargetInterpolator
from gotu_pl.theory.monomials import Monomial
from gotu_pl.theory.polynomial import Polynomial, expand
from gotu_pl.theory.product.basis import Basis
from gotu_pl.theory.product.factor import Factor, orthonormal_values
from gotu_pl.theory.product.terms import (
    Terms,
    counts_by_degree,
    largest_term,
    next_degree,
    substitute,
    without_rounding,
)
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.region import Region
from gotu_pl.theory.scalars import clear_denominators, is_exact
from gotu_pl.theory.task import Task

_MOST_EXACT_POINTS = 256
# A relative distance from the target that is only rounding error.
_ROUNDING = 1e-10
_CHECKED_POINTS, _LARGEST_MISFIT = 128, 1e-6
_WHAT = "The interpolator"


def interpolate(task: Task, factors: list[Factor], unseen_mass: Fraction, basis: Basis) -> Interpolator:
    """The min-degree interpolator of a task whose seen set has these factors."""
    if not factors and task.unseen.size == 0:
        return TargetInterpolator(task)
    target = expand(task)
    terms, exact = dict(target.terms), is_exact(target.terms.values())
    try:
        for factor in factors:
            if not set(factor.indices).isdisjoint(index for monomial in terms for index in monomial):
                terms, solved_exactly = _Problem(terms, factor, basis).solution()
                exact = exact and solved_exactly
        if not exact:
            terms = without_rounding(terms, [*terms.items(), *target.terms.items()], basis.radius)
        # An unseen set of measure zero leaves f as it is, and then any mass gives the loss 0.
        result = ListedInterpolator(
            target, Polynomial(terms, task.domain), unseen_mass or Fraction(1), 0 if exact else _ROUNDING
        )
        _ = result.full_loss  # if the orthonormal basis is out of reach, say so now and not in the middle of a run
    except OverflowError:
        raise LimitError(limits.PAST_A_FLOAT) from None
    if not exact:
        _check_fit(task, result, min(1, largest_term(target.terms.items(), basis.radius)))
    return result


def _check_fit(task: Task, g: Interpolator, least_scale: float) -> None:
    """On many letters, plain monomials of high degree cancel each other beyond what rounded coefficients can hold."""
    generator = stream(0, "interpolator")
    seen, anywhere = (region.sample(_CHECKED_POINTS, generator) for region in (task.seen, Region(task.domain)))
    labels = task.labels(seen)
    scale = max(least_scale, float(labels.abs().max()), float(task.labels(anywhere).abs().max()))
    if not (error := float((g(seen) - labels).abs().max())) <= _LARGEST_MISFIT * scale:
        raise LimitError(
            f"The problem is too large for fractions, and in floats the interpolator misses a seen point by "
            f"{error:.2g}; the limit is {_LARGEST_MISFIT:g} of the target's size."
        )


class _Problem:
    """f = Σ_R R · f_R, for monomials R outside the factor. Each f_R is interpolated, and all share their matrices."""

    def __init__(self, terms: Terms, factor: Factor, basis: Basis) -> None:
        self.factor, self.basis = factor, basis
        places = {index: place for place, index in enumerate(factor.indices)}
        self.parts: dict[Monomial, Terms] = defaultdict(dict)
        for monomial, value in substitute(terms, basis.of_power, places).items():
            outside = tuple(index for index in monomial if index not in places)
            self.parts[outside][tuple(places[index] for index in monomial if index in places)] = value
        self.inside = list({monomial for part in self.parts.values() for monomial in part})
        self.top = max(map(len, self.inside))
        self.targets = np.array([[part.get(key, 0) for part in self.parts.values()] for key in self.inside], object)
        self.up_to = list(accumulate(counts_by_degree(len(places), basis.count, self.top)))
        self.monomials: list[Monomial] = []

    def solution(self) -> tuple[Terms, bool]:
        """The interpolator's plain terms, and whether they are exact."""
        count, table = self.factor.count(self.top), None
        least = next((monomials for monomials in self.up_to if monomials >= count), self.up_to[-1])
        self.factor.check_matrix(self.top, max(least, len(self.inside), len(self.parts)), _WHAT)
        if count <= _MOST_EXACT_POINTS and is_exact(self.targets.ravel().tolist()):
            with suppress(TooCostlyError):
                table = self._exactly()
        exact = table is not None
        table = self._in_floats() if table is None else table
        limits.check_terms(int(np.count_nonzero(table)), _WHAT)
        terms: Terms = {}
        for outside, column in zip(self.parts, table.T.tolist(), strict=True):
            for monomial, value in zip(self.monomials, column, strict=True):
                if value:
                    terms[tuple(sorted([*outside, *(self.factor.indices[place] for place in monomial)]))] = value
        return substitute(terms, self.basis.in_powers, set(self.factor.indices)), exact

    def _blocks(self, values: Callable[[list[Monomial]], Matrix]) -> Iterator[Matrix]:
        """The values of each degree in turn. `monomials` lists those that were asked for."""
        self.monomials = []
        monomials: list[Monomial] = [()]
        for degree, width in enumerate(self.up_to):
            self.factor.check_matrix(self.top, width, _WHAT)
            limits.check_terms(width, "The interpolator's basis")
            if degree:
                monomials = next_degree(monomials, len(self.factor.indices), self.basis.count)
            self.monomials += monomials
            yield values(monomials)

    def _exactly(self) -> Matrix | None:
        points = self.factor.exact_points(self.top)
        if points is None:
            return None
        weights: list[Matrix] = []
        units: list[int] = []

        def block(monomials: list[Monomial]) -> Matrix:
            values, scales = self.basis.integer_values(points, monomials)
            inverses = [1 / (self.basis.mass(each) * scale**2) for each, scale in zip(monomials, scales, strict=True)]
            weights.append(np.array(clear_denominators(inverses)[0], dtype=object))
            units.extend(weights[-1] * np.array(scales, dtype=object))
            return values

        arithmetic = Weighted(weights)
        values, scales = self.basis.integer_values(points, self.inside)
        scaled = self.targets * np.array([[Fraction(1, scale)] for scale in scales], dtype=object)
        integers, common = clear_denominators(scaled.ravel().tolist())
        right = arithmetic.multiply(values, np.array(integers, dtype=object).reshape(scaled.shape))
        solution = minimise_on_seen(arithmetic, self._blocks(block), right)
        rows = [table * Fraction(1, common * scale) for _, (table, scale) in sorted(solution.items())]
        return np.vstack(rows) * np.array(units, dtype=object)[:, None]

    def _in_floats(self) -> Matrix:
        points = self.factor.points(self.top)

        def block(monomials: list[Monomial]) -> Matrix:
            values = orthonormal_values(self.basis, points, monomials)
            # A complex problem is a real one in the real and imaginary parts, with the same masses.
            return np.block([[values.real, -values.imag], [values.imag, values.real]]) if is_complex else values

        def norms(monomials: list[Monomial]) -> Matrix:
            return np.array([[math.sqrt(self.basis.mass(monomial))] for monomial in monomials])

        is_complex = points.is_complex()
        targets = self.targets.astype(complex if is_complex else float) * norms(self.inside)
        right = orthonormal_values(self.basis, points, self.inside) @ targets
        right = np.vstack([right.real, right.imag]) if is_complex else right
        tables = [table for _, (table, _) in sorted(minimise_on_seen(Rounded(), self._blocks(block), right).items())]
        if is_complex:
            tables = [table[: len(table) // 2] + 1j * table[len(table) // 2 :] for table in tables]
        table = np.vstack(tables)
        table[abs(table) < _ROUNDING / 100 * abs(targets).max(0)] = 0
        return table / norms(self.monomials)
