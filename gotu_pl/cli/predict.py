"""`gotu predict`: a saved run's outputs, point by point."""

import os
from pathlib import Path

from gotu_pl.cli.saved import make_parser, opened_run
from gotu_pl.errors import InputError


def run(arguments: list[str]) -> int:
    """Write each evaluation point with its label and the model's output."""
    description = "Write a CSV with a row for each evaluation point: x0, x1, ..., seen, target, output."
    parser = make_parser("predict", description, prints=False)
    parser.add_argument("--out", metavar="FILE", type=Path, help="a new file (default: RUN_DIR/predictions.csv)")
    options, others = parser.parse_known_args(arguments)
    if options.out is not None and (os.path.lexists(options.out) or not options.out.parent.is_dir()):
        raise InputError(f"--out must name a new file in an existing folder, and {options.out} does not.")
    with opened_run(others) as saved:
        from gotu_pl.runs.predictions import write_predictions

        in_run_folder = saved.folder.record() is not None
        out = options.out or (saved.folder.predictions if in_run_folder else Path(saved.folder.predictions.name))
        if not in_run_folder and os.path.lexists(out):
            raise InputError(f"{out} exists, and there is no run folder to write to. Name a new file with --out.")
        if not os.access(out.parent, os.W_OK):
            raise InputError(f"The folder {out.parent} is read-only. Name a file elsewhere with --out.")
        if (measurement := saved.measure()) is not None:
            write_predictions(out, measurement)
            print(f"{saved}\nWrote {len(measurement.points):,} rows to {out}.")
    return 0
