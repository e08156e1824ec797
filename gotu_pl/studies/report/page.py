"""The report of a study, from its folder alone."""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import jinja2
from rich.console import Console

from gotu_pl.runs.atomic import write_text
from gotu_pl.runs.versioned import write_versioned
from gotu_pl.studies.analysis.claims import judge
from gotu_pl.studies.analysis.differences import paired_differences
from gotu_pl.studies.analysis.power_laws import study_fits
from gotu_pl.studies.analysis.results import Results
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.report import latex, tables
from gotu_pl.studies.report.captions import captions
from gotu_pl.studies.report.figures import draw_figures
from gotu_pl.studies.report.findings import findings
from gotu_pl.studies.report.power_laws import fit_line
from gotu_pl.studies.report.terminal import print_line, print_table
from gotu_pl.studies.report.verdicts import caveat_lines, verdict_line
from gotu_pl.studies.spec.combinations import Combination
from gotu_pl.studies.spec.study import point_name

_MOST_ROWS_PRINTED = 40
_NO_COMBINATION = "It needs both parts, a divisor that is not 0, and for steps or times a run that converged."


class Report:
    """Making one writes the study's figures, results.csv, LaTeX tables, claims.json and report.html."""

    def __init__(self, folder: StudyFolder) -> None:
        self.results = results = Results(folder)
        self.judgements = judge(results)
        self.verdicts, self.findings = list(map(verdict_line, self.judgements)), findings(results)
        fits = study_fits(results)
        self.fits = list(map(fit_line, fits))
        self.caveats = caveat_lines(results)
        self.means = tables.means_table(results, intervals=True)
        self.claims = tables.claims_table(self.judgements)
        differences = paired_differences(results)
        self.differences = tables.differences_table(differences)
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
        self.figures, self.captions = draw_figures(results), captions(results)
        write_text(folder.path / "results.csv", tables.as_csv(tables.runs_table(results)))
        write_text(folder.path / "table.tex", latex.means_latex(results))
        if differences:
            write_text(folder.path / "differences.tex", latex.differences_latex(differences))
        else:
            (folder.path / "differences.tex").unlink(missing_ok=True)
        claims = tables.claims_fields(results, self.judgements) | {"caveats": self.caveats}
        claims |= {"fits": list(map(asdict, fits)), "differences": list(map(asdict, differences))}
        write_versioned(folder.path / "claims.json", claims)
        write_page(folder.path, [self])

    def print(self, console: Console) -> None:
        """Print the means and the verdicts."""
        console.print(f"\n{self.results.title}", style="bold")
        for line in [*self.verdicts, *self.fits, *self.findings[:_MOST_ROWS_PRINTED], *self.caveats]:
            print_line(console, line)
        means = tables.means_table(self.results)
        _print_first_rows(console, means, keys=len(self.results.axes))
        if self.left_out.data or any({"†", "‡"} & set(cell) for row in means.data for cell in row):
            print_line(console, self.results.rule)
        if self.differences.data:
            console.print("\nDifferences, paired by seed")
            _print_first_rows(console, self.differences, keys=2)
        for quantity in self.results.presentation.named:
            if not any(name == quantity or name.startswith(f"{quantity}.") for name in self.results.quantities):
                why = _NO_COMBINATION if Combination.of(quantity) else "The `notes` of a run's summary.json say why."
                print_line(console, f"No run has {quantity}. {why}")
        for each in self.judgements:
            print_line(console, f"\n{each.claim.text}: {each.verdict}")
            for check in each.checks[:_MOST_ROWS_PRINTED]:
                place = f"{point_name(check.labels)}: " if check.labels else ""
                measured = " → ".join(map(tables.spread, check.measured))
                expected = tables.expectation(each.claim, check)
                line = f"  {place}{measured} (expected: {expected}), {check.verdict}. {check.reason}"
                print_line(console, line.rstrip(". "))


def _print_first_rows(console: Console, table: tables.Table, keys: int) -> None:
    print_table(console, tables.Table(table.columns, table.data[:_MOST_ROWS_PRINTED]), keys)
    if len(table.data) > _MOST_ROWS_PRINTED:
        console.print(f"... and {len(table.data) - _MOST_ROWS_PRINTED} more rows in the report.")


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
