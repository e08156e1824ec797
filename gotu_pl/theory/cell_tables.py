"""Tables of cells: how a subset of a finite domain is counted, listed and sampled, however small it is.

A condition cannot tell the variables of a block apart, so it depends only on the block's *state*: how often each
letter occurs in it. A *cell* fixes the state of some blocks. The cells that pass are kept in tables, and blocks that
no condition links get separate tables.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from typing import Self, TypeVar

import torch
from torch import Tensor

from gotu_pl.theory.domain import Cover
from gotu_pl.theory.expressions.evaluation import evaluate_at
from gotu_pl.theory.expressions.nodes import ASSOCIATIVE, Apply, Node, Opaque, Weight, conjuncts, walk

Block = tuple[int, ...]

_COMMUTATIVE = ASSOCIATIVE | {"==", "!="}
MAX_CELLS = 2**22
_MAX_TABLE_ENTRIES = 2**27
_MAX_OPERATIONS = 2**29
_SECOND_TRIES = 4

_Cover = TypeVar("_Cover", bound=Cover)
_Table = TypeVar("_Table", bound="CellTable")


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


@cache
def binomials(size: int) -> Tensor:
    """C(size, 0), ..., C(size, size), and a closing 0 that also serves as C(size, -1)."""
    counts = [1]
    for chosen in range(size + 1):
        counts.append(counts[-1] * (size - chosen) // (chosen + 1))
    return torch.tensor([float(count) for count in counts], dtype=torch.float64)


@dataclass(frozen=True, eq=False)
class CellTable(ABC):
    """Cells as `states` (blocks, cells). An expression reads each cell as one of its points."""

    blocks: tuple[Block, ...]
    states: Tensor

    def __len__(self) -> int:
        return self.states.shape[1]

    @abstractmethod
    def column(self, index: int) -> Tensor:
        """x_index at each cell."""

    @abstractmethod
    def block_weight(self, row: int) -> Tensor:
        """How many coordinates of one block differ from 1, at each cell."""

    @abstractmethod
    def arrangements(self, block: Block) -> Tensor:
        """How many points each state of the block has, as float64."""

    def weight(self, indices: Sequence[int]) -> Tensor:
        """How many of these coordinates differ from 1, at each cell."""
        if len(indices) == 1:
            return (self.column(indices[0]) != 1).double()
        # A weight of several variables counts whole blocks: that is part of what makes a block.
        return reduce(torch.add, map(self.block_weight, {self.places[index][0] for index in indices})).double()

    def cross(self, other: Self) -> Self:
        """Every pair of a cell of this table and one of the other."""
        states = [self.states.repeat_interleave(len(other), dim=1), other.states.repeat(1, len(self))]
        return replace(self, blocks=self.blocks + other.blocks, states=torch.cat(states))

    def where(self, condition: Node) -> Self:
        """The cells that meet the condition."""
        return replace(self, states=self.states[:, evaluate_at(condition, self).expand(len(self))])

    @cached_property
    def places(self) -> dict[int, tuple[int, int]]:
        """For each variable, its block's row and its position within the block."""
        return {index: (row, at) for row, block in enumerate(self.blocks) for at, index in enumerate(block)}

    @property
    def sizes(self) -> Tensor:
        """The number of points in each cell."""
        sizes = torch.ones(len(self), dtype=torch.float64)
        for block, states in zip(self.blocks, self.states, strict=True):
            sizes *= self.arrangements(block)[states.long()]
        return sizes

    @cached_property
    def ends(self) -> Tensor:
        """The number of points before the first cell, and up to the end of each."""
        return torch.cat([torch.zeros(1, dtype=torch.float64), self.sizes.cumsum(0)])

    @property
    def size(self) -> float:
        """The number of points on the table's own variables."""
        return float(self.ends[-1])

    def cells_at(self, ranks: Tensor) -> Tensor:
        """The cells of the points that have these places in the table's list."""
        return (torch.searchsorted(self.ends, ranks, right=True) - 1).clamp(max=len(self) - 1)

    def draw_cells(self, count: int, generator: torch.Generator | None) -> Tensor:
        """The cells of uniform draws."""
        return self.cells_at(torch.rand(count, dtype=torch.float64, generator=generator) * self.size)


def smallest_cover(condition: Node, cover_of: Callable[[list[Node], list[Node]], _Cover]) -> _Cover:
    """The best of a few tries of `cover_of(chosen, parts)`, which meets what it can of the chosen conjuncts."""
    parts = conjuncts(condition)
    readable = [part for part in parts if not _is_opaque(part)]
    first = cover_of(readable, parts)
    # A part that did not fit beside the others may fit alone, and may be the one that makes the set small.
    frozen = [part for part in readable if len(part.variables) <= 1]
    left_out = sorted((part for part in first.unmet if not _is_opaque(part)), key=lambda part: -len(part.variables))
    others = (cover_of([*frozen, part], parts) for part in left_out[:_SECOND_TRIES])
    return min([first, *others], key=lambda cells: cells.size)


def tabulate(chosen: list[Node], tables: list[_Table], constant: _Table) -> tuple[list[_Table], set[int]]:
    """Join and filter the tables by each condition that fits: the new tables, and the ids of those conditions.

    Conditions without a variable act on `constant`, a table without a block, which has one cell or none.
    """
    owner = {index: table for table in tables for index in table.places}
    met = set()
    # Conditions on one variable come first and always fit. They must: only all of them together are symmetric.
    for part in sorted(chosen, key=lambda part: len(part.variables)):
        linked = list(dict.fromkeys(owner[index] for index in sorted(part.variables)))
        if not linked:
            constant = constant.where(part)
        elif len(part.variables) == 1 or _fits(linked, part):
            table = reduce(type(constant).cross, sorted(linked, key=len)).where(part)
            owner.update({index: table for block in table.blocks for index in block})
        else:
            continue
        met.add(id(part))
    return [constant, *dict.fromkeys(owner.values())], met


def _fits(tables: Sequence[CellTable], condition: Node) -> bool:
    cells = math.prod(map(len, tables))
    entries = cells * sum(len(table.blocks) for table in tables)
    operations = cells * sum(1 for _ in walk(condition))
    return cells <= MAX_CELLS and entries <= _MAX_TABLE_ENTRIES and operations <= _MAX_OPERATIONS


def _is_opaque(node: Node) -> bool:
    return any(isinstance(part, Opaque) for part in walk(node))
