"""Min-degree interpolators on the cube: in closed form on balls and parities, and by minimisation elsewhere."""

from contextlib import suppress
from fractions import Fraction

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.cube.ball_interpolator import BallInterpolator
from gotu_pl.theory.cube.balls import Ball
from gotu_pl.theory.cube.expansion import expansion
from gotu_pl.theory.cube.factor import CubeFactor
from gotu_pl.theory.cube.parities import Parity
from gotu_pl.theory.cube.terms import to_polynomial, without_rounding
from gotu_pl.theory.expressions.nodes import Opaque
from gotu_pl.theory.interpolator import Interpolator, ListedInterpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.scalars import is_exact
from gotu_pl.theory.task import Task

# Up to this many terms are listed even where a closed form would be quicker.
_FEW_TERMS = 256
# Relative distances that are only rounding error. A Python function may work in single precision.
_SINGLE_ROUNDING, _DOUBLE_ROUNDING = 1e-6, 1e-10


def interpolate(task: Task, factors: list[CubeFactor], unseen_mass: Fraction) -> Interpolator:
    """The task's min-degree interpolator: as a list of terms, or in closed form where that is less work."""
    domain = task.domain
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
