"""What a study's runs come to, from its folder alone: each point's means over the seeds that count."""

import re
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import ValidationError

from gotu_pl.errors import InputError
from gotu_pl.measure.readout import READOUTS
from gotu_pl.measure.verdicts import is_majority
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.metrics_file import Row
from gotu_pl.studies.analysis.looks import Look, half_interval
from gotu_pl.studies.folder import FINISHED, StudyFolder, config_key
from gotu_pl.studies.spec.combinations import Combination, operands
from gotu_pl.studies.spec.quantities import flatten, is_family, needs_a_fit, of_the_interpolator, of_the_target
from gotu_pl.studies.spec.schema import Presentation
from gotu_pl.studies.spec.study import Labels, matches

Place = tuple[tuple[str, str], ...]

_USUAL = ("leakage", "loss.seen", "loss.unseen", "loss.full", "steps")
_MEASURED_RAW = (
    "An earlier release measured this classifier's raw outputs, which cannot be compared with a readout. Delete the "
    "run's folder, and run the sweep again."
)
_COST = re.compile(r"(stages\.(?P<stage>\d+)\.)?(steps|epochs|seconds|train_seconds)")
_TIME_PER_STEP = re.compile(r"(?P<stage>(stages\.\d+\.)?)(train_)?seconds +/ +(?P=stage)(steps|epochs)")


@dataclass(frozen=True)
class SeedResult:
    """One seed at one point. `reason` says why it failed, diverged or stopped."""

    folder: RunFolder
    seed: int
    status: str
    reason: str
    values: Mapping[str, float]
    counts: bool
    summary: Mapping[str, Any]

    @property
    def is_finished(self) -> bool:
        """Whether it ran to its end, be that a divergence."""
        return self.status in FINISHED

    @property
    def leakage_reliable(self) -> bool:
        """Whether the leakage says where the model has chosen to lie between the interpolator and the target."""
        return bool(self.summary.get("leakage_reliable"))

    @property
    def fitted(self) -> bool | None:
        """Whether the model fits the seen set; None if that was not measured."""
        return self.summary.get("fitted")

    def is_unfit_for(self, quantity: str) -> bool:
        """Whether the quantity needs a model that has fitted the seen set, and this one has not."""
        return self.fitted is False and needs_a_fit(quantity, self.summary)

    def is_censored(self, quantity: str) -> bool:
        """Whether the quantity is what learning cost, and the run or its stage was cut off before it had learnt."""
        if quantity not in self.values or not (cost := _COST.fullmatch(quantity)):
            return False
        if cost["stage"]:
            return not self.summary["stages"][int(cost["stage"])]["converged"]
        return self.status != "converged"

    def with_combinations(self, names: Sequence[str]) -> Self:
        """The run with its value of each ratio and difference among the names.

        One that takes a cost at which the run was cut off has no value, since it could err either way. The time that
        a step takes does not depend on the cut.
        """
        values = dict(self.values)
        for name in names:
            combination, parts = Combination.of(name), operands(name)
            value = combination.value(*map(self.values.get, parts)) if combination else None
            if value is not None and (_TIME_PER_STEP.fullmatch(name) or not any(map(self.is_censored, parts))):
                values[name] = value
        return replace(self, values=values)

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
        reliable: False where it is over seeds that have not fitted, since none has.
        off_the_line: For a leakage, in how many of its seeds it is not reliable, as when they lie far off the line.
        by_seed: The values.
    """

    mean: float
    deviation: float | None
    seeds: int
    runs: int
    reliable: bool
    off_the_line: int
    by_seed: Mapping[int, float]

    @property
    def too_few(self) -> bool:
        """Whether it speaks for no more than half of the point's seeds. No claim or figure then takes its mean."""
        return not self.reliable or not is_majority(self.seeds, self.runs)

    @property
    def ci95(self) -> float | None:
        """Half the width of Student's 95% interval for the mean."""
        return None if self.deviation is None else half_interval(self.deviation, self.seeds)


