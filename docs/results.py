"""Writes results.md and its figures from a sweep of all the shipped studies: python docs/results.py DIR."""

import re
import shutil
import sys
from collections import Counter
from pathlib import Path

from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.report import tables
from gotu_pl.studies.report.page import Report

DOCS = Path(__file__).parent
OPENING = """\
# Results

{overview}

The verdicts of the {claims} claims: {verdicts}. [Studies](reference/studies.md#claims) has the rules.

`make results` writes this page from every shipped study at laptop scale. These are {runs} runs, on {machine}.
Their own times add up to {hours:.1f} hours, two at a time. Measured values are means ± standard deviations over seeds;
† marks one where no seed has fitted, and ‡ a leakage with a seed
[whose own is not reliable](reference/measurements.md#when-leakage-misleads).
In figures, bars are 95% intervals and bands one standard deviation. The paper scale has not been run.
"""
CLAIMS = ["claim", "at", "quantity", "paper", "expected", "bound", "measured", "verdict", "reason"]


def escaped(text: str) -> str:
    """Text that Markdown leaves as it is."""
    return re.sub(r"([*|<\\])", r"\\\1", text)


def overview(reports: list[Report]) -> str:
    """A row for each figure, table and theorem, and then one for each study that is in neither paper."""
    rows = []
    for report in reports:
        title = report.results.title
        link = f"[{title}](#{re.sub(r'[^-_ a-z0-9]', '', title.lower()).replace(' ', '-')})"
        verdicts = tables.tally(Counter(each.verdict for each in report.judgements))
        rows += [[item, link, verdicts] for item in report.results.presentation.covers or [""]]
    rows.sort(key=lambda row: (not row[0], re.sub(r"\d+", lambda number: number[0].zfill(3), row[0])))
    return markdown(tables.Table(columns := ["in the papers", "study", "claims"], rows), columns)


def markdown(table: tables.Table, columns: list[str]) -> str:
    """Those of these columns that have any text. A claim's words stand once."""
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.data]
    columns = [name for name in columns if any(row[name] for row in rows)]
    lines, above = [columns, ["---"] * len(columns)], None
    for row in rows:
        lines.append([escaped(row[name]) if name != "claim" or row[name] != above else "" for name in columns])
        above = row.get("claim")
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def section(report: Report) -> str:
    """A study's text, figures and claims."""
    results = report.results
    parts = [f"## {results.title}", f"`{results.name}.yaml`. " + escaped(results.presentation.about or "")]
    parts.append("\n".join(f"- {escaped(line)}" for line in report.verdicts + report.fits + report.caveats))
    for path in report.figures:
        shutil.copy(path, DOCS / "figures" / f"{results.name}_{path.name}")
        parts.append(f"![{results.title}](figures/{results.name}_{path.name})")
        parts.append(escaped(report.captions[path.stem]))
    parts.append(markdown(report.claims, CLAIMS))
    return "\n\n".join([*parts, f"{report.runs_line}."])


if __name__ == "__main__":
    reports = [Report(folder) for folder in StudyFolder.all_in(sys.argv[1])]
    shutil.rmtree(DOCS / "figures", ignore_errors=True)
    (DOCS / "figures").mkdir()
    runs = [run for report in reports for run in report.results.runs]
    verdicts = Counter(each.verdict for report in reports for each in report.judgements)
    opening = OPENING.format(
        overview=overview(reports),
        runs=len(runs),
        machine=reports[0].results.manifest["machine"],
        hours=sum(run.values.get("seconds", 0) for run in runs) / 3600,
        claims=verdicts.total(),
        verdicts=", ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common()),
    )
    (DOCS / "results.md").write_text("\n".join([opening, "\n\n".join(map(section, reports)), ""]), encoding="utf-8")
