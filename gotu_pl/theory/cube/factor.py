"""One factor of a set that is a product over disjoint groups of variables."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations

from gotu_pl.theory import limits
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
