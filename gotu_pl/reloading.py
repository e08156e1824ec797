"""Keeps the user's imported modules in step with their files.

In a notebook or a sweep's worker, a module outlives edits to its file. A run must train the code that it records, so
such a module is removed from `sys.modules` before the config is built, and the next import runs the file as it is now.
"""

import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType

import psutil

from gotu_pl.own_code import Source, loaded_file, needed_for, prefixes, read_own_code, read_source


def _process_start() -> float:
    """When this process began, in seconds since the epoch. A file that is older was imported as it is now."""
    created = psutil.Process().create_time()
    if sys.platform != "linux":
        return created
    # Linux rounds the time of booting down to a second, and a process's start to a hundredth.
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - (created - psutil.boot_time())
    return time.time() - age + 0.01


class _Imports:
    """What this process knows of when its modules were imported, and from what. Python keeps no record of either.

    Attributes:
        last_checked: When `sys.modules` was last looked at.
        last_seen: The names that it had then.
        imported_after: For each module that has been seen there, a time before it was imported.
        sources: For each of the user's modules that was found current or not yet imported, the files it then needed.
        removed: The modules that were removed from `sys.modules`.
    """

    def __init__(self) -> None:
        self.last_checked = _process_start()
        self.last_seen: list[str] = []
        self.imported_after: dict[str, float] = {}
        self.sources: dict[str, dict[str, Source]] = {}
        self.removed: list[ModuleType] = []


_known = _Imports()


def was_defined_in(value: object, module: str, name: str) -> bool:
    """Whether this is `module.name` from before the module was removed, as a notebook's earlier import may hold it."""
    return any(each.__name__ == module and vars(each).get(name) is value for each in _known.removed)


def forget_outdated(paths: Iterable[str]) -> None:
    """Have the user's modules behind these import paths imported anew, unless they are known to be current."""
    code = read_own_code(paths)
    outdated = outdated_modules(code)
    # A script cannot be imported anew, and so stays outdated.
    scripts = {name for name in outdated if code[name].is_script}
    for name in list(sys.modules) if outdated else ():
        if name not in scripts and not outdated.isdisjoint(prefixes(name)):
            _known.removed.append(sys.modules[name])
            _put_module(name, None)
    for name in code.keys() - scripts:
        _known.sources[name] = needed_for([name], code)
        if name not in sys.modules and _has_stale_cache(code[name].file):
            with suppress(OSError):
                Path(cache_from_source(str(code[name].file))).unlink()


def outdated_modules(code: Mapping[str, Source]) -> set[str]:
    """Those of these modules that may have been imported from other contents, or that import one that may."""
    if (names := list(sys.modules)) != _known.last_seen:  # comparing thousands of names is faster than merging them
        _known.imported_after = dict.fromkeys(names, _known.last_checked) | _known.imported_after
        _known.last_seen = names
    _known.last_checked = time.time()
    imported = code.keys() & sys.modules.keys()
    from_elsewhere = {name for name in imported if (loaded_file(name) or Path()).resolve() != code[name].file}
    from_stale_cache = {name for name in imported - _known.sources.keys() if _has_stale_cache(code[name].file)}
    return {name for name in imported if not _is_current(name, code, from_elsewhere | from_stale_cache)}


def _is_current(name: str, code: Mapping[str, Source], wrongly_imported: set[str]) -> bool:
    """Whether each file that the module needs is as it was last read, or else is older than the module's import."""
    earlier = _known.sources.get(name, {})
    for needed, source in needed_for([name], code).items():
        unchanged = earlier[needed] == source if needed in earlier else source.changed < _known.imported_after[name]
        if not unchanged or needed in wrongly_imported:
            return False
    return True


def _has_stale_cache(file: Path) -> bool:
    """Python goes on using a .pyc file after an edit that keeps the source's length, within the same second."""
    with suppress(OSError):
        return 0 <= file.stat().st_mtime - Path(cache_from_source(str(file))).stat().st_mtime < 1
    return False


def _put_module(name: str, module: ModuleType | None) -> None:
    """Set or remove a module, also as its package's attribute, where `from package import module` looks first."""
    package, _, last = name.rpartition(".")
    attributes = vars(sys.modules[package]) if package in sys.modules else {}
    earlier = sys.modules.pop(name, None)
    if attributes.get(last) is earlier:
        attributes.pop(last, None)
    if module is not None:
        sys.modules[name] = module
        attributes.setdefault(last, module)


def is_run_folder(folder: Path) -> bool:
    """Whether the modules in this folder are a run's copies."""
    return (folder / "run.json").is_file()


def code_copies(folder: Path) -> Iterator[Path]:
    """A run's copies of the user's modules. Those of another run folder within it are left out."""
    for entry in sorted(folder.iterdir()):
        if entry.suffix == ".py" and entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink() and not is_run_folder(entry):
            yield from code_copies(entry)


def copies_are_needed(folder: Path) -> bool:
    """Whether any of a run's copies differs from the module that its name now leads to.

    If none does, the user's own files serve better, since any data files that they read lie beside them.
    """
    for copy in code_copies(folder):
        name = ".".join(copy.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")
        original = read_source(name) if all(map(str.isidentifier, name.split("."))) else None
        if original is None or original.content != copy.read_bytes():
            return True
    return False


@contextmanager
def leaving_no_copies_imported() -> Iterator[None]:
    """If the block imports from a run folder, the user's modules and `sys.path` are afterwards as they were before."""
    path, modules, sources = list(sys.path), dict(sys.modules), dict(_known.sources)
    try:
        yield
    finally:
        if any(is_run_folder(Path(entry)) for entry in sys.path if entry not in path):
            sys.path[:] = path
            packages = {name.partition(".")[0] for name in _known.sources}
            for name in sorted({*sys.modules, *modules}):  # a package comes before its modules
                if name.partition(".")[0] in packages:
                    _put_module(name, modules.get(name))
            _known.sources = sources
