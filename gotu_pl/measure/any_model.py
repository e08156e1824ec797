"""Measuring any module or function."""

import math
import re
from collections.abc import Callable
from itertools import chain
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from gotu_pl.errors import InputError, LimitError, clipped, require_at_least
from gotu_pl.measure.calling import at_precision, evaluating, on_device, one_per_class, one_per_point
from gotu_pl.measure.classes import from_outputs
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.explain.queries import Queries
from gotu_pl.measure.measurement import Measurement, outputs_at
from gotu_pl.measure.outputs import main_output, outputs_of
from gotu_pl.measure.readout import readout_of
from gotu_pl.measure.shown import shown_to
from gotu_pl.theory import Categorical, Domain, Task
from gotu_pl.theory.expressions.evaluation import copy_for_user

# In bytes. A second copy of larger weights could take the room that the model needs, and so goes to the host.
LARGEST_COPY_ON_DEVICE = 2**28


def measure_model(
    model: Any,
    task: Task,
    *,
    eval_size: int | None = None,
    seed: int = 0,
    batch_size: int | None = None,
    max_queries: int | None = None,
    progress: bool | None = None,
    readout: str | None = None,
) -> Measurement:
    """The losses, spectrum and leakage of any model on a task.

    A module is called in evaluation mode, on its own device and at its own precision, and is left as it was. Each
    point is asked once; a summary asks 32 of them again, to see whether the model is random.

    Example:
        >>> from gotu_pl.theory import BooleanCube
        >>> task = Task(BooleanCube(15), "x0*x1", seen="x0 == 1 or x1 == 1")
        >>> measure_model(lambda x: x[:, 0] + x[:, 1] - 1, task).summary()["loss"]
        {'seen': 0.0, 'unseen': 16.0, 'full': 4.0}

    Args:
        model: An `nn.Module` or a function, from a tensor of points (n, d) to a tensor, an array or a list of shape
            (n,) or (n, 1); for k classes, (n, k). Or an object with `predict`, which gets an array.
        task: A `Task`, such as a DataModule's `task`.
        eval_size: As for a DataModule: the draws from each of the seen and the unseen set.
        seed: The seed of those draws.
        batch_size: The most points in one call. None is 2048.
        max_queries: The most points that the model is ever asked, also by the measurement's methods.
        progress: Whether to show a bar on stderr. None shows one on a terminal, until the work is done.
        readout: Measures a classifier, by its `margin`, `sign`, `tanh` or `probability`. None is `margin` for a task
            of classes, and for a model with the hinge or the logistic loss. Other outputs are measured as they are.
    """
    check_task(task)
    require_at_least(1, batch_size=batch_size, max_queries=max_queries)
    if isinstance(model, type):
        raise InputError(f"model must be an instance of {model.__name__}, not the class.")
    if not callable(model) and not callable(getattr(model, "predict", None)):
        raise InputError(f"model must be an nn.Module or a function, or have `predict`, not a {type(model).__name__}.")
    points = EvaluationSet(task, _draws_within(max_queries, task) if eval_size is None else eval_size, seed)
    chosen = readout_of(model, points, readout)
    function = ModelFunction.for_task(model if callable(model) else _predict_function(model, task), task)
    # An enumerated domain is asked once in any case.
    queries = Queries(
        function, task.domain, batch_size=batch_size, limit=max_queries, remember=not points.exact, progress=progress
    )
    try:
        outputs = queries(points.points)
    except LimitError as error:
        if queries.count:  # the model's own
            raise
        raise LimitError(f"{error} {'Lower eval_size.' if eval_size else 'Every row is measured.'}") from None
    function.freeze()
    return from_outputs(points, queries, outputs, shown_to(model), chosen, may_skip=True)


