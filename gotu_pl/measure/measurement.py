"""What one function does on one task."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from gotu_pl.errors import InputError, clipped
from gotu_pl.measure.estimates import Estimate
from gotu_pl.measure.evaluation import Evaluation
from gotu_pl.measure.evaluation_set import BATCH_SIZE, EvaluationSet
from gotu_pl.measure.explain.largest import Largest, TermFinder
from gotu_pl.measure.explain.rivals import Rival, rivals
from gotu_pl.measure.shown import Shown
from gotu_pl.measure.summary.measured import measured
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.polynomial import basis_monomial
from gotu_pl.theory.predictors.names import PredictorLike, Start, read_predictors
from gotu_pl.theory.predictors.predictor import Predictor

# Theory is quick on a seen set and a target of so many variables.
_QUICK_SEEN, _QUICK_TARGET = 10, 20


@dataclass(frozen=True, eq=False)
class Measurement(Evaluation):
    """A function's outputs on an evaluation set, with their summary and the means to explain them.

    Attributes:
        start: The model before training, if that is known.
    """

    start: Start = None

    def __repr__(self) -> str:
        """The task, the losses and the leakage. For a large task, the leakage waits until it has been asked for."""
        task = self.points.task
        losses = ", ".join(f"{region} {self.scores['loss'][region].value:.4g}" for region in self.points.regions)
        text = f"{clipped(task.target.text)} on {task.domain}, seen {clipped(str(task.seen))}; loss: {losses}"
        text += f"; {self.readout.name} readout" if self.readout else ""
        seen, target = (len(each.node.variables) for each in (task.seen.condition, task.target))
        with suppress(InputError):
            if ("leakage" in vars(self) or (seen <= _QUICK_SEEN and target <= _QUICK_TARGET)) and self.leakage:
                text += f"; leakage {self.leakage.estimate.value:.4g}" + " (not reliable)" * bool(self.leakage.doubt)
        return f"<Measurement of {text}>"

    def summary(self, terms: Sequence[Monomial | str] | None = None) -> dict[str, Any]:
        """The measured fields of summary.json, as plain values, with `standard_errors` and `notes`.

        Args:
            terms: The monomials whose coefficients to give. None takes those of the target and of its interpolator.
        """
        if isinstance(terms, str):
            raise InputError(f"terms must be a list of monomials, as in ['{terms}'].")
        domain = self.points.task.domain
        chosen = self.points.predicted.terms if terms is None else [basis_monomial(term, domain) for term in terms]
        return measured(self, chosen).as_dict()

    def rivals(
        self,
        predictors: PredictorLike | Sequence[PredictorLike] | Mapping[str, PredictorLike] = "all",
        *,
        start: Start = None,
    ) -> dict[str, Rival]:
        """How near the function is to each theory's prediction on the unseen set, the nearest first.

        Args:
            predictors: What `read_predictor` takes, a list of such, or a mapping that names them.
            start: For `empirical_ntk`, the network as it was before training. A run's measurement has its own.
        """
        return self.compare(read_predictors(predictors, self.start if start is None else start))

    def compare(self, predictors: Sequence[Predictor]) -> dict[str, Rival]:
        """The `rivals`, for predictors that have been read."""
        return rivals(self, predictors)

    def largest(self, n: int, *, max_queries: int | None = None) -> Largest:
        """The n largest coefficients of any degree, and the mass that they leave `unexplained`.

        On a sampled cube this searches by calling the function, and gives fewer where no other term stands out. A later
        call goes on with that search. Raises LimitError on another sampled domain.

        Args:
            n: How many.
            max_queries: The most that this call may add. None is 2^20.
        """
        return self._finder.largest(n, max_queries)

    def influences(self, *, max_queries: int | None = None) -> list[Estimate]:
        """For each variable, the mass of the terms that have it. Of a ±1 function, the chance that a flip changes it.

        On a sampled cube this calls the function. Raises LimitError on another sampled domain.

        Args:
            max_queries: The most to spend on that. None is 2^16.
        """
        influences = self._finder.influences(max_queries)
        if self.why_random:
            warnings.warn(self.why_random, stacklevel=2)
        return influences

    @cached_property
    def _finder(self) -> TermFinder:
        return TermFinder(self)


def evaluate(function: Callable[[Tensor], Tensor], points: EvaluationSet, shown: Shown | None = None) -> Measurement:
    """Measure a function from points (n, d) to outputs (n,)."""
    return Measurement(points, function, outputs_at(function, points), shown)


def outputs_at(
    function: Callable[[Tensor], Tensor], points: EvaluationSet, rank: int = 0, processes: int = 1
) -> Tensor:
    """The outputs in double precision on the CPU. Each of several processes has its share, and 0 at other points."""
    classes = points.task.classes
    outputs = points.labels.new_zeros((len(points), classes) if classes else (len(points),))
    for batch in torch.arange(len(points)).split(BATCH_SIZE):
        rows = batch[rank::processes]
        outputs[rows] = function(points.points[rows]).detach().cpu().to(outputs.dtype)
    return outputs
