"""An expression as a sum of plain monomials: by algebra where it can be, and by the domain's tables where not."""

import math
from collections.abc import Callable

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.terms import Terms, collect, without_rounding
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.expressions.expression import expanding
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, Root, Variable, Weight
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.scalars import root_of_unity


class Expander:
    """Multiplies out one expression, within one budget of steps.

    Args:
        domain: It reduces high powers.
        tabulated: Gives the terms of any other part, or says why there are none.
        radius: The size of a large coordinate, by which rounding error is judged.
        text: The expression, for messages.
    """

    def __init__(self, domain: Domain, tabulated: Callable[[Node, str], Terms], radius: float, text: str) -> None:
        self._domain, self._tabulated, self._radius = domain, tabulated, radius
        self._text, self._steps = text, 0

    def polynomial(self, node: Node) -> Polynomial:
        """The polynomial that equals the node at every point."""
        with expanding(self._text) as self._what:
            try:
                return self._expanded(node)
            except OverflowError:
                raise LimitError(f"{self._what} has coefficients past the limit of double precision.") from None

    def _expanded(self, node: Node) -> Polynomial:
        match node:
            case Number(value):
                return Polynomial({(): value}, self._domain)
            case Root(int(order)):
                return Polynomial({(): root_of_unity(1, order)}, self._domain)
            case Variable(index):
                return Polynomial({(index,): 1}, self._domain)
            case Weight(indices) if len(indices) > 1:
                return self._expanded(Apply("add", tuple(Weight((index,)) for index in indices)))
            case Apply("neg", (operand,)):
                return -self._expanded(operand)
            case Apply("add", operands):
                pairs = [pair for operand in operands for pair in self._expanded(operand).terms.items()]
                return self._checked(without_rounding(collect(pairs), pairs, self._radius))
            case Apply("mul", operands):
                return self._product([self._expanded(operand) for operand in operands])
            case Apply("pow", (base, Number(exponent))):
                return self._product([self._expanded(base)] * int(exponent))
            case Apply("pow", (Number() as base, Weight(indices))) if len(indices) > 1:
                return self._product([self._expanded(Apply("pow", (base, Weight((index,))))) for index in indices])
        return self._checked(self._tabulated(node, self._what))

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
