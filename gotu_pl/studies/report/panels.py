"""What each kind of a study's figure shows, in one panel."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.patches import Rectangle
from matplotlib.transforms import ScaledTranslation

from gotu_pl.drawing.labels import criterion_name
from gotu_pl.drawing.legend import INTERPOLATOR, LOWER_BOUND, SQUARE, TARGET, Style
from gotu_pl.drawing.plot import Plot, scale_for, whole_ticks
from gotu_pl.runs.findings import has_many_classes, nearest_rivals, rival_distances
from gotu_pl.runs.metrics_file import Row
from gotu_pl.studies.analysis.claims import expected_at
from gotu_pl.studies.analysis.power_laws import fit_along
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.report.power_laws import legend_entry
from gotu_pl.studies.spec.quantities import cannot_be_negative, heading, metrics_column, within_range
from gotu_pl.studies.spec.schema import FigureSpec, as_numbers
from gotu_pl.studies.spec.study import axis_name, matches, point_name

_MOST_STEPS_DRAWN = 400
_SEEDS_ASIDE = 0.06  # inches
_DIGIT_WIDTH = 0.03  # of a panel's width
_LEAST_MASS = 1e-6
_SHADED_DISTANCES, _DARK_BELOW = (1e-3, 10), 0.03
# For values that are not joined by a line.
_POINT_MARKS: dict[str, Style] = {
    INTERPOLATOR: {"linestyle": "", "marker": "_", "markersize": 12},
    TARGET: {"linestyle": "", "marker": "*", "markersize": 9, "markerfacecolor": "none"},
}


@dataclass(frozen=True)
class Panel:
    """Some points of a study's grid, drawn as `spec` says. The grid's `line_axes` tell one line from another."""

    plot: Plot
    results: Results
    spec: FigureSpec
    points: Sequence[PointResult]
    line_axes: Sequence[str]

    def draw(self) -> None:
        """Draw the panel, or leave it empty if no run has numbers for it."""
        usual_scale = "log" if self.spec.kind == "profile" or self.spec.fit else "linear"
        self.plot.axes.set_yscale(self.spec.yscale or usual_scale)
        kinds = {
            "final": self._final,
            "history": self._history,
            "profile": self._profile,
            "length": self._length,
            "rivals": self._rivals,
        }
        kinds[self.spec.kind]()

    def _final(self) -> None:
        """Each quantity at the end of training, against an axis of the grid that has numbers or named cases."""
        axes, x = self.plot.axes, self.spec.x or ""
        quantities = self.results.members(self.spec.y or self.results.columns[:1])
        labels = list(dict.fromkeys(point.labels.get(x, "") for point in self.points))
        numbers = as_numbers(labels)
        places = dict(zip(labels, numbers or range(len(labels)), strict=True))
        lines = defaultdict(list)
        for point in sorted(self.points, key=lambda point: places[point.labels.get(x, "")]):
            for quantity in quantities:
                lines[self._line_name(point, quantity, quantities), quantity].append(point)
        for index, ((name, quantity), points) in enumerate(lines.items()):
            shift = 0 if numbers else 0.6 * ((index + 0.5) / len(lines) - 0.5)  # side by side at a named case
            xs = [places[point.labels.get(x, "")] + shift for point in points]
            colour = self.plot.legend.colour(name)
            self._final_means(quantity, points, xs, colour, joined=bool(numbers) and not self.spec.fit)
            self._final_references(quantity, points, xs, colour, joined=bool(numbers))
            if self.spec.fit:
                self._power_law(quantity, points, name)
        if not numbers:
            self._label(axis_name(x), quantities, "linear")
            slanted: Style = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 36 else {}
            axes.set_xticks(range(len(labels)), labels, **slanted)
            axes.set_xlim(-0.5, len(labels) - 0.5)
            return
        self._label(axis_name(x), quantities, self.spec.xscale or ("log" if self.spec.fit else scale_for(numbers)))
        if axes.get_xscale() == "log" and min(numbers) <= 0:
            axes.set_xscale("symlog", linthresh=min(map(abs, filter(None, numbers)), default=1))
        if len(labels) <= 6 or axes.get_xscale() == "symlog":
            gaps = np.diff(axes.xaxis.get_transform().transform(np.sort(numbers)))
            crowded = (gaps < _DIGIT_WIDTH * max(map(len, labels)) * gaps.sum()).any()
            axes.set_xticks(numbers, labels, rotation=90 * crowded)

    def _final_means(
        self, quantity: str, points: Sequence[PointResult], xs: Sequence[float], colour: Any, *, joined: bool
    ) -> None:
        """The means that a claim would take, with their 95% intervals, and the single seeds beside them."""
        axes = self.plot.axes
        statistics = [point.statistic(quantity, judged=True) for point in points]
        means = np.array([each.mean if each and not each.too_few else math.nan for each in statistics])
        if not np.isnan(means).all():
            errors = np.array([(each and each.ci95) or 0 for each in statistics])
            self.plot.line(xs, means, colour, linestyle="-" if joined else "", marker="o", markersize=4)
            axes.vlines(xs, *within_range(quantity, means - errors, means + errors), [colour], linewidth=0.8)
        aside = axes.transData + ScaledTranslation(_SEEDS_ASIDE, 0, axes.figure.dpi_scale_trans)
        for x, point, mean in zip(xs, points, means, strict=True):
            self._single_seeds(point, {x: quantity}, colour, has_mean=not math.isnan(mean), transform=aside)
            if not point.counted:
                style = self.plot.legend.mark("no run counts")
                axes.plot([x], [0.97], color=colour, transform=axes.get_xaxis_transform(), **style)

    def _final_references(
        self, quantity: str, points: Sequence[PointResult], xs: Sequence[float], colour: Any, *, joined: bool
    ) -> None:
        """What the interpolator, the target and the paper have, and the quantity `beside`."""
        references = {
            INTERPOLATOR: [point.of_the_interpolator(quantity) for point in points],
            TARGET: [point.of_the_target(quantity) for point in points],
            "paper": [self._in_the_paper(point, quantity) for point in points],
        }
        for name, values in references.items():
            if _has_any(values):
                # A leakage is 0 for the interpolator and 1 for the target, whichever line it stands beside.
                shade = "0.3" if quantity == "leakage" and name != "paper" else colour
                style = self.plot.legend.mark(name, None if joined else _POINT_MARKS.get(name))
                self.plot.reference(xs, values, shade, **style)
        if self.spec.beside and _has_any(values := [point.mean(self.spec.beside) for point in points]):
            style = {"linestyle": "-." if joined else "", "linewidth": 1.2, "marker": "+", "markersize": 9}
            self.plot.line(xs, values, colour, **self.plot.legend.mark(heading(self.spec.beside), style))

    def _power_law(self, quantity: str, points: Sequence[PointResult], name: str) -> None:
        """The fitted line, between the first and the last point that it rests on."""
        fit, colour = fit_along(points, self.spec.x or "", quantity), self.plot.legend.colour(name)
        panel = point_name({axis: points[0].labels[axis] for axis in (self.spec.rows, self.spec.columns) if axis})
        entry = ": ".join(filter(None, [panel, name, legend_entry(fit)]))
        style = self.plot.legend.mark(entry, {"color": colour, "linewidth": 1.2 if fit.law else 0})
        if fit.law:
            xs = np.geomspace(float(fit.used[0]), float(fit.used[-1]))
            self.plot.axes.plot(xs, fit.law.factor * xs**fit.law.exponent, **style)

    def _in_the_paper(self, point: PointResult, quantity: str) -> float | None:
        """The number that a claim quotes from the paper for this point, if one does."""
        for claim in self.results.presentation.claims:
            quoted = claim.whose == "paper" and not isinstance(claim.value, str | None)
            if quoted and claim.quantity == quantity and matches(point.labels, claim.where):
                return expected_at(claim, point)["value"]
        return None

    def _history(self) -> None:
        """Each quantity over the steps, with a band of one standard deviation. An ended run keeps its last value."""
        plot, quantities = self.plot, self.results.members(self.spec.y or ["coefficients"])
        lines = []
        for point in self.points:
            histories = [(run, run.history()) for run in point.counted]
            for quantity in quantities:
                curves = [(run, curve) for run, rows in histories if (curve := _curve(rows, quantity)).size]
                if not curves:
                    continue
                colour = plot.legend.colour(self._line_name(point, quantity, quantities))
                steps = np.unique(np.concatenate([curve[0] for _, curve in curves]))
                steps = steps[np.linspace(0, len(steps) - 1, min(len(steps), _MOST_STEPS_DRAWN)).astype(int)]
                values = np.array([np.interp(steps, *curve) for _, curve in curves])
                mean, deviation = values.mean(0), values.std(0, ddof=min(1, len(values) - 1))
                plot.line(steps, mean, colour, marker="." if len(steps) < 3 else None)
                for seed in values if len(values) > 1 else ():
                    plot.line(steps, seed, colour, **plot.legend.mark("single seeds", {"linewidth": 0.4, "alpha": 0.5}))
                for curve in (curve for run, curve in curves if run.is_unfit_for(quantity)):
                    plot.line(curve[0, -1:], curve[1, -1:], colour, **plot.legend.mark("not fitted"))
                positive = self.spec.yscale == "log" or cannot_be_negative(quantity)
                low = np.maximum(mean - deviation, values.min(0)) if positive else mean - deviation
                plot.band(steps, low, mean + deviation, colour)
                lines.append((point, quantity, colour))
        plot.levels(INTERPOLATOR, [(point.of_the_interpolator(quantity), colour) for point, quantity, colour in lines])
        plot.levels(TARGET, [(point.of_the_target(quantity), colour) for point, quantity, colour in lines])
        whole_ticks(plot.axes.xaxis)
        self._label("step", quantities, self.spec.xscale)

    def _profile(self) -> None:
        """The mass at each degree."""
        plot, masses = self.plot, self.results.members(["mass_by_degree"])
        degrees, largest = [int(name.partition(".")[2]) for name in masses], 0.0
        plot.floor = _LEAST_MASS
        for point in self.points:
            colour, means = plot.legend.colour(self._line_name(point)), [point.mean(name) for name in masses]
            plot.line(degrees, means, colour, marker="o", markersize=3)
            self._single_seeds(point, dict(zip(degrees, masses, strict=True)), colour)
            if any(interpolator := [point.of_the_interpolator(name) or None for name in masses]):
                plot.reference(degrees, interpolator, colour, **plot.legend.mark(INTERPOLATOR))
            if any(target := [point.of_the_target(name) or None for name in masses]):
                plot.reference(degrees, target, "0.2", **plot.legend.mark(TARGET, _POINT_MARKS[TARGET]))
            largest = max([largest, *filter(None, means + target)])
        if self.spec.yscale == "linear" and largest:
            plot.axes.set_ylim(0, 1.1 * largest)  # on a Hamming ball the interpolator's masses are in the millions
        whole_ticks(plot.axes.xaxis)
        self._label("degree", masses, self.spec.xscale)

    def _length(self) -> None:
        """Each quantity against the length. The lengths that every run trained on are shaded."""
        measured = [found for point in self.points for run in point.counted if (found := run.summary["by_length"])]
        if not (lengths := sorted({int(length) for by_length in measured for length in by_length})):
            return
        quantities = self.spec.y or ["accuracy.full"]
        # Each line is thinner than the one below it, since several often share the accuracy 1.
        widths = np.linspace(min(4.5, 0.5 + 0.8 * len(self.points)), 1.3, len(self.points))
        for point, width in zip(self.points, widths, strict=True):
            for quantity in quantities:
                names = {length: f"by_length.{length}.{quantity}" for length in lengths}
                means = {length: mean for length, name in names.items() if (mean := point.mean(name)) is not None}
                colour = self.plot.legend.colour(self._line_name(point, quantity, quantities))
                self.plot.line(list(means), list(means.values()), colour, marker="." * (len(means) < 3), lw=width)
                self._single_seeds(point, names, colour)
        trained = [n for n in lengths if all(by_length.get(str(n), {}).get("trained") for by_length in measured)]
        self.plot.lengths(lengths, trained, of_accuracy=all(name.startswith("accuracy") for name in quantities))
        self._label("length", quantities, self.spec.xscale)

    def _rivals(self) -> None:
        """A heat map, with a row for each point and a column for each predictor. The nearest ones have a frame."""
        axes, summaries = self.plot.axes, [[run.summary for run in point.counted] for point in self.points]
        rows = [rival_distances(seeds) for seeds in summaries]
        if not any(rows):
            return
        asked = {name for seeds in summaries for summary in seeds for name in summary.get("rivals") or ()}
        names = sorted(asked, key=lambda name: (np.median([row.get(name, np.inf) for row in rows]), name))
        distances = np.array([[row.get(name, np.nan) for name in names] for row in rows])
        norm = LogNorm(*_SHADED_DISTANCES)
        shades = axes.imshow(distances.clip(*_SHADED_DISTANCES), norm=norm, cmap="YlGnBu_r", aspect="auto")
        label = "mean squared distance from the model on the unseen set"
        if any(map(has_many_classes, summaries)):
            label = "distance from the model on the unseen set (for classes, the share that differs)"
        axes.figure.colorbar(shades, ax=axes, extend="both", format="{x:g}", label=label, aspect=40)
        for (row, column), distance in np.ndenumerate(distances):
            text = "–" if np.isnan(distance) else f"{distance:.0f}" if 10 <= distance < 1e4 else f"{distance:.2g}"
            colour = "white" if distance < _DARK_BELOW else "black"
            axes.text(column, row, text, ha="center", va="center", size=7, color=colour)
        labels = []
        for row, point in enumerate(self.points):
            for column in map(names.index, nearest_rivals(summaries[row])):
                axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, edgecolor="C3", linewidth=1.5))
            labels.append(self._line_name(point) + " (not fitted)" * any(run.fitted is False for run in point.counted))
        self.plot.legend.mark("the least", SQUARE | {"color": "C3", "markerfacecolor": "none"})
        axes.set_xticks(range(len(names)), names, rotation=35, ha="right")
        axes.set_yticks(range(len(labels)), labels)

    def _single_seeds(
        self, point: PointResult, quantities: Mapping[Any, str], colour: Any, *, has_mean: bool = True, **style: Any
    ) -> None:
        """Dots for each seed's quantities, by their places along x. An unfitted or cut-off seed has its own mark."""
        mean_shows_all = has_mean and len(point.counted) == 1
        for run in point.counted:
            values = [run.values.get(quantity) for quantity in quantities.values()]
            if not _has_any(values):
                continue
            if any(map(run.is_unfit_for, quantities.values())):
                mark = "not fitted"
            elif any(map(run.is_censored, quantities.values())):
                mark = LOWER_BOUND
            elif mean_shows_all:
                continue
            else:
                mark = "single seeds"
            self.plot.line(list(quantities), values, colour, **self.plot.legend.mark(mark), **style)

    def _line_name(self, point: PointResult, quantity: str = "", among: Sequence[str] = ()) -> str:
        """What the legend calls a line. The quantity is named only where it is one among several."""
        place = point_name({axis: point.labels[axis] for axis in self.line_axes})
        return ", ".join(filter(None, [place, heading(quantity) if len(among) > 1 else ""]))

    def _label(self, xlabel: str, quantities: Sequence[str], xscale: str | None) -> None:
        """Scale and name the axes. One of quantities that cannot be negative has no tick below 0."""
        axes = self.plot.axes
        if xscale:
            axes.set_xscale(xscale)
        if axes.get_yscale() == "linear" and all(map(cannot_be_negative, quantities)):
            low, high = axes.get_ylim()
            axes.set_ylim(max(low, -0.02 * high), high)
        ylabel = _common_heading(quantities)
        if list(quantities) == ["loss.criterion"]:
            runs = (run for point in self.points for run in point.counted if "loss.criterion" in run.values)
            ylabel = " or ".join(sorted({criterion_name(run.summary) for run in runs})).replace("the ", "")
        self.plot.label(xlabel, ylabel)


def _has_any(values: Sequence[float | None]) -> bool:
    return any(value is not None for value in values)


def _curve(rows: Sequence[Row], quantity: str) -> Any:
    """The steps and the finite values of a quantity, as an array (2, n)."""
    column = metrics_column(quantity)
    return np.array([(row["step"], row[column]) for row in rows if math.isfinite(row.get(column, math.nan))]).T


def _common_heading(quantities: Sequence[str]) -> str:
    """What to call an axis that these quantities share."""
    families = {name.partition(".")[0] for name in quantities}
    if families == {"coefficients"}:
        return f"coefficient of {heading(quantities[0])}" if len(quantities) == 1 else "coefficient"
    if len(quantities) == 1:
        return heading(quantities[0])
    if len(stems := {heading(name).partition("/")[0] for name in quantities}) == 1:
        return stems.pop().replace("_", " ")
    return families.pop().replace("_", " ") if len(families) == 1 else ""
