"""The scores by which predictions of measured labels are usually reported."""

import math

from torch import Tensor

UNDEFINED = "This is not defined where the labels, or for ranks the outputs, are all equal."


def r2(values: Tensor, labels: Tensor) -> float:
    """1 − Σ (y − m)² / Σ (y − ȳ)², with the mean ȳ of these labels. It is negative for values that do worse than ȳ."""
    if labels.min() == labels.max():
        return math.nan
    return 1 - float((values - labels).square().sum() / (labels - labels.mean()).square().sum())


def rank_correlation(values: Tensor, labels: Tensor) -> float:
    """Spearman's ρ: the correlation of the ranks, where ties share their mean rank."""
    first, second = _centred_ranks(values), _centred_ranks(labels)
    return float(first @ second / (first.norm() * second.norm())) if values.isfinite().all() else math.nan


def _centred_ranks(values: Tensor) -> Tensor:
    _, groups, counts = values.unique(return_inverse=True, return_counts=True)
    return (2 * counts.cumsum(0) - counts - len(values)).double()[groups]


CORRELATIONS = {"r2": r2, "rank_correlation": rank_correlation}


def correlations(values: Tensor, labels: Tensor) -> dict[str, float | None]:
    """Both scores by name; None where one is not defined."""
    return {name: it if math.isfinite(it := score(values, labels)) else None for name, score in CORRELATIONS.items()}
