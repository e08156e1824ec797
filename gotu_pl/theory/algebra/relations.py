"""The polynomials that are 0 on a list of points (appendix C), by the method of Möller and Buchberger."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gotu_pl.theory.algebra.degree_by_degree import Columns
from gotu_pl.theory.algebra.elimination import Elimination, Matrix
from gotu_pl.theory.algebra.monomials import Monomial

# Relative to a column's norm, a smaller distance from the span of the others is rounding error.
DEPENDENT = 1e-9


def relations(
    multiples: Callable[[list[Monomial]], list[Monomial]], columns: Columns[Monomial], integers: Elimination | None
) -> Iterator[dict[Monomial, Any]]:
    """Each least monomial that depends on smaller ones at the points gives one, as coefficients of the p_T.

    Args:
        multiples: From some monomials of one degree, their multiples of the next, in ascending order.
        columns: The values at the points.
        integers: Does the elimination where the values are exact.
    """
    independent: list[Monomial] = [()]
    newest = independent.copy()
    while True:
        known = set(newest)
        candidates = [
            each for each in multiples(newest) if all(each[:at] + each[at + 1 :] in known for at in range(len(each)))
        ]
        if not candidates:
            return
        monomials = independent + candidates
        values, scales = columns(monomials)
        pivots, found = integers.relations(values) if integers else _rounded_relations(values)
        for relation in found:
            yield {monomials[at]: value * scales[at] for at, value in relation.items()}
        newest = [monomials[at] for at in pivots[len(independent) :]]
        independent += newest


def _rounded_relations(matrix: Matrix) -> tuple[list[int], list[dict[int, complex]]]:
    """As `Elimination.relations`, by Gram-Schmidt."""
    pivots: list[int] = []
    span = matrix[:, :0]
    for place, column in enumerate(matrix.T):
        rest = column
        for _ in range(2):
            rest = rest - span @ (rest.conj() @ span).conj()
        if np.linalg.norm(rest) > DEPENDENT * np.linalg.norm(column):
            pivots.append(place)
            span = np.column_stack([span, rest / np.linalg.norm(rest)])
    others = sorted(set(range(matrix.shape[1])) - set(pivots))
    solved = np.linalg.lstsq(matrix[:, pivots], -matrix[:, others], rcond=None)[0].T.tolist()
    return pivots, [dict(zip(pivots, row, strict=True)) | {at: 1.0} for at, row in zip(others, solved, strict=True)]
