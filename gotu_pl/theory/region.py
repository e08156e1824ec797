"""Subsets of a domain, and draws from them: directly from a cover, from a list of the points, or by rejection."""

import math
from functools import cached_property

import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.theory import limits
from gotu_pl.theory.domain import Cover, Domain
from gotu_pl.theory.expressions.evaluation import evaluate
from gotu_pl.theory.expressions.expression import Expression, ExpressionLike
from gotu_pl.theory.expressions.nodes import ALWAYS, combine, negation
from gotu_pl.theory.randomness import stream

_TRIAL_COORDINATES = 2**24


class Region:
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
        self.domain, self.condition = domain, condition

    @classmethod
    def ball(cls, domain: Domain, radius: int) -> "Region":
        """The Hamming ball B_r of section 5: the points with at most `radius` coordinates that differ from 1.

        On `Categorical` they differ from the reference.
        """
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

    def __str__(self) -> str:
        return self.condition.text

    @property
    def size(self) -> float | None:
        """The number of points (inf on Gaussian inputs), or None where it can only be estimated.

        It is exact up to 2^53. On `Categorical` it is always exact, and may be an integer that is past a float.
        """
        if not self.cover.unmet:
            return self.cover.size
        return None if self.listed is None else float(len(self.listed))

    @cached_property
    def cover(self) -> Cover:
        """The domain's description of the region. Making it can take seconds, so the theory shares this one."""
        return self.domain.cover(self.condition.node)

    @cached_property
    def listed(self) -> Tensor | None:
        """Every point, where the cover is not the set itself but is small enough to filter."""
        if self.cover.unmet and limits.can_enumerate(self.cover.size, self.domain.dimension):
            return self.passing(self.cover.points())
        return None

    def passing(self, points: Tensor) -> Tensor:
        """Of points (n, d) of the cover, those that lie in the region."""
        return points[evaluate(combine("and", self.cover.unmet), points)]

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
    def sampler(self) -> "Sampler":
        """What `sample` draws with."""
        return Sampler(self)


class Sampler:
    """Draws from the domain's own measure, given that they lie in a region. A subclass has another measure."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.trial_size = _TRIAL_COORDINATES // region.domain.dimension
        self._budget = limits.MAX_REJECTION_COORDINATES // region.domain.dimension

    def from_cover(self, count: int, generator: torch.Generator | None) -> Tensor:
        """Draws (count, d) from the region's cover."""
        return self.region.cover.sample(count, generator)

    def from_list(self, points: Tensor, count: int, generator: torch.Generator | None) -> Tensor:
        """Draws (count, d) from these points."""
        return points[torch.randint(len(points), (count,), generator=generator)]

    def sample(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """Draws (count, d) from the region. Raises LimitError where that takes too long."""
        region = self.region
        require_at_least(0, count=count)
        limits.check_storable(count, region.domain.dimension)
        if region.size == 0:
            raise InputError(f"No point of {region.domain} meets '{region}'.")
        if not region.cover.unmet:
            return self.from_cover(count, generator)
        if region.listed is not None:
            return self.from_list(region.listed, count, generator)
        return self._by_rejection(count, generator)

    def check(self, count: int) -> None:
        """Raise LimitError if so many draws would need more rejection sampling than its limit allows."""
        region = self.region
        if region.size is None and max(count, 1) > self.share_of_cover * self._budget:
            raise LimitError(
                f"Cannot draw {count:,} points from '{region}': {round(self.share_of_cover * self.trial_size):,} of "
                f"{self.trial_size:,} trial draws met it, and rejection sampling is limited to {self._budget:,} draws "
                f"at this dimension. The set is empty or too small to find. {region.domain.sampled_directly}"
            )

    def is_empty(self) -> bool:
        """Whether the region has no point. Where its size is unknown: whether a trial sample finds none."""
        return self.share_of_cover == 0 if self.region.size is None else self.region.size == 0

    @cached_property
    def share_of_cover(self) -> float:
        """The share of a trial sample from the cover that lies in the region."""
        return len(self.region.passing(self.from_cover(self.trial_size, stream(0, "trial")))) / self.trial_size

    def _by_rejection(self, count: int, generator: torch.Generator | None) -> Tensor:
        self.check(count)
        kept, missing = [self.from_cover(0, generator)], count
        # The trial can overrate the set, so the draws themselves are bounded too, with room for bad luck.
        left = 2 * self._budget
        while missing > 0:
            if left <= 0:
                raise LimitError(f"Rejection sampling reached its limit {missing:,} points short in '{self.region}'.")
            draws = min(self.trial_size, math.ceil(1.2 * missing / self.share_of_cover) + 64)
            kept.append(self.region.passing(self.from_cover(draws, generator)))
            missing, left = missing - len(kept[-1]), left - draws
        return torch.cat(kept)[:count]
