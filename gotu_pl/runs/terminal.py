"""A summary as tables for the terminal."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table

from gotu_pl.drawing.labels import short_monomial
from gotu_pl.measure.explain.rivals import CLASSIFIER_SCORES, SCORES
from gotu_pl.measure.readout import READOUTS
from gotu_pl.measure.shown import caveats
from gotu_pl.measure.summary.fields import holds_rows_out
from gotu_pl.runs.findings import finding_lines

Summary = Mapping[str, Any]

_MOST_COEFFICIENTS = 24
_MOST_WEIGHTS = 41
_MOST_LENGTHS = 12
_MOST_INFLUENCES = 30
_READOUT_MEANINGS = {
    "margin": "its outputs, divided by their mean margin on the seen set",
    "sign": "the sign, or the class, that it gives",
    "tanh": "the tanh of its outputs",
    "probability": "2p − 1, for its probability p of a label",
    "raw": "its outputs as they are, which is how an earlier release measured it",
}
_CORRELATIONS = {"r2": "R²", "rank_correlation": "rank correlation"}


def terminal() -> Console:
    """A console that prints users' text as it is, and does not break paths or commands across lines."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, force_jupyter=False)


def print_measured(console: Console, summary: Summary, *, in_full: bool = False) -> None:
    """Print the measurements with the theory beside them; `in_full` adds degree masses and the scores by weight."""
    for part in _parts(summary, in_full):
        console.print()
        console.print(part, soft_wrap=isinstance(part, str))
    if summary.get("by_length"):
        console.print()
        console.print(_by_length(summary["by_length"], None if in_full else _MOST_LENGTHS), soft_wrap=False)


def notes_on(summary: Summary, *fields: str) -> list[str]:
    """The notes that a summary has on these fields."""
    return [note for field, note in summary["notes"].items() if field in fields]


def _parts(summary: Summary, in_full: bool) -> Iterator[RenderableType]:
    theory = summary["theory"] or {}
    yield from caveats(summary).values()
    if readout := summary.get("readout"):
        yield f"The classifier is measured by its {readout} readout: {_READOUT_MEANINGS[readout]}."
    yield from notes_on(summary, "length", "random", "readout")
    if any(loss is not None for loss in summary["loss"].values()):
        yield _scores(summary, theory)
        if summary["loss"]["unseen"] is not None:
            yield from notes_on(summary, "loss")
    if summary["worst_weight"]:
        yield _worst_weight(summary)
    elif summary["accuracy"]["seen"] is not None and summary["loss_by_weight"]:
        yield f"No worst weight: {summary['notes']['worst_weight']}"
    if summary["fitted"] is False and holds_rows_out(summary):
        yield "The model does not interpolate the seen rows, and with noisy labels need not. Judge it on the others."
    elif summary["fitted"] is False:
        yield f"NOT FITTED. {summary['notes']['fitted']}"
    if summary["coefficients"]:
        yield _coefficients(summary, theory.get("coefficients"), None if in_full else _MOST_COEFFICIENTS)
        yield from notes_on(summary, "coefficients")
    if "largest" in summary and summary["fitted"] is not None:
        yield from _largest(summary)
    if in_full and summary["mass_by_degree"]:
        yield _masses(summary, theory.get("mass_by_degree"))
        yield from notes_on(summary, "mass_by_degree")
    if in_full and summary["loss_by_weight"]:
        yield _by_weight(summary)
    if summary["loss"]["unseen"] is not None:
        yield _leakage(summary)
    elif summary["loss"]["seen"] is not None:
        distance = _distance(summary) if summary["loss"]["full"] is None else ()  # else it is the seen loss again
        yield "\n".join([*notes_on(summary, "loss.unseen"), *distance])
    if summary.get("rivals"):
        yield from _rivals(summary)
    if lines := finding_lines(summary):
        yield "\n".join(lines)


