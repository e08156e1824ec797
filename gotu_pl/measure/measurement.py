"""What one function does on one task."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from gotu_pl.measure.evaluation_set import Estimate, EvaluationSet
from gotu_pl.theory.monomials import Monomial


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

    def coefficient(self, monomial: Monomial) -> Estimate:
        """f̂(T) = E[χ_T(x) f(x)], over the whole domain (section 3.1)."""
        basis = self.points.task.domain.basis_function(monomial, self.points.points)
        return self.points.means(basis * self.outputs)["full"]
