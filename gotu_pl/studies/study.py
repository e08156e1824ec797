"""A study file at one scale: its grid of points, and the settings of each."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from gotu_pl.errors import InputError, LimitError, did_you_mean
from gotu_pl.experiment.yaml_reader import read_mapping
from gotu_pl.studies import schema
from gotu_pl.studies.quantities import check_quantity
from gotu_pl.studies.schema import FigureSpec, Presentation, Scale, StudyFile, is_file, label

Labels = Mapping[str, str]
Setting = tuple[str, Any]

_DEFAULT_SEEDS = (0, 1, 2)
_MOST_RUNS = 100_000
_OF_THE_SWEEP = {"seed_everything": "use `seeds`", "run_dir": "use --out", "ckpt_path": "runs resume by themselves"}


def matches(labels: Labels, where: Mapping[str, Sequence[str]]) -> bool:
    """Whether a point is among those that `where` chooses."""
    return all(labels.get(axis) in chosen for axis, chosen in where.items())


def point_name(labels: Labels) -> str:
    """A point in a few words. A label that says nothing by itself, such as a number, comes with its axis."""
    bare = {axis for axis, text in labels.items() if text[:1].isalpha() and text not in ("null", "true", "false")}
    return ", ".join(text if axis in bare else f"{axis_name(axis)} {text}" for axis, text in labels.items())


def axis_name(axis: str) -> str:
    """An axis as tables and figures call it."""
    return (
        axis.replace(".init_args", "")
        .removeprefix("data.")
        .removeprefix("model.")
        .removeprefix("optimizer.")
        .removeprefix("trainer.")
    )


@dataclass(frozen=True)
class Point:
    """A place on the grid, with the options of `gotu fit` that make its runs, in order."""

    labels: Labels
    settings: Sequence[Setting]


class Study:
    """A study file, checked and resolved for one scale.

    Args:
        path: The file.
        scale: `laptop` or `paper`.
        seeds: A number of seeds in place of the file's.
        model: A class in place of the file's model.
    """

    def __init__(self, path: Path, scale: str = "laptop", seeds: int | None = None, model: str | None = None) -> None:
        self.path, self.name, self.scale, self._model = path, path.stem, scale, model
        self._file = file = _read(path)
        scaled = next((each for name, each in file.scales.items() if name == scale), Scale())
        self._set = [*file.set.items(), *scaled.set.items()]
        self._exceptions = [*file.exceptions, *scaled.exceptions]
        self.seeds = list(range(seeds) if seeds else scaled.seeds or file.seeds or _DEFAULT_SEEDS)
        shown = {key: getattr(file, key) for key in Presentation.model_fields}
        self.presentation = Presentation.model_construct(**shown)
        try:
            self._axes = {axis: _cases(axis, values) for axis, values in (file.grid | scaled.grid).items()}
            if math.prod(map(len, self._axes.values())) * len(self.seeds) > _MOST_RUNS:
                raise LimitError(f"the grid has more than {_MOST_RUNS:,} runs, which is the limit.")
            self._check_names()
            self.points = list(self._points())
            if not self.points:
                raise InputError("every point of the grid is skipped.")
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None

    def _points(self) -> Iterator[Point]:
        for choice in itertools.product(*self._axes.values()):
            labels = dict(zip(self._axes, choice, strict=True))
            special = [each for each in self._exceptions if matches(labels, each.where)]
            if not any(each.skip for each in special):
                own = [setting for axis, text in labels.items() for setting in self._axes[axis][text].items()]
                yield Point(labels, self._ordered([*own, *(item for each in special for item in each.set.items())]))

    def _ordered(self, own: Sequence[Setting]) -> list[Setting]:
        """Whole configs and task files go first, since they would undo the single keys before them."""
        shared, replaced = self._set, []
        if self._model:
            shared = [(key, value) for key, value in shared if key.partition(".")[0] != "model"]
            replaced = [("model", None), ("model", self._model)]
        configs: list[Setting] = []
        tasks, keys = configs.copy(), configs.copy()
        for key, value in [("config", self._file.base), *shared, *own]:
            if key in _OF_THE_SWEEP:
                raise InputError(f"a study does not set {key}: {_OF_THE_SWEEP[key]}.")
            if key == "config":
                configs += [(key, self._beside(name)) for name in (value if isinstance(value, list) else [value])]
            elif key == "model" and self._model:
                raise InputError("the grid chooses the models, so --model cannot replace them.")
            else:
                (tasks if key == "data" and is_file(value) else keys).append((key, self._beside(value)))
        return [*configs, *tasks, *replaced, *keys]

    def _beside(self, value: Any) -> Any:
        """A file is looked for beside the study first."""
        return str(self.path.parent / value) if is_file(value) and (self.path.parent / value).is_file() else value

    def _check_names(self) -> None:
        """Claims and figures are for all scales, so they may name a label that only another scale has."""
        file = self._file
        known: dict[str, set[str]] = {axis: set() for axis in self._axes}
        for grid in (file.grid, *(scale.grid for scale in file.scales.values())):
            for axis in known.keys() & grid.keys():
                known[axis] |= set(_cases(axis, grid[axis]))
        for where in [each.where for group in (self._exceptions, file.figure, file.claims) for each in group]:
            _check_known(where, known, "an axis of the grid")
            for axis, chosen in where.items():
                _check_known(chosen, known[axis], f"on the axis {axis}")
        for claim in file.claims:
            _check_known(filter(None, [claim.axis]), known, "an axis of the grid")
            for bound in claim.bounds.values():
                if isinstance(bound, dict) and not any(set(bound) <= labels for labels in known.values()):
                    raise InputError(f"no axis has all the labels {', '.join(bound)} of the claim '{claim.text}'.")
        for spec in file.figure:
            _check_figure(spec, known)
        for quantity in file.quantities:
            check_quantity(quantity)


def _cases(axis: str, values: Sequence[Any] | Mapping[str, Mapping[str, Any]]) -> Mapping[str, Mapping[str, Any]]:
    if isinstance(values, Mapping):
        return values
    cases = {label(value): {axis: value} for value in values}
    if len(cases) < len(values):
        raise InputError(f"two values on the axis {axis} have the same name. Remove one, or name them in a mapping.")
    return cases


def _check_known(names: Iterable[str], known: Iterable[str], what: str) -> None:
    for name in names:
        if name not in known:
            listed = f" There are: {', '.join(sorted(known)) or 'none'}."
            raise InputError(f"'{name}' is not {what}.{did_you_mean(name, known) or listed}")


def _check_figure(spec: FigureSpec, axes: Iterable[str]) -> None:
    placed = [axis for axis in (spec.x, spec.rows, spec.columns) if axis]
    _check_known(placed, axes, "an axis of the grid")
    if len(set(placed)) < len(placed):
        raise InputError("a figure places each axis once: as x, rows or columns.")
    if spec.kind != "final" and (spec.x or spec.beside):
        raise InputError(f"a figure of the kind {spec.kind} takes neither x nor beside.")
    if spec.kind == "profile" and spec.y:
        raise InputError("a figure of the kind profile takes no y: it shows the mass at each degree.")
    for quantity in spec.y:
        check_quantity(quantity)


def _read(path: Path) -> StudyFile:
    content = read_mapping(path)
    if {"data", "model"} & set(content) and not {"base", "grid"} & set(content):
        raise InputError(f"{path} describes a run, not a study. Name it as the `base` of one, or use gotu fit.")
    try:
        return StudyFile.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        place = [f"item {part + 1}" if isinstance(part, int) else part for part in problem["loc"]]
        reason = f"{problem['msg'].removeprefix('Value error, ')}."
        if problem["type"] == "extra_forbidden":
            kinds: dict[str, type[BaseModel]] = {
                "figure": FigureSpec,
                "claims": schema.Claim,
                "exceptions": schema.Special,
                "scales": Scale,
            }
            keys = next((kinds[part] for part in place[-2::-1] if part in kinds), StudyFile).model_fields
            reason = f"this is not a known key.{did_you_mean(place[-1], keys) or ' The keys: ' + ', '.join(keys) + '.'}"
        elif problem["type"] in ("model_type", "dict_type"):
            reason = "this must be a mapping, with lines of the form `key: value`."
        raise InputError(f"{path}: {', '.join(place)}: {reason}") from None
