"""Differences between the points along an axis, paired by seed."""

import statistics
from dataclasses import dataclass

from gotu_pl.studies.analysis.looks import half_interval
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.spec.schema import DifferenceSpec
from gotu_pl.studies.spec.study import Labels


@dataclass(frozen=True)
class Difference:
    """A quantity at one label of an axis, less the same at the baseline.

    Args:
        quantity: What is compared.
        axis: The axis.
        label: The label that is compared.
        baseline: The label that it is compared with.
        labels: Their place on the other axes.
        mean: The mean of the seeds' differences. None if no seed has both values.
        ci95: Half the width of Student's 95% interval for that mean. None for fewer than two pairs.
        pairs: How many seeds have, at both points, a value that a claim would take.
        runs: How many seeds the two points have between them.
        note: What a reader must know, such as that the mean is only a bound.
    """

    quantity: str
    axis: str
    label: str
    baseline: str
    labels: Labels
    mean: float | None
    ci95: float | None
    pairs: int
    runs: int
    note: str


def paired_differences(results: Results) -> list[Difference]:
    """Those that the study asks for."""
    return [each for spec in results.presentation.differences for each in _differences(results, spec)]


def _differences(results: Results, spec: DifferenceSpec) -> list[Difference]:
    axis = spec.along
    labels = list(dict.fromkeys(point.labels[axis] for point in results.chosen(spec.where)))
    if not labels:
        return []
    baseline = labels[0] if spec.baseline is None else spec.baseline
    differences = []
    for line in results.lines_along(axis, {**spec.where, axis: [baseline, *labels]}).values():
        by_label = {point.labels[axis]: point for point in line}
        base = by_label.pop(baseline, None)
        for quantity in results.members(spec.quantity):
            differences += [_difference(quantity, axis, point, baseline, base) for point in by_label.values()]
    return differences


def _difference(quantity: str, axis: str, point: PointResult, baseline: str, base: PointResult | None) -> Difference:
    base_runs = {run.seed: run for run in base.judged_runs(quantity)} if base else {}
    pairs = [(run, base_runs[run.seed]) for run in point.judged_runs(quantity) if run.seed in base_runs]
    values = [run.values[quantity] - other.values[quantity] for run, other in pairs]
    may_be_larger = any(run.is_censored(quantity) for run, _ in pairs)
    may_be_smaller = any(other.is_censored(quantity) for _, other in pairs)
    if base is None:
        note = "The grid has no baseline here."
    elif may_be_larger and may_be_smaller:
        note = "Runs on both sides did not converge, so this is no bound."
    elif may_be_larger or may_be_smaller:
        note = f"Runs did not converge, so this is {'a lower' if may_be_larger else 'an upper'} bound."
    else:
        note = ""
    return Difference(
        quantity,
        axis,
        point.labels[axis],
        baseline,
        labels={other: text for other, text in point.labels.items() if other != axis},
        mean=statistics.fmean(values) if values else None,
        ci95=half_interval(statistics.stdev(values), len(values)) if len(values) > 1 else None,
        pairs=len(pairs),
        runs=len({run.seed for run in [*point.runs, *(base.runs if base else ())]}),
        note=note,
    )
