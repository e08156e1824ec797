"""What a study's runs come to, from its folder alone: each point's means over the seeds that count."""

import math
import statistics
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from scipy.special import stdtrit

from gotu_pl.errors import InputError
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.metrics_file import Row
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.quantities import flatten, is_family, of_the_interpolator
from gotu_pl.studies.schema import Presentation
from gotu_pl.studies.study import Labels, matches

_USUAL = ("leakage", "loss.seen", "loss.unseen", "loss.full", "steps")


@dataclass(frozen=True)
class SeedResult:
    """One seed at one point. `reason` says why it failed, diverged or stopped."""

    folder: RunFolder
    seed: int
    status: str
    reason: str
    values: Mapping[str, float]
    counts: bool
    leakage_reliable: bool
    summary: Mapping[str, Any]

    @property
    def fitted(self) -> bool | None:
        """Whether the model fits the seen set. Older summaries do not say."""
        return self.summary.get("fitted")

    def history(self) -> list[Row]:
        """The rows of metrics.csv; none, with a line that says so, if the file is damaged."""
        try:
            return [row for row in self.folder.metrics.read() if "step" in row]
        except (ValueError, AttributeError, OSError):
            print(f"{self.folder.metrics.path} cannot be read, and is left out of the figure.", file=sys.stderr)
            return []


@dataclass(frozen=True)
class Statistic:
    """A quantity over seeds.

    Args:
        mean: The mean.
        deviation: The sample standard deviation. None for one seed.
        seeds: How many seeds it is over.
        runs: How many seeds the point has.
        reliable: False for a leakage that misleads in every seed.
    """

    mean: float
    deviation: float | None
    seeds: int
    runs: int
    reliable: bool = True

    @property
    def margin(self) -> float | None:
        """Half the width of Student's 95% interval for the mean."""
        if self.deviation is None:
            return None
        return float(stdtrit(self.seeds - 1, 0.975)) * self.deviation / math.sqrt(self.seeds)


@dataclass(frozen=True)
class PointResult:
    """The runs at one place on the grid, and the theory that was worked out for it."""

    labels: Labels
    theory: Mapping[str, float]
    runs: Sequence[SeedResult]

    @property
    def counted(self) -> list[SeedResult]:
        """The runs that enter its means."""
        return [run for run in self.runs if run.counts]

    def statistic(self, quantity: str) -> Statistic | None:
        """None if no run that counts has the quantity. Leakages that mislead are used only if all do."""
        runs = [run for run in self.counted if quantity in run.values]
        trusted = [run for run in runs if run.leakage_reliable or quantity != "leakage"]
        values = [run.values[quantity] for run in trusted or runs]
        if not values:
            return None
        deviation = statistics.stdev(values) if len(values) > 1 else None
        return Statistic(statistics.fmean(values), deviation, len(values), len(self.runs), bool(trusted))

    def mean(self, quantity: str) -> float | None:
        """The mean over seeds, or the theory's number, which needs no run."""
        statistic = self.statistic(quantity)
        return statistic.mean if statistic else self.theory.get(quantity)

    def of_the_interpolator(self, quantity: str) -> float | None:
        """What the min-degree interpolator scores."""
        scores = [score for run in self.counted if (score := of_the_interpolator(quantity, run.values)) is not None]
        return statistics.fmean(scores) if scores else None


class Results:
    """The runs that study.json lists. Any others in the folder are left over from an earlier version of the study."""

    def __init__(self, folder: StudyFolder) -> None:
        self.folder = folder
        self.manifest: Mapping[str, Any] = folder.manifest() or {}
        try:
            self.name, self.scale = self.manifest["name"], self.manifest["scale"]
            self.presentation = Presentation.model_validate(self.manifest["presentation"])
            self.points = [self._point(**point) for point in self.manifest["points"]]
            self.axes = list(self.points[0].labels)
        except (LookupError, TypeError, ValidationError) as error:
            raise InputError(f"{folder.path}: study.json is damaged ({error!r}). Run the sweep again.") from None
        self.title = self.presentation.title or self.name
        self.runs = [run for point in self.points for run in point.runs]
        self.quantities = list(dict.fromkeys(name for run in self.runs for name in run.values))

    def _point(self, labels: Labels, theory: Mapping[str, float], runs: Mapping[str, int]) -> PointResult:
        return PointResult(labels, theory, [self._run(name, seed, theory) for name, seed in runs.items()])

    def _run(self, name: str, seed: int, theory: Mapping[str, float]) -> SeedResult:
        status, summary, reason = self.folder.outcome(name)
        counts = status == "converged" or (status == "out_of_budget" and not self.presentation.converged_only)
        values, reliable = {**flatten(summary), **theory}, bool(summary.get("leakage_reliable"))
        return SeedResult(self.folder.run(name), seed, status, reason, values, counts, reliable, summary)

    def chosen(self, where: Mapping[str, Sequence[str]]) -> list[PointResult]:
        """The points that `where` chooses, in the grid's order."""
        return [point for point in self.points if matches(point.labels, where)]

    def members(self, names: Sequence[str]) -> list[str]:
        """The quantities, with each family replaced by those of its members that some run has."""
        groups = ([q for q in self.quantities if q.startswith(f"{n}.")] if is_family(n) else [n] for n in names)
        return list(dict.fromkeys(name for group in groups for name in group))

    @property
    def columns(self) -> list[str]:
        """The quantities of the table."""
        named = self.presentation.table or self.presentation.quantities
        return self.members(named or [name for name in _USUAL if name in self.quantities])

    @property
    def statuses(self) -> Counter[str]:
        """How many runs ended in each way."""
        return Counter(run.status for run in self.runs)

    @property
    def rule(self) -> str:
        """Which runs count, in words."""
        counted = "converged" if self.presentation.converged_only else "converged or used up their budget"
        return (
            f"Means are over the runs that {counted}; no other run enters them. A leakage that misleads is left out "
            "too, and where every seed's does, it is marked † and decides no claim."
        )
