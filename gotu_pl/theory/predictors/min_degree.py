"""The min-degree interpolator (Definition 6): as the paper defines it, and the way to the tuned paths."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import TypeVar

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import LimitError, clipped
from gotu_pl.theory import limits
from gotu_pl.theory.cube.factor import CubeFactor
from gotu_pl.theory.interpolator import Interpolator, ListedInterpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.predictor import Predictor
from gotu_pl.theory.product.factor import PointFactor
from gotu_pl.theory.task import Task, expand

_Factor = TypeVar("_Factor", bound=CubeFactor | PointFactor)

_ROUNDING = 1e-10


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
    task.check_numbers()
    return task.interpolate() or by_definition(task)


MIN_DEGREE = Predictor("min-degree interpolator", min_degree_interpolator)


def by_definition(task: Task) -> Interpolator:
    """Definition 6 as it reads, in floats on a small finite domain. Every tuned path must agree with it."""
    domain = task.domain
    if domain.size > limits.MAX_POINTS_BY_DEFINITION:
        raise LimitError(f"Definition 6 in its plain form is limited to {limits.MAX_POINTS_BY_DEFINITION:,} points.")
    points, degrees = domain.points(), domain.degrees()
    unseen = ~task.seen.contains(points)
    if not unseen.any():
        return TargetItself(task)
    # F_int(f, U) is f plus the functions that are 0 outside U. The columns of `free` are an orthonormal basis of those.
    g = f = task.labels(points)
    free = torch.eye(len(points), dtype=domain.dtype)[:, unseen] * math.sqrt(len(points))
    # DegP(g) in the lexicographic order: each degree gets the least mass that leaves the degrees above it as they are.
    for degree in reversed(range(int(degrees.max()) + 1)):
        if not free.numel():
            break
        left, singular, right = torch.linalg.svd(domain.transform(free.T).T[degrees == degree])
        rank = int((singular > _ROUNDING).sum())
        step = left[:, :rank].mH @ domain.transform(g)[degrees == degree] / singular[:rank]
        g, free = g - free @ (right[:rank].mH @ step), free @ right[rank:].mH

    def polynomial(values: Tensor) -> Polynomial:
        table, least = enumerate(domain.coefficient_table(values).tolist()), _ROUNDING * float(f.abs().max())
        return Polynomial({domain.monomial_at(at): value for at, value in table if abs(value) > least}, domain)

    return ListedInterpolator(polynomial(f), polynomial(g), Fraction(int(unseen.sum()), len(points)), _ROUNDING)


def by_factors(
    task: Task, factors: list[_Factor], tuned: Callable[[Task, list[_Factor], Fraction], Interpolator]
) -> Interpolator:
    """The tuned paths, which take the seen set one factor at a time and never list the domain.

    Why that is right: g has the least profile exactly when its part of each degree j is orthogonal to the top part of
    every polynomial of degree j that is 0 on the seen set S. Such functions form a space W(S) of dimension |S|. For
    sets on disjoint variables, degrees add and inner products multiply, so W(S₁) ⊗ W(S₂) passes that test for
    S₁ × S₂; and it has the right dimension. So interpolation on a product is the tensor product of the interpolations.
    Variables that the seen set leaves free are the case S₂ = everything, and cost nothing (compare Lemma 33).

    Args:
        task: The task.
        factors: Those of its seen set. A `Ball` (Theorem 22) and a `Parity` have closed forms, and every other goes
            through the `Minimisation` of appendix C.1.
        tuned: The domain's own path, which also gets the probability of the unseen set.
    """
    # Only on an infinite domain can a set with no factor still lack points.
    if not factors and (task.domain.letters or task.unseen.size == 0):
        return TargetItself(task)
    try:
        return tuned(task, factors, 1 - math.prod((factor.mass for factor in factors), start=Fraction(1)))
    except OverflowError:
        raise LimitError(limits.PAST_A_FLOAT) from None


class TargetItself(Interpolator):
    """Where nothing is unseen the target is its only interpolator, whether or not it can be expanded."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.equals_target, self.full_loss, self.unseen_loss = True, Fraction(0), None

    @override
    def __call__(self, points: Tensor) -> Tensor:
        return self._task.labels(points)

    @cached_property
    @override
    def polynomial(self) -> Polynomial:
        return expand(self._task)

    def __repr__(self) -> str:
        return f"<Interpolator of {clipped(self._task.target.text)} on {self._task.domain}: the target itself>"
