"""A study's tables: as text, which the terminal, the page and W&B show, and as CSV and JSON.

In each form, users' text stays text.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from gotu_pl.drawing.labels import short_monomial
from gotu_pl.studies.analysis.claims import Check, Judgement
from gotu_pl.studies.analysis.differences import Difference
from gotu_pl.studies.analysis.results import PointResult, Results, Statistic
from gotu_pl.studies.spec.quantities import heading, is_theory, within_range
from gotu_pl.studies.spec.schema import Claim
from gotu_pl.studies.spec.study import axis_name, point_name

_WHOSE = {"paper": "the paper's", "theorem": "a theorem's", "ours": "ours"}
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9.]+(e[-+]?[0-9]+)?\Z")


@dataclass(frozen=True)
class Table:
    """Headings, and rows of as many cells."""

    columns: Sequence[str]
    data: Sequence[Sequence[Any]]


def means_table(results: Results, *, intervals: bool = False, monomial: Callable[[str], str] = short_monomial) -> Table:
    """A row for each point: the mean ± the standard deviation, and if asked the 95% interval on a line of its own."""
    quantities = results.columns
    rows = [
        [*point.labels.values(), *(_cell(point, name, intervals) for name in quantities), _seeds(point)]
        for point in results.points
    ]
    return Table([*map(axis_name, results.axes), *(heading(name, monomial) for name in quantities), "runs"], rows)


def differences_table(differences: Sequence[Difference], monomial: Callable[[str], str] = short_monomial) -> Table:
    """A row for each paired difference. The column of notes is there only if one has a note."""
    rows = [
        [
            heading(each.quantity, monomial) + (f" at {point_name(each.labels)}" if each.labels else ""),
            f"{point_name({each.axis: each.label})} − {point_name({each.axis: each.baseline})}",
            number(each.mean) or "–",
            "–" if each.mean is None or each.ci95 is None else _interval(each.mean - each.ci95, each.mean + each.ci95),
            str(each.pairs) + f" of {each.runs}" * (each.pairs < each.runs),
            each.note,
        ]
        for each in differences
    ]
    columns = ["quantity", "difference", "mean", "95% interval", "pairs"]
    if any(each.note for each in differences):
        columns.append("note")
    return Table(columns, [row[: len(columns)] for row in rows])


def claims_table(judgements: Sequence[Judgement]) -> Table:
    """A row for each check, with the paper, the theory and the measurement side by side."""
    rows = [
        [
            each.claim.text,
            point_name(check.labels),
            heading(each.claim.quantity),
            paper_value(each.claim, check),
            number(check.interpolator),
            expectation(each.claim, check),
            _WHOSE[each.claim.whose],
            " → ".join(map(spread, check.measured)),
            check.verdict,
            check.reason,
        ]
        for each in judgements
        for check in each.checks
    ]
    columns = ["claim", "at", "quantity", "paper", "interpolator", "expected", "bound", "measured", "verdict", "reason"]
    return Table(columns, rows)


def runs_table(results: Results) -> Table:
    """A row for each run, with numbers as numbers."""
    rows = [
        [
            *point.labels.values(),
            *(run.seed, run.status, run.counts, run.leakage_reliable if "leakage" in run.values else None),
            *(run.values.get(name) for name in results.quantities),
            *(run.reason, f"runs/{run.folder.path.name}", run.fitted),
        ]
        for point in results.points
        for run in point.runs
    ]
    own = ["seed", "status", "counted", "leakage_reliable", *results.quantities, "reason", "folder", "fitted"]
    return Table([*(f"grid.{axis}" if axis in own else axis for axis in results.axes), *own], rows)


def tally(counts: Mapping[Any, int]) -> str:
    """Counts of statuses or verdicts: 2 converged, 1 out of budget."""
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())


def number(value: float | None) -> str:
    """Three significant digits, or a whole number from 1000 on."""
    if value is None:
        return ""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"


def spread(statistic: Statistic | None) -> str:
    """The mean ± the standard deviation, and over how many seeds if not over all."""
    if statistic is None:
        return "–"
    text = number(statistic.mean)
    if (deviation := statistic.deviation) is not None:
        text += f" ± {number(deviation if deviation >= 100 else float(f'{deviation:.2g}'))}"
    text += "†" * (not statistic.reliable) + "‡" * bool(statistic.off_the_line)
    return text + (f" ({statistic.seeds} of {statistic.runs} seeds)" if statistic.seeds < statistic.runs else "")


def paper_value(claim: Claim, check: Check) -> str:
    """What the paper says: the claim's `paper`, or else with `bound: paper` the number or ordering that it expects."""
    if claim.paper is not None or isinstance(claim.value, str) or claim.whose != "paper":
        return claim.paper or ""
    return expectation(claim, check) if claim.axis else number(check.expected.get("value"))


def expectation(claim: Claim, check: Check) -> str:
    """The test that a claim sets."""
    if claim.axis:
        return f"{'rises' if claim.increasing_in else 'falls'} with {axis_name(claim.axis)}"
    signs = {"value": "", "at_least": "≥ ", "at_most": "≤ "}
    bounds = ", ".join(signs[name] + (number(value) or "?") for name, value in check.expected.items())
    return bounds + (f" ± {claim.tolerance:g}" if claim.tolerance and bounds else "")


def _cell(point: PointResult, quantity: str, intervals: bool) -> str:
    statistic = point.statistic(quantity)
    if is_theory(quantity):
        return number(point.mean(quantity)) or "–"
    text = spread(statistic)
    if intervals and statistic and statistic.ci95 is not None:
        low, high = within_range(quantity, statistic.mean - statistic.ci95, statistic.mean + statistic.ci95)
        text += f"\n{_interval(low, high)}"
    return text


def _interval(low: float, high: float) -> str:
    return f"[{number(low)}, {number(high)}]"


def _seeds(point: PointResult) -> str:
    share = point.mean("augmentation.unseen_share")
    mark = "" if share is None else f"; augmented, {share:.1%} into the unseen set"
    return tally(Counter(run.status for run in point.runs)) + mark


def as_csv(table: Table) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text).writerows([_as_plain_text(cell) for cell in row] for row in [table.columns, *table.data])
    return text.getvalue()


def _as_plain_text(cell: Any) -> Any:
    formula = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) and not _PLAIN_NUMBER.match(cell)
    return f"'{cell}" if formula else cell


def claims_fields(results: Results, judgements: Sequence[Judgement]) -> dict[str, Any]:
    """The fields of claims.json."""
    claims = [
        {
            **each.claim.model_dump(include={"text", "quantity", "tolerance", "increasing_in", "decreasing_in"}),
            "bound": each.claim.whose,
            "cause": each.claim.cause if each.verdict != "holds" else None,
            "verdict": each.verdict.replace(" ", "_"),
            "checks": [{"paper": paper_value(each.claim, check), **_check_fields(check)} for check in each.checks],
        }
        for each in judgements
    ]
    return {"study": results.name, "scale": results.scale, "runs": dict(results.statuses), "claims": claims}


def _check_fields(check: Check) -> dict[str, Any]:
    measured = [each and {**asdict(each), "ci95": each.ci95} for each in check.measured]
    return {**asdict(check), "measured": measured, "verdict": check.verdict.replace(" ", "_")}
