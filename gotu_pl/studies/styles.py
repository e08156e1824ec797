"""The colours of a study's lines, and the marks that stand beside them in a legend."""

from typing import Any

from matplotlib.lines import Line2D

from gotu_pl.runs.drawing import BELOW, BELOW_THE_AXIS, COLOURS, TARGET
from gotu_pl.studies.analysis.results import Results

_MOST_IN_LEGEND = 20
_MODELS = ("MLP", "Transformer", "random features", "mean-field")
_KEYS: dict[str, dict[str, Any]] = {
    "min-degree interpolator": {"linestyle": "--", "linewidth": 0.9},
    "target": TARGET,
    "single seeds": {"linestyle": "", "marker": ".", "markersize": 3, "alpha": 0.6},
    BELOW: BELOW_THE_AXIS,
    "paper": {"linestyle": "", "marker": "D", "markerfacecolor": "none", "markersize": 8},
    "no run counts": {"linestyle": "", "marker": "^", "markerfacecolor": "none"},
    "not fitted": {"linestyle": "", "marker": "x", "markersize": 5},
}


class Styles:
    """Gives a name one colour in all of a study's figures, and gathers one figure's legend.

    Args:
        colours: Those that are given out already, which this adds to.
    """

    def __init__(self, colours: dict[str, Any]) -> None:
        self._given, self._colours = colours, dict[str, Any]()
        self._keys: dict[str, Line2D] = {}

    def colour(self, name: str) -> Any:
        """The colour of a line."""
        free = [each for each in COLOURS if each not in self._given.values()] or COLOURS[
            len(self._given) % len(COLOURS) :
        ]
        self._colours[name] = self._given.setdefault(name, free[0])
        return self._colours[name]

    def key(self, name: str, style: dict[str, Any] | None = None) -> dict[str, Any]:
        """The style of something that stands beside the measurements."""
        style = style or _KEYS[name]
        self._keys[name] = Line2D([], [], color="0.3", **style)
        return style

    @property
    def legend(self) -> dict[str, Line2D]:
        """The named lines, then the keys."""
        named = [(name, colour) for name, colour in self._colours.items() if name]
        if (more := len(named) - _MOST_IN_LEGEND) > 0:
            named[_MOST_IN_LEGEND:] = [(f"and {more} more", "none")]
        return {name: Line2D([], [], color=colour) for name, colour in named} | self._keys


def colours_of_models(results: Results) -> dict[str, Any]:
    """The papers' models have the same colour in every study whose lines they may be."""
    placed = [{spec.x, spec.rows, spec.columns} for spec in results.presentation.figure] or [set()]
    free = [axis for axis in results.axes if not all(axis in axes for axes in placed)]
    labels = {point.labels[axis] for point in results.points for axis in free}
    return {name: colour for name, colour in zip(_MODELS, COLOURS, strict=False) if name in labels}
