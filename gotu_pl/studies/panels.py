"""One panel of each kind of figure: measurements as solid lines, and theory dashed or dotted."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from gotu_pl.runs.figures import COLOURS
from gotu_pl.runs.metrics_file import Row
from gotu_pl.studies.claims import expected_at
from gotu_pl.studies.quantities import heading, metrics_column
from gotu_pl.studies.results import PointResult, Results
from gotu_pl.studies.schema import FigureSpec
from gotu_pl.studies.study import axis_name, matches, point_name

_MOST_STEPS_DRAWN = 400
_MOST_IN_LEGEND = 20
_LEAST_MASS = 1e-6
_KEYS: dict[str, dict[str, Any]] = {
    "min-degree interpolator": {"linestyle": "--", "linewidth": 0.9},
    "paper": {"linestyle": "", "marker": "D", "markerfacecolor": "none", "markersize": 8},
    "no run counts": {"linestyle": "", "marker": "v", "markerfacecolor": "none"},
    "leakage that misleads": {"linestyle": "", "marker": "x"},
}
_BESIDE: dict[str, Any] = {"linestyle": ":", "linewidth": 1.2, "marker": "+", "markersize": 9}


class Styles:
    """Gives a name one colour in all panels, and gathers the legend."""

    def __init__(self) -> None:
        self._colours: dict[str, Any] = {}
        self._keys: dict[str, Line2D] = {}

    def colour(self, name: str) -> Any:
        """The colour of a line."""
        return self._colours.setdefault(name, COLOURS[len(self._colours) % len(COLOURS)])

    def key(self, name: str, style: dict[str, Any] | None = None) -> dict[str, Any]:
        """The style of something that stands beside the measurements."""
        style = style or _KEYS[name]
        self._keys[name] = Line2D([], [], color="0.3", **style)
        return style

    @property
    def legend(self) -> dict[str, Line2D]:
        """The named lines, then the keys."""
        named = [(name, colour) for name, colour in self._colours.items() if name][:_MOST_IN_LEGEND]
        return {name: Line2D([], [], color=colour) for name, colour in named} | self._keys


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
    if not numbers:
        slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 36 else {}
        panel.axes.set_xticks(range(len(labels)), labels, **slanted)
        panel.axes.set_xlim(-0.5, len(labels) - 0.5)
    elif len(labels) <= 6:
        panel.axes.set_xticks(numbers, labels)


def _final_line(
    panel: Panel, quantity: str, points: Sequence[PointResult], xs: Sequence[float], colour: Any, *, joined: bool
) -> None:
    def beside(name: str, values: Sequence[float | None], style: dict[str, Any] | None = None) -> None:
        if any(value is not None for value in values):
            style = panel.styles.key(name, style)
            if not joined and style["linestyle"]:
                style = {**style, "linestyle": "", "marker": style.get("marker", "_"), "markersize": 14}
                panel.styles.key(name, style)
            panel.axes.plot(xs, np.array(values, dtype=float), color=colour, **style)

    found = [point.statistic(quantity) for point in points]
    means = [each.mean if each and each.reliable else math.nan for each in found]
    if not all(map(math.isnan, means)):
        margins = [(each and each.margin) or 0 for each in found]
        style = {"linestyle": "-" if joined else "", "marker": "o", "markersize": 4, "capsize": 2, "elinewidth": 0.8}
        panel.axes.errorbar(xs, means, margins, color=colour, **style)  # type: ignore[arg-type]
    for x in (x for x, point in zip(xs, points, strict=True) if not point.counted):
        along = panel.axes.get_xaxis_transform()
        panel.axes.plot([x], [0.97], color=colour, transform=along, **panel.styles.key("no run counts"))
    beside("leakage that misleads", [each.mean if each and not each.reliable else None for each in found])
    beside("min-degree interpolator", [point.of_the_interpolator(quantity) for point in points])
    beside("paper", [_in_the_paper(panel.results, point, quantity) for point in points])
    if other := panel.spec.beside:
        beside(heading(other), [point.mean(other) for point in points], _BESIDE)


def _in_the_paper(results: Results, point: PointResult, quantity: str) -> float | None:
    for claim in results.presentation.claims:
        quoted = claim.paper is None and not isinstance(claim.value, str | None)
        if quoted and claim.quantity == quantity and matches(point.labels, claim.where):
            return expected_at(claim, point)["value"]
    return None


def _history(panel: Panel) -> None:
    """Each quantity over the steps, with a band of one standard deviation. An ended run keeps its last value."""
    quantities = panel.results.members(panel.spec.y or ["coefficients"])
    for point in panel.points:
        histories = [run.history() for run in point.counted]
        for quantity in quantities:
            curves = [curve for rows in histories if (curve := _curve(rows, metrics_column(quantity))).size]
            if not curves:
                continue
            steps = np.unique(np.concatenate([curve[0] for curve in curves]))
            steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), _MOST_STEPS_DRAWN)).astype(int)]
            values = np.array([np.interp(steps, *curve) for curve in curves])
            colour = panel.styles.colour(panel.line_name(point, quantity if len(quantities) > 1 else None))
            mean, deviation = values.mean(0), values.std(0, ddof=min(1, len(values) - 1))
            panel.axes.plot(steps, mean, color=colour, marker="." if len(steps) < 3 else None)
            low = np.maximum(mean - deviation, values.min(0)) if panel.spec.yscale == "log" else mean - deviation
            panel.axes.fill_between(steps, low, mean + deviation, color=colour, alpha=0.2, linewidth=0)
            if (level := point.of_the_interpolator(quantity)) is not None:
                panel.axes.axhline(level, color=colour, **panel.styles.key("min-degree interpolator"))
    panel.axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    panel.finish("step", _common_heading(quantities))


def _profile(panel: Panel) -> None:
    """The mass at each degree."""
    quantities = panel.results.members(["mass_by_degree"])
    degrees = [int(name.partition(".")[2]) for name in quantities]
    for point in panel.points:
        colour = panel.styles.colour(panel.line_name(point))
        masses = np.array([point.mean(name) for name in quantities], dtype=float)
        panel.axes.plot(degrees, masses, color=colour, marker="o", markersize=3)
        theory = np.array([point.of_the_interpolator(name) or None for name in quantities], dtype=float)
        if not np.isnan(theory).all():
            panel.axes.plot(degrees, theory, color=colour, **panel.styles.key("min-degree interpolator"))
    panel.axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.finish("degree", "mass", yscale="log")
    if panel.axes.get_yscale() == "log":
        panel.axes.set_ylim(bottom=max(panel.axes.get_ylim()[0], _LEAST_MASS))
    elif largest := max((point.mean(name) or 0 for point in panel.points for name in quantities), default=0):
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
    return families.pop().replace("_", " ") if len(families) == 1 else ""


DRAW: dict[str, Callable[[Panel], None]] = {"final": _final, "history": _history, "profile": _profile}
