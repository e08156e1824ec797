"""The interpolator with the least Σ |ĥ(T)|, by a linear program. Of several, it is the one with the least L2 norm."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy
import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.cube.domain import BooleanCube
from gotu_pl.theory.cube.orbits import Orbits, by_orbits, joined
from gotu_pl.theory.cube.transform import inverse_walsh_hadamard, walsh_hadamard
from gotu_pl.theory.predictors.predictor import first_in_reach
from gotu_pl.theory.task import Task

_MOST_ORBITS = 2**10
_MOST_POINTS, _MOST_ENTRIES = 2**12, 2**26
_MOST_STEPS = 100
_GAP, _RANK, _FITTED, _RIDGE = 1e-12, 1e-9, 1e-5, 1e-5


def min_l1(task: Task) -> Callable[[Tensor], Tensor]:
    """Basis pursuit, the usual stand-in for the sparsest spectrum."""
    if not isinstance(task.domain, BooleanCube):
        raise LimitError(f"The least L1 norm is worked out on the Boolean cube alone, and not on {task.domain}.")
    return first_in_reach(
        lambda: by_orbits(task, _on_orbits, _MOST_ORBITS, linear=False),
        lambda: joined(task, [(whole := Orbits.of_points(task), _on_points(whole))]),
    )


def _on_orbits(part: Orbits) -> Matrix:
    """The unknowns are the sums of the coefficients over each orbit of monomials."""
    means = (part.characters(np.ones_like(part.seen)) / part.sizes).astype(float)
    left, singular, rows = scipy.linalg.svd(means[part.seen], full_matrices=False)
    kept = singular > _RANK * singular[0]
    rows, labels = rows[kept], (part.labels @ left[:, kept]) / singular[kept]
    return means @ _least_l1(rows, labels, lambda scales: rows * scales @ rows.T, part.sizes.astype(float))


def _on_points(part: Orbits) -> Matrix:
    seen, size = np.flatnonzero(part.seen), len(part.seen)
    if len(seen) > (most := min(_MOST_POINTS, _MOST_ENTRIES // size)):
        raise LimitError(f"Without symmetries, the linear program takes {most:,} seen points at this dimension.")
    rows = np.zeros((len(seen), size))
    rows[np.arange(len(seen)), seen] = size**-0.5
    rows, sums = inverse_walsh_hadamard(torch.from_numpy(rows)).numpy(), seen[:, None] ^ seen

    def gram(scales: Matrix) -> Matrix:
        return walsh_hadamard(torch.from_numpy(scales)).numpy()[sums]  # χ_T(x) χ_T(y) = χ_T(x·y)

    coefficients = _least_l1(rows, part.labels * size**-0.5, gram, np.ones(size))
    return inverse_walsh_hadamard(torch.from_numpy(coefficients)).numpy()


def _least_l1(rows: Matrix, labels: Matrix, gram: Callable[[Matrix], Matrix], sizes: Matrix) -> Matrix:
    """Of the u with rows·u = labels and the least ‖u‖₁, that with the least Σ u² / sizes. The rows are orthonormal."""
    solution, norm = np.zeros(rows.shape[1]), scipy.linalg.norm(labels)
    if not norm:
        return solution
    signs = _optimal_signs(rows, labels := labels / norm, gram)
    used = signs != 0
    # Every fit with these signs has the least L1 norm.
    system, scales = rows[:, used] * signs[used], np.sqrt(sizes[used] / sizes[used].min())
    solve = partial(scipy.linalg.lstsq, b=labels, cond=_RANK, lapack_driver="gelsy")
    found, _, rank, _ = solve(system)
    if rank < len(found) and (found := scales * solve(system * scales)[0]).min() < -_RANK:
        ridged = np.vstack([system, np.diag(_RIDGE / scales)])
        found = scipy.optimize.nnls(ridged, np.pad(labels, (0, len(found))), maxiter=100 * len(found))[0]
    if scipy.linalg.norm(system @ found - labels) > _FITTED or found.min() < -_FITTED:
        raise LimitError("The linear program cannot be solved in double precision.")
    solution[used] = norm * found * signs[used]
    return solution


def _optimal_signs(rows: Matrix, labels: Matrix, gram: Callable[[Matrix], Matrix]) -> Matrix:
    """Each unknown's sign in some optimum, or 0: by Mehrotra's interior-point method, with u = x⁺ − x⁻.

    A general solver is far slower, since it cannot know that `gram`, rows·diag(scales)·rowsᵀ, is a look-up.
    """
    both = np.array([[1.0], [-1.0]])
    start = labels @ rows
    x, slack = (both * start).clip(min=0) + abs(start).mean(), np.ones((2, len(start)))

    def newton(factor: Matrix, wanted: Matrix) -> tuple[Matrix, Matrix]:
        """The step that keeps both sides feasible, and changes x · slack by `wanted`."""
        dual = scipy.linalg.cho_solve(factor, labels - rows @ (both * (x + wanted / slack)).sum(0), check_finite=False)
        of_slack = -both * (dual @ rows)
        return (wanted - x * of_slack) / slack, of_slack

    def moved(share: float, steps: tuple[Matrix, Matrix]) -> list[Matrix]:
        pairs = zip((x, slack), steps, strict=True)
        return [now + step * share / max(share, (-step / now).max()) for now, step in pairs]

    for _ in range(_MOST_STEPS):
        if (gap := (x * slack).mean()) < _GAP / len(start):
            break
        normal = gram((x / slack).sum(0))
        normal[np.diag_indices_from(normal)] += _GAP * normal.diagonal().max()  # a sparse optimum makes it singular
        factor = scipy.linalg.cho_factor(normal, overwrite_a=True, check_finite=False)
        trial = newton(factor, -x * slack)
        centring = (np.multiply(*moved(1, trial)).mean() / gap) ** 3
        x, slack = moved(0.99, newton(factor, centring * gap - x * slack - np.multiply(*trial)))
    return (both * (x > slack)).sum(0)
