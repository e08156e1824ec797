"""The verdicts of a study's claims, in words."""

from collections.abc import Sequence

from gotu_pl.studies.analysis.claims import Judgement
from gotu_pl.studies.spec.study import point_name

_MOST_PLACES = 3
_OFF_THE_LINE = " Some seeds lie far off the line from the interpolator to the target (‡)."
_OPENINGS = {
    "holds": "It holds",
    "fails": "It fails",
    "not fitted": "The model has not fitted, so this is open",
    "undecided": "It is undecided",
    "needs paper scale": "It needs the paper's scale",
    "not run": "It is not run at this scale",
}


def verdicts(judgements: Sequence[Judgement]) -> list[str]:
    """A line for each claim: its verdict, where that is not the same everywhere, and its cause."""
    lines = []
    for each in judgements:
        places = [point_name(check.labels) for check in each.checks if check.verdict == each.verdict]
        where = (
            f" at {len(places)} of {len(each.checks)} places"
            if len(places) > _MOST_PLACES
            else f" at {'; '.join(places)}"
        )
        cause = f" {each.claim.cause}" if each.claim.cause and each.verdict != "holds" else ""
        outcome = _OPENINGS[each.verdict] + where * (len(places) < len(each.checks))
        astray = any(found and found.off_the_line for check in each.checks for found in check.measured)
        lines.append(f"“{each.claim.text.rstrip('.')}.” {outcome}.{cause}{_OFF_THE_LINE * astray}")
    return lines
