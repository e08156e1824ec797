"""A study's figures: each is a grid of panels with one legend below it, saved as PNG and PDF."""

import math
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from gotu_pl.drawing.legend import Legend
from gotu_pl.drawing.plot import Plot
from gotu_pl.drawing.style import figure_style
from gotu_pl.drawing.ticks import turn_crowded_labels
from gotu_pl.drawing.titles import fit_title, wrapped
from gotu_pl.runs.atomic import replacing
from gotu_pl.studies.analysis.results import Results
from gotu_pl.studies.report.captions import panel_phrases, title_phrases
from gotu_pl.studies.report.curve_panels import draw_history, draw_length, draw_profile
from gotu_pl.studies.report.final_panel import draw_final
from gotu_pl.studies.report.layout import Layout, figure_specs
from gotu_pl.studies.report.panel import Panel
from gotu_pl.studies.report.rivals_panel import draw_rivals
from gotu_pl.studies.spec.schema import FigureSpec

# The panels, by their row and column.
Plots = Mapping[tuple[int, int], Plot]

_KINDS: dict[str, Callable[[Panel], None]] = {
    "final": draw_final,
    "history": draw_history,
    "profile": draw_profile,
    "length": draw_length,
    "rivals": draw_rivals,
}
_DPI = 200
_MARGIN = 0.1  # inches
_MOST_LEGEND_COLUMNS = 8


def draw_figures(results: Results) -> list[Path]:
    """Draw each figure that some run has numbers for, remove those of earlier reports, and return the PNG files."""
    for stale in results.folder.path.glob("figure*.p[nd][gf]"):
        if stale.stem.removeprefix("figure").isdigit():
            stale.unlink()
    drawn = []
    # Figures whose lines lie along the same axes share a palette, so that a line has one colour in all of them.
    palettes: dict[tuple[str, ...], dict[str, Any]] = defaultdict(dict)
    with figure_style():
        for place, spec in enumerate(figure_specs(results), 1):
            palette = palettes[tuple(Layout.of(results, spec).line_axes)]
            if (figure := make_figure(results, spec, Legend(palette))) is not None:
                drawn.append(results.folder.path / f"figure{place}.png")
                for path in (drawn[-1], drawn[-1].with_suffix(".pdf")):
                    with replacing(path) as draft:
                        figure.savefig(draft, dpi=_DPI)
    return drawn


def make_figure(results: Results, spec: FigureSpec, legend: Legend) -> Figure | None:
    """The figure that `spec` describes, or None if no run has numbers for it."""
    if not any(point.counted for point in results.chosen(spec.where)):
        return None
    layout = Layout.of(results, spec)
    figure = Figure(figsize=spec.size or _usual_size(layout), dpi=_DPI, layout="constrained")
    grid, plots = figure.add_gridspec(*layout.shape), {}
    for place, (_, points) in layout.panels.items():
        plots[place] = Plot(figure.add_subplot(grid[place]), legend)
        plots[place].axes.set_yscale(spec.yscale or ("log" if spec.kind == "profile" or spec.fit else "linear"))
        _KINDS[spec.kind](Panel(plots[place], results, layout.spec, points, layout.line_axes))
    if not any(axes.has_data() for axes in figure.axes):
        return None
    if spec.sharey:
        _share_y(plots, by_row=spec.sharey == "row")
    for plot in plots.values():
        plot.finish()
    _label_axes(plots, spec)
    _add_legend(figure, legend, may_grow=spec.size is None)
    _arrange(figure, layout, plots)
    for old, new in spec.rename.items():
        if not any(new in text.get_text() for text in figure.findobj(Text)):
            print(f"rename: the figure has no line, case or panel that is called '{old}'.", file=sys.stderr)
    return figure


def _usual_size(layout: Layout) -> tuple[float, float]:
    """In inches, without the legend. Up to three columns are as wide as the text of a page."""
    rows, columns = layout.shape
    if layout.spec.kind == "rivals":
        return 7.0 * columns, 1.3 * rows + max(1.6, 0.18 * len(layout.points) / columns)
    return {1: 5.0, 2: 6.5}.get(columns, 0.4 + 2.2 * columns), 3.0 if rows == 1 else 0.5 + 2.0 * rows


