"""A process that works for a sweep, with its own threads and at most one GPU."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress
from typing import Any, Self, TypeVar

T = TypeVar("T")

KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS")
_NO_GPU = "-1"


def user_chose_threads() -> bool:
    """Whether the environment sets the number of threads."""
    return any(map(os.environ.get, _THREADS))


def limit_threads(threads: int) -> None:
    """Give this process so many threads, unless the user's environment has chosen a number."""
    if not user_chose_threads():
        os.environ.update(dict.fromkeys(_THREADS, str(threads)))
        os.environ.setdefault("OPENBLAS_NUM_THREADS", str(threads))
        import torch

        torch.set_num_threads(threads)


class Process:
    """A pool of one process, which starts with its first call, and again with the first after `close`.

    In a shared pool, such as joblib's, a process that crashes takes every running call with it, and no call knows which
    GPU is free.

    Args:
        threads: How many it computes with. None leaves that to torch.
        gpu: The one GPU that it sees, as CUDA_VISIBLE_DEVICES names it. None hides them all.
    """

    def __init__(self, threads: int | None, gpu: str | None) -> None:
        self.threads, self.gpu = threads, gpu
        self._pool: ProcessPoolExecutor | None = None

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Have the process call a function."""
        if self._pool is None:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (self.threads, self.gpu))
            self._pid = self._pool.submit(os.getpid)
        return self._pool.submit(function, *arguments)

    def send(self, number: int) -> None:
        """Send the process a signal."""
        if self._pool is not None:
            with suppress(Exception):  # it has gone already
                os.kill(self._pid.result(), number)

    def close(self) -> None:
        """Wait until the process has ended, and so has given its GPU back."""
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is not None:  # such as Ctrl-C, which must not wait for a long call
            self.send(KILL)
        self.close()


def _start(threads: int | None, gpu: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the sweep passes Ctrl-C on
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu or _NO_GPU
    if threads is not None:
        limit_threads(threads)


def _exit_with_parent() -> None:
    """A sweep that is killed must leave no worker that holds a run's lock."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
