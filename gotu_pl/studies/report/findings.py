"""What a study has found on the unseen set, in words."""

import statistics
from collections import defaultdict

from gotu_pl.runs.findings import constant_of, constant_text, nearest_text
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.report.tables import number
from gotu_pl.studies.spec.study import point_name


def findings(results: Results) -> list[str]:
    """A line for each point that has a constant there or a nearest predictor; with no claims, also for the others."""
    lines = []
    for point in results.points:
        parts = [part for part in (_constant(point), _nearest(point)) if part]
        if parts := parts or ([] if results.presentation.claims else _scores(point)):
            unfitted = sum(run.fitted is False for run in point.counted)
            caveat = f" {unfitted} of {len(point.counted)} seeds have not fitted the seen set." * bool(unfitted)
            opening = f"{point_name(point.labels)}: on" if point.labels else "On"
            lines.append(f"{opening} the unseen set the model {', and '.join(parts)}.{caveat}")
    return lines


def rival_distances(point: PointResult) -> dict[str, float]:
    """The mean distance to each predictor that every seed has."""
    found: dict[str, list[float]] = defaultdict(list)
    for run in point.counted:
        for name, rival in (run.summary.get("rivals") or {}).items():
            found[name] += [rival["distance"]] if rival and rival["distance"] is not None else []
    return {name: statistics.fmean(values) for name, values in found.items() if len(values) == len(point.counted)}


def nearest_rivals(point: PointResult) -> list[str]:
    """The predictor with the least mean distance, and those that are tied with it in every seed."""
    if not (distances := rival_distances(point)):
        return []
    best = min(distances, key=distances.__getitem__)
    ties = [[best, *run.summary["rivals"][best]["tied_with"]] for run in point.counted]
    return [name for name in distances if all(name in tied for tied in ties)]


def _scores(point: PointResult) -> list[str]:
    phrases = {"loss.unseen": "has a loss of {}", "leakage": "goes {} of the way from the interpolator to the target"}
    return [form.format(number(found.mean)) for name, form in phrases.items() if (found := point.statistic(name))]


def _constant(point: PointResult) -> str | None:
    values = [value for run in point.counted if (value := constant_of(run.summary)) is not None]
    if not values:
        return None
    texts = list(dict.fromkeys(map(constant_text, sorted(values, key=lambda value: value.real))))
    what = f"the constant {texts[0]}" if len(texts) == 1 else f"a constant, from {texts[0]} to {texts[-1]} by the seed"
    return f"is {what}" + f" (in {len(values)} of {len(point.counted)} seeds)" * (len(values) < len(point.counted))


def _nearest(point: PointResult) -> str | None:
    if not (names := nearest_rivals(point)):
        return None
    distance = number(rival_distances(point)[names[0]])
    return f"is best predicted by {nearest_text(names)}, at a mean squared distance of {distance}"
