"""A run's figures, from its metrics and summary alone: as files, or as one figure in pyplot."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from gotu_pl.drawing.labels import subject_of
from gotu_pl.drawing.legend import Legend
from gotu_pl.drawing.plot import Plot
from gotu_pl.drawing.style import figure_style
from gotu_pl.drawing.titles import fit_title, shortened, subject_phrases, wrapped
from gotu_pl.errors import InputError
from gotu_pl.measure.shown import caveats
from gotu_pl.runs.atomic import replacing
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.metrics_file import Row
from gotu_pl.runs.panels import LOSS_COLOURS, PANELS, DrawPanel, Summary

# In inches: the room for the ticks and the name of y, for those of x, for a line of text, and for a colour bar.
_LEFT, _BELOW, _LINE, _COLOUR_BAR = 0.85, 0.5, 0.2, 0.95
_MARGIN = 0.1


def draw_figures(folder: RunFolder, summary: Summary) -> list[Path]:
    """Draw each figure that the run has data for, and return their paths."""
    rows, drawn = folder.metrics.read(), []
    with figure_style():
        for name, path in folder.figures.items():
            figure = Figure(figsize=(3 + 5 * len(PANELS[name]), 4.2), dpi=130)
            panels = [_draw(panel, figure.add_subplot(), rows, summary) for panel in PANELS[name]]
            if all(panels):
                _place_side_by_side(figure, _add_captions(figure, summary))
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
            foot = _add_captions(figure, summary) / figure.get_figheight()
            figure.set_layout_engine("constrained", rect=(0, foot, 1, 1 - foot))
    return figure


def _draw(panel: DrawPanel, axes: Axes, rows: Sequence[Row], summary: Summary) -> bool:
    """Draw the panel with its legend on the right, and say whether the run has data for it."""
    plot = Plot(axes, Legend(dict(LOSS_COLOURS)))
    panel(plot, rows, summary)
    if axes.has_data():
        plot.finish()
        plot.legend.draw(axes, loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0, fontsize="small")
    return axes.has_data()


def _place_side_by_side(figure: Figure, foot: float) -> None:
    """Give the panels fixed places above `foot` inches, since automatic layout takes longer than a short run does."""
    total_width, total_height = figure.get_size_inches()
    share, inches = total_width / len(figure.axes), figure.dpi_scale_trans
    for place, axes in enumerate(figure.axes):
        legend, has_top_axis = axes.get_legend(), any(child.get_xlabel() for child in axes.child_axes)
        has_colour_bar = len(axes.child_axes) > has_top_axis
        right = max(legend.get_window_extent().width / figure.dpi if legend else 0, _COLOUR_BAR * has_colour_bar)
        has_upright_ticks = axes.xaxis.get_major_ticks(1)[0].label1.get_rotation() > 0
        left, bottom = place * share + _LEFT, foot + _BELOW + _LINE * has_upright_ticks
        top = _LINE * (2 + 2 * has_top_axis + bool(title := axes.get_title()))
        width, height = share - _LEFT - min(right, share / 2) - 2 * _MARGIN, total_height - bottom - top
        axes.set_position(Bbox.from_bounds(left, bottom, width, height).transformed(inches - figure.transFigure))
        fit_title(axes.set_title("", y=1 + 2 * _LINE * has_top_axis / height), [title], width + _LEFT)
        axes.yaxis.label.set_text(wrapped(axes.yaxis.label, axes.get_ylabel(), height + _BELOW))
        axes.xaxis.set_label_coords(left + width / 2, foot + 1.2 * _LINE, inches)
        axes.yaxis.set_label_coords(left - _LEFT + 1.6 * _LINE, bottom + height / 2, inches)


def _add_captions(figure: Figure, summary: Summary) -> float:
    """Name the model and the task, and say at the foot if the unseen set was not wholly unseen.

    Returns:
        The height of that note, in inches.
    """
    width = figure.get_figwidth() - 2 * _MARGIN
    title = figure.suptitle("", y=None if figure.get_layout_engine() else 0.98)
    fit_title(title, list(map(shortened, subject_phrases(subject_of(summary)))), width)
    if not (warning := " ".join(caveats(summary).values())):
        return 0
    note = figure.text(0.99, 0.005, "", ha="right", va="bottom", color="C3", fontsize="x-small")
    note.set_text(wrapped(note, warning, width))
    return note.get_window_extent().height / figure.dpi + _MARGIN / 2
