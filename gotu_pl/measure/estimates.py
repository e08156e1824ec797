"""Means of random draws, with standard errors that allow for rare events."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

_ROUNDING = 1e-13
_ADDED_DRAWS = 3
_POOLED_ON_EACH_SIDE = 256
# An outlier deviates this many times as much as nine draws in ten do.
_OUTLYING = 20


class Estimate(NamedTuple):
    """A value with its standard error, which is 0 where the value is exact."""

    value: float
    error: float


class ComplexEstimate(NamedTuple):
    """An estimate of each part of a complex value."""

    real: Estimate
    imag: Estimate

    @property
    def value(self) -> complex:
        """The two parts as one number."""
        return complex(self.real.value, self.imag.value)

    @property
    def error(self) -> float:
        """The root of the mean squared distance from the true value."""
        return math.hypot(self.real.error, self.imag.error)


UNKNOWN = Estimate(math.nan, math.nan)


def mean(draws: Tensor, event_size: float | None) -> Estimate:
    """The mean of independent draws (n,), and its standard error.

    Args:
        draws: The values.
        event_size: As for `cautious_deviation`. None says that the values are a whole population, so the mean is exact.
    """
    if not len(draws):
        return UNKNOWN
    value = float(draws.sum()) / len(draws)
    if event_size is None:
        return Estimate(value, 0.0)
    error = cautious_deviation(draws[None], event_size) / math.sqrt(len(draws))
    return Estimate(value, max(error, _ROUNDING * abs(value)))


def cautious_deviation(draws: Tensor, event_size: float, outlier: float = 0.0) -> float:
    """The standard deviation within the rows of (rows, n), with its largest squared deviation counted three more times.

    A sample that is short of rare, large values has too small a mean and too small a variance at once. With the three
    added terms, k rare events give the bound k + 1.96 √(k + 3), which is close to Poisson's exact one.

    Args:
        draws: The values.
        event_size: The deviation to assume for the three terms where all draws agree.
        outlier: A deviation that is known from elsewhere. It is used if no draw has a larger one.
    """
    deviations = (draws - draws.mean(1, keepdim=True)).abs()
    largest = max(float(deviations.max()), outlier)
    degrees_of_freedom = max(draws.numel() - len(draws), 1)  # a single draw is treated as draws that all agree
    if largest <= _ROUNDING * float(draws.abs().max()):
        return event_size * math.sqrt(_ADDED_DRAWS / degrees_of_freedom)
    squares = _ADDED_DRAWS + float((deviations / largest).square().sum())
    return largest * math.sqrt(squares / degrees_of_freedom)


def errors_by_row(draws: Tensor, event_size: float) -> list[float]:
    """The standard errors of the means of short rows (rows, n), where each row's law is like its neighbours'.

    A row gets at least the deviation of its neighbourhood, and is assumed to have missed the nearest row's outlier.
    """
    deviations, last = (draws - draws.median(1, keepdim=True).values).abs(), len(draws) - 1
    # Near either end, the law changes quickly from one row to the next.
    widths = (min(_POOLED_ON_EACH_SIDE // draws.shape[1], row // 4, (last - row) // 4) for row in range(last + 1))
    windows = [slice(row - width, row + width + 1) for row, width in enumerate(widths)]
    largest, usual = draws.new_tensor([[deviations[at].max(), deviations[at].quantile(0.9)] for at in windows]).T
    has_outlier, rows = largest > _OUTLYING * usual, torch.arange(last + 1)
    nearest = torch.where(has_outlier, (rows[:, None] - rows).abs(), last + 1).argmin(1)
    outliers = (largest * has_outlier)[nearest].tolist()
    pooled = [cautious_deviation(draws[at], event_size, size) for at, size in zip(windows, outliers, strict=True)]
    return (draws.new_tensor(pooled).maximum(draws.std(1)) / math.sqrt(draws.shape[1])).tolist()


def inner(left: Tensor, right: Tensor) -> Tensor:
    """Re(left · conj(right)) at each point. Its mean is the inner product of two functions as real vectors."""
    return (left * right.conj()).real
