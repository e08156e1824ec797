"""Config files and overrides, laid one over another from left to right.

jsonargparse would merge every section key by key, which can silently make an experiment that nobody wrote. So the
layers are merged here, by the rules of docs/reference/config.md, and jsonargparse checks and builds the result.
"""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import numpy
from lightning.pytorch.utilities import rank_zero_only

from gotu_pl.config.first_run import with_first_run_found
from gotu_pl.config.sections import SECTIONS, Section, class_path
from gotu_pl.config.shipped import find_file, is_study
from gotu_pl.config.storing import writable
from gotu_pl.config.table_path import is_table_name, with_table_found
from gotu_pl.config.yaml_reader import read_mapping, read_value
from gotu_pl.data.tables.module import TableDataModule
from gotu_pl.errors import InputError, clipped, did_you_mean
from gotu_pl.importing import import_path, import_paths_in, is_import_path, look_for_modules_in
from gotu_pl.models.estimator import Estimator, is_learner
from gotu_pl.reloading import forget_outdated

# On the command line these are taken as typed: YAML would misread `!(x0 == 1)`, or a folder called 007.
_TEXT_KEYS = (
    *("target", "seen", "unseen", "label", "reference", "split", "delimiter"),
    *("run_dir", "init_from", "project", "entity"),
)
_NULL = ("null", "None", "~")
# A pattern for str.format, such as {epoch}-{loss/seen:.2f}. YAML would refuse it, or read a mapping with no values.
_FORMAT_PATTERN = re.compile(r"(\{[\w/.-]+(:[^\s{}]*)?\}[^{}]*)+")


@rank_zero_only
def tell(line: str) -> None:
    """Print a remark once, and away from the output of --print_config."""
    print(line, file=sys.stderr)


def split_options(arguments: Sequence[str], flags: Sequence[str]) -> list[tuple[str, str]]:
    """`--key value` and `--key=value` as pairs. The `flags` take no value."""
    words, options = iter(arguments), []
    for word in words:
        key, equals, value = ("--config" if word == "-c" else word).partition("=")
        if not key.startswith("--"):
            hint = f"write --config {word}" if _is_file_name(word) else "a value with spaces needs quotes"
            raise InputError(f"'{word}' is not an option: {hint}.")
        if not equals and key[2:] not in flags and (value := next(words, "--")).startswith("--"):
            raise InputError(f"{key} needs a value.{did_you_mean(key, (f'--{flag}' for flag in flags))}")
        options.append((key[2:], value))
    return options


def as_option(key: str, value: Any) -> str:
    """The option that gives a key this value."""

    def as_plain_value(thing: Any) -> Any:
        if isinstance(thing, PathLike):
            return fspath(thing)
        if isinstance(thing, Mapping | range) or hasattr(thing, "tolist"):  # NumPy's and torch's
            return dict(thing) if isinstance(thing, Mapping) else numpy.asarray(thing).tolist()
        if (path := import_path(thing)) is None:
            raise InputError(
                f"{key}: a config cannot hold {clipped(repr(thing))}. It takes plain values, and classes and functions "
                "that are defined at the top of a file or a notebook. For other objects, use a plain Trainer."
            )
        return path

    text = json.dumps(value, ensure_ascii=False, default=as_plain_value)
    as_typed = text.startswith('"') and (key == "config" or key.rpartition(".")[2] in _TEXT_KEYS)
    return f"--{key}={json.loads(text) if as_typed else text}"


class _ClassChange(NamedTuple):
    """A section's change of class, with the arguments that crossed it and the names of those that did not."""

    key: str
    old: type
    new: type
    kept: dict[str, Any]
    dropped: list[str]

    def report(self, final: Mapping[str, Any]) -> None:
        """Say what was dropped, and what was kept and is still among the section's final arguments."""
        kept = [f"{name}={value}" for name, value in self.kept.items() if name in final and final[name] == value]
        remarks = [f"{verb} {', '.join(items)}" for verb, items in (("keeps", kept), ("drops", self.dropped)) if items]
        if remarks:
            tell(f"{self.key}: {self.new.__name__}, in place of {self.old.__name__}, {' and '.join(remarks)}.")


