"""The figures of a run with `landscape: true`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gotu_pl.drawing.plot import Plot
from gotu_pl.runs.metrics_file import Row

_MOST_TICKS = 20
_LETTERS_IN_A_TICK = 8


def predicted_against_measured(plot: Plot, rows: Sequence[Row], summary: Mapping[str, Any]) -> None:
    """A dot for each row that the summary keeps, with the unseen ones on top."""
    if not summary.get("predictions"):
        return
    for region, colour in {"seen": "C0", "unseen": "C3"}.items():
        own = summary["predictions"][region]
        if not own["count"]:
            continue
        name, drawn = f"{region}, {own['count']:,} points", len(own["measured"])
        if drawn < own["count"]:
            name += f" ({drawn:,} drawn)"
        if (rho := summary.get("rank_correlation", {}).get(region)) is not None:
            name += f"\nSpearman's ρ = {rho:.3f}"
        style = plot.legend.mark(name, {"linestyle": "", "marker": ".", "color": colour})
        plot.axes.plot(own["measured"], own["predicted"], markersize=3, alpha=0.5, **style)
    ends = plot.axes.dataLim.intervalx.copy()
    plot.axes.plot(ends, ends, **plot.legend.mark("predicted = measured", {"color": "0.3", "linewidth": 0.8}))
    plot.label("measured", "predicted")


def interaction_map(plot: Plot, rows: Sequence[Row], summary: Mapping[str, Any]) -> None:
    """A cell for each two sites. The diagonal is blank."""
    if not summary.get("interactions"):
        return
    axes, sites = plot.axes, summary["interactions"]["sites"]
    strengths = np.array(summary["interactions"]["strengths"])
    diagonal = np.eye(len(sites), dtype=bool)
    cells = axes.imshow(np.ma.masked_where(diagonal, strengths), vmin=0, vmax=strengths.max() or 1)
    scale = axes.inset_axes((1.04, 0, 0.04, 1))
    axes.figure.colorbar(cells, scale, format="{x:g}", label="root mean square epistasis, in the labels' units")
    places = range(0, len(sites), -(-len(sites) // _MOST_TICKS))
    names = [sites[place][-_LETTERS_IN_A_TICK:] for place in places]
    axes.set_xticks(places, names, rotation=90 if len(places) > _MOST_TICKS / 2 else 0, fontsize="small")
    axes.set_yticks(places, names, fontsize="small")
    axes.set_title(summary["notes"].get("interactions", "The model's epistasis in double mutants of the reference"))
