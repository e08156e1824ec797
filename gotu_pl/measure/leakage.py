"""Where a function m lies between a prediction g, by default the interpolator, and the target f (section 7.1)."""

import math
from typing import NamedTuple

from torch import Tensor

from gotu_pl.measure.evaluation_set import Estimate, EvaluationSet, inner
from gotu_pl.theory.limits import within_reach
from gotu_pl.theory.scalars import as_float
from gotu_pl.theory.task import NO_TARGET

# Shares of the smaller of ‖f‖² and the mean of (f − g)² on the unseen set.
_MOST_SEEN_LOSS = 0.05
_MOST_OFF_THE_LINE = 0.5


class Leakage(NamedTuple):
    """The leakage, and why it misleads, if it does."""

    estimate: Estimate
    doubt: str | None


def leakage(points: EvaluationSet, outputs: Tensor) -> Leakage:
    """⟨m − g, f − g⟩ / ‖f − g‖²: 0 for g and 1 for f. The set must have unseen points at which f and g differ.

    It is a ratio of means over the unseen set, outside which an interpolator is f. Of a complex inner product it takes
    the real part; the rest counts as distance from the line.
    """
    gap, moved = points.labels - points.predicted.values, outputs - points.predicted.values
    span = points.means(inner(gap, gap))["unseen"].value
    share = points.means(inner(moved, gap))["unseen"].value / span
    off_the_line = moved - share * gap
    error = points.means(inner(off_the_line, gap))["unseen"].error / span

    scale = min(span, points.means(points.labels.abs().square())["full"].value)
    seen_loss = points.means((outputs - points.labels).abs().square())["seen"].value
    away = points.means(off_the_line.abs().square())["unseen"].value
    doubt = None
    if not seen_loss <= _MOST_SEEN_LOSS * scale:
        doubt = f"The model has not fitted the seen set: its loss there is {seen_loss:.3g}."
    elif not away <= _MOST_OFF_THE_LINE * scale:
        doubt = (
            f"The model lies far off the line through the target and the {points.predictor.noun}: its mean squared "
            f"distance from that line on the unseen set is {away:.3g}."
        )
    return Leakage(Estimate(share, error), doubt)


def why_no_leakage(points: EvaluationSet) -> str | None:
    """The reason why the leakage is not defined or cannot be measured, if there is one."""
    predicted, predictor = points.predicted, points.predictor
    if not points.task.has_target:
        return NO_TARGET
    if (g := predicted.function) is None:
        return predicted.why_not
    if within_reach(lambda: g.equals_target):
        return f"The target is its own {predictor.name}."
    if points.why_no_unseen:
        return points.why_no_unseen
    span = points.means((points.labels - predicted.values).abs().square())["unseen"].value
    if not math.isfinite(span):
        return f"The {predictor.noun}'s values are too large for a float."
    return None if span > 0 else f"The target and its {predictor.noun} agree at every evaluation point."


def distance_to_prediction(points: EvaluationSet, outputs: Tensor) -> Estimate:
    """‖m − g‖², over the whole domain."""
    g = points.predicted.function
    assert g is not None
    direct = points.means((outputs - points.predicted.values).abs().square())["full"]
    if points.exact or not points.task.has_target:
        return direct
    # On a Hamming ball, ‖f − g‖² comes from rare points that a sample misses. That part is known exactly.
    error, gap = outputs - points.labels, points.labels - points.predicted.values
    rest = points.means(inner(error, error + 2 * gap))["full"]
    known = None if direct.error <= rest.error else within_reach(lambda: g.full_loss)
    return direct if known is None else Estimate(rest.value + as_float(known), rest.error)
