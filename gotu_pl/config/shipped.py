"""Finding YAML files, among them those that come with the package, and telling their kinds apart."""

import sys
from collections.abc import Mapping
from pathlib import Path

from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.runs.paths import user_path

FOLDERS = ("configs", "data", "callbacks")

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel has the folders inside the package, and a checkout has them beside it.
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent


def shipped_files() -> dict[str, Path]:
    """Each shipped file, by its path in the repository."""
    paths = (path for folder in FOLDERS for path in sorted((_ROOT / folder).rglob("*.yaml")))
    return {path.relative_to(_ROOT).as_posix(): path for path in paths}


def find_file(name: str, *, quiet: bool = False) -> Path:
    """The file of this name, or else the shipped file that has this path in the repository."""
    path = user_path(name)
    if path.exists():
        return path
    shipped = shipped_files()
    if path.as_posix() not in shipped:
        raise InputError(f"There is no file {name}.{did_you_mean(name, shipped)} `gotu list` shows the shipped ones.")
    if not quiet:
        print(f"Using the packaged {path.as_posix()}.", file=sys.stderr)
    return shipped[path.as_posix()]


def is_study(content: Mapping[str, object]) -> bool:
    """Whether a file's keys are those of a study, and not of a run."""
    return not {"base", "grid", "set"}.isdisjoint(content)
