"""Power laws y = c · xᵃ through a study's means.

The exponent a is the least-squares slope of log y against log x, where y is the mean over seeds at one value of x. Its
interval is Student's, with n - 2 degrees of freedom for n values of x. It comes from the scatter of the means around
the line, so both the noise of the seeds and a curve that is no power law widen it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy
from scipy.special import stdtrit

from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.spec.schema import FigureSpec
from gotu_pl.studies.spec.study import Labels

FEWEST_POINTS = 3


@dataclass(frozen=True)
class PowerLaw:
    """y = factor · x ** exponent. `ci95` is half the width of the exponent's 95% interval."""

    factor: float
    exponent: float
    ci95: float


@dataclass(frozen=True)
class Fit:
    """A power law along one line of the grid.

    Args:
        quantity: What is fitted.
        x: The axis along which it is fitted.
        labels: The line's place on the other axes.
        used: The labels on `x` whose means are fitted, in increasing order.
        left_out: The other labels, each with the reason.
        law: None if too few points are left.
    """

    quantity: str
    x: str
    labels: Labels
    used: Sequence[str]
    left_out: Mapping[str, str]
    law: PowerLaw | None


def study_fits(results: Results) -> list[Fit]:
    """The fit of each line in each figure that asks for one. A line that several figures show is listed once."""
    fits: list[Fit] = []
    for spec in results.presentation.figure:
        if spec.fit:
            fits += [fit for fit in _figure_fits(results, spec) if fit not in fits]
    return fits


def fit_along(points: Sequence[PointResult], x: str, quantity: str) -> Fit:
    """The fit through these points, which differ only on the axis `x`."""
    by_label = {point.labels[x]: point for point in sorted(points, key=lambda point: float(point.labels[x]))}
    left_out = {text: reason for text, point in by_label.items() if (reason := _why_left_out(point, x, quantity))}
    used = [text for text in by_label if text not in left_out]
    xs, means = list(map(float, used)), [by_label[text].mean(quantity) or 0 for text in used]
    law = _least_squares(xs, means) if len(set(xs)) >= FEWEST_POINTS else None
    labels = {axis: text for axis, text in points[0].labels.items() if axis != x}
    return Fit(quantity, x, labels, used, left_out, law)


def _figure_fits(results: Results, spec: FigureSpec) -> list[Fit]:
    assert spec.x is not None
    lines = results.lines_along(spec.x, spec.where).values()
    quantities = results.members(spec.y or results.columns[:1])
    return [fit_along(points, spec.x, quantity) for points in lines for quantity in quantities]


def _why_left_out(point: PointResult, x: str, quantity: str) -> str | None:
    """A point needs all of its seeds, since the mean of those that happened to do well would be biased."""
    if float(point.labels[x]) <= 0:
        return "it is not positive, and has no logarithm"
    valued = [run for run in point.runs if quantity in run.values]
    problems = {
        "diverged": sum(run.status == "diverged" for run in point.runs),
        "failed or did not finish": sum(not run.is_finished for run in point.runs),
        "did not fit the seen set": sum(run.is_unfit_for(quantity) for run in point.runs),
        f"gave no {quantity}": len(point.runs) - len(valued),
        "did not converge": sum(not run.counts or run.is_censored(quantity) for run in valued),
    }
    for problem, seeds in problems.items():
        if seeds:
            return f"{seeds} of {len(point.runs)} seeds {problem}"
    if (point.mean(quantity) or 0) <= 0:
        return "its mean is not positive, and has no logarithm"
    return None


def _least_squares(xs: Sequence[float], ys: Sequence[float]) -> PowerLaw:
    (slope, intercept), covariance = numpy.polyfit(numpy.log(xs), numpy.log(ys), 1, cov=True)
    ci95 = stdtrit(len(xs) - 2, 0.975) * numpy.sqrt(covariance[0, 0])
    return PowerLaw(float(numpy.exp(intercept)), float(slope), float(ci95))
