"""Polynomials on a domain, and the measures of their complexity (section 3.1)."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from numbers import Rational, Real
from types import MappingProxyType

from torch import Tensor

from gotu_pl.errors import InputError
from gotu_pl.theory import limits, notation
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.expressions.expression import Expression, ExpressionLike
from gotu_pl.theory.monomials import Monomial, monomial_name, monomial_order, read_monomial
from gotu_pl.theory.scalars import Scalar, as_float
from gotu_pl.theory.task import Task

_TERMS_IN_A_REPR = 64


class Polynomial:
    """An immutable sum of monomials on a domain. It supports `+`, `-`, `*` and `==`, and evaluates on tensors.

    Example:
        >>> from gotu_pl.theory import BooleanCube
        >>> print(Polynomial.parse("majority", BooleanCube(3)) * 2)
        -x0*x1*x2 + x0 + x1 + x2

    Args:
        terms: Coefficients by monomial, such as `{(): -1, (0, 1): 0.5}`. Integers and fractions stay exact.
        domain: The input space. It reduces products: on the cube, x0*x0 is 1.
    """

    def __init__(self, terms: Mapping[Monomial, Scalar], domain: Domain) -> None:
        collected: dict[Monomial, Scalar] = {}
        for monomial, coefficient in terms.items():
            reduced, value = basis_monomial(monomial, domain), _scalar(coefficient)
            collected[reduced] = collected[reduced] + value if reduced in collected else value
        self._terms = {key: collected[key] for key in sorted(collected, key=monomial_order) if collected[key]}
        self._domain = domain

    @classmethod
    def parse(cls, text: ExpressionLike, domain: Domain) -> "Polynomial":
        """The expansion of anything that can be a target: an expression, a function, or its import path."""
        return domain.expand(Expression.read(text, domain.dimension, "polynomial"))

    @property
    def domain(self) -> Domain:
        """The input space."""
        return self._domain

    @property
    def terms(self) -> Mapping[Monomial, Scalar]:
        """The coefficients that are not 0, by degree and then by indices."""
        return MappingProxyType(self._terms)

    def coefficient(self, monomial: Monomial | str) -> Scalar:
        """The coefficient of a monomial, given as indices `(0, 1)` or as text `x0*x1`."""
        return self._terms.get(basis_monomial(monomial, self.domain), Fraction(0))

    def named(self) -> dict[str, float]:
        """The terms as summary.json has them: `{"1": -1.0, "x0*x1": 0.5}`. What a float cannot hold is infinite."""
        return {monomial_name(monomial): as_float(value) for monomial, value in self._terms.items()}

    def __call__(self, points: Tensor) -> Tensor:
        """The float64 values (n,) at points (n, d) of the domain."""
        return self.domain.evaluate(self._terms, points)

    @property
    def degree(self) -> int:
        """The largest degree of a term (Definition 4). That of the zero polynomial is 0."""
        return len(next(reversed(self._terms), ()))

    @property
    def mass_by_degree(self) -> list[Scalar]:
        """Entry k, from 0 to d, is Σ f̂(T)² over |T| = k. By Parseval's identity the entries add up to E f²."""
        masses: list[Scalar] = [Fraction(0)] * (self.domain.dimension + 1)
        for monomial, mass in self._masses():
            masses[len(monomial)] += mass
        return masses

    @property
    def degree_profile(self) -> tuple[Scalar, ...]:
        """DegP of Definition 5: the masses from degree d down to 0. Python's `<` on these is the paper's order."""
        return tuple(reversed(self.mass_by_degree))

    @property
    def influences(self) -> list[Scalar]:
        """Entry i is Inf_i = Σ f̂(T)² over the T that contain i. For a ±1 function: the chance that x_i flips it."""
        influences: list[Scalar] = [Fraction(0)] * self.domain.dimension
        for monomial, mass in self._masses():
            for index in set(monomial):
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
        leap, unknown = 0, {frozenset(monomial) for monomial in self._terms if monomial}
        # Taking a term never makes another harder to take, so the greedy order is the best one.
        while unknown:
            leap = max(leap, min(map(len, unknown)))
            known = frozenset().union(*(variables for variables in unknown if len(variables) <= leap))
            unknown = {variables - known for variables in unknown} - {frozenset()}
        return leap

    def _masses(self) -> Iterator[tuple[Monomial, Scalar]]:
        """The squared coefficients in the domain's orthonormal basis, which on the cube is that of the monomials."""
        return ((monomial, value * value) for monomial, value in self._terms.items())

    def latex(self) -> str:
        """LaTeX for math mode, without delimiters."""
        return notation.latex(self._terms)

    def _repr_latex_(self) -> str:
        return f"${notation.latex(self._terms, _TERMS_IN_A_REPR)}$"

    def __str__(self) -> str:
        return notation.plain_text(self._terms)

    def __repr__(self) -> str:
        return f"<Polynomial {notation.plain_text(self._terms, _TERMS_IN_A_REPR)} on {self.domain}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Polynomial):
            return NotImplemented
        return self.domain == other.domain and self._terms == other._terms

    def __hash__(self) -> int:
        return hash((self.domain, *self._terms.items()))

    def __neg__(self) -> "Polynomial":
        return Polynomial({monomial: -value for monomial, value in self._terms.items()}, self.domain)

    def __add__(self, other: "Polynomial | Scalar") -> "Polynomial":
        total = dict(self._terms)
        for monomial, value in self._operand(other)._terms.items():
            total[monomial] = total[monomial] + value if monomial in total else value
        return Polynomial(total, self.domain)

    def __sub__(self, other: "Polynomial | Scalar") -> "Polynomial":
        return self + -self._operand(other)

    def __rsub__(self, other: Scalar) -> "Polynomial":
        return -self + other

    def __mul__(self, other: "Polynomial | Scalar") -> "Polynomial":
        factor = self._operand(other)._terms
        limits.check_steps(len(self._terms) * len(factor), "This product")
        product: dict[Monomial, Scalar] = defaultdict(int)
        for left, first in self._terms.items():
            for right, second in factor.items():
                product[self.domain.reduce(left + right)] += first * second
        return Polynomial(product, self.domain)

    __radd__ = __add__
    __rmul__ = __mul__

    def _operand(self, other: "Polynomial | Scalar") -> "Polynomial":
        if not isinstance(other, Polynomial):
            return Polynomial({(): other}, self.domain)
        if other.domain != self.domain:
            raise InputError(f"Polynomials on {self.domain} and on {other.domain} cannot be combined.")
        return other


def expand(task: Task) -> Polynomial:
    """The task's target as a polynomial: on the cube, its Fourier-Walsh expansion (section 3.1).

    Sums, products and powers are multiplied out, at any dimension. Other operations, and Python functions, go
    through a truth table of their own variables. Raises LimitError where a table or the result would be too large.
    """
    return task.domain.expand(task.target)


def basis_monomial(monomial: Monomial | str, domain: Domain) -> Monomial:
    """The domain's own form of a monomial that is given as text, or as indices in any order."""
    if isinstance(monomial, str):
        monomial = read_monomial(monomial, domain.dimension)
    elif not isinstance(monomial, tuple | list) or not set(map(type, monomial)) <= {int}:
        raise InputError(f"{monomial!r} is not a monomial. Give a tuple of indices such as (0, 1), or text: 'x0*x1'.")
    elif monomial and not 0 <= min(monomial) <= max(monomial) < domain.dimension:
        raise InputError(f"The indices of {monomial} must lie between 0 and {domain.dimension - 1} on {domain}.")
    return domain.reduce(monomial)


def _scalar(value: object) -> Scalar:
    if isinstance(value, Fraction):
        return value
    if isinstance(value, Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    raise InputError(f"A coefficient must be a finite number, not {value!r}.")
