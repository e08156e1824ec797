"""The classifier with the largest margin in a kernel's space: a hard-margin support vector machine with no intercept.

Gradient descent on the logistic loss of a linear model tends to its direction (Soudry et al., 2018).
"""

import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory.predictors.kernels import MOST_POINTS, Function, Kernel, fitted_to_seen
from gotu_pl.theory.task import Task

_MOST_STEPS = 200
_TOLERANCE = 1e-9
# How often all wrong points may change sides without their number falling.
_PATIENCE = 3


def max_margin(task: Task, kernel: Kernel) -> Function:
    """The h of least norm with y·h(x) ≥ 1 at every seen point, divided by its mean margin there."""

    def fit(points: Tensor, labels: Tensor) -> Function:
        if (labels.abs() != 1).any():
            raise LimitError("A margin needs labels that are 1 or -1.")
        points = points.double()
        signed_gram = kernel(points, points) * torch.outer(labels, labels)
        weights = _dual_solution(signed_gram)
        support = weights > 0
        weights = labels * weights / (signed_gram @ weights).mean()
        return lambda others: kernel(others.double(), points[support]) @ weights[support]

    if task.seen.size is None or task.seen.size > MOST_POINTS:
        return fitted_to_seen(task, fit)
    points = task.seen.points()
    return fit(points, task.labels(points))


def _dual_solution(signed_gram: Tensor) -> Tensor:
    """The α ≥ 0 that minimizes αᵀQα / 2 − Σα, for Q = (y_i y_j K(x_i, x_j)), by block principal pivoting.

    Each step gives the support points the margin 1. A support point with a negative weight, and any other point with a
    margin below 1, is on the wrong side. Where moving them all stops helping, moving only the last cannot cycle.
    """
    support = torch.ones(len(signed_gram), dtype=torch.bool)
    fewest, patience = len(support) + 1, _PATIENCE
    for _ in range(_MOST_STEPS):
        factor, failed = torch.linalg.cholesky_ex(signed_gram[support][:, support])
        if failed:
            raise LimitError("The kernel is singular on the seen points, or too near to that for double precision.")
        weights = signed_gram.new_zeros(len(support))
        weights[support] = torch.cholesky_solve(factor.new_ones(len(factor), 1), factor)[:, 0]
        is_wrong = torch.where(support, weights < -_TOLERANCE * weights.max(), signed_gram @ weights < 1 - _TOLERANCE)
        wrong = is_wrong.nonzero()[:, 0]
        if not len(wrong):
            return weights.clamp(min=0)
        patience = _PATIENCE if len(wrong) < fewest else patience - 1
        fewest = min(fewest, len(wrong))
        support[wrong if patience >= 0 else wrong[-1:]] ^= True
    raise LimitError(f"The largest margin was not found in {_MOST_STEPS} steps.")
