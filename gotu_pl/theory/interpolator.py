"""The min-degree interpolator (Definition 6)."""

import math
from abc import ABC, abstractmethod
from fractions import Fraction
from functools import cached_property

from torch import Tensor
from typing_extensions import override

from gotu_pl.theory.monomials import Monomial
from gotu_pl.theory.polynomial import Polynomial, expand
from gotu_pl.theory.scalars import Coefficient, Scalar, is_exact, magnitude
from gotu_pl.theory.task import Task


class Interpolator(ABC):
    """The min-degree interpolator g of a target f, as `min_degree_interpolator` returns it.

    Its numbers are fractions where they are exact and floats otherwise. A fraction can be too large for a float.
    """

    def __call__(self, points: Tensor) -> Tensor:
        """The values (n,) at points (n, d). These never need a list of the terms."""
        return self.polynomial(points)

    @property
    @abstractmethod
    def polynomial(self) -> Polynomial:
        """g as a list of terms. Raises LimitError where there are too many."""

    def coefficient(self, monomial: Monomial | str) -> Coefficient:
        """g's coefficient of a monomial, given as indices `(0, 1)` or as text `x0*x1`."""
        return self.polynomial.coefficient(monomial)

    @property
    def mass_by_degree(self) -> list[Scalar]:
        """Entry k is the sum of g's squared coefficients of degree k, in the domain's orthonormal basis."""
        return self.polynomial.mass_by_degree

    @property
    @abstractmethod
    def equals_target(self) -> bool:
        """Whether g is f."""

    @property
    @abstractmethod
    def full_loss(self) -> Scalar:
        """‖f − g‖², the mean squared error on the whole domain."""

    @property
    @abstractmethod
    def unseen_loss(self) -> Scalar | None:
        """The mean of (f − g)² on the unseen set, which is g's GOTU error (section 2). None if nothing is unseen."""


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
            self._equals_target = distance <= tolerance * math.hypot(*map(magnitude, target.terms.values()))
        else:
            self._equals_target = interpolator == target
        self._polynomial = target if self._equals_target else interpolator

    @property
    @override
    def polynomial(self) -> Polynomial:
        return self._polynomial

    @property
    @override
    def equals_target(self) -> bool:
        return self._equals_target

    @cached_property
    @override
    def full_loss(self) -> Scalar:
        if self._equals_target:
            return Fraction(0) if is_exact(self._target.terms.values()) else 0.0
        return sum((self._target - self._polynomial).mass_by_degree)

    @property
    @override
    def unseen_loss(self) -> Scalar:
        return self.full_loss / self._unseen_mass

    def __repr__(self) -> str:
        return f"<Interpolator {self._polynomial!r}>"


class TargetInterpolator(Interpolator):
    """Where nothing is unseen the target is its only interpolator, whether or not it can be expanded."""

    def __init__(self, task: Task) -> None:
        self._task = task

    @override
    def __call__(self, points: Tensor) -> Tensor:
        return self._task.labels(points)

    @cached_property
    @override
    def polynomial(self) -> Polynomial:
        return expand(self._task)

    @property
    @override
    def equals_target(self) -> bool:
        return True

    @property
    @override
    def full_loss(self) -> Scalar:
        return Fraction(0)

    @property
    @override
    def unseen_loss(self) -> None:
        return None

    def __repr__(self) -> str:
        return f"<Interpolator of {self._task!r}: the target itself>"


def min_degree_interpolator(task: Task) -> Interpolator:
    """Definition 6: of the functions that equal the target on the seen set, the one with the least degree profile.

    It has the least mass at the top degree; among those that do, the least at the next; and so on down
    (appendix C.1). It is unique, and linear in the target.

    Example:
        >>> from gotu_pl.theory import BooleanCube
        >>> g = min_degree_interpolator(Task(BooleanCube(15), "x0*x1", seen="x0 == 1 or x1 == 1"))
        >>> print(g.polynomial, "with unseen loss", g.unseen_loss)
        x0 + x1 - 1 with unseen loss 16

    Raises:
        LimitError: The target or the seen set is out of reach. The message names the limit.
    """
    return task.interpolate()
