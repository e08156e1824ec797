"""Counting, listing and uniform sampling of a subset of a finite alphabet's points, however small it is.

A condition on one variable only narrows its letters. The letters that are left fall into *classes* that the other
conditions cannot tell apart: one class for a variable that they ignore, 1 and the rest for one that they only count
in weights, and otherwise a class for each letter. The state of a block is how often each class occurs in it.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.theory.cell_tables import (
    MAX_CELLS,
    Block,
    CellTable,
    binomials,
    interchangeable_blocks,
    smallest_cover,
    tabulate,
)
from gotu_pl.theory.domain import Cover
from gotu_pl.theory.expressions.evaluation import evaluate
from gotu_pl.theory.expressions.nodes import Node, Variable, walk

_Classes = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class _States:
    """The states of a block of `length` variables, whose tokens fall into these classes."""

    length: int
    classes: _Classes

    @property
    def count(self) -> int:
        return math.comb(self.length + len(self.classes) - 1, self.length)

    @cached_property
    def ends(self) -> Tensor:
        """(states, classes): how many of the variables lie in each class or in an earlier one."""
        ends = torch.full((1, 1), self.length)
        for _ in self.classes[1:]:
            rows, earlier = (torch.arange(self.length + 1) <= ends[:, :1]).nonzero().T
            ends = torch.cat([earlier[:, None], ends[rows]], dim=1)
        return ends

    @cached_property
    def counts(self) -> Tensor:
        return self.ends.diff(dim=1, prepend=self.ends.new_zeros(len(self.ends), 1))

    @cached_property
    def arrangements(self) -> Tensor:
        sizes = torch.ones(len(self.ends), dtype=torch.float64)
        for tokens, ends, counts in zip(self.classes, self.ends.T, self.counts.T, strict=True):
            totals, places = ends.unique(return_inverse=True)
            pascal = torch.nn.utils.rnn.pad_sequence([binomials(total) for total in totals.tolist()], batch_first=True)
            powers = sizes.new_tensor([float(len(tokens) ** count) for count in range(self.length + 1)])
            sizes *= pascal[places, counts] * powers[counts]
        return sizes

    @cached_property
    def members(self) -> tuple[Tensor, Tensor, Tensor]:
        """All tokens, class by class; and for each class, where it starts among them and how many it has."""
        sizes = torch.tensor(list(map(len, self.classes)))
        return torch.tensor([token for tokens in self.classes for token in tokens]), sizes.cumsum(0) - sizes, sizes

    def draw(self, states: Tensor, generator: torch.Generator | None) -> Tensor:
        """Tokens (n, length): the classes in a random order, and a random member of each."""
        tokens, starts, sizes = self.members
        shape = len(states), self.length
        if len(self.classes) == 1:
            return tokens[torch.randint(len(tokens), shape, generator=generator)]
        ranks = torch.rand(shape, dtype=torch.float64, generator=generator).argsort(dim=1)
        classes = torch.searchsorted(self.ends[states], ranks, right=True)
        within = torch.rand(shape, dtype=torch.float64, generator=generator).mul_(sizes[classes]).long()
        return tokens[starts[classes] + within]

    def listed(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Every arrangement of each of the states: which of them it belongs to (n,), and its tokens (n, length)."""
        tokens, _, sizes = self.members
        class_of = torch.arange(len(sizes)).repeat_interleave(sizes)
        origins, left = torch.arange(len(states)), self.counts[states].short()
        listed = torch.zeros(len(states), 0, dtype=torch.uint8)
        for _ in range(self.length):
            rows, chosen = (left > 0)[:, class_of].nonzero().T
            origins, left = origins[rows], left[rows]
            left[torch.arange(len(rows)), class_of[chosen]] -= 1
            listed = torch.cat([listed[rows], tokens[chosen, None].byte()], dim=1)
        return origins, listed


