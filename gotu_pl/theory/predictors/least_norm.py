"""Equation 15 on the cube: of the best fits on the seen set, the one with the least Σ ĥ(T)² / masses[|T|].

That is the regression with any kernel that depends on the Hamming distance alone, whose eigenvalues are the masses.
"""

import decimal
import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.cube.orbits import Orbits, by_orbits, joined, krawtchouk
from gotu_pl.theory.cube.transform import inverse_walsh_hadamard
from gotu_pl.theory.predictors.kernels import MOST_POINTS, Function, kernel_regression
from gotu_pl.theory.predictors.predictor import first_in_reach
from gotu_pl.theory.task import Task

_MOST_ORBITS = 2**12
# For the orbits' solver: in all, and where the Gram matrix would be quicker.
_MOST_DIGIT_PRODUCTS, _FEW_DIGIT_PRODUCTS = 2**32, 2**26
_SPARE_DIGITS = 20
_MOST_TRANSFORMED = 2**30
_TOLERANCE = 1e-11


def least_norm(task: Task, masses: Sequence[float]) -> Function:
    """By the orbits of a symmetric task; else from the Gram matrix of a small seen set; else by transforms."""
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
