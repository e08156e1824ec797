"""A run's figures, from its metrics and summary alone."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import LogFormatter, MaxNLocator
from typing_extensions import override

from gotu_pl.errors import InputError
from gotu_pl.runs.atomic import replacing
from gotu_pl.runs.by_length import draw_profiles, draw_scores, length_figure
from gotu_pl.runs.drawing import BELOW, COLOURS, TARGET, caption, drawing, mark_below
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.labels import short_monomial
from gotu_pl.runs.metrics_file import Row, coefficient_column, mass_column, weight_column

Summary = Mapping[str, Any]
_Series = tuple[list[float], list[float]]

_LOSS_COLOURS = {
    "train": "0.55",
    "seen": "C0",
    "unseen": "C3",
    "full": "C2",
    "symmetry": "C4",
    "criterion": "C1",
    "regularizer": "C5",
    "auxiliary": "C6",
}
_MOST_IN_LEGEND = 20
_LETTERS_IN_A_TITLE = 115
_LARGEST_DRAWN = 1e30
_WIDEST_LINEAR = 10
_SHADED = 0.01, 3  # a loss of 1 is chance, on labels of ±1
_DASHED: dict[str, Any] = {"linestyle": "--", "linewidth": 0.9}


def draw_figures(folder: RunFolder, summary: Summary) -> list[Path]:
    """Draw each figure that the run has data for, and return their paths."""
    with drawing(str([summary.get("subject"), *summary.get("rivals", ())])):
        return _draw_each(folder, summary)


def _draw_each(folder: RunFolder, summary: Summary) -> list[Path]:
    rows, drawn = folder.metrics.read(), []
    for name, path in folder.figures.items():
        figure = Figure(figsize=(8, 4.2), dpi=130)
        axes = figure.subplots()
        _DRAW[name](axes, rows, summary)
        if axes.get_legend_handles_labels()[0]:
            _lay_out(figure, axes)
            figure = length_figure(summary) if name == "by_length" else figure
            _sign(figure, summary)
            with replacing(path) as draft:
                figure.savefig(draft, dpi="figure", pil_kwargs={"compress_level": 2})
            drawn.append(path)
    return drawn


def plot_panels(rows: Sequence[Row], summary: Summary | None) -> Figure:
    """The same figures, one below the other, in pyplot. A run without a summary has only its losses."""
    from matplotlib import pyplot  # it chooses a backend, which saving a file does not need

    def draw(name: str, axes: Axes) -> bool:
        _DRAW[name](axes, rows, summary or {})
        return bool(axes.get_legend_handles_labels()[0])

    names = [name for name in (_DRAW if summary else ["losses"]) if draw(name, Figure().subplots())]
    if not names:
        raise InputError("The run has logged nothing to plot yet.")
    with drawing(str([(summary or {}).get("subject"), *(summary or {}).get("rivals", ())])):
        figure, panels = pyplot.subplots(len(names), figsize=(8, 3 * len(names)), layout="constrained", squeeze=False)
        for name, axes in zip(names, panels.flat, strict=True):
            draw(name, axes)
            _style(axes)
        _sign(figure, summary or {})
    return figure


def _sign(figure: Figure, summary: Summary) -> None:
    """Name the model and the task, and say if the run is not plain GOTU."""
    if subject := summary.get("subject"):
        figure.suptitle(
            caption(subject, _LETTERS_IN_A_TITLE), fontsize="small", y=None if figure.get_layout_engine() else 0.99
        )
    if found := summary.get("augmentation"):
        text = f"augmented: {found['unseen_share']:.1%} of training points were in the unseen set"
        figure.text(0.99, 0.01, text, ha="right", va="bottom", color="C3", fontsize="x-small")


def _style(axes: Axes) -> Legend:
    """Plain tick labels, since mathtext would cost more than a short run does, and the legend on the right."""
    axes.spines[["top", "right"]].set_visible(False)
    if axes.get_yscale() != "linear":
        axes.yaxis.set_major_formatter("{x:g}")
    if axes.get_yscale() == "log":
        axes.yaxis.set_minor_formatter(_MinorLabels())
    return axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize="small")


def _lay_out(figure: Figure, axes: Axes) -> None:
    """Fixed places, since automatic layout is slow too."""
    legend = _style(axes)
    legend_share = min(legend.get_window_extent().width / figure.bbox.width, 0.5)
    has_top_axis = any(child.get_xlabel() for child in axes.child_axes)
    axes.set_title(axes.get_title(), fontsize="small", y=1.14 if has_top_axis else 1)
    headings = has_top_axis + bool(axes.get_title())
    figure.subplots_adjust(left=0.11, bottom=0.12, right=0.97 - legend_share, top=(0.91, 0.83, 0.78)[headings])
    box = axes.get_position()
    axes.xaxis.set_label_coords(box.x0 + box.width / 2, 0.055, figure.transFigure)
    axes.yaxis.set_label_coords(0.03, box.y0 + box.height / 2, figure.transFigure)


class _MinorLabels(LogFormatter):
    """Numbers between the powers of ten, on an axis that spans too few of those."""

    @override
    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}"


def _losses(axes: Axes, rows: Sequence[Row], summary: Summary) -> None:
    everything_seen = any("loss/full" in row and "loss/unseen" not in row for row in rows)
    for region, colour in _LOSS_COLOURS.items():
        steps, values = _series(rows, f"loss/{region}")
        if steps and not (region == "seen" and everything_seen):
            above = [value if value > 0 else math.nan for value in values]
            axes.plot(steps, above, color=colour, label=region, marker="." if len(steps) < 3 else None)
            _mark_zeros(axes, steps, values, colour)
    axes.set(xlabel="step", ylabel="mean squared error")
    _mark_stages(axes, rows, summary)


def _mark_zeros(axes: Axes, places: Sequence[float], values: Sequence[float], colour: Any) -> None:
    """Make the y axis logarithmic, with a mark for each value that it cannot show."""
    if any(value > 0 for value in values):
        axes.set_yscale("log")
    if zeros := [place for place, value in zip(places, values, strict=True) if value <= 0]:
        mark_below(axes, zeros, colour, None if BELOW in axes.get_legend_handles_labels()[1] else BELOW)


def _coefficients(axes: Axes, rows: Sequence[Row], summary: Summary) -> None:
    predicted, target = map((summary["theory"] or {}).get, ("coefficients", "target_coefficients"))
    found = {name: value for name, value in (summary.get("coefficients") or {}).items() if value is not None}
    levels = []
    for place, (name, value) in enumerate(found.items()):
        colour, label = COLOURS[place % len(COLOURS)], short_monomial(name) if place < _MOST_IN_LEGEND else None
        _draw_part(axes, rows, name, colour, label, imaginary=False)
        if isinstance(value, list):
            _draw_part(axes, rows, name, colour, None, imaginary=True)
        if predicted is not None:
            real, imaginary = predicted[name] if isinstance(value, list) else (predicted[name], 0)
            for level, style in [(real, "--"), (imaginary, "-.")][: 2 if imaginary else 1]:
                axes.axhline(level, color=colour, linestyle=style, linewidth=_DASHED["linewidth"])
                levels.append(abs(level))
        if target is not None:
            axes.axhline(target[name][0] if isinstance(value, list) else target[name], color=colour, **TARGET)
    if any(isinstance(value, list) for value in found.values()):
        axes.plot([], [], color="0.3", label="imaginary part", linestyle=":")
    if levels:
        axes.plot([], [], color="0.3", label="min-degree interpolator", **_DASHED)
    if found and target:
        axes.plot([], [], color="0.3", label="target", **TARGET)
    if max(levels, default=0) > _WIDEST_LINEAR:
        axes.set_yscale("symlog", linthresh=1)
    axes.set(xlabel="step", ylabel="coefficient")
    _mark_stages(axes, rows, summary)


def _draw_part(axes: Axes, rows: Sequence[Row], name: str, colour: Any, label: str | None, *, imaginary: bool) -> None:
    steps, values = _series(rows, coefficient_column(name, imaginary=imaginary))
    axes.plot(steps, values, color=colour, label=label, linestyle=":" if imaginary else "-")
    _band(axes, (steps, values), _series(rows, coefficient_column(name, error=True, imaginary=imaginary)), colour)


def _band(axes: Axes, series: _Series, standard_errors: _Series, colour: Any) -> None:
    (steps, values), (error_steps, errors) = series, standard_errors
    if error_steps == steps:
        low, high = ([v + sign * 2 * e for v, e in zip(values, errors, strict=True)] for sign in (-1, 1))
        axes.fill_between(steps, low, high, color=colour, alpha=0.2, linewidth=0)


def _spectrum(axes: Axes, rows: Sequence[Row], summary: Summary) -> None:
    predicted, target = map((summary["theory"] or {}).get, ("mass_by_degree", "target_mass_by_degree"))
    degrees = sorted({int(column[5:]) for row in rows for column in row if column.startswith("mass/")})
    series = {degree: _series(rows, mass_column(degree)) for degree in degrees}
    largest = sorted(degrees, key=lambda degree: -max(series[degree][1], default=0))[:_MOST_IN_LEGEND]
    for colour, degree in zip(COLOURS, sorted(largest), strict=False):
        axes.plot(*series[degree], color=colour, label=f"degree {degree}")
        _band(axes, series[degree], _series(rows, mass_column(degree, error=True)), colour)
        for masses, style in ((predicted or [], _DASHED), (target or [], TARGET)):
            if degree < len(masses) and 0 < masses[degree] < _LARGEST_DRAWN:
                axes.axhline(masses[degree], color=colour, **style)
    for label, masses, style in (("min-degree interpolator", predicted, _DASHED), ("target", target, TARGET)):
        if degrees and masses:
            axes.plot([], [], color="0.3", label=label, **style)
    if "mass_by_degree" in summary["notes"]:
        axes.set_title("Only the degrees that the sample can resolve")
    axes.set_yscale("symlog", linthresh=1e-4)
    axes.set(xlabel="step", ylabel="mass")
    axes.set_ylim(bottom=0)
    _mark_stages(axes, rows, summary)


def _loss_by_weight(axes: Axes, rows: Sequence[Row], summary: Summary) -> None:
    if losses := {weight: loss for weight, loss in enumerate(summary["loss_by_weight"] or []) if loss is not None}:
        values = numpy.array([loss or math.nan for loss in losses.values()])
        errors = numpy.array([2 * (summary["standard_errors"]["loss_by_weight"][weight] or 0) for weight in losses])
        axes.errorbar(
            list(losses), values, (errors.clip(max=values), errors), marker=".", elinewidth=0.7, label="model"
        )
        _mark_zeros(axes, list(losses), list(losses.values()), "C0")
        axes.set(xlabel="Hamming weight", ylabel="mean squared error")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _front(axes: Axes, rows: Sequence[Row], summary: Summary) -> None:
    """A column for each stage, with the loss at each weight as it ended; and one for a cool-down, from the summary."""
    ends = [row for row in rows if weight_column(0) in row]
    if not ends or not (final := summary["loss_by_weight"]):
        return
    weights, steps = range(len(final)), [0, *(row["step"] for row in ends)]
    columns = [[row.get(weight_column(weight)) for weight in weights] for row in ends]
    if summary["steps"] > steps[-1]:
        steps, columns = [*steps, summary["steps"]], [*columns, final]
    losses = numpy.array(columns, dtype=float).T.clip(*_SHADED)
    shades = axes.pcolormesh(steps, numpy.arange(len(final) + 1) - 0.5, losses, norm=LogNorm(*_SHADED), cmap="YlGnBu")
    scale = axes.inset_axes((1.03, 0, 0.025, 0.8))
    axes.figure.colorbar(shades, scale, extend="both", format="{x:g}", label="mean squared error")
    if all("radius" in row for row in ends):
        radii = [row["radius"] + 0.5 for row in ends]
        axes.stairs(radii, steps[: len(ends) + 1], baseline=None, color="C3", linewidth=1.8, label="radius of the ball")
    else:
        axes.vlines(steps[1:-1], -0.5, len(final) - 0.5, color="C3", linewidth=0.7, label="a stage's end")
    axes.set(xlabel="step", ylabel="Hamming weight", ylim=(-0.5, len(final) - 0.5))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def _rivals(axes: Axes, rows: Sequence[Row], summary: Summary) -> None:
    """A row for each predictor, the nearest on top. Those that are tied share one."""
    found = {name: rival for name, rival in (summary.get("rivals") or {}).items() if rival}
    order = list(found)
    shown = [name for name in order if all(order.index(tie) > order.index(name) for tie in found[name]["tied_with"])]
    styles = {"distance": ("distance from the model", "o", "C0"), "unseen_loss": ("its own unseen loss", "|", "C3")}
    for score, (label, marker, colour) in styles.items():
        known = {place: name for place, name in enumerate(shown) if found[name][score] is not None}
        if known:
            values = numpy.array([found[name][score] for name in known.values()])
            errors = 2 * numpy.array([summary["standard_errors"]["rivals"][name][score] for name in known.values()])
            bars = numpy.minimum(errors, values), errors
            axes.errorbar(
                values, list(known), xerr=bars, fmt=marker, markersize=8, color=colour, label=label, clip_on=False
            )
    names = [" = ".join([name, *found[name]["tied_with"]]) for name in shown]
    for place, name in enumerate(names):  # inside the panel, since a name can be long
        axes.text(0.012, place - 0.2, name, transform=axes.get_yaxis_transform(), fontsize="small", parse_math=False)
        axes.axhline(place, color="0.88", linewidth=0.7, zorder=0)
    axes.set_xscale("symlog", linthresh=0.01)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="mean squared difference on the unseen set", yticks=[], ylim=(len(names) - 0.5, -0.8))
    axes.set_xlim(0, 2 * axes.get_xlim()[1])


def _series(rows: Sequence[Row], column: str) -> _Series:
    kept = [row for row in rows if column in row and abs(row[column]) < _LARGEST_DRAWN]
    return [row["step"] for row in kept], [row[column] for row in kept]


def _mark_stages(axes: Axes, rows: Sequence[Row], summary: Summary) -> None:
    """A line where each stage begins, with its radius above it where there is room."""
    staged: list[Row] = [{"step": 0}, *(row for row in rows if "stage" in row)]
    starts = [
        (before["step"], row.get("radius", row["stage"]))
        for before, row in pairwise(staged)
        if row["stage"] != before.get("stage")
    ]
    if not starts:
        return
    named: list[tuple[float, float]] = []
    for step, name in starts:
        axes.axvline(step, color="0.88", linewidth=0.7, zorder=0)
        if not named or step - named[-1][0] > 0.03 * rows[-1]["step"]:
            named.append((step, name))
    top, radius = axes.secondary_xaxis("top"), "longest length" if summary.get("by_length") else "radius"
    top.set_xticks([step for step, _ in named], [f"{name:g}" for _, name in named], fontsize="small")
    top.set_xlabel(radius if any("radius" in row for row in rows) else "stage")


_DRAW: dict[str, Callable[[Axes, Sequence[Row], Summary], None]] = {
    "losses": _losses,
    "coefficients": _coefficients,
    "spectrum": _spectrum,
    "loss_by_weight": _loss_by_weight,
    "front": _front,
    "by_length": draw_scores,
    "mass_by_length": draw_profiles,
    "rivals": _rivals,
}
