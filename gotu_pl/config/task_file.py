"""A task from a file, for commands that train nothing."""

from pathlib import Path

from lightning.pytorch.cli import LightningArgumentParser

from gotu_pl.config.framework_errors import as_input_error
from gotu_pl.config.merging import MergedConfig
from gotu_pl.config.shipped import find_file
from gotu_pl.config.table_path import is_table_name
from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import InputError
from gotu_pl.importing import look_for_modules_in
from gotu_pl.theory import Task


def read_task(name: str) -> Task:
    """The task of a task file, or of a run's config."""
    path = find_file(name)
    if is_table_name(path.name):
        raise InputError(f"{name} is a table, not a task file. Give it as --table {name}.")
    look_for_modules_in(Path.cwd())
    parser = LightningArgumentParser(exit_on_error=False)
    parser.add_subclass_arguments(GotuDataModule, "data", fail_untyped=False)
    with as_input_error():
        section = MergedConfig([("data", str(path))]).merged()["data"]
        return parser.instantiate(parser.parse_object({"data": section})).data.task
