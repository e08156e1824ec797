"""A measurement as the fields of `summary.json`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from gotu_pl.errors import InputError, LimitError
from gotu_pl.measure.evaluation_set import REGIONS, Estimate, mean
from gotu_pl.measure.explain.rivals import on_unseen
from gotu_pl.measure.leakage import why_not_fitted
from gotu_pl.measure.not_finite import NOT_FINITE, failures
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.correlations import CORRELATIONS, UNDEFINED

_FIELDS = (
    "fitted",
    "coefficients",
    "mass_by_degree",
    "loss_by_weight",
    "interpolator",
    "theory",
    "leakage",
    "leakage_reliable",
    "distance_to_interpolator",
    "on_unseen",
)
_Measurement = Any  # a Measurement, whose `summary` is made here


class SummaryFields:
    """Plain values, their standard errors in the same shape, and the reason for each null.

    Args:
        reason: Why a field is null, for the fields that nothing more is said of.
    """

    def __init__(self, reason: str) -> None:
        self.fields: dict[str, Any] = {name: dict.fromkeys(REGIONS) for name in ("loss", "accuracy")}
        self.fields.update(dict.fromkeys(_FIELDS))
        self.errors: dict[str, Any] = {}
        self.notes = dict.fromkeys(self.fields, reason)

    def add(self, name: str, estimates: Any, note: str | None = None) -> None:
        """Set a field to an Estimate, or to a dict or list of them. What is not finite becomes null."""
        self.fields[name], self.errors[name] = _part(estimates, 0), _part(estimates, 1)
        self.notes.pop(name, None)
        if note or self.fields[name] is None:
            self.notes[name] = note or "This is too large for a float."

    def judge(self, name: str, doubt: str | None) -> None:
        """Set a field to true, or to false with the reason."""
        self.fields[name] = doubt is None
        del self.notes[name]
        if doubt:
            self.notes[name] = doubt

    def as_dict(self) -> dict[str, Any]:
        """The fields, then `standard_errors` and `notes`."""
        return {**self.fields, "standard_errors": self.errors, "notes": self.notes}


def summary_fields(measurement: _Measurement, terms: Sequence[Monomial] | None) -> SummaryFields:
    """Everything that a measurement shows, with the coefficients of these monomials."""
    if not measurement.outputs.isfinite().all():
        return _with_failures(SummaryFields(NOT_FINITE), measurement)
    found = SummaryFields("This is not measured.")
    found.notes["accuracy"] = (
        "The target is not ±1." if measurement.points.task.has_target else "The labels are not ±1."
    )
    for name, by_region in measurement.scores.items():
        undefined = name in CORRELATIONS and any(math.isnan(each.value) for each in by_region.values())
        found.add(name, by_region, UNDEFINED if undefined else None)
        if measurement.points.why_no_unseen:
            missing = set(REGIONS) - set(measurement.points.regions)
            found.notes |= {f"{name}.{region}": measurement.points.why_no_unseen for region in sorted(missing)}
    found.judge("fitted", why_not_fitted(measurement.points, measurement.scores["loss"]["seen"].value))
    _check_the_tail(found, measurement)
    if terms is None:
        found.notes["coefficients"] = "No coefficients were asked for."
    else:
        _add_coefficients(found, measurement, terms)
    _add_profiles(found, measurement)
    _add_theory(found, measurement, terms or [])
    _add_on_unseen(found, measurement)
    return _with_failures(found, measurement)


def _with_failures(found: SummaryFields, measurement: _Measurement) -> SummaryFields:
    if described := failures(measurement.function, few=measurement.missing is not None):
        found.fields["not_finite"], found.notes["not_finite"] = described
    return found


def _check_the_tail(found: SummaryFields, measurement: _Measurement) -> None:
    """A model that follows g outside a ball has its loss where uniform draws miss it, so the interval widens."""
    points, (seen, unseen, _) = measurement.points, measurement.scores["loss"].values()
    if measurement.at_gap is not None and len(measurement.at_gap) > 1:
        loss, error = mean(((measurement.at_gap - points.shells[1]) * points.gap.weights).abs().square().sum(0), 0)
        if loss - 2 * error > unseen.value + unseen.error:
            unseen = Estimate(unseen.value, (loss - unseen.value) / 1.96 + error)
            note = f"Uniform draws miss part of the unseen loss. Draws by Hamming weight give {loss:.4g} ± {error:.2g}."
            found.add("loss", {"seen": seen, "unseen": unseen, "full": points.full(seen, unseen)}, note)


def _add_coefficients(found: SummaryFields, measurement: _Measurement, terms: Sequence[Monomial]) -> None:
    estimates, note = {}, None
    for term in terms:
        name = measurement.points.task.domain.name(term)
        try:
            estimates[name] = measurement.coefficient(term)
        except LimitError as error:
            estimates[name], note = Estimate(math.nan, math.nan), note or str(error)
    found.add("coefficients", estimates, note)


def _add_profiles(found: SummaryFields, measurement: _Measurement) -> None:
    masses, note = measurement.mass_by_degree, None
    if any(math.isnan(mass.value) for mass in masses) or measurement.points.task.domain.max_degree is None:
        total = measurement.points.domain_means(measurement.outputs.abs().square())["full"]
        known = [mass for mass in masses if not math.isnan(mass.value)]
        rest, error = total.value - sum(mass.value for mass in known), math.hypot(*(m.error for m in [total, *known]))
        note = (
            "The other degrees are too high, or have too many monomials, to estimate from a sample. "
            f"Together they hold {rest:.2g} ± {error:.2g}."
        )
    found.add("mass_by_degree", masses, note)
    try:
        losses = measurement.loss_by_weight()
        has_gaps = measurement.points.task.held_out is not None and any(math.isnan(loss.value) for loss in losses)
        found.add("loss_by_weight", losses, "The table has no row at the weights that are null." if has_gaps else None)
    except InputError as error:  # no weights or no target; or the target fails where no other sample reached
        found.notes["loss_by_weight"] = str(error)


def _add_theory(found: SummaryFields, measurement: _Measurement, terms: Sequence[Monomial]) -> None:
    predicted = measurement.points.predicted
    fields, notes = predicted.describe(terms)
    for name in fields:
        del found.notes[name]
    found.fields.update(fields)
    found.notes.update(notes)
    if (distance := measurement.distance_to_interpolator) is None:
        found.notes["distance_to_interpolator"] = predicted.why_not or str(measurement.why_no_leakage)
    else:
        found.add("distance_to_interpolator", distance)
    if (leakage := measurement.leakage) is None:
        found.notes["leakage"] = found.notes["leakage_reliable"] = str(measurement.why_no_leakage)
        return
    found.add("leakage", leakage.estimate)
    found.judge("leakage_reliable", leakage.doubt)


def _add_on_unseen(found: SummaryFields, measurement: _Measurement) -> None:
    found.fields["on_unseen"] = on_unseen(measurement.points, measurement.outputs, measurement.missing)
    found.notes["on_unseen"] = measurement.points.why_no_unseen or "The model's outputs there are not finite."
    if found.fields["on_unseen"]:
        del found.notes["on_unseen"]


def _part(estimates: Any, place: int) -> Any:
    if isinstance(estimates, Estimate):
        return estimates[place] if math.isfinite(estimates[place]) and math.isfinite(estimates.value) else None
    if isinstance(estimates, Mapping):
        return {key: _part(each, place) for key, each in estimates.items()}
    return [_part(each, place) for each in estimates]
