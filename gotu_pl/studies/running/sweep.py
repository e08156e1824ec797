"""One `gotu sweep`: check every run, carry out those that are not finished, and report."""

import signal
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from types import FrameType

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from gotu_pl.config.shipped import find_file, shipped_files
from gotu_pl.errors import InputError, Interrupted
from gotu_pl.runs.lock import locked
from gotu_pl.runs.paths import user_path
from gotu_pl.runs.terminal import terminal
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.report.dashboard import closing_line, log_report
from gotu_pl.studies.report.page import report_all
from gotu_pl.studies.report.tables import tally
from gotu_pl.studies.running.gpus import call_in_child, visible_gpus
from gotu_pl.studies.running.job import Job
from gotu_pl.studies.running.plan import Plan
from gotu_pl.studies.running.slurm import Slurm, hiding_job_variables
from gotu_pl.studies.spec.study import Study, refuse_reserved_key
from gotu_pl.studies.workers import run_locally


def read_studies(name: str, scale: str, seeds: int | None, model: str | None) -> dict[str, Study]:
    """The study in a file, or those in a folder, by the subfolder of --out that each gets."""
    path = user_path(name)
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in (".yaml", ".yml"))
        if not files:
            raise InputError(f"There is no YAML file in {name}.")
    elif not (files := [file for shipped, file in shipped_files().items() if Path(shipped).parent == path]):
        return {".": Study(find_file(name), scale, seeds, model)}
    return {file.stem: Study(file, scale, seeds, model) for file in files}


def _plans(studies: dict[str, Study], out: Path, overrides: Sequence[str], *, elsewhere: bool) -> list[Plan]:
    return [Plan(study, StudyFolder(out / place), overrides, elsewhere=elsewhere) for place, study in studies.items()]


class Sweep:
    """Making one checks every config, and writes nothing.

    Args:
        studies: What `read_studies` returns.
        out: The folder.
        overrides: Options of `gotu fit` for every run.
        slurm: The cluster, or None for this machine.
    """

    @hiding_job_variables()
    def __init__(self, studies: dict[str, Study], out: str, overrides: Sequence[str], slurm: Slurm | None) -> None:
        self._out, self._slurm, self._console = StudyFolder(out).path, slurm, terminal()
        for option in overrides:
            if option.startswith("--"):
                refuse_reserved_key(option[2:].partition("=")[0])
        if "." not in studies and StudyFolder(out).manifest() is not None:
            raise InputError(f"{out} holds one study, and a folder of studies needs an --out of its own.")
        make_plans = partial(_plans, studies, self._out, overrides, elsewhere=slurm is not None)
        # Trying a config opens its GPU, as may the user's code, and only the end of a process closes it.
        self._plans = call_in_child(make_plans, gpus) if (gpus := visible_gpus()) else make_plans()
        self._jobs = [job for plan in self._plans for job in plan.jobs]
        for remark in dict.fromkeys(remark for plan in self._plans for remark in plan.remarks):
            self._console.print(remark)

    def list_runs(self) -> None:
        """Print each run, and where it stands."""
        statuses = [job.folder.outcome(job.name)[0].replace("unfinished", "to do") for job in self._jobs]
        for job, status in zip(self._jobs, statuses, strict=True):
            self._console.print(f"{job}: {status.replace('_', ' ')}")
        self._console.print(f"\n{len(statuses):,} in all: {tally(Counter(statuses))}.")

    @hiding_job_variables()
    def run(self, command: str, workers: int | None) -> int:
        """Run and report, and return the exit code."""
        with ExitStack() as stack:
            for plan in self._plans:
                stack.enter_context(locked(plan.folder.path))
            for plan in self._plans:
                plan.write(command)
            folders = [plan.folder for plan in self._plans]
            if folders[0].path != self._out:
                StudyFolder(self._out).write_members(folders)
            left = [job for job in self._jobs if not job.folder.is_finished(job.name)]
            self._console.print(f"Runs: {len(self._jobs):,}. Already finished: {len(self._jobs) - len(left):,}.")
            with self._stopping():
                say = self._console.print
                ended = self._slurm.run(left, self._out, say) if self._slurm else run_locally(left, workers, say)
                with closing(ended):
                    self._follow(ended, len(left))
            reports = report_all(self._out, folders, self._console)
            changed = {job.folder.path for job in left}
            for report in reports:
                if report.results.folder.path in changed:
                    log_report(report)
            if line := closing_line([report.results for report in reports], self._out):
                self._console.print(line)
        if missing := sum(not job.folder.is_finished(job.name) for job in self._jobs):
            self._console.print(f"{missing} of the runs failed or did not finish. The same command tries them again.")
        return int(missing > 0)

    def _follow(self, ended: Iterator[Job], total: int) -> None:
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
        started, console = time.monotonic(), self._console
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("", total=total)
            for done, job in enumerate(ended, 1):
                status, _, reason = job.folder.outcome(job.name)
                seconds = round((time.monotonic() - started) / done * (total - done))
                left = f"about {timedelta(seconds=seconds)} left" if done < total else "done"
                progress.update(bar, completed=done, description=left)
                console.print(f"[{done}/{total}, {left}] {job}: {status.replace('_', ' ')}")
                if status in ("failed", "unfinished"):
                    console.print(f"  {reason or 'It was interrupted, or another command has it.'}")
                    console.print(f"  Its log: {job.folder.log(job.name)}")

    @contextmanager
    def _stopping(self) -> Iterator[None]:
        def stop(number: int, _: FrameType | None) -> None:
            raise Interrupted(number)

        before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        except Interrupted:
            rest = "The jobs stay in Slurm's queue, and the same command follows them again."
            self._console.print(f"Stopped. {rest if self._slurm else 'The same command goes on from here.'}")
            raise
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
