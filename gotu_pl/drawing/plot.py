"""One panel of a figure: measurements as solid lines, and theory dashed or dotted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from gotu_pl.drawing.legend import BELOW, INTERPOLATOR, NEUTRAL, SQUARE, STAR, TARGET, Legend, Style
from gotu_pl.drawing.overlap import widen_hidden
from gotu_pl.drawing.ticks import number_ticks, whole_ticks

# The x and y values of a reference, and the colour of the line that it belongs to. A level has one y and no x.
Reference = tuple[Sequence[float], Sequence[float | None], Any]

_DASH, _GAP = 4, 2  # in line widths
_STAR_SPACING = 0.11  # inches
_TRAINED = "0.9"
_ZORDERS = {"curve": 2.2, INTERPOLATOR: 2.3, TARGET: 2.4, "star": 2.5}  # matplotlib gives other lines 2


class Plot:
    """Draws on axes, and enters its marks in a legend.

    Set a logarithmic y scale before drawing, and call `finish` once the limits are final. None leaves a gap.
    """

    def __init__(self, axes: Axes, legend: Legend) -> None:
        self.axes, self.legend = axes, legend
        # What a logarithmic y axis shows must be above this.
        self.floor = 0.0
        self.curves: list[Line2D] = []

    def curve(self, xs: Any, ys: Any, colour: Any, **style: Any) -> None:
        """The main values of one line of the legend. It stays visible if another curve is equal to it."""
        self.curves.append(self.line(xs, ys, colour, zorder=_ZORDERS["curve"], **style))

    def line(self, xs: Any, ys: Any, colour: Any, **style: Any) -> Line2D:
        """Measured values. One that a logarithmic axis cannot show becomes a triangle on the lower edge."""
        drawn = self.reference(xs, ys, colour, **style)
        if (below := self._is_below(ys)).any():
            places, edge = np.array(xs)[below], self.axes.get_xaxis_transform()
            self.axes.plot(places, [0.015] * len(places), color=colour, transform=edge, **self.legend.mark(BELOW))
        return drawn

    def reference(self, xs: Any, ys: Any, colour: Any, **style: Any) -> Line2D:
        """Values to compare with. They get no triangles, which would pass for measurements."""
        shown = np.where(self._is_below(ys), np.nan, np.array(ys, dtype=float))
        (drawn,) = self.axes.plot(xs, shown, color=colour, **style)
        self.axes.update_datalim(np.column_stack([xs, shown]))  # a line with its own transform would not widen the axes
        return drawn

    def references(self, name: str, references: Iterable[Reference]) -> None:
        """The interpolator's or the target's values for each line.

        The target is dotted in no line's colour. Where the lines' targets differ, a star at the left end of each
        that is not 0 says whose it is. The interpolator is dashed in its line's colour, unless all lines share it.
        """
        sharing = defaultdict(list)
        for xs, ys, colour in references:
            rounded = tuple(y if y is None else float(f"{y:.9g}") for y in ys)
            sharing[tuple(xs), rounded].append(colour)
        for (xs, ys), colours in sharing.items():
            if all(y is None or self._is_below(y) for y in ys):
                continue
            if name == TARGET or len(sharing) == 1:
                self._theory_line(name, xs, ys, NEUTRAL)
            else:
                for turn, colour in enumerate(colours):  # they take turns from dash to dash, so that all of them show
                    pattern = -turn * (_DASH + _GAP), (_DASH, len(colours) * (_DASH + _GAP) - _DASH)
                    self._theory_line(name, xs, ys, colour).set_linestyle(pattern)
            if name == TARGET and len(sharing) > 1 and any(ys):
                self._stars(next(y for y in ys if y is not None), colours)

    def levels(self, name: str, levels: Iterable[tuple[float | None, Any]]) -> None:
        """References that run across the whole panel, each with its line's colour."""
        self.references(name, [((), [level], colour) for level, colour in levels])

    def band(self, xs: Any, lows: Any, highs: Any, colour: Any) -> None:
        """The uncertainty around a line."""
        self.axes.fill_between(xs, lows, highs, color=colour, alpha=0.15, linewidth=0)

    def lengths(self, lengths: Sequence[int], trained: Iterable[int], *, of_accuracy: bool) -> None:
        """Make the x axis one of these increasing lengths, and shade each unbroken range of the trained ones."""
        for _, pairs in groupby(enumerate(trained), lambda pair: pair[1] - pair[0]):
            unbroken = [length for _, length in pairs]
            self.axes.axvspan(max(unbroken[0] - 0.5, 0.8), unbroken[-1] + 0.5, color=_TRAINED, zorder=0, linewidth=0)
            self.legend.key("trained lengths", SQUARE | {"color": _TRAINED})
        if of_accuracy:
            style = self.legend.mark("coin flip", {"color": "0.5", "linestyle": ":", "linewidth": 0.9})
            self.axes.axhline(0.5, **style)
            self.axes.set_ylim(min(0.4, self.axes.get_ylim()[0]), 1.02)
        self.axes.set_xscale(scale_for(lengths))
        whole_ticks(self.axes.xaxis)

    def label(self, xlabel: str, ylabel: str) -> None:
        """Name the axes."""
        self.axes.set(xlabel=xlabel, ylabel=ylabel)

    def finish(self) -> None:
        """Do what depends on the limits: write the ticks, and uncover equal curves."""
        number_ticks(self.axes.xaxis)
        number_ticks(self.axes.yaxis)
        widen_hidden(self.curves)

    def _theory_line(self, name: str, xs: Sequence[float], ys: Any, colour: Any) -> Line2D:
        style = self.legend.mark(name) | {"zorder": _ZORDERS[name]}
        if not xs:
            return self.axes.axhline(ys[0], color=colour, **style)
        return self.reference(xs, ys, colour, **style)

    def _stars(self, level: float, colours: Sequence[Any]) -> None:
        style: Style = self.legend.mark(TARGET, STAR) | {"markerfacecolor": "white", "zorder": _ZORDERS["star"]}
        for place, colour in enumerate(colours, 1):
            shift = ScaledTranslation(place * _STAR_SPACING, 0, self.axes.figure.dpi_scale_trans)
            star = Line2D([0], [level], color=colour, transform=self.axes.get_yaxis_transform() + shift, **style)
            self.axes.add_artist(star)  # unlike `plot`, this leaves the limits alone

    def _is_below(self, ys: Any) -> Any:
        return (np.array(ys, dtype=float) <= self.floor) & (self.axes.get_yscale() == "log")


def scale_for(values: Sequence[float]) -> str:
    """`log` for positive values that span a factor of 10, and otherwise `linear`."""
    return "log" if 0 < 10 * min(values) <= max(values) else "linear"


def side_by_side(count: int) -> list[float]:
    """How far so many marks stand from the middle of the named case that they share."""
    return [0.6 * ((index + 0.5) / count - 0.5) for index in range(count)]


def one_step_label(*, converged: bool) -> str:
    """What to call the result of a run that has one step, as a direct solver's has, and so no curve."""
    return "solved in one step" if converged else "after one step"