class MergedConfig:
    """The config so far.

    Attributes:
        name: The first config file's name, from which the run folder's is made.
    """

    def __init__(self, options: Sequence[tuple[str, str]]) -> None:
        self._plain: dict[str, Any] = {}
        self._classes: dict[str, type] = {}
        self._sections: dict[str, dict[str, dict[str, Any]] | None] = {"coefficients": _empty()}
        self._class_changes: list[_ClassChange] = []
        self._data_options: list[str] = []  # such as data.seen: those given since the last task file
        self.name = next((Path(text).stem for key, text in options if key == "config"), "run")
        for key, text in options:
            if key.startswith("data.") or (key == "data" and text.startswith("{")):
                self._data_options.append(key)
            if key == "config":
                self._add_file(text)
            elif key.rpartition(".")[2] in _TEXT_KEYS:
                self._set(key, None if text in _NULL else text)
            elif key.startswith("trainer.") and _FORMAT_PATTERN.fullmatch(text):
                self._set(key, text)
            else:
                self._set(key, read_value(text, f"--{key}"))

    def merged(self) -> dict[str, Any]:
        """The whole config, with each class under its import path and each of its arguments known to it."""
        for change in self._class_changes:
            change.report((self._sections.get(change.key) or _empty())["init_args"])
        model = self._classes.get("model")
        if model is Estimator:
            raise InputError("model: name the class that has fit and predict, as in --model sklearn.svm.SVR.")
        if model is not None and is_learner(model):
            self._drop_training_by_steps(model)
        default = getattr(model, "default_optimizer", None)
        if default is not None and "optimizer" not in self._classes:
            given = self._sections.pop("optimizer", None) or _empty()
            self._set("optimizer", default)
            self._set("optimizer", given)
        sections = {key: self._checked(SECTIONS[key]) for key in self._sections}
        forget_outdated(import_paths_in([self._plain, sections]))
        return {**self._plain, **sections}

    def _drop_training_by_steps(self, learner: type) -> None:
        """A base config brings these for its network. They would only tell apart runs that are the same."""
        given = self._plain | self._sections
        if dropped := [key for key in ("optimizer", "lr_scheduler", "stop_at_loss") if given.get(key) is not None]:
            tell(f"model: {learner.__name__} is fitted in one call, so the run drops {', '.join(dropped)}.")
        for key in dropped:
            self._set(key, None)

    def _read(self, name: str) -> dict[str, Any]:
        path = find_file(name, quiet=getattr(rank_zero_only, "rank", 0) > 0)
        look_for_modules_in(path.parent)
        return with_first_run_found(with_table_found(read_mapping(path), path.parent), path.parent)

    def _add_file(self, name: str) -> None:
        content = self._read(name)
        if "class_path" in content:
            raise InputError(f"{name} describes one section, not a run. For a task, write --data {name}.")
        if is_study(content):
            raise InputError(f"{name} describes a study, not a run. Write gotu sweep --config {name}.")
        for key, value in writable(content).items():
            self._set(str(key), value)

    def _set(self, key: str, value: Any) -> None:
        first, *rest = key.split(".")
        if first not in SECTIONS:
            _set_plain(self._plain, [first, *rest], value)
            return
        for part in reversed(rest):
            value = {part: value}
        if first == "data" and isinstance(value, str) and is_table_name(value):
            raise InputError(f"{value} is a table, not a task file. Write --data TableDataModule --data.path {value}.")
        if isinstance(value, str) and _is_file_name(value):
            content = self._read(value)
            if first == "data":
                self._forget_task(value)
            value = content.get(first, content)
        if value is None:
            self._sections[first] = None
            self._classes.pop(first, None)
        elif isinstance(value, str | Mapping):
            self._update(SECTIONS[first], {"class_path": value} if isinstance(value, str) else value)
        else:
            raise InputError(f"{first} must be null, a class's name, a YAML file or a mapping, not {value!r}.")

    def _forget_task(self, task_file: str) -> None:
        if dropped := [f"--{key}" for key in self._data_options if not key.endswith(".batch_size")]:
            tell(f"data: {task_file} replaces the whole task, and drops {', '.join(dropped)}. Give options after it.")
        self._data_options = []
        earlier = (self._sections.get("data") or _empty())["init_args"]
        self._sections["data"] = _empty() | {"init_args": {k: v for k, v in earlier.items() if k == "batch_size"}}
        self._classes.pop("data", None)

    def _update(self, section: Section, update: Mapping[str, Any]) -> None:
        current = self._sections[section.key] = self._sections.get(section.key) or _empty()
        given = _empty()
        for group, name, value in _arguments(section, update):
            _set_plain(given[group], name.split("."), value)
        if "class_path" in update:
            forget_outdated(import_paths_in(update["class_path"]))
            kind = section.find(update["class_path"])
            if self._classes.get(section.key, kind) is not kind:
                self._carry_over(section, kind, current, given["init_args"])
            self._classes[section.key] = kind
        if any(given["init_args"].get(name) is not None for name in section.alternatives):
            current["init_args"] = {k: v for k, v in current["init_args"].items() if k not in section.alternatives}
        for group, arguments in given.items():
            for name, value in arguments.items():
                _set_plain(current[group], [name], value)

    def _carry_over(self, section: Section, kind: type, current: dict[str, Any], given: Mapping[str, Any]) -> None:
        """On a change of class, keep the arguments that the new class takes, and note what was kept and dropped."""
        accepted, old_defaults = section.defaults(kind), section.defaults(self._classes[section.key])
        if issubclass(kind, TableDataModule) and not issubclass(self._classes[section.key], TableDataModule):
            # Another task's seen set must not hold rows of a table out.
            accepted = {name: value for name, value in accepted.items() if name not in section.alternatives}
        if is_learner(kind) != is_learner(self._classes[section.key]):
            accepted = {}  # a name such as `loss` means one thing to a network, and another to an estimator
        earlier = {name: value for name, value in current["init_args"].items() if name not in given}
        # An argument that the earlier class did not know either stays, to be reported as the typo that it is.
        kept = {name: value for name, value in earlier.items() if name in accepted or name not in old_defaults}
        dropped = [name for name in [*earlier, *current["dict_kwargs"]] if name not in kept]
        current.update(init_args=kept, dict_kwargs={})
        self._class_changes.append(_ClassChange(section.key, self._classes[section.key], kind, dict(kept), dropped))

    def _checked(self, section: Section) -> dict[str, Any] | None:
        current = self._sections[section.key]
        if current is None:
            return None
        if section.key not in self._classes and not section.base_by_default:
            raise InputError(f"{section.key} needs a class_path, as in --{section.key} NAME.")
        kind = self._classes.get(section.key, section.base)
        accepted = section.defaults(kind)
        if kind.__module__.startswith("torch.") and set(accepted) <= set(current["init_args"]):
            # A config with every argument is one that a run wrote, maybe under a torch with more, which are off.
            arguments = current["init_args"].items()
            current["init_args"] = {k: v for k, v in arguments if k in accepted or not (v is None or v is False)}
        for name in current["init_args"]:
            if name in section.supplied:
                source = "The task is that of `data`." if name == "task" else "It is a top-level key."
                if is_learner(kind):
                    source = f"For that of {kind.__name__}, write {section.key}.dict_kwargs.{name}."
                raise InputError(f"{section.key}.{name} is not set here. {source}")
            if name not in accepted:
                hint = did_you_mean(name, accepted) or f" It takes: {', '.join(accepted)}."
                raise InputError(f"{section.key}: {kind.__name__} has no argument '{name}'.{hint}")
        return {"class_path": class_path(kind), **{group: values for group, values in current.items() if values}}


