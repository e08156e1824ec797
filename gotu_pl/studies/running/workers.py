"""Runs jobs on this machine, in worker processes that live until a run of theirs fails.

Each worker is a pool of one. In a shared pool, such as joblib's, a process that crashes takes every running job with
it, and no job knows which GPU is free.
"""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import suppress

from gotu_pl.studies.running.job import Job

_SECONDS_TO_STOP = 10
_CRASHED = "Its process died, perhaps for want of memory. Try fewer --jobs."
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS")


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def visible_gpus() -> list[str]:
    """The GPUs, as CUDA_VISIBLE_DEVICES names them."""
    import torch

    count = torch.cuda.device_count()
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[:count] if named else [str(index) for index in range(count)]


def shares(workers: int, cores: int, gpus: Sequence[str]) -> list[tuple[int, str | None]]:
    """The threads and the GPU of each worker. All get as many threads, since a run's numbers depend on them."""
    return [(max(1, cores // workers), gpus[place % len(gpus)] if gpus else None) for place in range(workers)]


def limit_threads(threads: int) -> None:
    """Give this process so many threads, unless the user's environment has chosen a number."""
    if not any(map(os.environ.get, _THREADS)):
        os.environ.update(dict.fromkeys(_THREADS, str(threads)))
        os.environ.setdefault("OPENBLAS_NUM_THREADS", str(threads))
        import torch

        torch.set_num_threads(threads)


class _Worker:
    def __init__(self, threads: int, gpu: str | None) -> None:
        self._share = threads, gpu
        self.start()

    def start(self) -> None:
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_process, self._share)
        self._pid = self.pool.submit(os.getpid)

    def send(self, number: int) -> None:
        with suppress(Exception):  # it has gone already
            os.kill(self._pid.result(), number)


def run_locally(jobs: Sequence[Job], workers: int | None) -> Generator[Job, None, None]:
    """Run the jobs, and yield each as it ends. By default there is a worker for each GPU, or they fill the cores."""
    import torch

    cores, gpus = usable_cores(), visible_gpus()
    room = max(1, cores // torch.get_num_threads()) if any(map(os.environ.get, _THREADS)) else cores
    idle = [_Worker(*share) for share in shares(workers or len(gpus) or room, cores, gpus)[: len(jobs)]]
    everyone, waiting = list(idle), deque(jobs)
    busy: dict[Future[None], tuple[_Worker, Job]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                worker, job = idle.pop(), waiting.popleft()
                busy[worker.pool.submit(job)] = worker, job
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                worker, job = busy.pop(future)
                if (error := future.exception()) is not None:
                    job.fail(_CRASHED if isinstance(error, RuntimeError) else f"{type(error).__name__}: {error}")
                # After some of CUDA's errors, every later call in that process fails too.
                if waiting and job.folder.failure(job.name).exists():
                    worker.pool.shutdown()
                    worker.start()
                idle.append(worker)
                yield job
    finally:
        for worker, _ in busy.values():
            worker.send(signal.SIGTERM)
        for future in wait(busy, _SECONDS_TO_STOP).not_done:
            busy[future][0].send(getattr(signal, "SIGKILL", signal.SIGTERM))
        for worker in everyone:
            worker.pool.shutdown(cancel_futures=True)


def _start_process(threads: int, gpu: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the sweep passes Ctrl-C on
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    limit_threads(threads)
    import gotu_pl.experiment.training  # noqa: F401

    gc.freeze()  # or the collection after each run would walk all that has just been imported


def _exit_with_parent() -> None:
    """A sweep that is killed must leave no worker that holds a run's lock."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
