"""One factor of a seen set that is a product over disjoint groups of variables."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.basis import Basis
from gotu_pl.theory.algebra.degree_by_degree import Columns, Minimisation, exact_if_cheap
from gotu_pl.theory.algebra.elimination import Elimination, Matrix, TooCostlyError
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.relations import DEPENDENT, relations
from gotu_pl.theory.algebra.scalars import clear_denominators, is_exact, real_part
from gotu_pl.theory.algebra.terms import (
    Terms,
    by_degree,
    counts_by_degree,
    next_degree,
    products,
    substitute,
    without_rounding,
)

_MOST_EXACT_POINTS, _MOST_POINTS_OF_AN_IDEAL = 256, 1024
_WHAT = "The interpolator"


@dataclass(frozen=True, eq=False)
class PointFactor(ABC):
    """A set on some of the variables, which is neither empty nor everything.

    Theory reads it through finitely many points: a polynomial of at most a given degree that is 0 at those is 0 on
    the whole set.

    Attributes:
        indices: Its variables, in ascending order.
        mass: Its probability.
        ideal_degree: A degree that no generator of its ideal needs to pass.
    """

    indices: tuple[int, ...]
    mass: Fraction
    ideal_degree: int

    @abstractmethod
    def count(self, degree: int) -> int:
        """How many points stand for the set."""

    @abstractmethod
    def points(self, degree: int) -> Tensor:
        """Such points (n, k), in floats."""

    @abstractmethod
    def exact_points(self, degree: int) -> Matrix | None:
        """Such points (n, k) for `Basis.integer_values`, or None if floats must do."""

    def interpolate(self, terms: Terms, basis: Basis) -> tuple[Terms, bool]:
        """The min-degree interpolator of plain terms, if this set were the only constraint; and whether it is exact.

        f = Σ_R R · f_R, for monomials R outside the factor, and each f_R is interpolated.
        """
        places = {index: place for place, index in enumerate(self.indices)}
        parts: dict[Monomial, Terms] = defaultdict(dict)
        for monomial, value in substitute(terms, basis.of_power, places).items():
            outside = tuple(index for index in monomial if index not in places)
            parts[outside][tuple(places[index] for index in monomial if index in places)] = value
        inside = {monomial for part in parts.values() for monomial in part}
        top = max(map(len, inside))
        count, up_to = self.count(top), list(accumulate(counts_by_degree(len(places), basis.count, top)))
        least = next((monomials for monomials in up_to if monomials >= count), up_to[-1])
        self._check_matrix(top, max(least, len(inside), len(parts)), _WHAT)

        def levels() -> Iterator[list[Monomial]]:
            monomials = by_degree(len(places), basis.count)
            for width in up_to:
                self._check_matrix(top, width, _WHAT)
                limits.check_terms(width, "The interpolator's basis")
                yield next(monomials)

        def solve(exact: bool) -> list[Terms]:
            columns = self._columns(top, basis, rational if exact else None)
            return Minimisation(levels(), columns, exact, basis.mass).on_seen(list(parts.values()), count)

        few = count <= _MOST_EXACT_POINTS and all(is_exact(part.values()) for part in parts.values())
        rational = self.exact_points(top) if few else None
        images, exact = exact_if_cheap(solve, rational is not None)
        found = {
            tuple(sorted(outside + self._placed(monomial))): value
            for outside, image in zip(parts, images, strict=True)
            for monomial, value in image.items()
        }
        return substitute(found, basis.in_powers, places), exact

    def generators(self, basis: Basis) -> list[Terms]:
        """Those of the set's vanishing ideal, in plain terms. They are exact if the set is rational."""
        top = self.ideal_degree

        def multiples(monomials: list[Monomial]) -> list[Monomial]:
            return next_degree([each for each in monomials if len(each) < top], len(self.indices), basis.count)

        def checked(monomials: list[Monomial]) -> tuple[Matrix, Sequence[Any]]:
            self._check_matrix(top, len(monomials), "Its ideal")
            return self._columns(top, basis, rational)(monomials)

        if self.count(top) <= _MOST_POINTS_OF_AN_IDEAL:
            rational = self.exact_points(top)
            with suppress(TooCostlyError):
                found = list(relations(multiples, checked, None if rational is None else Elimination()))
                return [{self._placed(key): value for key, value in _tidy(each, basis).items()} for each in found]
        raise LimitError(
            f"The set ties {len(self.indices)} variables together, and its ideal takes an elimination on "
            f"{limits.count_text(self.count(top))} points. The limit is {_MOST_POINTS_OF_AN_IDEAL:,} points, "
            "and fewer where the numbers grow."
        )

    def _placed(self, monomial: Monomial) -> Monomial:
        return tuple(self.indices[place] for place in monomial)

    def _columns(self, degree: int, basis: Basis, rational: Matrix | None) -> Columns[Monomial]:
        if rational is not None:
            return partial(basis.integer_values, rational)
        points = self.points(degree)
        return lambda monomials: (
            torch.cat(list(products(monomials, points, basis.values))).T.numpy(),
            [1 / math.sqrt(basis.mass(monomial)) for monomial in monomials],
        )

    def _check_matrix(self, degree: int, columns: int, what: str) -> None:
        """Refuse a matrix of the points by so many columns, if it is past the limit."""
        if self.count(degree) * columns > limits.MAX_MATRIX_ENTRIES:
            raise LimitError(
                f"The set ties {len(self.indices)} variables together. {what} needs a matrix of "
                f"{limits.count_text(self.count(degree))} points by {limits.count_text(columns)} monomials; the limit "
                f"is {limits.count_text(limits.MAX_MATRIX_ENTRIES)} entries."
            )


def _tidy(relation: Terms, basis: Basis) -> Terms:
    """In plain monomials, and scaled: to whole numbers with no common factor, or else to a first coefficient of 1."""
    terms = without_rounding(substitute(relation, basis.in_powers), relation.items(), basis.radius, DEPENDENT)
    first = terms[min(terms, key=lambda monomial: (-len(monomial), monomial))] * Fraction(1)
    terms = {monomial: value / first for monomial, value in terms.items()}
    if not is_exact(terms.values()):
        return without_rounding(terms, terms.items(), basis.radius)
    return dict(zip(terms, clear_denominators(list(map(real_part, terms.values())))[0], strict=True))
