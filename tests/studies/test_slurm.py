"""submitit is the real one here, and Slurm's commands are stand-ins that run the array on the spot."""

import os
import re
from pathlib import Path

import pandas
import pytest
import torch

from gotu_pl.errors import InputError
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.running import slurm
from gotu_pl.studies.running.job import Job

SBATCH = """#!/bin/sh
cp "$1" submitted.sh
env >submitted.env
echo "Submitted batch job 7"
"""
SQUEUE = """#!/bin/sh
[ -e submitted.sh ] || exit 0
if [ ! -e polled ]; then touch polled; printf '7_0 R\\n7_1 PD\\n'; exit 0; fi
SLURM_CPUS_PER_TASK=1 SLURM_JOB_ID=8 SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=0 bash submitted.sh >task.log 2>&1
"""
SRUN = """#!/bin/sh
env >step.env
shift 5
exec "$@"
"""
# A cluster that runs nothing. It takes $LIMIT jobs at a time, which are suspended in a hidden partition for one poll.
LIMITED_SBATCH = r"""#!/bin/sh
last=$(sed -n 's/.*--array=0-\([0-9]*\).*/\1/p' "$1")
if [ $((${last:-0} + $(wc -l <queue))) -ge "$LIMIT" ]; then echo QOSMaxSubmitJobPerUserLimit >&2; exit 1; fi
echo $((${last:-0} + 1)) >>events
id=$(wc -l <events)
if [ -n "$last" ]; then seq -f "${id}_%g" 0 "$last"; else echo "$id"; fi >>queue
echo "Submitted batch job $id"
"""
HIDING_SQUEUE = """#!/bin/sh
echo poll >>events
case "$SQUEUE_PARTITION$*" in "--me --all --states=all"*) sed 's/$/ S/' queue; sed 's/$/ CD/' ended;; esac
cat queue >>ended
: >queue
"""


@pytest.fixture
def cluster(workdir, monkeypatch):
    (commands := workdir / "bin").mkdir()
    for name, text in {
        "sbatch": SBATCH,
        "squeue": SQUEUE,
        "srun": SRUN,
        "scontrol": '#!/bin/sh\necho "$CONFIG"',
    }.items():
        (commands / name).write_text(text)
        (commands / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{commands}:{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "_SECONDS_BETWEEN_POLLS", 0)


@pytest.fixture
def jobs(workdir):
    (workdir / "logs").mkdir()
    return [Job(StudyFolder("."), f"run{seed}", "key", seed, "", {}, workdir, []) for seed in range(5)]


def variables(path):
    return dict(re.findall(r"^(\w+)=(.*)", Path(path).read_text(), re.MULTILINE))


def test_an_array_is_submitted_and_a_task_that_vanishes_is_a_failure(sweep, cluster, monkeypatch):
    around = {"SLURM_JOB_ID": "3", "SLURM_NTASKS": "8", "SLURM_MEM_PER_CPU": "9", "SLURM_CPU_BIND": "mask_cpu:0x8"}
    around |= {"CUDA_VISIBLE_DEVICES": "5", "WORLD_SIZE": "8", "SBATCH_PARTITION": "long", "SBATCH_TIMELIMIT": "1"}
    users = {"SLURM_CONF": "site.conf", "SBATCH_ACCOUNT": "lab", "OMP_NUM_THREADS": "1"}
    for name, value in (around | users).items():
        monkeypatch.setenv(name, value)
    outcome = sweep("seeds: 2", "--jobs=1", "--slurm", "partition=short", "time=30", "setup=[export MINE=1]")
    assert variables("submitted.env").items() & (around | users).items() == users.items()
    assert {("SRUN_CPUS_PER_TASK", "1"), ("MINE", "1")} <= variables("step.env").items()
    assert around.items() <= os.environ.items()
    script = Path("submitted.sh").read_text()
    for flag in ("array=0-1%1", "partition=short", "time=30", "signal=USR2", "requeue", "ntasks-per-node=1"):
        assert f"#SBATCH --{flag}" in script
    table = pandas.read_csv("out/results.csv")
    assert (outcome.code, table["status"].tolist()) == (1, ["out_of_budget", "failed"]), Path("task.log").read_text()
    assert "7_1 ended before the run did" in table["reason"][1]


@pytest.fixture
def submit(cluster, jobs, monkeypatch):
    """The sizes of the arrays that Slurm took, between the polls."""
    Path("bin/sbatch").write_text(LIMITED_SBATCH)
    Path("bin/squeue").write_text(HIDING_SQUEUE)
    Path("queue").touch()
    monkeypatch.setenv("SQUEUE_PARTITION", "another")

    def run(config="", limit=99, at_once=None):
        monkeypatch.setenv("CONFIG", config)
        monkeypatch.setenv("LIMIT", str(limit))
        assert list(slurm.Slurm([], at_once).run(jobs, Path(), print)) == jobs
        return " ".join(Path("events").read_text().split()).replace("poll", ".")

    return run


@pytest.mark.parametrize(
    ("given", "events"),
    [
        ({"config": "MaxArraySize            = 3"}, ". 3 2 . ."),
        ({"config": "MaxArraySize = 1001\nSchedulerParameters = bf_continue,max_array_tasks=4"}, ". 4 1 . ."),
        ({"config": "MaxArraySize = 0"}, ". 1 1 1 1 1 . ."),
        ({"config": "MaxArraySize = 3", "at_once": 2}, ". 3 . . 2 . ."),
        ({"limit": 4}, ". 2 2 . . 1 . ."),
    ],
)
def test_arrays_keep_to_the_limits_and_are_followed_until_they_end(submit, given, events):
    assert submit(**given) == events


def test_a_cluster_that_takes_no_job_is_quoted(submit):
    with pytest.raises(InputError, match="QOSMaxSubmitJobPerUserLimit"):
        submit(limit=0)


@pytest.mark.parametrize(("chosen", "set_to"), [("", [6]), ("1", [])])
def test_a_task_has_a_thread_for_each_cpu_unless_the_user_has_chosen(monkeypatch, chosen, set_to):
    monkeypatch.setattr(os, "environ", {"SLURM_CPUS_PER_TASK": "6", "OMP_NUM_THREADS": chosen})
    monkeypatch.setattr(torch, "set_num_threads", (calls := []).append)
    slurm._Task(lambda: None)()
    assert (calls, os.environ["OMP_NUM_THREADS"]) == (set_to, chosen or "6")


@pytest.mark.parametrize(
    ("option", "message"),
    [("gpu", "KEY=VALUE"), ("colour=red", "colour"), ("time=1:00", "minutes"), ("ntasks_per_node=4", "one task")],
)
def test_bad_options_are_refused(sweep, cluster, option, message):
    outcome = sweep("seeds: 1", "--slurm", option)
    assert (outcome.code, Path("out").exists()) == (2, False)
    assert message in outcome.err
