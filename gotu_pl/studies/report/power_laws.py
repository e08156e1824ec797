"""A fitted power law in words: briefly for a legend, and in full for the report."""

import math

from gotu_pl.studies.analysis.power_laws import FEWEST_POINTS, Fit, PowerLaw
from gotu_pl.studies.report.tables import number
from gotu_pl.studies.spec.quantities import heading
from gotu_pl.studies.spec.study import axis_name, point_name

_MOST_DECIMALS = 4


def legend_entry(fit: Fit) -> str:
    """The exponent, and on how many of the points it rests if not on all."""
    total = len(fit.used) + len(fit.left_out)
    count = f"{len(fit.used)} of {total} points"
    if fit.law is None:
        return f"no fit ({count} usable)" if fit.left_out else f"no fit (fewer than {FEWEST_POINTS} points)"
    return f"exponent {_exponent(fit.law)}" + (f" ({count})" if fit.left_out else "")


def fit_line(fit: Fit) -> str:
    """The law, the points that it rests on, and why each other point is left out."""
    x, y = axis_name(fit.x), heading(fit.quantity)
    opening = f"Power law of {y} against {x}" + (f" at {point_name(fit.labels)}" if fit.labels else "")
    if fit.law is None:
        result = f"there is no fit, since it needs {FEWEST_POINTS} usable points and has {len(fit.used)}."
    else:
        result = (
            f"the exponent is {_exponent(fit.law)} (95% interval) and the factor {number(fit.law.factor)}, "
            f"from the means at {len(fit.used)} points between {fit.used[0]} and {fit.used[-1]}."
        )
    left_out = [f"The point at {x} {text} is left out: {reason}." for text, reason in fit.left_out.items()]
    return " ".join([f"{opening}: {result}", *left_out])


def _exponent(law: PowerLaw) -> str:
    """With two decimals, or more where the interval would otherwise be printed as 0."""
    first_digit = -math.floor(math.log10(max(law.ci95, 10**-_MOST_DECIMALS)))
    decimals = max(2, first_digit)
    return f"{law.exponent:z.{decimals}f} ± {law.ci95:.{decimals}f}"
