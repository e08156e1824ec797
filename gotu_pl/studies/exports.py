"""A study's results for other programs: CSV, LaTeX and JSON. In each, users' text stays text."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from gotu_pl.studies.claims import Check, Judgement
from gotu_pl.studies.results import Results
from gotu_pl.studies.tables import Table, paper_value

_PLAIN_NUMBER = re.compile(r"[-+]?[0-9.]+(e[-+]?[0-9]+)?\Z")
_IN_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "\n": " ", "\r": " "}
    | {"±": r"$\pm$", "†": r"$\dagger$", "–": "--"}
)


def as_csv(table: Table) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in [table.columns, *table.data])
    return text.getvalue()


def _inert(cell: Any) -> Any:
    formula = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) and not _PLAIN_NUMBER.match(cell)
    return f"'{cell}" if formula else cell


def as_latex(table: Table) -> str:
    """A `tabular` that needs no package."""
    head, *rows = (
        " & ".join(cell.translate(_IN_LATEX) for cell in row) + r" \\" for row in [table.columns, *table.data]
    )
    begin = rf"\begin{{tabular}}{{{'l' * len(table.columns)}}}"
    return "\n".join([begin, r"\hline", head, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def claims_fields(results: Results, judgements: Sequence[Judgement]) -> dict[str, Any]:
    """The fields of claims.json."""
    claims = [
        {
            **each.claim.model_dump(include={"text", "quantity", "tolerance", "increasing_in", "decreasing_in"}),
            "verdict": each.verdict.replace(" ", "_"),
            "checks": [{"paper": paper_value(each.claim, check), **_check_fields(check)} for check in each.checks],
        }
        for each in judgements
    ]
    return {"study": results.name, "scale": results.scale, "runs": dict(results.statuses), "claims": claims}


def _check_fields(check: Check) -> dict[str, Any]:
    measured = [each and {**asdict(each), "ci95": each.margin} for each in check.measured]
    return {**asdict(check), "measured": measured, "verdict": check.verdict.replace(" ", "_")}
