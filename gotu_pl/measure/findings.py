"""A measurement as the fields of `summary.json`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from gotu_pl.measure.evaluation_set import REGIONS, Estimate
from gotu_pl.measure.measurement import Measurement
from gotu_pl.theory.monomials import Monomial, monomial_name

MEASURED_FIELDS = (
    "coefficients",
    "mass_by_degree",
    "interpolator",
    "leakage",
    "leakage_reliable",
    "distance_to_interpolator",
)


class Findings:
    """Plain values, their standard errors in the same shape, and the reason for each null.

    Args:
        reason: Why a field is null, for the fields that nothing more is said of.
    """

    def __init__(self, reason: str) -> None:
        self.fields: dict[str, Any] = {name: dict.fromkeys(REGIONS) for name in ("loss", "accuracy")}
        self.fields.update(dict.fromkeys(MEASURED_FIELDS))
        self.errors: dict[str, Any] = {}
        self.notes = dict.fromkeys(self.fields, reason)

    def add(self, name: str, estimates: Any, note: str | None = None) -> None:
        """Set a field to an Estimate, or to a dict or list of them. What is not finite becomes null."""
        self.fields[name], self.errors[name] = _part(estimates, 0), _part(estimates, 1)
        del self.notes[name]
        if note:
            self.notes[name] = note

    def as_dict(self) -> dict[str, Any]:
        """The fields, then `standard_errors` and `notes`."""
        return {**self.fields, "standard_errors": self.errors, "notes": self.notes}


def findings(measurement: Measurement, terms: Sequence[Monomial] | None) -> Findings:
    """Everything that a measurement shows, with the coefficients of these monomials."""
    if not measurement.outputs.isfinite().all():
        return Findings("The model's outputs are not finite.")
    found = Findings("This is not measured.")
    found.notes["accuracy"] = "The target is not ±1."
    for name, by_region in measurement.scores.items():
        found.add(name, by_region)
        if measurement.points.why_no_unseen:
            found.notes[f"{name}.unseen"] = measurement.points.why_no_unseen
    if terms is None:
        found.notes["coefficients"] = "No coefficients were asked for."
    else:
        found.add("coefficients", {monomial_name(term): measurement.coefficient(term) for term in terms})
    return found


def _part(estimates: Any, place: int) -> Any:
    if isinstance(estimates, Estimate):
        return estimates[place] if math.isfinite(estimates[place]) and math.isfinite(estimates.value) else None
    if isinstance(estimates, Mapping):
        return {key: _part(each, place) for key, each in estimates.items()}
    return [_part(each, place) for each in estimates]
