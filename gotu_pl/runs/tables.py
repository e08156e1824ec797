"""A summary as tables for the terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table

from gotu_pl.runs.labels import short_monomial

Summary = Mapping[str, Any]

_MOST_COEFFICIENTS = 24


def terminal() -> Console:
    """A console that prints users' text as it is, and does not break paths or commands across lines."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_findings(console: Console, summary: Summary) -> None:
    """Print the losses, the coefficients, and what theory says beside them."""
    for part in _parts(summary):
        console.print()
        console.print(part, soft_wrap=isinstance(part, str))


def _parts(summary: Summary) -> Iterator[RenderableType]:
    regions = [region for region, loss in summary["loss"].items() if loss is not None]
    if "seen" in regions and "unseen" not in regions:
        regions.remove("seen")  # it is `full`
    if regions:
        table = _table("", *regions)
        table.add_row("loss", *(_estimate(summary, "loss", region) for region in regions))
        if summary["accuracy"]["full"] is not None:
            table.add_row("accuracy", *(_estimate(summary, "accuracy", region, ".2%") for region in regions))
        yield table
    if summary["coefficients"]:
        yield _coefficients(summary)


def _coefficients(summary: Summary) -> Table:
    predicted = summary["interpolator"]
    table = _table("monomial", "coefficient", *([] if predicted is None else ["interpolator"]))
    names = list(summary["coefficients"])
    for name in names[:_MOST_COEFFICIENTS]:
        beside = [] if predicted is None else [f"{predicted.get(name, 0):.6g}"]
        table.add_row(short_monomial(name), _estimate(summary, "coefficients", name, ".4f"), *beside)
    if len(names) > _MOST_COEFFICIENTS:
        table.add_row(f"and {len(names) - _MOST_COEFFICIENTS} more")
    return table


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(heading, justify="right" if place else "left", overflow="fold")
    return table


def _estimate(summary: Summary, field: str, key: Any = None, form: str = ".4g") -> str:
    value, error = summary[field], summary["standard_errors"].get(field)
    if key is not None:
        value = value[key] if isinstance(value, list) else value.get(key)
        error = error and (error[key] if isinstance(error, list) else error.get(key))
    if value is None:
        return ""
    return format(value, form) + (f" ± {error:{'.2g' if form == '.4g' else form}}" if error else "")
