"""A parsed config as the plain values of config.yaml, which must read back to the same config."""

import math
from collections.abc import Iterator, Mapping, Set
from itertools import pairwise
from numbers import Real
from typing import Any

import yaml
from jsonargparse import Namespace

KeyPath = tuple[Any, ...]  # the keys and list indices that lead to a value

# How jsonargparse's dump begins for an object that has no import path, such as a device.
UNWRITABLE = "Unable to serialize instance"

# jsonargparse dumps with this class, which refuses a default that is a subclass of text, as `Timer.interval` is.
yaml.SafeDumper.add_multi_representer(str, lambda dumper, text: dumper.represent_str(str.__str__(text)))


def writable(value: Any) -> Any:
    """A config without the arguments that no file can give. Those are defaults, which come back when it is read."""
    if isinstance(value, Mapping):
        return {key: writable(item) for key, item in value.items() if _is_writable(item)}
    return [writable(item) for item in value] if isinstance(value, list) else value


def _is_writable(value: Any) -> bool:
    if isinstance(value, list):
        return all(_is_writable(item) for item in value)
    if isinstance(value, float):
        return math.isfinite(value)
    return not (isinstance(value, str) and value.startswith(UNWRITABLE))


def with_text_restored(dumped: Any, parsed: Any) -> Any:
    """A dump of jsonargparse's, with each text as it was parsed.

    The dump turns the text `1e-3` into a number, and any text for a `Callable | str` into an error message.
    """
    if type(parsed) is str:
        return parsed
    parts = _parts(parsed)
    if isinstance(dumped, dict):
        return {key: with_text_restored(item, parts.get(key)) for key, item in dumped.items()}
    if isinstance(dumped, list):
        return [with_text_restored(item, parts.get(index)) for index, item in enumerate(dumped)]
    return dumped


def differences(first: Any, second: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    """The places at which two parsed values differ."""
    first_parts, second_parts = _parts(first), _parts(second)
    if first_parts and first_parts.keys() == second_parts.keys():
        for key, part in first_parts.items():
            yield from differences(part, second_parts[key], (*path, key))
    elif isinstance(first, Real | Set) and first == second:
        return
    elif repr(first) != repr(second):  # `==` would not do for a tensor, a module or NaN
        yield path


def leave_out(config: dict[str, Any], path: KeyPath) -> None:
    """Remove the innermost constructor argument on this path, so that its default applies."""
    arguments: dict[Any, Any] = {}
    name, value = None, config
    for key, inner_key in pairwise(path):
        value = _parts(value).get(key, {})
        if key == "init_args":
            arguments, name = value, inner_key
    arguments.pop(name, None)


def _parts(value: Any) -> Mapping[Any, Any]:
    """What a section or a list holds, by key or by index."""
    if isinstance(value, Namespace):
        return value.as_dict()
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else {}
