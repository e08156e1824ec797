"""What theory predicts for a task: a function on its domain, with what is known of it in closed form."""

import math
from fractions import Fraction
from functools import cached_property

from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.scalars import Coefficient, Scalar, is_exact, magnitude
from gotu_pl.theory.polynomial import Polynomial


class PredictedFunction:
    """A function g that stands for what a learner makes of a target f.

    A subclass gives `__call__` or `polynomial`, and whatever else it knows. The rest raises LimitError.
    """

    _why_unknown = "This prediction is known only by its values."
    # In what way g is only an approximation, if it is.
    remark: str | None = None
    # The weight of the penalty, if g is a ridge regression.
    ridge: float | None = None

    def __call__(self, points: Tensor) -> Tensor:
        """The values (n,) at points (n, d). These never need a list of the terms."""
        return self.polynomial(points)

    @cached_property
    def polynomial(self) -> Polynomial:
        """g as a list of terms. Raises LimitError where there are too many."""
        raise LimitError(self._why_unknown)

    def coefficient(self, monomial: Monomial | str) -> Coefficient:
        """g's coefficient of a monomial, given as indices `(0, 1)` or as text `x0*x1`."""
        return self.polynomial.coefficient(monomial)

    @property
    def mass_by_degree(self) -> list[Scalar]:
        """Entry k is the sum of g's squared coefficients of degree k, in the domain's orthonormal basis."""
        return self.polynomial.mass_by_degree

    @cached_property
    def equals_target(self) -> bool:
        """Whether g is f."""
        raise LimitError(self._why_unknown)

    @cached_property
    def full_loss(self) -> Scalar:
        """‖f − g‖², the mean squared error on the whole domain."""
        raise LimitError(self._why_unknown)

    @cached_property
    def unseen_loss(self) -> Scalar | None:
        """The mean of (f − g)² on the unseen set, which is g's GOTU error (section 2). None if nothing is unseen."""
        raise LimitError(self._why_unknown)


class Interpolator(PredictedFunction):
    """A function g that equals the target f on the seen set, as `min_degree_interpolator` returns it.

    Its numbers are fractions where they are exact and floats otherwise. A fraction can be too large for a float.
    """

    def __repr__(self) -> str:
        try:
            return f"<Interpolator {self.polynomial!r}>"
        except LimitError:
            return "<Interpolator with too many terms to list>"

    def _repr_latex_(self) -> str | None:
        """The terms, if they are listed already. A notebook falls back on `repr` for None."""
        return self.polynomial._repr_latex_() if "polynomial" in vars(self) else None


class ListedInterpolator(Interpolator):
    """An interpolator whose terms are all known.

    Args:
        target: f.
        interpolator: g.
        unseen_mass: The probability of the unseen set.
        tolerance: The distance from f, relative to its norm, within which g is taken to be f: 0 for exact terms.
    """

    def __init__(self, target: Polynomial, interpolator: Polynomial, unseen_mass: Fraction, tolerance: float) -> None:
        self._target, self._unseen_mass = target, unseen_mass
        if tolerance:
            distance = math.hypot(*map(magnitude, (target - interpolator).terms.values()))
            self.equals_target = distance <= tolerance * math.hypot(*map(magnitude, target.terms.values()))
        else:
            self.equals_target = interpolator == target
        self.polynomial = target if self.equals_target else interpolator

    @cached_property
    @override
    def full_loss(self) -> Scalar:
        if self.equals_target:
            return Fraction(0) if is_exact(self._target.terms.values()) else 0.0
        return sum((self._target - self.polynomial).mass_by_degree)

    @cached_property
    @override
    def unseen_loss(self) -> Scalar:
        return self.full_loss / self._unseen_mass
