"""The predictors that learn nothing: the target itself, 0, and a constant."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.cube.domain import BooleanCube
from gotu_pl.theory.cube.orbits import Orbits, by_orbits
from gotu_pl.theory.interpolator import PredictedFunction
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.predictor import ByValues, first_in_reach
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.task import Task

_MOST_ORBITS = 2**12
_DRAWS = 2**16


def target(task: Task) -> PredictedFunction:
    """f itself: the one predictor that reads labels outside the seen set."""
    return ByValues(task.domain, task.labels)


def zero(task: Task) -> PredictedFunction:
    """The interpolator with the least L2 norm: f on the seen set, and 0 outside it."""

    def function(points: Tensor) -> Tensor:
        values, seen = torch.zeros(len(points), dtype=task.domain.dtype), task.seen.contains(points)
        values[seen] = task.labels(points[seen])
        return values

    return ByValues(task.domain, function)


def constant(task: Task) -> PredictedFunction:
    """The constant with the least loss on the seen set, which is the mean label there."""
    mean, remark = first_in_reach(*(partial(way, task) for way in (_mean_by_orbits, _mean_of_list, _mean_of_draws)))
    return ByValues(task.domain, Polynomial({(): mean.item()}, task.domain), remark)


def _mean_by_orbits(task: Task) -> tuple[Tensor, None]:
    def solve(part: Orbits) -> Matrix:
        shares = (part.sizes[part.seen] / part.sizes[part.seen].sum()).astype(float)
        return np.full(len(part.seen), 0 if part.outside else shares @ part.labels)

    if not isinstance(task.domain, BooleanCube):
        raise LimitError("Orbits are those of the cube.")
    return by_orbits(task, solve, _MOST_ORBITS)(torch.ones(1, task.domain.dimension)), None


def _mean_of_list(task: Task) -> tuple[Tensor, None]:
    return task.labels(task.seen.points()).mean(), None


def _mean_of_draws(task: Task) -> tuple[Tensor, str]:
    labels = task.labels(task.seen.sample(_DRAWS, stream(0, "predictor")))
    return (
        labels.mean(),
        f"The mean of {_DRAWS:,} seen labels, with the standard error {labels.std() / _DRAWS**0.5:.2g}.",
    )
