"""The scores by which predictions of measured labels are usually reported."""

import math

from torch import Tensor

# Two values are tied if they differ by at most this share of the largest, so that rounding errors get no ranks.
_ROUNDING = 1e-13
UNDEFINED = "This is not defined where the labels, or for ranks the outputs, are all equal."


def r2(values: Tensor, labels: Tensor) -> float:
    """1 − Σ (y − m)² / Σ (y − ȳ)², with the mean ȳ of these labels. It is negative for values that do worse than ȳ."""
    if labels.min() == labels.max():
        return math.nan
    return 1 - float((values - labels).square().sum() / (labels - labels.mean()).square().sum())


def rank_correlation(values: Tensor, labels: Tensor) -> float:
    """Spearman's ρ: the correlation of the ranks, where ties share their mean rank."""
    # A prediction of 0 comes out as rounding errors of the size of the labels, and those must get no ranks.
    first, second = _centred_ranks(values, labels.abs().max()), _centred_ranks(labels, 0)
    return float(first @ second / (first.norm() * second.norm())) if values.isfinite().all() else math.nan


def _centred_ranks(values: Tensor, least_scale: Tensor | float) -> Tensor:
    """Twice each value's rank, less its mean. A group of tied values shares its mean rank."""
    distinct, places = values.unique(return_inverse=True)
    tolerance = _ROUNDING * distinct.abs().max().clamp(min=least_scale)
    starts_a_group = distinct.diff(prepend=distinct[:1]) > tolerance
    groups = starts_a_group.cumsum(0)[places]
    counts = groups.bincount()
    return (2 * counts.cumsum(0) - counts - len(values)).double()[groups]


CORRELATIONS = {"r2": r2, "rank_correlation": rank_correlation}


def correlations(values: Tensor, labels: Tensor) -> dict[str, float | None]:
    """Both scores by name; None where one is not defined."""
    scores = {name: score(values, labels) for name, score in CORRELATIONS.items()}
    return {name: score if math.isfinite(score) else None for name, score in scores.items()}
