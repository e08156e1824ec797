"""Polynomials as the cube's algorithms hold them: a monomial is a bit mask, so that a product is an exclusive or."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from itertools import combinations
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gotu_pl.theory import limits
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.scalars import Scalar, clear_denominators, is_exact
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.polynomial import Polynomial

# Bit i of a key is set where x_i is a factor. A point is a mask too: bit i is set where x_i is -1.
MaskTerms = dict[int, Scalar]

_ROUNDING = 1e-12


def mask_of(indices: Iterable[int]) -> int:
    """The mask that has these distinct bits."""
    return sum(1 << index for index in indices)


def indices_of(mask: int) -> Monomial:
    """The bits of a mask, in ascending order."""
    indices = []
    while mask:
        lowest = mask & -mask
        indices.append(lowest.bit_length() - 1)
        mask ^= lowest
    return tuple(indices)


def union(masks: Iterable[int]) -> int:
    """The variables that occur in any of the monomials."""
    return reduce(or_, masks, 0)


def character(monomial: int, point: int) -> int:
    """χ_T(x), which is 1 or -1."""
    return -1 if (monomial & point).bit_count() % 2 else 1


def to_polynomial(terms: MaskTerms, domain: Domain) -> Polynomial:
    """The polynomial that has these terms."""
    return Polynomial({indices_of(mask): value for mask, value in terms.items()}, domain)


def split(terms: MaskTerms, variables: int) -> dict[int, MaskTerms]:
    """f = Σ_R χ_R · f_R, for monomials R outside the variables and polynomials f_R inside them: each f_R by its R."""
    parts: dict[int, MaskTerms] = defaultdict(dict)
    for mask, value in terms.items():
        parts[mask & ~variables][mask & variables] = value
    return dict(parts)


def numerators(terms: MaskTerms) -> tuple[dict[int, Any], int | None]:
    """Integer terms and their common denominator; or float terms and None, if any coefficient is a float."""
    if not is_exact(terms.values()):
        return {mask: float(value) for mask, value in terms.items()}, None
    integers, denominator = clear_denominators(terms.values())
    return dict(zip(terms, integers, strict=True)), denominator


def divided(terms: dict[int, Any], denominator: int | None) -> MaskTerms:
    """The inverse of `numerators`, without the terms that are 0."""
    return {mask: Fraction(value, denominator) if denominator else value for mask, value in terms.items() if value}


def to_table(terms: dict[int, Any], variables: Sequence[int], dtype: type) -> NDArray[Any]:
    """Coefficients (2^k,) in the order of the transform on these k variables."""
    places = {index: 1 << place for place, index in enumerate(variables)}
    table: NDArray[Any] = np.zeros(2 ** len(variables), dtype=dtype)
    for mask, value in terms.items():
        table[sum(places[index] for index in indices_of(mask))] = value
    return table


def from_table(table: NDArray[Any], variables: Sequence[int], what: str) -> dict[int, Any]:
    """The inverse of `to_table`, as plain Python numbers."""
    entries = np.flatnonzero(table)
    limits.check_terms(len(entries), what)
    masks = np.zeros(len(entries), dtype=object)
    for place, index in enumerate(variables):
        masks[entries >> place & 1 == 1] += 1 << index
    return dict(zip(masks.tolist(), table[entries].tolist(), strict=True))


def without_rounding(terms: MaskTerms, source: MaskTerms) -> MaskTerms:
    """Float terms without those that are only rounding error, beside the largest of them or of their source."""
    least = _ROUNDING * max((abs(float(value)) for value in [*terms.values(), *source.values()]), default=0)
    return {mask: float(value) for mask, value in terms.items() if abs(float(value)) > least}


def monomials_of_degree(indices: Sequence[int], degree: int) -> list[int]:
    """Every monomial of this degree in these variables."""
    return list(map(sum, combinations([1 << index for index in indices], degree)))


def characters(points: NDArray[Any], indices: Sequence[int], monomials: Sequence[int]) -> NDArray[Any]:
    """χ_T(x) as int8 (n, monomials), for points that are bools (n, k): true where the variable of `indices` is −1."""
    places = {index: place for place, index in enumerate(indices)}
    rows = np.ascontiguousarray(points.T)
    odd = np.zeros((len(monomials), len(points)), dtype=bool)
    for row, mask in zip(odd, monomials, strict=True):
        for index in indices_of(mask):
            row ^= rows[places[index]]
    return (1 - 2 * odd.view(np.int8)).T
