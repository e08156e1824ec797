"""Gaussian inputs."""

import re
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property

from typing_extensions import override

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory.algebra.basis import Hermite
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.scalars import Coefficient, real_part
from gotu_pl.theory.algebra.terms import Terms, orthonormal
from gotu_pl.theory.domain import Cover
from gotu_pl.theory.expressions.arithmetic import difference
from gotu_pl.theory.expressions.nodes import (
    ALWAYS,
    Apply,
    Node,
    Number,
    Plane,
    combine,
    is_polynomial,
    negation,
    rewritten,
)
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.product.domain import ProductDomain
from gotu_pl.theory.product.factor import PointFactor
from gotu_pl.theory.product.unions import Unions, find_cover
from gotu_pl.theory.region import Region

_HERMITE = re.compile(r"He_?(\d+)\(([^()]*)\)", re.IGNORECASE)
_MOST_FACTORED_TERMS = 256


class Gaussian(ProductDomain):
    """R^d with the standard Gaussian measure.

    Coefficients are projections on the products of the normalised Hermite polynomials: `x0`, and `He2(x0)` for
    (x0² − 1) / √2. Points of a set of measure zero are drawn from the Gaussian conditioned on one of its affine
    subspaces, which is picked uniformly.

    Args:
        dimension: The number of coordinates, at most 1000.
    """

    kind = "gaussian"
    letters = None
    sampled_directly = (
        "A set of measure zero is sampled directly if it is written with linear equations, or products of them, joined "
        "by 'and' and 'or'."
    )

    def __str__(self) -> str:
        return f"Gaussian R^{self.dimension}"

    @override
    def cover(self, condition: Node) -> Cover:
        return find_cover(condition, self.dimension)

    @override
    def mass_of(self, cover: Cover) -> float:
        assert isinstance(cover, Unions)
        return 0.0 if cover.unions else 1.0

    @override
    def name(self, monomial: Monomial) -> str:
        factors = (f"x{index}" if power == 1 else f"He{power}(x{index})" for index, power in Counter(monomial).items())
        return "*".join(factors) or "1"

    @override
    def read_monomial(self, text: str | int) -> Monomial:
        return super().read_monomial(_HERMITE.sub(r"(\2)^\1", text) if isinstance(text, str) else text)

    @override
    def coefficients(self, terms: Mapping[Monomial, Coefficient]) -> Terms:
        return orthonormal(terms, self._basis)

    @cached_property
    @override
    def _basis(self) -> Hermite:
        return Hermite()

    @override
    def _factors(self, region: Region) -> list[PointFactor]:
        assert isinstance(region.cover, Unions)
        if region.cover.unmet:
            raise LimitError(
                f"On Gaussian inputs, theory is limited to unions of affine subspaces, and '{region}' is not written "
                "as one: it has a condition that is no polynomial equation."
            )
        return list(region.cover.unions)

    @override
    def _tabulated(self, node: Node, what: str) -> Terms:
        raise LimitError(f"{what} is out of reach: on Gaussian inputs, theory is limited to polynomials.")

    @override
    def _adapted(self, node: Node) -> Node:
        def with_planes(part: Node) -> Node:
            match part:
                case Apply("==" | "!=" as sign, (left, right)) if is_polynomial(left) and is_polynomial(right):
                    zeros = self._zeros(left if right == Number(Fraction(0)) else difference(left, right))
                    return zeros if sign == "==" else negation(zeros)
            return part

        return rewritten(super()._adapted(node), with_planes)

    def _zeros(self, node: Node) -> Node:
        """Where a polynomial is 0, as an `or` of planes."""
        match node:
            case Apply("mul", operands):
                return combine("or", map(self._zeros, operands))
            case Apply("pow", (base, Number(exponent))) if exponent:
                return self._zeros(base)
        polynomial = self._expanded(node, "an equation")
        if not polynomial.degree:
            return negation(ALWAYS) if polynomial.terms else ALWAYS
        return combine("or", map(_plane, [polynomial.terms] if polynomial.degree == 1 else _linear_factors(polynomial)))


def _plane(terms: Mapping[Monomial, Coefficient]) -> Plane:
    exact = {monomial: Fraction(real_part(value)) for monomial, value in terms.items()}
    return Plane(tuple((key[0], value) for key, value in exact.items() if key), exact.get((), Fraction(0)))


def _linear_factors(polynomial: Polynomial) -> list[Terms]:
    if len(polynomial.terms) > _MOST_FACTORED_TERMS:
        raise LimitError(
            f"An equation of {len(polynomial.terms):,} terms is past the limit of {_MOST_FACTORED_TERMS} for finding "
            "its factors. Write it as a product that equals 0."
        )
    import sympy  # slow to import, and rarely needed

    indices = sorted(set[int]().union(*polynomial.terms))
    table = {tuple(map(monomial.count, indices)): sympy.Rational(value) for monomial, value in polynomial.terms.items()}
    _, factors = sympy.Poly.from_dict(table, [sympy.Symbol(f"x{index}") for index in indices]).factor_list()
    # A factor such as x0^2 + x0 + 1 is 0 nowhere.
    factors = [(f, n) for f, n in factors if len(f.exclude().gens) > 1 or f.exclude().count_roots()]
    for factor, _ in factors:
        if factor.total_degree() > 1:
            raise InputError(
                f"On Gaussian inputs the set {str(factor.as_expr()).replace('**', '^')} == 0 has measure zero and no "
                "linear factors with rational coefficients, so it cannot be sampled. Equations must be linear, or "
                "products of linear ones."
            )
    return [
        {
            (indices[powers.index(1)],) if any(powers) else (): Fraction(int(value.p), int(value.q))
            for powers, value in factor.terms()
        }
        for factor, _ in factors
    ]