def _share_y(plots: Plots, *, by_row: bool) -> None:
    """Give the panels of each row, or all of them, the range that covers theirs. Only the first of a row numbers it."""
    groups = defaultdict(list)
    for (row, column), plot in plots.items():
        if plot.axes.has_data():
            groups[row if by_row else 0].append(plot.axes)
            left = plots.get((row, column - 1))
            plot.axes.tick_params(labelleft=left is None or not left.axes.has_data())
    for group in groups.values():
        lows, highs = zip(*(axes.get_ylim() for axes in group), strict=True)
        for axes in group:
            axes.set_ylim(min(lows), max(highs))


def _label_axes(plots: Plots, spec: FigureSpec) -> None:
    """Apply the figure's own names for the axes, and say the name of y once in a row."""
    for plot in plots.values():
        if spec.xlabel is not None:
            plot.axes.set_xlabel(spec.xlabel)
        if spec.ylabel is not None:
            plot.axes.set_ylabel(spec.ylabel)
    names = {place: plot.axes.get_ylabel() for place, plot in plots.items()}
    for (row, column), plot in plots.items():
        if names.get((row, column - 1)) == names[row, column]:
            plot.axes.set_ylabel("")


def _add_legend(figure: Figure, legend: Legend, *, may_grow: bool) -> None:
    """Put it below the panels, in as few rows as fit the width, and in no more columns than those rows need."""
    for columns in range(_MOST_LEGEND_COLUMNS, 0, -1):
        drawn = legend.draw(figure, loc="outside lower center", ncols=columns, columnspacing=1.2)
        if drawn is None:
            return
        entries = len(drawn.get_texts())
        rows = math.ceil(entries / columns)
        columns_needed = math.ceil(entries / rows)
        if columns == columns_needed:
            box = drawn.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
            if box.width <= figure.get_figwidth() - _MARGIN or columns == 1:
                figure.set_figheight(figure.get_figheight() + box.height * may_grow)
                return
        drawn.remove()


def _arrange(figure: Figure, layout: Layout, plots: Plots) -> None:
    """Fit the texts to the panels. A figure that cannot hold them grows, since nothing may be cut off."""
    asked = tuple(figure.get_size_inches())
    while not _try_to_arrange(figure, layout, plots) and figure.get_figwidth() < 4 * asked[0]:
        figure.set_size_inches(*1.2 * figure.get_size_inches())
    width, height = figure.get_size_inches()
    if layout.spec.size and width > asked[0]:
        print(
            f"A figure's text does not fit its size of {asked[0]:g} by {asked[1]:g} inches, "
            f"so it is drawn at {width:.1f} by {height:.1f}.",
            file=sys.stderr,
        )
    figure.set_layout_engine("none")  # so that saving does not lay it out again


def _try_to_arrange(figure: Figure, layout: Layout, plots: Plots) -> bool:
    """Lay the figure out at its present size, and say whether everything fits."""
    size, panels = figure.get_size_inches(), layout.panels
    if any(phrases := title_phrases(layout)):
        fit_title(figure.suptitle(""), phrases, size[0] - _MARGIN)
    for place, plot in plots.items():
        plot.axes.set_title(", ".join(filter(None, panel_phrases(layout, *panels[place]))))
    if not _lay_out(figure):
        return False
    for place, plot in plots.items():
        axes = plot.axes
        width, height = axes.get_position().size * size
        fit_title(axes.title, panel_phrases(layout, *panels[place]), width + _MARGIN)
        for label, room in ((axes.xaxis.label, width), (axes.yaxis.label, height)):
            label.set_text(wrapped(label, label.get_text().replace("\n", " "), room + 4 * _MARGIN))
        turn_crowded_labels(axes)
    return _lay_out(figure) and all(map(figure.bbox_inches.padded(0.01).contains, *figure.get_tightbbox().corners().T))


def _lay_out(figure: Figure) -> bool:
    """Place the panels, and say whether the text has left them any room."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "constrained_layout not applied")
        try:
            ConstrainedLayoutEngine().execute(figure)
        except UserWarning:
            return False
    return True
