"""Writes results.md and a page for each study, from a sweep of all the shipped studies: python docs/results.py DIR.

The words that sum the results up are in findings.yaml. They were written for certain verdicts: a claim with a `cause`
does not hold, and every other claim does. Any other verdict is listed at the end, and makes the exit code 1.
"""

import re
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from gotu_pl.studies.analysis.results import Results
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.report import tables
from gotu_pl.studies.report.page import Report
from gotu_pl.studies.spec.study import point_name

DOCS = Path(__file__).parent
INDEX = """\
# Results

{findings}
## The studies

{overview}

## How the results are made

`make results` runs every shipped study at laptop scale, and writes this page and those of the studies. The same command
goes on after an interruption. The {runs:,} runs have {claims} claims, whose verdicts are: {verdicts}.

A claim holds or fails when the 95% interval of the mean over seeds lies on one side of its bound, and is undecided
otherwise. [Studies](reference/studies.md#claims) has the rules. A study's page says whose each bound is. Our own bounds
and the laptop settings were chosen after pilot runs, mostly on the same seeds, and no interval allows for that choice.

Where seeds were added after a first look, the study's page says so, and the intervals are widened by the
[rule for repeated looks](reference/studies.md#adding-seeds). This applies to {looked_again} of the studies.
"""
HOW_TO_READ = (
    "Measured values are means ± standard deviations over seeds. † marks a mean where no seed has fitted the seen set, "
    "and ‡ a leakage that is [not reliable](../reference/measurements.md#when-leakage-misleads) in some seed."
)
CLAIM_COLUMNS = ["claim", "at", "quantity", "paper", "expected", "bound", "measured", "verdict", "reason"]
MOST_POINTS_NAMED = 6


def escaped(text: str) -> str:
    """Text that Markdown leaves as it is."""
    return re.sub(r"([*|<\\])", r"\\\1", text)


def markdown(table: tables.Table) -> str:
    """The table, without the columns that have no text."""
    shown = [place for place in range(len(table.columns)) if any(row[place] for row in table.data)]
    lines = [table.columns, ["---"] * len(table.columns), *table.data]
    return "\n".join(f"| {' | '.join(escaped(line[place]) for place in shown)} |" for line in lines)


def short_claims(claims: tables.Table) -> tables.Table:
    """The table of claims, with each claim's words in its first row only.

    A row that holds loses its reason, since the page says once where seeds were added.
    """
    rows, claim_above = [], None
    for cells in claims.data:
        row = dict(zip(claims.columns, cells, strict=True))
        claim = row["claim"]
        if claim == claim_above:
            row["claim"] = ""
        if row["verdict"] == "holds":
            row["reason"] = ""
        rows.append([row[name] for name in CLAIM_COLUMNS])
        claim_above = claim
    return tables.Table(CLAIM_COLUMNS, rows)


def added_seeds(results: Results) -> Iterator[str]:
    """A sentence for each group of points that had fewer seeds at a first look."""
    names_by_look = defaultdict(list)
    for point in results.points:
        if not point.look.is_first:
            names_by_look[point.look].append(point_name(point.labels))
    for look, names in names_by_look.items():
        if len(names) == len(results.points):
            places = "every point"
        else:
            places = f"{len(names)} points" if len(names) > MOST_POINTS_NAMED else f"“{'”, “'.join(names)}”"
        yield (
            f"At {places}, a first look had {look.first} seeds, and there are now {look.seeds}. "
            f"The claims there are judged at an error rate of {100 * look.error_rate:.2g}%, in place of 5%."
        )


def study_page(report: Report, finding: str, folder: Path) -> str:
    """The text of a study's page. Its figures are copied into the folder."""
    results = report.results
    parts = [f"# {results.title}", escaped(finding), "## The experiment", escaped(results.presentation.about or "")]
    parts.append(f"```console\ngotu sweep --config configs/studies/{results.name}.yaml --out runs/{results.name}\n```")
    parts.append(f"{report.runs_line}. They ran on {results.manifest['machine']}.")
    parts += [*map(escaped, added_seeds(results)), "## Figures"]
    for path in report.figures:
        shutil.copy(path, folder / f"{results.name}_{path.name}")
        parts += [f"![{results.title}]({results.name}_{path.name})", escaped(report.captions[path.stem])]
    parts += ["## Claims", "\n".join(f"- {escaped(line)}" for line in report.verdicts + report.fits + report.caveats)]
    parts += [markdown(short_claims(report.claims)), "## Measurements", HOW_TO_READ]
    parts.append(markdown(tables.means_table(results)))
    if report.differences.data:
        parts += ["These differences are paired by seed.", markdown(report.differences)]
    return "\n\n".join(filter(None, parts)) + "\n"


def overview_row(report: Report, finding: str) -> list[str]:
    """A study, what it tests, what it finds, and how many of its claims hold."""
    results, held = report.results, sum(each.verdict == "holds" for each in report.judgements)
    link = f"[{results.title}](results/{results.name}.md)"
    return [link, ", ".join(results.presentation.covers), finding, f"{held} of {len(report.judgements)}"]


def surprises(reports: Sequence[Report]) -> list[str]:
    """The claims that do not hold and have no cause, and those that hold and have one."""
    return [
        f"{report.results.name}: “{each.claim.text}”: {each.verdict}"
        for report in reports
        for each in report.judgements
        if (each.verdict == "holds") == bool(each.claim.cause)
    ]


def write_pages(reports: Sequence[Report], findings: Mapping[str, Any], docs: Path) -> None:
    """Replace results.md and the folder results/. The studies stand in the order of their findings."""
    by_name, pages, rows = {report.results.name: report for report in reports}, docs / "results", []
    if unmatched := sorted(by_name.keys() ^ findings["studies"].keys()):
        sys.exit(f"These studies are in only one of the sweep and findings.yaml: {', '.join(unmatched)}.")
    if unfinished := [name for name, each in by_name.items() if not all(run.is_finished for run in each.results.runs)]:
        sys.exit(f"These studies have runs that failed or are unfinished: {', '.join(unfinished)}.")
    shutil.rmtree(pages, ignore_errors=True)
    pages.mkdir()
    for name, finding in findings["studies"].items():
        (pages / f"{name}.md").write_text(study_page(by_name[name], finding, pages), encoding="utf-8")
        rows.append(overview_row(by_name[name], finding))
    verdicts = Counter(each.verdict for report in reports for each in report.judgements)
    index = INDEX.format(
        findings=findings["opening"],
        overview=markdown(tables.Table(["study", "in the papers", "finding", "claims that hold"], rows)),
        runs=sum(len(report.results.runs) for report in reports),
        claims=verdicts.total(),
        verdicts=", ".join(f"{verdict} ({count})" for verdict, count in verdicts.most_common()),
        looked_again=sum(any(added_seeds(report.results)) for report in reports),
    )
    (docs / "results.md").write_text(index, encoding="utf-8")


if __name__ == "__main__":
    reports = [Report(folder) for folder in StudyFolder.all_in(sys.argv[1])]
    write_pages(reports, yaml.safe_load((DOCS / "findings.yaml").read_text(encoding="utf-8")), DOCS)
    if unexpected := surprises(reports):
        sys.exit("\n".join(["The pages are written, but the findings and causes expect other verdicts:", *unexpected]))
