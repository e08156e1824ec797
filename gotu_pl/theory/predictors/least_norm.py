"""Equation 15 on the cube: of the best fits on the seen set, the one with the least Σ ĥ(T)² / masses[|T|].

That is the regression with any kernel that depends on the Hamming distance alone, whose eigenvalues are the masses.
Each solver here reaches tasks that the others do not:

- by terms: a seen set on few variables, in any dimension and for a target of many terms;
- by orbits: a symmetric task on many variables, such as a parity on a Hamming ball;
- by the Gram matrix: few seen points;
- by transforms: many seen points in a small cube.
"""

import decimal
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.degree_by_degree import Rounded
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.scalars import as_float
from gotu_pl.theory.algebra.terms import grid
from gotu_pl.theory.cube import terms
from gotu_pl.theory.cube.expansion import expansion
from gotu_pl.theory.cube.factoring import seen_factors
from gotu_pl.theory.cube.orbits import Orbits, by_orbits, joined, krawtchouk
from gotu_pl.theory.cube.transform import inverse_walsh_hadamard
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.kernels import MOST_POINTS, Function, kernel_regression
from gotu_pl.theory.predictors.predictor import ByValues, first_in_reach
from gotu_pl.theory.task import Task

_MOST_ORBITS = 2**12
# For the orbits' solver: in all, and where the Gram matrix would be quicker.
_MOST_DIGIT_PRODUCTS, _FEW_DIGIT_PRODUCTS = 2**32, 2**26
_SPARE_DIGITS = 20
_MOST_TRANSFORMED = 2**30
_TOLERANCE = 1e-11
# An error on the seen set that is only rounding, relative to the size of the target.
_ROUNDING = 1e-6


def least_norm(task: Task, masses: Sequence[float]) -> Function:
    """The fit as a function of points, which needs no list of its terms."""
    small = (task.seen.size or math.inf) <= MOST_POINTS
    left = _FEW_DIGIT_PRODUCTS if small else _MOST_DIGIT_PRODUCTS

    def spend(products: int) -> None:
        nonlocal left
        if (left := left - products) < 0:
            raise LimitError("The task has too many seen orbits to solve at the precision that they need.")

    def by_transforms() -> Function:
        return joined(task, [(whole := Orbits.of_points(task), _on_points(whole, masses))])

    symmetric = partial(by_orbits, task, partial(_on_orbits, masses=masses, spend=spend), _MOST_ORBITS)
    dense = partial(kernel_regression, task, partial(_gram, by_distance=cache(partial(_by_distance, masses))))
    return first_in_reach(symmetric, *([dense] if small else [by_transforms, dense]))


def least_norm_polynomial(task: Task, masses: Sequence[float]) -> tuple[Polynomial, bool]:
    """The fit as a list of terms, and whether it equals the target on the seen set."""

    def from_values() -> tuple[Polynomial, bool]:
        if task.domain.size > limits.MAX_TERMS:
            raise LimitError(
                "Past 17 bits its terms are too many to list. The predictor random_features has its values."
            )
        learned, seen = ByValues(task.domain, least_norm(task, masses)), task.seen.points()
        labels = task.labels(seen)
        return learned.polynomial, bool((learned(seen) - labels).abs().max() <= _ROUNDING * labels.abs().max())

    return first_in_reach(partial(_by_terms, task, masses), from_values)


def _by_terms(task: Task, masses: Sequence[float]) -> tuple[Polynomial, bool]:
    variables = terms.union(factor.variables for factor in seen_factors(task))
    indices = terms.indices_of(variables)
    if len(indices) > limits.MAX_INFINITE_WIDTH_VARIABLES:
        raise LimitError(
            f"The infinite-width limit is limited to seen sets on {limits.MAX_INFINITE_WIDTH_VARIABLES} variables; "
            f"this one has {len(indices)}."
        )
    parts = terms.split(expansion(task.target), variables)
    limits.check_terms(len(parts) << len(indices), "The infinite-width limit")
    points = torch.ones(2 ** len(indices), task.domain.dimension, dtype=torch.float32)
    points[:, list(indices)] = grid(points.new_tensor([1, -1]), len(indices))
    negative = (points[task.seen.contains(points)][:, list(indices)] < 0).numpy()
    by_degree = [terms.monomials_of_degree(indices, degree) for degree in range(len(indices) + 1)]
    blocks = [terms.characters(negative, indices, monomials) for monomials in by_degree]
    monomials, matrix = [mask for masks in by_degree for mask in masks], np.hstack(blocks).astype(float)

    # Each monomial outside the seen set's variables has its own problem, with masses that its degree shifts.
    by_shift = defaultdict(list)
    for outside in parts:
        by_shift[outside.bit_count()].append(outside)
    learned: terms.MaskTerms = {}
    interpolates = True
    for shift, group in by_shift.items():
        targets = np.array([[as_float(parts[outside].get(mask, 0)) for outside in group] for mask in monomials])
        if not np.isfinite(targets).all():
            raise LimitError(limits.PAST_A_FLOAT)
        values = matrix @ targets
        solution = _scaled_solution(blocks, masses[shift : shift + len(blocks)], values)
        interpolates &= bool(abs(matrix @ solution - values).max() <= _ROUNDING * abs(targets).max())
        for outside, column in zip(group, solution.T.tolist(), strict=True):
            found = {outside | mask: value for mask, value in zip(monomials, column, strict=True)}
            learned |= terms.without_rounding(found, parts[outside])
    return terms.to_polynomial(learned, task.domain), interpolates


