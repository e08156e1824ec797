"""Monomials and their names."""

from collections import Counter

from gotu_pl.errors import InputError
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, Variable

# The indices of the factors in ascending order, each as often as its power: () is 1, and (0, 0, 2) is x0^2*x2.
Monomial = tuple[int, ...]


def monomial_name(monomial: Monomial) -> str:
    """The name under which a coefficient is stored: `1`, `x0*x1`, `x0^2*x2`."""
    factors = (f"x{index}" if power == 1 else f"x{index}^{power}" for index, power in Counter(monomial).items())
    return "*".join(factors) or "1"


def monomial_order(monomial: Monomial) -> tuple[int, Monomial]:
    """A sort key: by degree, then by indices."""
    return len(monomial), monomial


def read_monomial(text: str | int, dimension: int) -> Monomial:
    """The monomial that an expression such as `1`, `x1 x0` or `parity(0..3)` spells."""

    def factors(node: Node) -> list[int]:
        match node:
            case Number(value) if value == 1:
                return []
            case Variable(index):
                return [index]
            case Apply("mul", operands):
                return [index for operand in operands for index in factors(operand)]
            case Apply("pow", (Variable(index), Number(exponent))):
                return [index] * int(exponent)
        raise InputError(f"terms: '{text}' is not a monomial such as 1, x0, x0*x1 or parity(0..3).")

    return tuple(sorted(factors(Expression.read(text, dimension, "terms").node)))
