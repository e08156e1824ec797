"""Which of a curriculum's nested sets become stages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, pairwise

from torch import Tensor

from gotu_pl.data.distribution import Distribution
from gotu_pl.data.shells import ShellDraws, Shells
from gotu_pl.data.stage import Stage
from gotu_pl.errors import InputError
from gotu_pl.theory import Region
from gotu_pl.theory.expressions.expression import ExpressionLike
from gotu_pl.theory.expressions.nodes import ALWAYS

STAGES_KEY = "curriculum.stages"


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
        regions = [*(Region.ball(domain, radius) & self.seen for radius in inner), self.seen]
        radii = [*inner, domain.dimension]
        if self.queried and self.seen.condition.node is ALWAYS:
            return self._stages(radii, regions, self._sizes_of_whole_balls(radii))
        if self.queried:
            return self._stages(radii, regions, self._queried_sizes(regions))
        within = domain.weight(self.sample).bincount(minlength=domain.dimension + 1).cumsum(0)
        return self._stages(radii, regions, _where_growing(within[radii].tolist()))

    def conditions(self, conditions: Sequence[ExpressionLike]) -> list[Stage]:
        """The stages that these nested conditions cut from the seen set."""
        regions = self.nested(conditions)
        sizes = self._queried_sizes(regions) if self.queried else _where_growing(list(map(self.samples_in, regions)))
        return self._stages([None] * len(regions), regions, sizes)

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

    def _queried_sizes(self, regions: list[Region]) -> list[int]:
        """The number of queries in each nested set; 0 for a set that adds no point to the one before."""
        sizes = []
        previous: Region | None = None
        for region in regions:
            if region.size is not None and (previous is None or previous.size is not None):
                grows = region.size > 0 if previous is None else not (region & ~previous).is_empty()
            else:  # where the sets can only be searched, finding no new point is no proof that there is none
                grows = self.has_points(region)
            sizes.append(self.samples_in(region) if grows else 0)
            previous = region if grows else previous
        return sizes

    def _sizes_of_whole_balls(self, radii: Sequence[int]) -> list[int]:
        """The `_queried_sizes` where everything is seen. Counting spares a cover for each of hundreds of balls."""
        count, within = len(self.sample), list(accumulate(self.seen.domain.counts_by_weight()))
        sizes = _where_growing([within[radius] for radius in radii])
        return [count if size and self.distribution.is_biased else min(count, size) for size in sizes]

    def _stages(self, radii: Sequence[int | None], regions: list[Region], sizes: list[int]) -> list[Stage]:
        """A stage for each set whose size is not 0."""
        kept = [place for place, size in enumerate(sizes) if size]
        return [
            Stage(number, len(kept), radii[place], regions[place], sizes[place], self.queried)
            for number, place in enumerate(kept, start=1)
        ]


def with_shell_share(plan: Sequence[Stage], share: float, size: int) -> list[Stage]:
    """The queried stages with `size` draws each, of which this share has a uniform Hamming weight.

    A small stage is drawn from too, since a list of its points would not have that share.
    """
    seen, shells_of = plan[-1].region, cache(Shells)
    try:
        seen.domain.check_weight()
    except InputError as error:
        raise InputError(f"curriculum.shell_share: {error}") from None
    if not (count := round(share * size)):
        raise InputError(f"curriculum.shell_share: {share:g} of {size:,} draws rounds to none. Raise either, or use 0.")

    def changed(stage: Stage) -> Stage:
        if stage.parts:
            parts = tuple(map(changed, stage.parts))
            return replace(stage, parts=parts, samples=sum(part.samples for part in parts))
        if stage.radius is None:
            draws = ShellDraws(shells_of(stage.region), stage.region.domain.dimension, count)
        else:  # balls share the shells of the last stage, which has all of the seen set
            draws = ShellDraws(shells_of(seen), stage.radius, count)
        draws.check()
        return replace(stage, samples=size, shell_draws=draws)

    return list(map(changed, plan))


def _where_growing(counts: list[int]) -> list[int]:
    """The counts of samples in nested sets, with 0 for a set that adds none to the one before."""
    return [count if count > before else 0 for before, count in pairwise([0, *counts])]
