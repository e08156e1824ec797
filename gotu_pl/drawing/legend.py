"""The colours of lines, the marks that mean the same in every figure, and the legend that explains both."""

from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend as DrawnLegend
from matplotlib.lines import Line2D

Style = dict[str, Any]

# The ten strong colours first, then their pale twins.
COLOURS = [matplotlib.colormaps["tab20"](place) for place in (*range(0, 20, 2), *range(1, 20, 2))]
INTERPOLATOR, TARGET, BELOW = "min-degree interpolator", "target", "0, or below the axis"
LOWER_BOUND = "not converged: a lower bound"
SQUARE: Style = {"linestyle": "", "marker": "s", "markersize": 8}

_MARKS: dict[str, Style] = {
    INTERPOLATOR: {"linestyle": "--", "linewidth": 0.9},
    TARGET: {"linestyle": (0, (1, 2)), "linewidth": 1.3},
    BELOW: {"linestyle": "", "marker": "v", "markersize": 5},
    "single seeds": {"linestyle": "", "marker": ".", "markersize": 3, "alpha": 0.6},
    "not fitted": {"linestyle": "", "marker": "x", "markersize": 5},
    LOWER_BOUND: {"linestyle": "", "marker": r"$\uparrow$", "markersize": 8, "markeredgewidth": 0.3},
    "no run counts": {"linestyle": "", "marker": "^", "markerfacecolor": "none"},
    "paper": {"linestyle": "", "marker": "D", "markerfacecolor": "none", "markersize": 8},
}


class Legend:
    """Hands out colours and marks by name, and remembers which ones it must explain.

    Args:
        palette: The colours that names have already. New ones are added to it, so that legends which share a palette
            give a name the same colour.
    """

    def __init__(self, palette: dict[str, Any]) -> None:
        self._palette = palette
        self._lines: dict[str, Style] = {}
        self._marks: dict[str, Style] = {}

    def colour(self, name: str) -> Any:
        """The colour of the line with this name. A line without a name is not listed."""
        if name not in self._palette:
            unused = [colour for colour in COLOURS if colour not in self._palette.values()]
            self._palette[name] = unused[0] if unused else COLOURS[len(self._palette) % len(COLOURS)]
        if name:
            self._lines[name] = {"color": self._palette[name]}
        return self._palette[name]

    def mark(self, name: str, style: Style | None = None) -> Style:
        """The style of something that stands beside the lines: the given one, or the usual one for this name."""
        style = style or _MARKS[name]
        self._marks[name] = {"color": "0.3", **style}
        return style

    def draw(self, owner: Axes | Figure, **placement: Any) -> DrawnLegend:
        """List the lines, as far as their colours differ, and then the marks."""
        entries = list(self._lines.items())
        if (more := len(entries) - len(COLOURS)) > 0:
            entries[len(COLOURS) :] = [(f"and {more} more", {"color": "none"})]
        entries += self._marks.items()
        handles = [Line2D([], [], **style) for _, style in entries]
        drawn = owner.legend(handles, ["-"] * len(entries), frameon=False, **placement)
        # The names are set afterwards, since matplotlib would drop one that starts with _.
        for text, (name, _) in zip(drawn.get_texts(), entries, strict=True):
            text.set_text(name)
        return drawn
