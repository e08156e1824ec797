"""submitit is the real one here, and Slurm's commands are stand-ins that run the array on the spot."""

import os
from pathlib import Path

import pandas
import pytest

from gotu_pl.studies import slurm

SBATCH = """#!/bin/sh
cp "$1" submitted.sh
echo "Submitted batch job 7"
"""
SQUEUE = """#!/bin/sh
[ -e submitted.sh ] || exit 0
if [ ! -e polled ]; then touch polled; printf '7_0\\n7_1\\n'; exit 0; fi
SLURM_JOB_ID=8 SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=0 bash submitted.sh >task.log 2>&1
"""
SRUN = """#!/bin/sh
shift 5
exec "$@"
"""


@pytest.fixture
def cluster(workdir, monkeypatch):
    (commands := workdir / "bin").mkdir()
    for name, text in {"sbatch": SBATCH, "squeue": SQUEUE, "srun": SRUN}.items():
        (commands / name).write_text(text)
        (commands / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{commands}:{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "_SECONDS_BETWEEN_POLLS", 0)


def test_an_array_is_submitted_and_a_task_that_vanishes_is_a_failure(sweep, cluster):
    outcome = sweep("seeds: 2", "--jobs=1", "--slurm", "partition=short", "time=30")
    script = Path("submitted.sh").read_text()
    assert all(f"#SBATCH --{flag}" in script for flag in ("array=0-1%1", "partition=short", "time=30", "signal=USR2"))
    table = pandas.read_csv("out/results.csv")
    assert (outcome.code, table["status"].tolist()) == (1, ["out_of_budget", "failed"]), Path("task.log").read_text()
    assert "7_1 ended before the run did" in table["reason"][1]


@pytest.mark.parametrize(
    ("option", "message"), [("gpu", "KEY=VALUE"), ("colour=red", "colour"), ("time=1:00", "minutes")]
)
def test_bad_options_are_refused(sweep, cluster, option, message):
    outcome = sweep("seeds: 1", "--slurm", option)
    assert (outcome.code, Path("out").exists()) == (2, False)
    assert message in outcome.err
