"""`gotu dashboard`: a study in Weights & Biases."""

import argparse


def run(arguments: list[str]) -> int:
    """Upload what W&B lacks of the study, or of each study, in a folder, and print its dashboard's address."""
    description = "Upload what Weights & Biases lacks of a sweep, create its dashboard, and print the address."
    parser = argparse.ArgumentParser(prog="gotu dashboard", description=description)
    parser.add_argument("folder", metavar="DIR", help="the --out of gotu sweep")
    parser.add_argument("--entity", help="the W&B team or user (that of the runs, or else the account's)")
    parser.add_argument("--project", help="the W&B project (that of the runs)")
    options = parser.parse_args(arguments)

    from gotu_pl.studies.analysis.results import Results
    from gotu_pl.studies.folder import StudyFolder
    from gotu_pl.studies.report.dashboard import publish

    studies = [Results(folder) for folder in StudyFolder.all_in(options.folder)]
    for line in publish(studies, options.entity, options.project):
        print(line, flush=True)
    return 0
