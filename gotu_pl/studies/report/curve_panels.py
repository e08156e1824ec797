"""The panels that show a curve for each point of the grid: over the steps, the degrees or the lengths."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gotu_pl.drawing.legend import INTERPOLATOR, NEUTRAL, STAR, TARGET
from gotu_pl.drawing.plot import one_step_label, side_by_side
from gotu_pl.drawing.ticks import whole_ticks
from gotu_pl.runs.metrics_file import Row
from gotu_pl.studies.analysis.results import SeedResult
from gotu_pl.studies.report.final_panel import Series, draw_means
from gotu_pl.studies.report.panel import Panel
from gotu_pl.studies.spec.quantities import cannot_be_negative, metrics_column

_MOST_STEPS_DRAWN = 400
_LEAST_MASS = 1e-6


def draw_history(panel: Panel) -> None:
    """Each quantity over the steps. A point whose runs have one step, as a direct solver's do, has only its result."""
    plot, quantities = panel.plot, panel.results.members(panel.spec.y or ["coefficients"])
    trained, solved = [], []
    for point in panel.points:
        histories = [(run, run.history()) for run in point.counted]
        for quantity in quantities:
            curves = [(run, curve) for run, rows in histories if (curve := _curve(rows, quantity)).size]
            if not curves:
                continue
            name = panel.line_name(point, quantity, quantities)
            series = Series(name, plot.legend.colour(name), quantity, [point], [])
            if all(run.values.get("steps") == 1 for run, _ in curves):
                solved.append(series)
            else:
                trained.append(series)
                _over_the_steps(panel, series, curves)
    lines = [(series.points[0], series.quantity, series.colour) for series in [*trained, *solved]]
    plot.levels(INTERPOLATOR, [(point.of_the_interpolator(quantity), colour) for point, quantity, colour in lines])
    plot.levels(TARGET, [(point.of_the_target(quantity), colour) for point, quantity, colour in lines])
    converged = all(run.status == "converged" for series in solved for run in series.points[0].counted)
    if solved and not trained:
        for series, x in zip(solved, side_by_side(len(solved)), strict=True):
            draw_means(panel, series._replace(xs=[x]), joined=False)
        plot.axes.set(xlim=(-0.5, 0.4), xticks=[])
        panel.label(one_step_label(converged=converged), quantities, None)
        return
    for series in solved:
        style = plot.legend.mark(one_step_label(converged=converged), {"linestyle": "-."})
        plot.curve(
            plot.axes.dataLim.intervalx.copy(), [series.points[0].mean(series.quantity)] * 2, series.colour, **style
        )
    whole_ticks(plot.axes.xaxis)
    panel.label("step", quantities, panel.spec.xscale)


def _over_the_steps(panel: Panel, series: Series, curves: Sequence[tuple[SeedResult, Any]]) -> None:
    """The mean with a band of one standard deviation, and the single seeds. An ended run keeps its last value."""
    plot, colour = panel.plot, series.colour
    steps = np.unique(np.concatenate([curve[0] for _, curve in curves]))
    steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), _MOST_STEPS_DRAWN)).astype(int)]
    values = np.array([np.interp(steps, *curve) for _, curve in curves])
    mean, deviation = values.mean(0), values.std(0, ddof=min(1, len(values) - 1))
    plot.curve(steps, mean, colour, marker="." if len(steps) < 3 else None)
    for seed in values if np.ptp(values, axis=0).any() else ():
        plot.line(steps, seed, colour, **plot.legend.mark("single seeds", {"linewidth": 0.4, "alpha": 0.5}))
    for curve in (curve for run, curve in curves if run.is_unfit_for(series.quantity)):
        plot.line(curve[0, -1:], curve[1, -1:], colour, **plot.legend.mark("not fitted"))
    positive = panel.spec.yscale == "log" or cannot_be_negative(series.quantity)
    low = np.maximum(mean - deviation, values.min(0)) if positive else mean - deviation
    plot.band(steps, low, mean + deviation, colour)


def _curve(rows: Sequence[Row], quantity: str) -> Any:
    """The steps and the finite values of a quantity, as an array (2, n)."""
    column = metrics_column(quantity)
    return np.array([(row["step"], row[column]) for row in rows if math.isfinite(row.get(column, math.nan))]).T


def draw_profile(panel: Panel) -> None:
    """The mass at each degree."""
    plot, masses = panel.plot, panel.results.members(["mass_by_degree"])
    degrees, largest = [int(name.partition(".")[2]) for name in masses], 0.0
    plot.floor = _LEAST_MASS
    interpolators = []
    targets = [[point.of_the_target(name) or None for name in masses] for point in panel.points]
    for point, target in zip(panel.points, targets, strict=True):
        colour, means = plot.legend.colour(panel.line_name(point)), [point.mean(name) for name in masses]
        plot.curve(degrees, means, colour, marker="o", markersize=3)
        panel.single_seeds(point, dict(zip(degrees, masses, strict=True)), colour)
        interpolators.append((degrees, [point.of_the_interpolator(name) or None for name in masses], colour))
        if any(target):
            shade = NEUTRAL if all(other == target for other in targets) else colour
            plot.reference(degrees, target, shade, zorder=3, **plot.legend.mark(TARGET, STAR))
        largest = max([largest, *filter(None, means + target)])
    plot.references(INTERPOLATOR, interpolators)
    if panel.spec.yscale == "linear" and largest:
        plot.axes.set_ylim(0, 1.1 * largest)  # on a Hamming ball the interpolator's masses are in the millions
    whole_ticks(plot.axes.xaxis)
    panel.label("degree", masses, panel.spec.xscale)
    plot.axes.set_ylabel("mass")


def draw_length(panel: Panel) -> None:
    """Each quantity against the length. The lengths that every run trained on are shaded."""
    measured = [found for point in panel.points for run in point.counted if (found := run.summary["by_length"])]
    if not (lengths := sorted({int(length) for by_length in measured for length in by_length})):
        return
    plot, quantities = panel.plot, panel.spec.y or ["accuracy.full"]
    for point in panel.points:
        for quantity in quantities:
            names = {length: f"by_length.{length}.{quantity}" for length in lengths}
            means = {length: mean for length, name in names.items() if (mean := point.mean(name)) is not None}
            colour = plot.legend.colour(panel.line_name(point, quantity, quantities))
            plot.curve(list(means), list(means.values()), colour, marker="." * (len(means) < 3))
            panel.single_seeds(point, names, colour)
    trained = [n for n in lengths if all(by_length.get(str(n), {}).get("trained") for by_length in measured)]
    plot.lengths(lengths, trained, of_accuracy=all(name.startswith("accuracy") for name in quantities))
    panel.label("length", quantities, panel.spec.xscale)
