"""Exact generators for the vanishing ideal of any list of points (appendix C)."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from gotu_pl.theory import limits
from gotu_pl.theory.cube.terms import Terms, characters, from_table, indices_of, to_table
from gotu_pl.theory.cube.transform import integer_transform
from gotu_pl.theory.elimination import Elimination, Matrix, TooCostlyError

_OPERATIONS_FOR_A_CANDIDATE = 1024


def least_degree_generators(points: Matrix, indices: Sequence[int]) -> list[Terms]:
    """Generators whose largest degree is the least possible, for points that are bools (n, k): true where −1.

    Where the cube on these variables can be listed, a polynomial is kept only if it rules out a point that those
    before it let through, and the search ends when no such point is left.
    """
    integers = Elimination()
    relations = _groebner_basis(points, indices, integers)
    if 2 ** len(indices) > limits.MAX_TERMS:
        return [_primitive(relation) for relation in relations]
    generators, wrongly_zero = [], _lacking(points)
    for relation in relations:
        integers.spend(len(wrongly_zero) * len(indices))
        nonzero = integer_transform(to_table(relation, indices, object)) != 0
        if (wrongly_zero & nonzero).any():
            generators.append(_primitive(relation))
            wrongly_zero &= ~nonzero
        if not wrongly_zero.any():
            break
    return generators


def indicator_generator(points: Matrix, indices: Sequence[int]) -> Terms:
    """A multiple of the indicator of all other points. It generates the ideal alone, but its degree may reach k."""
    return _primitive(from_table(integer_transform(_lacking(points).astype(np.int64)), indices, "The generator"))


def _groebner_basis(points: Matrix, indices: Sequence[int], integers: Elimination) -> Iterator[dict[int, int]]:
    """The method of Möller and Buchberger: each least monomial that depends on smaller ones gives a relation."""
    independent, newest = [0], [0]
    while newest:
        integers.spend(len(newest) * len(indices) * _OPERATIONS_FOR_A_CANDIDATE)
        known = set(newest)
        multiples = {mask | 1 << index for mask in newest for index in indices if not mask >> index & 1}
        candidates = sorted(mask for mask in multiples if all(mask ^ 1 << index in known for index in indices_of(mask)))
        columns = independent + candidates
        if len(points) * len(columns) > limits.MAX_MATRIX_ENTRIES:
            raise TooCostlyError
        pivots, relations = integers.relations(characters(points, indices, columns))
        for relation in relations:
            yield {columns[column]: value for column, value in relation.items()}
        newest = [columns[column] for column in pivots[len(independent) :]]
        independent += newest


def _lacking(points: Matrix) -> Matrix:
    """Which points of the whole cube are not listed: bools (2^k,)."""
    lacking = np.ones(2 ** points.shape[1], dtype=bool)
    lacking[points @ (1 << np.arange(points.shape[1]))] = False
    return lacking


def _primitive(terms: dict[int, int]) -> Terms:
    """The multiple whose coefficients are whole, with no common factor, and whose first printed term is positive."""
    first = min(terms, key=lambda mask: (-mask.bit_count(), indices_of(mask)))
    common = math.gcd(*terms.values()) * (1 if terms[first] > 0 else -1)
    return {mask: Fraction(value // common) for mask, value in terms.items()}