@dataclass(frozen=True, eq=False)
class LetterTable(CellTable):
    """An expression reads each cell as the point whose blocks are sorted by class, with the first letter of each."""

    letters: Tensor
    kinds: Mapping[Block, _States]

    @override
    def column(self, index: int) -> Tensor:
        row, position = self.places[index]
        kind = self.kinds[self.blocks[row]]
        return self._first_letters(kind)[(kind.ends <= position).sum(1)][self.states[row]]

    @override
    def block_weight(self, row: int) -> Tensor:
        kind = self.kinds[self.blocks[row]]
        return kind.counts[:, self._first_letters(kind) != 1].sum(1)[self.states[row]]

    @override
    def arrangements(self, block: Block) -> Tensor:
        return self.kinds[block].arrangements

    def _first_letters(self, kind: _States) -> Tensor:
        return self.letters[[tokens[0] for tokens in kind.classes]]

    def free_tokens(self) -> dict[int, Tensor] | None:
        """Each variable's tokens, if the table holds every combination of them."""
        if len(self) < math.prod(self.kinds[block].count for block in self.blocks):
            return None
        return {index: self.kinds[block].members[0] for block in self.blocks for index in block}

    def tokens(self) -> Tensor:
        """Every point, as uint8 (size, variables), with the columns in the order of `places`."""
        cells, listed = torch.arange(len(self)), torch.zeros(len(self), 0, dtype=torch.uint8)
        for block, states in zip(self.blocks, self.states, strict=True):
            rows, tokens = self.kinds[block].listed(states[cells])
            cells, listed = cells[rows], torch.cat([listed[rows], tokens], dim=1)
        return listed


@dataclass(frozen=True, eq=False)
class LetterCells(Cover):
    """The product of some tables, in which each variable occurs once."""

    dimension: int
    letters: Tensor
    tables: list[LetterTable]
    unmet: list[Node]

    @cached_property
    @override
    def size(self) -> float:
        return math.prod(table.size for table in self.tables)

    @override
    def points(self) -> Tensor:
        ranks = torch.arange(int(self.size))
        points = self.letters.new_empty(len(ranks), self.dimension)
        for table in self.tables if self.size else []:
            tokens = table.tokens()
            points[:, list(table.places)] = self.letters[tokens[ranks % len(tokens)].int()]
            ranks //= len(tokens)
        return points

    @override
    def sample(self, count: int, generator: torch.Generator | None) -> Tensor:
        points = self.letters.new_empty(count, self.dimension)
        for table in self.tables:
            cells = table.draw_cells(count, generator)
            for block, states in zip(table.blocks, table.states, strict=True):
                points[:, list(block)] = self.letters[table.kinds[block].draw(states[cells], generator)]
        return points


def find_cover(condition: Node, dimension: int, letters: Tensor) -> LetterCells:
    """Cells that meet as much of the condition as tables of bounded size can; the rest is left as `unmet`."""
    return smallest_cover(condition, partial(_cells, dimension, letters))


def _cells(dimension: int, letters: Tensor, chosen: list[Node], parts: list[Node]) -> LetterCells:
    allowed = torch.ones(dimension, len(letters), dtype=torch.bool)
    single = [part for part in chosen if len(part.variables) == 1]
    for part in single:
        allowed[min(part.variables)] &= evaluate(part.relabel(lambda _: 0), letters[:, None])
    if not allowed.any(1).all():
        return LetterCells(dimension, letters, [LetterTable((), torch.zeros(0, 0, dtype=torch.long), letters, {})], [])
    joint = [part for part in chosen if len(part.variables) != 1]
    while True:
        kinds = _kinds(joint, allowed, letters)
        large = {
            index for block, kind in kinds.items() if kind.count * len(kind.classes) > MAX_CELLS for index in block
        }
        if not large:
            break
        joint = [part for part in joint if large.isdisjoint(_read_by_value(part))]
    tables = [LetterTable((block,), torch.arange(kind.count)[None], letters, kinds) for block, kind in kinds.items()]
    tables, met = tabulate(joint, tables, LetterTable((), torch.zeros(0, 1, dtype=torch.long), letters, kinds))
    met.update(map(id, single))
    return LetterCells(dimension, letters, tables, [part for part in parts if id(part) not in met])


def _kinds(conditions: list[Node], allowed: Tensor, letters: Tensor) -> dict[Block, _States]:
    """Blocks that cover every variable, with their states."""
    roles = {index: role for role, block in enumerate(interchangeable_blocks(conditions)) for index in block}
    by_value = reduce(set.union, map(_read_by_value, conditions), set[int]())
    is_one = (letters == 1).tolist()
    groups: dict[tuple[int | None, _Classes], list[int]] = defaultdict(list)
    for index, row in enumerate(allowed):
        classes = defaultdict(list)
        for token in row.nonzero()[:, 0].tolist():
            classes[token if index in by_value else index in roles and is_one[token]].append(token)
        groups[roles.get(index), tuple(map(tuple, classes.values()))].append(index)
    return {tuple(block): _States(len(block), classes) for (_, classes), block in groups.items()}


def _read_by_value(condition: Node) -> set[int]:
    return {node.index for node in walk(condition) if isinstance(node, Variable)}
