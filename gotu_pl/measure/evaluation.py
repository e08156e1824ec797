"""A function's outputs on an evaluation set, and the numbers that follow from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.measure.degree_masses import estimated_masses
from gotu_pl.measure.estimates import ComplexEstimate, Estimate, errors_by_row, mean
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.explain.queries import Queries
from gotu_pl.measure.leakage import Leakage
from gotu_pl.measure.readout import Readout
from gotu_pl.measure.shown import Shown
from gotu_pl.measure.verdicts import error_scale, why_not_classified, why_not_fitted, why_not_reliable
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.polynomial import basis_monomial
from gotu_pl.theory.randomness import stream

NOT_FINITE = "The model's outputs are not finite."
NO_SIGNS = "The labels are not ±1."
NEEDS_EVERY_OUTPUT = "This needs every output, and some are not finite."

_ASKED_AGAIN = 32
# As a share of the `error_scale`, the largest mean squared difference between two calls that counts as rounding.
_SAME_OUTPUTS = 1e-4


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Values are exact where the domain is enumerated, and otherwise carry standard errors.

    Attributes:
        points: The evaluation set.
        function: The function itself, from points (n, d) to outputs (n,).
        outputs: Its values on the evaluation set, in the domain's `dtype`.
        shown: What it was trained on, if that is known.
        may_skip: Whether scores may leave out a few outputs that are not finite. In a fit, one means a divergence.
        readout: For a classifier, how its own outputs became these. `function` and `outputs` include it.
        logits: For a classifier, its own outputs on the evaluation set: (n,), or (n, k) for classes.
    """

    points: EvaluationSet
    function: Callable[[Tensor], Tensor]
    outputs: Tensor
    shown: Shown | None = None
    may_skip: bool = False
    readout: Readout | None = None
    logits: Tensor | None = None

    @cached_property
    def is_finite(self) -> Tensor:
        """Marks the points (n,) at which the output is finite."""
        return self.outputs.isfinite()

    def squared_errors(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """The loss at each point, with no factor 1/2. Its mean on the unseen set is the GOTU metric (equation 1)."""
        return (outputs - labels).abs().square()

    def are_right(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Whether each output has its label's sign. An output of 0 is wrong."""
        return outputs * labels > 0

    @property
    def total_mass(self) -> Estimate:
        """The mean square over the domain, which is the sum of the masses of all degrees."""
        return self.points.domain_means(self.outputs.abs().square())["full"]

    @cached_property
    def is_usable(self) -> bool:
        """Whether every output is finite, or else so few are not that they may be skipped."""
        missing = ~self.is_finite
        most_missing = (missing, 0.1), (missing[self.points.seen], 0.5), (missing[self.points.unseen], 0.5)
        return not missing.any() or (
            self.may_skip and all(each.sum() <= most * len(each) for each, most in most_missing)
        )

    @cached_property
    def scores(self) -> dict[str, dict[str, Estimate]]:
        """`loss` and, for labels ±1 or classes, `accuracy`, by region. Held-out rows give correlations too."""
        points, outputs = self.points, self.outputs
        if self.is_usable and not (kept := self.is_finite).all():
            points, outputs = points.part(kept), outputs[kept]
        labels = points.labels
        scores = {"loss": points.means(self.squared_errors(outputs, labels), self.points.wrong_sign**2)}
        if points.has_accuracy:  # an unknown label gives NaN
            scores["accuracy"] = points.means(torch.where(labels.isnan(), labels, self.are_right(outputs, labels)))
        return scores | points.correlations(outputs)

    @property
    def why_not_fitted(self) -> str | None:
        """The reason why the function has not fitted the seen set, if it has not."""
        if self.readout:
            return why_not_classified(self.scores["accuracy"]["seen"].value)
        return why_not_fitted(self.scores["loss"]["seen"].value, error_scale(self.points))

    def coefficient(self, monomial: Monomial | str) -> Estimate | ComplexEstimate:
        """f̂(T) over the whole domain (section 3.1), for T as `(0, 1)` or `"x0*x1"`.

        It is E[f(x) conj χ_T(x)] for the orthonormal χ_T; on a real alphabet, the coefficient of the plain monomial.
        Where such an alphabet is not enumerated this calls the function. On `Categorical` it is the effect of some
        letters, such as `"x0=A*x1=G"`. Raises LimitError if it is out of reach.
        """
        domain = self.points.task.domain
        monomial = basis_monomial(monomial, domain)
        domain.check_measurable(monomial)
        if self.points.exact:
            return _by_part(self._coefficients[domain.position(monomial)], lambda part: Estimate(float(part), 0.0))
        probes = domain.probes(monomial, stream(self.points.seed, "evaluation", "probes"))
        if probes is not None:
            draws = (self._at(probes.points) * probes.weights).sum(1)
            return mean(draws, self.points.wrong_sign if len(draws) > 1 else None)
        products = domain.basis_function(monomial, self.points.points).conj() * self.outputs
        return _by_part(products, lambda part: self.points.domain_means(part, self.points.wrong_sign)["full"])

    def spectrum(self) -> Tensor | None:
        """Every coefficient, each at the domain's `position` of it; None where the domain is not enumerated."""
        return self._coefficients if self.points.exact else None

    @cached_property
    def mass_by_degree(self) -> list[Estimate]:
        """The mass of each degree in the orthonormal basis. On a sample, NaN for degrees with too many monomials."""
        if not self.points.exact:
            return estimated_masses(self.points, self.outputs)
        domain = self.points.task.domain
        masses = domain.degrees().bincount(domain.transform(self.outputs).abs().square(), (domain.max_degree or 0) + 1)
        return [Estimate(mass, 0.0) for mass in masses.tolist()]

    def loss_by_weight(self) -> list[Estimate]:
        """The mean squared error at each Hamming weight, seen or not. On a large domain this calls the function.

        Of a table it is over the rows, and NaN at a weight that none has.
        """
        return self._by_weight(self.squared_errors, self.points.wrong_sign**2)

    def accuracy_by_weight(self, draws: int | None = None) -> list[Estimate]:
        """The share of right signs or classes at each Hamming weight, on the same points as `loss_by_weight`.

        Args:
            draws: On a large domain, take so many fresh points at each weight instead. None follows the DataModule's
                `weight_draws`.
        """
        require_at_least(2, draws=draws)
        if not self.points.has_accuracy:
            raise InputError(NO_SIGNS)
        return self._by_weight(self._rightness, 1.0, draws or self.points.weight_draws)

    def _rightness(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """1 for a right output, 0 for a wrong one, and NaN for one that is not finite."""
        if not (self.points.task.classes or (labels[~labels.isnan()].abs() == 1).all()):
            raise InputError(f"{NO_SIGNS} Some weights have others.")
        is_finite = outputs.isfinite() if outputs.shape == labels.shape else outputs.isfinite().all(-1)
        return self.are_right(outputs, labels).double().where(is_finite, torch.nan)

    def _by_weight(
        self, score: Callable[[Tensor, Tensor], Tensor], event_size: float, draws: int | None = None
    ) -> list[Estimate]:
        """The mean of `score(outputs, labels)` at each weight."""
        points, domain = self.points, self.points.task.domain
        if "full" not in points.regions:
            raise LimitError(points.why_no_unseen)
        if points.unseen_is_exact:
            kept = (points.seen | points.unseen) & (self.is_finite | (not self.may_skip))
            weights, bins = domain.weight(points.points)[kept], domain.dimension + 1
            means = weights.bincount(score(self.outputs, points.labels)[kept], bins) / weights.bincount(minlength=bins)
            return [Estimate(value, 0.0) for value in means.tolist()]
        if draws is None:
            scores = score(self._at_shells, points.shells[1])
        else:
            self.queries.require(draws * (domain.dimension + 1))
            scores = torch.cat([score(self._at(shells), labels) for shells, labels in points.fresh_shells(draws)])
        if self.may_skip:  # a row's mean in place of a missing score leaves that mean as it is
            scores = scores.where(scores.isfinite(), torch.nan)
            scores = scores.where(scores.isfinite(), scores.nanmean(1, keepdim=True))
        errors = errors_by_row(scores.nan_to_num(0, torch.inf), event_size)
        errors = [0.0 if count == 1 else error for count, error in zip(domain.counts_by_weight(), errors, strict=True)]
        return list(map(Estimate, scores.mean(1).tolist(), errors))

    @property
    def on_line(self) -> Tensor:
        """The outputs at the draws of `points.line`. Raises LimitError if the queries have run out."""
        return self._at_shells if self.points.line.by_weight else self.outputs[None, self.points.unseen]

    @cached_property
    def why_no_leakage(self) -> str | None:
        """The reason why the leakage is None, if it is."""
        try:
            return self.points.why_no_leakage or (None if self.on_line.isfinite().all() else NEEDS_EVERY_OUTPUT)
        except LimitError as error:
            return str(error)

    @cached_property
    def overlap(self) -> float | None:
        """The share of the unseen points that the function was trained on. With no record, the task is believed."""
        return self.shown.overlap(self.points) if self.shown else 0.0

    @cached_property
    def leakage(self) -> Leakage | None:
        """How much of the way from the min-degree interpolator to the target the function has gone, if defined."""
        if self.why_no_leakage:
            return None
        unfit, augmented = self.why_not_fitted, bool(self.shown and self.shown.unseen)
        doubt = why_not_reliable(self.points, self.outputs, self.on_line, unfit, self.overlap, augmented)
        return Leakage(self.points.line.leakage(self.on_line), doubt)

    @cached_property
    def distance_to_interpolator(self) -> Estimate | None:
        """‖m − g‖² over the whole domain; None if g is out of reach, or the draws miss where it is large."""
        points, event_size = self.points, self.points.wrong_sign**2
        if points.predicted.function is None:
            return None
        direct = points.domain_means((self.outputs - points.predicted.values).abs().square(), event_size)
        if points.why_no_line or not points.line.by_theory:
            return direct["full"]
        if self.why_no_leakage:
            return None
        return points.full(direct["seen"], points.line.distance_from_prediction(self.on_line, event_size))

    @cached_property
    def why_random(self) -> str | None:
        """A sentence, if the function gives other outputs when a few points are asked again. Those count as queries."""
        count = int(min(_ASKED_AGAIN, len(self.points), self.queries.left))
        if not count:
            return None
        rows = torch.randperm(len(self.points), generator=stream(self.points.seed, "evaluation", "again"))[:count]
        difference = float((self.queries.again(self.points.points[rows]) - self.outputs[rows]).abs().square().nanmean())
        if not difference > _SAME_OUTPUTS * error_scale(self.points):
            return None
        return (
            f"The model is random, or depends on its batch: when {count} points were asked again, the outputs showed "
            f"noise of variance {difference / 2:.2g}. Losses, masses and influences include that noise, and no value "
            "is exact."
        )

    @cached_property
    def queries(self) -> Queries:
        """The function, for further points."""
        return self.function if isinstance(self.function, Queries) else Queries(self.function, self.points.task.domain)

    def _at(self, points: Tensor) -> Tensor:
        """The function at points (a, b, d): shape (a, b)."""
        return self.queries(points.flatten(0, 1)).unflatten(0, points.shape[:2])

    @cached_property
    def _at_shells(self) -> Tensor:
        return self._at(self.points.shells[0])

    @cached_property
    def _coefficients(self) -> Tensor:
        return self.points.task.domain.coefficient_table(self.outputs)


def _by_part(values: Tensor, estimate: Callable[[Tensor], Estimate]) -> Estimate | ComplexEstimate:
    return ComplexEstimate(estimate(values.real), estimate(values.imag)) if values.is_complex() else estimate(values)
