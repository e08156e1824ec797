"""A factor with no closed form, which is handled through a list of its points or of those that it lacks."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, combinations
from typing import Any

import numpy as np
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.blocks import Block
from gotu_pl.theory.cube.factor import Factor, shells_generator
from gotu_pl.theory.cube.generators import indicator_generator, least_degree_generators
from gotu_pl.theory.cube.terms import (
    Terms,
    characters,
    collect,
    divided,
    mask_of,
    monomials_of_degree,
    numerators,
    split,
    without_rounding,
)
from gotu_pl.theory.elimination import Matrix, TooCostlyError
from gotu_pl.theory.graded import Arithmetic, Exact, Rounded, minimise_on_seen, minimise_on_unseen
from gotu_pl.theory.scalars import Scalar, clear_denominators, is_exact

MOST_EXACT_POINTS = 512


class PointSet(Factor):
    """The points whose blocks have the weights of one of the `cells`: shape (cells, blocks)."""

    def __init__(self, blocks: Sequence[Block], cells: Matrix) -> None:
        self.blocks, self.cells = blocks, cells
        self.indices = sorted(index for block in blocks for index in block)
        self.variables = mask_of(self.indices)

    @cached_property
    @override
    def size(self) -> int:
        sizes = np.ones(len(self.cells), dtype=object)
        for block, weights in zip(self.blocks, self.cells.T, strict=True):
            if len(block) > 1:
                sizes *= np.array([math.comb(len(block), weight) for weight in range(len(block) + 1)], object)[weights]
        return int(sizes.sum())

    @property
    def _lacking(self) -> int:
        return (1 << len(self.indices)) - self.size

    def _points(self, *, seen: bool) -> Matrix:
        """Where the points are −1: bools (points, k), with a column for each of `indices`."""
        cells = self.cells
        if not seen:
            absent = np.ones([len(block) + 1 for block in self.blocks], dtype=bool)
            absent[tuple(cells.T)] = False
            cells = np.argwhere(absent)
        points = np.zeros((len(cells), len(self.indices)), dtype=bool)
        for position, block in enumerate(self.blocks):
            columns, pieces = np.searchsorted(self.indices, block), []
            for weight in np.unique(cells[:, position]):
                rows = np.flatnonzero(cells[:, position] == weight)
                patterns = np.array(list(combinations(columns, weight)), dtype=int)
                piece = points[rows].repeat(len(patterns), axis=0)
                np.put_along_axis(piece, np.tile(patterns, (len(rows), 1)), True, axis=1)
                pieces.append((piece, cells[rows].repeat(len(patterns), axis=0)))
            points, cells = (np.concatenate(part) for part in zip(*pieces, strict=True))
        return points

    @override
    def interpolate(self, terms: Terms) -> Terms:
        # A function that lives on u of the 2^k points has no degree below k − log2(u), so it cannot lower such terms.
        least = len(self.indices) - (self._lacking.bit_length() - 1)
        moved = {mask: value for mask, value in terms.items() if (mask & self.variables).bit_count() >= least}
        if not moved:
            return terms
        top = max((mask & self.variables).bit_count() for mask in moved)
        seen = self._choose_side(top, len(split(moved, self.variables)))
        points, image = self._points(seen=seen), None
        scaled, denominator = numerators(moved)
        if denominator and len(points) <= MOST_EXACT_POINTS:
            with suppress(TooCostlyError):
                image = self._minimise(Exact(), scaled, denominator, points, top, seen=seen)
        if image is None:
            rounded = {mask: float(value) for mask, value in moved.items()}
            image = self._minimise(Rounded(), rounded, None, points, top, seen=seen)
            denominator = None
        result = collect([*image.items(), *(term for term in terms.items() if term[0] not in moved)])
        # A float 0 marks the result as rounded even where every float in it has cancelled.
        return result if denominator else result | {0: float(result.get(0, 0))}

    def fit(self, values: Sequence[Scalar]) -> Terms:
        """The min-degree interpolator of a value at each cell, where each block is one variable, in ascending order."""

        def solve(arithmetic: Arithmetic, right: list[Any], denominator: int | None) -> Terms:
            monomials: list[list[int]] = []
            blocks = self._blocks(self.cells.astype(bool), len(self.indices), 1, monomials)
            solution = minimise_on_seen(arithmetic, blocks, np.array(right, arithmetic.dtype)[:, None])
            return _terms(solution, 0, monomials, denominator)

        if is_exact(values) and len(values) <= MOST_EXACT_POINTS:
            with suppress(TooCostlyError):
                return solve(Exact(), *clear_denominators(values))
        return without_rounding(solve(Rounded(), list(values), None), {})

    def _choose_side(self, top: int, targets: int) -> bool:
        """Whether the seen points make the smaller problem. Refuses if even that one is too large."""
        count = len(self.indices)
        up_to = list(accumulate(math.comb(count, degree) for degree in range(top + 1)))
        least = next((monomials for monomials in up_to if monomials >= self.size), up_to[-1])
        sides = [(self.size, least, True)]
        if 2**count <= limits.MAX_TERMS:
            sides.append((self._lacking, 2**count, False))
        feasible = [side for side in sides if self._fits(*side[:2], targets)]
        if not feasible:
            raise self._refusal(*min(sides, key=lambda side: side[0] * side[1])[:2], targets)
        return min(feasible, key=lambda side: (side[0] > MOST_EXACT_POINTS, side[0] * min(side[:2]) ** 2))[2]

    def _fits(self, points: int, monomials: int, targets: int) -> bool:
        small = len(self.indices) <= limits.MAX_VARIABLES_OF_ANY_SET or points * monomials <= limits.MAX_MATRIX_ENTRIES
        return small and max(points, monomials) * targets <= limits.MAX_MATRIX_ENTRIES

    def _refusal(self, points: int, monomials: int, targets: int) -> LimitError:
        sides = f", for each of {targets:,} parts of the target" * (targets > 1)
        return LimitError(
            f"The seen set ties {len(self.indices)} variables together with no closed form. Its interpolator needs a "
            f"matrix of {limits.count_text(points)} points by {limits.count_text(monomials)} monomials{sides}. The "
            f"limit is any set on {limits.MAX_VARIABLES_OF_ANY_SET} variables, and past that "
            f"{limits.count_text(limits.MAX_MATRIX_ENTRIES)} entries."
        )

    def _blocks(self, points: Matrix, last: int, targets: int, monomials: list[list[int]]) -> Iterator[Matrix]:
        """E_0, ..., E_last at the points. The monomials of each are added to `monomials` as it is made."""
        width = 0
        for degree in range(last + 1):
            width += math.comb(len(self.indices), degree)
            if not self._fits(len(points), width, targets):
                raise self._refusal(len(points), width, targets)
            limits.check_terms(width, "The interpolator's basis")
            monomials.append(monomials_of_degree(self.indices, degree))
            yield characters(points, self.indices, monomials[-1])

    def _minimise(
        self,
        arithmetic: Arithmetic,
        terms: dict[int, Any],
        denominator: int | None,
        points: Matrix,
        top: int,
        *,
        seen: bool,
    ) -> Terms:
        """Each monomial outside the variables has its own problem, and they share their matrices."""
        parts = split(terms, self.variables)
        inside = list({mask for part in parts.values() for mask in part})
        monomials: list[list[int]] = []

        def coefficients(masks: list[int]) -> Matrix:
            return np.array([[part.get(mask, 0) for part in parts.values()] for mask in masks], arithmetic.dtype)

        if seen:
            step = max(1, limits.MAX_MATRIX_ENTRIES // max(len(points), len(parts)))
            chunks = (inside[start : start + step] for start in range(0, len(inside), step))
            values = [arithmetic.multiply(characters(points, self.indices, at), coefficients(at)) for at in chunks]
            solution = minimise_on_seen(
                arithmetic, self._blocks(points, top, len(parts), monomials), np.sum(values, axis=0)
            )
        else:
            every = list(self._blocks(points, len(self.indices), len(parts), monomials))
            solution = minimise_on_unseen(arithmetic, every, [coefficients(masks) for masks in monomials])
        image: Terms = {}
        for column, (outside, part) in enumerate(parts.items()):
            found = {outside | mask: value for mask, value in _terms(solution, column, monomials, denominator).items()}
            image |= found if denominator else without_rounding(found, part)
            limits.check_terms(len(image), "The interpolator")
        return image

    @override
    def generators(self) -> list[Terms]:
        count, symmetric = len(self.indices), len(self.blocks) == 1
        if symmetric and len(self.cells) == 1:
            return [shells_generator(self.variables, 0, self.cells[0].tolist())]
        listable = self.size * count <= limits.MAX_MATRIX_ENTRIES
        if listable:
            with suppress(TooCostlyError):
                return least_degree_generators(self._points(seen=True), self.indices)
        if symmetric:
            return [shells_generator(self.variables, 0, self.cells[:, 0].tolist())]
        if listable and 2**count <= limits.MAX_TERMS:
            return [indicator_generator(self._points(seen=True), self.indices)]
        raise LimitError(
            f"The set ties {count} variables together, in {limits.count_text(self.size)} points with no closed form. "
            f"The limit for the ideal of such a set is {limits.MAX_TERMS.bit_length() - 1} variables."
        )


def _terms(
    solution: dict[int, tuple[Matrix, int]], column: int, monomials: list[list[int]], denominator: int | None
) -> Terms:
    """One column of a solution, for a right side that had this denominator; None is that of floats."""
    found: Terms = {}
    for degree, (table, scale) in solution.items():
        values = dict(zip(monomials[degree], table[:, column].tolist(), strict=True))
        found |= divided(values, denominator and denominator * scale)
    return found
