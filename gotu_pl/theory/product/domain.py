"""What the domains beyond the cube have in common."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory.activations import Activation
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.expressions.evaluation import power
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.expressions.nodes import Node
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.monomials import Monomial
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.product import ideals, interpolation
from gotu_pl.theory.product.basis import Basis
from gotu_pl.theory.product.expansion import Expander
from gotu_pl.theory.product.factor import Factor
from gotu_pl.theory.product.terms import Terms, counts_by_degree, next_degree, products, substitute
from gotu_pl.theory.region import Region
from gotu_pl.theory.scalars import Coefficient, Scalar, as_float, squared
from gotu_pl.theory.task import Task

# The basis functions that a sample is projected on, over all degrees.
_MOST_PROJECTED = 2**13
_LAST_MEASURED_HERMITE_DEGREE = 6


class ProductDomain(Domain):
    """Independent coordinates with one law. The orthonormal basis is the products of that law's polynomials."""

    @property
    @abstractmethod
    def _basis(self) -> Basis:
        """The orthogonal polynomials of one coordinate."""

    @abstractmethod
    def _factors(self, region: Region) -> list[Factor]:
        """A region that is not empty as a product over disjoint variables, without those that it leaves free."""

    @abstractmethod
    def _tabulated(self, node: Node, what: str) -> Terms:
        """The terms of a part of an expression that is not a sum, a product or a power."""

    @override
    def reduce(self, monomial: Monomial) -> Monomial:
        return tuple(sorted(monomial))

    @override
    def masses(self, terms: Mapping[Monomial, Coefficient]) -> dict[Monomial, Scalar]:
        orthogonal = substitute(terms, self._basis.of_power)
        return {monomial: squared(value) * self._basis.mass(monomial) for monomial, value in orthogonal.items()}

    @override
    def basis_function(self, monomial: Monomial, points: Tensor) -> Tensor:
        return next(products([monomial], self._checked(points), self._basis.values))[0]

    @override
    def monomials_by_degree(self) -> list[int]:
        return counts_by_degree(self.dimension, self._basis.count, self.max_degree or _LAST_MEASURED_HERMITE_DEGREE)

    @override
    def degree_projections(self, points: Tensor, values: Tensor, degrees: Sequence[int]) -> Tensor:
        projections = torch.full((len(points), len(degrees)), math.nan, dtype=self.dtype)
        monomials: list[Monomial] = [()]
        left = _MOST_PROJECTED
        for degree, count in enumerate(self.monomials_by_degree()):
            if (left := left - count) < 0:
                break
            if degree:
                monomials = next_degree(monomials, self.dimension, self._basis.count)
            if degree in degrees:
                total = torch.zeros_like(values)
                for block in products(monomials, points, self._basis.values):
                    total += (block.conj() @ values) @ block - (block * block.conj()).sum(0) * values
                projections[:, degrees.index(degree)] = total / (len(points) - 1)
        return projections

    @override
    def evaluate(self, terms: Mapping[Monomial, Coefficient], points: Tensor) -> Tensor:
        return self._sum(terms, points, power)

    @override
    def expand(self, expression: Expression) -> Polynomial:
        return self._expanded(expression.node, expression.text)

    @override
    def interpolate(self, task: Task) -> Interpolator:
        if task.seen.size == 0:
            raise InputError(f"The seen set is empty: no point of {self} meets '{task.seen}'.")
        factors = self._factors(task.seen)
        seen_mass = math.prod((factor.mass for factor in factors), start=Fraction(1))
        return interpolation.interpolate(task, factors, 1 - seen_mass, self._basis)

    @override
    def ideal(self, region: Region) -> list[Polynomial]:
        if region.size == 0:
            return [Polynomial({(): 1}, self)]
        found = (terms for factor in self._factors(region) for terms in ideals.generators(factor, self._basis))
        return sorted((Polynomial(terms, self) for terms in found), key=lambda generator: generator.degree)

    @override
    def feature_masses(self, activation: Activation) -> list[float]:
        raise self._only_on_the_cube()

    @override
    def least_norm_fit(self, task: Task, masses: Sequence[float]) -> tuple[Polynomial, bool]:
        raise self._only_on_the_cube()

    def _sum(
        self, terms: Mapping[Monomial, Coefficient], points: Tensor, factor: Callable[[Tensor, int], Tensor]
    ) -> Tensor:
        points = self._checked(points)
        weights = points.new_tensor(
            [value if isinstance(value, complex) else as_float(value) for value in terms.values()]
        )
        total = points.new_zeros(len(points))
        for block in products(list(terms), points, factor):
            total, weights = total + weights[: len(block)] @ block, weights[len(block) :]
        return total

    def _only_on_the_cube(self) -> LimitError:
        return LimitError(f"The infinite-width limit is worked out on the Boolean cube alone, and not on {self}.")

    def _expanded(self, node: Node, text: str) -> Polynomial:
        return Expander(self, self._tabulated, self._basis.radius, text).polynomial(node)

    def _checked(self, points: Tensor) -> Tensor:
        points = torch.as_tensor(points)
        if points.ndim != 2 or points.shape[1] != self.dimension:
            raise InputError(f"points must have the shape (n, {self.dimension}), not {tuple(points.shape)}.")
        if points.is_complex() and not self.is_complex:
            raise InputError(f"The points of {self} are real, not {points.dtype}.")
        return self.restored(points).to(self.dtype)
