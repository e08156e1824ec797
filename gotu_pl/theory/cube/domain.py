"""The Boolean cube."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import cast

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError
from gotu_pl.theory.activations import Activation
from gotu_pl.theory.algebra.basis import Characters
from gotu_pl.theory.cube import features, interpolation, kernels
from gotu_pl.theory.cube.biased import BiasedSampler
from gotu_pl.theory.cube.cells import find_cover
from gotu_pl.theory.cube.expansion import expansion
from gotu_pl.theory.cube.factoring import find_factors, seen_factors
from gotu_pl.theory.cube.terms import to_polynomial
from gotu_pl.theory.cube.transform import walsh_hadamard
from gotu_pl.theory.cube.values import negative_bits, values_at
from gotu_pl.theory.domain import Cover, Domain
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.expressions.nodes import Node
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.monomials import Monomial, monomial_order
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.min_degree import by_factors
from gotu_pl.theory.region import Region
from gotu_pl.theory.scalars import Coefficient, Scalar
from gotu_pl.theory.task import Task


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

    coefficient_table = transform

    @override
    def degree_projections(self, points: Tensor, values: Tensor, degrees: Sequence[int]) -> Tensor:
        return kernels.degree_projections(points, values, degrees)

    @override
    def sample_by_weight(self, count: int, generator: torch.Generator) -> Tensor:
        # One random order of the coordinates serves every weight: the first w in it are the -1s.
        ranks = torch.rand(count, self.dimension, dtype=torch.float64, generator=generator).argsort(dim=1)
        return (ranks >= torch.arange(self.dimension + 1)[:, None, None]).to(torch.float32).mul_(2).sub_(1)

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

    @override
    def feature_masses(self, activation: Activation) -> list[float]:
        return features.feature_masses(activation, self.dimension)

    @override
    def least_norm_fit(self, task: Task, masses: Sequence[float]) -> tuple[Polynomial, bool]:
        return features.least_norm_fit(task, masses)
