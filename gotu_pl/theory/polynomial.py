"""Polynomials on a domain, and the measures of their complexity (section 3.1)."""

import cmath
import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from numbers import Rational, Real
from types import MappingProxyType

from torch import Tensor

from gotu_pl.errors import InputError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.monomials import Monomial, monomial_order
from gotu_pl.theory.algebra.scalars import Coefficient, Scalar, as_float, parts, real_part
from gotu_pl.theory.algebra.terms import collect
from gotu_pl.theory.domain import Domain, reduced_monomial
from gotu_pl.theory.domain import basis_monomial as basis_monomial
from gotu_pl.theory.expressions.expression import ExpressionLike


class Polynomial:
    """An immutable sum of monomials on a domain. It supports `+`, `-`, `*` and `==`, and evaluates on tensors.

    Example:
        >>> from gotu_pl.theory import BooleanCube
        >>> print(Polynomial.parse("majority", BooleanCube(3)) * 2)
        -x0*x1*x2 + x0 + x1 + x2

    Args:
        terms: Coefficients by plain monomial, such as `{(): -1, (0, 1): 0.5}`. Integers and fractions stay exact.
        domain: The input space. It reduces products: on the cube, x0*x0 is 1.
    """

    def __init__(self, terms: Mapping[Monomial, Coefficient], domain: Domain) -> None:
        pairs = ((reduced_monomial(monomial, domain), _scalar(value, domain)) for monomial, value in terms.items())
        collected = domain.reduce_terms(collect(pairs))
        self._terms = {key: collected[key] for key in sorted(collected, key=monomial_order)}
        self._domain = domain

    @classmethod
    def parse(cls, text: ExpressionLike, domain: Domain) -> "Polynomial":
        """The expansion of anything that can be a target: an expression, a function, or its import path."""
        return domain.expand(domain.read(text, "polynomial"))

    @property
    def domain(self) -> Domain:
        """The input space."""
        return self._domain

    @property
    def terms(self) -> Mapping[Monomial, Coefficient]:
        """The coefficients of plain monomials that are not 0, by degree and then by indices."""
        return MappingProxyType(self._terms)

    @property
    def coefficients(self) -> Mapping[Monomial, Coefficient]:
        """The same as `terms`, but those of the Hermite basis on Gaussian inputs, and effects on `Categorical`."""
        return MappingProxyType(self._coefficients)

    @cached_property
    def _coefficients(self) -> Mapping[Monomial, Coefficient]:
        return self.domain.coefficients(self._terms)

    def coefficient(self, monomial: Monomial | str) -> Coefficient:
        """One of `coefficients`, for a monomial that is given as indices `(0, 1)` or as text `x0*x1`."""
        return self._coefficients.get(basis_monomial(monomial, self.domain), Fraction(0))

    def named(self) -> dict[str, float | list[float]]:
        """As in summary.json: `{"1": -1.0, "x0*x1": 0.5}`, or [re, im] for each. What a float cannot hold is inf."""
        return {self.domain.name(key): as_json(value, self.domain) for key, value in self._coefficients.items()}

    def __call__(self, points: Tensor) -> Tensor:
        """The values (n,) at points (n, d) of the domain, in its `dtype`."""
        return self.domain.evaluate(self._terms, points)

    @property
    def degree(self) -> int:
        """The largest degree of a term (Definition 4). That of the zero polynomial is 0."""
        return len(next(reversed(self._terms), ()))

    @property
    def mass_by_degree(self) -> list[Scalar]:
        """Entry k is Σ |f̂(T)|² over |T| = k, in the orthonormal basis. By Parseval's identity the sum is E |f|².

        It ends at the domain's largest degree; on Gaussian inputs, at the polynomial's.
        """
        masses: list[Scalar] = [Fraction(0)] * ((self.domain.max_degree or self.degree) + 1)
        for monomial, mass in self.domain.masses(self._terms).items():
            masses[len(monomial)] += mass
        return masses

    @property
    def degree_profile(self) -> tuple[Scalar, ...]:
        """DegP of Definition 5: the masses from the top degree down to 0. Python's `<` on these is the paper's order.

        On Gaussian inputs their lengths differ, so compare `(degree, degree_profile)`.
        """
        return tuple(reversed(self.mass_by_degree))

    @property
    def influences(self) -> list[Scalar]:
        """Entry i is Inf_i = Σ f̂(T)² over the T that contain i. For a ±1 function: the chance that x_i flips it."""
        influences: list[Scalar] = [Fraction(0)] * self.domain.dimension
        for monomial, mass in self.domain.masses(self._terms).items():
            for index in self.domain.variables(monomial):
                influences[index] += mass
        return influences

    @property
    def sensitivity(self) -> Scalar:
        """The average sensitivity Σ_i Inf_i. For a ±1 function: the mean number of bits that flip it."""
        return sum(self.influences)

    def noise_stability(self, correlation: Scalar) -> Scalar:
        """E f(x) f(y) = Σ ρ^|T| f̂(T)², where each y_i has the correlation ρ with x_i."""
        if not -1 <= correlation <= 1:
            raise InputError(f"correlation must lie between -1 and 1, not {correlation}.")
        return sum(correlation**degree * mass for degree, mass in enumerate(self.mass_by_degree))

    @property
    def leap(self) -> int:
        """The least L for which the terms can be ordered so that none brings more than L new variables (section 6).

        A staircase such as x0 + x0*x1 + x0*x1*x2 has leap 1, and a parity has its degree.
        """
        leap, unknown = 0, {self.domain.variables(monomial) for monomial in self._terms if monomial}
        # Taking a term never makes another harder to take, so the greedy order is the best one.
        while unknown:
            leap = max(leap, min(map(len, unknown)))
            known = frozenset().union(*(variables for variables in unknown if len(variables) <= leap))
            unknown = {variables - known for variables in unknown} - {frozenset()}
        return leap

    def latex(self) -> str:
        """LaTeX for math mode, without delimiters."""
        return self.domain.latex_notation.write(self._terms)

    def _repr_latex_(self) -> str:
        return f"${self.domain.latex_notation.brief(self._terms)}$"

    def __str__(self) -> str:
        return self.domain.notation.write(self._terms)

    def __repr__(self) -> str:
        return f"<Polynomial {self.domain.notation.brief(self._terms)} on {self.domain}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Polynomial):
            return NotImplemented
        return self.domain == other.domain and self._terms == other._terms

    def __hash__(self) -> int:
        return hash((self.domain, *self._terms.items()))

    def __neg__(self) -> "Polynomial":
        return Polynomial({monomial: -value for monomial, value in self._terms.items()}, self.domain)

    def __add__(self, other: "Polynomial | Coefficient") -> "Polynomial":
        return Polynomial(collect([*self._terms.items(), *self._operand(other)._terms.items()]), self.domain)

    def __sub__(self, other: "Polynomial | Coefficient") -> "Polynomial":
        return self + -self._operand(other)

    def __rsub__(self, other: Coefficient) -> "Polynomial":
        return -self + other

    def __mul__(self, other: "Polynomial | Coefficient") -> "Polynomial":
        factor = self._operand(other)._terms
        limits.check_steps(len(self._terms) * len(factor), "This product")
        pairs = ((self.domain.reduce(s + t), a * b) for s, a in self._terms.items() for t, b in factor.items())
        return Polynomial(collect(pairs), self.domain)

    __radd__ = __add__
    __rmul__ = __mul__

    def _operand(self, other: "Polynomial | Coefficient") -> "Polynomial":
        if not isinstance(other, Polynomial):
            return Polynomial({(): other}, self.domain)
        if other.domain != self.domain:
            raise InputError(f"Polynomials on {self.domain} and on {other.domain} cannot be combined.")
        return other


def as_json(value: Coefficient, domain: Domain) -> float | list[float]:
    """A coefficient as a float, or as [re, im] on a complex domain."""
    return [as_float(part) for part in parts(value)] if domain.is_complex else as_float(real_part(value))


def _scalar(value: object, domain: Domain) -> Coefficient:
    if isinstance(value, Fraction):
        return value
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    if isinstance(value, complex) and cmath.isfinite(value):
        if domain.is_complex:
            return complex(value) if value.imag else float(value.real)
        raise InputError(f"A coefficient on {domain} must be a finite number that is real, not {value!r}.")
    raise InputError(f"A coefficient must be a finite number, not {value!r}.")