def _rivals(summary: Summary) -> Iterator[RenderableType]:
    more = {"r2": "R²", "rank_correlation": "rank corr."} if holds_rows_out(summary) else {}
    shares = [score for score in CLASSIFIER_SCORES if any(score in (each or ()) for each in summary["rivals"].values())]
    more = {} if shares else more  # the table has no room for both
    table = _table("predictor", "distance", "unseen loss", "leakage", *more.values(), *shares, "tied with")
    notes = defaultdict(list)
    for name, rival in summary["rivals"].items():
        for note in notes_on(summary, f"rivals.{name}"):
            notes[note].append(name)
        if rival is not None:
            own = {**rival, "standard_errors": summary["standard_errors"]["rivals"][name]}
            scores = (_estimate(own, score, form=".3f" if score == "leakage" else ".4g") for score in (*SCORES, *more))
            table.add_row(
                name, *scores, *(_estimate(own, share, form=".1%") for share in shares), ", ".join(rival["tied_with"])
            )
    if table.rows:
        yield table
    for note, names in notes.items():
        yield f"{', '.join(names)}: {note}"
    yield from notes_on(summary, "rivals")


def _scores(summary: Summary, theory: Summary) -> Table:
    regions = [region for region, loss in summary["loss"].items() if loss is not None]
    if {"seen", "full"} <= set(regions) and "unseen" not in regions:
        regions.remove("seen")  # it is `full`
    if "criterion" in regions and summary.get("readout") in READOUTS:
        regions = [region for region in regions if region != "train"]  # it is the squared error of the logits
    table = _table("", *regions)
    table.add_row("loss", *(_estimate(summary, "loss", region) for region in regions))
    if summary["accuracy"]["seen"] is not None:
        table.add_row("accuracy", *(_estimate(summary, "accuracy", region, ".2%") for region in regions))
    for name, heading in _CORRELATIONS.items():
        if name in summary:
            table.add_row(heading, *(_estimate(summary, name, region) for region in regions))
    if theory.get("unseen_loss") is not None:
        predicted = {"seen": 0, "unseen": theory["unseen_loss"], "full": theory["full_loss"]}
        table.add_row("interpolator's loss", *(_exact(predicted.get(region)) for region in regions))
    return table


def _worst_weight(summary: Summary) -> str:
    worst = summary["worst_weight"]
    accuracy = _estimate(summary, "worst_weight", "accuracy", ".2%")
    place = "every Hamming weight" if worst["accuracy"] == 1 else f"the worst Hamming weight, {worst['weight']}"
    basis = f" (the least of {len(summary['accuracy_by_weight'])} estimates, from {worst['draws']} draws each)"
    length = f" at length {len(summary['accuracy_by_weight']) - 1}," if summary.get("by_length") else ""
    return f"Accuracy{length} at {place}: {accuracy}{basis if worst['draws'] else ''}"


