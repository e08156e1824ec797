"""One panel of a figure: measurements as solid lines, and theory dashed or dotted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from gotu_pl.drawing.legend import BELOW, INTERPOLATOR, SQUARE, TARGET, Legend

# The lengths of a dash and of the gap after it, in line widths.
_DASHES = {INTERPOLATOR: (4, 2), TARGET: (1, 2)}
_TRAINED = "0.9"


class Plot:
    """Draws on axes, and enters its marks in a legend. Set a logarithmic y scale before drawing. None leaves a gap."""

    def __init__(self, axes: Axes, legend: Legend) -> None:
        self.axes, self.legend = axes, legend
        # What a logarithmic y axis shows must be above this.
        self.floor = 0.0

    def line(self, xs: Any, ys: Any, colour: Any, **style: Any) -> None:
        """Measured values. One that a logarithmic axis cannot show becomes a triangle on the lower edge."""
        self.reference(xs, ys, colour, **style)
        if (below := self._is_below(ys)).any():
            places, edge = np.array(xs)[below], self.axes.get_xaxis_transform()
            self.axes.plot(places, [0.015] * len(places), color=colour, transform=edge, **self.legend.mark(BELOW))

    def reference(self, xs: Any, ys: Any, colour: Any, **style: Any) -> None:
        """Values to compare with. They get no triangles, which would pass for measurements."""
        shown = np.where(self._is_below(ys), np.nan, np.array(ys, dtype=float))
        self.axes.plot(xs, shown, color=colour, **style)
        self.axes.update_datalim(np.column_stack([xs, shown]))  # a line with its own transform would not widen the axes

    def levels(self, name: str, levels: Iterable[tuple[float | None, Any]]) -> None:
        """The interpolator's or the target's values, each with its colour, as lines across the panel.

        The colours that share a level take turns from dash to dash, so that all of them show.
        """
        colours_at = defaultdict(list)
        for level, colour in levels:
            if level is not None and not self._is_below(level):
                colours_at[level].append(colour)
        dash, gap = _DASHES[name]
        for level, colours in colours_at.items():
            for turn, colour in enumerate(colours):
                pattern = -turn * (dash + gap), (dash, len(colours) * (dash + gap) - dash)
                self.axes.axhline(level, color=colour, **self.legend.mark(name)).set_linestyle(pattern)

    def band(self, xs: Any, lows: Any, highs: Any, colour: Any) -> None:
        """The uncertainty around a line."""
        self.axes.fill_between(xs, lows, highs, color=colour, alpha=0.15, linewidth=0)

    def lengths(self, lengths: Sequence[int], trained: Iterable[int], *, of_accuracy: bool) -> None:
        """Make the x axis one of these increasing lengths, and shade each unbroken range of the trained ones."""
        for _, pairs in groupby(enumerate(trained), lambda pair: pair[1] - pair[0]):
            unbroken = [length for _, length in pairs]
            self.axes.axvspan(max(unbroken[0] - 0.5, 0.8), unbroken[-1] + 0.5, color=_TRAINED, zorder=0, linewidth=0)
            self.legend.mark("trained", SQUARE | {"color": _TRAINED})
        if of_accuracy:
            self.axes.axhline(0.5, **self.legend.mark("a coin", {"color": "0.5", "linestyle": ":", "linewidth": 0.9}))
            self.axes.set_ylim(min(0.4, self.axes.get_ylim()[0]), 1.02)
        self.axes.set_xscale(scale_for(lengths))
        whole_ticks(self.axes.xaxis)

    def label(self, xlabel: str, ylabel: str) -> None:
        """Name the axes once all is drawn. Ticks get plain numbers, since figures here do not parse mathematics."""
        self.axes.set(xlabel=xlabel, ylabel=ylabel)
        for axis in (self.axes.xaxis, self.axes.yaxis):
            if axis.get_scale() != "linear":
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(NullFormatter())
            if axis.get_scale() == "log":
                axis.set_major_locator(self._log_ticks(axis))

    def _log_ticks(self, axis: Axis) -> LogLocator | MaxNLocator:
        """The powers of ten, and more where the axis spans too few of those."""
        low, high = self.axes.get_xlim() if axis is self.axes.xaxis else self.axes.get_ylim()
        if high <= 5 * low:
            return MaxNLocator(5)
        return LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,))

    def _is_below(self, ys: Any) -> Any:
        return (np.array(ys, dtype=float) <= self.floor) & (self.axes.get_yscale() == "log")


def scale_for(values: Sequence[float]) -> str:
    """`log` for positive values that span a factor of 10, and otherwise `linear`."""
    return "log" if 0 < 10 * min(values) <= max(values) else "linear"


def whole_ticks(axis: Axis) -> None:
    """Put the ticks of a linear axis at round whole numbers."""
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