def _empty() -> dict[str, dict[str, Any]]:
    return {"init_args": {}, "dict_kwargs": {}}


def _is_file_name(text: str) -> bool:
    return text.lower().endswith((".yaml", ".yml", ".json"))


def _arguments(section: Section, update: Mapping[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """The group, name and value of each argument. One that stands beside `class_path` belongs to `init_args`."""
    for key, value in update.items():
        group, _, name = str(key).partition(".")
        if group not in ("init_args", "dict_kwargs"):
            if key != "class_path":
                if isinstance(value, Mapping) and did_you_mean(group, ["init_args"]):
                    raise InputError(f"{section.key}: '{key}' is not a known key. Did you mean 'init_args'?")
                yield "init_args", str(key), value
        elif name:
            yield group, name, value
        elif isinstance(value, Mapping):
            yield from ((group, str(inner), item) for inner, item in value.items())
        elif value is not None:
            raise InputError(f"{section.key}.{group} must be a mapping of arguments, not {value!r}.")


def _set_plain(mapping: dict[str, Any], path: Sequence[str], value: Any) -> None:
    """Set a dotted key. Mappings merge, `key+` appends to a list, and a key below a list goes to its last item."""
    short = "class_path" in mapping and path[0] not in ("class_path", "init_args", "dict_kwargs")
    key, *rest = ["init_args", *path] if short else path
    if rest:
        inner = mapping.get(key)
        if isinstance(inner, list) and inner:
            inner[-1] = dict(inner[-1]) if isinstance(inner[-1], Mapping) else {"class_path": inner[-1]}
            _set_plain(inner[-1], rest, value)
        else:
            mapping[key] = inner if isinstance(inner, dict) else {"class_path": inner} if isinstance(inner, str) else {}
            _set_plain(mapping[key], rest, value)
    elif key.endswith("+"):
        earlier = mapping.get(key[:-1]) or []
        mapping[key[:-1]] = [each for part in (earlier, value) for each in (part if isinstance(part, list) else [part])]
    elif isinstance(value, Mapping):
        if isinstance(mapping.get(key), str) and is_import_path(mapping[key]):
            mapping[key] = {"class_path": mapping[key]}
        if not isinstance(mapping.get(key), dict) or "class_path" in value:
            mapping[key] = {}
        for inner_key, item in value.items():
            _set_plain(mapping[key], str(inner_key).split("."), item)
    else:
        mapping[key] = value
