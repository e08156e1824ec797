"""A panel of the kind `rivals`: a heat map, with a row for each point and a column for each predictor."""

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.patches import Rectangle

from gotu_pl.drawing.legend import SQUARE
from gotu_pl.drawing.mathematics import numeral
from gotu_pl.runs.findings import has_many_classes, nearest_rivals, rival_distances
from gotu_pl.studies.report.panel import Panel

_LEAST_SHADED, _MOST_SHADED = 1e-3, 10
_DARK_BELOW = 0.03


def draw_rivals(panel: Panel) -> None:
    """Shade and print each mean distance, and frame those of the nearest predictors."""
    axes, summaries = panel.plot.axes, [[run.summary for run in point.counted] for point in panel.points]
    rows = [rival_distances(seeds) for seeds in summaries]
    if not any(rows):
        return
    asked = {name for seeds in summaries for summary in seeds for name in summary.get("rivals") or ()}
    names = sorted(asked, key=lambda name: (np.median([row.get(name, np.inf) for row in rows]), name))
    distances = np.array([[row.get(name, np.nan) for name in names] for row in rows])
    norm = LogNorm(_LEAST_SHADED, _MOST_SHADED)
    shades = axes.imshow(distances.clip(_LEAST_SHADED, _MOST_SHADED), norm=norm, cmap="YlGnBu_r", aspect="auto")
    measure = "share that differs" if any(map(has_many_classes, summaries)) else "mean squared distance"
    if len({has_many_classes(seeds) for seeds in summaries if seeds}) > 1:
        measure = "distance (for classes, share that differs)"
    label = f"{measure}\non the unseen set"
    axes.figure.colorbar(shades, ax=axes, extend="both", format="{x:g}", label=label, aspect=40, pad=0.02)
    for (row, column), distance in np.ndenumerate(distances):
        colour = "white" if distance < _DARK_BELOW else "black"
        axes.text(column, row, _cell_text(distance), ha="center", va="center", size=7, color=colour)
    labels = []
    for row, point in enumerate(panel.points):
        for column in map(names.index, nearest_rivals(summaries[row])):
            corner = column - 0.5, row - 0.5
            axes.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor="C3", linewidth=1.5, clip_on=False, zorder=3))
            panel.plot.legend.key("nearest to the model", SQUARE | {"color": "C3", "markerfacecolor": "none"})
        labels.append(panel.line_name(point) + " (not fitted)" * any(run.fitted is False for run in point.counted))
    axes.set_xticks(range(len(names)), names)
    axes.set_yticks(range(len(labels)), labels)


def _cell_text(distance: float) -> str:
    """Two digits. Below the scale of the shades, where a distance is often rounding error, only that bound."""
    if np.isnan(distance):
        return "–"
    if distance < _LEAST_SHADED:
        return f"<{_LEAST_SHADED:g}"
    return f"{distance:.0f}" if 10 <= distance < 1e4 else numeral(f"{distance:.2g}")
