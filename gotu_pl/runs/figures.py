"""A run's figures, from its metrics and summary alone: as files, or as one figure in pyplot."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gotu_pl.drawing.labels import caption, subject_of
from gotu_pl.drawing.legend import Legend
from gotu_pl.drawing.plot import Plot
from gotu_pl.drawing.style import figure_style
from gotu_pl.errors import InputError
from gotu_pl.measure.shown import caveats
from gotu_pl.runs.atomic import replacing
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.metrics_file import Row
from gotu_pl.runs.panels import LOSS_COLOURS, PANELS, DrawPanel, Summary

_LETTERS_IN_A_TITLE = 110


def draw_figures(folder: RunFolder, summary: Summary) -> list[Path]:
    """Draw each figure that the run has data for, and return their paths."""
    rows, drawn = folder.metrics.read(), []
    with figure_style():
        for name, path in folder.figures.items():
            figure = Figure(figsize=(3 + 5 * len(PANELS[name]), 4.2), dpi=130)
            panels = [_draw(panel, figure.add_subplot(), rows, summary) for panel in PANELS[name]]
            if all(panels):
                _place_side_by_side(figure)
                _add_captions(figure, summary)
                with replacing(path) as draft:
                    figure.savefig(draft, dpi="figure", pil_kwargs={"compress_level": 2})
                drawn.append(path)
    return drawn


def plot_panels(rows: Sequence[Row], summary: Summary | None) -> Figure:
    """The same figures, one below the other, in pyplot. A run without a summary has only its losses."""
    from matplotlib import pyplot  # it chooses a backend, which saving a file does not need

    panels = [panel for name in (PANELS if summary else ["losses"]) for panel in PANELS[name]]
    with figure_style():
        panels = [panel for panel in panels if _draw(panel, Figure().add_subplot(), rows, summary or {})]
        if not panels:
            raise InputError("The run has logged nothing to plot yet.")
        figure = pyplot.figure(figsize=(8, 3 * len(panels)), layout="constrained")
        for place, panel in enumerate(panels, 1):
            _draw(panel, figure.add_subplot(len(panels), 1, place), rows, summary or {})
        if summary:
            _add_captions(figure, summary)
    return figure


def _draw(panel: DrawPanel, axes: Axes, rows: Sequence[Row], summary: Summary) -> bool:
    """Draw the panel with its legend on the right, and say whether the run has data for it."""
    legend = Legend(dict(LOSS_COLOURS))
    panel(Plot(axes, legend), rows, summary)
    if axes.has_data():
        legend.draw(axes, loc="upper left", bbox_to_anchor=(1.01, 1), fontsize="small")
    return axes.has_data()


def _place_side_by_side(figure: Figure) -> None:
    """Give the panels fixed places, since automatic layout would take longer than a short run does."""
    width = 1 / len(figure.axes)
    for place, axes in enumerate(figure.axes):
        legend = axes.get_legend()
        assert legend is not None
        legend_width = min(legend.get_window_extent().width / figure.bbox.width, width / 2)
        has_top_axis = any(child.get_xlabel() for child in axes.child_axes)
        axes.set_title(axes.get_title(), y=1.14 if has_top_axis else 1)
        height = (0.79, 0.71, 0.66)[has_top_axis + bool(axes.get_title())]
        axes.set_position(((place + 0.11) * width, 0.12, 0.86 * width - legend_width, height))
        box = axes.get_position()
        axes.xaxis.set_label_coords(box.x0 + box.width / 2, 0.055, figure.transFigure)
        axes.yaxis.set_label_coords((place + 0.03) * width, box.y0 + box.height / 2, figure.transFigure)


def _add_captions(figure: Figure, summary: Summary) -> None:
    """Name the model and the task, and say if the unseen set was not wholly unseen."""
    title = caption(subject_of(summary), _LETTERS_IN_A_TITLE)
    figure.suptitle(title, y=None if figure.get_layout_engine() else 0.99)
    if warning := " ".join(caveats(summary).values()):
        figure.text(0.99, 0.005, warning, ha="right", va="bottom", color="C3", fontsize="x-small", wrap=True)
