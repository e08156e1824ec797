"""Keeps curves that lie on each other visible, without moving any of them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.lines import Line2D
from numpy.typing import NDArray

_PLACES = 60
_NEAR = 0.012  # of the panel's height
_HIDDEN_SHARE = 0.8  # of its length. A curve that shows for longer can be told by the part that shows
_RIM, _ALL_RIMS = 1.7, 5.0  # points by which a curve is wider than the one on top of it, and than the topmost


def widen_hidden(curves: Sequence[Line2D]) -> None:
    """Make each curve that a later one covers for most of its length wider than that one, so that it shows as a rim."""
    paths = list(map(_in_the_panel, curves))
    is_joined = [curve.get_linestyle() != "None" for curve in curves]
    depths = [0] * len(curves)
    for below in reversed(range(len(curves))):
        alike = [above for above in range(below + 1, len(curves)) if is_joined[above] == is_joined[below]]
        covering = [above for above in alike if _covers(paths[above], paths[below])]
        depths[below] = max((depths[above] + 1 for above in covering), default=0)
    rim = min(_RIM, _ALL_RIMS / max([1, *depths]))
    for curve, depth in zip(curves, depths, strict=True):
        curve.set_linewidth(curve.get_linewidth() + rim * depth)
        curve.set_markersize(curve.get_markersize() + 1.4 * rim * depth)


def _in_the_panel(curve: Line2D) -> NDArray[np.float64]:
    """Its finite points (n, 2), as shares of the panel's width and height."""
    axes = curve.axes
    assert axes is not None
    axes.get_ylim()  # this applies any pending change of the limits
    points = (curve.get_transform() - axes.transAxes).transform(np.asarray(curve.get_xydata()))
    return points[np.isfinite(points).all(1)]


def _covers(above: NDArray[np.float64], below: NDArray[np.float64]) -> bool:
    if not len(above) or not len(below):
        return False
    xs = np.linspace(below[0, 0], below[-1, 0], _PLACES)
    gaps = np.interp(xs, above[:, 0], above[:, 1], left=np.inf, right=np.inf) - np.interp(xs, below[:, 0], below[:, 1])
    return bool(np.mean(np.abs(gaps) < _NEAR) >= _HIDDEN_SHARE)
