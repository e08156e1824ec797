"""The quantities of `by_length` in a study: their names, and the panel that draws one against the length."""

import re
from collections.abc import Collection, Iterable

import numpy

from gotu_pl.errors import InputError
from gotu_pl.runs.by_length import length_axis, shade
from gotu_pl.studies.panels import Panel
from gotu_pl.studies.spec.quantities import heading


def check_lengths(quantities: Iterable[str], measured: Collection[int]) -> None:
    """Refuse a quantity at a length that no run measures."""
    for quantity in quantities:
        if (found := re.match(r"by_length\.(\d+)\.", quantity)) and int(found[1]) not in measured:
            raise InputError(f"no run measures {quantity}: add {found[1]} to the test_lengths of a LengthDataModule.")


def length_panel(panel: Panel) -> None:
    """Each quantity's mean against the length, and its single seeds. Lengths that every run trained on are shaded."""
    runs = [run.summary.get("by_length") or {} for point in panel.points for run in point.counted]
    if not (lengths := sorted({int(length) for run in runs for length in run})):
        return
    quantities = panel.spec.y or ["accuracy.full"]
    # Each line is thinner than the one below it, since several often share the accuracy 1.
    widths = numpy.linspace(min(4.5, 0.5 + 0.8 * len(panel.points)), 1.3, len(panel.points))
    for point, width in zip(panel.points, widths, strict=True):
        for quantity in quantities:
            found = {n: each for n in lengths if (each := point.statistic(f"by_length.{n}.{quantity}"))}
            colour = panel.styles.colour(panel.line_name(point, quantity if len(quantities) > 1 else None))
            means = [each.mean for each in found.values()]
            panel.plot(list(found), means, colour, marker="." * (len(found) < 3), linewidth=width)
            for run in point.counted:
                longest = f"by_length.{lengths[-1]}.{quantity}"
                if len(point.counted) > 1 or run.is_unfit_for(longest):
                    values = [run.values.get(f"by_length.{n}.{quantity}") for n in found]
                    panel.plot(list(found), values, colour, **panel.seed_style(run, longest))
    shade(panel.axes, [n for n in lengths if all(run.get(str(n), {}).get("trained") for run in runs if run)])
    panel.styles.key("trained", {"linestyle": "", "marker": "s", "markersize": 9, "mfc": "0.9", "mec": "0.9"})
    length_axis(panel.axes, lengths)
    if len(quantities) == 1 and quantities[0].startswith("accuracy"):
        panel.axes.set_ylim(min(0.4, panel.axes.get_ylim()[0]), 1.02)
    panel.finish("length", ", ".join(map(heading, quantities)), panel.spec.xscale)
