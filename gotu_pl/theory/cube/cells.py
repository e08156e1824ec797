"""Counting, listing and uniform sampling of a subset of the cube, however small it is.

The state of a block is its weight, so a cell holds a product of binomial coefficients of points. Radius 2 in 100 bits
is three cells, and 25 frozen bits are one.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.theory.cell_tables import Block, CellTable, binomials, interchangeable_blocks, smallest_cover, tabulate
from gotu_pl.theory.domain import Cover
from gotu_pl.theory.expressions.nodes import Node


class _WeightTable(CellTable):
    """An expression reads each cell as the point whose blocks begin with their -1s."""

    @classmethod
    def of(cls, block: Block) -> "_WeightTable":
        return cls((block,), torch.arange(len(block) + 1, dtype=torch.int16)[None])

    @override
    def column(self, index: int) -> Tensor:
        row, position = self.places[index]
        return 1 - 2 * (self.states[row] > position).double()

    @override
    def block_weight(self, row: int) -> Tensor:
        return self.states[row]

    @override
    def arrangements(self, block: Block) -> Tensor:
        return binomials(len(block))

    def draw(self, negative: Tensor, cells: Tensor, generator: torch.Generator | None) -> None:
        """Fill this table's rows of `negative` (d, n) with a uniform draw from each of the cells (n,)."""
        for block, weights in zip(self.blocks, self.states, strict=True):
            _place(negative, block, weights[cells], generator)

    def unrank(self, negative: Tensor, ranks: Tensor) -> None:
        """Fill this table's rows of `negative` (d, n) with the points that have the given places in its list."""
        cells = self.cells_at(ranks)
        ranks = ranks - self.ends[cells]
        for block, weights in zip(self.blocks, self.states, strict=True):
            left = weights[cells].long()
            ranks, rank = _divide(ranks, binomials(len(block))[left])
            for position, index in enumerate(block):
                taking_this = binomials(len(block) - position - 1)[left - 1]
                negative[index] = rank < taking_this
                rank -= taking_this * ~negative[index]
                left -= negative[index].long()


@dataclass(frozen=True, eq=False)
class Cells(Cover):
    """The product of some tables and of the bits that are in none of them."""

    dimension: int
    tables: list[_WeightTable]
    free: Block
    unmet: list[Node]

    @classmethod
    def of_points(cls, points: Tensor) -> "Cells":
        """The set of these distinct points (n, d), each as a cell of its own."""
        blocks = tuple((index,) for index in range(points.shape[1]))
        return cls(len(blocks), [_WeightTable(blocks, (points < 0).T.to(torch.int16))], (), [])

    @cached_property
    @override
    def size(self) -> float:
        return math.prod(table.size for table in self.tables) * 2.0 ** len(self.free)

    @override
    def points(self) -> Tensor:
        ranks = torch.arange(int(self.size), dtype=torch.float64)
        negative = torch.zeros(self.dimension, len(ranks), dtype=torch.bool)
        for table in [*self.tables, _WeightTable.of(self.free)] if self.size else []:
            ranks, rank = _divide(ranks, table.size)
            table.unrank(negative, rank)
        return _signs(negative)

    @override
    def sample(self, count: int, generator: torch.Generator | None) -> Tensor:
        free = torch.randint(2, (len(self.free), count), dtype=torch.bool, generator=generator)
        return self.fill(free, (table.draw_cells(count, generator) for table in self.tables), generator)

    def fill(self, free: Tensor, cells: Iterable[Tensor], generator: torch.Generator | None) -> Tensor:
        """Uniform draws (n, d), given where the free bits are -1 (free, n) and the cells (n,) of each table."""
        negative = torch.empty(self.dimension, free.shape[1], dtype=torch.bool)
        negative[list(self.free)] = free
        for table, chosen in zip(self.tables, cells, strict=True):
            table.draw(negative, chosen, generator)
        return _signs(negative)


def with_weights(dimension: int, weights: Tensor, generator: torch.Generator) -> Tensor:
    """For each of the Hamming weights (n,), a uniform draw from the cube's points of that weight: shape (n, d)."""
    negative = torch.empty(dimension, len(weights), dtype=torch.bool)
    _place(negative, range(dimension), weights, generator)
    return _signs(negative)


def _place(negative: Tensor, block: Sequence[int], weights: Tensor, generator: torch.Generator | None) -> None:
    """Mark so many of a block's rows in each column of `negative` (d, n), with every choice equally likely.

    Each row is marked with the chance that the weight still to be placed gives it. NumPy does the arithmetic, since
    its calls cost less than PyTorch's, and 1000 bits make thousands of them.
    """
    tosses = torch.empty(len(weights), dtype=torch.float32)
    rows, left, tossed = negative.numpy(), weights.numpy().astype(np.float32), tosses.numpy()
    for position, index in enumerate(block):
        tosses.uniform_(generator=generator)
        left -= np.less(tossed, left / np.float32(len(block) - position), out=rows[index])


def find_cover(condition: Node, dimension: int) -> Cells:
    """Cells that meet as much of the condition as tables of bounded size can; the rest is left as `unmet`."""
    return smallest_cover(condition, partial(_cells, dimension))


def _cells(dimension: int, chosen: list[Node], parts: list[Node]) -> Cells:
    tables = [_WeightTable.of(block) for block in interchangeable_blocks(chosen)]
    tables, met = tabulate(chosen, tables, _WeightTable((), torch.zeros(0, 1, dtype=torch.int16)))
    free = tuple(sorted(set(range(dimension)).difference(*(table.places for table in tables))))
    return Cells(dimension, tables, free, [part for part in parts if id(part) not in met])


def _divide(ranks: Tensor, base: Tensor | float) -> tuple[Tensor, Tensor]:
    return torch.div(ranks, base, rounding_mode="floor"), ranks % base


def _signs(negative: Tensor) -> Tensor:
    return negative.T.contiguous().to(torch.float32).mul_(-2).add_(1)
