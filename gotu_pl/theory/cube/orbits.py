"""A task on the cube, reduced by its symmetries to tables with one entry for each orbit.

Where neither the seen set nor the target tells the variables of a block apart, no symmetric rule's prediction does. It
is then a function of each block's Hamming weight. The parity of 100 bits on a ball has 101 such orbits.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np
import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.cell_tables import Block, interchangeable_blocks
from gotu_pl.theory.cube.cells import Cells
from gotu_pl.theory.cube.expansion import expansion
from gotu_pl.theory.cube.factoring import seen_factors
from gotu_pl.theory.cube.terms import MaskTerms, indices_of, mask_of, split, union
from gotu_pl.theory.cube.transform import negative_bits
from gotu_pl.theory.rows import Rows
from gotu_pl.theory.task import Task

_MOST_PARTS = 256


@dataclass(frozen=True, eq=False)
class Orbits:
    """One part χ_R · f_R of a target. The seen set and f_R depend on the blocks' weights alone, and R is in no block.

    Attributes:
        blocks: The blocks. An orbit's index has their weights as its digits, the first block's lowest.
        seen: Whether each orbit is seen.
        labels: f_R on the seen orbits.
        outside: R.
    """

    blocks: Sequence[Block]
    seen: Matrix
    labels: Matrix
    outside: Block = ()

    @classmethod
    def of_points(cls, task: Task) -> "Orbits":
        """With no symmetry, each point is an orbit. Only the seen points' labels are read."""
        if (dimension := task.domain.dimension) > limits.MAX_TABLE_VARIABLES:
            raise LimitError(f"Without symmetries, the limit is {limits.MAX_TABLE_VARIABLES} bits.")
        points = task.domain.points()
        seen = task.seen.contains(points)
        return cls([(index,) for index in range(dimension)], seen.numpy(), task.labels(points[seen]).numpy())

    @cached_property
    def weights(self) -> Matrix:
        """Of each block in each orbit (blocks, orbits). Orbits of monomials are numbered by their degrees likewise."""
        return _weights(self.blocks)

    @cached_property
    def sizes(self) -> Matrix:
        """The points in each orbit, which are as many as the monomials in that orbit of monomials; as Python ints."""
        counts = ([math.comb(len(block), weight) for weight in range(len(block) + 1)] for block in self.blocks)
        return reduce(lambda low, high: np.kron(np.array(high, dtype=object), low), counts, np.ones(1, dtype=object))

    def characters(self, chosen: Matrix) -> Matrix:
        """Σ χ_T over each orbit of monomials, at a point of each chosen orbit: Python ints (chosen, orbits)."""
        rows = np.ones((int(chosen.sum()), 1), dtype=object)
        for block, weights in zip(self.blocks, self.weights[:, chosen], strict=True):
            rows = (_krawtchouk_table(len(block))[weights][:, :, None] * rows[:, None]).reshape(len(rows), -1)
        return rows

    def summed(self, coefficients: Matrix) -> Matrix:
        """Σ_T c_T χ_T on every orbit, for one coefficient to each orbit of monomials, in the arithmetic of these."""
        stride = 1
        for block in self.blocks:
            table = _krawtchouk_table(len(block)).astype(coefficients.dtype)
            coefficients = (table @ coefficients.reshape(-1, len(table), stride)).ravel()
            stride *= len(table)
        return coefficients

    def place_of(self, negative: Tensor) -> Tensor:
        """The orbits (n,) of points that are given as `negative_bits`."""
        places = torch.zeros(len(negative), dtype=torch.long)
        for block in reversed(self.blocks):
            places = places * (len(block) + 1) + negative[:, list(block)].sum(1)
        return places


def by_orbits(
    task: Task, solve: Callable[[Orbits], Matrix], most: int, *, linear: bool = True
) -> Callable[[Tensor], Tensor]:
    """The prediction of a symmetric rule, from its values on the orbits of each part of the target.

    Args:
        task: A task on the cube.
        solve: The rule for one part.
        most: The most orbits that it takes.
        linear: Whether it is linear in the target, so that a part with too many orbits can go term by term.
    """
    if isinstance(task.seen, Rows):
        raise LimitError("A table has no symmetries that are known.")
    try:
        parts = _by_terms(task, most, linear)
    except LimitError:  # a majority has too many terms, but its expression shows its symmetry
        target = {index: block for block in interchangeable_blocks([task.target.node]) for index in block}
        if _count(blocks := _blocks(task, _seen_variables(task) | mask_of(target), target.get)) > most:
            raise
        parts = [_orbits(task, blocks, task.labels)]
    return joined(task, [(part, solve(part)) for part in parts])


