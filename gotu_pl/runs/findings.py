"""What a model does on the unseen set, in words: from the summary of one run, or from those of several seeds."""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from gotu_pl.measure.verdicts import is_majority

Summaries = Sequence[Mapping[str, Any]]

_ROUNDING = 1e-6


def finding_lines(summary: Mapping[str, Any]) -> list[str]:
    """A sentence for each of one run's findings."""
    subjects = ("On the unseen set the model", "It")
    lines = [f"{subject} {phrase}." for subject, phrase in zip(subjects, finding_phrases([summary]), strict=False)]
    if rival_distances([summary]) and not _fitted_seeds([summary]):
        lines.append("No predictor is named the best, since the model has not fitted the seen set.")
    return lines


def finding_phrases(summaries: Summaries) -> list[str]:
    """Whether the model is a constant there, and which predictor is nearest: "is the constant -1", and so on."""
    return [phrase for phrase in (_constant_phrase(summaries), _nearest_phrase(summaries)) if phrase]


def _fitted_seeds(summaries: Summaries) -> Summaries:
    """Those that have fitted, if most have. A theory says how the seen set is extended, so it needs such a model."""
    fitted = [summary for summary in summaries if summary.get("fitted") is not False]
    return fitted if is_majority(len(fitted), len(summaries)) else []


def rival_distances(summaries: Summaries) -> dict[str, float]:
    """The mean distance to each predictor for which every seed has one. If most seeds have fitted, only those count."""
    distances, summaries = defaultdict(list), _fitted_seeds(summaries) or summaries
    for summary in summaries:
        for name, rival in (summary.get("rivals") or {}).items():
            if rival and rival["distance"] is not None:
                distances[name].append(rival["distance"])
    return {name: statistics.fmean(values) for name, values in distances.items() if len(values) == len(summaries)}


def nearest_rivals(summaries: Summaries) -> list[str]:
    """The predictor with the least mean distance, and those that are tied with it in every seed that has fitted."""
    summaries = _fitted_seeds(summaries)
    if not (distances := rival_distances(summaries)):
        return []
    best = min(distances, key=distances.__getitem__)
    ties = [[best, *summary["rivals"][best]["tied_with"]] for summary in summaries]
    return [name for name in distances if all(name in tied for tied in ties)]


def has_many_classes(summaries: Summaries) -> bool:
    """Whether the task has three or more classes, so that a distance is the share of points with another class."""
    return any(summary.get("classes", 0) > 2 for summary in summaries)


def _nearest_phrase(summaries: Summaries) -> str | None:
    summaries = _fitted_seeds(summaries)
    if not (names := nearest_rivals(summaries)):
        return None
    listed = names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}, which are tied"
    distances = rival_distances(summaries)
    phrase = f"is best predicted by {listed}, at a mean squared distance of {distances[names[0]]:.3g}"
    if has_many_classes(summaries):
        agreement = 1 - distances[names[0]]
        if agreement <= 1 / summaries[0]["classes"]:
            return f"is like none of the predictors: the nearest gives its class at {agreement:.1%} of the points"
        phrase = f"is best predicted by {listed}, with the same class at {agreement:.1%} of the points"
    others = (name for name in distances if name not in names)
    if close := [name for name in others if not all(_is_nearer(each, names[0], name) for each in summaries)]:
        phrase += f" ({' or '.join(close)} may be as near)"
    return phrase


def _is_nearer(summary: Mapping[str, Any], one: str, other: str) -> bool:
    """Whether the model is nearer to one predictor than to the other, by more than two standard errors."""
    errors = (summary["standard_errors"]["rivals"][name]["distance"] or 0 for name in (one, other))
    return summary["rivals"][other]["distance"] - summary["rivals"][one]["distance"] > 2 * math.hypot(*errors)


def _constant_phrase(summaries: Summaries) -> str | None:
    constants = [each["on_unseen"] for each in summaries if each["on_unseen"] and each["on_unseen"]["constant"]]
    if not constants:
        return None
    means = [complex(*each["mean"]) if isinstance(each["mean"], list) else each["mean"] for each in constants]
    texts = list(dict.fromkeys(map(_constant_text, sorted(means, key=lambda mean: mean.real))))
    phrase = f"is the constant {texts[0]}"
    if len(texts) > 1:
        phrase = f"is a constant, from {texts[0]} to {texts[-1]} by the seed"
    if len(constants) < len(summaries):
        phrase += f" (in {len(constants)} of {len(summaries)} seeds)"
    if len(summaries) == 1 and (deviation := constants[0]["deviation"]) > _ROUNDING * max(1, abs(means[0])):
        phrase += f", with a standard deviation of {deviation:.2g}"
    return phrase


def _constant_text(value: complex) -> str:
    """To three digits, or to two decimals near 0."""
    parts = [f"{part:z.3g}" if abs(part) >= 0.1 else f"{round(part, 2):zg}" for part in (value.real, value.imag)]
    return parts[0] if parts[1] == "0" else f"{parts[0]} + {parts[1]}i".replace("+ -", "- ")
