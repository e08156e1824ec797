"""A panel of the kind `final`: quantities at the end of training, against an axis of numbers or of named cases."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gotu_pl.drawing.legend import INTERPOLATOR, LOWER_BOUND, NEUTRAL, STAR, TARGET, Style
from gotu_pl.drawing.mathematics import monomial, numeral
from gotu_pl.drawing.plot import scale_for, side_by_side
from gotu_pl.studies.analysis.claims import expected_at
from gotu_pl.studies.analysis.power_laws import fit_along
from gotu_pl.studies.analysis.results import PointResult
from gotu_pl.studies.report.layout import axis_words, place_words
from gotu_pl.studies.report.panel import Panel
from gotu_pl.studies.report.power_laws import legend_entry
from gotu_pl.studies.spec.quantities import heading, within_range
from gotu_pl.studies.spec.schema import as_numbers
from gotu_pl.studies.spec.study import matches

_MOST_LABELLED_SETTINGS = 6
_DOT: Style = {"marker": "o", "markersize": 4}
# For values that are not joined by a line.
_POINT_MARKS: dict[str, Style] = {INTERPOLATOR: {"linestyle": "", "marker": "_", "markersize": 12}, TARGET: STAR}
_SCORES = {INTERPOLATOR: PointResult.of_the_interpolator, TARGET: PointResult.of_the_target}


class Series(NamedTuple):
    """One quantity at some points, with their places along x."""

    name: str
    colour: Any
    quantity: str
    points: Sequence[PointResult]
    xs: Sequence[float]


def draw_final(panel: Panel) -> None:
    """Draw the means of each line, and what they are compared with."""
    spec, x = panel.spec, panel.spec.x or ""
    quantities = panel.results.members(spec.y or panel.results.columns[:1])
    labels = list(dict.fromkeys(point.labels.get(x, "") for point in panel.points))
    numbers = as_numbers(labels)
    places = dict(zip(labels, numbers or range(len(labels)), strict=True))
    lines = defaultdict(list)
    for point in sorted(panel.points, key=lambda point: places[point.labels.get(x, "")]):
        for quantity in quantities:
            lines[panel.line_name(point, quantity, quantities), quantity].append(point)
    all_series = []
    for ((name, quantity), points), shift in zip(lines.items(), side_by_side(len(lines)), strict=True):
        xs = [places[point.labels.get(x, "")] + (0 if numbers else shift) for point in points]
        all_series.append(Series(name, panel.plot.legend.colour(name, listed=not spec.fit), quantity, points, xs))
    for series in all_series:
        draw_means(panel, series, joined=bool(numbers) and not spec.fit)
        _paper_and_beside(panel, series, joined=bool(numbers))
        if spec.fit:
            _power_law(panel, series)
    for name in _SCORES:
        _theory(panel, name, all_series, joined=bool(numbers))
    if numbers:
        panel.label(axis_words(x), quantities, spec.xscale or ("log" if spec.fit else scale_for(numbers)))
        _tick_the_settings(panel, numbers, labels)
    else:
        panel.label(axis_words(x), quantities, "linear")
        panel.plot.axes.set_xticks(range(len(labels)), list(map(spec.renamed, labels)))
        panel.plot.axes.set_xlim(-0.5, len(labels) - 0.5)


def draw_means(panel: Panel, series: Series, *, joined: bool) -> None:
    """The means that a claim would take, with their 95% intervals, and the single seeds beside them."""
    plot, (_, colour, quantity, points, xs) = panel.plot, series
    statistics = [point.statistic(quantity, judged=True) for point in points]
    means = np.array([each.mean if each and not each.too_few else math.nan for each in statistics])
    if not np.isnan(means).all():
        errors = np.array([(each and each.ci95) or 0 for each in statistics])
        plot.curve(xs, means, colour, linestyle="-" if joined else "", **_DOT)
        plot.axes.vlines(xs, *within_range(quantity, means - errors, means + errors), [colour], linewidth=0.8)
    for x, point, mean in zip(xs, points, means, strict=True):
        panel.single_seeds(point, {x: quantity}, colour, has_mean=not math.isnan(mean), transform=panel.aside)
        if any(run.is_censored(quantity) for run in point.counted):
            plot.reference([x], [mean], colour, **plot.legend.mark(LOWER_BOUND))
        if not point.counted:
            style = plot.legend.mark("no run counts")
            plot.axes.plot([x], [0.97], color=colour, transform=plot.axes.get_xaxis_transform(), **style)


def _theory(panel: Panel, name: str, all_series: Sequence[Series], *, joined: bool) -> None:
    """The interpolator's or the target's scores: lines along an axis of numbers, and otherwise marks."""
    plot, references = panel.plot, []
    for _, colour, quantity, points, xs in all_series:
        scores = [_SCORES[name](point, quantity) for point in points]
        if joined and sum(score is not None for score in scores) > 1:
            references.append((xs, scores, colour))
        elif any(score is not None for score in scores):
            plot.reference(xs, scores, NEUTRAL, **plot.legend.mark(name, _POINT_MARKS[name]))
    levels = {score for _, scores, _ in references for score in scores}
    if len(levels) == 1:
        plot.levels(name, [(levels.pop(), NEUTRAL)])
    else:
        plot.references(name, references)


def _paper_and_beside(panel: Panel, series: Series, *, joined: bool) -> None:
    plot, beside = panel.plot, panel.spec.beside
    quoted = [_in_the_paper(panel, point, series.quantity) for point in series.points]
    if any(value is not None for value in quoted):
        plot.reference(series.xs, quoted, series.colour, **plot.legend.mark("paper"))
    values = [point.mean(beside) for point in series.points] if beside else []
    if beside and any(value is not None for value in values):
        style = {"linestyle": "-." if joined else "", "linewidth": 1.0, "marker": "+", "markersize": 9}
        plot.line(series.xs, values, series.colour, **plot.legend.mark(heading(beside, monomial), style))


def _in_the_paper(panel: Panel, point: PointResult, quantity: str) -> float | None:
    """The number that a claim quotes from the paper for this point, if one does."""
    for claim in panel.results.presentation.claims:
        quoted = claim.whose == "paper" and not isinstance(claim.value, str | None)
        if quoted and claim.quantity == quantity and matches(point.labels, claim.where):
            return expected_at(claim, point)["value"]
    return None


def _power_law(panel: Panel, series: Series) -> None:
    """The fitted line, between the first and the last point that it rests on. Its entry stands for the series."""
    spec, labels = panel.spec, series.points[0].labels
    fit = fit_along(series.points, spec.x or "", series.quantity)
    place = place_words({axis: labels[axis] for axis in (spec.rows, spec.columns) if axis}, spec)
    entry = ": ".join(filter(None, [place, series.name, legend_entry(fit)]))
    panel.plot.legend.key(entry, _DOT | {"color": series.colour, "linestyle": "-" if fit.law else ""})
    if fit.law:
        xs = np.geomspace(float(fit.used[0]), float(fit.used[-1]))
        panel.plot.curve(xs, fit.law.factor * xs**fit.law.exponent, series.colour)


def _tick_the_settings(panel: Panel, numbers: Sequence[float], labels: Sequence[str]) -> None:
    """Put a tick at each setting if there are few. A logarithmic axis keeps a setting of 0."""
    axes = panel.plot.axes
    if axes.get_xscale() == "log" and min(numbers) <= 0:
        axes.set_xscale("symlog", linthresh=min(map(abs, filter(None, numbers)), default=1))
    if len(labels) <= _MOST_LABELLED_SETTINGS or axes.get_xscale() == "symlog":
        axes.set_xticks(numbers, list(map(numeral, labels)))
