"""Min-degree interpolators beyond the cube: each factor goes through the minimisation of appendix C.1."""

from fractions import Fraction

from gotu_pl.errors import LimitError
from gotu_pl.theory.algebra.basis import Basis
from gotu_pl.theory.algebra.terms import (
    largest_term,
    without_rounding,
)
from gotu_pl.theory.interpolator import Interpolator, ListedInterpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.product.factor import PointFactor
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.region import Region
from gotu_pl.theory.scalars import is_exact
from gotu_pl.theory.task import Task, expand

# A relative distance from the target that is only rounding error.
_ROUNDING = 1e-10
_CHECKED_POINTS, _LARGEST_MISFIT = 128, 1e-6


def interpolate(basis: Basis, task: Task, factors: list[PointFactor], unseen_mass: Fraction) -> Interpolator:
    """The min-degree interpolator of a task whose seen set has these factors."""
    target = expand(task)
    terms, exact = dict(target.terms), is_exact(target.terms.values())
    for factor in factors:
        if not set(factor.indices).isdisjoint(index for monomial in terms for index in monomial):
            terms, solved_exactly = factor.interpolate(terms, basis)
            exact = exact and solved_exactly
    if not exact:
        terms = without_rounding(terms, [*terms.items(), *target.terms.items()], basis.radius)
    # An unseen set of measure zero leaves f as it is, and then any mass gives the loss 0.
    g = ListedInterpolator(
        target, Polynomial(terms, task.domain), unseen_mass or Fraction(1), 0 if exact else _ROUNDING
    )
    _ = g.full_loss  # if the orthonormal basis is out of reach, say so now and not in the middle of a run
    if not exact:
        _check_fit(task, g, min(1, largest_term(target.terms.items(), basis.radius)))
    return g


def _check_fit(task: Task, g: Interpolator, least_scale: float) -> None:
    """On many letters, plain monomials of high degree cancel each other beyond what rounded coefficients can hold."""
    generator = stream(0, "interpolator")
    seen, anywhere = (region.sample(_CHECKED_POINTS, generator) for region in (task.seen, Region(task.domain)))
    labels = task.labels(seen)
    scale = max(least_scale, float(labels.abs().max()), float(task.labels(anywhere).abs().max()))
    if not (error := float((g(seen) - labels).abs().max())) <= _LARGEST_MISFIT * scale:
        raise LimitError(
            f"The problem is too large for fractions, and in floats the interpolator misses a seen point by "
            f"{error:.2g}; the limit is {_LARGEST_MISFIT:g} of the target's size."
        )
