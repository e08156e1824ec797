"""The verdicts of a study's claims, and the caveats that go with its results, in words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gotu_pl.measure.shown import caveats, rivals_advantage
from gotu_pl.studies.analysis.claims import Check, Judgement
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.spec.study import point_name

_MOST_PLACES = 3
_UNRELIABLE_LEAKAGE = "In some seeds the leakage is not reliable (‡), and their summaries say why."
_OPENINGS = {
    "holds": "It holds",
    "fails": "It fails",
    "not fitted": "The model has not fitted, so this is open",
    "undecided": "It is undecided",
    "needs paper scale": "It needs the paper's scale",
    "not run": "It has not been run",
}


def verdict_line(judgement: Judgement) -> str:
    """A claim and its verdict: where, if not everywhere; on how many seeds; and why, if there is one reason."""
    claim, verdict = judgement.claim, judgement.verdict
    deciding = [check for check in judgement.checks if check.verdict == verdict]
    places = _places(deciding, len(judgement.checks))
    sentences = [f"“{claim.text.rstrip('.')}.”", f"{_OPENINGS[verdict]}{places}{_seeds(deciding)}."]
    if len({check.reason for check in deciding}) == 1:
        sentences.append(deciding[0].reason)
    if claim.cause and verdict != "holds":
        sentences.append(claim.cause)
    if any(statistic and statistic.off_the_line for check in judgement.checks for statistic in check.measured):
        sentences.append(_UNRELIABLE_LEAKAGE)
    return " ".join(filter(None, sentences))


def caveat_lines(results: Results) -> list[str]:
    """Why the unseen set was not wholly unseen, any advantage of the rivals, and how a table was read; and where."""
    points_by_caveat = defaultdict(list)
    for point in results.points:
        for caveat in dict.fromkeys(_caveats(point)):
            points_by_caveat[caveat].append(point)
    return [f"Note{_places(points, len(results.points))}: {caveat}" for caveat, points in points_by_caveat.items()]


def _caveats(point: PointResult) -> Iterator[str]:
    """Those of each run. What augmentation did is summed over the seeds, so that one sentence says it."""
    augmented = sum(run.summary["augmentation"]["points"] for run in point.counted if run.summary["augmentation"])
    pooled = {"points": augmented, "unseen_share": point.mean("augmentation.unseen_share")} if augmented else None
    for run in point.counted:
        yield from caveats({**run.summary, "augmentation": pooled}).values()
        if run.summary.get("rivals") and (advantage := rivals_advantage(run.summary)):
            yield advantage
        if reading := run.summary.get("reading"):
            yield f"The table was read as follows. {reading}"


def _places(places: Sequence[Check | PointResult], total: int) -> str:
    if len(places) == total:
        return ""
    if len(places) > _MOST_PLACES:
        return f" at {len(places)} of {total} places"
    return f" at {'; '.join(point_name(place.labels) for place in places)}"


def _seeds(checks: Sequence[Check]) -> str:
    """How many seeds were measured at each point, and out of how many if some were not."""
    statistics = [statistic for check in checks for statistic in check.measured if statistic]
    if not statistics:
        return ""
    measured = count_range([each.seeds for each in statistics])
    planned = count_range([each.runs for each in statistics])
    count = measured if measured == planned else f"{measured} of {planned}"
    return " (1 seed)" if count == "1" else f" ({count} seeds)"


def count_range(counts: Sequence[int]) -> str:
    """`3`, or `3 to 5` where the counts differ."""
    return f"{min(counts)} to {max(counts)}" if min(counts) < max(counts) else str(counts[0])
