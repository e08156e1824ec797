"""`gotu sweep`: run a study, and report it."""

import argparse
import shlex

from gotu_pl.cli.collector import importing_lightning
from gotu_pl.errors import require_at_least


def run(arguments: list[str]) -> int:
    """Run what is left of the study. The exit code is 1 if a run failed, whatever the claims' verdicts."""
    options, overrides = _parser().parse_known_args(arguments)
    require_at_least(1, **{"--seeds": options.seeds, "--jobs": options.jobs})

    with importing_lightning():
        from gotu_pl.studies.running.slurm import Slurm
        from gotu_pl.studies.running.sweep import Sweep, read_studies

    slurm = None if options.slurm is None else Slurm(options.slurm, options.jobs)
    studies = read_studies(options.config, options.scale, options.seeds, options.model)
    sweep = Sweep(studies, options.out, overrides, slurm)
    if options.dry_run:
        sweep.list_runs()
        return 0
    return sweep.run(shlex.join(["gotu", "sweep", *arguments]), options.jobs)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gotu sweep",
        description="Run a study, then report it. The same command again skips finished runs and resumes the others.",
        epilog="Any other --KEY VALUE is passed to gotu fit for every run, as in --wandb.mode disabled.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--config", "-c", metavar="STUDY", required=True, help="a study file, or a folder of them: configs/studies")
    add("--out", metavar="DIR", required=True, help="the folder for the runs and the report")
    add("--seeds", metavar="N", type=int, help="run seeds 0 to N - 1, in place of the study's")
    add("--scale", choices=("laptop", "paper"), default="laptop", help="which of the study's scales (laptop)")
    add("--jobs", metavar="N", type=int, help="runs at a time (as many as the cores, and the GPUs' memory, allow)")
    add("--model", metavar="CLASS", help="a model in place of the study's, such as my_file.Wide")
    add("--dry-run", action="store_true", help="check and list the runs, and write nothing")
    add(
        "--slurm", metavar="KEY=VALUE", nargs="*", help="submit a job array, with options such as partition=gpu time=60"
    )
    return parser
