"""Which file a config's table is."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gotu_pl.data.tables.formats import FORMATS, format_of, table_digest
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.upgrade import layout_from_1

# The arguments that quote a table's headings and cells. Whatever they look like, nothing follows or imports them.
QUOTED = ("label", "inputs", "reference", "split", "delimiter", "layout")


def is_table_name(name: str) -> bool:
    """Whether a file that was given as a task file is by its name a table."""
    return Path(name).suffix.lower()[1:] in (*FORMATS, "tsv", "gz", "bz2", "xz", "zip")


def copy_name(path: str | Path) -> str:
    """The name under which a run folder keeps its table."""
    return f"table.{format_of(path)}"


def stored_copy(folder: Path) -> Path | None:
    """A run folder's copy of its table, if it is a run folder and has one."""
    copies = [folder / f"table.{kind}" for kind in FORMATS] if (folder / "run.json").is_file() else []
    return next((copy for copy in copies if copy.is_file()), None)


def with_table_found(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A config or a task file from this folder, with `data.path` leading to its table.

    That is a run folder's own copy; or else the file of that name beside the config; or else the path as it stands.
    """
    section = config.get("data", config)
    arguments = section.get("init_args", section) if isinstance(section, Mapping) else None
    if isinstance(arguments, dict) and isinstance(arguments.get("path"), str):
        if (copy := stored_copy(folder)) is not None:
            arguments["path"] = str(copy)
            is_plain_table = str(section.get("class_path")).endswith(".TableDataModule")  # a subclass may lack `layout`
            if is_plain_table and (RunFolder(folder).record() or {}).get("format") == 1:
                arguments["layout"] = layout_from_1(table_digest(copy))
        elif (folder / arguments["path"]).is_file():
            arguments["path"] = str(folder / arguments["path"])
    return config
