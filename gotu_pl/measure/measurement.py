"""What one function does on one task."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from gotu_pl.measure import leakage
from gotu_pl.measure.degree_masses import estimated_masses
from gotu_pl.measure.evaluation_set import Estimate, EvaluationSet
from gotu_pl.theory.monomials import Monomial
from gotu_pl.theory.polynomial import basis_monomial
from gotu_pl.theory.randomness import stream

_DRAWS_BY_WEIGHT = 2**14
_FEWEST_AT_A_WEIGHT = 16
_POINTS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Measurement:
    """A function's outputs on an evaluation set, and everything that follows from them.

    Values are exact where the domain is enumerated, and otherwise carry standard errors.

    Attributes:
        points: The evaluation set.
        function: The function itself, from points (n, d) to outputs (n,).
        outputs: Its float64 values on the evaluation set.
        scores: `loss` and, for a ±1 target, `accuracy`: each for `seen`, `unseen` and `full`.
    """

    points: EvaluationSet
    function: Callable[[Tensor], Tensor]
    outputs: Tensor
    scores: dict[str, dict[str, Estimate]]

    def coefficient(self, monomial: Monomial | str) -> Estimate:
        """f̂(T) = E[χ_T(x) f(x)] over the whole domain (section 3.1), for T as `(0, 1)` or `"x0*x1"`."""
        domain = self.points.task.domain
        monomial = basis_monomial(monomial, domain)
        if self.points.exact:
            return Estimate(float(self._spectrum[domain.position(monomial)]), 0.0)
        return self.points.means(domain.basis_function(monomial, self.points.points) * self.outputs)["full"]

    def spectrum(self) -> Tensor | None:
        """Every coefficient, in the order of the domain's transform; None where the domain is not enumerated."""
        return self._spectrum if self.points.exact else None

    @cached_property
    def mass_by_degree(self) -> list[Estimate]:
        """Σ_{|T| = k} f̂(T)² for each degree k. On a sample, NaN for degrees with too many monomials to estimate."""
        if not self.points.exact:
            return estimated_masses(self.points, self.outputs)
        masses = self.points.task.domain.degrees().bincount(self._spectrum.abs().square())
        return [Estimate(mass, 0.0) for mass in masses.tolist()]

    @cached_property
    def leakage(self) -> leakage.Leakage | None:
        """How much of the way from the min-degree interpolator to the target the function has gone, if defined."""
        return None if leakage.why_no_leakage(self.points) else leakage.leakage(self.points, self.outputs)

    @cached_property
    def distance_to_interpolator(self) -> Estimate | None:
        """The mean squared distance from the min-degree interpolator; None if that is out of reach."""
        if self.points.baseline.interpolator is None:
            return None
        return leakage.distance_to_interpolator(self.points, self.outputs)

    def loss_by_weight(self) -> list[Estimate]:
        """The mean squared error at each Hamming weight, seen or not. On a large domain this calls the function."""
        task = self.points.task
        if self.points.exact:
            weights = task.domain.weight(self.points.points)
            means = weights.bincount((self.outputs - self.points.labels).abs().square()) / weights.bincount()
            return [Estimate(mean, 0.0) for mean in means.tolist()]
        count = max(_FEWEST_AT_A_WEIGHT, _DRAWS_BY_WEIGHT // (task.domain.dimension + 1))
        shells = task.domain.sample_by_weight(count, stream(self.points.seed, "evaluation", "weights"))
        blocks = shells.flatten(0, 1).split(_POINTS_AT_ONCE)
        errors = torch.cat([self.function(x).detach().cpu().double() - task.labels(x) for x in blocks])
        return [
            Estimate(float(row.mean()), float(row.std()) / math.sqrt(count)) for row in errors.square().view(-1, count)
        ]

    @cached_property
    def _spectrum(self) -> Tensor:
        return self.points.task.domain.transform(self.outputs)
