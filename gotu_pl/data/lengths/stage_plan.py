"""A curriculum's stages on data of several lengths. Each has a part at every length that it holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gotu_pl.data.lengths.ranges import at_length
from gotu_pl.data.stage import Stage
from gotu_pl.data.stage_plan import STAGES_KEY, StagePlanner
from gotu_pl.errors import InputError
from gotu_pl.theory import Region
from gotu_pl.theory.expressions.expression import Expression, ExpressionLike


@dataclass(frozen=True)
class LengthPlanner:
    """What `StagePlanner` is for one length.

    Args:
        planners: One for each training length, in increasing order.
        train_size: The draws at each length, or None for every seen point.
    """

    planners: Mapping[int, StagePlanner]
    train_size: int | None

    def balls(self, radii: Sequence[int]) -> list[Stage]:
        """The stages that hold the training lengths up to each radius, and then all of them."""
        longest = max(self.planners)
        if radii and radii[-1] > longest:
            raise InputError(f"curriculum: the radius {radii[-1]} is beyond the longest training length, {longest}.")
        parts = {length: self._part(planner, planner.seen) for length, planner in self.planners.items()}
        return _joined([(end, [parts[length] for length in parts if length <= end]) for end in [*radii, longest]])

    def conditions(self, conditions: Sequence[ExpressionLike]) -> list[Stage]:
        """The stages that nested conditions cut from the seen set of each training length."""
        by_length = []
        for length, planner in self.planners.items():
            with at_length(length):
                read = [
                    Expression.read(each, length, STAGES_KEY, condition=True, any_length=True) for each in conditions
                ]
                by_length.append([self._part(planner, region) for region in planner.nested(read)])
        return _joined([(None, list(parts)) for parts in zip(*by_length, strict=True)])

    def _part(self, planner: StagePlanner, region: Region) -> Stage:
        """A stage at one length. It is numbered once it has joined the others."""
        samples = planner.samples_in(region) if not planner.queried or planner.has_points(region) else 0
        if samples and planner.queried and self.train_size:
            samples = self.train_size  # draws may repeat, so that a short length fills its batches
        return Stage(0, 0, None, region, samples, planner.queried)


def _joined(candidates: list[tuple[int | None, list[Stage]]]) -> list[Stage]:
    """Those of the candidates, each a radius and its parts, that hold more than the one before."""
    chosen, before = [], None
    for radius, all_parts in candidates:
        parts = [part for part in all_parts if part.samples]
        # A region that can only be searched may have grown.
        extent = [(each.region.size or each.region) if each.queried else each.samples for each in parts]
        if parts and extent != before:
            chosen.append((radius, parts))
            before = extent
    stages = []
    for number, (radius, parts) in enumerate(chosen, start=1):
        numbered = tuple(replace(part, number=number, total=len(chosen)) for part in parts)
        stages.append(replace(numbered[-1], radius=radius, samples=sum(p.samples for p in parts), parts=numbered))
    return stages
