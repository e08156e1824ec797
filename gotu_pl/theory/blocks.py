"""Which variables a condition treats alike."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from gotu_pl.theory.expressions.nodes import ASSOCIATIVE, Apply, Node, Weight

Block = tuple[int, ...]

_COMMUTATIVE = ASSOCIATIVE | {"==", "!="}


def interchangeable_blocks(conditions: Sequence[Node]) -> list[Block]:
    """Split the variables of the conditions into blocks, within which any permutation leaves their `and` unchanged.

    Two variables share a block when they play the same roles: each is the only variable of an equal operand of the
    same commutative operations, and both are counted by the same weights. This reads the tree alone, so it may miss
    a symmetry, but never claims a false one.
    """
    roles: dict[int, Counter[Hashable]] = defaultdict(Counter)
    places = itertools.count()

    def visit(node: Node) -> None:
        place = next(places)
        if not isinstance(node, Apply):
            for index in node.variables:
                roles[index][place if isinstance(node, Weight) else (place, index)] += 1
            return
        for position, operand in enumerate(node.operands):
            if len(operand.variables) == 1:
                role = operand.relabel(lambda _: 0) if node.operation in _COMMUTATIVE else position
                roles[min(operand.variables)][place, role] += 1
            else:
                visit(operand)

    visit(Apply("and", tuple(conditions)))
    blocks = defaultdict(list)
    for index in sorted(roles):
        blocks[frozenset(roles[index].items())].append(index)
    return [tuple(block) for block in blocks.values()]
