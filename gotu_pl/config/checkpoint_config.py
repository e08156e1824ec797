"""The config beside a checkpoint. The user has named only the checkpoint, so this config may not bring in any code."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gotu_pl.config.first_run import first_run_in
from gotu_pl.config.sections import SECTIONS
from gotu_pl.config.table_path import QUOTED, with_table_found
from gotu_pl.config.yaml_reader import read_mapping
from gotu_pl.errors import InputError
from gotu_pl.importing import is_import_path
from gotu_pl.reloading import code_copies

Options = list[tuple[str, str]]

_KEYS = (*SECTIONS, "seed_everything", "stop_at_loss", "rivals", "landscape", "readout", "wandb", "trainer")
_SHIPPED_CLASS = re.compile(r"(gotu_pl|torch\.optim|torch\.optim\.lr_scheduler)\.[A-Z]\w*")
_EXPRESSIONS = ("target", "seen", "unseen", "stages", "terms", "activation")
_LENGTH_OPTIONS = ("auxiliary", "train_lengths", "test_lengths")
_TRAINER_OBJECTS = ("callbacks", "logger", "plugins", "profiler", "default_root_dir", "model_registry")
# Neither an import path, nor a path to another config, nor inline YAML, all of which jsonargparse would follow.
_WORD = re.compile(r"[\w-]+(:\d+)*")


def with_checkpoints_config(options: Options) -> Options:
    """With --ckpt_path and no --config, the options of the run in whose folder the checkpoint lies come first."""
    given = dict(options)
    if "config" in given or "ckpt_path" not in given:
        return options
    checkpoint = Path(given["ckpt_path"])
    folder = (
        checkpoint.parent.parent if checkpoint.parent.name == "checkpoints" else checkpoint.absolute().parent.parent
    )
    path = folder / "config.yaml"
    if not path.is_file():
        raise InputError(f"{checkpoint} does not lie in a run folder, so its config is not known. Add --config.")
    for way in _ways_in_folder(folder):
        raise InputError(
            f"{path} may run code ({way}), which naming a checkpoint does not allow. "
            f"If you trust it, add --config {path} --run_dir {folder}."
        )
    return [
        *((key, json.dumps(value, ensure_ascii=False)) for key, value in _settings_in(folder).items()),
        *([("init_from", str(first))] if (first := first_run_in(folder)) else []),
        ("run_dir", str(folder)),
        *options,
    ]


def _settings_in(folder: Path) -> dict[str, Any]:
    """A run's config, less the two keys that name folders."""
    config = with_table_found(read_mapping(folder / "config.yaml"), folder)
    return {key: value for key, value in config.items() if key not in ("run_dir", "init_from")}


def _ways_in_folder(folder: Path) -> Iterator[str]:
    """The data of the run that this one began from is built too, and may import from that run's folder."""
    yield from _ways_to_run_code(_settings_in(folder), [])
    if first := first_run_in(folder):
        yield from (f"init_from has {copy.name}" for copy in code_copies(first))
        yield from (f"init_from: {way}" for way in _ways_in_folder(first))


def _ways_to_run_code(value: Any, keys: list[str]) -> Iterator[str]:
    where = ".".join(keys)
    if keys and (keys[0] not in _KEYS or not keys[-1].isidentifier()):
        yield f"the key {where}"
    elif keys[:1] == ["trainer"] and keys[-1] in _TRAINER_OBJECTS and value:
        yield where
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _ways_to_run_code(item, [*keys, str(key)])
    elif isinstance(value, list):
        for item in value:
            yield from _ways_to_run_code(item, keys)
    elif isinstance(value, str) and not _is_harmless(value, keys):
        yield f"{where}: {value}"


def _is_harmless(text: str, keys: list[str]) -> bool:
    if keys[-1] == "class_path":
        return bool(_SHIPPED_CLASS.fullmatch(text) or (keys[0] == "lr_scheduler" and text.isidentifier()))
    if keys[:-1] == ["data", "init_args"] and keys[-1] in ("path", *QUOTED):  # a table is read, and never run
        return True
    if keys == ["rivals"]:  # each of these is read as a name, an activation or an import path
        return not any(is_import_path(part.strip()) for part in re.split("[:,]", text))
    if keys[-1] in _EXPRESSIONS + _LENGTH_OPTIONS:
        return ":" not in text and not is_import_path(text.strip())
    return len(keys) > 1 and bool(_WORD.fullmatch(text))
