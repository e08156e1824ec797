"""How near a function is to each of several predictions on the unseen set, and whether it is a constant there."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError
from gotu_pl.measure import leakage
from gotu_pl.measure.evaluation_set import Estimate, EvaluationSet, mean
from gotu_pl.measure.predicted import ALL_SEEN
from gotu_pl.theory.algebra.scalars import as_float
from gotu_pl.theory.correlations import correlations
from gotu_pl.theory.interpolator import PredictedFunction
from gotu_pl.theory.limits import within_reach
from gotu_pl.theory.predictors.predictor import Predictor

SCORES = ("distance", "unseen_loss", "leakage")

_TIED = 1e-10  # of ‖f‖²
_CONSTANT = 0.01  # of the labels' variance
_Measurement = Any  # a Measurement, whose `rivals` are made here


@dataclass(frozen=True)
class Rival:
    """One predictor beside a model. What is out of reach is None.

    Attributes:
        distance: The mean squared distance between the two on the unseen set.
        unseen_loss: The predictor's own mean squared error there.
        leakage: The predictor's own leakage.
        tied_with: The predictors that equal this one at every unseen point that was measured.
        note: Why something is None, or is only an approximation.
        correlations: On a table's held-out rows, its own `r2` and `rank_correlation`; None where not defined.
    """

    distance: Estimate | None = None
    unseen_loss: Estimate | None = None
    leakage: Estimate | None = None
    tied_with: tuple[str, ...] = ()
    note: str | None = None
    correlations: Mapping[str, float | None] = field(default_factory=dict)


def rivals(measurement: _Measurement, predictors: Sequence[Predictor]) -> dict[str, Rival]:
    """Each predictor by its name: the nearest first, and those that are out of reach last."""
    points = measurement.points
    if points.seen.all():
        return {each.name: Rival(note=points.why_no_unseen or ALL_SEEN) for each in predictors}
    unseen, found, values = _Unseen(points), {}, {}
    outputs = measurement.at_gap if unseen.by_weight else measurement.outputs[None, points.unseen]
    if outputs is None:  # the queries have run out
        return {each.name: Rival(note=measurement.why_no_leakage) for each in predictors}
    answered = torch.ones(outputs.shape, dtype=torch.bool)
    if measurement.missing is not None:  # a stand-in is made of the target and the interpolator, and would favour them
        answered = measurement.at_shells.isfinite() if unseen.by_weight else ~measurement.missing[None, points.unseen]
    for predictor in predictors:
        try:
            function = _predicted(points, predictor)
            if not (at_draws := unseen.values(function)).isfinite().all():
                raise LimitError(points.why_no_unseen or "Its values are not finite.")
        except Exception as error:  # a fault in a user's predictor must not cost a finished run its summary
            cause = "" if isinstance(error, InputError) else f"It failed with {type(error).__name__}: "
            found[predictor.name] = Rival(note=f"{cause}{error}")
        else:
            values[predictor.name] = at_draws
            found[predictor.name] = _scored(unseen, function, at_draws, outputs, answered)
    for name, own in values.items():
        ties = (other for other in values if unseen.distance(own, values[other]).value <= _TIED * points.scale)
        found[name] = replace(found[name], tied_with=tuple(other for other in ties if other != name))

    def rank(name: str) -> float:
        distances = (found[each].distance for each in (name, *found[name].tied_with))
        return min((each.value for each in distances if each), default=math.inf)

    return {name: found[name] for name in sorted(found, key=rank)}


class _Unseen:
    """The unseen points of an evaluation set; or its draws by Hamming weight, where the leakage needs those."""

    def __init__(self, points: EvaluationSet) -> None:
        self.points, self.why_no_leakage = points, leakage.why_no_leakage(points)
        self.by_weight = not self.why_no_leakage and len(points.gap.values) > 1
        unseen = points.unseen
        self.draws, self.labels = (
            points.shells if self.by_weight else (points.points[None, unseen], points.labels[None, unseen])
        )

    def values(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        return function(self.draws.flatten(0, 1)).view(self.draws.shape[:2])

    def distance(self, one: Tensor, other: Tensor, kept: Tensor | None = None) -> Estimate:
        squares = ((one - other) * (self.points.gap.weights if self.by_weight else 1)).abs().square()
        if kept is not None:
            squares = torch.where(kept, squares / kept.double().mean(1, keepdim=True), 0)
        return mean(squares.sum(0), None if self.points.unseen_is_exact else self.points.wrong_sign**2)


def _predicted(points: EvaluationSet, predictor: Predictor) -> PredictedFunction:
    if predictor.rule is not points.predictor.rule:
        return predictor.predict(points.task)
    if (function := points.predicted.function) is None:
        raise LimitError(points.predicted.why_not)
    return function


def _scored(unseen: _Unseen, function: PredictedFunction, values: Tensor, outputs: Tensor, answered: Tensor) -> Rival:
    points, notes = unseen.points, [function.remark]
    distance, loss = unseen.distance(values, outputs, answered), unseen.distance(values, unseen.labels)
    if not outputs.isfinite().all():
        notes.append("The model's outputs are not finite on the unseen set.")
    if (exact := None if points.unseen_is_exact else within_reach(lambda: function.unseen_loss)) is not None:
        if as_float(exact) > 2 * loss.value + 4 * loss.error:
            distance = Estimate(math.nan, math.nan)
            notes.append("Too few draws fall where it is farthest from the target. A larger eval_size may help.")
        loss = Estimate(as_float(exact), 0.0)
    leaked = None if unseen.why_no_leakage else leakage.leakage(points, values, 0.0).estimate
    known = [each if each and math.isfinite(each.value) else None for each in (distance, loss, leaked)]
    scores = {} if points.task.held_out is None else correlations(values[0], unseen.labels[0])
    return Rival(known[0], known[1], known[2], note=" ".join(filter(None, notes)) or None, correlations=scores)


def with_rivals(summary: Mapping[str, Any], found: Mapping[str, Rival]) -> dict[str, Any]:
    """A summary with the field `rivals`, its standard errors and its notes."""

    def part(rival: Rival, place: int) -> dict[str, Any]:
        return {score: (estimate := getattr(rival, score)) and estimate[place] for score in SCORES}

    known = {name: rival for name, rival in found.items() if rival.distance or rival.unseen_loss}
    fields = {name: {**part(it, 0), **it.correlations, "tied_with": list(it.tied_with)} for name, it in known.items()}
    errors = {name: part(rival, 1) for name, rival in known.items()}
    notes = {f"rivals.{name}": rival.note for name, rival in found.items() if rival.note}
    return {
        **summary,
        "rivals": {name: fields.get(name) for name in found},
        "standard_errors": {**summary["standard_errors"], "rivals": errors},
        "notes": {**summary["notes"], **notes},
    }


def on_unseen(points: EvaluationSet, outputs: Tensor, missing: Tensor | None) -> dict[str, Any] | None:
    """The outputs' `mean` and standard `deviation` on the unseen set, and whether that makes them a `constant`."""
    values = outputs[points.unseen if missing is None else points.unseen & ~missing]
    if not len(values) or not values.isfinite().all():
        return None
    centre, labels = values.mean(), points.labels[points.labels.isfinite()]
    variance = float((values - centre).abs().square().mean())
    return {
        "mean": torch.view_as_real(centre).tolist() if centre.is_complex() else float(centre),
        "deviation": math.sqrt(variance),
        "constant": len(values) > 1 and variance <= _CONSTANT * (float(labels.var(correction=0)) or points.scale),
    }
