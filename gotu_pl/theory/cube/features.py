"""Infinitely many random features on the cube (appendix A.1)."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.degree_by_degree import Rounded
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.scalars import as_float
from gotu_pl.theory.algebra.terms import grid
from gotu_pl.theory.cube.expansion import expansion
from gotu_pl.theory.cube.factoring import seen_factors
from gotu_pl.theory.cube.terms import (
    MaskTerms,
    characters,
    indices_of,
    monomials_of_degree,
    split,
    to_polynomial,
    union,
    without_rounding,
)
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.activations import Activation, hermite_masses
from gotu_pl.theory.task import Task

_MOST_HERMITE_TERMS = 1024
_FITTED = 1e-7
_WHAT = "The infinite-width limit"


def feature_masses(activation: Activation, dimension: int) -> list[float]:
    """E φ̂(T)² by degree: the Fourier coefficients of the kernel E φ(x) φ(1, ..., 1) = Σ a_n² ρ(x)^n.

    Here ρ = (1 + Σ x_i) / (d + 1) is the correlation of the two inputs to σ. Every power of ρ has positive
    coefficients, so nothing cancels, where a transform of the kernel's values would lose all digits of a mass
    as small as d^−|T|.
    """
    count = min(_MOST_HERMITE_TERMS, 256 + 16 * dimension)
    hermite, rest = hermite_masses(activation, math.sqrt(1 + 1 / dimension), count)
    degrees = np.arange(dimension + 1)
    power, masses = (degrees == 0).astype(float), np.zeros(dimension + 1)
    for mass in hermite:
        masses += mass * power
        power = (power + degrees * np.roll(power, 1) + (dimension - degrees) * np.roll(power, -1)) / (dimension + 1)
    # The later powers all equal this one: 1 where x is (1, ..., 1), and next to nothing elsewhere.
    return (masses + rest * power).tolist()


def least_norm_fit(task: Task, masses: Sequence[float]) -> tuple[Polynomial, bool]:
    """Of the best fits on the seen set, the one with the least Σ ĥ(T)² / masses[|T|]; and whether it interpolates."""
    variables = union(factor.variables for factor in seen_factors(task))
    indices = indices_of(variables)
    if len(indices) > limits.MAX_INFINITE_WIDTH_VARIABLES:
        raise LimitError(
            f"{_WHAT} is limited to seen sets on {limits.MAX_INFINITE_WIDTH_VARIABLES} variables; "
            f"this one has {len(indices)}."
        )
    parts = split(expansion(task.target), variables)
    limits.check_terms(len(parts) << len(indices), _WHAT)
    points = torch.ones(2 ** len(indices), task.domain.dimension, dtype=torch.float32)
    points[:, list(indices)] = grid(points.new_tensor([1, -1]), len(indices))
    negative = (points[task.seen.contains(points)][:, list(indices)] < 0).numpy()
    by_degree = [monomials_of_degree(indices, degree) for degree in range(len(indices) + 1)]
    blocks = [characters(negative, indices, monomials) for monomials in by_degree]
    monomials, matrix = [mask for masks in by_degree for mask in masks], np.hstack(blocks).astype(float)

    # Each monomial outside the seen set's variables has its own problem, with masses that its degree shifts.
    by_shift = defaultdict(list)
    for outside in parts:
        by_shift[outside.bit_count()].append(outside)
    learned: MaskTerms = {}
    interpolates = True
    for shift, group in by_shift.items():
        targets = np.array([[as_float(parts[outside].get(mask, 0)) for outside in group] for mask in monomials])
        if not np.isfinite(targets).all():
            raise LimitError(limits.PAST_A_FLOAT)
        values = matrix @ targets
        solution = _solve(blocks, masses[shift : shift + len(blocks)], values)
        interpolates &= bool(abs(matrix @ solution - values).max() <= _FITTED * abs(targets).max())
        for outside, column in zip(group, solution.T.tolist(), strict=True):
            found = {outside | mask: value for mask, value in zip(monomials, column, strict=True)}
            learned |= without_rounding(found, parts[outside])
    return to_polynomial(learned, task.domain), interpolates


def _solve(blocks: list[Matrix], masses: Sequence[float], values: Matrix) -> Matrix:
    """The coefficients (monomials, targets), as √mass times the least-norm solution of a scaled system.

    The masses span more orders of magnitude than a float has digits. So the conditions are first made triangular,
    from the largest mass down, and each is divided by its own degree's scale. That leaves a well-conditioned system.
    """
    roots, widths = np.sqrt(masses), [block.shape[1] for block in blocks]
    order = sorted(np.flatnonzero(roots), key=lambda degree: -roots[degree])
    matrix, scales = np.hstack(blocks).astype(float), roots.repeat(widths)
    if not order:
        return np.zeros((len(scales), values.shape[1]))
    degrees = np.arange(len(blocks)).repeat(widths)
    system, right = [], []
    for place, step in enumerate(Rounded().steps(blocks[degree] for degree in order)):
        scale = roots[order[place]]
        system.append(step.rows @ matrix * np.where(np.isin(degrees, order[place:]), scales / scale, 0))
        right.append(step.rows @ values / scale)
    # Row scales differ as widely as the masses. Triangular solves keep each row's own relative accuracy.
    orthogonal, triangle = torch.linalg.qr(torch.from_numpy(np.vstack(system).T))
    weights = torch.linalg.solve_triangular(triangle.T, torch.from_numpy(np.vstack(right)), upper=False)
    return scales[:, None] * (orthogonal @ weights).numpy()
