"""How the processes of a run end: at a callback's wish, on a signal, when they disagree, and when one of them dies."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Timer
from typing_extensions import override

from gotu_pl.callbacks.placement import callbacks_of
from gotu_pl.callbacks.train_loss import train_loss_of
from gotu_pl.errors import Interrupted, RunError
from gotu_pl.lightning_internals import take_child_processes
from gotu_pl.models.memory import out_of_memory_as

_SECONDS_TO_NOTICE = 20
_SECONDS_TO_EXIT = 10
_LOST = "Another process of this run has died, or cannot be reached. The same command resumes from the last checkpoint."


class Supervisor(Callback):
    """Takes the end of a run over from Lightning.

    Lightning exits with 0 on SIGTERM and with 1 on Ctrl-C, and communicates from within its signal handler. When a
    process that it started ends with an error, it kills the first one without a word, even while that writes results.

    Args:
        identity: The experiment that this process has built. A fit ends if another process has built another.
    """

    def __init__(self, identity: str = "") -> None:
        self._identity = identity
        self._children: list[subprocess.Popen[bytes]] = []
        self._over = threading.Event()
        self._interrupted = False  # not yet over: what follows may wait for a process that is gone

    @contextmanager
    def watching(self, trainer: Trainer) -> Iterator[None]:
        """Within this, a signal raises Interrupted, and a lost process raises RunError or ends this one too."""
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        self._catch_signals()
        seconds_to_wait = 0
        try:
            with out_of_memory_as(RunError):
                yield
            seconds_to_wait = _SECONDS_TO_EXIT
        except RuntimeError as error:
            # gloo reports a closed connection as a plain RuntimeError.
            lost = isinstance(error, torch.distributed.DistError) or "gloo" in str(error).lower()
            if lost and trainer.world_size > 1:
                raise RunError(f"{_LOST}\n    {str(error).splitlines()[0][:300]}") from None
            raise
        finally:
            self._over.set()
            self._children += take_child_processes(trainer)
            for child in self._children:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(seconds_to_wait)
                child.kill()
                child.wait()
            if threading.current_thread() is threading.main_thread():
                for number, handler in handlers.items():
                    signal.signal(number, handler)

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._children += take_child_processes(trainer)
        if trainer.world_size > 1:
            threading.Thread(target=self._watch, args=(os.getppid(), trainer.local_rank > 0), daemon=True).start()

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._catch_signals()  # Lightning has just put its own handler in place
        starting_point = (self._identity, trainer.global_step)
        if not trainer.strategy.reduce_boolean_decision(trainer.strategy.broadcast(starting_point) == starting_point):
            raise RunError(
                "The processes of this run see different configs, code, tables or checkpoints. All nodes must share "
                "your files and the run folder, and no file may change while the processes start."
            )

    @override
    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        history, timers = train_loss_of(trainer).history, callbacks_of(trainer, Timer)
        if history.cause is None and trainer.should_stop and not any((t.time_remaining() or 0) < 0 for t in timers):
            history.end("callback")

    def _catch_signals(self) -> None:
        def interrupt(number: int, frame: FrameType | None) -> None:
            if not (self._interrupted or self._over.is_set()):
                self._interrupted = True
                raise Interrupted(number)

        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, interrupt)
            if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
                signal.signal(signal.SIGINT, interrupt)

    def _watch(self, parent: int, follows_parent: bool) -> None:
        """End this process if another is gone and the backend has not said so: NCCL waits for its timeout."""
        while not self._over.wait(1):
            if any(child.poll() for child in self._children) or (follows_parent and os.getppid() != parent):
                time.sleep(_SECONDS_TO_NOTICE)
                if not self._over.is_set():
                    print(f"gotu: error: {_LOST}", file=sys.stderr, flush=True)
                    for child in self._children:
                        child.kill()
                    os._exit(1)
