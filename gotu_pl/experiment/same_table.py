"""A run's weights make sense only for points that are read as its own table was."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from gotu_pl.config.checkpoint_config import with_checkpoints_config
from gotu_pl.config.merging import MergedConfig, split_options
from gotu_pl.config.parser import GotuCLI, build_data
from gotu_pl.config.stored_table import stored_arguments, table_arguments
from gotu_pl.data.tables.formats import table_digest
from gotu_pl.errors import InputError
from gotu_pl.runs.folder import RunFolder
from gotu_pl.theory.table_task import TableTask

# The arguments that decide what a point means.
_OF_POINTS = ("inputs", "reference", "true_is")
# With those, all that reading a table takes. None of them can name code.
_OF_LABELS = ("label", "bit_labels", "classes", "repeats")
_OF_READING = (*_OF_POINTS, *_OF_LABELS, "path", "split", "header", "delimiter", "layout")


def layout_options(arguments: Sequence[str]) -> list[str]:
    """If the options on a saved run name another table than its own: those that have it read as its own was."""
    options = split_options(arguments, ())
    given = dict(options)
    folders = [Path(given["ckpt_path"]).absolute().parent.parent] if "ckpt_path" in given else []
    folders += [Path(given["run_dir"])] if "run_dir" in given else []
    folders += [Path(text).parent for key, text in options if key == "config"]
    own = next(filter(None, map(stored_arguments, folders)), None)
    if own is None:
        return []
    other = table_arguments(MergedConfig(with_checkpoints_config(options)).merged().get("data"))
    if other is None or table_digest(other["path"]) == table_digest(own["path"]):
        return []
    for name in _OF_POINTS:
        if f"data.{name}" in given and str(other.get(name)) != str(own.get(name)):
            raise InputError(
                f"Another table is read with the columns, letters and reference of the run's own, so data.{name} "
                "cannot change. Give its columns the headings that the run's table has."
            )
    from gotu_pl.data.tables.reading import table_task  # other runs need not wait for pandas

    reading = {name: own[name] for name in _OF_READING if own.get(name) is not None}
    reading |= {name: str(own[name]) for name in ("label", "reference", "split") if name in reading}
    layout = asdict(table_task(**reading).layout)
    return ["--data.layout=null", f"--data.layout={json.dumps(layout, ensure_ascii=False)}"]


def check_same_reading(folder: RunFolder, cli: GotuCLI) -> None:
    """Refuse to go on with a run whose rows were read otherwise, as an earlier release may have read them."""
    own, given = stored_arguments(folder.path), table_arguments(cli.stored["data"])
    if own is None or given is None or own.get("layout") == given.get("layout"):
        return
    before, now = build_data(str(folder.config)).task, cli.datamodule.task
    assert isinstance(before, TableTask)
    assert isinstance(now, TableTask)
    pairs = [(before.rows.rows, now.rows.rows), (before.seen.rows, now.seen.rows), (before.values, now.values)]
    if not all(torch.equal(*pair) for pair in pairs):
        raise InputError(
            f"{folder.path} holds a run that read this table in another way: {before.reading} To go on with that "
            f"run, write gotu fit --config {folder.config} --run_dir {folder.path}. --fresh starts it over."
        )
