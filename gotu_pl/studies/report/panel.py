"""One panel of a study's figure, and what all kinds of panels draw in the same way."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.transforms import ScaledTranslation

from gotu_pl.drawing.labels import criterion_name
from gotu_pl.drawing.legend import LOWER_BOUND
from gotu_pl.drawing.mathematics import monomial
from gotu_pl.drawing.plot import Plot
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.report.layout import place_words
from gotu_pl.studies.spec.combinations import Combination
from gotu_pl.studies.spec.quantities import cannot_be_negative, heading
from gotu_pl.studies.spec.schema import FigureSpec

_SEEDS_ASIDE = 0.06  # inches


@dataclass(frozen=True)
class Panel:
    """Some points of a study's grid, drawn as `spec` says. The grid's `line_axes` tell one line from another."""

    plot: Plot
    results: Results
    spec: FigureSpec
    points: Sequence[PointResult]
    line_axes: Sequence[str]

    @property
    def aside(self) -> Any:
        """The transform for single seeds, which stand a little to the right of their mean."""
        axes = self.plot.axes
        return axes.transData + ScaledTranslation(_SEEDS_ASIDE, 0, axes.figure.dpi_scale_trans)

    def single_seeds(
        self, point: PointResult, quantities: Mapping[Any, str], colour: Any, *, has_mean: bool = True, **style: Any
    ) -> None:
        """Dots for each seed's quantities, by their places along x. An unfitted or cut-off seed has its own mark."""
        mean_shows_all = has_mean and len(point.counted) == 1
        for run in point.counted:
            values = [run.values.get(quantity, math.nan) for quantity in quantities.values()]
            if np.isnan(values).all():
                continue
            if any(map(run.is_unfit_for, quantities.values())):
                mark = "not fitted"
            elif mean_shows_all:
                continue
            elif any(map(run.is_censored, quantities.values())):
                mark = LOWER_BOUND
            else:
                mark = "single seeds"
            self.plot.line(list(quantities), values, colour, **self.plot.legend.mark(mark), **style)

    def line_name(self, point: PointResult, quantity: str = "", among: Sequence[str] = ()) -> str:
        """What the legend calls a line. The quantity is named only where it is one among several."""
        place = place_words({axis: point.labels[axis] for axis in self.line_axes}, self.spec)
        own_name = self.spec.renamed(heading(quantity, monomial)) if len(among) > 1 else ""
        return ", ".join(filter(None, [place, own_name]))

    def label(self, xlabel: str, quantities: Sequence[str], xscale: str | None) -> None:
        """Scale and name the axes. One of quantities that cannot be negative has no tick below 0."""
        axes = self.plot.axes
        if xscale:
            axes.set_xscale(xscale)
        if axes.get_yscale() == "linear" and all(map(cannot_be_negative, quantities)):
            low, high = axes.get_ylim()
            axes.set_ylim(max(low, -0.02 * high), high)
        ylabel = _common_heading(quantities)
        if list(quantities) == ["loss.criterion"]:
            runs = (run for point in self.points for run in point.counted if "loss.criterion" in run.values)
            ylabel = " or ".join(sorted({criterion_name(run.summary) for run in runs})).replace("the ", "")
        self.plot.label(xlabel, ylabel)


def _common_heading(quantities: Sequence[str]) -> str:
    """What to call an axis that these quantities share."""
    headings = [heading(name, monomial) for name in quantities]
    if any(map(Combination.of, quantities)):
        return headings[0] if len(quantities) == 1 else ""
    families = {name.partition(".")[0] for name in quantities}
    if families == {"coefficients"}:
        return f"coefficient of {headings[0]}" if len(quantities) == 1 else "coefficient"
    if len(quantities) == 1:
        return headings[0]
    if len(stems := {text.partition("/")[0] for text in headings}) == 1:
        return stems.pop().replace("_", " ")
    return families.pop().replace("_", " ") if len(families) == 1 else ""
