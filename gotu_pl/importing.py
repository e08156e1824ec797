"""Objects by their import path."""

import importlib
import pkgutil
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from gotu_pl.errors import InputError

_IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")
_sources: "WeakKeyDictionary[ModuleType, bytes]" = WeakKeyDictionary()  # of the user's modules, as first seen


def is_import_path(text: str) -> bool:
    """Whether the text has the form `module.name`."""
    return _IMPORT_PATH.fullmatch(text) is not None


def import_object(path: str) -> Any:
    """The object at `module.name`. This runs the module, so the path must be trusted."""
    name = path.partition(".")[0]
    try:
        _forget_if_outdated(name)
        found = pkgutil.resolve_name(path)
        _forget_if_outdated(name)  # notes the source of a module that is new
    except Exception as error:
        raise InputError(f"Cannot import '{path}': {type(error).__name__}: {error}") from error
    return found


def users_file(module: ModuleType | None) -> Path | None:
    """The file of a module that is not installed."""
    file = getattr(module, "__file__", None)
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return Path(file) if file and not any(Path(file).is_relative_to(folder) for folder in installed) else None


def _forget_if_outdated(name: str) -> None:
    """In a notebook, a single-file module outlives edits to its file, and a run's copy of it must win over both."""
    module = sys.modules.get(name)
    if module is None or (file := users_file(module)) is None or file.name != f"{name}.py":
        return
    with suppress(OSError):
        loaded, spec = (
            _sources.get(module) or _sources.setdefault(module, file.read_bytes()),
            PathFinder.find_spec(name),
        )
        if spec and spec.origin and (Path(spec.origin).read_bytes() != loaded or not file.exists()):
            del sys.modules[name]
            Path(str(spec.cached)).unlink()  # Python would trust it after an edit of equal length within one second


@contextmanager
def undoing_imports_from(folder: Path) -> Iterator[None]:
    """Afterwards, the names of this folder's modules mean what they meant before."""
    path, modules = list(sys.path), {file.stem: sys.modules.get(file.stem) for file in folder.glob("*.py")}
    try:
        yield
    finally:
        sys.path[:] = path
        for name, module in modules.items():
            sys.modules.pop(name, None)
            sys.modules.update({name: module} if module else {})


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
    return None


def look_for_modules_in(*folders: Path) -> None:
    """Let import paths name files in these folders, the last first. A console script does not search them by itself."""
    for folder in (str(folder.resolve()) for folder in folders):
        if folder in sys.path:
            sys.path.remove(folder)
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
