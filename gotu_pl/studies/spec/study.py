"""A study file at one scale: its grid of points, and the settings of each."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from gotu_pl.config.shipped import find_file
from gotu_pl.config.yaml_reader import read_mapping
from gotu_pl.errors import InputError, LimitError
from gotu_pl.studies.spec.checks import check_difference, check_figure, check_where, checked_claim
from gotu_pl.studies.spec.quantities import check_quantity
from gotu_pl.studies.spec.schema import Presentation, Scale, StudyFile, is_file, label, listed
from gotu_pl.studies.spec.study_file import merged, read_study

Labels = Mapping[str, str]
Setting = tuple[str, Any]

_DEFAULT_SEEDS = (0, 1, 2)
_MOST_RUNS = 100_000
_RESERVED_KEYS = {
    "seed_everything": "use `seeds`",
    "run_dir": "use --out",
    "ckpt_path": "runs resume by themselves",
    "fresh": "to start a run over, remove its folder",
}


def refuse_reserved_key(key: str) -> None:
    """Refuse a key of `gotu fit` that a sweep decides by itself."""
    if key in _RESERVED_KEYS:
        raise InputError(f"a sweep does not take {key}: {_RESERVED_KEYS[key]}.")


def matches(labels: Labels, where: Mapping[str, Sequence[str]]) -> bool:
    """Whether a point is among those that `where` chooses."""
    return all(labels.get(axis) in chosen for axis, chosen in where.items())


def point_name(labels: Labels) -> str:
    """A point in a few words. A label that says nothing by itself, such as a number, comes with its axis."""
    bare = {axis for axis, text in labels.items() if text[:1].isalpha() and text not in ("null", "true", "false")}
    return ", ".join(text if axis in bare else f"{axis_name(axis)} {text}" for axis, text in labels.items())


def axis_name(axis: str) -> str:
    """An axis as tables and figures call it."""
    return re.sub(r"^(data\.)?(model\.)?(optimizer\.)?(trainer\.)?", "", axis.replace(".init_args", ""))


@dataclass(frozen=True)
class Point:
    """A place on the grid, with the options of `gotu fit` that make its runs, in order.

    `first_look` is the number of its seeds on which the study's author first judged it, if the file gives one.
    """

    labels: Labels
    settings: Sequence[Setting]
    seeds: Sequence[int]
    first_look: int | None = None


class Study:
    """A study file, checked and resolved for one scale.

    Args:
        path: The file.
        scale: `laptop` or `paper`.
        seeds: A number of seeds in place of the file's.
        model: A class in place of the file's model.
    """

    def __init__(self, path: Path, scale: str = "laptop", seeds: int | None = None, model: str | None = None) -> None:
        if seeds and seeds > _MOST_RUNS:
            raise LimitError(f"--seeds: a study has at most {_MOST_RUNS:,} runs.")
        self.path, self.name, self.scale, self._model = path, path.stem, scale, model
        self.folders, files = zip(*((found.parent, file) for found, file in read_study(path)), strict=True)
        self._file = file = reduce(merged, files)
        scaled = _scale_of(file, scale)
        self._set = [item for each in files for part in (each, _scale_of(each, scale)) for item in part.set.items()]
        self._special_cases = [*file.special_cases, *scaled.special_cases]
        self.seeds = list(range(seeds) if seeds else scaled.seeds or file.seeds or _DEFAULT_SEEDS)
        self._seeds_are_forced = bool(seeds)
        self._own_parts = files[-1], _scale_of(files[-1], scale)
        self.is_as_claimed = not model and "claims" in files[-1].model_fields_set
        try:
            self._axes = {axis: _cases(axis, values) for axis, values in (file.grid | scaled.grid).items()}
            most_seeds = max(len(each or ()) for each in (self.seeds, *(case.seeds for case in self._special_cases)))
            if math.prod(map(len, self._axes.values())) * most_seeds > _MOST_RUNS:
                raise LimitError(f"the grid has more than {_MOST_RUNS:,} runs, which is the limit.")
            self.presentation = self._checked_presentation(files)
            self.points = list(self._points())
            if not self.points:
                raise InputError("every point of the grid is skipped.")
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None

    def _points(self) -> Iterator[Point]:
        for choice in itertools.product(*self._axes.values()):
            labels = dict(zip(self._axes, choice, strict=True))
            special = [each for each in self._special_cases if matches(labels, each.where)]
            if not any(each.skip for each in special):
                own = [setting for axis, text in labels.items() for setting in self._axes[axis][text].items()]
                settings = self._ordered([*own, *(item for each in special for item in each.set.items())])
                seeds = [self.seeds, *(each.seeds for each in special if each.seeds and not self._seeds_are_forced)]
                yield Point(labels, settings, seeds[-1], self._first_look(labels, len(seeds[-1])))

    def _first_look(self, labels: Labels, seeds: int) -> int | None:
        """A base's first look does not count, and none does under `--model`, since it was a look at other runs."""
        special = [each for part in self._own_parts for each in part.special_cases if matches(labels, each.where)]
        given = [each.first_look for each in (*self._own_parts, *special) if each.first_look]
        if given and given[-1] > seeds and not self._seeds_are_forced:
            place = f" at {point_name(labels)}" if labels else ""
            raise InputError(f"first_look is {given[-1]}{place}, which is more than the {seeds} seeds.")
        return given[-1] if given and not self._model else None

    def _ordered(self, own: Sequence[Setting]) -> list[Setting]:
        """Whole configs and task files go first, since they would undo the single keys before them."""
        if self._model and any(map(self._chooses_a_model, own)):
            raise InputError("the grid chooses the models, so --model cannot replace them.")
        configs: list[Setting] = []
        tasks: list[Setting] = []
        keys: list[Setting] = []
        model = [("model", self._model)] if self._model else []
        for key, value in [("config", self._file.base), *self._set, *model, *own]:
            refuse_reserved_key(key)
            if key == "config":
                configs += [(key, self._beside(name)) for name in listed(value)]
            else:
                (tasks if key == "data" and is_file(value) else keys).append((key, self._beside(value)))
        return [*configs, *tasks, *keys]

    def _chooses_a_model(self, setting: Setting) -> bool:
        key, value = setting
        if key == "config":
            return any("model" in read_mapping(find_file(self._beside(name), quiet=True)) for name in listed(value))
        names_a_class = isinstance(value, str) or (isinstance(value, Mapping) and "class_path" in value)
        return key == "model.class_path" or (key == "model" and names_a_class)

    def _beside(self, value: Any) -> Any:
        """A file is looked for beside the study first, and then beside its bases."""
        if isinstance(value, Mapping):
            return {key: self._beside(item) for key, item in value.items()}
        paths = (folder / value for folder in reversed(self.folders) if is_file(value))
        return next((str(path) for path in paths if path.is_file()), value)

    def _checked_presentation(self, files: Sequence[StudyFile]) -> Presentation:
        """Claims are for all scales, so they may name an axis or a label that only another scale or a base has."""
        file = self._file
        known: dict[str, dict[str, None]] = {}
        for grid in (part.grid for each in files for part in (each, *each.scales.values())):
            for axis, values in grid.items():
                known.setdefault(axis, {}).update(dict.fromkeys(_cases(axis, values)))
        for one, other in itertools.combinations(known, 2):
            if one.replace(".init_args", "") == other.replace(".init_args", ""):
                raise InputError(f"{one} and {other} are one key. Spell it in one way.")
        for where in [each.where for each in self._special_cases] + [spec.where for spec in file.figure]:
            check_where(where, known)
        for spec in file.figure:
            check_figure(spec, self._axes)
        for difference in file.differences:
            check_difference(difference, self._axes, known)
        for quantity in file.table:
            check_quantity(quantity)
        shown = {key: getattr(file, key) for key in Presentation.model_fields}
        shown["claims"] = [checked_claim(each, known) for each in file.claims]
        return Presentation.model_construct(**shown)


def _scale_of(file: StudyFile, scale: str) -> Scale:
    return next((each for name, each in file.scales.items() if name == scale), Scale())


def _cases(axis: str, values: Sequence[Any] | Mapping[str, Mapping[str, Any]]) -> Mapping[str, Mapping[str, Any]]:
    if isinstance(values, Mapping):
        return values
    cases = {label(value): {axis: value} for value in values}
    if len(cases) < len(values):
        raise InputError(f"two values on the axis {axis} have the same name. Remove one, or name them in a mapping.")
    return cases
