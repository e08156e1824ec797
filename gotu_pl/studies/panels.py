"""One panel of each kind of figure: measurements as solid lines, and theory dashed or dotted."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from gotu_pl.runs.drawing import BELOW, mark_below
from gotu_pl.runs.metrics_file import Row
from gotu_pl.studies.analysis.claims import expected_at
from gotu_pl.studies.analysis.results import PointResult, Results, SeedResult
from gotu_pl.studies.spec.quantities import cannot_be_negative, heading, metrics_column, within_range
from gotu_pl.studies.spec.schema import FigureSpec
from gotu_pl.studies.spec.study import axis_name, matches, point_name
from gotu_pl.studies.styles import Styles

_MOST_STEPS_DRAWN = 400
_SEEDS_ASIDE = 0.06  # inches
_DIGIT_WIDTH = 0.03  # of a panel's width
_LEAST_MASS = 1e-6
_STAR: dict[str, Any] = {"linestyle": "", "marker": "*", "markersize": 9, "markerfacecolor": "none"}
_Levels = defaultdict[float | None, list[Any]]
_THIN: dict[str, Any] = {"linewidth": 0.4, "alpha": 0.5}
_BESIDE: dict[str, Any] = {"linestyle": "-.", "linewidth": 1.2, "marker": "+", "markersize": 9}


@dataclass(frozen=True)
class Panel:
    """What to draw, and where. `x` is the grid's axis that runs along the panel, and the `free` axes make its lines."""

    axes: Axes
    results: Results
    spec: FigureSpec
    points: Sequence[PointResult]
    x: str | None
    free: Sequence[str]
    styles: Styles

    def line_name(self, point: PointResult, quantity: str | None = None) -> str:
        """What the legend calls a line."""
        parts = [point_name({axis: point.labels[axis] for axis in self.free}), quantity and heading(quantity)]
        return ", ".join(filter(None, parts))

    def plot(self, xs: Any, ys: Any, colour: Any, floor: float | None = None, **style: Any) -> None:
        """A line. On a log axis, what is not above `floor`, by default 0, gets a mark in place of a point."""
        xs, ys = np.array(xs, dtype=float), np.array(ys, dtype=float)
        below = (ys <= (floor or 0)) & ((self.spec.yscale or ("log" if floor else "linear")) == "log")
        self.axes.plot(xs, ys := np.where(below, np.nan, ys), color=colour, **style)
        self.axes.update_datalim(np.column_stack([xs, ys]))  # a line with its own transform would not widen the axes
        if below.any():
            self.styles.key(BELOW)
            mark_below(self.axes, xs[below].tolist(), colour)

    def seed_style(self, run: SeedResult, quantity: str) -> dict[str, Any]:
        """A dot for a single seed, or a cross if it says nothing of the quantity, since it has not fitted."""
        return self.styles.key("not fitted" if run.is_unfit_for(quantity) else "single seeds")

    def finish(self, xlabel: str, ylabel: str, xscale: str | None = "linear", yscale: str = "linear") -> None:
        """Label and scale the axes. An x axis of named cases has no scale."""
        self.axes.set(xlabel=xlabel, ylabel=ylabel)
        for axis, scale in (("x", xscale and (self.spec.xscale or xscale)), ("y", self.spec.yscale or yscale)):
            if scale == "log":  # whose own tick labels need the mathematics that figures here do not parse
                self.axes.set(**{f"{axis}scale": scale})
                ticks = getattr(self.axes, f"{axis}axis")
                ticks.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
                ticks.set_minor_formatter(NullFormatter())
                low, high = ticks.get_view_interval()
                if high < 100 * low:
                    ticks.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 5 * low else MaxNLocator(5))


def _final(panel: Panel) -> None:
    """Each quantity's mean at the end of training, with its 95% interval."""
    quantities = panel.results.members(panel.spec.y or panel.results.columns[:1])
    labels = list(dict.fromkeys(point.labels.get(panel.x or "", "") for point in panel.points))
    numbers = _as_numbers(labels)
    places = dict(zip(labels, numbers or range(len(labels)), strict=True))
    lines = defaultdict(list)
    for point in sorted(panel.points, key=lambda point: places[point.labels.get(panel.x or "", "")]):
        for quantity in quantities:
            lines[panel.line_name(point, quantity if len(quantities) > 1 else None), quantity].append(point)
    for index, ((name, quantity), points) in enumerate(lines.items()):
        shift = 0 if numbers else 0.6 * ((index + 0.5) / len(lines) - 0.5)
        xs = [places[point.labels.get(panel.x or "", "")] + shift for point in points]
        _final_line(panel, quantity, points, xs, panel.styles.colour(name), joined=bool(numbers))
    wide = bool(numbers) and min(numbers) > 0 and max(numbers) >= 10 * min(numbers)
    panel.finish(
        axis_name(panel.x or ""), _common_heading(quantities), "log" if wide else "linear" if numbers else None
    )
    _floor(panel, quantities)
    if panel.axes.get_xscale() == "log" and min(numbers, default=1) <= 0:
        panel.axes.set_xscale("symlog", linthresh=min(map(abs, filter(None, numbers)), default=1))
        panel.axes.set_xticks(numbers, labels)
    if not numbers:
        slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 36 else {}
        panel.axes.set_xticks(range(len(labels)), labels, **slanted)
        panel.axes.set_xlim(-0.5, len(labels) - 0.5)
    elif len(labels) <= 6:
        gaps = np.diff(panel.axes.xaxis.get_transform().transform(np.sort(numbers)))
        crowded = (gaps < _DIGIT_WIDTH * max(map(len, labels)) * gaps.sum()).any()
        panel.axes.set_xticks(numbers, labels, rotation=90 * crowded)


