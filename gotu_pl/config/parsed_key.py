"""Parses a config one top-level key at a time, and remembers the results, since a sweep's points share most of theirs.

The memory is looked up by a key's value after files and overrides are merged, so an edited file leads to another entry.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from enum import Enum
from types import BuiltinFunctionType, FunctionType, NoneType
from typing import Any

import yaml
from jsonargparse import Namespace

from gotu_pl.config.framework_errors import as_input_error
from gotu_pl.config.keys import parser_of
from gotu_pl.config.merging import MergedConfig
from gotu_pl.config.sections import SECTIONS, class_path
from gotu_pl.config.storing import KeyPath, differences, leave_out, with_text_restored, writable
from gotu_pl.config.yaml_reader import as_yaml
from gotu_pl.errors import InputError
from gotu_pl.importing import import_paths_in

_MOST_REMEMBERED = 4096
# config.yaml does not hold what the user gave for these.
_NOT_READ_BACK = ("run_dir", "fresh", "ckpt_path", "init_from")
_IMMUTABLE = (NoneType, int, float, str, Enum, type, FunctionType, BuiltinFunctionType)


@dataclass(frozen=True)
class ParsedKey:
    """The value of a top-level key, with its defaults filled in.

    Args:
        parsed: As jsonargparse builds objects from it.
        stored: As plain values.
        written: As config.yaml holds it: `stored`, without the defaults that would not read back.
    """

    parsed: Any
    stored: Any
    written: Any


# By the text of what was given: the result, and the object that each import path in it led to.
_remembered: dict[str, tuple[ParsedKey, dict[str, object]]] = {}


def parse_key(key: str, config: Mapping[str, Any]) -> ParsedKey:
    """One key of a merged config, whose outdated modules have been forgotten. The caller may change the result."""
    given = {key: config[key]} if key in config else {}
    # jsonargparse reads a file that is named in place of an object, such as a logger.
    if any(os.path.isfile(leaf) for leaf in _leaves(given) if isinstance(leaf, str)):  # noqa: PTH113
        return _parse(key, given)
    text = repr((key, given))
    result, objects = _remembered.pop(text, (None, {}))
    if result is None or any(_imported(path) is not then for path, then in objects.items()):
        result = _parse(key, given)
        if not all(isinstance(leaf, _IMMUTABLE) for leaf in _leaves(result.parsed)):
            return result  # a copy of an object might not stand for it
        objects = {path: _imported(path) for path in import_paths_in([given, result.stored])}
    _remembered[text] = result, objects
    if len(_remembered) > _MOST_REMEMBERED:
        del _remembered[next(iter(_remembered))]  # the one that was used longest ago
    return deepcopy(result)


def _parse(key: str, given: dict[str, Any]) -> ParsedKey:
    parser = parser_of(key)
    with as_input_error():
        config = parser.parse_object(deepcopy(given)).clone(with_meta=False)  # which says what file a value is from
        dumped = yaml.safe_load(parser.dump(config, skip_unset=False, skip_validation=True))
    stored = _as_stored(key, with_text_restored(dumped, config)[key])
    return ParsedKey(config[key], stored, stored if key in _NOT_READ_BACK else _as_written(key, config[key], stored))


def _as_stored(key: str, value: Any) -> Any:
    """A section under its class's public import path, and without the arguments that other sections supply."""
    if key in SECTIONS and value is not None:
        for name in SECTIONS[key].supplied:
            value.get("init_args", {}).pop(name, None)
        return {**value, "class_path": class_path(SECTIONS[key].find(value["class_path"]))}
    return value


def _as_written(key: str, parsed: Any, stored: Any) -> Any:
    """What config.yaml is to hold. If that would read back as another config, the run could not be opened again."""
    written = {key: writable(stored)}

    def changed_on_reading() -> list[KeyPath]:
        with as_input_error("The run's config.yaml could not be read again: "):
            merged = MergedConfig([(key, as_yaml(written[key]))]).merged()
            reread = parser_of(key).parse_object({key: merged[key]})
        return list(differences(parsed, reread[key], (key,)))

    changed = changed_on_reading()
    for path in changed:  # such as a default that is a class, of which jsonargparse would read an instance
        leave_out(written, path)
    if changed and (changed := changed_on_reading()):
        raise InputError(
            f"{'.'.join(map(str, changed[0]))} would not read back the same from the run's config.yaml. A config "
            "holds text, finite numbers, lists and mappings, and names classes and functions by import path."
        )
    return written[key]


def _leaves(value: Any) -> Iterator[Any]:
    """What lies within a value's sections, mappings and lists."""
    inner = vars(value) if isinstance(value, Namespace) else value
    if isinstance(inner, dict | list | tuple):
        for item in inner.values() if isinstance(inner, dict) else inner:
            yield from _leaves(item)
    else:
        yield value


def _imported(path: str) -> object:
    """The object at an import path, or None if there is none yet. Text that only looks like one must import nothing."""
    module, names = path, []
    while module and module not in sys.modules:
        module, _, name = module.rpartition(".")
        names.append(name)
    found: object = sys.modules.get(module)
    for name in reversed(names):
        found = getattr(found, name, None)
    return found
