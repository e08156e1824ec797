"""Subsets of a domain."""

import math
from functools import cached_property

import torch
from torch import Tensor

from gotu_pl.errors import InputError, require_at_least
from gotu_pl.theory import limits
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.expressions.expression import Expression, ExpressionLike
from gotu_pl.theory.expressions.nodes import ALWAYS, combine, negation
from gotu_pl.theory.sampling import CoveredSet, Sampler


class Region(CoveredSet):
    """The points of a domain that meet a condition. `a & b` is the intersection, and `~a` the complement.

    Args:
        domain: The input space.
        condition: An expression such as `x0 == 1 or weight <= 2`, a function from points (n, d) to bools (n,), or
            its import path. None is the whole domain.
    """

    def __init__(self, domain: Domain, condition: ExpressionLike | Expression | None = None) -> None:
        if condition is None:
            condition = Expression("everything", ALWAYS)
        elif not isinstance(condition, Expression):
            condition = domain.read(condition, "condition", condition=True)
        super().__init__(domain, condition)

    @classmethod
    def ball(cls, domain: Domain, radius: int) -> "Region":
        """The Hamming ball B_r of section 5: the points with at most `radius` coordinates that differ from 1."""
        require_at_least(0, radius=radius)
        domain.check_weight()
        return cls(domain, f"weight <= {radius}")

    def __repr__(self) -> str:
        return f"Region({self.domain!r}, {self.condition.text!r})"

    def __and__(self, other: "Region") -> "Region":
        if other.domain != self.domain:
            raise InputError(f"Regions of {self.domain} and of {other.domain} cannot be intersected.")
        if self.condition.node is ALWAYS or other.condition.node is ALWAYS:
            return other if self.condition.node is ALWAYS else self
        both = combine("and", [self.condition.node, other.condition.node])
        return Region(self.domain, Expression(f"({self}) and ({other})", both))

    def __invert__(self) -> "Region":
        return Region(self.domain, Expression(f"not ({self})", negation(self.condition.node)))

    def contains(self, points: Tensor) -> Tensor:
        """Whether each of the points (n, d) lies in the region: bools (n,)."""
        return self.condition(self.domain.restored(points))

    def mass(self) -> tuple[float, float]:
        """The probability of the region under the domain's measure, and its standard error (0 where it is exact)."""
        if self.listed is not None:
            return len(self.listed) / self.domain.size, 0.0
        covered = self.domain.mass_of(self.cover)
        if not self.cover.unmet or not covered:
            return covered, 0.0
        share = self.sampler.share_of_cover
        return share * covered, covered * math.sqrt(share * (1 - share) / self.sampler.trial_size)

    def is_empty(self) -> bool:
        """Whether the region has no point. Where `size` is unknown: whether a trial sample finds none."""
        return self.sampler.is_empty()

    def points(self) -> Tensor:
        """Every point, once: shape (size, d)."""
        limits.check_enumerable(self.cover.size, self.domain.dimension, f"'{self}' on {self.domain}")
        return self.cover.points() if self.listed is None else self.listed.clone()

    def sample(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """Independent draws (count, d), uniform on a finite domain. Raises LimitError where that takes too long."""
        return self.sampler.sample(count, generator)

    @cached_property
    def sampler(self) -> Sampler:
        """What `sample` draws with."""
        return Sampler(self)
