"""What a study file may say."""

import json
import math
from collections.abc import Iterable
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from gotu_pl.studies.spec.combinations import operands

MOST_SEEDS = 10_000
_LEAST_INCHES, _MOST_INCHES = 1, 30


def is_file(value: Any) -> bool:
    """Whether a value names a YAML file or a table."""
    return isinstance(value, str) and value.lower().endswith((".yaml", ".yml", ".csv", ".tsv", ".npz"))


def label(value: Any) -> str:
    """What a value on an axis is called: a file by its stem, and anything else as it is written."""
    if isinstance(value, str):
        return PurePath(value).stem if is_file(value) else value
    return f"{value:.12g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def as_numbers(labels: Iterable[str]) -> list[float]:
    """The labels as finite numbers, or an empty list if one of them is not."""
    try:
        numbers = [float(text) for text in labels]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def listed(value: Any) -> Any:
    """A single value as a list of one."""
    return value if isinstance(value, list) else [value]


def _seeds(value: Any) -> Any:
    seeds = list(range(min(value, MOST_SEEDS + 1))) if type(value) is int else value
    whole = isinstance(seeds, list) and all(type(seed) is int and 0 <= seed < 2**32 for seed in seeds)
    if not (whole and 0 < len(seeds) == len(set(seeds)) <= MOST_SEEDS):
        raise ValueError(f"give a number of seeds from 1 to {MOST_SEEDS:,}, or a list of different seeds")
    return seeds


def _axis(value: Any) -> Any:
    if not value or not isinstance(value, list | dict):
        raise ValueError("an axis is a list of values, such as [0.01, 0.1], or a mapping from names to settings")
    if isinstance(value, list):
        return value
    if not all(isinstance(settings, dict | None) for settings in value.values()):
        raise ValueError("each name on an axis needs a mapping of settings, such as `fast: {optimizer.lr: 0.1}`")
    return {label(name): settings or {} for name, settings in value.items()}


def _expected(value: Any) -> Any:
    if isinstance(value, dict) and value and all(type(each) in (int, float) for each in value.values()):
        return {label(name): each for name, each in value.items()}
    if value is not None and type(value) not in (int, float, str):
        raise ValueError("give a number, the name of a quantity, or a mapping from an axis's labels to numbers")
    return value


def _size(value: Any) -> Any:
    is_pair = isinstance(value, list | tuple) and len(value) == 2 and all(type(each) in (int, float) for each in value)
    if not (is_pair and all(_LEAST_INCHES <= each <= _MOST_INCHES for each in value)):
        raise ValueError(f"give [width, height] in inches, each from {_LEAST_INCHES} to {_MOST_INCHES}")
    return value


Label = Annotated[str, BeforeValidator(label)]
Names = Annotated[list[str], BeforeValidator(listed)]
Where = dict[str, Annotated[list[Label], BeforeValidator(listed)]]
Seeds = Annotated[list[int], BeforeValidator(_seeds)]
FirstLook = Annotated[int, Field(ge=2, strict=True)]  # one seed gives no verdict
Grid = dict[str, Annotated[list[Any] | dict[str, dict[str, Any]], BeforeValidator(_axis)]]
Expected = Annotated[float | str | dict[str, float] | None, BeforeValidator(_expected)]
Size = Annotated[tuple[float, float], BeforeValidator(_size)]
ScaleName = Literal["laptop", "paper"]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class SpecialCase(_Strict):
    """Settings or seeds for some points of the grid alone, or their removal."""

    where: Where
    set: dict[str, Any] = {}
    seeds: Seeds | None = None
    first_look: FirstLook | None = None
    skip: bool = False


class Scale(_Strict):
    """The runs of a study, or what a scale changes about them."""

    set: dict[str, Any] = {}
    grid: Grid = {}
    special_cases: list[SpecialCase] = []
    seeds: Seeds | None = None
    first_look: FirstLook | None = None


