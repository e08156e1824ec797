"""The table that a run folder keeps, and how that run read it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gotu_pl.config.table_path import stored_copy, with_table_found
from gotu_pl.config.yaml_reader import read_mapping
from gotu_pl.data.tables.formats import table_digest
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.upgrade import layout_from_1


def table_arguments(data: Any) -> dict[str, Any] | None:
    """The arguments in a complete config's section `data`, if it is a `TableDataModule` on a file."""
    is_table = isinstance(data, dict) and str(data.get("class_path")).endswith(".TableDataModule")
    arguments = data.get("init_args", {}) if is_table else {}
    return arguments if isinstance(arguments.get("path"), str) else None


def stored_arguments(folder: Path) -> dict[str, Any] | None:
    """The arguments of the `TableDataModule` in a run folder, whose `path` is the folder's copy; or None."""
    config = RunFolder(folder).config
    if stored_copy(folder) is None or not config.is_file():
        return None
    return table_arguments(with_table_found(read_mapping(config), folder).get("data"))


def stored_layouts(folders: Iterable[Path]) -> list[dict[str, Any]]:
    """The `layout` that each of these run folders has in its config, if it has one."""
    return [
        arguments["layout"] for arguments in map(stored_arguments, folders) if arguments and arguments.get("layout")
    ]


def keep_stored_reading(data: Any, layouts: list[dict[str, Any]]) -> None:
    """If one of these `stored_layouts` marks the section's table as read in format 1, the section gets that mark.

    So the command that began a run also resumes it, though it names the user's own config and not the folder's.
    """
    arguments = table_arguments(data)
    if layouts and arguments is not None and arguments.get("layout") is None:
        mark = layout_from_1(table_digest(arguments["path"]))
        arguments["layout"] = mark if mark in layouts else None
