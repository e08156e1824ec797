"""The colours of lines, the marks that mean the same in every figure, and the legend that explains both."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.legend import Legend as DrawnLegend
from matplotlib.lines import Line2D
from matplotlib.path import Path

Style = dict[str, Any]

# The ten strong colours first, then their pale twins.
COLOURS = [matplotlib.colormaps["tab20"](place) for place in (*range(0, 20, 2), *range(1, 20, 2))]
NEUTRAL = "0.1"  # for what belongs to no single line
INTERPOLATOR, TARGET, BELOW = "min-degree interpolator", "target", "0, or below the axis"
LOWER_BOUND = "not converged: a lower bound"
SQUARE: Style = {"linestyle": "", "marker": "s", "markersize": 8}
STAR: Style = {"linestyle": "", "marker": "*", "markersize": 8, "markerfacecolor": "none", "markeredgewidth": 0.7}

# It starts at the value and points up.
_ARROW = Path([(0, 0), (0, 1), (-0.25, 0.65), (0, 1), (0.25, 0.65)], [Path.MOVETO, *[Path.LINETO] * 4])
_MARKS: dict[str, Style] = {
    INTERPOLATOR: {"linestyle": "--", "linewidth": 0.9},
    TARGET: {"linestyle": (0, (1, 2.6)), "linewidth": 1.2},
    BELOW: {"linestyle": "", "marker": "v", "markersize": 5},
    "single seeds": {"linestyle": "", "marker": ".", "markersize": 3, "alpha": 0.6},
    "not fitted": {"linestyle": "", "marker": "x", "markersize": 5},
    LOWER_BOUND: {"linestyle": "", "marker": _ARROW, "markersize": 14, "markerfacecolor": "none", "clip_on": False},
    "no run counts": {"linestyle": "", "marker": "^", "markerfacecolor": "none"},
    "paper": {"linestyle": "", "marker": "D", "markerfacecolor": "none", "markersize": 8},
}
_ON_THE_EDGE = 1e-6


class Legend:
    """Hands out colours and marks by name, and explains those of them that can be seen in the end.

    Args:
        palette: The colours that names have already. New ones are added to it, so that legends which share a palette
            give a name the same colour.
    """

    def __init__(self, palette: dict[str, Any]) -> None:
        self._palette = palette
        self._lines: dict[str, Style] = {}
        self._keys: dict[str, Style] = {}
        self._marks: dict[str, tuple[str, Style]] = {}

    def colour(self, name: str, *, listed: bool = True) -> Any:
        """The colour of the line with this name. A line without a name is the only one, and is not listed."""
        if not name:
            return COLOURS[0]
        if name not in self._palette:
            unused = [colour for colour in COLOURS if colour not in self._palette.values()]
            self._palette[name] = unused[0] if unused else COLOURS[len(self._palette) % len(COLOURS)]
        if listed:
            self._lines[name] = {"color": self._palette[name]}
        return self._palette[name]

    def mark(self, name: str, style: Style | None = None) -> Style:
        """The style for a line that stands beside the measured ones: the given one, or the usual one for this name.

        It includes a `gid`, by which the legend finds the lines that were drawn with it.
        """
        style = style or _MARKS[name]
        gid = f"{name}, as marks" if "marker" in style else name
        self._marks[gid] = name, {"color": NEUTRAL, **style}
        return style | {"gid": gid}

    def key(self, name: str, style: Style) -> Style:
        """List something that the caller knows to be visible, such as a shaded area, and return its style."""
        self._keys[name] = style
        return style

    def draw(self, owner: Axes | Figure, **placement: Any) -> DrawnLegend | None:
        """List the lines, as far as their colours differ, and then the marks. None if there is nothing to list."""
        visible = [line for axes in _panels(owner) for line in axes.lines if _is_in_view(line, axes)]
        colours, gids = {to_rgb(line.get_color()) for line in visible}, {line.get_gid() for line in visible}
        entries = [(name, style) for name, style in self._lines.items() if to_rgb(style["color"]) in colours]
        if (more := len(entries) - len(COLOURS)) > 0:
            entries[len(COLOURS) :] = [(f"and {more} more", {"color": "none"})]
        entries += [*self._keys.items(), *(entry for gid, entry in self._marks.items() if gid in gids)]
        handles: dict[str, Any] = {}  # a name with two marks has one entry, which shows both
        for name, style in entries:
            handles[name] = (*handles.get(name, ()), Line2D([], [], **style))
        if not handles:
            return None
        drawn = owner.legend(list(handles.values()), ["-"] * len(handles), frameon=False, **placement)
        # The names are set afterwards, since matplotlib would drop one that starts with _.
        for text, name in zip(drawn.get_texts(), handles, strict=True):
            text.set_text(name)
        return drawn


def _panels(owner: Axes | Figure) -> Sequence[Axes]:
    return owner.axes if isinstance(owner, Figure) else [owner]


def _is_in_view(line: Line2D, axes: Axes) -> bool:
    """Whether one of its points lies in the panel, and shows as a marker or as the end of a segment."""
    axes.get_ylim()  # this applies any pending change of the limits
    points = (line.get_transform() - axes.transAxes).transform(np.asarray(line.get_xydata()))
    inside = (np.abs(points - 0.5) <= 0.5 + _ON_THE_EDGE).all(1)
    if line.get_marker() in ("None", ""):
        finite = np.pad(np.isfinite(points).all(1), 1)  # with a gap before the first point and after the last
        has_neighbour = finite[:-2] | finite[2:]
        inside &= has_neighbour
    return bool(inside.any())
