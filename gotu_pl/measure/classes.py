"""A classifier of k classes, measured as k functions: one for each class, whose label is 1 there and −1 elsewhere.

Losses and masses are sums over the k functions, times k / (4(k − 1)). That gives the target the mass 1, and equal
outputs the loss 1, as with two labels ±1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.measure.degree_masses import estimated_masses
from gotu_pl.measure.estimates import Estimate, mean
from gotu_pl.measure.evaluation import NOT_FINITE
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.explain.queries import Queries
from gotu_pl.measure.explain.rivals import Rival, failed, ranked
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.predicted import OF_CLASSES
from gotu_pl.measure.readout import Readout, predicted_signs, scaled, signs
from gotu_pl.measure.shown import Shown
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.evaluation_points import ALL_SEEN
from gotu_pl.theory.predictors.predictor import Predictor


def from_outputs(
    points: EvaluationSet,
    function: Callable[[Tensor], Tensor],
    outputs: Tensor,
    shown: Shown | None,
    readout: Readout | None,
    *,
    may_skip: bool = False,
) -> Measurement:
    """The measurement of a function that has these outputs, (n,) or (n, k), on the evaluation set."""
    if readout is None:
        return Measurement(points, function, outputs, shown, may_skip)
    queries = function if isinstance(function, Queries) else Queries(function, points.task.domain)
    chosen = scaled(readout, points, outputs)
    queries.readout = (lambda logits: chosen(logits)[:, 1]) if points.task.classes == 2 else chosen
    points = as_measured(points)
    kind = ClassMeasurement if points.task.classes else Measurement
    return kind(points, queries, queries.readout(outputs), shown, may_skip, chosen, outputs)


def as_measured(points: EvaluationSet) -> EvaluationSet:
    """Of two classes, each function is minus the other. So the second is measured alone, and all theory applies."""
    return points.components[1] if points.task.classes == 2 else points


@dataclass(frozen=True, eq=False, repr=False)
class ClassMeasurement(Measurement):
    """The measurement of three or more classes, whose `outputs` and `logits` have the shape (n, k)."""

    @property
    def _classes(self) -> int:
        return self.outputs.shape[1]

    @property
    def _weight(self) -> float:
        return self._classes / (4 * (self._classes - 1))

    @property
    def _centred(self) -> Tensor:
        """The outputs less the mean of the k labels, which is the same at every point and so says nothing."""
        return self.outputs - (2 / self._classes - 1)

    def _is_class(self, labels: Tensor) -> Tensor:
        return labels[..., None] == torch.arange(self._classes)

    @cached_property
    @override
    def is_finite(self) -> Tensor:
        return self.outputs.isfinite().all(1)

    @override
    def squared_errors(self, outputs: Tensor, labels: Tensor) -> Tensor:
        squares = (outputs - torch.where(self._is_class(labels), 1.0, -1.0)).square().sum(-1)
        return (self._weight * squares).where(~labels.isnan(), torch.nan)

    @override
    def are_right(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return ((signs(outputs) == 1) & self._is_class(labels)).any(-1)

    @property
    @override
    def total_mass(self) -> Estimate:
        return self.points.domain_means(self._weight * self._centred.square().sum(1))["full"]

    @override
    def coefficient(self, monomial: Monomial | str) -> NoReturn:
        raise LimitError(OF_CLASSES)

    @override
    def spectrum(self) -> NoReturn:
        raise LimitError(OF_CLASSES)

    @cached_property
    @override
    def mass_by_degree(self) -> list[Estimate]:
        """On a sample, the error is the sum of the classes' errors: a bound, however their estimates are correlated."""
        domain = self.points.task.domain
        if self.points.exact:
            squares = self._weight * domain.transform(self._centred.T.contiguous()).square().sum(0)
            masses = domain.degrees().bincount(squares, (domain.max_degree or 0) + 1)
            return [Estimate(mass, 0.0) for mass in masses.tolist()]
        by_class = [estimated_masses(self.points, column) for column in self._weight**0.5 * self._centred.T]
        return [Estimate(*total) for total in torch.tensor(by_class, dtype=torch.float64).sum(0).tolist()]

    @override
    def compare(self, predictors: Sequence[Predictor]) -> dict[str, Rival]:
        """A predictor gives the class for whose function it predicts the largest value, and none if several tie.

        Its distance is the share of the unseen points at which it does not give the model's class.
        """
        points = self.points
        if not (points.unseen.any() and self.is_usable):
            note = (points.why_no_unseen or ALL_SEEN) if self.is_usable else NOT_FINITE
            return {each.name: Rival(note=note) for each in predictors}
        kept = points.unseen & self.is_finite
        labels, own = points.labels[kept], signs(self.outputs[kept])
        event_size = None if points.unseen_is_exact else 1.0
        compared, choices = {}, {}
        for predictor in predictors:
            try:
                values, remark = self._predicted(predictor, points.points[kept])
            except Exception as error:  # a fault in a user's predictor must not cost a finished run its summary
                compared[predictor.name] = failed(error)
                continue
            choices[predictor.name] = chosen = predicted_signs(values)
            agreement = mean(((chosen == 1) & (own == 1)).any(1).double(), event_size)
            compared[predictor.name] = Rival(
                distance=Estimate(1 - agreement.value, agreement.error),
                unseen_loss=mean(self.squared_errors(values, labels), event_size),
                agreement=agreement,
                accuracy=mean(self.are_right(chosen, labels).double(), event_size),
                note=remark,
            )
        return ranked(compared, choices, torch.equal)

    def _predicted(self, predictor: Predictor, at: Tensor) -> tuple[Tensor, str | None]:
        """The values (n, k) at points (n, d), and in what way they are only an approximation, if they are."""
        columns, remark = [], None
        for number in range(self._classes):
            function = predictor.predict(self.points.task.component(number, signed=True))
            columns.append(function(at))
            remark = remark or (function.remark and f"For class {number}: {function.remark}")
        if not (values := torch.stack(columns, 1)).isfinite().all():
            raise LimitError("Its values are not finite.")
        return values, remark
