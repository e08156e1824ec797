"""One factor of a set that is a product over disjoint groups of variables."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations

from typing_extensions import override

from gotu_pl.theory import limits
from gotu_pl.theory.algebra.scalars import Scalar
from gotu_pl.theory.algebra.terms import collect
from gotu_pl.theory.cube.terms import MaskTerms, character, indices_of, mask_of


class CubeFactor(ABC):
    """A set of points on some of the variables (a mask), which is neither empty nor everything."""

    variables: int

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of points on the factor's own variables."""

    @property
    def mass(self) -> Fraction:
        """The probability of the set."""
        return Fraction(self.size, 2 ** self.variables.bit_count())

    @abstractmethod
    def interpolate(self, terms: MaskTerms) -> MaskTerms:
        """The min-degree interpolator of a polynomial in any variables, if this factor were the only constraint."""

    @abstractmethod
    def generators(self) -> list[MaskTerms]:
        """Polynomials whose common zeros are the factor's points."""


def shells_generator(variables: int, centre: int, distances: Sequence[int]) -> MaskTerms:
    """Π (distance − w) over the given w, up to a constant: 0 exactly at those Hamming distances from the centre."""
    count = variables.bit_count()
    what = f"The generator of degree {len(distances)} in {count} variables"
    limits.check_terms(sum(math.comb(count, degree) for degree in range(len(distances) + 1)), what)
    # The product is Σ c_j e_j in the elementary symmetric polynomials, and e_1 e_j = (j+1) e_{j+1} + (k−j+1) e_{j−1}.
    coefficients = [1]
    for distance in distances:
        padded = [0, *coefficients, 0, 0]
        coefficients = [
            degree * padded[degree]
            - (count - 2 * distance) * padded[degree + 1]
            + (count - degree) * padded[degree + 2]
            for degree in range(len(coefficients) + 1)
        ]
    common = math.gcd(*coefficients)
    return {
        mask: Fraction(character(mask, centre) * coefficient // common)
        for degree, coefficient in enumerate(coefficients)
        if coefficient
        for mask in map(mask_of, combinations(indices_of(variables), degree))
    }


@dataclass(frozen=True)
class Parity(CubeFactor):
    """The points where the product of the variables V is `sign`. There χ_T = sign · χ_{V∖T}, and nothing else holds."""

    variables: int
    sign: int

    @property
    @override
    def size(self) -> int:
        return 1 << self.variables.bit_count() - 1

    def halves(self, monomial: int) -> bool:
        """Whether the monomial has half of the variables, so that its interpolator has two terms."""
        return 2 * (monomial & self.variables).bit_count() == self.variables.bit_count()

    @override
    def interpolate(self, terms: MaskTerms) -> MaskTerms:
        return collect(term for mask, value in terms.items() for term in self._image(mask, value))

    def _image(self, mask: int, value: Scalar) -> Iterator[tuple[int, Scalar]]:
        """The shorter of the two equal monomials. If they are equally long, half on each has the least mass."""
        excess = 2 * (mask & self.variables).bit_count() - self.variables.bit_count()
        share = value if excess else value / 2
        if excess <= 0:
            yield mask, share
        if excess >= 0:
            yield mask ^ self.variables, share * self.sign

    @override
    def generators(self) -> list[MaskTerms]:
        indices = indices_of(self.variables)
        half = mask_of(indices[: (len(indices) + 1) // 2])
        return [{half: Fraction(1), self.variables ^ half: Fraction(-self.sign)}]
