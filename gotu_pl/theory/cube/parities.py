"""Sets on which a parity is constant, such as those of f1 (section 4) and of Examples 1 and 3."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from typing_extensions import override

from gotu_pl.theory.algebra.terms import collect
from gotu_pl.theory.cube.factor import CubeFactor
from gotu_pl.theory.cube.terms import MaskTerms, indices_of, mask_of
from gotu_pl.theory.scalars import Scalar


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
