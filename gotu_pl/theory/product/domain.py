"""What the domains beyond the cube have in common."""

import math
from abc import abstractmethod
from fractions import Fraction

from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.scalars import is_exact, root_of_unity
from gotu_pl.theory.algebra.terms import Terms, collect, largest_term, without_rounding
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.expressions.expression import Expression, expanding
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, Root, Variable, Weight
from gotu_pl.theory.interpolator import Interpolator, ListedInterpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.min_degree import by_factors
from gotu_pl.theory.product.factor import PointFactor
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.region import Region
from gotu_pl.theory.task import Task, expand

# A relative distance from the target that is only rounding error.
_ROUNDING = 1e-10
_CHECKED_POINTS, _LARGEST_MISFIT = 128, 1e-6


class ProductDomain(Domain):
    """A domain whose expansions, interpolators and ideals are worked out in its own orthogonal polynomials."""

    @abstractmethod
    def _factors(self, region: Region) -> list[PointFactor]:
        """A region that is not empty as a product over disjoint variables, without those that it leaves free."""

    @abstractmethod
    def _tabulated(self, node: Node, what: str) -> Terms:
        """The terms of a part of an expression that is not a sum, a product or a power."""

    @override
    def expand(self, expression: Expression) -> Polynomial:
        return self._expanded(expression.node, expression.text)

    @override
    def interpolate(self, task: Task) -> Interpolator:
        if task.seen.size == 0:
            raise task.nothing_seen()
        return by_factors(task, self._factors(task.seen), self._interpolated)

    def _interpolated(self, task: Task, factors: list[PointFactor], unseen_mass: Fraction) -> Interpolator:
        target, basis = expand(task), self._basis
        terms, exact = dict(target.terms), is_exact(target.terms.values())
        for factor in factors:
            if not set(factor.indices).isdisjoint(index for monomial in terms for index in monomial):
                terms, solved_exactly = factor.interpolate(terms, basis)
                exact = exact and solved_exactly
        if not exact:
            terms = without_rounding(terms, [*terms.items(), *target.terms.items()], basis.radius)
        # An unseen set of measure zero leaves f as it is, and then any mass gives the loss 0.
        g = ListedInterpolator(target, Polynomial(terms, self), unseen_mass or Fraction(1), 0 if exact else _ROUNDING)
        _ = g.full_loss  # if the orthonormal basis is out of reach, say so now and not in the middle of a run
        if not exact:
            _check_fit(task, g, min(1, largest_term(target.terms.items(), basis.radius)))
        return g

    @override
    def ideal(self, region: Region) -> list[Polynomial]:
        if region.size == 0:
            return [Polynomial({(): 1}, self)]
        found = (terms for factor in self._factors(region) for terms in factor.generators(self._basis))
        return sorted((Polynomial(terms, self) for terms in found), key=lambda generator: generator.degree)

    def _expanded(self, node: Node, text: str) -> Polynomial:
        with expanding(text) as what:
            try:
                return _Expander(self, what).polynomial(node)
            except OverflowError:
                raise LimitError(f"{what} has coefficients past the limit of double precision.") from None


def _check_fit(task: Task, g: Interpolator, least_scale: float) -> None:
    """On many letters, plain monomials of high degree cancel each other beyond what rounded coefficients can hold."""
    generator = stream(0, "interpolator")
    seen, anywhere = (region.sample(_CHECKED_POINTS, generator) for region in (task.seen, Region(task.domain)))
    labels = task.labels(seen)
    scale = max(least_scale, float(labels.abs().max()), float(task.labels(anywhere).abs().max()))
    if not (error := float((g(seen) - labels).abs().max())) <= _LARGEST_MISFIT * scale:
        raise LimitError(
            f"The problem is too large for fractions, and in floats the interpolator misses a seen point by "
            f"{error:.2g}; the limit is {_LARGEST_MISFIT:g} of the target's size."
        )


class _Expander:
    """Multiplies out one expression, within one budget of steps. `what` names it in messages."""

    def __init__(self, domain: ProductDomain, what: str) -> None:
        self._domain, self._radius, self._what, self._steps = domain, domain._basis.radius, what, 0

    def polynomial(self, node: Node) -> Polynomial:
        match node:
            case Number(value):
                return Polynomial({(): value}, self._domain)
            case Root(int(order)):
                return Polynomial({(): root_of_unity(1, order)}, self._domain)
            case Variable(index):
                return Polynomial({(index,): 1}, self._domain)
            case Weight(indices) if len(indices) > 1:
                return self.polynomial(Apply("add", tuple(Weight((index,)) for index in indices)))
            case Apply("neg", (operand,)):
                return -self.polynomial(operand)
            case Apply("add", operands):
                pairs = [pair for operand in operands for pair in self.polynomial(operand).terms.items()]
                return self._checked(without_rounding(collect(pairs), pairs, self._radius))
            case Apply("mul", operands):
                return self._product([self.polynomial(operand) for operand in operands])
            case Apply("pow", (base, Number(exponent))):
                return self._product([self.polynomial(base)] * int(exponent))
            case Apply("pow", (Number() as base, Weight(indices))) if len(indices) > 1:
                return self._product([self.polynomial(Apply("pow", (base, Weight((index,))))) for index in indices])
        return self._checked(self._domain._tabulated(node, self._what))

    def _product(self, factors: list[Polynomial]) -> Polynomial:
        supports = [set().union(*factor.terms) for factor in factors]
        if sum(map(len, supports)) == len(set().union(*supports)):  # nothing can cancel
            limits.check_terms(math.prod(len(factor.terms) for factor in factors), self._what)
        product = Polynomial({(): 1}, self._domain)
        for factor in factors:
            self._steps += len(product.terms) * len(factor.terms)
            limits.check_steps(self._steps, self._what)
            terms = dict((product * factor).terms)
            product = self._checked(without_rounding(terms, terms.items(), self._radius))
        return product

    def _checked(self, terms: Terms) -> Polynomial:
        limits.check_terms(len(terms), self._what)
        ratios = (value.as_integer_ratio() for value in terms.values() if not isinstance(value, complex))
        if any(part.bit_length() > limits.MAX_COEFFICIENT_BITS for ratio in ratios for part in ratio):
            raise LimitError(f"{self._what} has coefficients past the limit of {limits.MAX_COEFFICIENT_BITS} bits.")
        return Polynomial(terms, self._domain)
