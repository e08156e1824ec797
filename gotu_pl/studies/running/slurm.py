"""Runs jobs as a Slurm job array, through submitit."""

import io
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gotu_pl.config.yaml_reader import read_value
from gotu_pl.errors import InputError, RunError
from gotu_pl.studies.running.job import Job
from gotu_pl.studies.running.process import limit_threads
from gotu_pl.studies.workers import usable_cores

_DEFAULTS = {"job_name": "gotu", "time": 60, "cpus_per_task": 2, "nodes": 1, "ntasks_per_node": 1}
# srun does not inherit sbatch's --cpus-per-task, and does inherit an --export that hides submitit's variables.
_SETUP = ["export SLURM_EXPORT_ENV=ALL ${SLURM_CPUS_PER_TASK:+SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK}"]
_LAUNCHER_VARIABLES = "(LOCAL_|NODE_)?RANK|(LOCAL_)?WORLD_SIZE|MASTER_(ADDR|PORT)|TORCHELASTIC_.*"
_ALLOCATION_VARIABLES = "SLURM_(?!CONF|CLUSTERS|JWT).*|(SLURMD|SRUN|SUBMITIT)_.*|SBATCH_(CPU|MEM)_BIND.*"
_GPU_VARIABLES = "(CUDA|ROCR)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL"
_ENDED = ("BF", "CA", "CD", "DL", "F", "NF", "OOM", "PR", "RV", "TO")
_LARGEST_ARRAY = 1000
_MOST_TIMEOUTS = 100
_SECONDS_BETWEEN_POLLS = 10
_SILENT_POLLS = 30


@contextmanager
def hiding_job_variables(hidden: str = "") -> Iterator[None]:
    """Hide the variables that would make a run one rank of the job around the sweep, and those that match `hidden`."""
    pattern = "|".join([hidden, _LAUNCHER_VARIABLES, _ALLOCATION_VARIABLES * ("SLURM_JOB_ID" in os.environ)])
    taken = {name: os.environ.pop(name) for name in list(os.environ) if re.fullmatch(pattern, name)}
    try:
        yield
    finally:
        os.environ.update(taken)