def joined(task: Task, solved: Sequence[tuple[Orbits, Matrix]]) -> Callable[[Tensor], Tensor]:
    """The function that has these values on the orbits of its parts."""
    tables = [(part, torch.from_numpy(values.astype(float))) for part, values in solved]

    def function(points: Tensor) -> Tensor:
        negative, total = negative_bits(points, task.domain.dimension), torch.zeros(len(points), dtype=torch.float64)
        for part, values in tables:
            total += values[part.place_of(negative)] * task.domain.basis_function(part.outside, points)
        return total

    return function


def krawtchouk(dimension: int, degree: int) -> list[int]:
    """Entry j is Σ_{|T| = degree} χ_T(x) χ_T(y), for points x and y at Hamming distance j."""
    values = [0, math.comb(dimension, degree)]
    for j in range(dimension):
        values.append(((dimension - 2 * degree) * values[-1] - j * values[-2]) // (dimension - j))
    return values[1:]


def _krawtchouk_table(size: int) -> Matrix:
    return np.array([krawtchouk(size, degree) for degree in range(size + 1)], dtype=object).T


def _by_terms(task: Task, most: int, linear: bool) -> list[Orbits]:
    variables = _seen_variables(task)

    def blocks_of(terms: MaskTerms) -> list[Block]:
        return _blocks(task, variables, lambda index: tuple(mask >> index & 1 for mask in terms))

    def polynomial(terms: MaskTerms) -> Callable[[Tensor], Tensor]:
        return partial(task.domain.evaluate, {indices_of(mask): value for mask, value in terms.items()})

    parts = []
    for outside, terms in split(expansion(task.target), variables).items():
        groups = [dict([term]) for term in terms.items()] if linear and _count(blocks_of(terms)) > most else [terms]
        parts += [(indices_of(outside), group) for group in groups]
        if len(parts) > _MOST_PARTS or any(_count(blocks_of(group)) > most for group in groups):
            raise LimitError(f"The task has too few symmetries: the limit is {_MOST_PARTS} parts of {most:,} orbits.")
    return [_orbits(task, blocks_of(terms), polynomial(terms), outside) for outside, terms in parts]


def _seen_variables(task: Task) -> int:
    return union(factor.variables for factor in seen_factors(task))


def _blocks(task: Task, variables: int, role: Callable[[int], Hashable]) -> list[Block]:
    """The variables in groups that the seen set cannot tell apart, and that have one role in the target."""
    cover, blocks = task.seen.cover, defaultdict(list)
    assert isinstance(cover, Cells)
    alike = [] if cover.unmet else [cover.free, *(block for table in cover.tables for block in table.blocks)]
    places = {index: -place for place, block in enumerate(alike, 1) for index in block}
    for index in indices_of(variables):
        blocks[places.get(index, index), role(index)].append(index)
    return list(map(tuple, blocks.values()))


def _count(blocks: Sequence[Block]) -> int:
    return math.prod(len(block) + 1 for block in blocks)


def _orbits(task: Task, blocks: Sequence[Block], labels: Callable[[Tensor], Tensor], outside: Block = ()) -> Orbits:
    points = torch.ones(_count(blocks), task.domain.dimension, dtype=torch.float32)
    for block, weight in zip(blocks, torch.from_numpy(_weights(blocks)), strict=True):
        points[:, list(block)] = 1 - 2 * (torch.arange(len(block)) < weight[:, None]).float()
    seen = task.seen.contains(points)
    return Orbits(blocks, seen.numpy(), labels(points[seen]).numpy(), outside)


def _weights(blocks: Sequence[Block]) -> Matrix:
    shape = [len(block) + 1 for block in reversed(blocks)]
    return np.indices(shape, dtype=np.int16).reshape(len(blocks), _count(blocks))[::-1].copy()
