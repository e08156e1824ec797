"""A factor with no closed form, which is handled through a list of its points or of those that it lacks."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from itertools import accumulate, combinations

import numpy as np
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.degree_by_degree import Minimisation, exact_if_cheap
from gotu_pl.theory.algebra.elimination import Elimination, Matrix, TooCostlyError
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.relations import relations
from gotu_pl.theory.algebra.scalars import Scalar, is_exact
from gotu_pl.theory.algebra.terms import collect, next_degree
from gotu_pl.theory.cell_tables import Block
from gotu_pl.theory.cube.factor import CubeFactor, shells_generator
from gotu_pl.theory.cube.terms import (
    MaskTerms,
    characters,
    from_table,
    indices_of,
    mask_of,
    monomials_of_degree,
    split,
    to_table,
    without_rounding,
)
from gotu_pl.theory.cube.transform import integer_transform

MOST_EXACT_POINTS = 512
_OPERATIONS_FOR_A_CANDIDATE = 1024


class PointSet(CubeFactor):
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

    @property
    def is_large(self) -> bool:
        """Whether both the points and those that it lacks are too many for exact arithmetic."""
        return min(self.size, self._lacking) > MOST_EXACT_POINTS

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
    def interpolate(self, terms: MaskTerms) -> MaskTerms:
        # A function that lives on u of the 2^k points has no degree below k − log2(u), so it cannot lower such terms.
        least = len(self.indices) - (self._lacking.bit_length() - 1)
        moved = {mask: value for mask, value in terms.items() if (mask & self.variables).bit_count() >= least}
        if not moved:
            return terms
        top = max((mask & self.variables).bit_count() for mask in moved)
        parts = split(moved, self.variables)
        seen = self._choose_side(top, len(parts))
        points, targets = self._points(seen=seen), list(parts.values())

        def solve(exact: bool) -> list[MaskTerms]:
            problem = self._minimisation(points, top if seen else len(self.indices), len(parts), exact)
            return problem.on_seen(targets, len(points)) if seen else problem.on_unseen(targets)

        images, exact = exact_if_cheap(solve, is_exact(moved.values()) and len(points) <= MOST_EXACT_POINTS)
        found = [
            (outside | mask, value)
            for (outside, part), image in zip(parts.items(), images, strict=True)
            for mask, value in (image if exact else without_rounding(image, part)).items()
        ]
        result = collect([*found, *(term for term in terms.items() if term[0] not in moved)])
        # A float 0 marks the result as rounded even where every float in it has cancelled.
        return result if exact else result | {0: float(result.get(0, 0))}

    def fit(self, values: Sequence[Scalar]) -> MaskTerms:
        """The min-degree interpolator of a value at each cell, where each block is one variable, in ascending order."""
        needed = next(monomials for monomials in self._up_to(len(self.indices)) if monomials >= len(values))
        if not self._fits(len(values), needed, 1):
            raise self._refusal(len(values), needed, 1)
        terms, exact = exact_if_cheap(
            lambda exact: self._minimisation(self.cells.astype(bool), len(self.indices), 1, exact).of_values(values),
            is_exact(values) and len(values) <= MOST_EXACT_POINTS,
        )
        return terms if exact else without_rounding(terms, {})

    def _choose_side(self, top: int, targets: int) -> bool:
        """Whether the seen points make the smaller problem. Refuses if even that one is too large."""
        count, up_to = len(self.indices), self._up_to(top)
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

    def _minimisation(self, points: Matrix, last: int, targets: int, exact: bool) -> Minimisation[int]:
        """That of the monomials up to the degree `last` at the points."""

        def levels() -> Iterator[list[int]]:
            for degree, width in enumerate(self._up_to(last)):
                if not self._fits(len(points), width, targets):
                    raise self._refusal(len(points), width, targets)
                limits.check_terms(width, "The interpolator's basis")
                yield monomials_of_degree(self.indices, degree)

        return Minimisation(levels(), lambda masks: (characters(points, self.indices, masks), [1] * len(masks)), exact)

    def _up_to(self, last: int) -> list[int]:
        return list(accumulate(math.comb(len(self.indices), degree) for degree in range(last + 1)))

    @override
    def generators(self) -> list[MaskTerms]:
        count, symmetric = len(self.indices), len(self.blocks) == 1
        if symmetric and len(self.cells) == 1:
            return [shells_generator(self.variables, 0, self.cells[0].tolist())]
        listable = self.size * count <= limits.MAX_MATRIX_ENTRIES
        if listable:
            with suppress(TooCostlyError):
                return _least_degree_generators(self._points(seen=True), self.indices)
        if symmetric:
            return [shells_generator(self.variables, 0, self.cells[:, 0].tolist())]
        if listable and 2**count <= limits.MAX_TERMS:
            # The indicator of all other points generates the ideal alone, but its degree may reach k.
            indicator = integer_transform(_lacking(self._points(seen=True)).astype(np.int64))
            return [_primitive(from_table(indicator, self.indices, "The generator"))]
        raise LimitError(
            f"The set ties {count} variables together, in {limits.count_text(self.size)} points with no closed form. "
            f"The limit for the ideal of such a set is {limits.MAX_TERMS.bit_length() - 1} variables."
        )


def _least_degree_generators(points: Matrix, indices: Sequence[int]) -> list[MaskTerms]:
    """Generators whose largest degree is the least possible, for points that are bools (n, k): true where −1.

    Where the cube on these variables can be listed, a polynomial is kept only if it rules out a point that those
    before it let through, and the search ends when no such point is left.
    """
    integers = Elimination()
    basis = _groebner_basis(points, indices, integers)
    if 2 ** len(indices) > limits.MAX_TERMS:
        return [_primitive(relation) for relation in basis]
    generators, wrongly_zero = [], _lacking(points)
    for relation in basis:
        integers.spend(len(wrongly_zero) * len(indices))
        nonzero = integer_transform(to_table(relation, indices, object)) != 0
        if (wrongly_zero & nonzero).any():
            generators.append(_primitive(relation))
            wrongly_zero &= ~nonzero
        if not wrongly_zero.any():
            break
    return generators


def _groebner_basis(points: Matrix, indices: Sequence[int], integers: Elimination) -> Iterator[dict[int, int]]:
    @cache
    def mask(monomial: Monomial) -> int:
        return mask_of(indices[place] for place in monomial)

    def multiples(monomials: list[Monomial]) -> list[Monomial]:
        integers.spend(len(monomials) * len(indices) * _OPERATIONS_FOR_A_CANDIDATE)
        return sorted(next_degree(monomials, len(indices), 2), key=lambda monomial: monomial[::-1])

    def columns(monomials: list[Monomial]) -> tuple[Matrix, list[int]]:
        if len(points) * len(monomials) > limits.MAX_MATRIX_ENTRIES:
            raise TooCostlyError
        return characters(points, indices, list(map(mask, monomials))), [1] * len(monomials)

    for relation in relations(multiples, columns, integers):
        yield {mask(monomial): value for monomial, value in relation.items()}


def _lacking(points: Matrix) -> Matrix:
    """Which points of the whole cube are not listed: bools (2^k,)."""
    lacking = np.ones(2 ** points.shape[1], dtype=bool)
    lacking[points @ (1 << np.arange(points.shape[1]))] = False
    return lacking


def _primitive(terms: dict[int, int]) -> MaskTerms:
    """The multiple whose coefficients are whole, with no common factor, and whose first printed term is positive."""
    first = min(terms, key=lambda mask: (-mask.bit_count(), indices_of(mask)))
    common = math.gcd(*terms.values()) * (1 if terms[first] > 0 else -1)
    return {mask: Fraction(value // common) for mask, value in terms.items()}
