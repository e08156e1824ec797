"""The degree-by-degree minimisation of appendix C.1, for any set of points.

Let E_j hold the values of the monomials of degree j at the points: shape (points, monomials). Going through the
degrees in some order, row operations split the functions on the points into *steps*. The rows L_j of a step give
0 on every earlier degree, and B_j = L_j E_j has independent rows. The conditions on the coefficients are then
triangular, and each degree is one least-squares problem. Either the seen or the unseen points will do.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gotu_pl.errors import LimitError
from gotu_pl.theory.algebra.elimination import Elimination, Matrix

# Relative to the size of E_j, rounding leaves singular values below the first, and true ones lie above the second.
_ROUNDING, _SIGNAL = 1e-11, 1e-9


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
