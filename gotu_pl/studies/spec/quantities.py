"""The numbers of a run that a study can name, such as `loss.unseen` or `coefficients.x0*x1`."""

import re
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

import numpy

from gotu_pl.drawing.labels import short_monomial
from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.measure.summary.fields import FIELDS, Field, field_of, holds_rows_out
from gotu_pl.runs.metrics_file import coefficient_column
from gotu_pl.studies.spec.combinations import Combination, operands

# What a study works out for each point, besides the summaries of its runs.
_STUDY_QUANTITIES = ("theory.influence", "infinite_width.leakage", "infinite_width.coefficients.*")
_PATHS = (*(field.path for field in FIELDS if field.number), *_STUDY_QUANTITIES)
_FAMILIES = tuple(path.removesuffix(".*") for path in _PATHS if path.endswith(".*"))
_AT_A_LENGTH = re.compile(
    r"by_length\.(\d+)\.((loss|accuracy)\.(seen|unseen|full)|mass_by_degree\.\d+|total_mass|coefficients\..+)"
)
_OF_THE_INTERPOLATOR = {"loss.unseen": "theory.unseen_loss", "loss.full": "theory.full_loss"}
_NOT_NEGATIVE = re.compile(
    r"^(loss|accuracy|worst_weight|epochs|steps|seconds|train_s|distance|symm)|[._](loss|distance|accuracy|agreement)$|_norm\b"
)
_OF_THE_TARGET = {
    **dict.fromkeys(("leakage", "accuracy.unseen", "accuracy.full", "worst_weight.accuracy"), 1.0),
    **dict.fromkeys(("loss.unseen", "loss.full"), 0.0),
}
_SCORES_ON_ROWS = ("loss", "accuracy", "r2", "rank_correlation", "loss_by_weight", "accuracy_by_weight", "worst_weight")
_ZERO_FOR_THE_INTERPOLATOR = ("leakage", "distance_to_interpolator")


def check_quantity(name: str) -> None:
    """Refuse a name that no run has. A family, such as `coefficients`, stands for all its members."""
    if Combination.of(name):
        for part in operands(name):
            if Combination.of(part) or is_family(part):
                raise InputError(f"'{name}' must be the ratio or the difference of two single quantities.")
            check_quantity(part)
        return
    if name.startswith("by_length.") and not _AT_A_LENGTH.fullmatch(name):
        raise InputError(
            f"'{name}' is not a quantity. Write by_length.500.accuracy.full or by_length.8.mass_by_degree.2."
        )
    if not is_family(name) and not _is_quantity(name):
        known = [path.removesuffix(".*") for path in _PATHS]
        examples = " Examples: leakage, loss.unseen, steps, coefficients.x0*x1, mass_by_degree.2."
        spaces = " A ratio or a difference needs a space on each side of its sign." * bool(set(name) & set("/-"))
        raise InputError(f"'{name}' is not a quantity.{spaces or did_you_mean(name, known) or examples}")


def _is_quantity(name: str) -> bool:
    return any(fnmatchcase(name, path) for path in _PATHS)


def _field(name: str) -> Field:
    """That of a quantity or a family. One of the study's own has no history, and does not concern the unseen set."""
    return field_of(f"{name}.*" if is_family(name) else name) or Field(name, "")


def is_family(name: str) -> bool:
    """Whether the name stands for several quantities."""
    return name in _FAMILIES


def has_history(name: str) -> bool:
    """Whether metrics.csv has the quantity over time."""
    return not Combination.of(name) and _field(name).column is not None


def concerns_the_unseen(name: str, summary: Mapping[str, Any]) -> bool:
    """Whether the quantity depends on what a run's model does where it has not been trained."""
    if not _field(name).unseen:
        return False
    if name.startswith("by_length."):
        length, *rest = name.split(".")[1:]
        found = (summary.get("by_length") or {}).get(length, {})
        return bool(found) and (not found["trained"] or (found["loss"]["unseen"] is not None and "seen" not in rest))
    return any(
        each is not None
        for each in (summary.get("on_unseen"), summary.get("leakage"), summary.get("loss", {}).get("unseen"))
    )


def needs_a_fit(name: str, summary: Mapping[str, Any]) -> bool:
    """Whether a claim on the quantity takes only a run whose model has fitted the seen set.

    Scores on a table's held-out rows need none: measured labels have noise, which a good model does not fit.
    """
    if Combination.of(name):
        return any(needs_a_fit(part, summary) for part in operands(name))
    is_held_out_score = holds_rows_out(summary) and name.partition(".")[0] in _SCORES_ON_ROWS
    return concerns_the_unseen(name, summary) and not is_held_out_score


