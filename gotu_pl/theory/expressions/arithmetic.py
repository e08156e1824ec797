"""Sums, products and powers of trees, with constants worked out exactly and kept within the limits."""

from collections.abc import Sequence
from fractions import Fraction

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, combine

_TOO_LARGE = f"This number is past the limit of {limits.MAX_NUMBER_BITS} bits in a numerator or denominator."


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _number(value: Fraction) -> Number:
    if _bits(value) > limits.MAX_NUMBER_BITS:
        raise LimitError(_TOO_LARGE)
    return Number(value)


def literal(text: str) -> Number:
    """The number that is written as `12`, `1.25` or `1e-3`."""
    digits, _, exponent = text.lower().partition("e")
    if len(digits) > limits.MAX_NUMBER_BITS or len(exponent) > 4:
        raise LimitError(_TOO_LARGE)
    return _number(Fraction(text))


def fold(operation: str, operands: Sequence[Node]) -> Node:
    """The sum (`add`) or product (`mul`) of the operands: a number if they all are numbers."""
    values = [operand.value for operand in operands if isinstance(operand, Number)]
    if len(values) < len(operands):
        return combine(operation, operands)
    result = Number(values[0])
    for value in values[1:]:
        result = _number(result.value + value if operation == "add" else result.value * value)
    return result


def negative(operand: Node) -> Node:
    """-operand."""
    return Number(-operand.value) if isinstance(operand, Number) else Apply("neg", (operand,))


def difference(left: Node, right: Node) -> Node:
    """left - right as one flat sum, so that its rounding error is judged beside all of its terms."""
    terms = right.operands if isinstance(right, Apply) and right.operation == "add" else (right,)
    return combine("add", [left, *map(negative, terms)])


def reciprocal(operand: Node) -> Node:
    """1 / operand."""
    if not isinstance(operand, Number):
        return Apply("inv", (operand,))
    if operand.value == 0:
        raise InputError("This divides by zero.")
    return Number(1 / operand.value)


def power(base: Node, exponent: Node) -> Node:
    """base ^ exponent, where the exponent is a whole number or the base is a constant, as in (-1)^weight."""
    if not isinstance(exponent, Number):
        if isinstance(base, Number):
            return Apply("pow", (base, exponent))
        raise InputError(
            "'^' is a power, and needs a whole number as its exponent. For the XOR of bits that are ±1, "
            "write their product: x0*x1."
        )
    if exponent.value.denominator != 1:
        raise InputError(f"An exponent must be a whole number, not {exponent.value}.")
    count = abs(exponent.value.numerator)
    if count > limits.MAX_EXPONENT:
        raise LimitError(f"This exponent is past the limit of {limits.MAX_EXPONENT}.")
    if exponent.value < 0:
        base = reciprocal(base)
    return _number(base.value**count) if isinstance(base, Number) else Apply("pow", (base, Number(Fraction(count))))
