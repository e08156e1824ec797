"""The squared loss of a model that is linear in its weights, through the Gram matrix of its features."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from gotu_pl.models.objectives.symmetry import SymmetryRegularizer

# From points (n, d) to their features (n, N), in double precision.
Features = Callable[[Tensor], Tensor]
# Adds a tensor up over the processes.
Total = Callable[[Tensor], Tensor]

_POINTS_AT_ONCE = 1024
_ROWS_OF_A_PANEL = 256
_ROUNDING = 1e-13
# Of the largest singular value of the features.
_NEGLIGIBLE_SINGULAR_VALUE = 1e-13
# The penalty is an expectation over x and g. Its matrix takes many more pairs than it has rows, and many g.
_PAIRS_PER_FEATURE, _LEAST_PAIRS, _LEAST_GROUP_ELEMENTS = 8, 2**15, 1024


@dataclass(frozen=True)
class LeastSquares:
    """mean |⟨φ(x), a⟩ - y|² + aᴴPa = aᴴGa - 2 Re⟨m, a⟩ + mean |y|², as a function of the weights a (N,).

    Attributes:
        gram: G (N, N), the mean of φφᴴ over the samples, plus P.
        moment: m (N,), the mean of φy.
        energy: The mean of |y|².
    """

    gram: Tensor
    moment: Tensor
    energy: Tensor

    @classmethod
    def of(cls, features: Features, points: Tensor, labels: Tensor, count: int, total: Total) -> "LeastSquares":
        """The problem with no P, from one process's share of `count` samples. The share may be empty."""
        gram = _empty_gram(features(points[:0]))
        moment, labels = gram.new_zeros(len(gram)), labels.to(gram.dtype)
        for rows, targets in zip(points.split(_POINTS_AT_ONCE), labels.split(_POINTS_AT_ONCE), strict=True):
            block = features(rows)
            _add_to_lower_half(gram, block)
            moment.addmv_(block.mH, targets)
        energy = labels.abs().square().sum()
        return cls(_mirrored(total(gram)).div_(count), total(moment) / count, total(energy) / count)

    def value(self, weights: Tensor) -> Tensor:
        """The objective. Close to 0, rounding decides its sign, so it is held at 0 or above."""
        return (torch.vdot(weights, self.gram @ weights - 2 * self.moment).real + self.energy).clamp(min=0)

    def rounding(self, weights: Tensor) -> float:
        """A generous bound on the error of `value`, whose terms cancel when the weights are large."""
        return _ROUNDING * float(weights.norm() ** 2 * self.gram.diagonal().real.sum() + self.energy)

    def gradient(self, weights: Tensor) -> Tensor:
        """2(Ga - m)."""
        return 2 * (self.gram @ weights - self.moment)


def squared_residual(features: Features, points: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Σ |⟨φ(x), a⟩ - y|² from the features themselves, which is accurate however small it is."""
    blocks = zip(points.split(_POINTS_AT_ONCE), labels.split(_POINTS_AT_ONCE), strict=True)
    return torch.stack([(features(rows) @ weights - targets).abs().square().sum() for rows, targets in blocks]).sum()


def solve_by_qr(features: Features, points: Tensor, labels: Tensor, total: Total, rank: int, processes: int) -> Tensor:
    """The minimizer of least norm from the triangular factor of [Φ | y], which is built up block by block.

    The Gram matrix squares the features' singular values, and so loses those below 1e-6 of the largest. Small features
    keep their higher degrees there.
    """
    empty = features(points[:0])
    size = empty.shape[1] + 1
    triangles, at_once = empty.new_zeros(processes, size, size), max(_POINTS_AT_ONCE, 2 * size)
    for rows, targets in zip(points.split(at_once), labels.split(at_once), strict=True):
        block = torch.column_stack([features(rows), targets.to(empty.dtype)])
        triangles[rank] = torch.linalg.qr(torch.cat([triangles[rank], block]), mode="r").R
    stacked = total(triangles).flatten(0, 1).cpu()
    fit = torch.linalg.lstsq(stacked[:, :-1], stacked[:, -1:], _NEGLIGIBLE_SINGULAR_VALUE, driver="gelsd")
    return fit.solution[:, 0].to(empty.device)


def penalty_matrix(
    features: Features, regularizer: SymmetryRegularizer, like: Tensor, total: Total, rank: int, processes: int
) -> Tensor:
    """The P (N, N) for which aᴴPa estimates the regularizer's expected term, without its weight.

    `like` is any points on the features' device.
    """
    gram = _empty_gram(features(like[:0]))
    # A step has one g. Few points from each of many steps make a better estimate than all the points of a few.
    steps = max(_LEAST_GROUP_ELEMENTS, -(-_PAIRS_PER_FEATURE * len(gram) // regularizer.samples))
    each = min(regularizer.samples, -(-max(_LEAST_PAIRS, _PAIRS_PER_FEATURE * len(gram)) // steps))
    for chosen in torch.arange(rank, steps, processes).split(max(1, _POINTS_AT_ONCE // each)):
        drawn = (regularizer.pairs(step, gram) for step in chosen.tolist())
        rows = [(x[:each], gx[:each], x.new_full((each, 1), sign)) for x, gx, sign in drawn]
        points, moved, signs = map(torch.cat, zip(*rows, strict=True))
        _add_to_lower_half(gram, features(moved) - signs * features(points))
    return _mirrored(total(gram)).div_(steps * each)


def _empty_gram(block: Tensor) -> Tensor:
    return block.new_zeros(block.shape[1], block.shape[1])


def _add_to_lower_half(gram: Tensor, block: Tensor) -> None:
    """PyTorch has no symmetric product. Leaving out the panels above the diagonal saves up to half of the work."""
    for start in range(0, len(gram), _ROWS_OF_A_PANEL):
        end = start + _ROWS_OF_A_PANEL
        gram[start:end, :end].addmm_(block[:, start:end].mH, block[:, :end])


def _mirrored(gram: Tensor) -> Tensor:
    for start in range(_ROWS_OF_A_PANEL, len(gram), _ROWS_OF_A_PANEL):
        end = start + _ROWS_OF_A_PANEL
        gram[:start, start:end] = gram[start:end, :start].mH
    return gram
