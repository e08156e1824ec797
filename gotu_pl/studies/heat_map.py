"""The panel of the kind `rivals`: a row for each point of a study, and a column for each predictor."""

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.patches import Rectangle

from gotu_pl.studies.panels import Panel
from gotu_pl.studies.report.findings import nearest_rivals, rival_distances

_SHADED = 1e-3, 10
_DARK = 0.03


def heat_map(panel: Panel) -> None:
    """The mean distance from the model on the unseen set. The nearest predictors have a frame."""
    rows = [rival_distances(point) for point in panel.points]
    asked = [name for point in panel.points for run in point.counted for name in run.summary.get("rivals") or ()]
    if not any(rows):
        return
    names = sorted(set(asked), key=lambda name: (np.median([row.get(name, np.inf) for row in rows]), name))
    axes, distances = panel.axes, np.array([[row.get(name, np.nan) for name in names] for row in rows])
    shades = axes.imshow(distances.clip(*_SHADED), norm=LogNorm(*_SHADED), cmap="YlGnBu_r", aspect="auto")
    label = "mean squared distance from the model on the unseen set"
    axes.figure.colorbar(shades, ax=axes, extend="both", format="{x:g}", label=label, aspect=40)
    for (row, column), distance in np.ndenumerate(distances):
        text = "–" if np.isnan(distance) else f"{distance:.0f}" if 10 <= distance < 1e4 else f"{distance:.2g}"
        axes.text(column, row, text, ha="center", va="center", size=7, color="white" if distance < _DARK else "black")
    labels = []
    for row, point in enumerate(panel.points):
        for name in nearest_rivals(point):
            axes.add_patch(Rectangle((names.index(name) - 0.5, row - 0.5), 1, 1, fill=False, edgecolor="C3", lw=1.5))
        labels.append(panel.line_name(point) + " (not fitted)" * any(run.fitted is False for run in point.counted))
    panel.styles.key("the least", {"linestyle": "", "marker": "s", "markerfacecolor": "none", "markeredgecolor": "C3"})
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right")
    axes.set_yticks(range(len(labels)), labels)