def _by_weight(summary: Summary) -> Table:
    forms = {"loss": ".4g", "accuracy": ".2%"} if summary["accuracy_by_weight"] else {"loss": ".4g"}
    table, count = _table("weight", *forms), len(summary["loss_by_weight"])
    for weight in range(0, count, -(-count // _MOST_WEIGHTS)):
        table.add_row(str(weight), *(_estimate(summary, f"{name}_by_weight", weight, forms[name]) for name in forms))
    return table


def _coefficients(summary: Summary, predicted: Summary | None, most: int | None) -> Table:
    """The largest come first, if they are known, with the values that have the smaller errors."""
    ranks = {name: str(rank) for rank, name in enumerate(summary.get("largest") or (), 1)}
    table = _table("monomial", "coefficient", *(["interpolator"] if predicted else []), *["rank"] * bool(ranks))
    names = list(ranks | summary["coefficients"])
    for name in names[:most]:
        beside = [_exact(predicted[name])] if predicted else []
        value = _estimate(summary, "largest" if name in ranks else "coefficients", name, ".4f")
        table.add_row(short_monomial(name), value, *beside, *[ranks.get(name, "")] * bool(ranks))
    if most and len(names) > most:
        table.add_row(f"and {len(names) - most} more")
    return table


def _largest(summary: Summary) -> Iterator[RenderableType]:
    note = summary["notes"].get("largest", "")
    if summary["largest"] is None:
        yield f"No largest terms: {note}"
    else:
        terms = "the ranked terms leave" if summary["largest"] else "is"
        yield f"The mass that {terms} unexplained: {_estimate(summary, 'unexplained_mass')}. {note}".strip()
    if influences := summary["influences"]:
        table, order = _table("variable", "influence"), sorted(enumerate(influences), key=lambda each: -(each[1] or 0))
        for index, _ in order[:_MOST_INFLUENCES] if len(order) > _MOST_INFLUENCES else sorted(order):
            table.add_row(f"x{index}", _estimate(summary, "influences", index))
        if others := order[_MOST_INFLUENCES:]:
            table.add_row(f"{len(others)} more", f"at most {others[0][1] or 0:.4g}")
        yield table


def _masses(summary: Summary, predicted: list[float] | None) -> Table:
    table = _table("degree", "mass", *(["interpolator"] if predicted else []))
    # On Gaussian inputs either list can be the longer one.
    for degree, (mass, expected) in enumerate(zip_longest(summary["mass_by_degree"], predicted or [])):
        if mass is not None or expected:
            measured = "" if mass is None else _estimate(summary, "mass_by_degree", degree)
            table.add_row(str(degree), measured, *([_exact(expected or 0)] if predicted else []))
    return table


def _by_length(by_length: Summary, most: int | None) -> Table:
    """With `most`, an even choice of the trained lengths and of the others, which has the longest of each."""
    split = any(each["loss"]["unseen"] is not None for each in by_length.values())
    forms = {"loss": ".4g", "accuracy": ".2%"}
    names = [name for name in forms if any(each[name]["full"] is not None for each in by_length.values())]
    scores = [(name, region) for name in names for region in (("seen", "unseen") if split else ("full",))]
    table, shown = _table("length", "trained", *(f"{region} {name}" for name, region in scores)), set()
    for trained in (True, False):
        lengths = [length for length, each in by_length.items() if each["trained"] == trained]
        shown.update(lengths[:: -(len(lengths) // ((most or len(lengths)) + 1) + 1)])
    for length, each in by_length.items():
        if length in shown:
            cells = (_estimate(each, name, region, forms[name]) for name, region in scores)
            table.add_row(length, "yes" if each["trained"] else "no", *cells)
    return table


def _leakage(summary: Summary) -> str:
    notes = summary["notes"]
    if summary["leakage"] is None:
        lines = [f"No leakage: {notes['leakage']}"]
    elif summary["leakage_reliable"]:
        lines = [f"Leakage: {_estimate(summary, 'leakage', form='.3f')} (0 is the interpolator, 1 the target)"]
    else:
        lines = [f"Leakage: {_estimate(summary, 'leakage', form='.3f')}, NOT RELIABLE. {notes['leakage_reliable']}"]
    return "\n".join([*lines, *_distance(summary)])


def _distance(summary: Summary) -> Iterator[str]:
    if summary["distance_to_interpolator"] is not None:
        yield f"Squared distance to the interpolator: {_estimate(summary, 'distance_to_interpolator')}"


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(heading, justify="right" if place else "left", overflow="fold")
    return table


def _exact(value: float | list[float] | None) -> str:
    return "" if value is None else _number(value, ".6g")


def _number(value: float | list[float], form: str) -> str:
    """A float, or a complex number that is given as [re, im]."""
    form = f"z{form}"  # no -0.000
    real, imaginary = value if isinstance(value, list) else (value, 0)
    if not imaginary:
        return format(real, form)
    return f"{real:{form}} {'-' if imaginary < 0 else '+'} {abs(imaginary):{form}}i"


def _estimate(summary: Summary, field: str, key: Any = None, form: str = ".4g") -> str:
    """A field, or its entry at `key`, with its standard error unless it is exact. A null is empty."""
    value, error = summary[field], summary["standard_errors"].get(field)
    if key is not None:
        value = value[key] if isinstance(value, list) else value.get(key)
        error = error and (error[key] if isinstance(error, list) else error.get(key))
    if value is None:
        return ""
    error = math.hypot(*error) if isinstance(error, list) else error
    return _number(value, form) + (f" ± {error:{'.2g' if form == '.4g' else form}}" if error else "")
