"""Objects by their import path."""

import importlib
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gotu_pl.errors import InputError
from gotu_pl.reloading import copies_are_needed, is_run_folder, was_defined_in

_IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")


def is_import_path(text: str) -> bool:
    """Whether the text has the form `module.name`."""
    return _IMPORT_PATH.fullmatch(text) is not None


def import_paths_in(value: Any) -> Iterator[str]:
    """The import paths anywhere in a config, also those that follow a name, as in `random_features:my.activation`."""
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from import_paths_in(item)
    elif isinstance(value, str):
        yield from filter(is_import_path, map(str.strip, re.split("[:,]", value)))


def import_object(path: str) -> Any:
    """The object at `module.name`. This runs the module, so the path must be trusted."""
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise InputError(f"Cannot import '{path}': {type(error).__name__}: {error}") from error


def read_function(source: Any, role: str, named: Mapping[str, Any], forms: str, otherwise: Callable[[str], Any]) -> Any:
    """The function that is given by name, or as a function, a module or its class, or the import path of one.

    Args:
        source: What was given.
        role: The argument's name, for messages.
        named: The functions that have names, in lower case.
        forms: A sentence on what may be given.
        otherwise: Reads, or refuses, text that is neither a name nor an import path.
    """
    found = source
    if isinstance(source, str):
        text = source.strip()
        found = named.get(text.lower()) or (import_object if is_import_path(text) else otherwise)(text)
    if isinstance(found, type):
        try:
            found = found()
        except TypeError as error:
            raise InputError(f"{role}: {source} cannot be made without arguments: {error}") from None
    if not callable(found):
        raise InputError(f"{role}: {source!r} is not a function. {forms}")
    return found


def import_path(value: Any) -> str | None:
    """The path from which a class or function can be imported again, or None (a lambda, a local, an instance)."""
    module, name = getattr(value, "__module__", None) or "", getattr(value, "__name__", "")
    parts = module.split(".")
    # The shortest path is the public one, which survives a move of the file that defines the object.
    for length in range(1, len(parts) + 1):
        package = ".".join(parts[:length])
        if getattr(sys.modules.get(package), name, None) is value:
            return f"{package}.{name}"
    return f"{module}.{name}" if was_defined_in(value, module, name) else None


def look_for_modules_in(*folders: Path) -> None:
    """Let import paths name files in these folders, the last first. A console script does not search them by itself."""
    importlib.invalidate_caches()
    for folder in map(Path.resolve, folders):
        if is_run_folder(folder) and not copies_are_needed(folder):
            continue
        if str(folder) in sys.path:
            sys.path.remove(str(folder))
        sys.path.insert(0, str(folder))
