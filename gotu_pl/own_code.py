"""The user's own modules that an import path leads to. They are found by reading import statements, and none is run."""

import ast
import math
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path, PurePosixPath

# These are not the user's code even where they are imported from a checkout.
_LIBRARIES = ("gotu_pl", "lightning", "numpy", "torch")


@dataclass(frozen=True)
class Source:
    """A module's file as it was when it was read.

    Args:
        name: The module's full name.
        file: Where it lies.
        content: Its bytes.
        changed: When it was last written or moved, in seconds since the epoch. Infinite if it could not be read.
    """

    name: str
    file: Path
    content: bytes = field(repr=False)
    changed: float

    @property
    def is_package(self) -> bool:
        """Whether the file is an `__init__`."""
        return self.file.stem == "__init__"

    @property
    def is_script(self) -> bool:
        """Whether Python was started with this file, so that it cannot be imported by its name."""
        return self.name in ("__main__", "__mp_main__")

    @property
    def copy_name(self) -> str:
        """The path within a folder from which a copy is imported under the same name."""
        parts = self.name.split(".") + (["__init__"] if self.is_package else [])
        return str(PurePosixPath(*parts).with_suffix(self.file.suffix))


def prefixes(path: str) -> list[str]:
    """`a`, `a.b` and `a.b.c` for `a.b.c`: the modules that importing it may run."""
    parts = path.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def read_own_code(paths: Iterable[str]) -> dict[str, Source]:
    """The user's modules that these import paths name, and all that those import in turn, by name.

    Text that leads to no module of the user's is passed over.
    """
    found: dict[str, Source | None] = {}
    waiting = {name for path in paths for name in prefixes(path)}
    while waiting:
        name = waiting.pop()
        found[name] = source = read_source(name)
        if source is not None:
            waiting |= _imports(source) - found.keys()
    return {name: source for name, source in sorted(found.items()) if source is not None}


def needed_for(paths: Iterable[str], code: Mapping[str, Source]) -> dict[str, Source]:
    """The part of a result of `read_own_code` that these import paths lead to."""
    needed: dict[str, Source] = {}
    waiting = code.keys() & {name for path in paths for name in prefixes(path)}
    while waiting:
        name = waiting.pop()
        needed[name] = code[name]
        waiting |= {each for each in _imports(code[name]) if each in code and each not in needed}
    return needed


def read_source(name: str) -> Source | None:
    """The file that importing this name would now run, or None if there is none or it is installed."""
    if name.partition(".")[0] in _LIBRARIES:
        return None
    loaded = loaded_file(name)
    if loaded is not None and _is_installed(loaded):
        return None
    spec = None if name == "__main__" else _find_spec(name)
    file = Path(spec.origin) if spec and spec.origin and spec.has_location else loaded
    if file is None or _is_installed(file):
        return None
    try:
        status = file.stat()
        return Source(name, file.resolve(), file.read_bytes(), max(status.st_mtime, status.st_ctime))
    except OSError:
        return Source(name, file, b"", math.inf)


def loaded_file(name: str) -> Path | None:
    """The file from which this module has been imported, if it has."""
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return Path(file) if file else None


def _is_installed(file: Path) -> bool:
    """An editable install leaves its files outside these folders, and so counts as the user's code."""
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return "site-packages" in file.parts or any(file.is_relative_to(folder) for folder in folders)


def _find_spec(name: str) -> ModuleSpec | None:
    """Unlike `importlib.util.find_spec`, this imports no parent package and ignores what is imported already."""
    package, _, last = name.rpartition(".")
    if not package:
        specs = (finder.find_spec(name, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
        return next(filter(None, specs), None)
    parent = _find_spec(package)
    folders = list(parent.submodule_search_locations or []) if parent else []
    return PathFinder.find_spec(last, folders)


@lru_cache(maxsize=4096)
def _imports(source: Source) -> frozenset[str]:
    """The module's parent packages, and what its import statements name, wherever in the file they stand."""
    try:
        tree = ast.parse(source.content)
    except (SyntaxError, ValueError):  # a compiled extension, or a mistake that importing it will report
        tree = ast.parse("")
    package = source.name if source.is_package else source.name.rpartition(".")[0]
    paths = [source.name, *(path for node in ast.walk(tree) for path in _named_by(node, package))]
    return frozenset(name for path in paths for name in prefixes(path))


def _named_by(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        try:
            module = resolve_name("." * node.level + (node.module or ""), package)
        except ImportError:  # a relative import that leaves its package
            return
        yield from (f"{module}.{alias.name}" for alias in node.names)