@dataclass(frozen=True)
class _Task:
    job: Job

    def __call__(self) -> None:
        limit_threads(int(os.environ.get("SLURM_CPUS_PER_TASK", usable_cores())))
        self.job()

    def checkpoint(self) -> Any:
        """What submitit requeues at the time limit or on pre-emption: the same job, which resumes by itself."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


class Slurm:
    """A cluster.

    Args:
        options: `KEY=VALUE` for each parameter of submitit's SlurmExecutor, such as `time=60`, in minutes.
        at_once: The most tasks that run at a time.
    """

    def __init__(self, options: Sequence[str], at_once: int | None) -> None:
        self._parameters: dict[str, Any] = {**_DEFAULTS, **({"array_parallelism": at_once} if at_once else {})}
        for option in options:
            key, equals, value = option.partition("=")
            if not equals:
                raise InputError(f"--slurm takes options of the form KEY=VALUE, such as time=60; not '{option}'.")
            self._parameters[key.replace("-", "_")] = read_value(value, f"--slurm {key}")
        if type(self._parameters["time"]) is not int:
            raise InputError(f"--slurm time is a whole number of minutes, not {self._parameters['time']}.")
        if (self._parameters["nodes"], self._parameters["ntasks_per_node"]) != (1, 1):
            raise InputError("--slurm: each run is one task on one node, so nodes and ntasks_per_node must be 1.")
        self._executor(Path("slurm"))

    def run(self, jobs: Sequence[Job], out: Path, say: Callable[[str], None]) -> Generator[Job, None, None]:
        """Submit the jobs that are not in the queue already, and yield each as it leaves the queue."""
        from submitit.core.utils import FailedJobError

        queued = _queue()
        if queued is None:
            raise RunError("Slurm's squeue does not answer. Nothing was submitted.")
        new = [job for job in jobs if _id_of(job) not in queued]
        waiting = [(job, _id_of(job)) for job in jobs if _id_of(job) in queued]
        # `full`: the cluster has refused the last array. `silent`: the polls in a row that squeue has not answered.
        size, full, silent = _largest_array(), False, 0
        while new or waiting:
            # The limit on tasks at a time holds for each array, so with one, the arrays take turns.
            if new and not (waiting and (full or "array_parallelism" in self._parameters)):
                array = new[:size]
                try:
                    numbers = self._submit(array, out)
                except FailedJobError as error:  # perhaps for a limit on submitted jobs, which no one command tells
                    if not waiting and len(array) == 1:
                        raise InputError(f"Slurm refused the jobs: {error}") from None
                    size, full = size if waiting else len(array) // 2, True
                else:
                    new, waiting, full = new[size:], [*waiting, *zip(array, numbers, strict=True)], False
                    rest = f" Still to submit: {len(new):,}." * bool(new)
                    say(f"Submitted {len(array)} to Slurm as job {numbers[0].split('_')[0]}. Ctrl-C leaves them.{rest}")
                continue
            time.sleep(_SECONDS_BETWEEN_POLLS)
            if (queued := _queue()) is None:
                if (silent := silent + 1) == _SILENT_POLLS:
                    raise RunError("Slurm's squeue does not answer. The same command follows the jobs again.")
                continue
            for job, number in waiting:
                if number not in queued:
                    if job.folder.outcome(job.name)[0] == "unfinished":
                        job.fail(f"Slurm's job {number} ended before the run did. Its output is in {out / 'slurm'}.")
                    yield job
            waiting, silent = [(job, number) for job, number in waiting if number in queued], 0

    def _submit(self, jobs: Sequence[Job], out: Path) -> list[str]:
        for job in jobs:
            job.folder.failure(job.name).unlink(missing_ok=True)
        # sbatch's variables overrule its script, which has the options.
        options = [{"time": "timelimit", "mem": "mem_per_node"}.get(key, key) for key in self._parameters]
        overruling = f"SBATCH_({'|'.join(options).upper()}|ARRAY_INX|SIGNAL|WAIT)"
        with hiding_job_variables(f"{_GPU_VARIABLES}|{overruling}"), redirect_stderr(io.StringIO()):
            tasks = self._executor(out / "slurm").submit_array([_Task(job) for job in jobs])
        for job, task in zip(jobs, tasks, strict=True):
            job.folder.slurm_id(job.name).write_text(task.job_id, encoding="utf-8")
        return [task.job_id for task in tasks]

    def _executor(self, folder: Path) -> Any:
        try:
            from submitit import SlurmExecutor
        except ImportError:
            raise InputError("--slurm needs submitit: install gotu_pl with its extra `slurm`.") from None
        if not all(map(shutil.which, ("sbatch", "scontrol", "squeue", "srun"))):
            raise InputError("--slurm: Slurm's sbatch, scontrol, squeue and srun are not on this machine's PATH.")
        executor = SlurmExecutor(folder, max_num_timeout=_MOST_TIMEOUTS)
        try:
            setup = _SETUP + self._parameters.get("setup", [])
            flags = {"requeue": True} | self._parameters.get("additional_parameters", {})  # not every cluster's default
            executor.update_parameters(**self._parameters | {"setup": setup, "additional_parameters": flags})
        except (ValueError, TypeError) as error:
            raise InputError(f"--slurm: {error}") from None
        return executor


def _id_of(job: Job) -> str | None:
    path = job.folder.slurm_id(job.name)
    return path.read_text(encoding="utf-8") if path.is_file() else None


def _largest_array() -> int:
    config = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True).stdout
    limits = map(int, re.findall(r"(?:MaxArraySize|max_array_tasks) *= *(\d+)", config))
    return max(1, min([_LARGEST_ARRAY, *limits]))  # 0 forbids arrays, and submitit sends one job as a plain one


def _queue() -> set[str] | None:
    """The user's jobs that have not ended. submitit's own watcher needs sacct, which not every cluster has."""
    command = ["squeue", "--me", "--all", "--states=all", "--array", "--noheader", "--format=%i %t"]
    with hiding_job_variables("SQUEUE_.*"):  # they are filters
        listing = subprocess.run(command, capture_output=True, text=True)
    states = (line.strip().partition(" ") for line in listing.stdout.splitlines())
    return None if listing.returncode else {number for number, _, state in states if state not in _ENDED}