def _final_line(
    panel: Panel, quantity: str, points: Sequence[PointResult], xs: Sequence[float], colour: Any, *, joined: bool
) -> None:
    def beside(name: str, values: Sequence[float | None], style: dict[str, Any] | None = None) -> None:
        # A leakage is 0 for the interpolator and 1 for the target, whichever line it stands beside.
        shade = "0.3" if quantity == "leakage" and name in ("min-degree interpolator", "target") else colour
        if any(value is not None for value in values):
            style = panel.styles.key(name, style)
            if not joined and style["linestyle"]:
                mark = {**style, "linestyle": "", "marker": style.get("marker", "_"), "markersize": 12}
                style = panel.styles.key(name, _STAR if name == "target" else mark)
            panel.plot(xs, values, shade, **style)

    found = [point.statistic(quantity, judged=True) for point in points]
    fitted = [2 * sum(run.is_unfit_for(quantity) for run in point.counted) < len(point.counted) for point in points]
    means = np.array([each.mean if each and fit else math.nan for each, fit in zip(found, fitted, strict=True)])
    if not np.isnan(means).all():
        margins = np.array([(each and each.margin) or 0 for each in found])
        panel.plot(xs, means, colour, linestyle="-" if joined else "", marker="o", markersize=4)
        panel.axes.vlines(xs, *within_range(quantity, means - margins, means + margins), [colour], linewidth=0.8)
    aside = panel.axes.transData + ScaledTranslation(_SEEDS_ASIDE, 0, panel.axes.figure.dpi_scale_trans)
    for x, point in zip(xs, points, strict=True):
        for run in point.counted:
            if quantity in run.values and (len(point.counted) > 1 or run.is_unfit_for(quantity)):
                panel.plot([x], [run.values[quantity]], colour, transform=aside, **panel.seed_style(run, quantity))
    for x in (x for x, point in zip(xs, points, strict=True) if not point.counted):
        along = panel.axes.get_xaxis_transform()
        panel.axes.plot([x], [0.97], color=colour, transform=along, **panel.styles.key("no run counts"))
    beside("min-degree interpolator", [_level(panel, point.of_the_interpolator(quantity)) for point in points])
    beside("target", [_level(panel, point.of_the_target(quantity)) for point in points])
    beside("paper", [_in_the_paper(panel.results, point, quantity) for point in points])
    if other := panel.spec.beside:
        beside(heading(other), [point.mean(other) for point in points], _BESIDE)


def _level(panel: Panel, level: float | None) -> float | None:
    """A reference to draw. On a log axis, the mark for its 0 would pass for a seed's."""
    return level or None if panel.spec.yscale == "log" else level


def _floor(panel: Panel, quantities: Sequence[str]) -> None:
    """An axis of what cannot be negative has no tick below 0."""
    if panel.axes.get_yscale() == "linear" and all(map(cannot_be_negative, quantities)):
        low, high = panel.axes.get_ylim()
        panel.axes.set_ylim(max(low, -0.02 * high), high)


def _in_the_paper(results: Results, point: PointResult, quantity: str) -> float | None:
    for claim in results.presentation.claims:
        quoted = claim.whose == "paper" and claim.paper is None and not isinstance(claim.value, str | None)
        if quoted and claim.quantity == quantity and matches(point.labels, claim.where):
            return expected_at(claim, point)["value"]
    return None


