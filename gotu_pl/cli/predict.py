"""`gotu predict`: a saved run's outputs, point by point."""

import os
from pathlib import Path

from gotu_pl.cli.saved import make_parser, opened_run
from gotu_pl.errors import InputError


def run(arguments: list[str]) -> int:
    """Write each evaluation point with its label and the model's output."""
    description = (
        "Write a CSV with a row for each evaluation point: x0, x1, ..., seen, target, output. A run on a table writes "
        "the table's own headings and letters, and its unmeasured rows too."
    )
    parser = make_parser("predict", description, prints=False)
    parser.add_argument("--out", metavar="FILE", type=Path, help="a new file (default: RUN_DIR/predictions.csv)")
    parser.add_argument("--rows", metavar="FILE", type=Path, help="in place of those points: a table of new variants")
    options, others = parser.parse_known_args(arguments)
    if options.out is not None and (os.path.lexists(options.out) or not options.out.parent.is_dir()):
        raise InputError(f"--out must name a new file in an existing folder, and {options.out} does not.")
    with opened_run(others) as saved:
        from gotu_pl.data.tables.reading import UserTable, new_rows
        from gotu_pl.runs.predictions import evaluation_predictions, row_predictions, write_predictions

        in_run_folder = saved.folder.record() is not None
        out = options.out or (saved.folder.predictions if in_run_folder else Path(saved.folder.predictions.name))
        if not in_run_folder and os.path.lexists(out):
            raise InputError(f"{out} exists, and there is no run folder to write to. Name a new file with --out.")
        if not os.access(out.parent, os.W_OK):
            raise InputError(f"The folder {out.parent} is read-only. Name a file elsewhere with --out.")
        task = saved.cli.datamodule.task
        layout = task.layout if isinstance(task, UserTable) else None
        if options.rows is not None and layout is None:
            raise InputError("--rows needs a run on a table, whose columns and letters the new rows then have.")
        rows = new_rows(options.rows, layout) if options.rows and layout else None
        if (measurement := saved.measure()) is not None:
            if rows is None:
                table = evaluation_predictions(measurement, layout.spell if layout else None)
            else:
                table = row_predictions(measurement, *rows)
            write_predictions(out, table)
            print(f"{saved}\nWrote {len(table):,} rows to {out}.")
    return 0
