"""What a random features model (Definition 8) learns with infinitely many features, at a finite dimension."""

import math
from dataclasses import dataclass

import numpy as np

from gotu_pl.errors import LimitError, require_at_least
from gotu_pl.theory.algebra.scalars import magnitude, real_part
from gotu_pl.theory.cube.domain import BooleanCube
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.activations import Activation, hermite_masses, read_activation
from gotu_pl.theory.predictors.least_norm import least_norm_polynomial
from gotu_pl.theory.predictors.min_degree import min_degree_interpolator
from gotu_pl.theory.task import Task, expand

_MOST_HERMITE_TERMS = 1024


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

    The masses are the Fourier coefficients of the kernel E φ(x) φ(1, ..., 1) = Σ a_n² ρ(x)^n (appendix A.1), where
    ρ = (1 + Σ x_i) / (d + 1) is the correlation of the two inputs to σ. Every power of ρ has positive coefficients, so
    nothing cancels, where a transform of the kernel's values would lose all digits of a mass as small as d^−|T|.
    """
    if not isinstance(domain, BooleanCube):
        raise LimitError(f"The infinite-width limit is worked out on the Boolean cube alone, and not on {domain}.")
    dimension = domain.dimension
    count = min(_MOST_HERMITE_TERMS, 256 + 16 * dimension)
    hermite, rest = hermite_masses(read_activation(activation), math.sqrt(1 + 1 / dimension), count)
    degrees = np.arange(dimension + 1)
    power, masses = (degrees == 0).astype(float), np.zeros(dimension + 1)
    for mass in hermite:
        masses += mass * power
        power = (power + degrees * np.roll(power, 1) + (dimension - degrees) * np.roll(power, -1)) / (dimension + 1)
    # The later powers all equal this one: 1 where x is (1, ..., 1), and next to nothing elsewhere.
    return (masses + rest * power).tolist()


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
    learned, interpolates = least_norm_polynomial(task, feature_masses(activation, task.domain))
    interpolator = min_degree_interpolator(task)
    if not task.has_target or interpolator.equals_target:
        return InfiniteWidthLimit(learned, None, interpolates)
    to_target = expand(task) - interpolator.polynomial
    to_learned = learned - interpolator.polynomial
    norm = math.hypot(*map(magnitude, to_target.terms.values()))
    along = sum(c / norm * (to_learned.terms.get(monomial, 0) / norm) for monomial, c in to_target.terms.items())
    return InfiniteWidthLimit(learned, float(real_part(along)), interpolates)


def strongly_expressive_degree(activation: str | Activation, most: int = 20) -> int:
    """The largest P, up to `most`, to which the activation is strongly expressive (Definition 9); -1 if there is none.

    E φ̂(T)² is of the order d^−|T| exactly when the activation's Hermite coefficient of degree |T| is not 0
    (Lemma 10). So (1+x)^6 gives 6, and the counterexamples of Remark 13 give 2 (ReLU) and 0 (x^2).
    """
    require_at_least(0, most=most)
    masses, _ = hermite_masses(read_activation(activation), 1, most + 1)
    return next((degree - 1 for degree, mass in enumerate(masses) if not mass), most)
