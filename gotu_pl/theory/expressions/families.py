"""The named functions of listed variables, written out in the operations of a tree.

A bit is true where it is -1, so that a parity is an XOR and a weight counts the true bits. On other alphabets a
coordinate is true where it differs from 1.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.expressions.arithmetic import as_bit, difference
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, Variable, Weight, combine

Family = Callable[[Sequence[int]], Node]


def parity(bits: Sequence[int]) -> Node:
    """The product."""
    return combine("mul", map(Variable, bits))


def majority(bits: Sequence[int]) -> Node:
    """The sign of the sum of an odd number of variables."""
    if len(bits) % 2 == 0:
        raise InputError(
            f"The majority of {len(bits)} variables can be a tie. Take an odd number of them, "
            f"or write sign({len(bits)} - 2*weight(...)), which is 0 on ties."
        )
    return Apply("sign", (combine("add", map(Variable, bits)),))


def majority_with_ties(bits: Sequence[int]) -> Node:
    """-1 where the sum is below 0, and 1 elsewhere."""
    return as_bit(Apply("<", (combine("add", map(Variable, bits)), Number(Fraction(0)))))


def staircase(bits: Sequence[int]) -> Node:
    """x0 + x0*x1 + x0*x1*x2 + ..., with the first half factored out of the later terms: n log n operations, not n²."""
    if len(bits) == 1:
        return Variable(bits[0])
    first, second = bits[: len(bits) // 2], bits[len(bits) // 2 :]
    return combine("add", [staircase(first), combine("mul", [parity(first), staircase(second)])])


def threshold(bits: Sequence[int], least: int) -> Node:
    """-1 where at least `least` of the bits are true, and 1 elsewhere."""
    if not 1 <= least <= len(bits):
        raise InputError(f"A threshold on {len(bits)} bits must be from 1 to {len(bits)}, not {least}.")
    return Apply("sign", (difference(Number(least - Fraction(1, 2)), Weight(tuple(bits))),))


def junta(bits: Sequence[int], seed: int) -> Node:
    """A function that is drawn uniformly from all those from the bits to ±1."""
    if len(bits) > limits.MAX_TABLE_VARIABLES:
        raise LimitError(f"A junta of {len(bits)} bits is past the limit of {limits.MAX_TABLE_VARIABLES}.")
    digits = (Apply("mul", (Number(Fraction(2**place)), Weight((bit,)))) for place, bit in enumerate(bits))
    return Apply("coin", (Number(Fraction(seed)), combine("add", digits)))


def pointer_value_retrieval(pointer: Sequence[int], values: Sequence[int], window: int, aggregate: Family) -> Node:
    """The aggregate of `window` values in a row, counted cyclically from the place that the pointer spells in binary.

    The pointer's first bit is the most significant.
    """
    if shared := set(pointer).intersection(values):
        raise InputError(f"x{min(shared)} is both a pointer bit and a value bit.")
    if len(values) < 2 ** len(pointer):
        raise InputError(
            f"A pointer of {len(pointer)} bits needs at least {limits.count_text(2 ** len(pointer))} value bits, "
            f"not {len(values)}."
        )
    if not 1 <= window <= len(values):
        raise InputError(f"The window must be from 1 to {len(values)}, the number of value bits, not {window}.")
    if 2 ** len(pointer) * aggregate(values[:window]).size > limits.MAX_EXPRESSION_SIZE:
        raise LimitError(f"These windows have more than the limit of {limits.MAX_EXPRESSION_SIZE:,} operands in all.")

    def selected(start: int, depth: int) -> Node:
        if depth == len(pointer):
            return aggregate([values[(start + step) % len(values)] for step in range(window)])
        bit = Weight((pointer[depth],))
        if_false = Apply("mul", (difference(Number(Fraction(1)), bit), selected(2 * start, depth + 1)))
        return Apply("add", (if_false, Apply("mul", (bit, selected(2 * start + 1, depth + 1)))))

    return selected(0, 0)


# Those that take nothing but variables.
FAMILIES: dict[str, Family] = {
    "parity": parity,
    "majority": majority,
    "maj": majority,
    "weight": lambda bits: Weight(tuple(bits)),
    "staircase": staircase,
    "all": lambda bits: threshold(bits, len(bits)),
    "any": lambda bits: threshold(bits, 1),
}
