"""Generators of a factor's vanishing ideal (appendix C), by the method of Möller and Buchberger."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.elimination import Elimination, Matrix, TooCostlyError
from gotu_pl.theory.monomials import Monomial
from gotu_pl.theory.product.basis import Basis
from gotu_pl.theory.product.factor import Factor, orthonormal_values
from gotu_pl.theory.product.terms import Terms, next_degree, substitute, without_rounding
from gotu_pl.theory.scalars import clear_denominators, is_exact, real_part

_MOST_POINTS = 1024
# Relative to a column's norm, a smaller distance from the span of the others is rounding error.
_DEPENDENT = 1e-9


def generators(factor: Factor, basis: Basis) -> list[Terms]:
    """Each least monomial that depends on smaller ones on the set gives one. They are exact if the set is rational."""
    try:
        if factor.count(factor.ideal_degree) > _MOST_POINTS:
            raise TooCostlyError
        relations = list(_relations(factor, basis))
    except TooCostlyError:
        raise LimitError(
            f"The set ties {len(factor.indices)} variables together, and its ideal takes an elimination on "
            f"{limits.count_text(factor.count(factor.ideal_degree))} points. The limit is {_MOST_POINTS:,} points, "
            "and fewer where the numbers grow."
        ) from None
    return [
        {tuple(factor.indices[place] for place in monomial): value for monomial, value in _tidy(terms, basis).items()}
        for terms in relations
    ]


def _relations(factor: Factor, basis: Basis) -> Iterator[Terms]:
    top, integers = factor.ideal_degree, Elimination()
    exact = factor.exact_points(top)
    independent: list[Monomial] = [()]
    newest = independent.copy()
    for _ in range(top):
        known = set(newest)
        candidates = [
            monomial
            for monomial in next_degree(newest, len(factor.indices), basis.count)
            if all(monomial[:place] + monomial[place + 1 :] in known for place in range(len(monomial)))
        ]
        if not candidates:
            return
        columns = independent + candidates
        factor.check_matrix(top, len(columns), "Its ideal")
        if exact is None:
            pivots, rounded = _rounded_relations(orthonormal_values(basis, factor.points(top), columns))
            for row in rounded:
                yield {columns[at]: value / math.sqrt(basis.mass(columns[at])) for at, value in row.items()}
        else:
            values, scales = basis.integer_values(exact, columns)
            pivots, relations = integers.relations(values)
            for relation in relations:
                yield {columns[at]: Fraction(value * scales[at]) for at, value in relation.items()}
        newest = [columns[column] for column in pivots[len(independent) :]]
        independent += newest


def _rounded_relations(matrix: Matrix) -> tuple[list[int], list[dict[int, complex]]]:
    """As `Elimination.relations`, by Gram-Schmidt."""
    pivots: list[int] = []
    span = matrix[:, :0]
    for place, column in enumerate(matrix.T):
        rest = column
        for _ in range(2):
            rest = rest - span @ (rest.conj() @ span).conj()
        if np.linalg.norm(rest) > _DEPENDENT * np.linalg.norm(column):
            pivots.append(place)
            span = np.column_stack([span, rest / np.linalg.norm(rest)])
    others = sorted(set(range(matrix.shape[1])) - set(pivots))
    solved = np.linalg.lstsq(matrix[:, pivots], -matrix[:, others], rcond=None)[0].T.tolist()
    return pivots, [dict(zip(pivots, row, strict=True)) | {at: 1.0} for at, row in zip(others, solved, strict=True)]


def _tidy(relation: Terms, basis: Basis) -> Terms:
    """In plain monomials, and scaled: to whole numbers with no common factor, or else to a first coefficient of 1."""
    terms = without_rounding(substitute(relation, basis.in_powers), relation.items(), basis.radius, _DEPENDENT)
    first = terms[min(terms, key=lambda monomial: (-len(monomial), monomial))]
    terms = {monomial: value / first for monomial, value in terms.items()}
    if not is_exact(terms.values()):
        return without_rounding(terms, terms.items(), basis.radius)
    return dict(zip(terms, clear_denominators(list(map(real_part, terms.values())))[0], strict=True))