def _draws_within(max_queries: int | None, task: Task) -> int | None:
    """A third of the queries go to the two samples, which leaves as many for the weights and for a search."""
    if max_queries is None or max_queries >= task.domain.size:
        return None
    if max_queries < 4:
        raise LimitError(f"max_queries = {max_queries} is too few: two draws from each set take 4.")
    points = task.evaluation_points(2, 0)
    rows = int((~points.outside).sum()) if points.seen_is_exact else 0  # all of a table's are measured
    return max(2, min((max_queries - rows) // 6, 2**15 if task.domain.letters else 2**16))


def _predict_function(model: Any, task: Task) -> Callable[[Tensor], Any]:
    """An estimator as a function. Where it answers with the number of a class, that class gets 1 and the others 0."""
    predict = _predict_on_points(model, task)

    def one_hot(points: Tensor) -> Any:
        answers = _as_tensor(predict(points))
        if not isinstance(answers, Tensor) or answers.dim() != 1:
            return answers
        is_class = answers[:, None] == torch.arange(task.classes or 0)
        if len(stray := answers[~is_class.any(1) & answers.isfinite()]):
            raise InputError(f"The model predicted {stray[0]:g}, which is none of the {task.classes} classes' numbers.")
        return is_class.double().where(answers.isfinite()[:, None], torch.nan)

    return one_hot if task.classes else predict


def _predict_on_points(model: Any, task: Task) -> Callable[[Tensor], Any]:
    """An estimator's `predict`. One that was fitted on a DataFrame gets one, with each input under its name.

    Letters are given one-hot; or as they are written, to an estimator that was fitted on a column for each site.
    """
    domain, names = task.domain, list(getattr(model, "feature_names_in_", ()))
    by_site = getattr(model, "n_features_in_", len(names)) == domain.dimension
    if isinstance(domain, Categorical) and names and not by_site:
        raise InputError(
            f"The model was fitted on {len(names)} named columns, so it is not clear which letter each stands for. "
            "Fit it on a column for each site, or on domain.encode(points); or give a function of the points."
        )

    def as_array(points: Tensor) -> np.ndarray:
        if isinstance(domain, Categorical) and by_site:
            are_numbers = all(letter.isdecimal() for alphabet in domain.alphabets for letter in alphabet)
            return domain.to_letters(points).astype(float if are_numbers else str)
        return at_precision(domain.encode(points), torch.float64).numpy()

    if len(names) != domain.dimension:
        return lambda points: model.predict(as_array(points))
    import pandas  # slow to load

    order = _inputs_named(names, task)
    return lambda points: model.predict(pandas.DataFrame(as_array(points)[:, order], columns=names))


def _inputs_named(names: list[str], task: Task) -> list[int]:
    """The input that each column name stands for. Names that the task does not know stand for the inputs in turn."""
    variables = [f"x{index}" for index in range(len(names))]
    for known in (task.input_names or (), variables):
        if set(known) == set(names):
            return [known.index(name) for name in names]
    for place, name in enumerate(names):
        if task.input_names and name in task.input_names and name != task.input_names[place]:
            raise InputError(
                f"The model's column '{name}' has another place in the table, and its other columns do not all have "
                "the table's names. Give them those names, or give a function of the points."
            )
    numbered = [re.fullmatch(r"(\D*)(\d+)", name) for name in names]
    if all(numbered) and len({match[1] for match in numbered if match}) == 1:
        numbers = [int(match[2]) for match in numbered if match]
        if numbers != sorted(numbers):
            raise InputError(
                f"The model's columns ({clipped(', '.join(names))}) are not in the order of their numbers, so it is "
                f"not clear which input each is. Name them x0 to {variables[-1]}, or give a function of the points."
            )
    return list(range(len(names)))


def check_task(task: Task) -> Task:
    """The argument `task`, if it is one."""
    if not isinstance(task, Task):
        raise InputError(f"task must be a Task, such as a DataModule's `task`, not a {type(task).__name__}.")
    return task


def measure_on(model: Callable[..., Any], points: EvaluationSet, device: torch.device | None = None) -> Measurement:
    """The measurement of a model as it is now, however it is trained afterwards."""
    function = ModelFunction.for_task(model, points.task, device)
    outputs = outputs_at(function, points)
    function.freeze()
    return from_outputs(points, function, outputs, shown_to(model), readout_of(model, points))


class ModelFunction:
    """A model as it is measured: from points (n, d) on the CPU to checked outputs, on `device` or its own.

    The outputs have the shape (n,); or (n, k), for a model or a task of k classes.
    """

    def __init__(self, model: Callable[[Tensor], Any], domain: Domain, device: torch.device | None = None) -> None:
        self._model, self._domain, self._device = model, domain, device
        self._classes = outputs_of(model).classes
        self._frozen: dict[str, Tensor] = {}

    @classmethod
    def for_task(cls, model: Callable[[Tensor], Any], task: Task, device: torch.device | None = None) -> Self:
        """The function of a model that need not say how many classes it has."""
        function = cls(model, task.domain, device)
        if function._classes not in (None, task.classes):
            raise InputError(f"The model has {function._classes} classes, and the task has {task.classes or 'none'}.")
        function._classes = task.classes
        return function

    def freeze(self) -> None:
        """Keep a copy of a module's weights, for the parts of a measurement that call the function later."""
        tensors = self._tensors()
        device = None if sum(each.nbytes for each in tensors.values()) <= LARGEST_COPY_ON_DEVICE else "cpu"
        self._frozen = {name: each.detach().to(device=device, copy=True) for name, each in tensors.items()}

    def is_current(self) -> bool:
        """Whether the module still has the frozen weights."""
        now = self._tensors()
        return all(name in now and _equal(now[name], then) for name, then in self._frozen.items())

    def __call__(self, points: Tensor) -> Tensor:
        """The outputs, from a copy of the points, since a model may work in place."""
        outputs = main_output(self._model, self._call(copy_for_user(points)), points)
        outputs, count = _as_tensor(outputs), len(points)
        outputs = one_per_class(outputs, count, self._classes) if self._classes else one_per_point(outputs, count)
        if outputs.dtype == torch.bool or (outputs.is_complex() and not self._domain.is_complex):
            wanted = "numbers" if self._domain.is_complex else "real numbers"
            raise InputError(f"The model returned {outputs.dtype}; on {self._domain} it must return {wanted}.")
        return outputs.clone()  # the model may write its next outputs into the same tensor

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


def _equal(one: Tensor, other: Tensor) -> bool:
    """Compared where they are, unless one has moved, as a module does at the end of a fit."""
    return torch.equal(one, other) if one.device == other.device else torch.equal(one.cpu(), other.cpu())


def _as_tensor(outputs: Any) -> Any:
    """A list, an array or a column as a tensor, with NaN for None and masked values. Anything else is left as it is."""
    if isinstance(outputs, list):
        rows = (each.tolist() if isinstance(each, Tensor) else math.nan if each is None else each for each in outputs)
        try:
            outputs = np.array(list(rows))
        except ValueError:
            raise InputError("The model returned a list of unequal items; it must have a number a point.") from None
    if isinstance(outputs, Tensor) or not hasattr(outputs, "__array__"):
        return outputs
    if (array := np.asarray(outputs)).dtype.kind not in "biufc":
        raise InputError(f"The model returned an array of {array.dtype}; it must return numbers.")
    if np.ma.is_masked(outputs) and array.dtype != bool:
        array = np.where(np.ma.getmaskarray(outputs), np.nan, array)
    return torch.from_numpy(array.copy())  # torch takes no reversed or read-only view
