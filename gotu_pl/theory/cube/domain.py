"""The Boolean cube."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import cast

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError
from gotu_pl.theory.algebra.basis import Characters
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.monomials import Monomial, monomial_order
from gotu_pl.theory.algebra.scalars import Coefficient, Scalar
from gotu_pl.theory.cube import interpolation
from gotu_pl.theory.cube.biased import BiasedSampler
from gotu_pl.theory.cube.cells import Cells, find_cover, with_weights
from gotu_pl.theory.cube.expansion import expansion
from gotu_pl.theory.cube.factoring import find_factors, seen_factors
from gotu_pl.theory.cube.orbits import krawtchouk
from gotu_pl.theory.cube.rows import row_keys
from gotu_pl.theory.cube.terms import to_polynomial
from gotu_pl.theory.cube.transform import negative_bits, values_at, walsh_hadamard
from gotu_pl.theory.domain import Cover, Domain
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.expressions.nodes import Node
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.min_degree import by_factors
from gotu_pl.theory.region import Region
from gotu_pl.theory.task import Task

_PAIRS_AT_ONCE = 2**21


class BooleanCube(Domain):
    """{-1, 1}^d with the uniform measure and the Fourier-Walsh basis χ_T(x) = Π_{i in T} x_i (section 3.1).

    Its points are float32. In row k of `points()`, x_i is -1 where bit i of k is set.

    Args:
        dimension: The number of bits, at most 1000.
    """

    kind = "boolean"
    letters = (1, -1)
    _basis = Characters(2)

    def __str__(self) -> str:
        return f"{{-1, 1}}^{self.dimension}"

    @cached_property
    @override
    def _letters(self) -> Tensor:
        return torch.tensor(self.letters, dtype=torch.float32)

    @override
    def tokens(self, points: Tensor) -> Tensor:
        return (points < 0).long()

    @override
    def cover(self, condition: Node) -> Cover:
        return find_cover(condition, self.dimension)

    @override
    def keys(self, points: Tensor) -> Matrix:
        return row_keys(points)

    @override
    def cover_of_rows(self, rows: Tensor) -> Cover:
        return Cells.of_points(rows)

    @override
    def with_weights(self, weights: Tensor, generator: torch.Generator) -> Tensor:
        return with_weights(self.dimension, weights, generator)

    @override
    def biased_sampler(self, region: Region, bias: float, share: float) -> BiasedSampler:
        return BiasedSampler(region, bias, share)

    @override
    def basis_function(self, monomial: Monomial, points: Tensor) -> Tensor:
        return points[:, list(monomial)].prod(dim=1).double()

    @override
    def transform(self, values: Tensor) -> Tensor:
        if values.shape[-1:] != (2**self.dimension,):
            raise InputError(f"{self} needs 2^{self.dimension} values on the last axis, not {tuple(values.shape)}.")
        return walsh_hadamard(values)

    @override
    def degree_projections(self, points: Tensor, values: Tensor, degrees: Sequence[int]) -> Tensor:
        """A sum over one degree depends only on the distance of two points, so the values are first summed by that."""
        count, dimension = points.shape
        by_distance = torch.zeros(count, dimension + 1, dtype=torch.float64)
        rows = max(1, _PAIRS_AT_ONCE // count)
        for block, sums in zip(points.split(rows), by_distance.split(rows), strict=True):
            distances = (block @ points.T).mul_(-0.5).add_(dimension / 2).long()
            sums.scatter_add_(1, distances, values.expand(len(block), count))
        by_distance[:, 0] -= values
        table = [[float(value) for value in krawtchouk(dimension, degree)] for degree in degrees]
        return by_distance @ torch.tensor(table, dtype=torch.float64).T / (count - 1)

    @override
    def evaluate(self, terms: Mapping[Monomial, Coefficient], points: Tensor) -> Tensor:
        return values_at(cast("Mapping[Monomial, Scalar]", terms), negative_bits(points, self.dimension))

    @override
    def expand(self, expression: Expression) -> Polynomial:
        return to_polynomial(expansion(expression), self)

    @override
    def interpolate(self, task: Task) -> Interpolator:
        return by_factors(task, seen_factors(task), interpolation.interpolate)

    @override
    def ideal(self, region: Region) -> list[Polynomial]:
        """The generators of each factor: those of a product are those of its factors together (Lemma 33)."""
        factors = find_factors(region)
        if factors is None:
            return [Polynomial({(): 1}, self)]
        generators = [to_polynomial(terms, self) for factor in factors for terms in factor.generators()]
        return sorted(generators, key=lambda generator: monomial_order(max(generator.terms, key=len)))
