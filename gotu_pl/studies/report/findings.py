"""What a study has found on the unseen set, in words."""

from gotu_pl.runs.findings import finding_phrases
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.report.tables import number
from gotu_pl.studies.spec.study import point_name


def findings(results: Results) -> list[str]:
    """A line for each point that has a constant there or a nearest predictor; with no claims, also for the others."""
    lines = []
    for point in results.points:
        parts = finding_phrases([run.summary for run in point.counted])
        if parts := parts or ([] if results.presentation.claims else _scores(point)):
            unfitted = sum(run.fitted is False for run in point.counted)
            caveat = f" {unfitted} of {len(point.counted)} seeds have not fitted the seen set." * bool(unfitted)
            opening = f"{point_name(point.labels)}: on" if point.labels else "On"
            lines.append(f"{opening} the unseen set the model {', and '.join(parts)}.{caveat}")
    return lines


def _scores(point: PointResult) -> list[str]:
    phrases = {"loss.unseen": "has a loss of {}", "leakage": "goes {} of the way from the interpolator to the target"}
    return [form.format(number(found.mean)) for name, form in phrases.items() if (found := point.statistic(name))]
