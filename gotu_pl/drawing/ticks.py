"""The ticks of an axis: where they stand, how their numbers are written, and that they do not overlap."""

import math
from collections.abc import Sequence
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, Formatter, LogLocator, MaxNLocator, NullFormatter, ScalarFormatter

from gotu_pl.drawing.mathematics import numeral

_PLAIN_RANGE = 1e-3, 1e5
_SLANT = 35  # degrees
_LEAST_GAP = 3  # points


class _LinearNumbers(ScalarFormatter):
    """Whole values at the ticks, with any common factor as a power of ten."""

    def __init__(self) -> None:
        super().__init__(useOffset=False, useMathText=False)

    def get_offset(self) -> str:
        factor = super().get_offset()
        return factor and f"×{numeral(factor)}"


class _LogNumbers(Formatter):
    """Plain numbers, or powers of ten at all ticks if one in view is very small or large."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return numeral(f"{x:g}")

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        sizes = [abs(value) for value in values if value and low <= value <= high]
        if all(_PLAIN_RANGE[0] <= size <= _PLAIN_RANGE[1] for size in sizes):
            return list(map(self, values))
        parts = (f"{value:.3e}".partition("e") for value in values)
        return [numeral(f"{float(digits):g}e{power}") if float(digits) else "0" for digits, _, power in parts]


def number_ticks(axis: Axis) -> None:
    """Choose and write the ticks of an axis whose limits are final. Ticks that were placed by hand stay."""
    if isinstance(axis.get_major_locator(), FixedLocator):
        axis.set_ticks([], minor=True)
    elif axis.get_scale() == "linear":
        axis.set_major_formatter(_LinearNumbers())
    else:
        axis.set_major_formatter(_LogNumbers())
        axis.set_minor_formatter(NullFormatter())
        if axis.get_scale() == "log":
            axis.set_major_locator(_log_ticks(*axis.get_view_interval()))


def _log_ticks(low: float, high: float) -> LogLocator | MaxNLocator:
    """The powers of ten, and more where the axis spans too few of those."""
    if high <= 5 * low:
        return MaxNLocator(5)
    return LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,))


def whole_ticks(axis: Axis) -> None:
    """Put the ticks of a linear axis at round whole numbers."""
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def turn_crowded_labels(axes: Axes) -> None:
    """Once the axes have their size: slant the labels along x if they overlap, or set them upright if need be."""
    labels = [label for label in axes.get_xticklabels() if label.get_text()]
    if any(label.get_rotation() for label in labels):
        return
    boxes = sorted((label.get_window_extent() for label in labels), key=lambda box: box.x0 + box.x1)
    least_gap = _LEAST_GAP * axes.figure.dpi / 72
    if all(right.x0 - left.x1 >= least_gap for left, right in pairwise(boxes)):
        return
    spacing = min(right.intervalx.mean() - left.intervalx.mean() for left, right in pairwise(boxes))
    can_slant = spacing * math.sin(math.radians(_SLANT)) >= boxes[0].height
    for label in axes.get_xticklabels():
        label.set(rotation=_SLANT if can_slant else 90, ha="right", va="top" if can_slant else "center")
        label.set_rotation_mode("anchor")
