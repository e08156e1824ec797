"""`gotu inspect`: the spectrum and measures of a run's model."""

import argparse
import json
from pathlib import Path

from gotu_pl.errors import require_at_least


def run(arguments: list[str]) -> int:
    """Measure the last checkpoint of a run, and print the results beside the theory."""
    parser = argparse.ArgumentParser(
        prog="gotu inspect",
        description="The spectrum and measures of a run's model, beside those of the min-degree interpolator.",
        allow_abbrev=False,
    )
    parser.add_argument("run_dir", metavar="RUN_DIR", type=Path, help="a run folder; its config is run like any other")
    parser.add_argument("--terms", metavar="T", nargs="+", default=[], help="more monomials to measure, such as x0*x3")
    parser.add_argument("--largest", metavar="N", type=int, default=12, help="add the N largest coefficients (12)")
    parser.add_argument("--json", action="store_true", help="print strict JSON, with the fields of summary.json")
    options = parser.parse_args(arguments)
    require_at_least(0, largest=options.largest)
    # Loaded only now, so that --help does not wait for Lightning.
    from gotu_pl.experiment.quiet import quiet_frameworks
    from gotu_pl.experiment.saved_run import inspect_run
    from gotu_pl.runs.tables import print_findings, terminal

    with quiet_frameworks():
        found = inspect_run(options.run_dir, options.terms, options.largest)
    if options.json:
        print(json.dumps(found, indent=2, allow_nan=False))
    else:
        console = terminal()
        console.print(f"{options.run_dir} ({found['status']}), at epoch {found['epochs']:,}, step {found['steps']:,}")
        print_findings(console, found, in_full=True)
    return 0
