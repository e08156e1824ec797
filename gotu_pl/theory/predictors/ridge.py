"""Ridge regression, for labels with noise.

Each fit minimizes Σ (y − b − h(x))² + ridge · ‖h‖² over the seen points, where the intercept b has no penalty. Unless
the ridge is given, it is the one with the least leave-one-out error on those points.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory.categorical.kernels import hamming_distances
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.predictors.kernels import MOST_POINTS, Function, Kernel, gram_matrix
from gotu_pl.theory.predictors.predictor import ByValues
from gotu_pl.theory.task import Task

_MOST_FEATURES = 2**12
# The seen points times the square of the number of features.
_MOST_WORK = 2**40
_ROWS_AT_ONCE = 2048
# The ridges that are tried, as multiples of the largest eigenvalue: four to a factor of 10, from 100 down to 10⁻⁸.
_CANDIDATES = torch.logspace(2, -8, 41, dtype=torch.float64)
# Shares of a matrix's trace: an eigenvalue that is only rounding, and how far single precision can take one below 0.
_NEGLIGIBLE, _SEMIDEFINITE = 1e-14, 1e-5
# Leave-one-out errors within this factor of the least are tied.
_TIED = 1 + 1e-6


class Solution(NamedTuple):
    """The weight of each feature or seen point, the intercept, and the ridge that gave them."""

    weights: Tensor
    intercept: Tensor
    ridge: float


def one_hot_ridge(task: Task, *, pairs: bool, ridge: float | None = None) -> ByValues:
    """A weight for each letter at each site, and with `pairs` for each two letters at two sites.

    It is solved over the features or over the seen points, whichever are fewer. Both give the same function.
    """
    domain = task.domain
    if domain.letters is None:
        raise LimitError(f"One-hot inputs need a finite domain, and not {domain}. A kernel, as in ridge:ntk, does not.")
    letters, size = sum(domain.letter_counts), task.seen.size or torch.inf
    count = letters + pairs * (letters**2 - sum(each**2 for each in domain.letter_counts)) // 2
    if size <= min(count, MOST_POINTS):
        return kernel_ridge(task, partial(_shared_features, domain, pairs), ridge)
    most = max(MOST_POINTS, _MOST_WORK // count**2) if count <= _MOST_FEATURES else MOST_POINTS
    points, labels = seen_samples(task, most, f"With {count:,} one-hot features")
    features = partial(_features, domain, pairs)
    weights, intercept, used = _primal_solution(features, points, labels, ridge)
    return fitted(task, lambda at: features(at) @ weights + intercept, used, is_chosen=ridge is None)


def kernel_ridge(task: Task, kernel: Kernel, ridge: float | None = None) -> ByValues:
    """b + Σ_j α_j K(·, x_j) over the seen points x_j."""
    points, labels = seen_samples(task, MOST_POINTS, "With a kernel")
    gram = partial(gram_matrix, kernel, task.domain.dtype)
    weights, intercept, used = dual_solution(gram(points, points), labels, ridge)
    return fitted(task, lambda at: gram(at, points).double() @ weights + intercept, used, is_chosen=ridge is None)


def seen_samples(task: Task, most: int, whose_limit: str) -> tuple[Tensor, Tensor]:
    """Every seen point and its label. No sample stands in for more than the `most`, as it would need another ridge."""
    if task.domain.is_complex:
        raise LimitError(f"Ridge regression takes real labels, and those on {task.domain} are complex.")
    if task.seen.size is None or task.seen.size > most:
        raise LimitError(f"{whose_limit}, ridge regression is limited to {most:,} seen points.")
    points = task.seen.points()
    return points, task.labels(points)


def fitted(task: Task, function: Function, ridge: float, *, is_chosen: bool) -> ByValues:
    """The prediction, which knows its ridge."""
    remark = f"Leave-one-out on the seen set chose the ridge {ridge:.3g}." if is_chosen else None
    if remark and _most_points_have_a_letter_of_their_own(task):
        remark += (
            " Most seen points have a letter that no other has, whose effect leave-one-out cannot test and may shrink"
            " too far. Compare a small fixed penalty, as in ridge:0.01."
        )
    prediction = ByValues(task.domain, function, remark)
    prediction.ridge = ridge
    return prediction


def _most_points_have_a_letter_of_their_own(task: Task) -> bool:
    """As single mutants do. A point that is left out then takes all that is known of its letter with it."""
    domain, count = task.domain, task.seen.size or 0
    if domain.letters is None or count > 2 * sum(domain.letter_counts):
        return False
    sites = domain.tokens(task.seen.points()).T
    is_alone = torch.stack([site.bincount()[site] == 1 for site in sites])
    return 2 * int(is_alone.any(0).sum()) > count


def dual_solution(gram: Tensor, labels: Tensor, ridge: float | None) -> Solution:
    """From the Gram matrix (n, n), with a weight for each point. Centring both sides leaves the intercept free."""
    gram, centred_labels = gram.double(), labels - labels.mean()
    trace, means = gram.trace().abs(), gram.mean(0)
    if not gram.isfinite().all() or (gram - gram.T).abs().max() > _SEMIDEFINITE * gram.abs().max():
        raise InputError("A kernel must be finite and symmetric.")
    eigenvalues, vectors = torch.linalg.eigh((gram - means).sub_(means[:, None]).add_(means.mean()))
    if eigenvalues[0] < -_SEMIDEFINITE * trace:
        raise InputError("A kernel must be positive semidefinite.")
    kept = eigenvalues > _NEGLIGIBLE * trace
    eigenvalues, vectors = eigenvalues[kept], vectors[:, kept]
    projections = vectors.T @ centred_labels
    if ridge is None:
        roots = eigenvalues.sqrt()
        ridge = _best_ridge([(vectors * roots, centred_labels)], eigenvalues, projections * roots, len(labels))
    weights = vectors @ (projections / (eigenvalues + ridge))
    weights -= weights.mean()  # their sum is 0 but for rounding, which a kernel's constant part would magnify
    return Solution(weights, labels.mean() - means @ weights, ridge)


def _primal_solution(features: Function, points: Tensor, labels: Tensor, ridge: float | None) -> Solution:
    """With a weight for each feature. The points are taken in blocks, so the memory does not grow with them."""
    point_blocks, label_blocks = points.split(_ROWS_AT_ONCE), (labels - labels.mean()).split(_ROWS_AT_ONCE)
    means = torch.zeros_like(features(points[:1])[0])
    for block in point_blocks:
        means += features(block).sum(0)
    means /= len(points)

    def centred_blocks() -> Iterator[tuple[Tensor, Tensor]]:
        return ((features(block).sub_(means), own) for block, own in zip(point_blocks, label_blocks, strict=True))

    scatter, products = means.new_zeros(len(means), len(means)), torch.zeros_like(means)
    for block, own in centred_blocks():
        scatter.addmm_(block.T, block)
        products.addmv_(block.T, own)
    eigenvalues, vectors = torch.linalg.eigh(scatter)
    kept = eigenvalues > _NEGLIGIBLE * scatter.trace()
    eigenvalues, vectors = eigenvalues[kept], vectors[:, kept]
    products = vectors.T @ products
    if ridge is None:
        components = ((block @ vectors, own) for block, own in centred_blocks())
        ridge = _best_ridge(components, eigenvalues, products, len(labels))
    weights = vectors @ (products / (eigenvalues + ridge))
    return Solution(weights, labels.mean() - means @ weights, ridge)


def _best_ridge(blocks: Iterable[tuple[Tensor, Tensor]], eigenvalues: Tensor, products: Tensor, count: int) -> float:
    """The candidate with the least leave-one-out error; of tied ones, the largest.

    Left out, a point has the error (y − ŷ) / (1 − h), where ŷ is the fit of all points and h the point's leverage.

    Args:
        blocks: Rows of the principal components Z (·, r) of the centred features, with their centred labels y.
        eigenvalues: The diagonal (r,) of ZᵀZ, in increasing order.
        products: Zᵀy (r,).
        count: The number of points.
    """
    if not len(eigenvalues):  # nothing tells the points apart, so every ridge gives their mean
        return 1.0
    ridges = _CANDIDATES * eigenvalues[-1]
    inverses, errors = 1 / (eigenvalues[:, None] + ridges), torch.zeros_like(ridges)
    for components, labels in blocks:
        residuals = labels[:, None] - components @ (products[:, None] * inverses)
        leverages = 1 / count + components.square() @ inverses
        errors += (residuals / (1 - leverages)).square().sum(0)
    return float(ridges[errors <= _TIED * errors.min()][0])


def _features(domain: Domain, pairs: bool, points: Tensor) -> Tensor:
    """The one-hot features of points (n, d)."""
    tokens, counts = domain.tokens(points), torch.tensor(domain.letter_counts)
    if pairs:  # two sites are like one, whose letters are the pairs of theirs
        first, second = torch.tensor(list(combinations(range(len(counts)), 2)), dtype=torch.long).view(-1, 2).T
        tokens = torch.cat([tokens, tokens[:, first] * counts[second] + tokens[:, second]], 1)
        counts = torch.cat([counts, counts[first] * counts[second]])
    columns = tokens + (counts.cumsum(0) - counts)
    return torch.zeros(len(points), int(counts.sum()), dtype=torch.float64).scatter_(1, columns, 1)


def _shared_features(domain: Domain, pairs: bool, left: Tensor, right: Tensor) -> Tensor:
    """The products of those features: points that agree at m sites share m letters, and m (m − 1) / 2 pairs."""
    left, right = (domain.tokens(points).to(torch.int16) for points in (left, right))
    equal = domain.dimension - hamming_distances(left, right)
    return equal * (equal + 1) / 2 if pairs else equal
