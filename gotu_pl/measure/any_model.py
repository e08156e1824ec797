"""Measuring a model that was trained elsewhere."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gotu_pl.errors import InputError
from gotu_pl.measure.evaluation import Evaluation, at_precision, evaluating, one_per_point
from gotu_pl.measure.evaluation_set import BATCH_SIZE, EvaluationSet
from gotu_pl.measure.measurement import Measurement
from gotu_pl.theory import Task


def measure_model(
    model: Callable[[Tensor], Any], task: Task, *, eval_size: int | None = None, seed: int = 0
) -> Measurement:
    """The losses, spectrum and leakage of any `nn.Module` or function on a task.

    A module is called in evaluation mode, on its own device and at its own precision, and is left as it was.

    Example:
        >>> from gotu_pl.theory import BooleanCube
        >>> task = Task(BooleanCube(15), "x0*x1", seen="x0 == 1 or x1 == 1")
        >>> measure_model(lambda x: x[:, 0] + x[:, 1] - 1, task).summary()["loss"]
        {'seen': 0.0, 'unseen': 16.0, 'full': 4.0}

    Args:
        model: From a tensor of points (n, d) to a tensor or an array of shape (n,) or (n, 1).
        task: A `Task`, such as a DataModule's `task`.
        eval_size: As for a DataModule: the draws from each of the seen and the unseen set.
        seed: The seed of those draws.
    """
    if not isinstance(task, Task):
        raise InputError(f"task must be a Task, such as a DataModule's `task`, not a {type(task).__name__}.")
    if isinstance(model, type):
        raise InputError(f"model must be an instance of {model.__name__}, not the class.")
    if not callable(model):
        raise InputError(f"model must be an nn.Module or a function, not a {type(model).__name__}.")

    def function(points: Tensor) -> Tensor:
        # A copy, so that a model that works in place cannot change the evaluation set.
        outputs = _call(model, points.clone())
        outputs = one_per_point(_from_array(outputs) if isinstance(outputs, np.ndarray) else outputs, len(points))
        if outputs.dtype == torch.bool or (outputs.is_complex() and not task.domain.is_complex):
            wanted = "numbers" if task.domain.is_complex else "real numbers"
            raise InputError(f"The model returned {outputs.dtype}; on {task.domain} it must return {wanted}.")
        return outputs

    points = EvaluationSet(task, eval_size, seed)
    evaluation = Evaluation(points)
    for rows in torch.arange(len(points)).split(BATCH_SIZE):
        evaluation.update(function(points.points[rows]), rows)
    measurement = evaluation.measurement(function)
    assert measurement is not None
    return measurement


def _from_array(outputs: NDArray[Any]) -> Tensor:
    if outputs.dtype.kind not in "biufc":
        raise InputError(f"The model returned an array of {outputs.dtype}; it must return numbers.")
    return torch.from_numpy(outputs.copy())  # torch takes no reversed or read-only view


def _call(model: Callable[[Tensor], Any], points: Tensor) -> Any:
    if not isinstance(model, nn.Module):
        with torch.no_grad():
            return model(points)
    for own in chain(model.parameters(), model.buffers()):
        if own.is_floating_point() or own.is_complex():
            points = at_precision(points, own.dtype.to_real()).to(own.device)
            break
    with evaluating(model, points.device):
        return model(points)
