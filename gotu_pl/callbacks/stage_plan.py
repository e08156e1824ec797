"""Which of a curriculum's nested sets become stages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from gotu_pl.data.lengths.module import LengthDataModule, at_length
from gotu_pl.data.module import GotuDataModule
from gotu_pl.data.stage import Stage
from gotu_pl.errors import InputError
from gotu_pl.theory import Region
from gotu_pl.theory.expressions.expression import Expression, ExpressionLike

_Candidate = tuple[int | None, Region]
_ROLE = "curriculum.stages"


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
    candidates: list[_Candidate] = [(None, region) for region in _nested(data, conditions)]
    if queried:
        return _numbered(list(_queried(data, candidates)), queried=True)
    counts = [int(region.contains(data.sample[0]).sum()) for _, region in candidates]
    return _numbered(list(_growing(candidates, counts)), queried=False)


def length_stages(data: LengthDataModule, radii: Sequence[int], *, queried: bool) -> list[Stage]:
    """The stages that hold the training lengths up to each of these, closed by all of them."""
    if radii and radii[-1] > (longest := data.train_lengths[-1]):
        raise InputError(f"curriculum: the radius {radii[-1]} is beyond the longest training length, {longest}.")
    parts = {length: _part(each, each.task.seen, queried=queried) for length, each in data.parts.items()}
    ends = [*radii, data.train_lengths[-1]]
    return _joined([(end, [part for length, part in parts.items() if length <= end]) for end in ends])


def length_expression_stages(
    data: LengthDataModule, conditions: Sequence[ExpressionLike], *, queried: bool
) -> list[Stage]:
    """The stages that nested conditions cut from the seen set of each training length."""
    by_length = []
    for length, part in data.parts.items():
        with at_length(length):
            read = [Expression.read(each, length, _ROLE, condition=True, any_length=True) for each in conditions]
            by_length.append([_part(part, region, queried=queried) for region in _nested(part, read)])
    return _joined([(None, list(parts)) for parts in zip(*by_length, strict=True)])


def _part(data: GotuDataModule, region: Region, *, queried: bool) -> Stage:
    """A stage at one length. It is numbered once it has joined the others."""
    if not queried:
        return Stage(0, 0, None, region, int(region.contains(data.sample[0]).sum()), queried=False)
    sampler, count = data.distribution.inputs(region), len(data.sample[0])
    if region is not data.task.seen and sampler.is_empty():
        return Stage(0, 0, None, region, 0, queried=True)
    sampler.check(count)
    # Draws may repeat, so that a short length fills its batches, as it does without a curriculum.
    return Stage(0, 0, None, region, count if data.train_size else data.query_size(region), queried=True)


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


def _nested(data: GotuDataModule, conditions: Sequence[ExpressionLike]) -> list[Region]:
    """The seen points that meet each condition, and then all of them."""
    domain, seen = data.task.domain, data.task.seen
    sets = [Region(domain, domain.read(condition, _ROLE, condition=True)) for condition in conditions]
    for earlier, later in pairwise(sets):
        lost = earlier & ~later & seen
        if not lost.is_empty() or lost.contains(data.sample[0]).any():
            raise InputError(f"curriculum: the stages must be nested, but '{later}' leaves out points of '{earlier}'.")
    return [*(each & seen for each in sets), seen]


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
