"""A region as a product of factors on disjoint variables, each recognised by its points and not by its spelling."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.factoring import independent_parts
from gotu_pl.theory.cell_tables import Block
from gotu_pl.theory.cube.balls import Ball
from gotu_pl.theory.cube.cells import Cells
from gotu_pl.theory.cube.factor import CubeFactor, Parity
from gotu_pl.theory.cube.point_sets import PointSet
from gotu_pl.theory.cube.terms import mask_of
from gotu_pl.theory.region import Region
from gotu_pl.theory.task import Task


def find_factors(region: Region) -> list[CubeFactor] | None:
    """The factors, in the order of their first variables: none for the whole cube, and None for the empty set."""
    dimension = region.domain.dimension
    most = (limits.MAX_TABLE_VARIABLES << limits.MAX_TABLE_VARIABLES) // max(dimension, limits.MAX_TABLE_VARIABLES)
    cover = region.cover
    assert isinstance(cover, Cells)
    if not cover.unmet:
        tables = [(table.blocks, table.states.numpy().T) for table in cover.tables]
    elif cover.size <= most:
        tables = [(tuple((index,) for index in range(dimension)), (region.points() < 0).numpy().astype(np.int16))]
    else:
        raise LimitError(
            f"The structure of '{region}' can only be found by trying {limits.count_text(cover.size)} points; the "
            f"limit at dimension {dimension} is {limits.count_text(most)}. An expression in few variables, or in "
            "weights, needs no search."
        )
    if not all(len(cells) for _, cells in tables):
        return None
    factors = (factor for blocks, cells in tables for factor in _factors(list(blocks), cells))
    return sorted(factors, key=lambda factor: factor.variables & -factor.variables)


def seen_factors(task: Task) -> list[CubeFactor]:
    """The factors of the task's seen set."""
    factors = find_factors(task.seen)
    if factors is None:
        raise task.nothing_seen()
    return factors


def _factors(blocks: list[Block], cells: Matrix) -> Iterator[CubeFactor]:
    """The factors of the set whose blocks have the weights of one of the cells: shape (cells, blocks)."""
    if _is_everything(blocks, cells):
        return
    if known := _closed_form(blocks, cells):
        yield known
        return
    for positions, part in independent_parts(cells):
        tied = [blocks[position] for position in positions]
        if not _is_everything(tied, part):
            yield _closed_form(tied, part) or PointSet(tied, part)


def _is_everything(blocks: Sequence[Block], cells: Matrix) -> bool:
    return len(cells) == math.prod(len(block) + 1 for block in blocks)


def _closed_form(blocks: Sequence[Block], cells: Matrix) -> CubeFactor | None:
    variables = mask_of(index for block in blocks for index in block)
    sizes = np.array([len(block) for block in blocks])
    grid = _cells_by_distance(blocks)
    # In a ball, each block lies nearer on average to the centre's sign than to the other.
    flipped = 2 * cells.sum(0) > sizes * len(cells)
    weights = cells.sum(1)
    radius = int((weights + sizes[flipped].sum() - 2 * cells[:, flipped].sum(1)).max())
    if len(cells) == sum(grid[: radius + 1]):
        centre = mask_of(index for block, flip in zip(blocks, flipped, strict=True) if flip for index in block)
        return Ball(variables, centre, radius)
    odd = int(weights[0] % 2)
    if len(cells) == sum(grid[odd::2]) and (weights % 2 == odd).all():
        return Parity(variables, -1 if odd else 1)
    return None


def _cells_by_distance(blocks: Sequence[Block]) -> list[int]:
    """How many cells there are at each distance from a centre, whether they belong to the set or not."""
    counts = np.ones(1, dtype=object)
    for block in blocks:
        counts = np.convolve(counts, np.ones(len(block) + 1, dtype=object))
    return counts.tolist()
