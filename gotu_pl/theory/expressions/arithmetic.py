"""Sums, products and powers of trees, with constants worked out exactly and kept within the limits."""

import math
from collections.abc import Sequence
from fractions import Fraction

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, combine

_TOO_LARGE = f"This number is past the limit of {limits.MAX_NUMBER_BITS} bits in a numerator or denominator."
_HIGHEST_HERMITE = 30  # beyond it, the terms of its plain form cancel to less than 9 digits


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


def remainder(value: Node, modulus: Node) -> Node:
    """value % modulus, from 0 up to the modulus, as in Python."""
    if not isinstance(modulus, Number) or modulus.value <= 0 or modulus.value.denominator != 1:
        raise InputError("'%' needs a whole number above 0 on its right, as in weight % 3.")
    return Number(value.value % modulus.value) if isinstance(value, Number) else Apply("%", (value, modulus))


def as_bit(condition: Node) -> Node:
    """-1 where the condition holds, and 1 elsewhere, in operations that can be expanded."""
    assert isinstance(condition, Apply)
    operation, operands = condition.operation, condition.operands
    if operation == "not":
        return negative(as_bit(operands[0]))
    if operation in ("and", "or"):
        return combine("max" if operation == "and" else "min", map(as_bit, operands))
    gap = difference(*operands)
    side = Apply("sign", (Apply("abs", (gap,)) if operation in ("==", "!=") else gap,))
    bit = Apply("sign", (combine("add", [side, Number(Fraction(1 if operation in ("<", ">=") else -1, 2))]),))
    return negative(bit) if operation in ("!=", ">", ">=") else bit


def indicator(condition: Node) -> Node:
    """1 where the condition holds, and 0 elsewhere."""
    return Apply("mul", (Number(Fraction(1, 2)), difference(Number(Fraction(1)), as_bit(condition))))


def hermite(degree: int, value: Node) -> Node:
    """He_n(value) / √(n!), whose mean square is 1 at a standard Gaussian."""
    if degree > _HIGHEST_HERMITE:
        raise LimitError(f"This degree is past the limit of {_HIGHEST_HERMITE}.")
    if degree < 2:
        return value if degree else Number(Fraction(1))
    terms = []
    for pairs in range(degree // 2 + 1):
        matchings = (-1) ** pairs * math.comb(degree, 2 * pairs) * math.prod(range(1, 2 * pairs, 2))
        terms.append(fold("mul", [Number(Fraction(matchings)), power(value, Number(Fraction(degree - 2 * pairs)))]))
    # A fraction with more digits than a float keeps the change back to the Hermite basis free of stray terms.
    factor = Fraction(10**20, math.isqrt(math.factorial(degree) * 10**40))
    return fold("mul", [Number(factor), fold("add", terms)])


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
