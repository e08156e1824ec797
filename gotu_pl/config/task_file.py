"""A task from a file, for commands that train nothing."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gotu_pl.config.shipped import find_file
from gotu_pl.config.table_path import is_table_name, with_table_found
from gotu_pl.config.yaml_reader import read_mapping
from gotu_pl.data import tasks
from gotu_pl.data.tables.reading import table_task
from gotu_pl.errors import InputError
from gotu_pl.importing import look_for_modules_in
from gotu_pl.theory import Task

_TASK_OF: dict[str, Callable[..., Task]] = {
    "SeenDomainDataModule": tasks.seen_domain_task,
    "HammingBallDataModule": tasks.hamming_ball_task,
    "RealDataModule": tasks.real_task,
    "RootsOfUnityDataModule": tasks.roots_of_unity_task,
    "TableDataModule": table_task,
}
_SAMPLING = (
    *("train_size", "resample", "batch_size", "eval_size", "seed"),
    *("bias", "biased_share", "label_noise", "label_flips", "auxiliary", "augment"),
)
_TYPES = {"dimension": int, "radius": int, "order": int, "bit_labels": bool}
_TYPES |= dict.fromkeys(("path", "label", "inputs", "reference"), str)


def read_task(name: str) -> Task:
    """The task of a task file, or of a run's config."""
    path = find_file(name)
    if is_table_name(path.name):
        raise InputError(f"{name} is a table, not a task file. Give it as --table {name}.")
    look_for_modules_in(Path.cwd(), path.parent)
    content = with_table_found(read_mapping(path), path.parent)
    task = _plain_task(content.get("data", content))
    if task is not None:
        return task
    # Another class, a short form or a mistake: the full reader handles them all, but has to load Lightning.
    from gotu_pl.config.parser import build_data

    return build_data(str(path)).task


def _plain_task(section: Any) -> Task | None:
    if not isinstance(section, Mapping) or set(section) != {"class_path", "init_args"}:
        return None
    build = _TASK_OF.get(str(section["class_path"]).removeprefix("gotu_pl."))
    if build is None or not isinstance(section["init_args"], Mapping):
        return None
    arguments = {key: value for key, value in section["init_args"].items() if key not in _SAMPLING}
    try:
        inspect.signature(build).bind(**arguments)
    except TypeError:
        return None
    plain = all(type(arguments[key]) is kind for key, kind in _TYPES.items() if key in arguments)
    return build(**arguments) if plain else None
