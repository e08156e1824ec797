"""Exact linear algebra on integer matrices, which gives up early where the numbers or the work grow.

SymPy's matrices cannot be told to give up, and work on Python integers throughout. Here the small numbers of a
structured set stay in machine words, and a set without structure shows itself within a few pivots.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[Any]

_MAX_OPERATIONS = 2**26
_MAX_BITS = 1024
# How much more an operation costs on Python integers than on machine words.
_LONG = 32
_WORD_BITS = 31


class TooCostlyError(ArithmeticError):
    """Exact arithmetic would take too long."""


def _bits(matrix: Matrix) -> int:
    return int(abs(matrix).max(initial=0)).bit_length()


class Elimination:
    """Operations on integer matrices that draw on one budget."""

    def __init__(self) -> None:
        self._left = _MAX_OPERATIONS

    def spend(self, operations: int) -> None:
        """Take operations from the budget."""
        self._left -= operations
        if self._left < 0:
            raise TooCostlyError

    def multiply(self, left: Matrix, right: Matrix) -> Matrix:
        """The product: as machine words where it fits, and as Python integers otherwise."""
        if max(1, _bits(left)) + max(1, _bits(right)) + len(right).bit_length() <= 53:
            return (left.astype(float) @ right.astype(float)).astype(np.int64)  # no sum is rounded below 2^53
        self.spend(left.size * right.shape[1] * _LONG // 2)
        return left.astype(object) @ right.astype(object)

    def echelon(self, matrix: Matrix, columns: int, *, reduced: bool = False) -> tuple[Matrix, list[int]]:
        """A row echelon form with pivots among the first `columns` only, and the pivots' columns.

        Rows are scaled freely, so a pivot need not be 1. `reduced` clears the entries above the pivots too.
        """
        if matrix.size * min(len(matrix), columns) // 4 > self._left:
            raise TooCostlyError
        matrix = matrix.astype(np.int64 if _bits(matrix) <= _WORD_BITS else object)
        pivots: list[int] = []
        for column in range(columns):
            top = len(pivots)
            candidates = top + np.flatnonzero(matrix[top:, column])
            if not len(candidates):
                continue
            smallest = candidates[abs(matrix[candidates, column]).argmin()]
            matrix[[top, smallest]] = matrix[[smallest, top]]
            rows = np.flatnonzero(matrix[:, column])
            rows = rows[rows != top if reduced else rows > top]
            self.spend(len(rows) * matrix.shape[1] * (_LONG if matrix.dtype == object else 1))
            cleared = matrix[rows] * matrix[top, column] - np.outer(matrix[rows, column], matrix[top])
            if _bits(cleared) > _WORD_BITS // 2:
                cleared //= np.maximum(1, np.gcd.reduce(cleared, axis=1))[:, None]
                if (bits := _bits(cleared)) > _WORD_BITS:
                    ahead = min(len(matrix) - top, columns - column) * cleared.size * _LONG // 2
                    if bits > _MAX_BITS or ahead > self._left:
                        raise TooCostlyError
                    matrix = matrix.astype(object, copy=False)
            matrix[rows] = cleared
            pivots.append(column)
        return matrix, pivots

    def relations(self, matrix: Matrix) -> tuple[list[int], list[dict[int, int]]]:
        """The columns that are independent of those before them; and for each other, a combination that gives 0."""
        rows, pivots = self.echelon(matrix, matrix.shape[1], reduced=True)
        leading = [int(rows[row, column]) for row, column in enumerate(pivots)]
        common = math.lcm(*leading)
        return pivots, [
            {pivots[row]: -int(rows[row, column]) * (common // leading[row]) for row in np.flatnonzero(rows[:, column])}
            | {column: common}
            for column in sorted(set(range(matrix.shape[1])) - set(pivots))
        ]

    def solve(self, square: Matrix, right: Matrix) -> tuple[Matrix, int]:
        """Integers X and q with square · X / q = right, for an invertible matrix."""
        size = len(square)
        rows = self.echelon(np.hstack([square, right]), size, reduced=True)[0].astype(object)
        rows //= np.gcd.reduce(rows, axis=1)[:, None]
        denominator = math.lcm(*rows.diagonal())
        return rows[:, size:] * (denominator // rows.diagonal())[:, None], denominator
