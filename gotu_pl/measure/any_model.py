"""Measuring any module or function."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gotu_pl.errors import InputError
from gotu_pl.measure.evaluation import at_precision, evaluate, evaluating, on_device, one_per_point
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.outputs import main_output
from gotu_pl.theory import Domain, Task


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
    check_task(task)
    if isinstance(model, type):
        raise InputError(f"model must be an instance of {model.__name__}, not the class.")
    if not callable(model):
        raise InputError(f"model must be an nn.Module or a function, not a {type(model).__name__}.")
    return measure_on(model, EvaluationSet(task, eval_size, seed))


def check_task(task: Task) -> Task:
    """The argument `task`, if it is one."""
    if not isinstance(task, Task):
        raise InputError(f"task must be a Task, such as a DataModule's `task`, not a {type(task).__name__}.")
    return task


def measure_on(model: Callable[..., Any], points: EvaluationSet, device: torch.device | None = None) -> Measurement:
    """The measurement of a model as it is now, however it is trained afterwards."""
    function = ModelFunction(model, points.task.domain, device)
    measurement = evaluate(function, points)
    function.freeze()
    return measurement


class ModelFunction:
    """A model as it is measured: from points (n, d) on the CPU to checked outputs (n,), on `device` or its own."""

    def __init__(self, model: Callable[[Tensor], Any], domain: Domain, device: torch.device | None = None) -> None:
        self._model, self._domain, self._device = model, domain, device
        self._frozen: dict[str, Tensor] = {}

    def freeze(self) -> None:
        """Keep a copy of a module's weights, for the parts of a measurement that call the function later."""
        self._frozen = {name: tensor.detach().to("cpu", copy=True) for name, tensor in self._tensors().items()}

    def is_current(self) -> bool:
        """Whether the module still has the frozen weights."""
        now = self._tensors()
        return all(name in now and torch.equal(now[name].cpu(), then) for name, then in self._frozen.items())

    def __call__(self, points: Tensor) -> Tensor:
        """The outputs, from a copy of the points, since a model may work in place."""
        outputs = main_output(self._model, self._call(points.clone()), points)
        outputs = one_per_point(_from_array(outputs) if isinstance(outputs, np.ndarray) else outputs, len(points))
        if outputs.dtype == torch.bool or (outputs.is_complex() and not self._domain.is_complex):
            wanted = "numbers" if self._domain.is_complex else "real numbers"
            raise InputError(f"The model returned {outputs.dtype}; on {self._domain} it must return {wanted}.")
        return outputs

    def _tensors(self) -> dict[str, Tensor]:
        if not isinstance(model := self._model, nn.Module):
            return {}
        named = chain(model.named_parameters(), model.named_buffers())
        return {name: each for name, each in named if each.layout == torch.strided and not nn.parameter.is_lazy(each)}

    def _call(self, points: Tensor) -> Any:
        if not isinstance(model := self._model, nn.Module):
            with torch.no_grad():
                return model(points)
        for own in chain(model.parameters(), model.buffers()):
            if own.is_floating_point() or own.is_complex():
                points = at_precision(points, own.dtype.to_real()).to(self._device or own.device)
                break
        with on_device(model, self._device), evaluating(model, points.device):
            if not self._frozen or self.is_current():
                return model(points)
            then = {name: self._frozen.get(name, now).to(now) for name, now in self._tensors().items()}
            return torch.func.functional_call(model, then, (points,))


def _from_array(outputs: NDArray[Any]) -> Tensor:
    if outputs.dtype.kind not in "biufc":
        raise InputError(f"The model returned an array of {outputs.dtype}; it must return numbers.")
    return torch.from_numpy(outputs.copy())  # torch takes no reversed or read-only view