def _history(panel: Panel) -> None:
    """Each quantity over the steps, with a band of one standard deviation. An ended run keeps its last value."""
    quantities, last = panel.results.members(panel.spec.y or ["coefficients"]), 0
    interpolator, target = _Levels(list), _Levels(list)
    for point in panel.points:
        histories = [(run, run.history()) for run in point.counted]
        for quantity in quantities:
            drawn = [(run, curve) for run, rows in histories if (curve := _curve(rows, metrics_column(quantity))).size]
            if not (curves := [curve for _, curve in drawn]):
                continue
            steps = np.unique(np.concatenate([curve[0] for curve in curves]))
            steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), _MOST_STEPS_DRAWN)).astype(int)]
            values = np.array([np.interp(steps, *curve) for curve in curves])
            colour = panel.styles.colour(panel.line_name(point, quantity if len(quantities) > 1 else None))
            mean, deviation = values.mean(0), values.std(0, ddof=min(1, len(values) - 1))
            panel.plot(steps, mean, colour, marker="." if len(steps) < 3 else None)
            for seed in values if len(values) > 1 else ():
                panel.plot(steps, seed, colour, **panel.styles.key("single seeds", _THIN))
            for curve in (curve for run, curve in drawn if run.is_unfit_for(quantity)):
                panel.plot(curve[0, -1:], curve[1, -1:], colour, **panel.styles.key("not fitted"))
            positive = panel.spec.yscale == "log" or cannot_be_negative(quantity)
            low = np.maximum(mean - deviation, values.min(0)) if positive else mean - deviation
            panel.axes.fill_between(steps, low, mean + deviation, color=colour, alpha=0.15, linewidth=0)
            interpolator[_level(panel, point.of_the_interpolator(quantity))].append(colour)
            target[_level(panel, point.of_the_target(quantity))].append(colour)
            last = max(last, steps[-1])
    _levels(panel, interpolator, target, last)
    panel.axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    panel.finish("step", _common_heading(quantities))
    _floor(panel, quantities)


def _levels(panel: Panel, interpolator: _Levels, target: _Levels, last: float) -> None:
    """Dashed lines, and stars after the last step. The colours that share a level take turns, so that all show."""
    for level, colours in interpolator.items():
        for place, colour in enumerate(colours if level is not None else ()):
            dashes: dict[str, Any] = {"linestyle": (-6 * place, (4, 6 * len(colours) - 4))}
            panel.plot([0, last], [level, level], colour, **panel.styles.key("min-degree interpolator") | dashes)
    for level, colours in target.items():
        for place, colour in enumerate(colours if level is not None else ()):
            panel.plot([last * (1.05 + 0.045 * place)], [level], colour, **panel.styles.key("target", _STAR))


def _profile(panel: Panel) -> None:
    """The mass at each degree."""
    quantities = panel.results.members(["mass_by_degree"])
    degrees = [int(name.partition(".")[2]) for name in quantities]
    for point in panel.points:
        colour = panel.styles.colour(panel.line_name(point))
        panel.plot(degrees, [point.mean(name) for name in quantities], colour, _LEAST_MASS, marker="o", markersize=3)
        for run in point.counted:
            if len(point.counted) > 1 or run.is_unfit_for("mass_by_degree"):
                masses = [run.values.get(name) for name in quantities]
                panel.plot(degrees, masses, colour, _LEAST_MASS, **panel.seed_style(run, "mass_by_degree"))
        if any(theory := [point.of_the_interpolator(name) or None for name in quantities]):
            panel.plot(degrees, theory, colour, _LEAST_MASS, **panel.styles.key("min-degree interpolator"))
        if any(target := [point.of_the_target(name) or None for name in quantities]):
            panel.plot(degrees, target, "0.2", _LEAST_MASS, **panel.styles.key("target", _STAR))
    panel.axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.finish("degree", "mass", yscale="log")
    drawn = (
        mass for point in panel.points for name in quantities for mass in (point.mean(name), point.of_the_target(name))
    )
    if panel.axes.get_yscale() == "linear" and (largest := max(filter(None, drawn), default=0)):
        panel.axes.set_ylim(0, 1.1 * largest)  # on a Hamming ball the interpolator's masses are in the millions


def _curve(rows: Sequence[Row], column: str) -> Any:
    return np.array([(row["step"], row[column]) for row in rows if math.isfinite(row.get(column, math.nan))]).T


def _as_numbers(labels: Sequence[str]) -> list[float]:
    try:
        numbers = [float(text) for text in labels]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _common_heading(quantities: Sequence[str]) -> str:
    families = {name.partition(".")[0] for name in quantities}
    if families == {"coefficients"}:
        return f"coefficient of {heading(quantities[0])}" if len(quantities) == 1 else "coefficient"
    if len(quantities) == 1:
        return heading(quantities[0])
    if len(stems := {heading(name).partition("/")[0] for name in quantities}) == 1:
        return stems.pop().replace("_", " ")
    return families.pop().replace("_", " ") if len(families) == 1 else ""


DRAW: dict[str, Callable[[Panel], None]] = {"final": _final, "history": _history, "profile": _profile}
