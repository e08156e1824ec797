"""Predictors by name, by import path, or as functions."""

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from torch import nn

from gotu_pl.errors import InputError, LimitError, clipped, did_you_mean
from gotu_pl.importing import import_object, is_import_path
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.predictors import plain, wide
from gotu_pl.theory.predictors.activations import read_activation
from gotu_pl.theory.predictors.kernels import Function, Kernel, kernel_regression
from gotu_pl.theory.predictors.linearised import empirical_ntk, empirical_ntk_ridge
from gotu_pl.theory.predictors.max_margin import max_margin
from gotu_pl.theory.predictors.min_degree import MIN_DEGREE
from gotu_pl.theory.predictors.nearest import nearest
from gotu_pl.theory.predictors.predictor import Predictor
from gotu_pl.theory.predictors.ridge import kernel_ridge, one_hot_ridge
from gotu_pl.theory.task import Task

PredictorLike = str | Predictor | Callable[..., Any]
# A network at its start, or a function that builds it.
Start = nn.Module | Callable[[], nn.Module] | None

_RULES: dict[str, Callable[[Task], Function]] = {
    "min_degree": MIN_DEGREE.rule,
    "target": plain.target,
    "zero": plain.zero,
    "constant": plain.constant,
    "nearest": nearest,
    "min_l1": lambda task: import_object("gotu_pl.theory.predictors.min_l1.min_l1")(task),  # it loads SciPy
    "random_features": wide.random_features,
    "ntk": wide.ntk,
}
# What `all` stands for. A run's identity has these names, so a further one would make `rivals: all` another run.
SHIPPED = (*_RULES, "empirical_ntk")
_FOR_NOISE = ("ridge", "pairwise")
_DEEPEST = 100
_MARGIN_KERNELS: dict[str, Callable[..., Kernel]] = {
    "max_margin": wide.random_features_kernel,
    "max_margin:ntk": wide.ntk_kernel,
}
_COMMA = re.compile(r"\s*,\s*(?![^(]*\))")  # not between a function's arguments


def read_predictor(source: PredictorLike, start: Start = None) -> Predictor:
    """A predictor, whose `predict(task)` is a function on the task's domain.

    Example:
        >>> from gotu_pl.theory import BooleanCube
        >>> print(read_predictor("nearest").predict(Task(BooleanCube(2), "x0*x1", "x0 == 1")).polynomial)
        x1

    Args:
        source: A shipped name; `ntk:3` for a depth, or `random_features:sigmoid` for an activation. Or a function or
            its import path: of a task, which returns a function of points; or of two sets of points, which is a kernel.
            Or `ridge` or `pairwise`, with a fixed ridge as in `ridge:1`, and a kernel as in `ridge:ntk:3`.
        start: For `empirical_ntk`, the network as it was before training.
    """
    if isinstance(source, Predictor):
        return source
    if not isinstance(source, str):
        return _of_function(getattr(source, "__name__", type(source).__name__), source)
    kind, colon, option = (part.strip() for part in source.partition(":"))
    name = f"{kind}{colon}{option}"
    if name in _MARGIN_KERNELS:
        return Predictor(name, lambda task: max_margin(task, _MARGIN_KERNELS[name](task.domain)))
    if name in SHIPPED:
        return Predictor(name, _RULES.get(name, lambda task: empirical_ntk(task, _network(start))))
    if kind in _FOR_NOISE:
        return Predictor(name, _ridge_rule(name, start))
    if kind == "random_features":
        return Predictor(name, partial(wide.random_features, activation=read_activation(option)))
    if kind == "ntk":
        return Predictor(name, partial(wide.ntk, depth=_depth(name, option)))
    if is_import_path(name):
        return _of_function(name, import_object(name))
    known = (*SHIPPED, *_FOR_NOISE, *_MARGIN_KERNELS)
    hint = did_you_mean(name, known) or f" There are: {', '.join(known)}; or write my_file.my_kernel."
    raise InputError(f"'{clipped(name)}' is not a predictor.{hint}")


def ridge_predictor(kernel: Kernel, ridge: float | None = None) -> Predictor:
    """Ridge regression with your own kernel, and an intercept that has no penalty.

    Args:
        kernel: A function from points (n, d) and (m, d) to their Gram matrix (n, m). Letters come one-hot.
        ridge: The weight of the squared norm beside the sum of the squared errors. None chooses it by leave-one-out.
    """
    name = getattr(kernel, "__name__", type(kernel).__name__)
    if _required_arguments(name, kernel) != 2:
        raise InputError(f"A ridge needs a kernel, which is a function of two sets of points; {name} is none.")
    if ridge is not None:
        _check_ridge(name, ridge)
    full_name = f"ridge:{name}" if ridge is None else f"ridge:{ridge:g}:{name}"
    return Predictor(full_name, lambda task: kernel_ridge(task, _on_encoded(kernel, task.domain), ridge))


