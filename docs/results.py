"""Writes results.md and its figures from a sweep of all the shipped studies: python docs/results.py DIR."""

import shutil
import sys
from collections import Counter
from pathlib import Path

from gotu_pl.studies import tables
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.report import Report

DOCS = Path(__file__).parent
OPENING = """\
# Results

Every shipped [study](studies.md) at laptop scale, with small models and 3 seeds (5 for the poster's tables).
`make results` writes this page, after running

```console
gotu sweep --config configs/studies --out runs/studies
```

These are {runs} runs, on {machine}. The runs' own times add up to {hours:.1f} hours, two at a time. Measured values are
means ± standard deviations over seeds, and † marks a leakage that [misleads](measurements.md). In figures, bars are 95%
intervals and bands one standard deviation. The paper scale has not been run.

The verdicts of the {claims} claims: {verdicts}.
"""


def markdown(table: tables.Table, columns: list[str]) -> str:
    """Those of these columns that have any text. A claim's words stand once."""
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.data]
    columns = [name for name in columns if any(row[name] for row in rows)]
    lines, above = [columns, ["---"] * len(columns)], None
    for row in rows:
        lines.append(
            [row[name].replace("*", r"\*") if name != "claim" or row[name] != above else "" for name in columns]
        )
        above = row.get("claim")
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def section(report: Report) -> str:
    """A study's text, figures and claims."""
    results = report.results
    parts = [f"## {results.title}", f"`{results.name}.yaml`. " + (results.presentation.about or "").replace("*", r"\*")]
    for path in report.figures:
        shutil.copy(path, DOCS / "figures" / f"{results.name}_{path.name}")
        parts.append(f"![{results.title}](figures/{results.name}_{path.name})")
    parts.append(markdown(report.claims, ["claim", "at", "quantity", "paper", "expected", "measured", "verdict"]))
    return "\n\n".join([*parts, f"{report.runs_line}."])


if __name__ == "__main__":
    reports = [Report(folder) for folder in StudyFolder.all_in(sys.argv[1])]
    shutil.rmtree(DOCS / "figures", ignore_errors=True)
    (DOCS / "figures").mkdir()
    runs = [run for report in reports for run in report.results.runs]
    verdicts = Counter(each.verdict for report in reports for each in report.judgements)
    opening = OPENING.format(
        runs=len(runs),
        machine=reports[0].results.manifest["machine"],
        hours=sum(run.values.get("seconds", 0) for run in runs) / 3600,
        claims=verdicts.total(),
        verdicts=", ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common()),
    )
    (DOCS / "results.md").write_text("\n".join([opening, "\n\n".join(map(section, reports)), ""]), encoding="utf-8")
