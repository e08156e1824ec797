"""Which of a curriculum's nested sets become stages."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from gotu_pl.data.module import GotuDataModule
from gotu_pl.data.stage import Stage
from gotu_pl.errors import InputError
from gotu_pl.theory import Region
from gotu_pl.theory.expressions.expression import ExpressionLike

_Candidate = tuple[int | None, Region]


def ball_stages(data: GotuDataModule, radii: Sequence[int], *, queried: bool) -> list[Stage]:
    """The stages B_r ∩ seen for these radii, closed by the whole seen set."""
    domain, seen = data.task.domain, data.task.seen
    try:
        domain.check_weight()
    except InputError as error:
        raise InputError(f"curriculum: {error} Give stages as conditions instead.") from None
    if radii and radii[-1] > domain.dimension:
        raise InputError(f"curriculum: the radius {radii[-1]} is beyond the dimension {domain.dimension}.")
    inner = [radius for radius in radii if radius < domain.dimension]
    candidates: list[_Candidate] = [(radius, Region.ball(domain, radius) & seen) for radius in inner]
    candidates.append((domain.dimension, seen))
    if queried:
        return _numbered(list(_queried(data, candidates)), queried=True)
    within = domain.weight(data.sample[0]).bincount(minlength=domain.dimension + 1).cumsum(0)
    return _numbered(list(_growing(candidates, within[[*inner, domain.dimension]].tolist())), queried=False)


def expression_stages(data: GotuDataModule, conditions: Sequence[ExpressionLike], *, queried: bool) -> list[Stage]:
    """The stages that these nested conditions cut from the seen set, closed by the whole seen set."""
    domain, seen = data.task.domain, data.task.seen
    sets = [Region(domain, domain.read(condition, "curriculum.stages", condition=True)) for condition in conditions]
    for earlier, later in pairwise(sets):
        lost = earlier & ~later & seen
        if not lost.is_empty() or lost.contains(data.sample[0]).any():
            raise InputError(f"curriculum: the stages must be nested, but '{later}' leaves out points of '{earlier}'.")
    candidates: list[_Candidate] = [(None, region) for region in [*(each & seen for each in sets), seen]]
    if queried:
        return _numbered(list(_queried(data, candidates)), queried=True)
    counts = [int(region.contains(data.sample[0]).sum()) for _, region in candidates]
    return _numbered(list(_growing(candidates, counts)), queried=False)


def _growing(candidates: list[_Candidate], counts: list[int]) -> Iterator[tuple[_Candidate, int]]:
    """The candidates that hold more of the sample than the one before."""
    for candidate, (before, count) in zip(candidates, pairwise([0, *counts]), strict=True):
        if count > before:
            yield candidate, count


def _queried(data: GotuDataModule, candidates: list[_Candidate]) -> Iterator[tuple[_Candidate, int]]:
    """The candidates that hold a point which the one before does not, each with the number of its queries."""
    previous: Region | None = None
    for radius, region in candidates:
        if region.size is not None and (previous is None or previous.size is not None):
            grows = region.size > 0 if previous is None else not (region & ~previous).is_empty()
        else:
            # Where the sets can only be searched, finding no new point is no proof, and the whole seen set must run.
            grows = region is data.task.seen or not data.distribution.inputs(region).is_empty()
        if grows:
            yield (radius, region), data.query_size(region)
            previous = region


def _numbered(chosen: list[tuple[_Candidate, int]], *, queried: bool) -> list[Stage]:
    return [
        Stage(number, len(chosen), radius, region, samples, queried)
        for number, ((radius, region), samples) in enumerate(chosen, start=1)
    ]
