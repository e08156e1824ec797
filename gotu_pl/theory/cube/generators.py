"""Exact generators for the vanishing ideal of any list of points (appendix C)."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache

import numpy as np

from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Elimination, Matrix, TooCostlyError
from gotu_pl.theory.algebra.relations import relations
from gotu_pl.theory.algebra.terms import next_degree
from gotu_pl.theory.cube.terms import MaskTerms, characters, from_table, indices_of, mask_of, to_table
from gotu_pl.theory.cube.transform import integer_transform
from gotu_pl.theory.monomials import Monomial

_OPERATIONS_FOR_A_CANDIDATE = 1024


def least_degree_generators(points: Matrix, indices: Sequence[int]) -> list[MaskTerms]:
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


def indicator_generator(points: Matrix, indices: Sequence[int]) -> MaskTerms:
    """A multiple of the indicator of all other points. It generates the ideal alone, but its degree may reach k."""
    return _primitive(from_table(integer_transform(_lacking(points).astype(np.int64)), indices, "The generator"))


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
