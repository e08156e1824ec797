"""A study's figures: a grid of panels with one legend, as PNG and PDF."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gotu_pl.runs.atomic import replacing
from gotu_pl.runs.drawing import caption, drawing
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.by_length import length_panel
from gotu_pl.studies.heat_map import heat_map
from gotu_pl.studies.panels import DRAW, Panel
from gotu_pl.studies.spec.schema import FigureSpec
from gotu_pl.studies.spec.study import point_name
from gotu_pl.studies.styles import Styles, colours_of_models

_DRAW = DRAW | {"rivals": heat_map, "length": length_panel}
_LETTERS_AN_INCH = 12
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def draw_figures(results: Results) -> list[Path]:
    """Draw each figure that some run has numbers for, remove those of earlier reports, and return the PNG files."""
    for stale in results.folder.path.glob("figure*.p[nd][gf]"):
        if stale.stem.removeprefix("figure").isdigit():
            stale.unlink()
    drawn, colours = [], colours_of_models(results)
    text = json.dumps([results.manifest, [run.summary.get("subject") for run in results.runs]], ensure_ascii=False)
    for place, spec in enumerate(results.presentation.figure or _usual(results), 1):
        with drawing(text), matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
            if (figure := _figure(results, spec, Styles(colours))) is not None:
                drawn.append(results.folder.path / f"figure{place}.png")
                for path in (drawn[-1], drawn[-1].with_suffix(".pdf")):
                    with replacing(path) as draft:
                        figure.savefig(draft, dpi=150)
    return drawn


def _usual(results: Results) -> list[FigureSpec]:
    loss = "loss.unseen" if "loss.unseen" in results.quantities else "loss.full"
    shown = results.presentation.table[:1] or [name for name in ("leakage", loss) if name in results.quantities]
    history = FigureSpec(kind="history", y=["loss.train"], yscale="log")
    return [*(FigureSpec(y=[name]) for name in shown), history, FigureSpec(kind="rivals"), FigureSpec(kind="length")]


def _figure(results: Results, spec: FigureSpec, styles: Styles) -> Figure | None:
    points = results.chosen(spec.where)
    if not any(point.counted for point in points):
        return None
    varying = [axis for axis in results.axes if len({point.labels[axis] for point in points}) > 1]
    free = [axis for axis in varying if axis not in (spec.x, spec.rows, spec.columns)]
    x = spec.x or (free.pop() if spec.kind == "final" and free else None)
    rows, columns = _along(spec.rows, points), _along(spec.columns, points)
    size = (2.2 + max(4.3, 3.1 * len(columns)), 0.9 + 2.8 * len(rows))
    if spec.kind == "rivals":
        size = 9.5 * len(columns), 1.6 * len(rows) + max(2, 0.21 * len(points) / len(columns))
    figure, shared = Figure(figsize=size, layout="constrained"), _subject(points)
    by_panel = len(rows) * len(columns) > 1 and " to " in _seeds(points)
    title = caption(shared, int(_LETTERS_AN_INCH * size[0])), "" if by_panel else _seeds(points)
    figure.suptitle("; ".join(filter(None, title)), size=9)
    grid = figure.subplots(len(rows), len(columns), squeeze=False)
    for row, row_labels in zip(grid, rows, strict=True):
        for axes, column_labels in zip(row, columns, strict=True):
            labels = row_labels | column_labels
            if inside := [point for point in points if labels.items() <= point.labels.items()]:
                own = {key: text for key, text in _subject(inside).items() if key not in shared}
                width = int(_LETTERS_AN_INCH * (size[0] - 2.2) / len(columns))
                name = "; ".join(filter(None, [point_name(labels), _seeds(inside) if by_panel else ""]))
                axes.set_title("\n".join(filter(None, [name, _unsaid(own, labels, width)])))
                _DRAW[spec.kind](Panel(axes, results, spec, inside, x, free, styles))
            else:
                axes.set_axis_off()
    if not any(axes.has_data() for axes in figure.axes):
        return None
    _add_legend(figure, list(styles.legend.items()))
    return figure


def _seeds(points: Sequence[PointResult]) -> str:
    counts = [len(point.counted) for point in points if point.counted] or [0]
    least, most = min(counts), max(counts)
    return f"{least} to {most} seeds" if least < most else f"{most} seed{'s' * (most != 1)}"


def _subject(points: Sequence[PointResult]) -> dict[str, str]:
    """What the runs of these points have in common, of their model and task."""
    first, *others = [run.summary.get("subject", {}) for point in points for run in point.counted] or [{}]
    return {key: text for key, text in first.items() if all(other.get(key) == text for other in others)}


def _unsaid(subject: Mapping[str, str], labels: Mapping[str, str], width: int) -> str:
    """A caption, without the model if a label names it already."""
    said = {"".join(filter(str.isalnum, text.lower())) for text in labels.values()}
    return caption({key: text for key, text in subject.items() if text.lower() not in said}, width)


def _along(axis: str | None, points: Sequence[PointResult]) -> list[dict[str, str]]:
    return [{axis: text} for text in dict.fromkeys(point.labels[axis] for point in points)] if axis else [{}]


def _add_legend(figure: Figure, entries: Sequence[tuple[str, Line2D]]) -> None:
    if entries:
        names, handles = zip(*entries, strict=True)
        legend = figure.legend(handles, ["-"] * len(names), loc="outside right center", frameon=False)
        # matplotlib would drop a name that starts with _
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)
