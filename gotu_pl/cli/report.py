"""`gotu report`: a study's figures, tables and page."""

import argparse


def run(arguments: list[str]) -> int:
    """Write the report of the study, or of each study, in a folder."""
    description = "Make report.html, the figures, results.csv, table.tex and claims.json from a sweep's folder."
    parser = argparse.ArgumentParser(prog="gotu report", description=description)
    parser.add_argument("folder", metavar="DIR", help="the --out of gotu sweep, finished or not")
    folder = parser.parse_args(arguments).folder

    from gotu_pl.runs.terminal import terminal
    from gotu_pl.studies.folder import StudyFolder
    from gotu_pl.studies.report.page import report_all

    report_all(StudyFolder(folder).path, StudyFolder.all_in(folder), terminal())
    return 0
