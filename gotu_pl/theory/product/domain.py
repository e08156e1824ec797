"""What the domains beyond the cube have in common."""

from abc import abstractmethod
from functools import partial

from typing_extensions import override

from gotu_pl.theory.algebra.terms import Terms
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.expressions.nodes import Node
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.min_degree import by_factors
from gotu_pl.theory.product.expansion import Expander
from gotu_pl.theory.product.factor import PointFactor
from gotu_pl.theory.product.interpolation import interpolate
from gotu_pl.theory.region import Region
from gotu_pl.theory.task import Task


class ProductDomain(Domain):
    """A domain whose expansions, interpolators and ideals are worked out in its own orthogonal polynomials."""

    @abstractmethod
    def _factors(self, region: Region) -> list[PointFactor]:
        """A region that is not empty as a product over disjoint variables, without those that it leaves free."""

    @abstractmethod
    def _tabulated(self, node: Node, what: str) -> Terms:
        """The terms of a part of an expression that is not a sum, a product or a power."""

    @override
    def expand(self, expression: Expression) -> Polynomial:
        return self._expanded(expression.node, expression.text)

    @override
    def interpolate(self, task: Task) -> Interpolator:
        if task.seen.size == 0:
            raise task.nothing_seen()
        return by_factors(task, self._factors(task.seen), partial(interpolate, self._basis))

    @override
    def ideal(self, region: Region) -> list[Polynomial]:
        if region.size == 0:
            return [Polynomial({(): 1}, self)]
        found = (terms for factor in self._factors(region) for terms in factor.generators(self._basis))
        return sorted((Polynomial(terms, self) for terms in found), key=lambda generator: generator.degree)

    def _expanded(self, node: Node, text: str) -> Polynomial:
        return Expander(self, self._tabulated, self._basis.radius, text).polynomial(node)
