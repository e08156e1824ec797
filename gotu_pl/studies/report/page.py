"""The report of a study, from its folder alone."""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import jinja2
from rich import box
from rich.console import Console
from rich.table import Table as TerminalTable

from gotu_pl.runs.atomic import write_text
from gotu_pl.runs.versioned import write_versioned
from gotu_pl.studies.analysis.claims import judge
from gotu_pl.studies.analysis.power_laws import study_fits
from gotu_pl.studies.analysis.results import Results
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.report import tables
from gotu_pl.studies.report.figures import draw_figures
from gotu_pl.studies.report.findings import findings
from gotu_pl.studies.report.power_laws import fit_line
from gotu_pl.studies.report.verdicts import caveat_lines, verdict_line
from gotu_pl.studies.spec.study import point_name

_MOST_ROWS_PRINTED = 40


class Report:
    """Making one writes the study's figures, results.csv, table.tex, claims.json and report.html."""

    def __init__(self, folder: StudyFolder) -> None:
        self.results = results = Results(folder)
        self.judgements = judge(results)
        self.verdicts, self.findings = list(map(verdict_line, self.judgements)), findings(results)
        fits = study_fits(results)
        self.fits = list(map(fit_line, fits))
        self.caveats = caveat_lines(results)
        self.means = tables.means_table(results, intervals=True)
        self.claims = tables.claims_table(self.judgements)
        self.left_out = tables.Table(
            ["at", "seed", "status", "reason"],
            [
                [point_name(point.labels), run.seed, run.status.replace("_", " "), run.reason]
                for point in results.points
                for run in point.runs
                if not run.counts
            ],
        )
        self.runs_line = f"{len(results.runs):,} run{'s' * (len(results.runs) > 1)}: {tables.tally(results.statuses)}"
        self.claims_line = ", ".join(f"{v}: {n}" for v, n in Counter(j.verdict for j in self.judgements).items())
        self.figures = draw_figures(results)
        write_text(folder.path / "results.csv", tables.as_csv(tables.runs_table(results)))
        write_text(folder.path / "table.tex", tables.as_latex(tables.means_table(results)))
        claims = tables.claims_fields(results, self.judgements)
        write_versioned(
            folder.path / "claims.json", claims | {"caveats": self.caveats, "fits": list(map(asdict, fits))}
        )
        write_page(folder.path, [self])

    def print(self, console: Console) -> None:
        """Print the means and the verdicts."""
        console.print(f"\n{self.results.title}", style="bold")
        for line in [*self.verdicts, *self.fits, *self.findings[:_MOST_ROWS_PRINTED], *self.caveats]:
            console.print(line)
        means = tables.means_table(self.results)
        shown = TerminalTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for name in means.columns:
            shown.add_column(name, overflow="fold")
        for row in means.data[:_MOST_ROWS_PRINTED]:
            shown.add_row(*row)
        console.print(shown, soft_wrap=False)
        if len(means.data) > _MOST_ROWS_PRINTED:
            console.print(f"... and {len(means.data) - _MOST_ROWS_PRINTED} more rows in the report.")
        if self.left_out.data or any({"†", "‡"} & set(cell) for row in means.data for cell in row):
            console.print(self.results.rule)
        for quantity in self.results.presentation.quantities:
            if not any(name == quantity or name.startswith(f"{quantity}.") for name in self.results.quantities):
                console.print(f"No run has {quantity}. The `notes` of a run's summary.json say why.")
        for each in self.judgements:
            console.print(f"\n{each.claim.text}: {each.verdict}")
            for check in each.checks[:_MOST_ROWS_PRINTED]:
                place = f"{point_name(check.labels)}: " if check.labels else ""
                measured = " → ".join(map(tables.spread, check.measured))
                expected = tables.expectation(each.claim, check)
                console.print(
                    f"  {place}{measured} (expected: {expected}), {check.verdict}. {check.reason}".rstrip(". ")
                )


def write_page(folder: Path, reports: Sequence[Report]) -> None:
    """Write report.html, which needs no other file."""
    pages = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = pages.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    text = template.render(reports=reports, encoded=lambda path: base64.b64encode(path.read_bytes()).decode())
    write_text(folder / "report.html", text.lstrip())


def report_all(path: Path, folders: Sequence[StudyFolder], console: Console) -> list[Report]:
    """Write and print the report of each study in `path`, with one page for all if they lie in subfolders."""
    reports = []
    for folder in folders:
        reports.append(Report(folder))
        reports[-1].print(console)
    if folders[0].path != path:
        write_page(path, reports)
    console.print(f"\nThe report: {path / 'report.html'}")
    return reports
