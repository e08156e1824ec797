"""A task from a file, for commands that train nothing."""

from gotu_pl.config.parser import build_data
from gotu_pl.config.shipped import find_file
from gotu_pl.config.table_path import is_table_name
from gotu_pl.errors import InputError
from gotu_pl.theory import Task


def read_task(name: str) -> Task:
    """The task of a task file, or of a run's config."""
    path = find_file(name)
    if is_table_name(path.name):
        raise InputError(f"{name} is a table, not a task file. Give it as --table {name}.")
    return build_data(str(path)).task
