"""The mean label of the nearest seen points."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.categorical.domain import Categorical
from gotu_pl.theory.categorical.kernels import hamming_distances
from gotu_pl.theory.cube.domain import BooleanCube
from gotu_pl.theory.cube.orbits import Orbits, by_orbits, joined
from gotu_pl.theory.predictors.predictor import first_in_reach
from gotu_pl.theory.task import Task

_MOST_ORBITS = 2**16
_MOST_COMPARED = 2**16
_PAIRS_AT_ONCE = 2**22
_ROUNDING = 1e-9


def nearest(task: Task) -> Callable[[Tensor], Tensor]:
    """Near is by Euclidean distance, and on the cube and on unordered letters by Hamming distance."""
    if task.domain.letters is None:
        raise LimitError(f"The nearest seen points are found on finite domains, and not on {task.domain}.")
    if not isinstance(task.domain, BooleanCube):
        return _by_comparison(task)
    return first_in_reach(
        lambda: by_orbits(task, _spread, _MOST_ORBITS),
        lambda: joined(task, [(whole := Orbits.of_points(task), _spread(whole))]),
        lambda: _by_comparison(task),
    )


def _by_comparison(task: Task) -> Callable[[Tensor], Tensor]:
    """The definition: every point against every seen point."""
    if (task.seen.size or np.inf) > _MOST_COMPARED:
        raise LimitError(f"Points are compared with a seen set of at most {_MOST_COMPARED:,} points.")
    seen = task.seen.points()
    labels, domain = task.labels(seen), task.domain
    if isinstance(domain, Categorical):
        tie = 0.0

        def distances_from(points: Tensor) -> Tensor:
            return hamming_distances(domain.checked(points), seen)

    else:
        norms = (seen := seen.to(domain.dtype)).abs().square().sum(1)
        tie = _ROUNDING * float(norms.max())

        def distances_from(points: Tensor) -> Tensor:
            """Squared, and without the point's own norm."""
            return norms - 2 * (domain.restored(points).to(seen.dtype) @ seen.mH).real

    def means(points: Tensor) -> Tensor:
        distances = distances_from(points)
        near = (distances <= distances.amin(1, keepdim=True) + tie).to(labels.dtype)
        return near @ labels / near.sum(1)

    return lambda points: torch.cat([means(some) for some in points.split(_PAIRS_AT_ONCE // len(seen))])


def _spread(part: Orbits) -> Matrix:
    """Labels spread from the seen set, one flip at a time.

    Each seen point at distance t is reached by t! paths, so the mean over the shortest paths is that over the points.
    """
    values, known = np.zeros(len(part.seen)), part.seen.copy()
    values[known] = part.labels
    front = np.stack([values, known])  # the sum of the paths' labels, and their number
    while not known.all():
        arriving, stride = np.zeros_like(front), 1
        for size in map(len, part.blocks):
            source, sink = (each.reshape(2, -1, size + 1, stride) for each in (front, arriving))
            flips = np.arange(1, size + 1)[:, None]
            sink[:, :, 1:] += flips * source[:, :, :-1]
            sink[:, :, :-1] += flips[::-1] * source[:, :, 1:]
            stride *= size + 1
        new = (arriving[1] > 0) & ~known
        values[new] = arriving[0, new] / arriving[1, new]
        front, known = arriving * new / arriving[1, new].max(), known | new
    return values
