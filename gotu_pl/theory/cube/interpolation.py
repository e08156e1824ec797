"""Min-degree interpolators on the cube: in closed form on balls and parities, and by minimisation elsewhere."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.scalars import Scalar, as_float, clear_denominators, is_exact
from gotu_pl.theory.cube.balls import Ball, parity_coefficients, parity_value
from gotu_pl.theory.cube.expansion import expansion
from gotu_pl.theory.cube.factor import CubeFactor, Parity
from gotu_pl.theory.cube.terms import (
    MaskTerms,
    character,
    indices_of,
    mask_of,
    split,
    to_polynomial,
    union,
    without_rounding,
)
from gotu_pl.theory.cube.transform import negative_bits, values_at
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.expressions.nodes import Opaque
from gotu_pl.theory.interpolator import Interpolator, ListedInterpolator
from gotu_pl.theory.polynomial import Polynomial, basis_monomial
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


class BallInterpolator(Interpolator):
    """g = Σ c_T P(χ_T), where P interpolates on some balls in disjoint variables, and moves at least one term.

    Args:
        domain: The cube.
        target: The terms of f.
        terms: The c_T: those of f, after the seen set's other factors have acted on it.
        balls: The factors that are left.
        unseen_mass: The probability of the unseen set.
    """

    def __init__(
        self, domain: Domain, target: MaskTerms, terms: MaskTerms, balls: Sequence[Ball], unseen_mass: Fraction
    ) -> None:
        self._domain, self._target, self._terms, self._balls = domain, target, terms, balls
        self._unseen_mass, self.equals_target = unseen_mass, False
        self._exact = is_exact(terms.values()) and is_exact(target.values())
        self._inside, self._centre = union(ball.variables for ball in balls), union(ball.centre for ball in balls)
        # Terms that differ outside the balls never meet, which is what keeps the pairs few.
        self._moved = split({mask: value for mask, value in terms.items() if self._moves(mask)}, self._inside)
        self._kept = {mask: value for mask, value in terms.items() if not self._moves(mask)}

    def _moves(self, mask: int) -> bool:
        return any(ball.moves(mask) for ball in self._balls)

    @property
    def steps_by_pairs(self) -> int:
        """The work that the masses and the loss take: a step for each ball and each pair of terms that meet."""
        partners = Counter(mask & ~self._inside for mask in self._terms.keys() | self._target.keys())
        return len(self._balls) * sum(len(part) * partners[outside] for outside, part in self._moved.items())

    @property
    def steps_by_list(self) -> int:
        """The number of new terms, before like ones are collected."""
        return sum(self._image_size(inside) for part in self._moved.values() for inside in part)

    def _image_size(self, mask: int) -> int:
        return math.prod(ball.image_size(mask) for ball in self._balls)

    @cached_property
    @override
    def polynomial(self) -> Polynomial:
        limits.check_terms(max(map(self._image_size, self._terms)), "The interpolator")
        terms = self._terms
        for ball in self._balls:
            terms = ball.interpolate(terms)
        return to_polynomial(terms if self._exact else without_rounding(terms, self._target), self._domain)

    @override
    def __call__(self, points: Tensor) -> Tensor:
        negative = negative_bits(points, self._domain.dimension)
        total = values_at({indices_of(mask): value for mask, value in self._kept.items()}, negative)
        for outside, part in self._moved.items():
            for inside, coefficient in part.items():
                sign = 1 - 2 * (negative[:, list(indices_of(outside))].sum(1) % 2).double()
                values = sign * as_float(coefficient) * character(inside, self._centre)
                for ball, table in zip(self._balls, self._value_tables, strict=True):
                    same = negative[:, list(indices_of(inside & ball.variables & ~ball.centre))]
                    opposite = ~negative[:, list(indices_of(inside & ball.centre))]
                    values *= table.to(values.device)[same.sum(1) + opposite.sum(1)]
                total += values
        return total

    @cached_property
    def _value_tables(self) -> list[Tensor]:
        """For each ball, a parity's interpolator by the number of its bits that differ from the centre."""
        return [
            torch.tensor(
                [as_float(parity_value(count, ball.radius)) for count in range(max(map(ball.count, self._terms)) + 1)],
                dtype=torch.float64,
            )
            for ball in self._balls
        ]

    @override
    def coefficient(self, monomial: Monomial | str) -> Scalar:
        return self._rounded(self._coefficient(mask_of(basis_monomial(monomial, self._domain))))

    def _coefficient(self, mask: int) -> Fraction:
        total, inside = Fraction(self._kept.get(mask, 0)), mask & self._inside
        for source, value in self._moved.get(mask ^ inside, {}).items():
            if source & inside == inside:
                entries = (_coefficients(ball, source).get(ball.count(inside), 0) for ball in self._balls)
                total += Fraction(value) * (character(source ^ inside, self._centre) * math.prod(entries))
        return total

    @cached_property
    def _masses(self) -> list[Fraction]:
        """P(χ_S) and P(χ_T) share C(|S ∩ T|, j) monomials of degree j, so only a pair's sizes matter."""
        integers, denominator = clear_denominators(self._terms.values())
        scaled = {
            mask: value * character(mask, self._centre) for mask, value in zip(self._terms, integers, strict=True)
        }
        masses = np.zeros(self._domain.dimension + 1, dtype=object)
        for mask in self._kept:
            masses[mask.bit_count()] += scaled[mask] ** 2
        parts = split(dict(self._terms), self._inside)
        by_sizes: dict[tuple[int, tuple[tuple[int, int, int], ...]], int] = defaultdict(int)
        for outside, moved in self._moved.items():
            for first in moved:
                for second in parts[outside]:
                    sizes = tuple(
                        (ball.count(first), ball.count(second), ball.count(first & second)) for ball in self._balls
                    )
                    product = scaled[outside | first] * scaled[outside | second]
                    by_sizes[outside.bit_count(), sizes] += product if second in moved else 2 * product
        for (degree, sizes), product in by_sizes.items():
            shares = np.array([product], dtype=object)
            for ball, (first, second, shared) in zip(self._balls, sizes, strict=True):
                left, right = parity_coefficients(first, ball.radius), parity_coefficients(second, ball.radius)
                degrees = range(min(shared, ball.radius) + 1)
                products = [math.comb(shared, j) * left.get(j, 0) * right.get(j, 0) for j in degrees]
                shares = np.convolve(shares, np.array(products, dtype=object))
            masses[degree : degree + len(shares)] += shares
        return [Fraction(mass, denominator**2) for mass in masses]

    @property
    @override
    def mass_by_degree(self) -> list[Scalar]:
        return [self._rounded(mass) for mass in self._masses]

    @cached_property
    def _loss(self) -> Fraction:
        """‖g‖² + ‖f‖² − 2⟨f, g⟩. Even floats go through this as fractions, since the three nearly cancel."""
        target = ((mask, Fraction(value)) for mask, value in self._target.items())
        return Fraction(
            sum(self._masses) + sum(value * (value - 2 * self._coefficient(mask)) for mask, value in target)
        )

    @cached_property
    @override
    def full_loss(self) -> Scalar:
        return self._rounded(self._loss)

    @cached_property
    @override
    def unseen_loss(self) -> Scalar:
        return self._rounded(self._loss / self._unseen_mass)

    def _rounded(self, value: Fraction) -> Scalar:
        return value if self._exact else as_float(value)

    def __repr__(self) -> str:
        return f"<Interpolator in the closed form of Theorem 22 on {self._domain}>"


def _coefficients(ball: Ball, monomial: int) -> dict[int, int]:
    return parity_coefficients(ball.count(monomial), ball.radius)
