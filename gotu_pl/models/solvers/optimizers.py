"""Optimizers for a `LeastSquares` problem, which need no backward pass."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer
from typing_extensions import override

from gotu_pl.models.solvers.least_squares import LeastSquares

# Of the Gram matrix's trace. Rounding leaves eigenvalues of about 1e-16 of it where they should be 0.
_NEGLIGIBLE_EIGENVALUE = 1e-12
_REFINEMENTS = 10
_SUSPECT_PIVOT = 1e3  # times the ridge
# Of the gradient at 0. Below this, the gradient is rounding error.
_NEGLIGIBLE_GRADIENT = 1e-14


class Solver(Optimizer):
    """Moves one vector of weights towards the minimum of a problem.

    Its `lr` is the next step size to try, so that Lightning checkpoints and monitors it like any other.

    Args:
        weights: Real ones (N,), or the two parts (N, 2) of complex ones.

    Attributes:
        settled: Whether no further step can lower the objective.
        truncated: Whether a step has left out eigenvalues of G that are too small to tell from 0.
    """

    matrices = 1  # of the size of G, that it holds at once

    def __init__(self, weights: Tensor) -> None:
        super().__init__([weights], {"lr": 1.0})
        self.weights = torch.view_as_complex(weights.detach()) if weights.dim() == 2 else weights.detach()
        self.settled = self.truncated = False

    def begin(self, problem: LeastSquares) -> None:
        """Take the next steps on this problem. It may be the same one again."""
        raise NotImplementedError

    def advance(self) -> None:
        """Take one step."""
        raise NotImplementedError

    @override
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        result = None if closure is None else closure()
        if not self.settled:
            self.advance()
        return result


class LineSearch(Solver):
    """Gradient descent with a backtracking line search.

    A step halves its size t until the objective falls by at least t‖g‖²/2, and the next one starts from 2t. The
    objective is quadratic, so it falls by exactly t‖g‖² - t² gᴴGg, and g becomes g - 2t Gg: however often t is
    halved, a step costs one product with G.
    """

    @override
    def begin(self, problem: LeastSquares) -> None:
        # Computed anew, the gradient loses the rounding that its updates have gathered, and needs no checkpoint.
        self._gram, self._gradient = problem.gram, problem.gradient(self.weights)
        self._least_slope = float(2 * _NEGLIGIBLE_GRADIENT * problem.moment.norm()) ** 2
        self.settled = False

    @override
    def advance(self) -> None:
        gradient, size = self._gradient, self.param_groups[0]["lr"]
        product = self._gram @ gradient
        slope, curvature = torch.vdot(gradient, gradient).item().real, torch.vdot(gradient, product).item().real
        if not math.isfinite(curvature) or curvature <= 0 or slope <= self._least_slope:
            self.settled = True
            if not math.isfinite(curvature):
                self.weights.fill_(math.nan)
            return
        while size * curvature > slope / 2:
            size /= 2
        self.weights.sub_(gradient, alpha=size)
        gradient.sub_(product, alpha=2 * size)
        self.param_groups[0]["lr"] = 2 * size


class MinNorm(Solver):
    """Goes in one step to the minimizer of least norm, G⁺m: the limit of gradient descent from 0 (Theorem 11)."""

    matrices = 2
    _problem: LeastSquares | None = None

    @override
    def begin(self, problem: LeastSquares) -> None:
        self.settled = self.settled and problem is self._problem
        self._problem = problem

    @override
    def advance(self) -> None:
        assert self._problem is not None
        weights, self.truncated = _pseudo_solve(self._problem.gram, self._problem.moment)
        self.weights.copy_(weights)
        self.settled = True


def _pseudo_solve(gram: Tensor, moment: Tensor) -> tuple[Tensor, bool]:
    """G⁺m, and whether G is nearly singular: from one Cholesky factor, far cheaper than an eigendecomposition.

    With R = (G + λI)⁻¹, the filter GR·R has the eigenvalues s/(s + λ)²: near 1/s above λ, and near 0 below it. Applying
    it to the residual again and again removes what λ has shrunk, and adds nothing from the null space of G.
    """
    diagonal = gram.diagonal().clone()
    ridge = _NEGLIGIBLE_EIGENVALUE * float(diagonal.real.sum()) or 1.0
    gram.diagonal().add_(ridge)  # in place, since G takes half a gigabyte at the paper's width
    factor, failed = torch.linalg.cholesky_ex(gram)
    gram.diagonal().copy_(diagonal)
    if failed:
        return torch.full_like(moment, math.nan), False

    def ridge_solve(vector: Tensor) -> Tensor:
        halfway = torch.linalg.solve_triangular(factor, vector[:, None], upper=False)
        return torch.linalg.solve_triangular(factor.mH, halfway, upper=True)[:, 0]

    weights = torch.zeros_like(moment)
    for _ in range(_REFINEMENTS):
        change = ridge_solve(moment - gram @ weights)
        weights += change - ridge * ridge_solve(change)
    return weights, bool(factor.diagonal().real.min() ** 2 < _SUSPECT_PIVOT * ridge)
