"""The points on which functions are measured, and how means over them become estimates."""

import math
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from gotu_pl.errors import LimitError, require_at_least
from gotu_pl.measure.predicted import ALL_SEEN, Predicted
from gotu_pl.theory import Task, limits
from gotu_pl.theory.predictors.min_degree import MIN_DEGREE
from gotu_pl.theory.predictors.predictor import Predictor
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.task import NO_TARGET

REGIONS = ("seen", "unseen", "full")
# The points in one call of a function: few enough for a wide layer's activations to stay in the cache.
BATCH_SIZE = 2048

_ENUMERATED_UP_TO = 2**20
_DEFAULT_DRAWS = 2**15
# Hermite polynomials are unbounded, so their means need more draws.
_DRAWS_OF_AN_INFINITE_DOMAIN = 2**16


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


class EvaluationSet:
    """The whole domain where it is small, and otherwise separate uniform samples of the seen and the unseen set.

    Separate samples measure a set of any size equally well. A mean over the domain is the two means, weighted by the
    sets' probabilities. All rows of a table are taken, and its unseen points have the label NaN.

    Args:
        task: What is measured.
        size: The draws from each of the two sets; a domain with no more points than this is enumerated. None
            enumerates up to 2^20 points, and otherwise draws 2^15; on Gaussian inputs, 2^16.
        seed: The seed of the draws. They are independent of the training draws of the same seed.
        predictor: What a function is compared with, besides the target.
    """

    def __init__(self, task: Task, size: int | None = None, seed: int = 0, predictor: Predictor = MIN_DEGREE) -> None:
        require_at_least(2, eval_size=size)
        self.task, self.seed, self.predictor = task, seed, predictor
        self.exact = task.domain.size <= (size or _ENUMERATED_UP_TO)
        self.why_no_unseen: str | None = None
        if self.exact:
            self.points = task.domain.points()
            self.seen = task.seen.contains(self.points)
            self.unseen_mass = Estimate(float((~self.seen).double().mean()), 0.0)
        else:
            self._draw(size or (_DEFAULT_DRAWS if task.domain.letters else _DRAWS_OF_AN_INFINITE_DOMAIN))
        if not task.has_target:
            self.why_no_unseen = NO_TARGET
        elif self.seen.all() and self.why_no_unseen is None:
            self.why_no_unseen = ALL_SEEN
        self.labels = task.labels(self.points)
        known = self.labels if task.has_target else self.labels[self.seen]
        self.has_sign_labels = not task.domain.is_complex and bool((known.abs() == 1).all())

    @property
    def regions(self) -> tuple[str, ...]:
        """Those of `REGIONS` on which a function can be compared with the labels."""
        if not self.task.has_target:
            return ("seen",)
        return ("seen", "full") if self.why_no_unseen else REGIONS

    def _draw(self, count: int) -> None:
        task = self.task
        limits.check_storable(2 * count, task.domain.dimension)
        seen = (
            task.seen.sample(count, stream(self.seed, "evaluation", "seen")) if task.has_target else task.seen.points()
        )
        unseen, self.unseen_mass = seen[:0], Estimate(0.0, 0.0)
        if task.seen.size is not None:
            self.unseen_mass = Estimate(1 - task.seen.mass()[0], 0.0)
        if task.unseen.size != 0:
            try:
                unseen = task.unseen.sample(count, stream(self.seed, "evaluation", "unseen"))
            except LimitError as error:
                self.why_no_unseen = f"The unseen set cannot be sampled, so `full` leaves it out. {error}"
            else:
                if task.unseen.size is not None or task.seen.size is None:
                    self.unseen_mass = Estimate(*task.unseen.mass())
        self.points = torch.cat([seen, unseen])
        self.seen = torch.arange(len(self.points)) < len(seen)

    @cached_property
    def predicted(self) -> Predicted:
        """What the predictor says here."""
        return Predicted(self.task, self.points, self.predictor)

    def __len__(self) -> int:
        return len(self.points)

    def means(self, values: Tensor) -> dict[str, Estimate]:
        """The mean of per-point values (n,) over each of `REGIONS`; NaN for a region with no point."""
        seen = _estimate(values[self.seen].double(), exact=self.exact or not self.task.has_target)
        unseen = _estimate(values[~self.seen].double(), exact=self.exact)
        if self.seen.all():
            return {"seen": seen, "unseen": unseen, "full": seen}
        mass, mass_error = self.unseen_mass
        value = (1 - mass) * seen.value + mass * unseen.value
        error = math.hypot((1 - mass) * seen.error, mass * unseen.error, (unseen.value - seen.value) * mass_error)
        return {"seen": seen, "unseen": unseen, "full": Estimate(value, error)}


def _estimate(values: Tensor, *, exact: bool) -> Estimate:
    count, total, squares = len(values), float(values.sum()), float(values.square().sum())
    if not count:
        return Estimate(math.nan, math.nan)
    mean = total / count
    variance = 0.0 if exact else max(squares / count - mean * mean, 0.0) / max(count - 1, 1)
    return Estimate(mean, math.sqrt(variance))


def inner(left: Tensor, right: Tensor) -> Tensor:
    """Re(left · conj(right)) at each point. Its mean is the inner product of two functions as real vectors."""
    return (left * right.conj()).real
