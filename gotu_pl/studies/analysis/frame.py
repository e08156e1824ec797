"""A study's runs as a DataFrame."""

from os import PathLike
from pathlib import Path

import pandas

from gotu_pl.studies.analysis.results import Results
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.report.tables import runs_table


def load_study(folder: str | PathLike[str]) -> pandas.DataFrame:
    """A row for each run of the sweep in this folder, finished or not, with the columns of results.csv.

    An axis whose labels are all numbers holds numbers, and `folder` can be given to `load_run`. A folder of several
    studies gives the runs of all, with a first column `study`.
    """
    frames = {results.name: _frame(results) for results in map(Results, StudyFolder.all_in(Path(folder)))}
    if StudyFolder(Path(folder)).manifest() is not None:
        return next(iter(frames.values()))
    return pandas.concat(frames, names=["study"]).reset_index("study").reset_index(drop=True)


def _frame(results: Results) -> pandas.DataFrame:
    table = runs_table(results)
    frame = pandas.DataFrame(table.data, columns=table.columns)
    for axis in table.columns[: len(results.axes)]:
        numbers = pandas.to_numeric(frame[axis], errors="coerce")
        frame[axis] = numbers if numbers.nunique() == frame[axis].nunique() else frame[axis]
    return frame.assign(folder=[str(run.folder.path) for run in results.runs])
