"""What a random features model (Definition 8) learns with infinitely many features, at a finite dimension."""

import math
from dataclasses import dataclass

from gotu_pl.errors import LimitError, require_at_least
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.scalars import magnitude, real_part
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.activations import Activation, hermite_masses, read_activation
from gotu_pl.theory.predictors.least_norm import least_norm
from gotu_pl.theory.predictors.min_degree import min_degree_interpolator
from gotu_pl.theory.predictors.predictor import ByValues, first_in_reach
from gotu_pl.theory.task import Task, expand

_FITTED = 1e-6


@dataclass(frozen=True)
class InfiniteWidthLimit:
    """What infinitely many random features learn.

    Attributes:
        polynomial: The learned function h.
        leakage: ⟨h − g, f − g⟩ / ‖f − g‖², which is 0 at the min-degree interpolator g and 1 at the target f. None
            where f is g.
        interpolates: Whether h equals f on the seen set. If the activation cannot express the degrees that this
            takes, h is the least-squares fit there, and the leakage misleads.
    """

    polynomial: Polynomial
    leakage: float | None
    interpolates: bool


def feature_masses(activation: str | Activation, domain: Domain) -> list[float]:
    """Entry k, from 0 to d, is E φ̂(T)² for one monomial T of degree k (Definition 9): the diagonal of Φ.

    A feature is φ(x) = σ(⟨w, x⟩ + b), where each weight and the bias is drawn from N(0, 1/d).
    """
    return domain.feature_masses(read_activation(activation))


def infinite_width_limit(task: Task, activation: str | Activation = "relu") -> InfiniteWidthLimit:
    """Equation 15: the interpolator with the least Σ ĥ(T)² / E φ̂(T)², which gradient descent reaches from 0.

    Example:
        >>> from gotu_pl.theory import BooleanCube
        >>> f2 = Task(BooleanCube(15), "x0*x1", seen="x0 == 1 or x1 == 1")
        >>> round(infinite_width_limit(f2, "relu").leakage, 4)
        0.0763

    Raises:
        LimitError: The target or the seen set is out of reach. The message names the limit.
    """
    masses = feature_masses(activation, task.domain)
    learned, interpolates = first_in_reach(
        lambda: task.domain.least_norm_fit(task, masses), lambda: _from_values(task, masses)
    )
    interpolator = min_degree_interpolator(task)
    if not task.has_target or interpolator.equals_target:
        return InfiniteWidthLimit(learned, None, interpolates)
    gap = expand(task) - interpolator.polynomial
    moved = learned - interpolator.polynomial
    norm = math.hypot(*map(magnitude, gap.terms.values()))
    along = sum(value / norm * (moved.terms.get(monomial, 0) / norm) for monomial, value in gap.terms.items())
    return InfiniteWidthLimit(learned, float(real_part(along)), interpolates)


def _from_values(task: Task, masses: list[float]) -> tuple[Polynomial, bool]:
    if task.domain.size > limits.MAX_TERMS:
        raise LimitError("Past 17 bits its terms are too many to list. The predictor random_features has its values.")
    learned, seen = ByValues(task.domain, least_norm(task, masses)), task.seen.points()
    labels = task.labels(seen)
    return learned.polynomial, bool((learned(seen) - labels).abs().max() <= _FITTED * labels.abs().max())


def strongly_expressive_degree(activation: str | Activation, most: int = 20) -> int:
    """The largest P, up to `most`, to which the activation is strongly expressive (Definition 9); -1 if there is none.

    E φ̂(T)² is of the order d^−|T| exactly when the activation's Hermite coefficient of degree |T| is not 0
    (Lemma 10). So (1+x)^6 gives 6, and the counterexamples of Remark 13 give 2 (ReLU) and 0 (x^2).
    """
    require_at_least(0, most=most)
    masses, _ = hermite_masses(read_activation(activation), 1, most + 1)
    return next((degree - 1 for degree, mass in enumerate(masses) if not mass), most)
