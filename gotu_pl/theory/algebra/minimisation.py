"""Min-degree interpolators on a list of points, in any orthogonal basis: from terms to matrices, and back."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, Generic, TypeVar

import numpy as np

from gotu_pl.theory import limits
from gotu_pl.theory.algebra.degree_by_degree import Exact, Rounded, minimise_on_seen, minimise_on_unseen
from gotu_pl.theory.algebra.elimination import Matrix, TooCostlyError
from gotu_pl.theory.scalars import clear_denominators

# A monomial, in whichever form the caller holds it.
_M = TypeVar("_M")
_Result = TypeVar("_Result")
# For some monomials T: the values (points, monomials) of s_T p_T, and the scales s_T. Exact values and scales are
# integers. Rounded ones are those of the orthonormal basis.
Columns = Callable[[list[_M]], tuple[Matrix, Sequence[Any]]]

_ROUNDING = 1e-12


def exact_if_cheap(solve: Callable[[bool], _Result], possible: bool) -> tuple[_Result, bool]:
    """`solve(exact)` in integers if that is possible and the numbers stay short, or else in floats; and which."""
    if possible:
        with suppress(TooCostlyError):
            return solve(True), True
    return solve(False), False


class Minimisation(Generic[_M]):
    """One solve, for several targets that share their matrices. Polynomials are coefficients of the p_T, by monomial.

    Args:
        levels: The monomials of degree 0, 1, ... No more are asked for than the points need.
        columns: Their values at the points.
        exact: Whether these are integers.
        mass: E |p_T|², unless the p_T are orthonormal and every scale is 1.
    """

    def __init__(
        self,
        levels: Iterable[list[_M]],
        columns: Columns[_M],
        exact: bool,
        mass: Callable[[_M], Fraction] | None = None,
    ) -> None:
        self._levels, self._columns, self._exact, self._mass = levels, columns, exact, mass
        self._weights: list[Matrix] = []
        self._arithmetic = Exact(self._weights if mass else None) if exact else Rounded()
        # By degree, the monomials, and what a 1 in the solution stands for at each.
        self._units: list[tuple[list[_M], Sequence[Any]]] = []

    def of_values(self, values: Sequence[Any]) -> dict[_M, Any]:
        """The interpolator of a real value at each point."""
        numbers, denominator = clear_denominators(values) if self._exact else (values, 1)
        right = np.array(numbers, self._arithmetic.dtype)[:, None]
        return self._terms(minimise_on_seen(self._arithmetic, self._blocks(), right), denominator, 0)[0]

    def on_seen(self, targets: Sequence[Mapping[_M, Any]], points: int) -> list[dict[_M, Any]]:
        """The interpolator of each target, where the points, of which there are so many, are the seen ones."""
        monomials = list({monomial for target in targets for monomial in target})
        step = max(1, limits.MAX_MATRIX_ENTRIES // max(points, len(targets)))
        right: Any = 0
        common, largest = 1, np.zeros(len(targets))
        for some in (monomials[start : start + step] for start in range(0, len(monomials), step)):
            block, scales = self._columns(some)
            table, denominator = self._table(targets, some, scales, complex if np.iscomplexobj(block) else float)
            values = self._arithmetic.multiply(block, table) if self._exact else block @ table
            both = math.lcm(common, denominator)
            right, common = right * (both // common) + values * (both // denominator), both
            largest = largest if self._exact else np.maximum(largest, abs(table).max(0))
        right = np.vstack([right.real, right.imag]) if np.iscomplexobj(right) else right
        return self._terms(minimise_on_seen(self._arithmetic, self._blocks(), right), common, largest)

    def on_unseen(self, targets: Sequence[Mapping[_M, Any]]) -> list[dict[_M, Any]]:
        """The same where the points are the unseen ones, the levels are the whole basis, and that has no `mass`."""
        blocks = list(self._blocks())
        monomials = [monomial for level, _ in self._units for monomial in level]
        table, denominator = self._table(targets, monomials, [1] * len(monomials), float)
        by_degree = np.split(table, np.cumsum([block.shape[1] for block in blocks])[:-1])
        return self._terms(minimise_on_unseen(self._arithmetic, blocks, by_degree), denominator, abs(table).max(0))

    def _table(
        self, targets: Sequence[Mapping[_M, Any]], monomials: list[_M], scales: Sequence[Any], rounded: type
    ) -> tuple[Matrix, int]:
        """The targets' coefficients (monomials, targets) of these columns, over one denominator."""
        rows = {monomial: row for row, monomial in enumerate(monomials)}
        entries = {
            (rows[monomial], column): value / scales[rows[monomial]]
            for column, target in enumerate(targets)
            for monomial, value in target.items()
            if monomial in rows
        }
        numbers, denominator = clear_denominators(entries.values()) if self._exact else (list(entries.values()), 1)
        table: Matrix = np.zeros((len(rows), len(targets)), object if self._exact else rounded)
        table[tuple(zip(*entries, strict=True))] = numbers
        return table, denominator

    def _blocks(self) -> Iterator[Matrix]:
        for level in self._levels:
            block, scales = self._columns(level)
            if self._exact and self._mass:
                inverses = [1 / (self._mass(each) * scale**2) for each, scale in zip(level, scales, strict=True)]
                self._weights.append(np.array(clear_denominators(inverses)[0], dtype=object))
                scales = list(self._weights[-1] * np.array(scales, dtype=object))
            self._units.append((level, scales))
            # A complex problem is a real one in the real and imaginary parts, with the same masses.
            yield np.block([[block.real, -block.imag], [block.imag, block.real]]) if np.iscomplexobj(block) else block

    def _terms(self, solution: dict[int, tuple[Matrix, int]], common: int, largest: Any) -> list[dict[_M, Any]]:
        """Each column of a solution. Floats far below the `largest` coefficient of their target are dropped."""
        found: list[dict[_M, Any]] = [{} for _ in solution[0][0].T]
        for degree, (table, denominator) in solution.items():
            level, units = self._units[degree]
            if len(table) > len(level):
                table = table[: len(level)] + 1j * table[len(level) :]
            rows, columns = (table if self._exact else ~(abs(table) <= _ROUNDING * largest)).nonzero()
            limits.check_terms(sum(map(len, found)) + len(rows), "The interpolator")
            for row, column, value in zip(rows.tolist(), columns.tolist(), table[rows, columns].tolist(), strict=True):
                value *= units[row]
                found[column][level[row]] = Fraction(value, common * denominator) if self._exact else value
        return found
