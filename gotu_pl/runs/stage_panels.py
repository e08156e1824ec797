"""How a run's figures show the stages of a curriculum, be they three or a thousand."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from numpy.typing import NDArray

from gotu_pl.drawing.plot import Plot
from gotu_pl.drawing.ticks import whole_ticks
from gotu_pl.runs.metrics_file import Row, weight_column

_SHADED_LOSSES = 0.01, 3  # a loss of 1 is chance, on labels of ±1
_MOST_STAGE_LINES = 40
_DIGIT_WIDTH = 0.016  # of the panel's width
_MOST_BANDS = 200  # each is then at least a pixel high


def mark_stages(plot: Plot, rows: Sequence[Row], summary: Mapping[str, Any]) -> None:
    """Draw a line where each stage begins, with its radius above it where there is room.

    Of many stages, only those with a label get a line.
    """
    staged = [row for row in rows if "stage" in row]
    if not staged or not plot.axes.has_data():
        return
    starts = {
        before["step"]: f"{row.get('radius', row['stage']):g}"
        for before, row in pairwise([{"step": 0.0}, *staged])
        if row["stage"] != before.get("stage")
    }
    least_gap = _DIGIT_WIDTH * (max(map(len, starts.values())) + 1) * rows[-1]["step"]
    labelled: list[float] = []
    for step in starts:
        if not labelled or step - labelled[-1] > least_gap:
            labelled.append(step)
    for step in starts if len(starts) <= _MOST_STAGE_LINES else labelled:
        plot.axes.axvline(step, color="0.88", linewidth=0.7, zorder=0)
    top, radius = plot.axes.secondary_xaxis("top"), "longest length" if summary.get("by_length") else "radius"
    top.set_xticks(labelled, [starts[step] for step in labelled], fontsize="small")
    top.set_xlabel(radius if any("radius" in row for row in rows) else "stage")


def front(plot: Plot, rows: Sequence[Row], summary: Mapping[str, Any]) -> None:
    """The loss at each weight: a column for the end of each measured stage, and one from the summary."""
    axes, ends = plot.axes, [row for row in rows if weight_column(0) in row]
    if not ends or not (final := summary["loss_by_weight"]):
        return
    names = list(map(weight_column, range(len(final))))
    steps, columns = [0, *(row["step"] for row in ends)], [list(map(row.get, names)) for row in ends]
    if summary["steps"] > steps[-1]:
        steps, columns = [*steps, summary["steps"]], [*columns, final]
    band = math.ceil(len(final) / _MOST_BANDS)
    edges, losses = _worst_in_bands(np.array(columns, dtype=float).T, band)
    shades = axes.pcolorfast(steps, edges, losses.clip(*_SHADED_LOSSES), norm=LogNorm(*_SHADED_LOSSES), cmap="YlGnBu")
    label = "mean squared error" + f" (the worst of {band} weights)" * (band > 1)
    axes.figure.colorbar(shades, axes.inset_axes((1.03, 0, 0.025, 0.85)), extend="both", format="{x:g}", label=label)
    if all("radius" in row for row in ends):
        style = plot.legend.key("radius of the ball", {"color": "C3", "linewidth": 1.5})
        epochs = [row for row in rows if "radius" in row and row["step"] <= ends[-1]["step"]]
        radii, epoch_ends = [row["radius"] + 0.5 for row in epochs], [row["step"] for row in epochs]
        axes.stairs(radii, [0, *epoch_ends], baseline=None, **style)
    elif 0 < len(steps) - 2 <= _MOST_STAGE_LINES:
        style = plot.legend.key("a stage's end", {"color": "C3", "linewidth": 0.7})
        axes.vlines(steps[1:-1], edges[0], edges[-1], **style)
    axes.set_ylim(edges[0], edges[-1])
    whole_ticks(axes.yaxis)
    plot.label("step", "Hamming weight")


def _worst_in_bands(losses: NDArray[np.float64], band: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The edges of bands of so many weights, and the largest loss in each, given losses (weights, stages).

    A picture with more rows than pixels would skip weights, and a model is often wrong at every other one.
    """
    firsts = np.arange(0, len(losses), band)
    return np.append(firsts, len(losses)) - 0.5, np.fmax.reduceat(losses, firsts)
