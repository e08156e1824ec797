"""Which of a curriculum's nested sets become stages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from torch import Tensor

from gotu_pl.data.distribution import Distribution
from gotu_pl.data.stage import Stage
from gotu_pl.errors import InputError
from gotu_pl.theory import Region
from gotu_pl.theory.expressions.expression import ExpressionLike

STAGES_KEY = "curriculum.stages"


class _Candidate(NamedTuple):
    """A set that becomes a stage if it adds something to the one before."""

    radius: int | None
    region: Region


@dataclass(frozen=True)
class StagePlanner:
    """Cuts one seen set into stages. The last is always the whole of it.

    Args:
        seen: The seen set.
        sample: The training points (m, d).
        distribution: How they are drawn.
        queried: Whether a stage's points are drawn from it, rather than picked out of the sample.
    """

    seen: Region
    sample: Tensor
    distribution: Distribution
    queried: bool

    def balls(self, radii: Sequence[int]) -> list[Stage]:
        """The stages B_r ∩ seen for these radii."""
        domain = self.seen.domain
        try:
            domain.check_weight()
        except InputError as error:
            raise InputError(f"curriculum: {error} Give stages as conditions instead.") from None
        if radii and radii[-1] > domain.dimension:
            raise InputError(f"curriculum: the radius {radii[-1]} is beyond the dimension {domain.dimension}.")
        inner = [radius for radius in radii if radius < domain.dimension]
        candidates = [_Candidate(radius, Region.ball(domain, radius) & self.seen) for radius in inner]
        candidates.append(_Candidate(domain.dimension, self.seen))
        if self.queried:
            return self._numbered(list(self._with_new_points(candidates)))
        within = domain.weight(self.sample).bincount(minlength=domain.dimension + 1).cumsum(0)
        return self._numbered(_with_new_samples(candidates, within[[*inner, domain.dimension]].tolist()))

    def conditions(self, conditions: Sequence[ExpressionLike]) -> list[Stage]:
        """The stages that these nested conditions cut from the seen set."""
        candidates = [_Candidate(None, region) for region in self.nested(conditions)]
        if self.queried:
            return self._numbered(list(self._with_new_points(candidates)))
        return self._numbered(_with_new_samples(candidates, [self.samples_in(each.region) for each in candidates]))

    def nested(self, conditions: Sequence[ExpressionLike]) -> list[Region]:
        """The seen points that meet each condition, and then all of them."""
        domain = self.seen.domain
        sets = [Region(domain, domain.read(condition, STAGES_KEY, condition=True)) for condition in conditions]
        for earlier, later in pairwise(sets):
            lost = earlier & ~later & self.seen
            if not lost.is_empty() or lost.contains(self.sample).any():
                raise InputError(
                    f"curriculum: the stages must be nested, but '{later}' leaves out points of '{earlier}'."
                )
        return [*(each & self.seen for each in sets), self.seen]

    def samples_in(self, region: Region) -> int:
        """The size of an epoch on a part of the seen set. Queries list a small part, unless they are biased."""
        if not self.queried:
            return int(region.contains(self.sample).sum())
        count = len(self.sample)
        self.distribution.inputs(region).check(count)
        return count if self.distribution.is_biased else int(min(count, region.size or count))

    def has_points(self, region: Region) -> bool:
        """Whether queries find a point in a part of the seen set. The whole of it is known to have one."""
        return region is self.seen or not self.distribution.inputs(region).is_empty()

    def _with_new_points(self, candidates: list[_Candidate]) -> Iterator[tuple[_Candidate, int]]:
        """The candidates that hold a point which the one before does not, each with the number of its queries."""
        previous: Region | None = None
        for candidate in candidates:
            region = candidate.region
            if region.size is not None and (previous is None or previous.size is not None):
                grows = region.size > 0 if previous is None else not (region & ~previous).is_empty()
            else:  # where the sets can only be searched, finding no new point is no proof that there is none
                grows = self.has_points(region)
            if grows:
                yield candidate, self.samples_in(region)
                previous = region

    def _numbered(self, chosen: list[tuple[_Candidate, int]]) -> list[Stage]:
        return [
            Stage(number, len(chosen), radius, region, samples, self.queried)
            for number, ((radius, region), samples) in enumerate(chosen, start=1)
        ]


def _with_new_samples(candidates: list[_Candidate], counts: list[int]) -> list[tuple[_Candidate, int]]:
    """The candidates that hold more of the sample than the one before, each with its count."""
    steps = zip(candidates, pairwise([0, *counts]), strict=True)
    return [(candidate, count) for candidate, (before, count) in steps if count > before]
