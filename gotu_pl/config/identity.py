"""Which runs are the same experiment."""

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gotu_pl.config.first_run import FirstRun
from gotu_pl.config.sections import SECTIONS
from gotu_pl.config.table_path import QUOTED, copy_name
from gotu_pl.data.tables.formats import table_bytes, table_digest
from gotu_pl.data.tables.module import TableDataModule
from gotu_pl.errors import InputError
from gotu_pl.importing import import_paths_in, is_import_path
from gotu_pl.own_code import Source, needed_for, prefixes, read_own_code
from gotu_pl.reloading import forget_outdated, outdated_modules
from gotu_pl.runs.fingerprint import fingerprint, single_batch_keys, source_text, with_single_batches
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


def can_change_results(key: str) -> bool:
    """False for a dotted key that only chooses the devices, the display or W&B."""
    section, _, name = key.partition(".")
    return section != "wandb" and not (section == "trainer" and name in _INCIDENTAL_TO_TRAINER and name not in BUDGET)


@dataclass(frozen=True)
class Identity:
    """A config less its budgets, devices, display and W&B, plus the contents of the user's own code and table.

    The run that `init_from` names counts by its weights, wherever its folder lies.

    Only values that differ from their defaults count, so a release that adds an option keeps every identity.
    As text, an identity is what its run folder and its checkpoints record.

    Args:
        digest: A hash of all this but the seed.
        seed: The seed.
        sources: The files of which a run folder keeps a copy, by their paths within it.
        code: A hash of each of the user's modules, by its name.
        indirect: The modules that no value of the config leads straight to, such as one that another imports.
        direct_name: A name for the experiment that leaves the `indirect` modules out. A folder that has no record
            of those has this as an alias.
        first_run: The run that `init_from` names, as it was when its weights were hashed.
        recorded: What the run's folder records, if it knows the experiment only by an alias.
    """

    digest: str
    seed: int
    sources: Mapping[str, bytes]
    code: Mapping[str, str]
    indirect: tuple[str, ...]
    direct_name: str
    first_run: FirstRun | None = None
    recorded: str | None = None

    @classmethod
    def of(cls, config: Mapping[str, Any], defaults: Mapping[str, Any]) -> "Identity":
        """The identity of a complete config whose objects have just been built, given the parser's defaults."""
        first_run = FirstRun(config["init_from"]) if config.get("init_from") is not None else None
        config = {**config, "init_from": first_run and first_run.digest}
        settings, table = _settings(config, defaults)
        modules = read_own_code(_import_paths(config))
        texts = _texts_as_loaded(modules, _import_paths(settings))
        direct = {name: texts[name] for name in _named_directly(settings, texts)}
        seed, single_batches = config["seed_everything"], single_batch_keys(config["trainer"])

        def digest(code: Mapping[str, str]) -> str:
            return with_single_batches(fingerprint([_comparable(settings), code]), single_batches)

        copies = {each.copy_name: each.content for each in modules.values() if not each.is_script}
        return cls(
            digest(texts),
            seed,
            sources=copies | table | (first_run.files if first_run else {}),
            code={name: fingerprint(source_text(modules[name].content)) for name in texts if name in modules},
            indirect=tuple(sorted(texts.keys() - direct.keys())),
            direct_name=" ".join([f"{digest(direct)}-seed{seed}", *single_batches]),
            first_run=first_run,
        )

    @property
    def name(self) -> str:
        """The digest and the seed."""
        return f"{self.digest}-seed{self.seed}"

    def __str__(self) -> str:
        return self.recorded or self.name

    def placed(self, run_dir: str | None, config_name: str) -> tuple["Identity", RunFolder]:
        """This identity as its run folder records it, and that folder: `run_dir`, or else one under runs/."""
        folder = RunFolder(run_dir or Path("runs", f"{config_name}-{self.digest[:8]}-seed{self.seed}"))
        record = folder.record() or {}
        if "aliases" not in record:
            return self, folder
        if {self.name, self.direct_name}.isdisjoint(record["aliases"]):
            raise folder.taken()
        return replace(self, recorded=record["identity"]), folder


def _texts_as_loaded(modules: Mapping[str, Source], paths: list[str]) -> dict[str, str]:
    """The text of each module that these paths lead to.

    A notebook, and a script that was edited while it ran, have no file that shows their code. They get a random text,
    so that each of their runs is a new experiment.
    """
    outdated = outdated_modules(modules)
    if files := [modules[name].file for name in sorted(outdated) if not modules[name].is_script]:
        forget_outdated(modules)
        raise InputError(f"{files[0]}, or a file that it imports, was edited after its import. Try again.")
    texts = {
        name: secrets.token_hex() if name in outdated else source_text(source.content)
        for name, source in needed_for(paths, modules).items()
    }
    if any(path.startswith("__main__.") for path in paths):
        texts.setdefault("__main__", secrets.token_hex())
    return texts


def _named_directly(settings: dict[str, Any], modules: Mapping[str, str]) -> Iterator[str]:
    """For each value that is an import path and nothing more, the innermost of these modules on that path."""
    rivals = list(filter(is_import_path, settings.get("rivals", [])))
    for path in _import_paths(settings | {"rivals": rivals}):
        yield from [name for name in prefixes(path) if name in modules][-1:]


def _settings(config: Mapping[str, Any], defaults: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The values that tell experiments apart, and the table's contents by the name of its copy."""
    settings = {key: value for key, value in config.items() if key not in _INCIDENTAL and value is not None}
    trainer = {key: value for key, value in config["trainer"].items() if key not in _INCIDENTAL_TO_TRAINER}
    settings["trainer"] = _changed(trainer, defaults["trainer"])
    for key, section in SECTIONS.items():
        if key in settings:
            own_defaults = section.defaults(section.find(settings[key]["class_path"]))
            settings[key] = {**settings[key], "init_args": _changed(settings[key].get("init_args", {}), own_defaults)}
    data = settings["data"]
    if not _is_table(data) or data["init_args"].get("path") is None:
        return settings, {}
    # A table counts by its contents, wherever the file lies.
    arguments, path = data["init_args"], data["init_args"]["path"]
    arguments["path"] = table_digest(path)
    if "format" in arguments.get("layout", {}):  # the upgrade has added this mark to a stored run
        del arguments["layout"]
    return settings, {copy_name(path): table_bytes(path)}


def _import_paths(config: Mapping[str, Any]) -> list[str]:
    """A table's name, headings and cells may look like import paths, as may a W&B project, and are none."""
    sections = {key: value for key, value in config.items() if key not in _INCIDENTAL}
    if _is_table(data := config["data"]):
        sections["data"] = {**data, "init_args": data["init_args"] | dict.fromkeys(("path", *QUOTED))}
    return list(import_paths_in(sections))


def _is_table(data: Mapping[str, Any]) -> bool:
    return issubclass(SECTIONS["data"].find(data["class_path"]), TableDataModule)


def _changed(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if _comparable(value) != _comparable(defaults.get(key))}


def _comparable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_comparable(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
