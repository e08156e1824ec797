"""Sums of products of one-variable polynomials: changes of basis, lists of monomials, and values."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from typing import Any, TypeVar

import torch
from torch import Tensor

from gotu_pl.theory import limits
from gotu_pl.theory.algebra.basis import Basis, Series
from gotu_pl.theory.algebra.monomials import Monomial, monomial_order
from gotu_pl.theory.algebra.scalars import Coefficient, Scalar, as_float, is_exact, magnitude, real_part

Terms = dict[Monomial, Coefficient]
_Key = TypeVar("_Key")
_Value = TypeVar("_Value", bound=Coefficient)

_ROUNDING = 1e-12
_VALUES_AT_ONCE = 2**19
_WHAT = "The polynomial in the domain's basis"


def substitute(
    terms: Mapping[Monomial, Coefficient], series: Callable[[int], Series], within: Collection[int] | None = None
) -> Terms:
    """The terms with each factor of degree k replaced by `series(k)`: in every variable, or in those `within`."""
    factors = {factor for monomial in terms for factor in Counter(monomial).items()}
    factors = {(index, degree) for index, degree in factors if within is None or index in within}
    images = {degree: series(degree) for _, degree in factors}
    changing = {index for index, degree in factors if images[degree] != {degree: 1}}
    for monomial in terms if changing else ():
        sizes = (len(images[degree]) for index, degree in Counter(monomial).items() if index in changing)
        limits.check_terms(math.prod(sizes), _WHAT)
    result, steps = dict(terms), 0
    for index in sorted(changing):
        moved = [(monomial, result.pop(monomial)) for monomial in [each for each in result if index in each]]
        for monomial, value in moved:
            start, end = bisect_left(monomial, index), bisect_right(monomial, index)
            for degree, factor in images[end - start].items():
                image = monomial[:start] + (index,) * degree + monomial[end:]
                result[image] = result.get(image, 0) + value * factor
        steps += len(moved)
        limits.check_steps(steps, _WHAT)
        limits.check_terms(len(result), _WHAT)
    return {monomial: value for monomial, value in result.items() if value}


def orthonormal(terms: Mapping[Monomial, Coefficient], basis: Basis) -> Terms:
    """The coefficients of real plain terms in the orthonormal basis. They stay exact where a norm is a whole number."""

    def scaled(value: Scalar, mass: Fraction) -> Scalar:
        if (root := math.isqrt(int(mass))) ** 2 == mass:
            return value * root
        return math.sqrt(as_float(Fraction(value) ** 2 * mass)) * (1 if value > 0 else -1)

    orthogonal = substitute(terms, basis.of_power)
    return {key: scaled(real_part(orthogonal[key]), basis.mass(key)) for key in sorted(orthogonal, key=monomial_order)}


def largest_term(terms: Iterable[tuple[Monomial, Coefficient]], radius: float) -> float:
    """The size of the largest term, where each coordinate is `radius`."""
    return max((magnitude(value) * radius ** len(monomial) for monomial, value in terms), default=0)


def collect(pairs: Iterable[tuple[_Key, _Value]]) -> dict[_Key, _Value]:
    """The sum of single terms, without those that cancel."""
    total: dict[_Key, Any] = {}
    for monomial, value in pairs:
        total[monomial] = total[monomial] + value if monomial in total else value
    return {monomial: value for monomial, value in total.items() if value}


def without_rounding(
    terms: Terms, source: Iterable[tuple[Monomial, Coefficient]], radius: float, rounding: float = _ROUNDING
) -> Terms:
    """The terms without the real and imaginary parts that are only rounding error, beside the largest of `source`."""
    if is_exact(terms.values()):
        return terms
    least = rounding * largest_term(source, radius)
    kept: Terms = {}
    for monomial, value in terms.items():
        number, floor = complex(value), least / radius ** len(monomial)
        real, imaginary = (part if abs(part) > floor else 0.0 for part in (number.real, number.imag))
        if real or imaginary:
            kept[monomial] = complex(real, imaginary) if imaginary else real
    return kept


@lru_cache(maxsize=32)
def counts_by_degree(variables: int, powers: float, top: int) -> Sequence[int]:
    """How many monomials each degree up to `top` has, where every exponent is below `powers`."""
    counts, window = [1] + [0] * top, int(min(powers, top + 1))
    for _ in range(variables):
        sums = list(accumulate(counts))
        counts = [total - dropped for total, dropped in zip(sums, [0] * window + sums, strict=False)]
    return counts


def by_degree(variables: int, powers: float) -> Iterator[list[Monomial]]:
    """The monomials of degree 0, 1, ..., where every exponent is below `powers`."""
    monomials: list[Monomial] = [()]
    while True:
        yield monomials
        monomials = next_degree(monomials, variables, powers)


def next_degree(monomials: Sequence[Monomial], variables: int, powers: float) -> list[Monomial]:
    """Each monomial times each variable from its last on, with exponents below `powers`: one degree gives the next."""
    return [
        (*monomial, index)
        for monomial in monomials
        for index in range(monomial[-1] if monomial else 0, variables)
        if monomial.count(index) + 1 < powers
    ]


def products(
    monomials: Sequence[Monomial], points: Tensor, factor: Callable[[Tensor, int], Tensor]
) -> Iterator[Tensor]:
    """Π_i factor(x_i, exponent of x_i) for the monomials in order, as blocks (some monomials, n)."""
    rows: dict[tuple[int, int], int] = {}
    chosen = [[rows.setdefault(pair, len(rows) + 1) for pair in Counter(each).items()] for each in monomials]
    table = torch.stack([points.new_ones(len(points)), *(factor(points[:, index], degree) for index, degree in rows)])
    step = max(1, _VALUES_AT_ONCE // max(1, len(points)))
    for start in range(0, len(chosen), step):
        block = chosen[start : start + step]
        width = max(1, *map(len, block))
        first, *others = torch.tensor([each + [0] * (width - len(each)) for each in block], device=points.device).T
        values = table[first]
        for other in others:
            values *= table[other]
        yield values


def weighted_sum(
    terms: Mapping[Monomial, Coefficient], points: Tensor, factor: Callable[[Tensor, int], Tensor]
) -> Tensor:
    """The sum (n,) of the `products`, each times its coefficient."""
    weights = points.new_tensor([value if isinstance(value, complex) else as_float(value) for value in terms.values()])
    total = points.new_zeros(len(points))
    for block in products(list(terms), points, factor):
        total, weights = total + weights[: len(block)] @ block, weights[len(block) :]
    return total


def grid(letters: Tensor, count: int) -> Tensor:
    """Every point (q^count, count) on q letters. In row k, x_i is the letter whose place is digit i of k, in base q."""
    base = len(letters)
    points = letters[0].repeat(base**count, count)
    for index in range(count):
        points.view(-1, base, base**index, count)[:, 1:, :, index] = letters[1:, None]
    return points
