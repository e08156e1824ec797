"""Which file a config's table is."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gotu_pl.data.tables.formats import FORMATS, format_of

# The arguments that quote a table's headings and cells. Whatever they look like, nothing follows or imports them.
QUOTED = ("label", "inputs", "reference", "split", "delimiter", "layout")


def is_table_name(name: str) -> bool:
    """Whether a file that was given as a task file is by its name a table."""
    return Path(name).suffix.lower()[1:] in (*FORMATS, "tsv", "gz", "bz2", "xz", "zip")


def copy_name(path: str | Path) -> str:
    """The name under which a run folder keeps its table."""
    return f"table.{format_of(path)}"


def with_table_found(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A config or a task file from this folder, with `data.path` leading to its table.

    That is a run folder's own copy; or else the file of that name beside the config; or else the path as it stands.
    """
    section = config.get("data", config)
    arguments = section.get("init_args", section) if isinstance(section, Mapping) else None
    if isinstance(arguments, dict) and isinstance(arguments.get("path"), str):
        copies = [folder / f"table.{kind}" for kind in FORMATS] if (folder / "run.json").is_file() else []
        found = (str(path) for path in [*copies, folder / arguments["path"]] if path.is_file())
        arguments["path"] = next(found, arguments["path"])
    return config
