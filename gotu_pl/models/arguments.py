"""Constructor arguments as plain values, so that a checkpoint loads without unpickling code."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from numbers import Integral, Real
from typing import Any

from lightning import LightningModule

from gotu_pl.errors import InputError
from gotu_pl.importing import import_path
from gotu_pl.models.objectives.symmetry import Symmetry

# Stands for a value that is not plain. Left out, it would silently become the default.
_NOT_STORED = "not_stored"
# These only steer training, so a model that has lost them still predicts the same.
FOR_TRAINING = ("optimizer", "lr_scheduler", "symmetry", "loss", "regularizer", "initializer")
# Those of them that are the user's code. A checkpoint keeps their names, to say what further training lacks.
_CODE = ("loss", "regularizer", "initializer")

_passed_to_load: ContextVar[Mapping[str, Any] | None] = ContextVar("passed_to_load", default=None)


def noting_new(init: Callable[..., None]) -> Any:
    """A `__new__` that notes the outermost constructor's arguments, so that a subclass need not save them.

    `save_hyperparameters` alone would find them only as that constructor has since changed them, and mixed with those
    that it passes on. It looks like `init` because jsonargparse and `help` read a class's options from its `__new__`.
    """

    @wraps(init)
    def new(cls: type, *args: Any, **kwargs: Any) -> Any:
        for name, value in kwargs.items():
            if _is_not_stored(value) and name not in _CODE:
                raise InputError(
                    f"The checkpoint could not store the argument {name}, which was {value[_NOT_STORED]}. "
                    f"Pass it again: load_from_checkpoint(..., {name}=...)."
                )
        instance: Any = object.__new__(cls)
        instance.__dict__["_noted"] = _plain_arguments(cls, args, kwargs)
        return instance

    return new


def save(model: LightningModule, **replaced: Any) -> None:
    """Make the noted arguments the model's hyperparameters, or else replace some of those."""
    # From a frame with no caller: Lightning would compare the constructor's arguments with these, and arrays refuse.
    alone: Any = (None for _ in ())
    model.save_hyperparameters(replaced or model.__dict__.pop("_noted"), frame=alone.gi_frame)


def make_plain(checkpoint: dict[str, Any], model: LightningModule) -> None:
    """Leave no object among a checkpoint's hyperparameters, whoever saved them."""
    for key in ("hyper_parameters", "datamodule_hyper_parameters"):
        if isinstance(checkpoint.get(key), dict):
            checkpoint[key] = _stored(type(model), checkpoint[key])


@contextmanager
def loading_with(arguments: Mapping[str, Any]) -> Iterator[None]:
    """Within this, a constructor gets a checkpoint's arguments, apart from these that the user passed."""
    token = _passed_to_load.set(arguments)
    try:
        yield
    finally:
        _passed_to_load.reset(token)


def comes_from_checkpoint(value: Any) -> bool:
    """Whether a constructor's argument may have been chosen by whoever wrote a checkpoint."""
    passed = _passed_to_load.get()
    return passed is not None and not any(value is each for each in passed.values())


def withheld(value: Any) -> str | None:
    """The name of the code that a checkpoint gives as this argument, which must not be imported; or None."""
    if _is_not_stored(value):
        return value[_NOT_STORED]
    return value if isinstance(value, str) and comes_from_checkpoint(value) and "." in value else None


def _is_not_stored(value: Any) -> bool:
    return isinstance(value, dict) and _NOT_STORED in value


def _plain_arguments(kind: type, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The call `kind(*arguments, **keywords)` by name, with its defaults, as plain values."""
    signature = inspect.signature(kind.__init__)  # type: ignore[misc]
    try:
        call = signature.bind_partial(None, *arguments, **keywords)
    except TypeError:
        return {}  # the constructor is about to say what is wrong
    call.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in list(call.arguments.items())[1:]:
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named.update(value)
        elif signature.parameters[name].kind is not inspect.Parameter.VAR_POSITIONAL:
            named[name] = value
    return _stored(kind, named)


def _stored(kind: type, named: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments as plain values. An object that is the constructor's default is not missed, and is left out."""
    parameters = inspect.signature(kind.__init__).parameters  # type: ignore[misc]
    defaults = {name for name, each in parameters.items() if named.get(name) is each.default}
    return {name: each for name, each in plain_values(named).items() if not (name in defaults and _is_not_stored(each))}


def plain_values(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments as a checkpoint holds them."""
    kept = {}
    for name, value in arguments.items():
        try:
            kept[name] = _plain(_spec(value) if name in ("optimizer", "lr_scheduler") else value)
        except TypeError:
            if name in _CODE or name not in FOR_TRAINING:
                kept[name] = {_NOT_STORED: getattr(value, "__name__", f"a {type(value).__name__}")}
    return kept


def _spec(factory: Any) -> Any:
    function, keywords = (factory.func, factory.keywords) if isinstance(factory, partial) else (factory, {})
    path = import_path(function)
    return {"class_path": path, "init_args": keywords} if path and not getattr(factory, "args", ()) else factory


def _plain(value: Any) -> Any:
    if value is None or type(value) in (bool, str):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, Symmetry):
        return _plain(vars(value))
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    raise TypeError(f"{type(value).__name__} is not a plain value")
