"""Where a function m lies between a prediction g, by default the interpolator, and the target f (section 7.1)."""

import math
from typing import NamedTuple

from torch import Tensor

from gotu_pl.measure.evaluation_set import Estimate, EvaluationSet, Gap, inner, mean
from gotu_pl.theory.limits import within_reach
from gotu_pl.theory.task import NO_TARGET

# Shares of the smaller of ‖f‖² and the mean of (f − g)² on the unseen set.
_MOST_SEEN_LOSS = 0.05
_MOST_OFF_THE_LINE = 0.5
# The relative error of the sample's ‖f − g‖² past which a ratio with it has no honest interval.
_UNRESOLVED = 0.5


class Leakage(NamedTuple):
    """The leakage, and why it misleads, if it does."""

    estimate: Estimate
    doubt: str | None


def leakage(points: EvaluationSet, outputs: Tensor, seen_loss: float) -> Leakage:
    """⟨m − g, f − g⟩ / ‖f − g‖²: 0 for g and 1 for f. The set must have unseen points at which f and g differ.

    It is a ratio of means over the unseen set, outside which an interpolator is f. Of a complex inner product it takes
    the real part; the rest counts as distance from the line. The outputs are those at the draws of `points.gap`.
    """
    share, pulls, off_the_line = _projected(points.gap, outputs)
    error = mean(share + pulls, None if points.unseen_is_exact else 1 / len(outputs)).error
    away, doubt = mean(off_the_line, None).value, None
    if why_not_fitted(points, seen_loss):
        doubt = f"The model has not fitted the seen set: its loss there is {seen_loss:.3g}."
    elif not away <= _MOST_OFF_THE_LINE * _scale(points):
        doubt = (
            f"The model lies far off the line through the target and the {points.predictor.noun}: its mean squared "
            f"distance from that line on the unseen set is {away:.3g}."
        )
    return Leakage(Estimate(share, error), doubt)


def _projected(gap: Gap, outputs: Tensor) -> tuple[float, Tensor, Tensor]:
    """The leakage; and each column's first-order pull on it, and squared distance from the line."""
    moved = (outputs - gap.predicted) * gap.weights
    share = mean(inner(moved, gap.values).sum(0), None).value / gap.span
    off_the_line = moved - share * gap.values
    return share, inner(off_the_line, gap.values).sum(0) / gap.span, off_the_line.abs().square().sum(0)


def _scale(points: EvaluationSet) -> float:
    span = None if _why_no_line(points) else points.gap.known or points.gap.span
    return min(points.scale, span or math.inf)


def why_not_fitted(points: EvaluationSet, seen_loss: float) -> str | None:
    """The reason why a model with this loss has not fitted the seen set, if it has not."""
    if seen_loss <= (most := _MOST_SEEN_LOSS * _scale(points)):
        return None
    return f"The mean squared error on the seen set is {seen_loss:.3g}, and a fit has at most {most:.3g}."


def _why_no_line(points: EvaluationSet) -> str | None:
    predicted, predictor = points.predicted, points.predictor
    if points.why_no_unseen == NO_TARGET:
        return NO_TARGET
    if (g := predicted.function) is None:
        return predicted.why_not
    if within_reach(lambda: g.equals_target):
        return f"The target is its own {predictor.name}."
    return points.why_no_unseen


def why_no_leakage(points: EvaluationSet) -> str | None:
    """The reason why the leakage is not defined or cannot be measured, if there is one."""
    if why := _why_no_line(points):
        return why
    gap, noun = points.gap, points.predictor.noun
    if not math.isfinite(span := gap.known or gap.span):
        return f"The {noun}'s values are too large for a float."
    if not span:
        return f"The target and its {noun} agree at every evaluation point."
    if gap.error > _UNRESOLVED:
        return f"Too few draws fall where the target and its {noun} differ most. A larger eval_size may help."
    return None


def distance_to_prediction(points: EvaluationSet, outputs: Tensor, at_gap: Tensor | None) -> Estimate | None:
    """‖m − g‖², over the whole domain, given the outputs for the leakage. None where the sample misses f − g."""
    direct = points.domain_means((outputs - points.predicted.values).abs().square(), points.wrong_sign**2)
    if points.unseen_is_exact or _why_no_line(points) or not (span := points.gap.known):
        return direct["full"]
    if at_gap is None:
        return None
    # By Pythagoras. Along the line, f − g can be huge at rare points, and its norm is known exactly.
    share, pulls, off_the_line = _projected(points.gap, at_gap)
    unseen = mean(span * share * (share + 2 * pulls) + off_the_line, points.wrong_sign**2 / len(at_gap))
    return points.full(direct["seen"], unseen)
