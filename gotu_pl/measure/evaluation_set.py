"""The points on which functions are measured, and how means over them become estimates."""

import math
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.measure.predicted import ALL_SEEN, Predicted
from gotu_pl.theory import Task, limits
from gotu_pl.theory.algebra.scalars import as_float
from gotu_pl.theory.correlations import CORRELATIONS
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
_MOST_DRAWS_BY_WEIGHT, _FEWEST_AT_A_WEIGHT = 2**14, 16
_ROUNDING = 1e-13
_POOLED_ON_EACH_SIDE = 256
# An outlier lies so many times farther out than nine draws in ten.
_OUTLYING = 20
# The relative error of ‖f − g‖² at which the uniform sample is good enough, and no other is tried.
_WELL_RESOLVED = 0.05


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


class Gap(NamedTuple):
    """f − g on the unseen set. Down a column, products of two weighted values sum to a draw of their mean there."""

    values: Tensor  # (rows, n), weighted: one row of uniform draws, or a row for each Hamming weight
    predicted: Tensor  # g
    weights: Tensor | float
    span: float  # the mean of |f − g|² by these draws
    error: float  # its relative error; infinite where theory contradicts it
    known: float | None  # that mean by theory


class EvaluationSet:
    """The whole domain where it is small, and otherwise separate uniform samples of the seen and the unseen set.

    Separate samples measure a set of any size equally well. A mean over the domain is the two means, weighted by the
    sets' probabilities. All rows of a table are taken, and its other points have the label NaN. If it holds rows out,
    those are the `unseen` points, and `full` means all rows.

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
        self._of_rows = not task.has_target or task.held_out is not None
        if self.exact:
            self.points = task.domain.points()
            self.seen = task.seen.contains(self.points)
            self.unseen_mass = Estimate(float((~self.seen).double().mean()), 0.0)
        else:
            self._draw(size or (_DEFAULT_DRAWS if task.domain.letters else _DRAWS_OF_AN_INFINITE_DOMAIN))
        # The points that stand for all of the domain that is not seen, and those that give the unseen scores.
        self.outside = self.unseen = ~self.seen
        if task.held_out is not None and self.exact:
            self.unseen = task.held_out.contains(self.points)
        elif task.held_out is not None:
            self.points = torch.cat([self.points, task.held_out.points()])
            self.unseen = torch.arange(len(self.points)) >= len(self.seen)
            self.seen = torch.arange(len(self.points)) < self.seen.sum()
            self.outside = ~(self.seen | self.unseen)
        if not task.has_target and task.held_out is None:
            self.why_no_unseen = NO_TARGET
        elif self.seen.all() and self.why_no_unseen is None:
            self.why_no_unseen = ALL_SEEN
        self.unseen_is_exact = self.exact or task.held_out is not None
        self.labels = task.labels(self.points)
        known = self.labels[~self.labels.isnan()]
        self.has_sign_labels = not task.domain.is_complex and bool((known.abs() == 1).all())

    @property
    def regions(self) -> tuple[str, ...]:
        """Those of `REGIONS` on which a function can be compared with the labels."""
        if self.why_no_unseen == NO_TARGET:
            return ("seen",)
        return ("seen", "full") if self.why_no_unseen else REGIONS

    def _draw(self, count: int) -> None:
        task = self.task
        limits.check_storable(2 * count, task.domain.dimension)
        seen = task.seen.points() if self._of_rows else task.seen.sample(count, stream(self.seed, "evaluation", "seen"))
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

    @cached_property
    def scale(self) -> float:
        """‖f‖²; of a table, on its rows. A target of 0 has no scale of its own, and gets 1."""
        return self.means(self.labels.abs().square())[self.regions[-1]].value or 1.0

    @property
    def wrong_sign(self) -> float:
        """The error of an output with the wrong sign, which stands for an error that no draw has shown."""
        return 2 * math.sqrt(self.scale)

    @cached_property
    def shells(self) -> tuple[Tensor, Tensor]:
        """As many draws at each Hamming weight (d + 1, n, d), and their labels (d + 1, n)."""
        domain = self.task.domain
        count = max(_FEWEST_AT_A_WEIGHT, min(len(self), _MOST_DRAWS_BY_WEIGHT) // (domain.dimension + 1))
        points = domain.sample_by_weight(count, stream(self.seed, "evaluation", "weights"))
        return points, self.task.labels(points.flatten(0, 1)).view(-1, count)

    @cached_property
    def gap(self) -> Gap:
        """On the uniform draws; or on the shells, if those resolve it better, as they do outside a Hamming ball."""
        g, domain = self.predicted.function, self.task.domain
        assert g is not None
        known = None if self.unseen_is_exact else limits.within_reach(lambda: as_float(g.unseen_loss or 0))

        def on(labels: Tensor, predicted: Tensor, weights: Tensor | float) -> Gap:
            values = (labels - predicted) * weights
            span, error = mean(inner(values, values).sum(0), None if self.unseen_is_exact else 0)
            agrees = span > 0 and abs(span - (known or span)) <= 4 * error + span / 1000
            return Gap(values, predicted, weights, span, error / span if agrees else math.inf, known)

        gaps = [on(self.labels[None, self.unseen], self.predicted.values[None, self.unseen], 1.0)]
        if gaps[0].error > _WELL_RESOLVED and not self.unseen_is_exact:
            with suppress(InputError):  # the domain has no weights
                (points, labels), d, q = self.shells, domain.dimension, len(domain.letters or ())
                chances = labels.real.new_tensor([[math.comb(d, w) * (q - 1) ** w / q**d] for w in range(d + 1)])
                unseen = ~self.task.seen.contains(points := points.flatten(0, 1)).view_as(labels)
                gaps.append(on(labels, g(points).view_as(labels), (chances * unseen / self.unseen_mass.value).sqrt()))
        return min(gaps, key=lambda gap: gap.error)

    def __len__(self) -> int:
        return len(self.points)

    def part(self, kept: Tensor) -> "EvaluationSet":
        """For means that leave points out: the same set, with only those that are `kept` (n,)."""
        part = copy(self)
        for name in ("points", "labels", "seen", "unseen", "outside"):
            setattr(part, name, getattr(self, name)[kept])
        return part

    def means(self, values: Tensor, reach: float = 1.0) -> dict[str, Estimate]:
        """The `mean` of per-point values (n,) over each of `REGIONS`; NaN for a region with no point."""
        if self.task.held_out is not None:
            return {region: mean(values[rows].double(), None) for region, rows in self._masks.items()}
        return self.domain_means(values, reach)

    def domain_means(self, values: Tensor, reach: float = 1.0) -> dict[str, Estimate]:
        """The `means` of values that need no label. Of a table, these take in the points that are not rows."""
        seen = mean(values[self.seen].double(), None if self.exact or self._of_rows else reach)
        unseen = mean(values[self.outside].double(), None if self.exact else reach)
        return {"seen": seen, "unseen": unseen, "full": seen if self.seen.all() else self.full(seen, unseen)}

    @property
    def _masks(self) -> dict[str, Tensor]:
        return {"seen": self.seen, "unseen": self.unseen, "full": self.seen | self.unseen}

    def correlations(self, values: Tensor) -> dict[str, dict[str, Estimate]]:
        """If a table holds rows out: the `r2` and the `rank_correlation` of values (n,) with the labels, by region."""
        return {
            name: {at: Estimate(score(values[rows], self.labels[rows]), 0.0) for at, rows in self._masks.items()}
            for name, score in CORRELATIONS.items()
            if self.task.held_out is not None
        }

    def full(self, seen: Estimate, unseen: Estimate) -> Estimate:
        """The mean over the domain, from those over its two parts."""
        mass, mass_error = self.unseen_mass
        error = math.hypot((1 - mass) * seen.error, mass * unseen.error, (unseen.value - seen.value) * mass_error)
        return Estimate((1 - mass) * seen.value + mass * unseen.value, error)


def mean(draws: Tensor, reach: float | None) -> Estimate:
    """The mean of independent draws (n,), with the error that their `spread` gives. With no `reach`, it is exact."""
    if not len(draws):
        return Estimate(math.nan, math.nan)
    value = float(draws.sum()) / len(draws)
    error = 0.0 if reach is None else max(spread(draws[None], reach) / math.sqrt(len(draws)), _ROUNDING * abs(value))
    return Estimate(value, error)


def spread(draws: Tensor, reach: float, outlier: float = 0.0) -> float:
    """The standard deviation within the rows of (rows, n), had three more draws lain as far out as the farthest.

    A sample that is short of rare, large values has too small a mean and too small a variance at once. With the three,
    k rare events give the bound k + 1.96 √(k + 3), which is close to Poisson's exact one. Where all draws agree, the
    three lie at the distance `reach`. `outlier` is a deviation that is known from elsewhere.
    """
    deviations = (draws - draws.mean(1, keepdim=True)).abs()
    farthest = max(float(deviations.max()), outlier)
    tied = farthest <= _ROUNDING * float(draws.abs().max())
    squares = 3 if tied else 3 + float((deviations / farthest).square().sum())
    return (reach if tied else farthest) * math.sqrt(squares / (draws.numel() - len(draws)))


def errors_by_row(draws: Tensor, reach: float) -> list[float]:
    """The standard errors of the means of short rows (rows, n), where each row's law is like its neighbours'.

    A row has at least the `spread` of its neighbourhood, and may have missed the outlier that was met nearest to it.
    """
    deviations, last = (draws - draws.median(1, keepdim=True).values).abs(), len(draws) - 1
    # Near either end, the law changes quickly from one row to the next.
    widths = (min(_POOLED_ON_EACH_SIDE // draws.shape[1], row // 4, (last - row) // 4) for row in range(last + 1))
    windows = [slice(row - width, row + width + 1) for row, width in enumerate(widths)]
    farthest, usual = draws.new_tensor([[deviations[at].max(), deviations[at].quantile(0.9)] for at in windows]).T
    met, rows = farthest > _OUTLYING * usual, torch.arange(last + 1)
    outliers = (farthest * met)[torch.where(met, (rows[:, None] - rows).abs(), last + 1).argmin(1)].tolist()
    spreads = draws.new_tensor([spread(draws[at], reach, size) for at, size in zip(windows, outliers, strict=True)])
    return (spreads.maximum(draws.std(1)) / math.sqrt(draws.shape[1])).tolist()


def inner(left: Tensor, right: Tensor) -> Tensor:
    """Re(left · conj(right)) at each point. Its mean is the inner product of two functions as real vectors."""
    return (left * right.conj()).real
