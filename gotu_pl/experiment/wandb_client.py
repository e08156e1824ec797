"""The near end of `wandb_process`: one W&B run's messages, and its answers within a bounded time."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

Message = Mapping[str, Any]

# Counted from the client's start, so a run that is longer than this does not wait at all for a silent server.
_SECONDS_TO_OPEN_ONLINE = 20
_SECONDS_TO_OPEN_OFFLINE = 60
_SECONDS_TO_FINISH = 45
_SECONDS_TO_EXIT = 5


class _Process:
    """Threads feed and read it, so that a full pipe holds up nobody."""

    def __init__(self) -> None:
        self.messages: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self.answers: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self.on_answer: Callable[[Message], None] = lambda _: None
        environment = {"WANDB_ERROR_REPORTING": "false", **os.environ}
        for name in ("WANDB_MODE", "WANDB_SERVICE"):
            environment.pop(name, None)
        self._popen = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("wandb_process.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # it opens each run's log itself
            text=True,
            env=environment,
            start_new_session=True,  # Ctrl-C must not reach it before it has the summary
        )
        for work in (self._feed, self._read):
            threading.Thread(target=work, daemon=True).start()

    def answer(self, patience: float) -> Message | None:
        try:
            return self.answers.get(timeout=max(0.0, patience))
        except queue.Empty:
            return None

    def end(self, patience: float) -> None:
        self.messages.put(None)
        try:
            with suppress(subprocess.TimeoutExpired):
                self._popen.wait(patience)
        finally:
            self._popen.kill()
        self._popen.wait()

    def _feed(self) -> None:
        assert self._popen.stdin is not None
        with suppress(OSError), self._popen.stdin as pipe:
            while (message := self.messages.get()) is not None:
                print(json.dumps(message), file=pipe, flush=True)

    def _read(self) -> None:
        assert self._popen.stdout is not None
        with suppress(ValueError), self._popen.stdout as pipe:
            for line in pipe:
                self.on_answer(answer := json.loads(line))
                self.answers.put(answer)
        self.answers.put(None)


class Client:
    """One W&B run.

    Args:
        messages: The start, and any that are already due.
        log: Where W&B's errors go.
        on_answer: Called with each answer as it comes, from another thread.
    """

    keep_processes = False
    """Whether a process serves the next run too, which spares that run the seconds of importing W&B."""
    _idle: "_Process | None" = None

    def __init__(self, messages: Sequence[Message], log: Path, on_answer: Callable[[Message], None]) -> None:
        start, *due = messages
        offline = start["mode"] == "offline"
        self._deadline = time.monotonic() + (_SECONDS_TO_OPEN_OFFLINE if offline else _SECONDS_TO_OPEN_ONLINE)
        self._process, Client._idle = Client._idle or _Process(), None
        self._process.on_answer = on_answer
        for message in [{**start, "log": str(log.resolve())}, *due]:
            self.send(message)

    def send(self, message: Message) -> None:
        """Pass on a message, without waiting."""
        self._process.messages.put(message)

    def close(self) -> Message | None:
        """Once the end is sent: the run's `url` or `folder`, or None if W&B did not do all its work in time."""
        done = None
        try:
            opened = self._process.answer(self._deadline - time.monotonic())
            done = opened and self._process.answer(_SECONDS_TO_FINISH)
        finally:
            if done and self.keep_processes:
                Client._idle = self._process
            else:
                self._process.end(_SECONDS_TO_EXIT if done else 0)
        return opened if done else None
