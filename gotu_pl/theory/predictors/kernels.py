"""Kernel regression. With no ridge it is, of the best fits on the seen set, that of least norm in a kernel's space."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.predictors.predictor import ByValues
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.task import Task

Function = Callable[[Tensor], Tensor]
Kernel = Callable[[Tensor, Tensor], Any]

MOST_POINTS = 2**12
TRIAL_POINTS = 2**10
# How much larger the loss may be on other seen points than on a sample, as a share of ‖f‖².
_MOST_OVERFITTING = 0.01
_RANK, _SEMIDEFINITE, _FITTED = 1e-12, 1e-5, 1e-8
# A kernel whose rank is truly low has a gap above the rounding. Without one, so much of ‖f‖² may be left unfitted.
_GAP, _MOST_LOST = 100, 1e-4


def kernel_regression(task: Task, kernel: Kernel, ridge: float = 0.0) -> ByValues:
    """Σ_j α_j K(·, x_j) over the seen points x_j, where (K + ridge · I) α is their labels.

    Args:
        task: The task.
        kernel: A function from points (n, d) and (m, d) to their Gram matrix (n, m), such as a `DegreeKernel`.
        ridge: The weight of the squared norm beside the sum of the squared errors.
    """
    dtype = task.domain.dtype
    if not 0 <= ridge < math.inf:
        raise InputError(f"A ridge must be a finite number that is not negative, not {ridge}.")

    gram = partial(gram_matrix, kernel, dtype)

    def fit(points: Tensor, labels: Tensor) -> Function:
        matrix = gram(points, points)
        weights = dual_weights(matrix + ridge * torch.eye(len(points), dtype=dtype) if ridge else matrix, labels)
        points, weights = points[weights != 0], weights[weights != 0]
        return lambda others: (
            gram(others, points).to(dtype) @ weights if len(points) else weights.new_zeros(len(others))
        )

    return fitted_to_seen(task, fit)


def gram_matrix(kernel: Kernel, dtype: torch.dtype, left: Tensor, right: Tensor) -> Tensor:
    """The kernel's matrix (n, m), from copies in this dtype of the points (n, d) and (m, d)."""
    matrix = torch.as_tensor(kernel(left.to(dtype, copy=True), right.to(dtype, copy=True)))
    if matrix.shape != (len(left), len(right)):
        raise InputError(f"The kernel of {len(left)} and {len(right)} points has the shape {tuple(matrix.shape)}.")
    return matrix.detach()


def fitted_to_seen(task: Task, fit: Callable[[Tensor, Tensor], Function], most: int = MOST_POINTS) -> ByValues:
    """What `fit` makes of the seen points and their labels.

    More than the `most` are replaced by a sample, which stands for them only if the fit is as good on others.
    """
    size, wanted, generator = task.seen.size, most + TRIAL_POINTS, stream(0, "predictor")
    if size is not None and size <= most:
        points = task.seen.points()
        function = fit(points, labels := task.labels(points))
        loss = (ByValues(task.domain, function)(points) - labels).abs().square().mean()
        remark = f"It does not fit the seen set: its loss there is {loss:.2g}."
        return ByValues(task.domain, function, remark if loss > _FITTED * labels.abs().square().mean() else None)
    if size is not None and limits.can_enumerate(size, task.domain.dimension):
        points = task.seen.points()[torch.randperm(int(size), generator=generator)[:wanted]]
    else:
        points = task.seen.sample(wanted, generator)
    labels, trials = task.labels(points), min(TRIAL_POINTS, len(points) // 4)
    used = len(points) - trials
    function, tried = fit(points[:used], labels[:used]), slice(used - trials, None)
    inside, outside = (ByValues(task.domain, function)(points[tried]) - labels[tried]).abs().square().view(2, -1)
    remark = f"Fitted on {used:,} of the seen points; on others, its loss is {outside.mean():.2g}."
    noise = 3 * inside.std() * (2 / trials) ** 0.5
    if not outside.mean() - inside.mean() <= _MOST_OVERFITTING * labels.abs().square().mean() + noise:
        raise LimitError(f"The seen set has more than {most:,} points, and a sample cannot stand for it. {remark}")
    return ByValues(task.domain, function, remark)


def dual_weights(gram: Tensor, labels: Tensor) -> Tensor:
    """α such that Σ_j α_j K(·, x_j) is the best fit of least norm. It is 0 at points that depend on the others."""
    from scipy.linalg import lapack  # the rest of the theory need not wait for SciPy

    # A kernel in single precision has that much noise in the directions in which it is 0.
    noise, gram = _SEMIDEFINITE if gram.dtype in (torch.float32, torch.complex64) else _RANK, gram.to(labels.dtype)
    scale = float(gram.abs().max())
    if not gram.isfinite().all() or (gram - gram.mH).abs().max() > _SEMIDEFINITE * scale:
        raise InputError("A kernel must be finite and symmetric.")
    if not gram.any():
        return torch.zeros_like(labels)
    pivoted = lapack.zpstrf if gram.is_complex() else lapack.dpstrf
    packed, order, rank, _ = pivoted(gram.numpy(), tol=noise * scale, lower=True)
    factor, order = torch.from_numpy(packed[:, :rank]).tril(), torch.from_numpy(order).long() - 1
    rest = order[rank:]
    if not torch.allclose(factor[rank:] @ factor[rank:].mH, gram[rest[:, None], rest], 0, 2 * _SEMIDEFINITE * scale):
        raise InputError("A kernel must be positive semidefinite.")
    right = labels[order, None]
    if rank < len(labels):
        right = torch.linalg.lstsq(factor, right, driver="gels").solution
        lost = float((factor @ right - labels[order, None]).abs().square().sum() / labels.abs().square().sum())
        if lost > _MOST_LOST and factor[rank - 1, rank - 1].abs() ** 2 < _GAP * noise * scale:
            raise LimitError(f"The kernel is so near to singular that rounding hides {lost:.2g} of the labels' mass.")
    else:
        right = torch.linalg.solve_triangular(factor, right, upper=False)
    weights = torch.zeros_like(labels)
    weights[order[:rank]] = torch.linalg.solve_triangular(factor[:rank].mH, right, upper=True)[:, 0]
    return weights
