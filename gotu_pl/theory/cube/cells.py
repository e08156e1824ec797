"""Counting, listing and uniform sampling of a subset of the cube, however small it is.

A condition cannot tell the variables of a block apart, so it depends only on each block's weight. A *cell* fixes
those weights, and holds a product of binomial coefficients of points. Radius 2 in 100 bits is three cells, and 25
frozen bits are one. The cells that pass are kept in tables, and blocks that no condition links get separate tables.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.theory.cube.blocks import Block, interchangeable_blocks
from gotu_pl.theory.domain import Cover
from gotu_pl.theory.expressions.evaluation import evaluate_at
from gotu_pl.theory.expressions.nodes import Apply, Node, Opaque, conjuncts

_MAX_CELLS = 2**22
_MAX_TABLE_ENTRIES = 2**27
_MAX_OPERATIONS = 2**29
_SECOND_TRIES = 4


@cache
def _binomials(size: int) -> Tensor:
    """C(size, 0), ..., C(size, size), and a closing 0 that also serves as C(size, -1)."""
    counts = [1]
    for chosen in range(size + 1):
        counts.append(counts[-1] * (size - chosen) // (chosen + 1))
    return torch.tensor([float(count) for count in counts], dtype=torch.float64)


@dataclass(frozen=True, eq=False)
class _Table:
    """Cells as `weights` (blocks, cells). An expression reads each as the point whose blocks begin with their -1s."""

    blocks: tuple[Block, ...]
    weights: Tensor

    @classmethod
    def of(cls, block: Block) -> "_Table":
        return cls((block,), torch.arange(len(block) + 1, dtype=torch.int16)[None])

    def __len__(self) -> int:
        return self.weights.shape[1]

    def cross(self, other: "_Table") -> "_Table":
        weights = [self.weights.repeat_interleave(len(other), dim=1), other.weights.repeat(1, len(self))]
        return _Table(self.blocks + other.blocks, torch.cat(weights))

    def where(self, condition: Node) -> "_Table":
        return _Table(self.blocks, self.weights[:, evaluate_at(condition, self).expand(len(self))])

    @cached_property
    def places(self) -> dict[int, tuple[int, int]]:
        """For each variable, its block's row and its position within the block."""
        return {index: (row, at) for row, block in enumerate(self.blocks) for at, index in enumerate(block)}

    def column(self, index: int) -> Tensor:
        row, position = self.places[index]
        return 1 - 2 * (self.weights[row] > position).double()

    def weight(self, indices: Sequence[int]) -> Tensor:
        if len(indices) == 1:
            return (1 - self.column(indices[0])) / 2
        # A weight of several variables counts whole blocks: that is part of what makes a block.
        return self.weights[list(Counter(self.places[index][0] for index in indices))].sum(0).double()

    @cached_property
    def ends(self) -> Tensor:
        """The number of points before the first cell, and up to the end of each."""
        sizes = torch.ones(len(self), dtype=torch.float64)
        for block, weights in zip(self.blocks, self.weights, strict=True):
            sizes *= _binomials(len(block))[weights.long()]
        return torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])

    @property
    def size(self) -> float:
        return float(self.ends[-1])

    def cells_at(self, ranks: Tensor) -> Tensor:
        return (torch.searchsorted(self.ends, ranks, right=True) - 1).clamp(max=len(self) - 1)

    def draw(self, negative: Tensor, generator: torch.Generator | None) -> None:
        """Fill this table's rows of `negative` (d, n): a cell by its size, then the -1s of each block at random."""
        count = negative.shape[1]
        cells = self.cells_at(torch.rand(count, dtype=torch.float64, generator=generator) * self.size)
        for block, weights in zip(self.blocks, self.weights, strict=True):
            left = weights[cells].float()
            for position, index in enumerate(block):
                chance = left / (len(block) - position)
                negative[index] = torch.rand(count, dtype=torch.float32, generator=generator) < chance
                left -= negative[index].float()

    def unrank(self, negative: Tensor, ranks: Tensor) -> None:
        """Fill this table's rows of `negative` (d, n) with the points that have the given places in its list."""
        cells = self.cells_at(ranks)
        ranks = ranks - self.ends[cells]
        for block, weights in zip(self.blocks, self.weights, strict=True):
            left = weights[cells].long()
            ranks, rank = _divide(ranks, _binomials(len(block))[left])
            for position, index in enumerate(block):
                taking_this = _binomials(len(block) - position - 1)[left - 1]
                negative[index] = rank < taking_this
                rank -= taking_this * ~negative[index]
                left -= negative[index].long()


