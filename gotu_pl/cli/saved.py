"""What the commands on a saved run share: how they name it, measure it and print it."""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gotu_pl.experiment.saved_run import SavedRun

_OVERRIDES = """Options of `gotu fit` apply on top of the run's config, as in
  --data.seen "x0 == 1"   --data.radius 12   --data data/f3.yaml   --data.eval_size 1e6   --trainer.devices 4
In place of RUN_DIR, a run can be named with --ckpt_path, or with the options that trained it."""


def make_parser(command: str, description: str, *, prints: bool = True) -> argparse.ArgumentParser:
    """The parser of a command's own options."""
    parser = argparse.ArgumentParser(
        prog=f"gotu {command}",
        usage="%(prog)s RUN_DIR [OPTION ...]",
        description=description,
        epilog=_OVERRIDES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    if prints:
        parser.add_argument("--json", action="store_true", help="print strict JSON, with the fields of summary.json")
    return parser


@contextmanager
def opened_run(others: list[str]) -> Iterator["SavedRun"]:
    """The run that the arguments left over by a command's parser name."""
    # Loaded only now, so that --help does not wait for Lightning.
    from gotu_pl.experiment.quiet import quiet_frameworks
    from gotu_pl.experiment.saved_run import SavedRun

    by_folder = bool(others) and not others[0].startswith("-")
    with quiet_frameworks():
        yield SavedRun(Path(others[0]), others[1:]) if by_folder else SavedRun(None, others)


def print_report(run: "SavedRun", report: dict[str, Any], *, as_json: bool, in_full: bool = False) -> None:
    """Print a report as JSON, or as tables."""
    from gotu_pl.experiment.summary import task_line
    from gotu_pl.runs.terminal import print_measured, terminal

    if as_json:
        print(json.dumps(report, indent=2, allow_nan=False))
        return
    console, task = terminal(), run.cli.datamodule.task
    console.print(str(run))
    console.print(task_line(task))
    print_measured(console, report, in_full=in_full)


def measure_and_print(command: str, description: str, arguments: list[str], *, new_draws: bool) -> int:
    """All of `gotu validate` and `gotu test`."""
    options, others = make_parser(command, description).parse_known_args(arguments)
    with opened_run(others) as run:
        if (measurement := run.measure(new_draws=new_draws)) is not None:
            print_report(run, run.report(measurement), as_json=options.json)
    return 0