def read_predictors(
    sources: PredictorLike | Sequence[PredictorLike] | Mapping[str, PredictorLike], start: Start = None
) -> list[Predictor]:
    """One predictor, a list, or a mapping that names them. `all` stands for those in `SHIPPED`; commas part names."""
    if isinstance(sources, Mapping):
        return [read_predictor(source, start)._replace(name=str(name)) for name, source in sources.items()]
    listed: Any = sources if isinstance(sources, Sequence) and not isinstance(sources, str | Predictor) else [sources]
    listed = [part for source in listed for part in (_COMMA.split(source) if isinstance(source, str) else [source])]
    unfolded = [name for source in listed for name in (SHIPPED if source == "all" else [source])]
    found: dict[str, Predictor] = {}
    for place, source in enumerate(unfolded):
        predictor = read_predictor(source, start)
        if predictor.name in found and not isinstance(source, str) and source not in unfolded[:place]:
            raise InputError(f"Two predictors are called {predictor.name}. Name them, as in {{'mine': function}}.")
        found.setdefault(predictor.name, predictor)
    return list(found.values())


def _ridge_rule(name: str, start: Start) -> Callable[[Task], Function]:
    """The rule that is named `pairwise[:RIDGE]` or `ridge[:RIDGE][:KERNEL]`."""
    kind, *parts = (part.strip() for part in name.split(":"))
    ridge = None
    with suppress(IndexError, ValueError):  # no number comes first
        ridge, parts = float(parts[0]), parts[1:]
    if ridge is not None:
        _check_ridge(name, ridge)
    match kind, parts:
        case _, []:
            return partial(one_hot_ridge, pairs=kind == "pairwise", ridge=ridge)
        case "ridge", ["empirical_ntk"]:
            return lambda task: empirical_ntk_ridge(task, _network(start), ridge)
        case "ridge", ["ntk", *option]:
            depth = _depth(name, ":".join(option)) if option else 1
            return lambda task: kernel_ridge(task, wide.ntk_kernel(task.domain, depth), ridge)
        case "ridge", ["random_features", *option]:
            activation = read_activation(":".join(option) or "relu")
            return lambda task: kernel_ridge(task, wide.random_features_kernel(task.domain, activation), ridge)
        case "ridge", [path] if is_import_path(path):
            return ridge_predictor(import_object(path), ridge).rule
    raise InputError(
        f"'{clipped(name)}' is not a predictor. Write pairwise[:RIDGE] or ridge[:RIDGE][:KERNEL], as in ridge:0.1:ntk. "
        "The kernels are random_features, ntk, empirical_ntk, and your own by its import path."
    )


def _check_ridge(name: str, ridge: float) -> None:
    if not 0 < ridge < math.inf:
        raise InputError(f"'{name}': a ridge must be a positive, finite number, and not {ridge:g}.")


def _depth(name: str, text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= _DEEPEST):
        raise InputError(f"'{name}': the depth counts hidden layers, from 1 to {_DEEPEST}, as in ntk:3.")
    return int(text)


def _of_function(name: str, function: Any) -> Predictor:
    if isinstance(function, Predictor):
        return function._replace(name=name)
    required = _required_arguments(name, function)
    if required == 1:
        return Predictor(name, function)
    if required == 2:
        return Predictor(name, lambda task: kernel_regression(task, _on_encoded(function, task.domain)))
    raise InputError(f"A predictor is a name, a function of a task, or a kernel of two sets of points; not {name}.")


def _required_arguments(name: str, function: Any) -> int:
    if isinstance(function, type):
        raise InputError(f"{name} is a class. A kernel or a predictor is an instance, or a function.")
    try:
        signature = inspect.signature(function.forward if isinstance(function, nn.Module) else function)
    except (TypeError, ValueError):  # it cannot be called, or is a built-in that hides its arguments
        return 0
    arguments = [each for each in signature.parameters.values() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    # scikit-learn's kernels can be called with one set of points too.
    return sum(each.default is each.empty or each.name == "Y" for each in arguments)


def _on_encoded(kernel: Kernel, domain: Domain) -> Kernel:
    """A user's kernel gets points as a network reads them, so unordered letters come one-hot."""
    return lambda left, right: kernel(domain.encode(left), domain.encode(right))


def _network(start: Start) -> nn.Module:
    if start is None:
        raise LimitError("It needs the network before training: a run folder's, or `rivals(start=network)`.")
    network = start() if callable(start) and not isinstance(start, nn.Module) else start
    if not isinstance(network, nn.Module):
        raise InputError(f"start must be an nn.Module, or a function that returns one, not a {type(network).__name__}.")
    return network