def _scaled_solution(blocks: list[Matrix], masses: Sequence[float], values: Matrix) -> Matrix:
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


def _by_distance(masses: Sequence[float]) -> Tensor:
    table = [list(map(float, krawtchouk(len(masses) - 1, degree))) for degree in range(len(masses))]
    return torch.tensor(masses, dtype=torch.float64) @ torch.tensor(table, dtype=torch.float64)


def _gram(left: Tensor, right: Tensor, by_distance: Callable[[], Tensor]) -> Tensor:
    return by_distance()[((left.shape[1] - left @ right.T) / 2).long()]


def _on_orbits(part: Orbits, masses: Sequence[float], spend: Callable[[int], None]) -> Matrix:
    """Outside a ball this extrapolates, which loses about as many digits as the masses span. So it uses more."""
    of_orbits = np.array(masses)[part.weights.sum(0, dtype=int) + len(part.outside)]
    if not of_orbits.any():
        return of_orbits
    # The ridge is far below every mass. It makes a fit that cannot be exact the least-squares one.
    ridge = round(-math.log10(of_orbits[of_orbits > 0].min() / of_orbits.max())) + _SPARE_DIGITS
    ridge += (cube := round(math.log10(part.sizes.sum()))) * (not of_orbits.all())
    digits = 2 * (ridge + cube) + _SPARE_DIGITS
    spend(len(part.labels) ** 2 * len(part.seen) * digits)
    exact = np.vectorize(Decimal, otypes=[object])
    with decimal.localcontext(prec=digits):
        characters = exact(part.characters(part.seen))
        spectra = characters * (exact(of_orbits / of_orbits.max()) / part.sizes)
        system = np.column_stack([spectra @ characters.T, exact(part.labels)])
        for place, size in enumerate(part.sizes[part.seen]):  # Gauss-Jordan, with no pivoting for a definite matrix
            system[place, place] += Decimal(10) ** -ridge / size
            row = system[place, place:] / system[place, place]
            system[:, place:] -= np.outer(system[:, place], row)
            system[place, place:] = row
        return part.summed(system[:, -1] @ spectra)


def _on_points(part: Orbits, masses: Sequence[float]) -> Matrix:
    """LSQR for ĥ(T) / √mass, with one Walsh-Hadamard transform for each product."""
    from scipy.sparse.linalg import LinearOperator, lsqr  # the rest of the theory need not wait for SciPy

    roots = np.sqrt(np.array(masses) / (max(masses) or 1))[part.weights.sum(0)]

    def values(scaled: Matrix) -> Matrix:
        return inverse_walsh_hadamard(torch.from_numpy(roots * scaled)).numpy()

    def transposed(at_seen: Matrix) -> Matrix:
        table = np.zeros(len(roots))
        table[part.seen] = at_seen
        return roots * inverse_walsh_hadamard(torch.from_numpy(table)).numpy()

    shape, most = (len(part.labels), len(roots)), _MOST_TRANSFORMED // len(roots)
    system = LinearOperator(shape, lambda scaled: values(scaled)[part.seen], transposed, dtype=float)
    scaled, _, steps, *_ = lsqr(system, part.labels, atol=0, btol=_TOLERANCE, conlim=0, iter_lim=most)
    if steps >= most:
        raise LimitError(f"The least-norm fit has not converged in {most:,} steps, the limit at this dimension.")
    return values(scaled)
