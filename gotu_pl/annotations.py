"""A constructor's arguments held to their annotations in Python, as jsonargparse holds them in YAML."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from gotu_pl.errors import InputError, clipped

# By what a value can do, so that NumPy's and torch's numbers pass.
_PLAIN: dict[Any, tuple[str, Callable[[Any], bool]]] = {
    NoneType: ("None", lambda value: value is None),
    bool: ("True or False", lambda value: value in (True, False, None)),
    int: ("a whole number", lambda value: hasattr(value, "__index__") or (type(value) is float and value % 1 == 0)),
    float: ("a number", lambda value: hasattr(value, "__float__")),
    str: ("text", lambda value: isinstance(value, str)),
}


def check_arguments(kind: Any, arguments: Mapping[str, Any]) -> None:
    """Refuse those of a constructor's `locals()` that are not the plain values, choices or lists that it asks for."""
    for name, hint in kind.__init__.__annotations__.items():
        if name in arguments and (wanted := _expected_instead(arguments[name], hint)):
            raise InputError(f"{name} must be {wanted}, not {clipped(repr(arguments[name]))}.")


def _expected_instead(value: Any, hint: Any) -> str | None:
    """What the value should have been; None if it fits, or if the hint is for an object that has its own checks."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        wanted = [_expected_instead(value, part) for part in sorted(parts, key=lambda part: part is not NoneType)]
        return " or ".join(map(str, wanted)) if all(wanted) else None
    if origin is Literal:
        return None if value in parts else " or ".join(map(repr, parts))
    if origin in (Sequence, list):
        if isinstance(value, str) or not isinstance(value, Iterable):
            return "a list"
        items = () if isinstance(value, Iterator) else value  # a check would use it up
        return next(
            (f"a list, each item {each}" for item in items if (each := _expected_instead(item, parts[0]))), None
        )
    return _PLAIN[hint][0] if hint in _PLAIN and not _PLAIN[hint][1](value) else None
