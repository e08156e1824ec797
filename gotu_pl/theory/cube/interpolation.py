"""Min-degree interpolators and vanishing ideals on the cube, one factor of the seen set at a time.

Why that is right: g has the least profile exactly when its part of each degree j is orthogonal to the top part of
every polynomial of degree j that is 0 on the seen set S. Such functions form a space W(S) of dimension |S|. For
sets on disjoint variables, degrees add and inner products multiply, so W(S₁) ⊗ W(S₂) passes that test for
S₁ × S₂; and it has the right dimension. So interpolation on a product is the tensor product of the interpolations.
Variables that the seen set leaves free are the case S₂ = everything, and cost nothing (compare Lemma 33).
"""

import math
from contextlib import suppress
from fractions import Fraction

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.cube.ball_interpolator import BallInterpolator
from gotu_pl.theory.cube.balls import Ball
from gotu_pl.theory.cube.expansion import expansion
from gotu_pl.theory.cube.factor import Factor
from gotu_pl.theory.cube.factoring import find_factors
from gotu_pl.theory.cube.parities import Parity
from gotu_pl.theory.cube.terms import to_polynomial, without_rounding
from gotu_pl.theory.expressions.nodes import Opaque
from gotu_pl.theory.interpolator import Interpolator, ListedInterpolator, TargetInterpolator
from gotu_pl.theory.monomials import monomial_order
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.region import Region
from gotu_pl.theory.scalars import is_exact
from gotu_pl.theory.task import Task

# Up to this many terms are listed even where a closed form would be quicker.
_FEW_TERMS = 256
# Relative distances that are only rounding error. A Python function may work in single precision.
_SINGLE_ROUNDING, _DOUBLE_ROUNDING = 1e-6, 1e-10


def seen_factors(task: Task) -> list[Factor]:
    """The factors of the task's seen set."""
    factors = find_factors(task.seen)
    if factors is None:
        raise InputError(f"The seen set is empty: no point of {task.domain} meets '{task.seen}'.")
    return factors


def interpolate(task: Task) -> Interpolator:
    """The task's min-degree interpolator: as a list of terms, or in closed form where that is less work."""
    factors = seen_factors(task)
    if not factors:
        return TargetInterpolator(task)
    try:
        return _interpolate(task, factors)
    except OverflowError:
        raise LimitError(limits.PAST_A_FLOAT) from None


def _interpolate(task: Task, factors: list[Factor]) -> Interpolator:
    domain = task.domain
    unseen_mass = 1 - math.prod(
        (Fraction(factor.size, 2 ** factor.variables.bit_count()) for factor in factors), start=Fraction(1)
    )
    terms = target = expansion(task.target)
    exact = is_exact(target.values())
    tolerance = _SINGLE_ROUNDING if isinstance(task.target.node, Opaque) and not exact else _DOUBLE_ROUNDING
    parities = [factor for factor in factors if isinstance(factor, Parity)]
    halvings = max((sum(parity.halves(mask) for parity in parities) for mask in target), default=0)
    limits.check_terms(2**halvings, "The interpolator")
    balls = []
    for factor in factors:
        if isinstance(factor, Ball) and factor.radius:
            balls.append(factor)
        else:
            terms = factor.interpolate(terms)
            exact = exact and is_exact(terms.values())
            limits.check_terms(len(terms), "The interpolator")
    if not exact:
        terms, target = without_rounding(terms, target), {mask: float(value) for mask, value in target.items()}
    balls = [ball for ball in balls if any(map(ball.moves, terms))]

    def listed(polynomial: Polynomial) -> Interpolator:
        return ListedInterpolator(to_polynomial(target, domain), polynomial, unseen_mass, 0 if exact else tolerance)

    if not balls:
        return listed(to_polynomial(terms, domain))
    closed = BallInterpolator(domain, target, terms, balls, unseen_mass)
    pairs = closed.steps_by_pairs
    if closed.steps_by_list <= max(pairs, _FEW_TERMS) or pairs > limits.MAX_TERMS:
        with suppress(LimitError):
            return listed(closed.polynomial)
    limits.check_steps(pairs, "The interpolator has too many terms to list, and its closed form")
    return closed


def ideal(region: Region) -> list[Polynomial]:
    """The generators of each factor: those of a product are those of its factors together (Lemma 33)."""
    factors = find_factors(region)
    if factors is None:
        return [Polynomial({(): 1}, region.domain)]
    generators = [to_polynomial(terms, region.domain) for factor in factors for terms in factor.generators()]
    return sorted(generators, key=lambda generator: monomial_order(max(generator.terms, key=len)))