class FigureSpec(_Strict):
    """A figure. The axes of the grid that it does not place become its lines."""

    kind: Literal["final", "history", "profile", "length", "rivals"] = "final"
    y: Names = []
    x: str | None = None
    rows: str | None = None
    columns: str | None = None
    where: Where = {}
    beside: str | None = None
    xscale: Literal["linear", "log"] | None = None
    yscale: Literal["linear", "log"] | None = None
    fit: Literal["power"] | None = None
    title: Label | None = None
    xlabel: Label | None = None
    ylabel: Label | None = None
    rename: dict[Label, Label] = {}
    sharey: Literal[True, False, "row"] = False
    size: Size | None = None

    def renamed(self, name: str) -> str:
        """What the figure calls a line, a case or a panel."""
        return self.rename.get(name, name)


class DifferenceSpec(_Strict):
    """Quantities at each label of an axis, less the same at one of its labels, seed by seed."""

    quantity: Annotated[Names, Field(min_length=1)]
    along: str
    baseline: Label | None = None
    where: Where = {}


class Claim(_Strict):
    """What the mean of a quantity should be at each chosen point, or how it should move along an axis."""

    text: str
    quantity: str
    where: Where = {}
    value: Expected = None
    at_most: Expected = None
    at_least: Expected = None
    increasing_in: str | None = None
    decreasing_in: str | None = None
    by: str | None = None
    tolerance: float = Field(default=0, ge=0)
    paper: Label | None = None
    scale: ScaleName = "laptop"
    bound: Literal["paper", "theorem", "ours"] | None = None
    cause: str | None = None

    @property
    def whose(self) -> str:
        """Whose number or ordering the claim expects. It is the study's own, unless `bound` says otherwise."""
        return self.bound or "ours"

    @property
    def axis(self) -> str | None:
        """The axis of an ordering."""
        return self.increasing_in or self.decreasing_in

    @property
    def bounds(self) -> dict[str, float | str | dict[str, float]]:
        """Those of `value`, `at_least` and `at_most` that are given."""
        given = {"value": self.value, "at_least": self.at_least, "at_most": self.at_most}
        return {name: bound for name, bound in given.items() if bound is not None}

    @property
    def quantities(self) -> list[str]:
        """The claim's quantity, and those that are its bounds."""
        return [self.quantity, *(bound for bound in self.bounds.values() if isinstance(bound, str))]

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        interval = self.at_least is not None or self.at_most is not None
        if [self.value is not None, interval, bool(self.increasing_in), bool(self.decreasing_in)].count(True) != 1:
            raise ValueError("give one of: value; at_least, at_most or both; increasing_in; decreasing_in")
        if self.value is not None and "tolerance" not in self.model_fields_set:
            raise ValueError("a value needs a tolerance")
        return self


class Presentation(_Strict):
    """What the report shows."""

    title: Label | None = None
    about: str | None = None
    covers: Names = []
    figure: Annotated[list[FigureSpec], BeforeValidator(listed)] = []
    table: Names = []
    claims: Annotated[list[Claim], BeforeValidator(listed)] = []
    differences: Annotated[list[DifferenceSpec], BeforeValidator(listed)] = []
    converged_only: bool = False

    @property
    def named(self) -> list[str]:
        """Every quantity that is named, those of the table first."""
        drawn = [name for spec in self.figure if spec.kind == "final" for name in [*spec.y, spec.beside] if name]
        claimed = [name for claim in self.claims for name in claim.quantities]
        compared = [name for spec in self.differences for name in spec.quantity]
        return list(dict.fromkeys([*self.table, *drawn, *claimed, *compared]))

    @property
    def quantities(self) -> list[str]:
        """What the runs must measure for these: a ratio or a difference needs its two parts."""
        return list(dict.fromkeys(part for name in self.named for part in operands(name)))


class StudyFile(Scale, Presentation):
    """The whole file."""

    base: Names = []
    scales: dict[ScaleName, Scale] = {}
