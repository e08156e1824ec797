"""What a study has found on the unseen set, in words."""

from gotu_pl.runs.findings import finding_phrases
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.report.tables import number
from gotu_pl.studies.spec.study import point_name


def findings(results: Results) -> list[str]:
    """A line for each point that has a constant there or a nearest predictor; with no claims, also for the others."""
    lines = []
    for point in results.points:
        phrases = finding_phrases([run.summary for run in point.counted])
        if not phrases and not results.presentation.claims:
            phrases = _score_phrases(point)
        if phrases:
            unfitted = sum(run.fitted is False for run in point.counted)
            caveat = f" {unfitted} of {len(point.counted)} seeds have not fitted the seen set." * bool(unfitted)
            opening = f"{point_name(point.labels)}: on" if point.labels else "On"
            lines.append(f"{opening} the unseen set the model {', and '.join(phrases)}.{caveat}")
    return lines


def _score_phrases(point: PointResult) -> list[str]:
    """The unseen loss, and the leakage if it is reliable in every seed that it is the mean of."""
    phrases = []
    if loss := point.statistic("loss.unseen"):
        phrases.append(f"has a loss of {number(loss.mean)}")
    if (leakage := point.statistic("leakage")) and leakage.reliable and not leakage.off_the_line:
        phrases.append(f"goes {number(leakage.mean)} of the way from the interpolator to the target")
    return phrases
