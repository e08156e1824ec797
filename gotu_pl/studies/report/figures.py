"""A study's figures: each is a grid of panels with one legend, saved as PNG and PDF."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from gotu_pl.drawing.labels import caption, subject_of
from gotu_pl.drawing.legend import Legend
from gotu_pl.drawing.plot import Plot
from gotu_pl.drawing.style import figure_style
from gotu_pl.runs.atomic import replacing
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.report.panels import Panel
from gotu_pl.studies.report.verdicts import count_range
from gotu_pl.studies.spec.schema import FigureSpec
from gotu_pl.studies.spec.study import point_name

_LETTERS_AN_INCH = 12
_LEGEND_INCHES = 2.2


def draw_figures(results: Results) -> list[Path]:
    """Draw each figure that some run has numbers for, remove those of earlier reports, and return the PNG files."""
    for stale in results.folder.path.glob("figure*.p[nd][gf]"):
        if stale.stem.removeprefix("figure").isdigit():
            stale.unlink()
    drawn = []
    palette: dict[str, Any] = {}  # shared, so that a line has one colour in all figures
    with figure_style():
        for place, spec in enumerate(results.presentation.figure or _default_figures(results), 1):
            if (figure := make_figure(results, spec, Legend(palette))) is not None:
                drawn.append(results.folder.path / f"figure{place}.png")
                for path in (drawn[-1], drawn[-1].with_suffix(".pdf")):
                    with replacing(path) as draft:
                        figure.savefig(draft, dpi=150)
    return drawn


def make_figure(results: Results, spec: FigureSpec, legend: Legend) -> Figure | None:
    """The figure that `spec` describes, or None if no run has numbers for it."""
    points = results.chosen(spec.where)
    if not any(point.counted for point in points):
        return None
    varying = [axis for axis in results.axes if len({point.labels[axis] for point in points}) > 1]
    line_axes = [axis for axis in varying if axis not in (spec.x, spec.rows, spec.columns)]
    if spec.kind == "final" and spec.x is None and line_axes:
        spec = spec.model_copy(update={"x": line_axes.pop()})
    rows, columns = _labels_along(spec.rows, points), _labels_along(spec.columns, points)
    width, height = _LEGEND_INCHES + max(4.3, 3.1 * len(columns)), 0.9 + 2.8 * len(rows)
    if spec.kind == "rivals":
        width, height = 9.5 * len(columns), 1.6 * len(rows) + max(2, 0.21 * len(points) / len(columns))
    figure = Figure(figsize=(width, height), layout="constrained")
    # The figure's title says what all panels have in common, and a panel's title says the rest.
    common, seed_counts = _common_subject(points), {len(point.counted) for point in points if point.counted}
    seeds_by_panel = len(rows) * len(columns) > 1 and len(seed_counts) > 1
    title = [caption(common, int(_LETTERS_AN_INCH * width)), "" if seeds_by_panel else _seeds_text(points)]
    readouts = sorted({run.summary.get("readout") or "" for point in points for run in point.counted} - {""})
    if readouts and "readout" not in common:
        title.append(f"classifiers: {' or '.join(readouts)} readout")
    figure.suptitle("; ".join(filter(None, title)))
    panel_letters = int(_LETTERS_AN_INCH * (width - _LEGEND_INCHES) / len(columns))
    for place, labels in enumerate((row | column for row in rows for column in columns), 1):
        if inside := [point for point in points if labels.items() <= point.labels.items()]:
            axes = figure.add_subplot(len(rows), len(columns), place)
            name = "; ".join(filter(None, [point_name(labels), _seeds_text(inside) if seeds_by_panel else ""]))
            rest = caption(_not_yet_named(_common_subject(inside), common, labels), panel_letters)
            axes.set_title("\n".join(filter(None, [name, rest])))
            Panel(Plot(axes, legend), results, spec, inside, line_axes).draw()
    if not any(axes.has_data() for axes in figure.axes):
        return None
    legend.draw(figure, loc="outside right center")
    return figure


def _default_figures(results: Results) -> list[FigureSpec]:
    loss = "loss.unseen" if "loss.unseen" in results.quantities else "loss.full"
    shown = results.presentation.table[:1] or [name for name in ("leakage", loss) if name in results.quantities]
    minimized = (
        "loss.criterion" if all("loss.criterion" in run.values for run in results.runs if run.counts) else "loss.train"
    )
    history = FigureSpec(kind="history", y=[minimized], yscale="log")
    return [*(FigureSpec(y=[name]) for name in shown), history, FigureSpec(kind="rivals"), FigureSpec(kind="length")]


def _labels_along(axis: str | None, points: Sequence[PointResult]) -> list[dict[str, str]]:
    return [{axis: text} for text in dict.fromkeys(point.labels[axis] for point in points)] if axis else [{}]


def _seeds_text(points: Sequence[PointResult]) -> str:
    count = count_range([len(point.counted) for point in points if point.counted] or [0])
    return "1 seed" if count == "1" else f"{count} seeds"


def _common_subject(points: Sequence[PointResult]) -> dict[str, str]:
    """What the runs of these points have in common, of their model and task."""
    first, *others = [subject_of(run.summary) for point in points for run in point.counted] or [{}]
    return {key: text for key, text in first.items() if all(other.get(key) == text for other in others)}


def _not_yet_named(subject: Mapping[str, str], common: Mapping[str, str], labels: Mapping[str, str]) -> dict[str, str]:
    """A panel's subject, without what the figure's title or the panel's labels name already."""
    named = {"".join(filter(str.isalnum, text.lower())) for text in labels.values()}
    return {key: text for key, text in subject.items() if key not in common and text.lower() not in named}