def cannot_be_negative(name: str) -> bool:
    """Whether the quantity is a loss, a distance, a norm, a share or a count, or a ratio of such."""
    if combination := Combination.of(name):
        return combination.sign == "/" and all(map(cannot_be_negative, operands(name)))
    return bool(_NOT_NEGATIVE.search(_AT_A_LENGTH.sub(r"\2", name)))


def within_range(name: str, low: Any, high: Any) -> tuple[Any, Any]:
    """The ends of an interval, or arrays of them, cut to the values that the quantity can have."""
    is_share = not Combination.of(name) and ("accuracy" in name or name.endswith(".agreement"))
    least, most = 0 if cannot_be_negative(name) else -numpy.inf, 1 if is_share else numpy.inf
    return numpy.maximum(low, least), numpy.minimum(high, most)


def is_theory(name: str) -> bool:
    """Whether the quantity is worked out rather than measured."""
    return all(part.startswith(("theory.", "infinite_width.")) for part in operands(name))


def flatten(summary: Mapping[str, Any]) -> dict[str, float]:
    """The quantities in a summary. A complex coefficient gives its real part, and `NAME.im`."""
    fields = dict.fromkeys(path.partition(".")[0] for path in _PATHS)
    return {name: value for field in fields for name, value in _leaves(field, summary.get(field)) if _is_quantity(name)}


def _leaves(name: str, value: Any) -> Iterator[tuple[str, float]]:
    if isinstance(value, list) and ("coefficients." in name or name.endswith(("top_coefficient", "on_unseen.mean"))):
        yield from ((name + suffix, part) for suffix, part in zip(("", ".im"), value, strict=True) if part is not None)
    elif isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            if key != "standard_errors":
                yield from _leaves(f"{name}.{key}", item)
    elif type(value) in (int, float):
        yield name, value


def of_the_interpolator(name: str, values: Mapping[str, float]) -> float | None:
    """What the min-degree interpolator scores on a quantity, given a run's quantities."""
    if combination := Combination.of(name):
        return combination.value(*(of_the_interpolator(part, values) for part in operands(name)))
    if name in _ZERO_FOR_THE_INTERPOLATOR:
        return 0.0 if name in values else None
    return values.get(_OF_THE_INTERPOLATOR.get(name, f"theory.{name}"))


def of_the_target(name: str, values: Mapping[str, float]) -> float | None:
    """What the target scores on it."""
    if combination := Combination.of(name):
        return combination.value(*(of_the_target(part, values) for part in operands(name)))
    return _OF_THE_TARGET.get(name, values.get(f"theory.target_{name}")) if name in values else None


def metrics_column(name: str) -> str:
    """The column of metrics.csv that has a quantity over time."""
    family, _, member = name.partition(".")
    if family == "coefficients":
        return coefficient_column(member.removesuffix(".im"), imaginary=member.endswith(".im"))
    return str(_field(name).column).replace("*", member)


def heading(name: str, monomial: Callable[[str], str] = short_monomial) -> str:
    """A quantity as tables and figures call it, with any monomial written by the given function."""
    if combination := Combination.of(name):
        sign = " / " if combination.sign == "/" else " − "
        return sign.join(heading(part, monomial) for part in operands(name))
    if found := _AT_A_LENGTH.fullmatch(name):
        return f"{heading(found[2], monomial)} at length {found[1]}"
    family, _, member = name.partition(".")
    if family == "coefficients" and member:
        return "Im " * member.endswith(".im") + monomial(member.removesuffix(".im"))
    if family == "mass_by_degree" and member:
        return f"mass at degree {member}"
    if family in ("loss", "accuracy", "r2", "rank_correlation"):
        return f"{member} {family.replace('r2', 'R²').replace('_', ' ')}"
    if family in ("loss_by_weight", "accuracy_by_weight") and member:
        return f"{family.removesuffix('_by_weight')} at weight {member}"
    if family == "worst_weight":
        return "worst weight" if member == "weight" else f"{member} at the worst weight"
    if family == "rivals" and "." in member:
        predictor, _, score = member.rpartition(".")
        link = {"distance": "to", "agreement": "with"}.get(score, "of")
        return f"{score.replace('_', ' ')} {link} {predictor}"
    if family in ("theory", "infinite_width"):
        return f"{heading(member, monomial)} ({family.replace('_', ' ')})"
    return member if family == "diagnostics" and member else name.replace("_", " ").replace(".", " ")
