"""What W&B gets of a run's summary: its fields, its tables, and levels to draw beside the curves."""

from collections.abc import Mapping
from typing import Any

from gotu_pl.measure.explain.rivals import SCORES
from gotu_pl.runs.by_length import length_table
from gotu_pl.runs.metrics_file import Row, coefficient_column, mass_column

_MOST_DEGREES = 64
_MOST_TERMS = 100  # W&B makes a column of each


def short_summary(summary: Mapping[str, Any]) -> dict[str, Any]:
    """The summary without the fields that are too long for W&B."""
    too_long = [name for name in ("interpolator", "by_length") if len(summary.get(name) or {}) > _MOST_TERMS]
    too_long += [name for name in ("predictions", "interactions") if summary.get(name)]
    return {**summary, **dict.fromkeys(too_long, "See summary.json.")}


def summary_tables(summary: Mapping[str, Any]) -> dict[str, Any]:
    """The `columns` and `data` of the tables `by_length`, `by_weight` and `rivals`, where the run has them."""
    tables = {"by_length": length_table(summary["by_length"])} if summary.get("by_length") else {}
    if accuracies := summary.get("accuracy_by_weight"):
        losses = summary["loss_by_weight"] or [None] * len(accuracies)
        scores = [[weight, *pair] for weight, pair in enumerate(zip(accuracies, losses, strict=True))]
        tables["by_weight"] = {"columns": ["weight", "accuracy", "loss"], "data": scores}
    if rivals := {name: rival or {} for name, rival in summary.get("rivals", {}).items()}:
        rows = [[name, *map(each.get, SCORES), ", ".join(each.get("tied_with", ()))] for name, each in rivals.items()]
        tables["rivals"] = {"columns": ["predictor", *SCORES, "tied_with"], "data": rows}
    return tables


def reference_rows(summary: Mapping[str, Any]) -> list[tuple[int, Row]]:
    """The interpolator's levels at the first step and at the last, which makes each a line.

    The last step also gets the reliability, and the accuracy at the worst weight.
    """
    if summary.get("fitted") is None:
        return []
    theory = summary["theory"] or {}
    levels = {f"loss/{region}": theory.get(f"{region}_loss") for region in ("unseen", "full")}
    levels |= {coefficient_column(name): value for name, value in (theory.get("coefficients") or {}).items()}
    levels |= {
        mass_column(k): mass or None for k, mass in enumerate((theory.get("mass_by_degree") or [])[:_MOST_DEGREES])
    }
    levels["leakage"] = None if summary["leakage"] is None else 0
    known = {name: level for name, level in levels.items() if level is not None}
    row = {f"interpolator/{name}": level[0] if isinstance(level, list) else level for name, level in known.items()}
    verdicts = [name for name in ("fitted", "leakage_reliable") if summary[name] is not None]
    closing: Row = {f"reliability/{name}": int(summary[name]) for name in verdicts}
    if worst := summary["worst_weight"]:
        closing["accuracy/worst_weight"] = worst["accuracy"]
    last = (summary["steps"], row | closing)
    return [(0, row), last] if row else [last]
