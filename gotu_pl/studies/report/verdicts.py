"""The verdicts of a study's claims, in words."""

from collections.abc import Sequence

from gotu_pl.studies.analysis.claims import Check, Judgement
from gotu_pl.studies.spec.study import point_name

_MOST_PLACES = 3
_OFF_THE_LINE = "Some seeds lie far off the line from the interpolator to the target (‡)."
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
        sentences.append(_OFF_THE_LINE)
    return " ".join(filter(None, sentences))


def _places(checks: Sequence[Check], total: int) -> str:
    if len(checks) == total:
        return ""
    if len(checks) > _MOST_PLACES:
        return f" at {len(checks)} of {total} places"
    return f" at {'; '.join(point_name(check.labels) for check in checks)}"


def _seeds(checks: Sequence[Check]) -> str:
    """How many seeds were measured at each point, and out of how many if some were not."""
    statistics = [statistic for check in checks for statistic in check.measured if statistic]
    if not statistics:
        return ""
    measured, planned = _span([each.seeds for each in statistics]), _span([each.runs for each in statistics])
    count = measured if measured == planned else f"{measured} of {planned}"
    return " (1 seed)" if count == "1" else f" ({count} seeds)"


def _span(counts: Sequence[int]) -> str:
    return f"{min(counts)} to {max(counts)}" if min(counts) < max(counts) else str(counts[0])
