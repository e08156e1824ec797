"""Runs jobs as a Slurm job array, through submitit."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gotu_pl.config.yaml_reader import read_value
from gotu_pl.errors import InputError, RunError
from gotu_pl.studies.job import Job

_DEFAULTS = {"job_name": "gotu", "time": 60, "cpus_per_task": 2}
_LARGEST_ARRAY = 1000  # Slurm's default MaxArraySize
_MOST_TIMEOUTS = 100
_SECONDS_BETWEEN_POLLS = 10
_SILENT_POLLS = 30


@dataclass(frozen=True)
class _Task:
    job: Job

    def __call__(self) -> None:
        import torch

        torch.set_num_threads(int(os.environ.get("SLURM_CPUS_PER_TASK", torch.get_num_threads())))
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
        self._executor(Path("slurm"))

    def run(self, jobs: Sequence[Job], out: Path, say: Callable[[str], None]) -> Generator[Job, None, None]:
        """Submit the jobs that are not in the queue already, and yield each as it leaves the queue."""
        from submitit.core.utils import FailedJobError

        queued = _queue()
        if queued is None:
            raise RunError("Slurm's squeue does not answer. Nothing was submitted.")
        new = [job for job in jobs if _id_of(job) not in queued]
        for start in range(0, len(new), _LARGEST_ARRAY):
            array = new[start : start + _LARGEST_ARRAY]
            for job in array:
                job.folder.failure(job.name).unlink(missing_ok=True)
            try:
                submitted = self._executor(out / "slurm").submit_array([_Task(job) for job in array])
            except FailedJobError as error:
                raise InputError(f"Slurm refused the jobs: {error}") from None
            for job, task in zip(array, submitted, strict=True):
                job.folder.slurm_id(job.name).write_text(task.job_id, encoding="utf-8")
            say(f"Submitted {len(array)} to Slurm as job {submitted[0].job_id.partition('_')[0]}. Ctrl-C leaves them.")
        waiting, silent = [(job, _id_of(job)) for job in jobs], 0
        while waiting:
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

    def _executor(self, folder: Path) -> Any:
        try:
            from submitit import SlurmExecutor
        except ImportError:
            raise InputError("--slurm needs submitit: install gotu_pl with its extra `slurm`.") from None
        if not all(map(shutil.which, ("sbatch", "squeue", "srun"))):
            raise InputError("--slurm: Slurm's sbatch, squeue and srun are not on this machine's PATH.")
        executor = SlurmExecutor(folder, max_num_timeout=_MOST_TIMEOUTS)
        try:
            executor.update_parameters(**self._parameters)
        except (ValueError, TypeError) as error:
            raise InputError(f"--slurm: {error}") from None
        return executor


def _id_of(job: Job) -> str | None:
    path = job.folder.slurm_id(job.name)
    return path.read_text(encoding="utf-8") if path.is_file() else None


def _queue() -> set[str] | None:
    """The user's jobs that wait or run. submitit's own watcher needs sacct, which not every cluster has."""
    listing = subprocess.run(["squeue", "--me", "--array", "--noheader", "--format=%i"], capture_output=True, text=True)
    return None if listing.returncode else set(listing.stdout.split())
