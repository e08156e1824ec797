"""How near a function is to each of several predictions on the unseen set."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError
from gotu_pl.measure.estimates import UNKNOWN, Estimate, mean
from gotu_pl.measure.evaluation import Evaluation
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.readout import Readout, predicted_signs
from gotu_pl.measure.verdicts import error_scale
from gotu_pl.theory.algebra.scalars import as_float
from gotu_pl.theory.correlations import correlations
from gotu_pl.theory.evaluation_points import ALL_SEEN
from gotu_pl.theory.interpolator import PredictedFunction
from gotu_pl.theory.limits import within_reach
from gotu_pl.theory.predictors import plain
from gotu_pl.theory.predictors.min_degree import MIN_DEGREE
from gotu_pl.theory.predictors.predictor import Predictor

SCORES = ("distance", "unseen_loss", "leakage")
CLASSIFIER_SCORES = ("agreement", "accuracy")

# Two predictors are tied if their mean squared distance is at most this share of the `error_scale`.
_TIED = 1e-10


@dataclass(frozen=True)
class Rival:
    """One predictor beside a model. What is out of reach is None.

    Attributes:
        distance: The mean squared distance between the two on the unseen set.
        unseen_loss: The predictor's own mean squared error there.
        leakage: The predictor's own leakage.
        agreement: Beside a classifier, the share of the unseen set on which the two give the same sign, or class.
        accuracy: Beside a classifier, the predictor's own accuracy there.
        tied_with: The predictors that equal this one at every unseen point that was measured.
        note: Why something is None, or is only an approximation.
        correlations: On a table's held-out rows, its own `r2` and `rank_correlation`; None where not defined.
        ridge: The weight of its penalty, if it is a ridge regression.
    """

    distance: Estimate | None = None
    unseen_loss: Estimate | None = None
    leakage: Estimate | None = None
    agreement: Estimate | None = None
    accuracy: Estimate | None = None
    tied_with: tuple[str, ...] = ()
    note: str | None = None
    correlations: Mapping[str, float | None] = field(default_factory=dict)
    ridge: float | None = None


def rivals(evaluation: Evaluation, predictors: Sequence[Predictor]) -> dict[str, Rival]:
    """Each predictor by its name: the nearest first, and those that are out of reach last."""
    points = evaluation.points
    if points.seen.all():
        return {each.name: Rival(note=points.why_no_unseen or ALL_SEEN) for each in predictors}
    unseen, compared, values = _Unseen(points, evaluation.readout), {}, {}
    try:
        outputs = evaluation.on_line if unseen.by_weight else evaluation.outputs[None, points.unseen]
    except LimitError as error:  # the queries have run out
        return {each.name: Rival(note=str(error)) for each in predictors}
    answered = outputs.isfinite() | (not evaluation.is_usable)
    for predictor in predictors:
        try:
            function = _predicted(points, predictor)
            if not (at_draws := unseen.values(function)).isfinite().all():
                raise LimitError(points.why_no_unseen or "Its values are not finite.")
        except Exception as error:  # a fault in a user's predictor must not cost a finished run its summary
            compared[predictor.name] = failed(error)
        else:
            values[predictor.name] = unseen.comparable(at_draws)
            compared[predictor.name] = _scored(unseen, predictor, function, at_draws, outputs, answered)
    most_apart = _TIED * error_scale(points)
    return ranked(compared, values, lambda one, other: unseen.distance(one, other).value <= most_apart)


def failed(error: Exception) -> Rival:
    """A predictor that is out of reach, or has a fault."""
    cause = "" if isinstance(error, InputError) else f"It failed with {type(error).__name__}: "
    return Rival(note=f"{cause}{error}")


def ranked(
    compared: dict[str, Rival], values: Mapping[str, Tensor], are_tied: Callable[[Tensor, Tensor], bool]
) -> dict[str, Rival]:
    """The rivals with their ties, the nearest first, given the values of those that are within reach."""
    for name, own in values.items():
        ties = (other for other in values if are_tied(own, values[other]))
        compared[name] = replace(compared[name], tied_with=tuple(other for other in ties if other != name))

    def rank(name: str) -> float:
        distances = (compared[each].distance for each in (name, *compared[name].tied_with))
        return min((each.value for each in distances if each), default=math.inf)

    return {name: compared[name] for name in sorted(compared, key=rank)}


class _Unseen:
    """The unseen points of an evaluation set; or its draws by Hamming weight, where the leakage needs those."""

    def __init__(self, points: EvaluationSet, readout: Readout | None) -> None:
        self.readout = readout
        self.points, self.by_weight = points, not points.why_no_leakage and points.line.by_weight
        unseen = points.unseen
        self.draws, self.labels = (
            points.shells if self.by_weight else (points.points[None, unseen], points.labels[None, unseen])
        )

    def values(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        return function(self.draws.flatten(0, 1)).view(self.draws.shape[:2])

    def comparable(self, values: Tensor) -> Tensor:
        """A prediction, within the values that the model's readout can take."""
        return self.readout.of_prediction(values.flatten()).view_as(values) if self.readout else values

    def agreement(self, values: Tensor, other: Tensor, kept: Tensor | None = None) -> Estimate | None:
        """Beside a classifier, the share of the draws at which a prediction has the other's sign. 0 has no sign."""
        if self.readout is None or not (other if kept is None else other[kept]).isfinite().all():
            return None
        differs = ~(predicted_signs(values.flatten()).view_as(values) * other > 0)
        loss, error = self.distance(2.0 * differs.double(), torch.zeros_like(values), kept)  # a wrong sign costs 4
        return Estimate(max(0.0, 1 - loss / 4), error / 4)

    def distance(self, one: Tensor, other: Tensor, kept: Tensor | None = None) -> Estimate:
        squares = ((one - other) * (self.points.line.weights**0.5 if self.by_weight else 1)).abs().square()
        if kept is not None:
            squares = torch.where(kept, squares / kept.double().mean(1, keepdim=True), 0)
        return mean(squares.sum(0), None if self.points.unseen_is_exact else self.points.wrong_sign**2)


