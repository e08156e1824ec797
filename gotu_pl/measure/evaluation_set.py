"""A task's evaluation points with their labels, and how means over them become estimates."""

import math
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from functools import cached_property

from torch import Tensor

from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.measure.estimates import Estimate, mean
from gotu_pl.measure.leakage import Line
from gotu_pl.measure.predicted import Predicted
from gotu_pl.theory import Task, limits
from gotu_pl.theory.algebra.scalars import as_float
from gotu_pl.theory.correlations import CORRELATIONS
from gotu_pl.theory.evaluation_points import EvaluationPoints
from gotu_pl.theory.limits import within_reach
from gotu_pl.theory.randomness import stream

# The points in one call of a function: few enough for a wide layer's activations to stay in the cache.
BATCH_SIZE = 2048

_MOST_DRAWS_BY_WEIGHT, _FEWEST_AT_A_WEIGHT = 2**14, 16
_COORDINATES_AT_ONCE = 2**23
# Relative errors of the sample's ‖f − g‖². Below the first, uniform draws are good enough, and no others are tried.
# Above the second, a ratio with it has no honest interval.
_WELL_RESOLVED, _UNRESOLVED = 0.05, 0.5


class EvaluationSet(EvaluationPoints):
    """What functions are measured on. Below, f is the target and g its min-degree interpolator.

    A mean over the domain is the means over the seen and the unseen set, weighted by their probabilities. A table's
    points that are no rows have the label NaN. If it holds rows out, `full` means all its rows.

    Args:
        task: What is measured.
        size: As for `evaluation_points`.
        seed: The seed of the draws.
        weight_draws: The fresh draws at each Hamming weight for the accuracy there. None takes the `shells`.

    Attributes:
        task_of_classes: The task, if it has classes; for one of the `components`, the task whose class it is.
    """

    def __init__(self, task: Task, size: int | None = None, seed: int = 0, weight_draws: int | None = None) -> None:
        require_at_least(2, eval_size=size)
        if (weight_draws or 0) > (most := limits.MAX_STORED_COORDINATES // task.domain.dimension):
            raise LimitError(f"weight_draws is {weight_draws:,}, and the limit in this dimension is {most:,}.")
        super().__init__(**vars(task.evaluation_points(size, seed)))
        self.task, self.seed, self.weight_draws = task, seed, weight_draws
        self.unseen_is_exact = self.exact or self.holds_rows_out
        self.task_of_classes = task if task.classes else None
        self._label()

    def _label(self) -> None:
        task = self.task
        self.labels = task.labels(self.points)
        self.known_labels = self.labels[~self.labels.isnan()]
        self.has_sign_labels = not (task.domain.is_complex or task.classes) and bool(
            (self.known_labels.abs() == 1).all()
        )

    @property
    def has_accuracy(self) -> bool:
        """Whether an output can be right or wrong: the labels are ±1, or classes."""
        return self.has_sign_labels or bool(self.task.classes)

    @cached_property
    def components(self) -> list["EvaluationSet"]:
        """For each class, the same points with the label 1 where that is the class, and −1 elsewhere."""
        components = []
        for number in range(self.task.classes or 0):
            component = copy(self)
            for name, member in vars(EvaluationSet).items():
                if isinstance(member, cached_property):  # it was worked out for other labels
                    vars(component).pop(name, None)
            component.task = self.task.component(number, signed=True)
            component._label()
            components.append(component)
        return components

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def predicted(self) -> Predicted:
        """What the min-degree interpolator says here."""
        return Predicted(self.task, self.points)

    @cached_property
    def scale(self) -> float:
        """‖f‖²; of a table, on its rows. A target of 0 has no scale of its own, and gets 1, as classes do."""
        if self.task.classes:
            return 1.0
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

    def fresh_shells(self, count: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Other draws than the `shells`, `count` at each weight: points (k, count, d) and labels, k weights at a time.

        All at once they could fill the memory.
        """
        domain, generator = self.task.domain, stream(self.seed, "evaluation", "fresh weights")
        limits.check_storable(count, domain.dimension)
        at_once = max(1, _COORDINATES_AT_ONCE // (count * domain.dimension))
        for weights in domain.all_weights().split(at_once):
            points = domain.with_weights(weights.repeat_interleave(count), generator)
            yield points.view(len(weights), count, -1), self.task.labels(points).view(-1, count)

    @cached_property
    def why_no_line(self) -> str | None:
        """Why there is no line from g to f, if there is none."""
        if "full" not in self.regions:
            return self.why_no_unseen
        if (g := self.predicted.function) is None:
            return self.predicted.why_not
        if within_reach(lambda: g.equals_target):
            return "The target is its own min-degree interpolator."
        return self.why_no_unseen

    @cached_property
    def line(self) -> Line:
        """The line from g to f: on the uniform draws, or on the `shells` if those resolve it better.

        They do outside a Hamming ball, where f − g is huge at rare weights.
        """
        g, domain = self.predicted.function, self.task.domain
        assert g is not None
        labels, predicted = self.labels[None, self.unseen], self.predicted.values[None, self.unseen]
        if self.unseen_is_exact:
            return Line(labels, predicted, exact=True)
        by_theory = within_reach(lambda: as_float(g.unseen_loss or 0))
        lines = [Line(labels, predicted, by_theory=by_theory)]
        if lines[0].relative_error > _WELL_RESOLVED:
            with suppress(InputError):  # the domain has no weights
                (shells, labels), counts = self.shells, domain.counts_by_weight()
                total = sum(counts)
                chances = labels.real.new_tensor([[count / total] for count in counts])
                points = shells.flatten(0, 1)
                weights = chances * ~self.task.seen.contains(points).view_as(labels) / self.outside_mass[0]
                lines.append(Line(labels, g(points).view_as(labels), weights, by_theory))
        return min(lines, key=lambda line: line.relative_error)

    @cached_property
    def why_no_leakage(self) -> str | None:
        """Why no function's leakage is defined here, or can be measured."""
        if self.why_no_line:
            return self.why_no_line
        if not math.isfinite(self.line.squared_length):
            return "The interpolator's values are too large for a float."
        if not self.line.squared_length:
            return "The target and its interpolator agree at every evaluation point."
        if self.line.relative_error > _UNRESOLVED:
            return "Too few draws fall where the target and its interpolator differ most. A larger eval_size may help."
        return None

    def part(self, kept: Tensor) -> "EvaluationSet":
        """For means that leave points out: the same set, with only those that are `kept` (n,)."""
        part = copy(self)
        for name in ("points", "labels", "seen", "unseen", "outside"):
            setattr(part, name, getattr(self, name)[kept])
        return part

    def means(self, values: Tensor, event_size: float = 1.0) -> dict[str, Estimate]:
        """The `mean` of per-point values (n,) over each of `REGIONS`; NaN for a region with no point."""
        if self.holds_rows_out:
            return {region: mean(values[rows].double(), None) for region, rows in self._masks.items()}
        return self.domain_means(values, event_size)

    def domain_means(self, values: Tensor, event_size: float = 1.0) -> dict[str, Estimate]:
        """The `means` of values that need no label. Of a table, these take in the points that are not rows."""
        seen = mean(values[self.seen].double(), None if self.seen_is_exact else event_size)
        unseen = mean(values[self.outside].double(), None if self.exact else event_size)
        return {"seen": seen, "unseen": unseen, "full": seen if self.seen.all() else self.full(seen, unseen)}

    @property
    def _masks(self) -> dict[str, Tensor]:
        return {"seen": self.seen, "unseen": self.unseen, "full": self.seen | self.unseen}

    def correlations(self, values: Tensor) -> dict[str, dict[str, Estimate]]:
        """If a table holds rows out: the `r2` and the `rank_correlation` of values (n,) with the labels, by region."""
        return {
            name: {at: Estimate(score(values[rows], self.labels[rows]), 0.0) for at, rows in self._masks.items()}
            for name, score in CORRELATIONS.items()
            if self.holds_rows_out and not self.task.classes
        }

    def full(self, seen: Estimate, unseen: Estimate) -> Estimate:
        """The mean over the domain, from those over its two parts."""
        mass, mass_error = self.outside_mass
        error = math.hypot((1 - mass) * seen.error, mass * unseen.error, (unseen.value - seen.value) * mass_error)
        return Estimate((1 - mass) * seen.value + mass * unseen.value, error)
