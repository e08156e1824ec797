"""Which runs are the same experiment."""

import hashlib
import json
import re
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gotu_pl.config.sections import SECTIONS
from gotu_pl.config.table_path import QUOTED, copy_name
from gotu_pl.config.yaml_reader import read_mapping
from gotu_pl.data.boolean import TableDataModule
from gotu_pl.data.tables.formats import format_of, table_bytes
from gotu_pl.errors import InputError
from gotu_pl.importing import import_object, is_import_path, users_file
from gotu_pl.runs.folder import RunFolder

BUDGET = ("max_epochs", "max_steps", "max_time")
HARDWARE = {"accelerator": "auto", "devices": 1, "num_nodes": 1, "strategy": "auto"}

_INCIDENTAL = ("seed_everything", "run_dir", "wandb", "ckpt_path", "fresh")
_INCIDENTAL_TO_TRAINER = (
    *BUDGET,
    *HARDWARE,
    *("enable_progress_bar", "enable_model_summary", "enable_checkpointing"),
    *("logger", "log_every_n_steps", "profiler", "default_root_dir"),
)
# Lightning reads 1 here as one batch or epoch, and 1.0 as all of them.
_COUNT_OR_SHARE = re.compile(r'"(limit_\w+_batches|overfit_batches|val_check_interval|swa_epoch_start)": 1[,}]')


@dataclass(frozen=True)
class Identity:
    """A config less its budgets, devices, display and W&B, plus the contents of the user's modules and table.

    Only values that differ from their defaults count, so a release that adds an option keeps every identity.

    Args:
        base: A hash of all this but the seed and `wholes`.
        wholes: The Trainer's keys that are 1, where 1.0 would mean something else.
        seed: The seed.
        sources: The contents of the table, and of those modules that are single files, by their names in a run folder.
        code: A hash of each of the user's modules that has a file, by its name.
    """

    base: str
    wholes: tuple[str, ...]
    seed: int
    sources: Mapping[str, bytes]
    code: Mapping[str, str]

    @classmethod
    def of(cls, config: Mapping[str, Any], defaults: Mapping[str, Any]) -> "Identity":
        """The identity of a complete config, given the parser's defaults."""
        essence = {key: value for key, value in config.items() if key not in _INCIDENTAL and value is not None}
        trainer = {key: value for key, value in config["trainer"].items() if key not in _INCIDENTAL_TO_TRAINER}
        essence["trainer"] = _changed(trainer, defaults["trainer"])
        for key, section in SECTIONS.items():
            if key in essence:
                own_defaults = section.defaults(section.find(essence[key]["class_path"]))
                essence[key] = {**essence[key], "init_args": _changed(essence[key].get("init_args", {}), own_defaults)}
        table = _table_by_contents(essence.get("data"))
        named = dict(essence)
        if table:
            named["data"] = {**essence["data"], "init_args": essence["data"]["init_args"] | dict.fromkeys(QUOTED)}
        files = dict(_user_modules(named))
        # Latin-1 keeps any bytes; line ends are evened out so that a checkout on Windows is the same experiment.
        # Nothing shows whether a notebook's code has changed, so each run that names some is another experiment.
        code = {
            name: path.read_text(encoding="latin-1") if path else secrets.token_hex() for name, path in files.items()
        }
        single = {path.name: path.read_bytes() for name, path in files.items() if path and path.name == f"{name}.py"}
        hashes = {name: file_hash(path) for name, path in files.items() if path}
        base = _hash([_comparable(essence), code])
        return cls(base, _wholes(config), config["seed_everything"], single | table, hashes)

    @property
    def digest(self) -> str:
        """A hash of all but the seed."""
        return _hash([self.base, self.wholes]) if self.wholes else self.base

    def __str__(self) -> str:
        return f"{self.digest}-seed{self.seed}"

    def placed(self, run_dir: str | None, name: str) -> tuple["Identity", RunFolder]:
        """The run's folder, by default one for a config of this name, and the identity by which that knows it.

        A folder may have recorded an identity without its `wholes`, and then only its config tells 1 from 1.0.
        """

        def folder_of(identity: Identity) -> RunFolder:
            return RunFolder(run_dir or Path("runs", f"{name}-{identity.digest[:8]}-seed{self.seed}"))

        folder = folder_of(bare := replace(self, wholes=()))
        if folder.config.is_file() and (folder.record() or {}).get("identity") == str(bare):
            if (wholes := _wholes(read_mapping(folder.config))) == self.wholes:
                return bare, folder
            if not self.wholes:
                raise InputError(f"{folder.path} holds a run whose {wholes[0]} is 1, not 1.0. Choose another run_dir.")
        return self, folder_of(self)


def file_hash(path: Path) -> str:
    """A hash of a source file, whatever its line ends."""
    return _hash(path.read_text(encoding="latin-1"))


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _wholes(config: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(_COUNT_OR_SHARE.findall(json.dumps(config.get("trainer"), sort_keys=True)))


def _table_by_contents(data: dict[str, Any] | None) -> dict[str, bytes]:
    """Replace a table's path by a hash of its contents, and return those. Where the file lies makes no difference."""
    if data is None or not issubclass(SECTIONS["data"].find(data["class_path"]), TableDataModule):
        return {}
    if (path := data["init_args"].get("path")) is None:
        return {}
    content = table_bytes(path)
    evened = content if format_of(content) in ("npz", "parquet") else content.replace(b"\r\n", b"\n")
    data["init_args"]["path"] = hashlib.sha256(evened).hexdigest()
    return {copy_name(content): content}


def _changed(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if _comparable(value) != _comparable(defaults.get(key))}


def _comparable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_comparable(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _user_modules(value: Any) -> Iterator[tuple[str, Path | None]]:
    """The modules that import paths in the config lead to, apart from installed ones. A notebook has no file."""
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _user_modules(item)
    elif isinstance(value, str) and is_import_path(value) and not value.startswith("gotu_pl."):
        with suppress(InputError):  # text that merely looks like a path
            import_object(value)
        name = value
        while name and name not in sys.modules:
            name = name.rpartition(".")[0]
        if (file := users_file(sys.modules.get(name))) is not None or name == "__main__":
            yield name, file