@dataclass(frozen=True, eq=False)
class Cells(Cover):
    """The product of some tables and of the bits that are in none of them."""

    dimension: int
    tables: list[_Table]
    free: Block
    unmet: list[Node]

    @cached_property
    @override
    def size(self) -> float:
        return math.prod(table.size for table in self.tables) * 2.0 ** len(self.free)

    @override
    def points(self) -> Tensor:
        ranks = torch.arange(int(self.size), dtype=torch.float64)
        negative = torch.zeros(self.dimension, len(ranks), dtype=torch.bool)
        for table in [*self.tables, _Table.of(self.free)] if self.size else []:
            ranks, rank = _divide(ranks, table.size)
            table.unrank(negative, rank)
        return _signs(negative)

    @override
    def sample(self, count: int, generator: torch.Generator | None) -> Tensor:
        negative = torch.empty(self.dimension, count, dtype=torch.bool)
        negative[list(self.free)] = torch.randint(2, (len(self.free), count), dtype=torch.bool, generator=generator)
        for table in self.tables:
            table.draw(negative, generator)
        return _signs(negative)


def find_cover(condition: Node, dimension: int) -> Cells:
    """Cells that meet as much of the condition as tables of bounded size can; the rest is left as `unmet`."""
    parts = conjuncts(condition)
    readable = [part for part in parts if not _is_opaque(part)]
    first = _tabulate(readable, parts, dimension)
    # A part that did not fit beside the others may fit alone, and may be the one that makes the set small.
    frozen = [part for part in readable if len(part.variables) <= 1]
    left_out = sorted((part for part in first.unmet if not _is_opaque(part)), key=lambda part: -len(part.variables))
    others = (_tabulate([*frozen, part], parts, dimension) for part in left_out[:_SECOND_TRIES])
    return min([first, *others], key=lambda cells: cells.size)


def _tabulate(chosen: list[Node], parts: list[Node], dimension: int) -> Cells:
    tables = [_Table.of(block) for block in interchangeable_blocks(chosen)]
    owner = {index: table for table in tables for index in table.places}
    # Conditions without a variable act on a table without a block, which has one cell or none.
    constant = _Table((), torch.zeros(0, 1, dtype=torch.int16))
    met = set()
    # Conditions on one variable come first and always fit. They must: only all of them together are symmetric.
    for part in sorted(chosen, key=lambda part: len(part.variables)):
        linked = list(dict.fromkeys(owner[index] for index in sorted(part.variables)))
        if not linked:
            constant = constant.where(part)
        elif len(part.variables) == 1 or _fits(linked, part):
            table = reduce(_Table.cross, sorted(linked, key=len)).where(part)
            owner.update({index: table for block in table.blocks for index in block})
        else:
            continue
        met.add(id(part))
    free = tuple(index for index in range(dimension) if index not in owner)
    unmet = [part for part in parts if id(part) not in met]
    return Cells(dimension, [constant, *dict.fromkeys(owner.values())], free, unmet)


def _fits(tables: list[_Table], condition: Node) -> bool:
    cells = math.prod(map(len, tables))
    entries = cells * sum(len(table.blocks) for table in tables)
    return cells <= _MAX_CELLS and entries <= _MAX_TABLE_ENTRIES and cells * _steps(condition) <= _MAX_OPERATIONS


def _steps(node: Node) -> int:
    return 1 + sum(map(_steps, node.operands)) if isinstance(node, Apply) else 1


def _is_opaque(node: Node) -> bool:
    return any(map(_is_opaque, node.operands)) if isinstance(node, Apply) else isinstance(node, Opaque)


def _divide(ranks: Tensor, base: Tensor | float) -> tuple[Tensor, Tensor]:
    return torch.div(ranks, base, rounding_mode="floor"), ranks % base


def _signs(negative: Tensor) -> Tensor:
    return negative.T.contiguous().to(torch.float32).mul_(-2).add_(1)
