"""What one function does on one task."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError, clipped
from gotu_pl.measure import leakage
from gotu_pl.measure.degree_masses import estimated_masses
from gotu_pl.measure.evaluation_set import ComplexEstimate, Estimate, EvaluationSet, errors_by_row, mean
from gotu_pl.measure.explain.largest import Largest, TermFinder
from gotu_pl.measure.explain.queries import Queries
from gotu_pl.measure.explain.rivals import Rival, rivals
from gotu_pl.measure.not_finite import filled
from gotu_pl.measure.summary_fields import summary_fields
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.limits import within_reach
from gotu_pl.theory.polynomial import basis_monomial
from gotu_pl.theory.predictors.names import PredictorLike, Start, read_predictors
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.task import NO_TARGET

# Theory is quick on a seen set and a target of so many variables.
_QUICK_SEEN, _QUICK_TARGET = 10, 20


@dataclass(frozen=True, eq=False)
class Measurement:
    """A function's outputs on an evaluation set, and everything that follows from them.

    Values are exact where the domain is enumerated, and otherwise carry standard errors.

    Attributes:
        points: The evaluation set.
        function: The function itself, from points (n, d) to outputs (n,).
        outputs: Its values on the evaluation set, in the domain's `dtype`.
        scores: `loss` and, for a ±1 target, `accuracy`: each for `seen`, `unseen` and `full`. A table that holds
            rows out has `r2` and `rank_correlation` too.
        start: The model before training, if that is known.
        missing: Where a guess stands in for an output that was not finite. None where no guess may.
    """

    points: EvaluationSet
    function: Callable[[Tensor], Tensor]
    outputs: Tensor
    scores: dict[str, dict[str, Estimate]]
    start: Start = None
    missing: Tensor | None = None

    def __repr__(self) -> str:
        """The task, the losses and the leakage. For a large task, the leakage waits until it has been asked for."""
        task = self.points.task
        losses = ", ".join(f"{region} {self.scores['loss'][region].value:.4g}" for region in self.points.regions)
        text = f"{clipped(task.target.text)} on {task.domain}, seen {clipped(str(task.seen))}; loss: {losses}"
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
        return summary_fields(self, chosen).as_dict()

    def coefficient(self, monomial: Monomial | str) -> Estimate | ComplexEstimate:
        """f̂(T) over the whole domain (section 3.1), for T as `(0, 1)` or `"x0*x1"`.

        It is E[f(x) conj χ_T(x)] for the orthonormal χ_T; on a real alphabet, the coefficient of the plain monomial.
        Where such an alphabet is not enumerated this calls the function. Raises LimitError if it is out of reach.
        """
        domain = self.points.task.domain
        monomial = basis_monomial(monomial, domain)
        domain.check_measurable(monomial)
        if self.points.exact:
            return _by_part(self._coefficients[domain.position(monomial)], lambda part: Estimate(float(part), 0.0))
        probes = domain.probes(monomial, stream(self.points.seed, "evaluation", "probes"))
        if probes is not None:
            draws = (self._called(probes.points) * probes.weights).sum(1)
            return mean(draws, self.points.wrong_sign if len(draws) > 1 else None)
        products = domain.basis_function(monomial, self.points.points).conj() * self.outputs
        return _by_part(products, lambda part: self.points.domain_means(part, self.points.wrong_sign)["full"])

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
        return rivals(self, read_predictors(predictors, self.start if start is None else start))

    def spectrum(self) -> Tensor | None:
        """Every coefficient, in the order of the domain's transform; None where the domain is not enumerated."""
        return self._coefficients if self.points.exact else None

    def largest(self, n: int, *, max_queries: int | None = None) -> Largest:
        """The n largest coefficients of any degree, and the mass that they leave `unexplained`.

        On a sampled cube this searches by calling the function, and gives fewer where no other term stands out. A later
        call goes on with that search. Raises LimitError on another sampled domain.

        Args:
            n: How many.
            max_queries: The most that this call may add. None is 2^20.
        """
        return self._finder.largest(n, max_queries, self.spectrum())

    def influences(self, *, max_queries: int | None = None) -> list[Estimate]:
        """For each variable, the mass of the terms that have it. Of a ±1 function, the chance that a flip changes it.

        On a sampled cube this calls the function. Raises LimitError on another sampled domain.

        Args:
            max_queries: How many to spend on that. None is 2^16.
        """
        return self._finder.influences(max_queries)

    @cached_property
    def mass_by_degree(self) -> list[Estimate]:
        """The mass of each degree in the orthonormal basis. On a sample, NaN for degrees with too many monomials."""
        if not self.points.exact:
            return estimated_masses(self.points, self.outputs)
        domain = self.points.task.domain
        masses = domain.degrees().bincount(domain.transform(self.outputs).abs().square())
        return [Estimate(mass, 0.0) for mass in masses.tolist()]

    @cached_property
    def leakage(self) -> leakage.Leakage | None:
        """How much of the way from the min-degree interpolator to the target the function has gone, if defined."""
        outputs = self.at_gap
        return None if outputs is None else leakage.leakage(self.points, outputs, self.scores["loss"]["seen"].value)

    @cached_property
    def distance_to_interpolator(self) -> Estimate | None:
        """The mean squared distance from the min-degree interpolator; None if that or its tails are out of reach."""
        if self.points.predicted.function is None:
            return None
        return leakage.distance_to_prediction(self.points, self.outputs, self.at_gap)

    def loss_by_weight(self) -> list[Estimate]:
        """The mean squared error at each Hamming weight, seen or not. On a large domain this calls the function.

        Of a table it is over the rows, and NaN at a weight that none has.
        """
        task = self.points.task
        if self.points.why_no_unseen == NO_TARGET:
            raise LimitError(NO_TARGET)
        if self.points.unseen_is_exact:
            kept = (self.points.seen | self.points.unseen) & (True if self.missing is None else ~self.missing)
            weights, bins = task.domain.weight(self.points.points)[kept], task.domain.dimension + 1
            losses = (self.outputs - self.points.labels)[kept].abs().square()
            means = weights.bincount(losses, bins) / weights.bincount(minlength=bins)
            return [Estimate(mean, 0.0) for mean in means.tolist()]
        losses = (self.at_shells - self.points.shells[1]).abs().square()
        if self.missing is not None:
            losses = losses.where(losses.isfinite(), losses.nan_to_num(*[torch.nan] * 3).nanmean(1, keepdim=True))
        errors = errors_by_row(losses.nan_to_num(0, torch.inf), self.points.wrong_sign**2)
        for weight in (0, -1) if len(task.domain.letters or ()) == 2 else (0,):  # each has a single point
            errors[weight] = 0.0
        return list(map(Estimate, losses.mean(1).tolist(), errors))

    @cached_property
    def at_shells(self) -> Tensor:
        """The outputs at the draws of `points.shells`, with no stand-ins."""
        return self._called(self.points.shells[0])

    @cached_property
    def at_gap(self) -> Tensor | None:
        """The outputs at the draws of `points.gap`; None where there is no leakage."""
        if self.why_no_leakage:
            return None
        if len((gap := self.points.gap).values) == 1:
            return self.outputs[None, self.points.unseen]
        guides = [self.points.shells[1], gap.predicted]
        return self.at_shells if self.missing is None else filled(self.at_shells, guides)

    @cached_property
    def why_no_leakage(self) -> str | None:
        """The reason why the leakage is None, if it is."""
        notes: dict[str, str] = {}
        if not (why := leakage.why_no_leakage(self.points)) and len(self.points.gap.values) > 1:
            within_reach(lambda: self.at_shells, notes, "queries")
        return why or notes.get("queries")

    def _called(self, points: Tensor) -> Tensor:
        """The function at points (a, b, d): shape (a, b)."""
        return self._queries(points.flatten(0, 1)).view(points.shape[:2])

    @cached_property
    def _queries(self) -> Queries:
        return self.function if isinstance(self.function, Queries) else Queries(self.function, self.points.task.domain)

    @cached_property
    def _finder(self) -> TermFinder:
        return TermFinder(self.points, self.outputs, self.missing, self._queries)

    @cached_property
    def _coefficients(self) -> Tensor:
        return self.points.task.domain.coefficient_table(self.outputs)


def _by_part(values: Tensor, estimate: Callable[[Tensor], Estimate]) -> Estimate | ComplexEstimate:
    return ComplexEstimate(estimate(values.real), estimate(values.imag)) if values.is_complex() else estimate(values)
