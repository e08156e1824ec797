"""Hamming balls, on which the min-degree interpolator has the closed form of Theorem 22."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

import numpy as np
from typing_extensions import override

from gotu_pl.theory import limits
from gotu_pl.theory.cube.factor import CubeFactor, shells_generator
from gotu_pl.theory.cube.terms import (
    MaskTerms,
    character,
    divided,
    from_table,
    indices_of,
    mask_of,
    numerators,
    split,
    to_table,
    union,
)

_WHAT = "The interpolator"
_TABLE_OPERATIONS_IN_A_STEP = 16


@lru_cache(maxsize=4096)
def parity_coefficients(size: int, radius: int) -> dict[int, int]:
    """Theorem 22: by degree j, the coefficient of each monomial within T in the interpolator of χ_T on B_r.

    χ_T = Σ_{A ⊆ T} Π_{i in A} (x_i − 1), and a product of more than r such factors is 0 on the ball (appendix A.4).
    Without those products, and for |T| = k > r, the coefficient is (−1)^(r−j) C(k−j−1, r−j).
    """
    if size <= radius:
        return {size: 1}
    return {j: (-1) ** (radius - j) * math.comb(size - j - 1, radius - j) for j in range(radius + 1)}


def parity_value(negatives: int, radius: int) -> int:
    """That interpolator's value where s of the parity's bits are −1: Σ_{i ≤ r} (−2)^i C(s, i)."""
    total, term = 0, 1
    for taken in range(min(negatives, radius) + 1):
        total, term = total + term, -2 * term * (negatives - taken) // (taken + 1)
    return total


@lru_cache(maxsize=4096)
def ball_size(count: int, radius: int) -> int:
    """How many subsets of `count` things have at most `radius` members."""
    return sum(math.comb(count, taken) for taken in range(min(count, radius) + 1))


@dataclass(frozen=True)
class Ball(CubeFactor):
    """The points that differ from a centre in at most `radius` of the variables.

    Frozen bits are a ball of radius 0 (Example 2). All points but one pattern on k bits are the ball of radius
    k − 1 around the opposite pattern (Lemma 34).
    """

    variables: int
    centre: int
    radius: int

    @cached_property
    @override
    def size(self) -> int:
        return ball_size(self.variables.bit_count(), self.radius)

    def count(self, monomial: int) -> int:
        """How many of the ball's variables the monomial has."""
        return (monomial & self.variables).bit_count()

    def moves(self, monomial: int) -> bool:
        """Whether the monomial differs from its interpolator."""
        return self.count(monomial) > self.radius

    def image_size(self, monomial: int) -> int:
        """The number of terms in the monomial's interpolator."""
        return ball_size(self.count(monomial), self.radius) if self.moves(monomial) else 1

    @override
    def interpolate(self, terms: MaskTerms) -> MaskTerms:
        moved = [mask for mask in terms if self.moves(mask)]
        if not moved:
            return terms
        limits.check_terms(max(map(self.image_size, moved)), _WHAT)
        scaled, denominator = numerators(terms)
        # Flipping the centre's negative bits turns the ball into the paper's, around (1, ..., 1).
        parts = split({mask: scaled.pop(mask) * character(mask, self.centre) for mask in moved}, self.variables)
        plans = {outside: (self._steps_by_term(part), self._steps_by_table(part)) for outside, part in parts.items()}
        limits.check_steps(sum(map(min, plans.values())), _WHAT)
        for outside, part in parts.items():
            by_term, by_table = plans[outside]
            image = self._by_term(part) if by_term <= by_table else self._by_table(part)
            for inside, value in image.items():
                scaled[outside | inside] = scaled.get(outside | inside, 0) + value * character(inside, self.centre)
            limits.check_terms(len(scaled), _WHAT)
        return divided(scaled, denominator)

    def _steps_by_term(self, part: MaskTerms) -> int:
        return sum(times * ball_size(size, self.radius) for size, times in Counter(map(int.bit_count, part)).items())

    def _steps_by_table(self, part: MaskTerms) -> int:
        count = union(part).bit_count()
        return len(part) + count * 2**count // _TABLE_OPERATIONS_IN_A_STEP + count * _TABLE_OPERATIONS_IN_A_STEP

    def _by_term(self, part: MaskTerms) -> dict[int, Any]:
        image: dict[int, Any] = defaultdict(int)
        for mask, value in part.items():
            bits = [1 << index for index in indices_of(mask)]
            for degree, coefficient in parity_coefficients(len(bits), self.radius).items():
                for subset in combinations(bits, degree):
                    image[sum(subset)] += value * coefficient
            limits.check_terms(len(image), _WHAT)
        return image

    def _by_table(self, part: MaskTerms) -> dict[int, Any]:
        """All terms at once: rewrite in the variables x_i − 1, drop the degrees above the radius, and go back."""
        variables = indices_of(union(part))
        table = to_table(part, variables, object)
        degrees = np.zeros(1, dtype=np.int8)
        for place in range(len(variables)):
            lacking, having = table.reshape(-1, 2, 2**place).swapaxes(0, 1)
            lacking += having
            degrees = np.concatenate([degrees, degrees + 1])
        table[degrees > self.radius] = 0
        for place in range(len(variables)):
            lacking, having = table.reshape(-1, 2, 2**place).swapaxes(0, 1)
            lacking -= having
        return from_table(table, variables, _WHAT)

    @override
    def generators(self) -> list[MaskTerms]:
        """The paper's products of r + 1 factors x_i − centre_i; or, if they are too many, one of the same degree."""
        indices, degree = indices_of(self.variables), self.radius + 1
        if math.comb(len(indices), degree) * 2**degree > limits.MAX_TERMS:
            return [shells_generator(self.variables, self.centre, range(degree))]
        return [
            {
                mask: Fraction(character(mask_of(chosen) ^ mask, ~self.centre))
                for size in range(degree + 1)
                for mask in map(mask_of, combinations(chosen, size))
            }
            for chosen in combinations(indices, degree)
        ]