@dataclass(frozen=True)
class PointResult:
    """The runs at one place on the grid, and the theory for it.

    `earlier_seeds` are the sets of seeds on which this folder has judged it before. `first_look` is the number of
    seeds on which the study's file says that its author first judged it.
    """

    labels: Labels
    theory: Mapping[str, float]
    runs: Sequence[SeedResult]
    earlier_seeds: Sequence[Sequence[int]] = ()
    first_look: int | None = None

    @property
    def look(self) -> Look:
        """Which look at the point this is."""
        first_here = len(self.earlier_seeds[0] if self.earlier_seeds else self.runs)
        return Look(first=min(first_here, self.first_look or first_here), seeds=len(self.runs))

    @property
    def dropped_seeds(self) -> list[int]:
        """The seeds on which the point has been judged, and which it no longer has."""
        return sorted({seed for seeds in self.earlier_seeds for seed in seeds} - {run.seed for run in self.runs})

    @property
    def counted(self) -> list[SeedResult]:
        """The runs that enter its means."""
        return [run for run in self.runs if run.counts]

    def judged_runs(self, quantity: str) -> list[SeedResult]:
        """The runs that a claim takes: those that count and, if the quantity needs that, have fitted."""
        return [run for run in self.counted if quantity in run.values and not run.is_unfit_for(quantity)]

    def statistic(self, quantity: str, *, judged: bool = False) -> Statistic | None:
        """None if no run that counts has it. A leakage, and what is `judged`, leave out the seeds that are unfit."""
        runs = [run for run in self.counted if quantity in run.values]
        has_leakage = "leakage" in operands(quantity)
        trusted = self.judged_runs(quantity) if judged or has_leakage else runs
        by_seed = {run.seed: run.values[quantity] for run in trusted or runs}
        if not (values := list(by_seed.values())):
            return None
        deviation = statistics.stdev(values) if len(values) > 1 else None
        off_the_line = sum(has_leakage and not run.leakage_reliable for run in trusted)
        return Statistic(
            statistics.fmean(values), deviation, len(values), len(self.runs), bool(trusted), off_the_line, by_seed
        )

    def mean(self, quantity: str) -> float | None:
        """The mean over seeds, or the theory's number, which needs no run."""
        statistic = self.statistic(quantity)
        return statistic.mean if statistic else self.theory.get(quantity)

    def of_the_interpolator(self, quantity: str) -> float | None:
        """What the min-degree interpolator scores."""
        return self._score(of_the_interpolator, quantity)

    def of_the_target(self, quantity: str) -> float | None:
        """What the target scores."""
        return self._score(of_the_target, quantity)

    def _score(self, of: Callable[[str, Mapping[str, float]], float | None], quantity: str) -> float | None:
        scores = [score for run in self.counted if (score := of(quantity, run.values)) is not None]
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
        found = {run.summary.get("readout") for point in self.points for run in point.runs}
        self.readouts = [name for name in (*READOUTS, "raw") if name in found]
        if "raw" in found and len(self.readouts) > 1:
            self.points = [replace(point, runs=list(map(_unless_raw, point.runs))) for point in self.points]
        self.runs = [run for point in self.points for run in point.runs]
        self.quantities = list(dict.fromkeys(name for run in self.runs for name in run.values))

    def _point(
        self, labels: Labels, theory: Mapping[str, float], runs: Mapping[str, int], first_look: int | None = None
    ) -> PointResult:
        seeds = [self._run(name, seed, theory) for name, seed in runs.items()]
        earlier_seeds = self.manifest["looks"].get(config_key(next(iter(runs))), ())
        return PointResult(labels, theory, seeds, earlier_seeds, first_look)

    def _run(self, name: str, seed: int, theory: Mapping[str, float]) -> SeedResult:
        status, summary, reason = self.folder.outcome(name)
        counts = status == "converged" or (status == "out_of_budget" and not self.presentation.converged_only)
        run = SeedResult(self.folder.run(name), seed, status, reason, {**flatten(summary), **theory}, counts, summary)
        return run.with_combinations(self.presentation.named)

    def chosen(self, where: Mapping[str, Sequence[str]]) -> list[PointResult]:
        """The points that `where` chooses, in the grid's order."""
        return [point for point in self.points if matches(point.labels, where)]

    def lines_along(self, axis: str | None, where: Mapping[str, Sequence[str]]) -> dict[Place, list[PointResult]]:
        """The chosen points, in groups that differ only on this axis, by their labels on the other axes."""
        lines = defaultdict(list)
        for point in self.chosen(where):
            lines[tuple(item for item in point.labels.items() if item[0] != axis)].append(point)
        return lines

    def members(self, names: Sequence[str]) -> list[str]:
        """The quantities, with each family replaced by those of its members that some run has."""
        single = [name for name in self.quantities if not Combination.of(name)]
        groups = ([q for q in single if q.startswith(f"{n}.")] if is_family(n) else [n] for n in names)
        return list(dict.fromkeys(name for group in groups for name in group))

    @property
    def columns(self) -> list[str]:
        """The quantities of the table."""
        named = self.presentation.table or self.presentation.named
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
            f"Means are over the runs that {counted}; no other run enters them. A leakage, and any claim about the "
            "unseen set, takes only the seeds that have fitted the seen set; † marks a mean where none has. Scores on "
            "a table's held-out rows take the other seeds too. ‡ marks a leakage that is not reliable in some "
            "seed, whose summary.json says why."
        ) + self._rule_for_classifiers

    @property
    def _rule_for_classifiers(self) -> str:
        if left_out := sum(run.summary.get("readout") == "raw" and not run.values for run in self.runs):
            return f" Runs that are left out: {left_out}. {_MEASURED_RAW}"
        return f" Classifiers are measured by their {' or '.join(self.readouts)} readout." if self.readouts else ""


def _unless_raw(run: SeedResult) -> SeedResult:
    """The run; or, if it is a classifier whose raw outputs were measured, one that has no results."""
    if run.summary.get("readout") != "raw":
        return run
    return replace(run, reason=_MEASURED_RAW, values={}, counts=False, summary={"readout": "raw"})
