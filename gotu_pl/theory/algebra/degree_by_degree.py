"""The degree-by-degree minimisation of appendix C.1, for any set of points.

Let E_j hold the values of the monomials of degree j at the points: shape (points, monomials). Going through the
degrees in some order, row operations split the functions on the points into *steps*. The rows L_j of a step give
0 on every earlier degree, and B_j = L_j E_j has independent rows. The conditions on the coefficients are then
triangular, and each degree is one least-squares problem. Either the seen or the unseen points will do.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Elimination, Matrix, TooCostlyError
from gotu_pl.theory.algebra.scalars import clear_denominators

# Relative to the size of E_j, rounding leaves singular values below the first, and true ones lie above the second.
_ROUNDING, _SIGNAL = 1e-11, 1e-9
# A monomial, in whichever form the caller holds it.
_M = TypeVar("_M")
_Result = TypeVar("_Result")
# For some monomials T: the values (points, monomials) of s_T p_T, and the scales s_T. Exact values and scales are
# integers. Rounded ones are those of the orthonormal basis.
Columns = Callable[[list[_M]], tuple[Matrix, Sequence[Any]]]

_NEGLIGIBLE = 1e-12


class DegreeStep(NamedTuple):
    """What one degree can reach that the earlier ones cannot."""

    characters: Matrix  # E_j
    rows: Matrix  # L_j
    basis: Matrix  # B_j


class Exact:
    """Integers, by Gaussian elimination. Raises TooCostlyError where that takes too long.

    Args:
        weights: For a basis that is orthogonal but whose norms are irrational: by degree, integers W in proportion to
            1 / norm². They are read as each block arrives. A solution u stands for the coefficients W u.
    """

    dtype = object

    def __init__(self, weights: list[Matrix] | None = None) -> None:
        self._integers, self._weights = Elimination(), weights

    def steps(self, blocks: Iterable[Matrix]) -> Iterator[DegreeStep]:
        """A step for each E_j, until every function on the points is reached. Later blocks are not asked for."""
        unused = None
        for degree, block in enumerate(blocks):
            unused = np.eye(len(block), dtype=np.int64) if unused is None else unused
            width = block.shape[1]
            rows, pivots = self._integers.echelon(np.hstack([self._integers.multiply(unused, block), unused]), width)
            used, unused = rows[: len(pivots)], rows[len(pivots) :, width:]
            used //= np.gcd.reduce(used, axis=1)[:, None]
            characters = block if self._weights is None else block * self._weights[degree]
            yield DegreeStep(characters, used[:, width:], used[:, :width])
            if not len(unused):
                return

    def multiply(self, left: Matrix, right: Matrix) -> Matrix:
        """The matrix product, as Python integers."""
        return self._integers.multiply(left, right).astype(object)

    def solve(self, step: DegreeStep, right: Matrix) -> tuple[Matrix, int]:
        """(B W Bᵀ)⁻¹ · right, as numerators over one denominator."""
        if not right.any():
            return right, 1
        weighted = step.basis if self._weights is None else self.multiply(step.rows, step.characters)
        return self._integers.solve(self._integers.multiply(weighted, step.basis.T), right)


class Rounded:
    """Double precision, by singular value decompositions."""

    dtype = float

    def steps(self, blocks: Iterable[Matrix]) -> Iterator[DegreeStep]:
        """As `Exact.steps`."""
        reached = None
        for block in blocks:
            reached = np.zeros((len(block), 0)) if reached is None else reached
            new = block.astype(float)
            new -= reached @ (reached.T @ new)
            left, singular, right = _svd(new)
            relative = singular[: len(block) - reached.shape[1]] / math.sqrt(max(block.shape))
            if ((relative > _ROUNDING) & (relative < _SIGNAL)).any():
                raise LimitError(
                    "The seen set is too ill-conditioned for double precision: a singular value lies between "
                    f"{_ROUNDING:g} and {_SIGNAL:g}, where it cannot be told from rounding."
                )
            rank = int((relative >= _SIGNAL).sum())
            # One projection leaves rounding error along the earlier steps, which small singular values magnify.
            left = left[:, :rank] - reached @ (reached.T @ left[:, :rank])
            reached = np.hstack([reached, left])
            yield DegreeStep(block, (left / singular[:rank]).T, right[:rank])
            if reached.shape[1] == len(block):
                return

    def multiply(self, left: Matrix, right: Matrix) -> Matrix:
        """The matrix product, as floats."""
        return left.astype(float, copy=False) @ right

    def solve(self, step: DegreeStep, right: Matrix) -> tuple[Matrix, int]:
        """B has orthonormal rows, so no system is left to solve."""
        return right, 1


def _svd(matrix: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    try:
        return np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:  # divide and conquer can fail on the repeated singular values of a symmetric set
        from scipy.linalg import svd

        return svd(matrix, full_matrices=False, lapack_driver="gesvd")


def minimise_on_seen(
    arithmetic: Exact | Rounded, blocks: Iterable[Matrix], values: Matrix
) -> dict[int, tuple[Matrix, int]]:
    """From the top down, give each degree the least mass that fits what the lower degrees cannot.

    Args:
        arithmetic: Integers or floats.
        blocks: E_0, E_1, ... at the seen points.
        values: The targets at the seen points, one a column.

    Returns:
        By degree, the numerators (monomials, targets) and the denominator of the interpolators' coefficients.
    """
    result, denominator = {}, 1
    for degree, step in reversed(list(enumerate(arithmetic.steps(blocks)))):
        weights, scale = arithmetic.solve(step, arithmetic.multiply(step.rows, values))
        coefficients = arithmetic.multiply(step.basis.T, weights)
        values = values * scale - arithmetic.multiply(step.characters, coefficients)
        denominator *= scale
        result[degree] = coefficients, denominator
    return result


def minimise_on_unseen(
    arithmetic: Exact | Rounded, blocks: list[Matrix], targets: list[Matrix]
) -> dict[int, tuple[Matrix, int]]:
    """From the top down, change the values on the unseen to take the most mass from a degree, and keep those above.

    Args:
        arithmetic: Integers or floats.
        blocks: E_0, ..., E_k at the unseen points.
        targets: By degree, the targets' coefficients (monomials, targets).

    Returns:
        The same as `minimise_on_seen`.
    """
    result, denominator = {}, 1
    steps = arithmetic.steps(reversed(blocks))
    change: Matrix = np.zeros((len(blocks[0]), targets[0].shape[1]), dtype=arithmetic.dtype)
    for degree in reversed(range(len(blocks))):
        coefficients = targets[degree] * denominator + arithmetic.multiply(blocks[degree].T, change)
        if step := next(steps, None):
            weights, scale = arithmetic.solve(step, arithmetic.multiply(step.basis, coefficients))
            coefficients = coefficients * scale - arithmetic.multiply(step.basis.T, weights)
            change = change * scale - arithmetic.multiply(step.rows.T, weights)
            denominator *= scale
        result[degree] = coefficients, denominator
    return result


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
            rows, columns = (table if self._exact else ~(abs(table) <= _NEGLIGIBLE * largest)).nonzero()
            limits.check_terms(sum(map(len, found)) + len(rows), "The interpolator")
            for row, column, value in zip(rows.tolist(), columns.tolist(), table[rows, columns].tolist(), strict=True):
                value *= units[row]
                found[column][level[row]] = Fraction(value, common * denominator) if self._exact else value
        return found