def _predicted(points: EvaluationSet, predictor: Predictor) -> PredictedFunction:
    if predictor.rule is not MIN_DEGREE.rule:
        return predictor.predict(points.task)
    if (function := points.predicted.function) is None:
        raise LimitError(points.predicted.why_not)
    return function


def _scored(
    unseen: _Unseen,
    predictor: Predictor,
    function: PredictedFunction,
    values: Tensor,
    outputs: Tensor,
    answered: Tensor,
) -> Rival:
    """A predictor's scores, from its `values` and the model's `outputs` at the draws. Theory replaces what it knows."""
    points, notes = unseen.points, [function.remark]
    distance = unseen.distance(unseen.comparable(values), outputs, answered)
    loss = unseen.distance(values, unseen.labels)
    if not outputs[answered].isfinite().all():
        notes.append("The model's outputs are not finite on the unseen set.")
    if predictor.rule is plain.target:
        loss = Estimate(loss.value, 0.0)
    elif not points.unseen_is_exact and (exact := within_reach(lambda: function.unseen_loss)) is not None:
        if as_float(exact) > 2 * loss.value + 4 * loss.error:
            distance = UNKNOWN
            notes.append("Too few draws fall where it is farthest from the target. A larger eval_size may help.")
        loss = Estimate(as_float(exact), 0.0)
    leakage = UNKNOWN if points.why_no_leakage else points.line.leakage(values)
    if predictor.rule is plain.target or predictor.rule is MIN_DEGREE.rule:  # these define the leakages 1 and 0
        leakage = Estimate(leakage.value, 0.0)
    return Rival(
        distance=_if_finite(distance),
        unseen_loss=_if_finite(loss),
        leakage=_if_finite(leakage),
        agreement=unseen.agreement(values, outputs, answered),
        accuracy=unseen.agreement(values, unseen.labels),
        note=" ".join(filter(None, notes)) or None,
        correlations=correlations(values[0], unseen.labels[0]) if points.holds_rows_out else {},
        ridge=function.ridge,
    )


def _if_finite(estimate: Estimate) -> Estimate | None:
    return estimate if math.isfinite(estimate.value) else None
