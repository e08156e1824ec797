"""Shares this machine's cores and GPUs out among worker processes, and has those carry out a sweep's jobs."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from functools import cache

import psutil

from gotu_pl.studies.running.gpus import Gpu, open_gpus, visible_gpus
from gotu_pl.studies.running.job import Job
from gotu_pl.studies.running.process import KILL, Process, user_chose_threads

_SECONDS_TO_STOP = 10
_CRASHED = "Its process died, perhaps for want of memory. Try fewer --jobs."
# What a worker is allowed on its GPU, and again on the host: a CUDA context, the libraries and a small run.
_BYTES_A_WORKER = 2 * 2**30
_MOST_ON_A_GPU = 8  # their kernels take turns, so workers gain only while the card waits for Python


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def shares(workers: int, cores: int, gpus: Sequence[str]) -> list[tuple[int, str | None]]:
    """The threads and the GPU of each worker. All get as many threads, since a run's numbers depend on them."""
    return [(max(1, cores // workers), gpus[place % len(gpus)] if gpus else None) for place in range(workers)]


def places_on(gpus: Sequence[Gpu], wanted: int | None, room: int) -> list[str]:
    """The GPU of each worker. The GPUs take workers in turn, and one that is exclusive takes only one.

    Args:
        gpus: Those that can be opened.
        wanted: How many workers the user asks for. None is as many as the memory and `room` allow, and one a GPU.
        room: How many workers the host has the cores and the memory for.
    """

    def capacity(gpu: Gpu) -> int:
        if gpu.is_exclusive:
            return 1
        return wanted or max(1, min(_MOST_ON_A_GPU, gpu.free_bytes // _BYTES_A_WORKER))

    turns = range(max(map(capacity, gpus)))
    places = [gpu.name for turn in turns for gpu in gpus if turn < capacity(gpu)]
    return places[: wanted or max(room, len(gpus))]


def run_locally(jobs: Sequence[Job], workers: int | None, say: Callable[[str], None]) -> Generator[Job, None, None]:
    """Run the jobs, first those for a GPU and then those for the CPU, and yield each as it ends."""
    import torch

    cores = usable_cores()
    room = max(1, cores // torch.get_num_threads()) if user_chose_threads() else cores
    if for_gpus := [job for job in jobs if job.uses_gpu]:
        gpus = open_gpus(visible_gpus())
        places = places_on(gpus, workers, min(room, psutil.virtual_memory().available // _BYTES_A_WORKER))
        for gpu in gpus:
            reason = ", since it admits one process" if gpu.is_exclusive else ""
            say(f"Workers on GPU {gpu.name}: {places[: len(for_gpus)].count(gpu.name)}{reason}.")
        yield from _Workers(shares(len(places), cores, places), for_gpus, say).run()
    if for_cpus := [job for job in jobs if not job.uses_gpu]:
        yield from _Workers(shares(workers or room, cores, []), for_cpus, say).run()


@dataclass(frozen=True)
class _Attempt:
    job: Job
    worker: Process
    shares_its_gpu: bool


class _Workers:
    """A worker's process lives until a run of its fails. A GPU that is too small for its workers loses one of them."""

    def __init__(self, each: Sequence[tuple[int, str | None]], jobs: Sequence[Job], say: Callable[[str], None]) -> None:
        self._workers = [Process(threads, gpu) for threads, gpu in each[: len(jobs)]]
        self._waiting, self._say = deque(jobs), say
        self._running: dict[Future[bool], _Attempt] = {}

    def run(self) -> Generator[Job, None, None]:
        try:
            while self._waiting or self._running:
                self._hand_out()
                for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                    attempt = self._running.pop(future)
                    job, error = attempt.job, future.exception()
                    if error is not None:
                        has_died = isinstance(error, BrokenExecutor)
                        job.fail(_CRASHED if has_died else f"{type(error).__name__}: {error}")
                    if job.folder.failure(job.name).exists():
                        attempt.worker.close()  # after some of CUDA's errors, every later call there fails too
                    ran_out_of_gpu_memory = error is None and future.result()
                    if ran_out_of_gpu_memory and attempt.shares_its_gpu:
                        self._try_again_with_more_room(attempt)
                    else:
                        yield job
        finally:
            self._stop()

    def _hand_out(self) -> None:
        busy = {attempt.worker for attempt in self._running.values()}
        for worker in self._workers:
            if self._waiting and worker not in busy:
                job = self._waiting.popleft()
                self._running[worker.submit(_carry_out, job)] = _Attempt(job, worker, self._shares_its_gpu(worker))

    def _shares_its_gpu(self, worker: Process) -> bool:
        return worker.gpu is not None and any(each is not worker and each.gpu == worker.gpu for each in self._workers)

    def _try_again_with_more_room(self, attempt: _Attempt) -> None:
        job, worker = attempt.job, attempt.worker
        if self._shares_its_gpu(worker):  # the others may have left since the run began
            self._workers.remove(worker)
        job.folder.failure(job.name).unlink()
        self._waiting.appendleft(job)
        left = sum(each.gpu == worker.gpu for each in self._workers)
        self._say(f"{job}: out of memory beside other runs, so it is tried again. Workers on GPU {worker.gpu}: {left}.")

    def _stop(self) -> None:
        for attempt in self._running.values():
            attempt.worker.send(signal.SIGTERM)
        for future in wait(self._running, _SECONDS_TO_STOP).not_done:
            self._running[future].worker.send(KILL)
        for worker in self._workers:
            worker.close()


def _carry_out(job: Job) -> bool:
    _import_training()
    return job()


@cache
def _import_training() -> None:
    import gotu_pl.experiment.training  # noqa: F401

    gc.freeze()  # or the collection after each run would walk all that has just been imported
