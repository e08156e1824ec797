"""A summary's `by_length` as a figure and as a table."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullLocator

Summary = Mapping[str, Any]

_LOW_DEGREES = 4
_BANDS = {
    **{f"degree {degree}": colour for degree, colour in enumerate(["#fde725", "#90d743", "#35b779", "#21918c"])},
    "others": "#31688e",
    "degree = length": "#440154",
    "not resolved": "0.85",
}
_MOST_TICKS = 12


def length_figure(summary: Summary) -> Figure:
    """Accuracy against length, beside the degree profile at each length."""
    figure = Figure(figsize=(11, 4.2), dpi=130)
    left, right = figure.subplots(1, 2)
    for axes, draw in ((left, draw_scores), (right, draw_profiles)):
        draw(axes, (), summary)
        axes.spines[["top", "right"]].set_visible(False)
    left.legend(loc="best", frameon=False, fontsize="small")
    right.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize="small", reverse=True)
    figure.subplots_adjust(left=0.07, bottom=0.13, right=0.86, top=0.91, wspace=0.2)
    return figure


def draw_scores(axes: Axes, rows: Sequence[Any], summary: Summary) -> None:
    """The accuracy at each length, or the loss where the target is not ±1."""
    if not (by_length := summary.get("by_length")):
        return
    name = "accuracy" if any(each["accuracy"]["full"] is not None for each in by_length.values()) else "loss"
    lengths, split = list(map(int, by_length)), any(each[name]["unseen"] is not None for each in by_length.values())
    for region, colour in {"seen": "C0", "unseen": "C3", "full": "C2"}.items() if split else [("full", "C2")]:
        values = numpy.array([each[name][region] for each in by_length.values()], dtype=float)
        errors = numpy.array([each["standard_errors"].get(name, {}).get(region) or 0 for each in by_length.values()])
        axes.errorbar(lengths, values, 2 * errors, color=colour, marker=".", elinewidth=0.7, label=region)
    shade(axes, [int(length) for length, each in by_length.items() if each["trained"]], label="trained")
    if name == "accuracy":
        axes.axhline(0.5, color="0.5", linestyle=":", linewidth=0.9, label="a coin")
        axes.set_ylim(min(0.4, axes.get_ylim()[0]), 1.02)
    axes.set(ylabel="accuracy" if name == "accuracy" else "mean squared error")
    length_axis(axes, lengths)


def shade(axes: Axes, trained: Iterable[int], **style: Any) -> None:
    """Mark each unbroken range of these increasing lengths."""
    for _, run in groupby(enumerate(trained), lambda pair: pair[1] - pair[0]):
        lengths = [length for _, length in run]
        axes.axvspan(max(lengths[0] - 0.5, 0.8), lengths[-1] + 0.5, color="0.9", zorder=0, linewidth=0, **style)
        style = {}


def length_axis(axes: Axes, lengths: Sequence[int]) -> None:
    """Logarithmic where the lengths span much, and with whole numbers as labels."""
    wide = max(lengths) >= 10 * min(lengths)
    axes.set(xlabel="length", xscale="log" if wide else "linear")
    round_ones = [step * 10**power for power in range(4) for step in (1, 2, 5)]
    axes.xaxis.set_major_locator(FixedLocator(round_ones) if wide else FixedLocator(lengths, _MOST_TICKS))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())


def draw_profiles(axes: Axes, rows: Sequence[Any], summary: Summary) -> None:
    """A bar for each length, which splits the model's mass by degree."""
    if not (by_length := summary.get("by_length")):
        return
    bands = numpy.array([_bands(int(length), each) for length, each in by_length.items()]).T
    edges, tops = numpy.arange(len(by_length) + 1) - 0.5, bands.cumsum(0)
    for (name, colour), heights, top in zip(_BANDS.items(), bands, tops, strict=True):
        axes.stairs(top, edges, baseline=top - heights, fill=True, color=colour, label=name)
    places = range(len(by_length) - 1, -1, -(len(by_length) // _MOST_TICKS + 1))
    axes.set_xticks(places, [list(by_length)[place] for place in places])
    axes.set(xlabel="length (a bar for each that is measured)", ylabel="mass by degree", xlim=edges[[0, -1]])
    axes.set_ylim(bottom=0)


def _bands(length: int, fields: Summary) -> list[float]:
    """The masses of `_BANDS`. An estimate may be below 0, and is drawn as 0."""
    bands, masses = [0.0] * len(_BANDS), fields["mass_by_degree"] or []
    for degree, mass in enumerate(masses):
        bands[_LOW_DEGREES + 1 if degree == length else min(degree, _LOW_DEGREES)] += mass or 0
    bands[-1] = (fields["total_mass"] or 0) - sum(bands) if None in masses else 0
    return [max(band, 0) for band in bands]


def length_table(by_length: Summary) -> dict[str, Any]:
    """The `columns` and `data` of a table for W&B, with a row for each length."""
    scores = [(name, region) for name in ("loss", "accuracy") for region in ("seen", "unseen", "full")]
    data = [
        [int(length), each["trained"], *(each[name][region] for name, region in scores), *_bands(int(length), each)]
        for length, each in by_length.items()
    ]
    masses = [f"mass/{name}" for name in _BANDS]
    return {"columns": ["length", "trained", *map("/".join, scores), *masses], "data": data}
