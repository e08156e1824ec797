"""The definitions of `fitted` and of `leakage_reliable`. A function `why_not_...` gives None for "yes".

Below, m is the model, f the target and g its min-degree interpolator.
"""

import torch
from torch import Tensor

from gotu_pl.measure.evaluation_set import EvaluationSet

AUGMENTED = "Augmentation has moved training points out of the seen set."

# Shares of the `error_scale`.
_MOST_SEEN_LOSS, _MOST_OFF_THE_LINE = 0.05, 0.5
# Labels whose variance is a smaller share of their mean square differ by rounding alone.
_ROUNDING = 1e-24
# Differences of leakages: a range that is too narrow to tell functions apart, and the margin at a range's end.
_NARROW_RANGE, _AT_THE_END = 0.2, 0.05
# Outputs in single precision may pass the labels' range by this factor.
_WITHIN_RANGE = 1 + 1e-6


def error_scale(points: EvaluationSet) -> float:
    """The size against which a mean squared error is judged.

    It is the variance of the seen labels, which is what a constant scores on them. Where those are all equal, it is the
    variance of all labels; and where these are too, their mean square. It is at most ‖f − g‖² on the unseen set.
    """
    if points.task.classes:
        return points.scale
    variances = (float(labels.var(correction=0)) for labels in (points.labels[points.seen], points.known_labels))
    scale = next((variance for variance in variances if variance > _ROUNDING * points.scale), points.scale)
    return scale if points.why_no_line else min(scale, points.line.squared_length or scale)


def why_not_fitted(seen_loss: float, scale: float) -> str | None:
    """A model has fitted if its mean squared error on the seen set is at most a twentieth of the `error_scale`."""
    if seen_loss <= (most := _MOST_SEEN_LOSS * scale):
        return None
    return f"The mean squared error on the seen set is {seen_loss:.3g}, and a fit has at most {most:.3g}."


def why_not_classified(seen_accuracy: float) -> str | None:
    """A classifier has fitted if it gives the right sign, or the right class, at every seen point that is measured."""
    if seen_accuracy == 1:
        return None
    return (
        f"The classifier is wrong at {100 * (1 - seen_accuracy):.3g}% of the seen points, and a fit is wrong at none."
    )


def why_not_reliable(
    points: EvaluationSet, outputs: Tensor, on_line: Tensor, unfit: str | None, overlap: float | None, augmented: bool
) -> str | None:
    """A leakage is reliable if it says where the model has chosen to lie between g and f.

    Args:
        points: The evaluation set.
        outputs: m at its points.
        on_line: m at the draws of `points.line`.
        unfit: Why the model has not fitted, if it has not.
        overlap: The share of the unseen points that the model was trained on; None if that is not known.
        augmented: Whether augmentation took any training point out of the seen set.
    """
    line, scale = points.line, error_scale(points)
    if unfit:
        return "The model has not fitted the seen set."
    if overlap != 0:
        return f"The model {'was' if overlap else 'may have been'} trained on points that are called unseen here."
    if augmented:
        return AUGMENTED
    if not (distance := line.distance_from_line(on_line)) <= _MOST_OFF_THE_LINE * scale:
        return (
            "The model lies far off the line through the target and the interpolator: its mean squared distance from "
            f"that line on the unseen set is {distance:.3g}."
        )
    if line.distance_from_target(on_line).value <= _MOST_SEEN_LOSS * scale:
        return None  # the model is the target, whatever else has a leakage near 1
    centre, radius = _range_of(points.known_labels)
    (least, most), leakage = line.leakages_within(centre, radius), line.leakage(on_line).value
    if (width := most - least) < _NARROW_RANGE and least - width <= leakage <= most + width:
        return (
            "The interpolator is so large that every function within the labels' range has a leakage from "
            f"{least:.4g} to {most:.4g}, right or wrong. Judge the model by its unseen loss."
        )
    is_bounded = not ((outputs - centre).abs() > _WITHIN_RANGE * radius).any()
    if is_bounded and least > _AT_THE_END and leakage <= least + _AT_THE_END:
        return (
            f"The model's outputs never leave the labels' range, and no such function has a leakage below {least:.3g}. "
            "It may be as near to the interpolator as it can get."
        )
    return None


def is_majority(seeds: int, runs: int) -> bool:
    """Whether so many seeds, such as those that have fitted, may speak for so many runs."""
    return 2 * seeds > runs


def _range_of(labels: Tensor) -> tuple[complex, float]:
    """The centre and the radius of an interval, or for complex labels a disc, that holds them all."""
    if labels.is_complex():
        least, most = torch.view_as_real(labels).aminmax(dim=0)
        centre = torch.view_as_complex((least + most) / 2)
    else:
        centre = (labels.min() + labels.max()) / 2
    return centre.item(), float((labels - centre).abs().max())
