"""A study file as it is read: checked, and laid over the study that is its `base`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from gotu_pl.config.shipped import find_file, is_study
from gotu_pl.config.yaml_reader import read_mapping
from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.studies.spec.schema import Claim, DifferenceSpec, FigureSpec, Scale, SpecialCase, StudyFile


def read_study(path: Path, within: Sequence[Path] = ()) -> list[tuple[Path, StudyFile]]:
    """The studies that the file builds on, the first base first, and last the file itself."""
    file, bases, configs = _validated(path), [], []
    for name in file.base:
        found = path.parent / name if (path.parent / name).is_file() else find_file(name, quiet=True)
        if not is_study(read_mapping(found)):
            configs.append(name)
        elif found.resolve() in (chain := [*within, path.resolve()]):
            raise InputError(f"{path}: base: {name} is this study, or builds on it.")
        else:
            bases += read_study(found, chain)
    return [*bases, (path, file.model_copy(update={"base": configs}))]


def merged(base: StudyFile, change: StudyFile) -> StudyFile:
    """The keys that `change` gives replace those of `base`; but configs, cases, axes and scales are added."""
    if change.seeds:
        base = _without_special_seeds(base)
        base = base.model_copy(update={"scales": {k: _without_special_seeds(v) for k, v in base.scales.items()}})
    scales = {name: _added(base.scales.get(name, Scale()), scale) for name, scale in change.scales.items()}
    # An axis or a number of seeds that is given for all scales must win over the base's for one scale.
    for name, scale in (base.scales | scales).items():
        own = change.scales.get(name, Scale())
        grid = {axis: cases for axis, cases in scale.grid.items() if axis in own.grid or axis not in change.grid}
        scales[name] = scale.model_copy(update={"grid": grid, "seeds": own.seeds if change.seeds else scale.seeds})
    return _added(base, change).model_copy(update={"base": [*base.base, *change.base], "scales": scales})


def _without_special_seeds(part: Any) -> Any:
    return part.model_copy(update={"special_cases": [c.model_copy(update={"seeds": None}) for c in part.special_cases]})


def _added(base: Any, change: Scale) -> Any:
    given = {key: getattr(change, key) for key in change.model_fields_set}
    cases = [*base.special_cases, *change.special_cases]
    return base.model_copy(update=given | {"grid": base.grid | change.grid, "special_cases": cases})


def _validated(path: Path) -> StudyFile:
    content = read_mapping(path)
    if {"data", "model"} & set(content) and not is_study(content):
        raise InputError(f"{path} describes a run, not a study. Name it as the `base` of one, or use gotu fit.")
    try:
        return StudyFile.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path}: {_explained(error.errors()[0])}") from None


def _explained(problem: Mapping[str, Any]) -> str:
    place = [f"item {part + 1}" if isinstance(part, int) else part for part in problem["loc"]]
    reason = f"{problem['msg'].removeprefix('Value error, ')}."
    if problem["type"] == "extra_forbidden":
        kinds: dict[str, type[BaseModel]] = {
            "figure": FigureSpec,
            "claims": Claim,
            "differences": DifferenceSpec,
            "special_cases": SpecialCase,
            "scales": Scale,
        }
        keys = next((kinds[part] for part in place[-2::-1] if part in kinds), StudyFile).model_fields
        reason = f"this is not a known key.{did_you_mean(place[-1], keys) or ' The keys: ' + ', '.join(keys) + '.'}"
    elif problem["type"] in ("model_type", "dict_type"):
        reason = "this must be a mapping, with lines of the form `key: value`."
    return f"{', '.join(place)}: {reason}"
