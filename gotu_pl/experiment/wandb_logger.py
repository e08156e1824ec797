"""A run's copy in Weights & Biases: online with credentials, otherwise offline, and never at the run's expense."""

import json
import os
import queue
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from gotu_pl.runs.metrics_file import Row

# Counted from the client's start, so a run that is longer than this does not wait at all for a silent server.
_SECONDS_TO_OPEN_ONLINE = 20
_SECONDS_TO_OPEN_OFFLINE = 60
_SECONDS_TO_FINISH = 45
_MOST_TERMS = 100  # W&B makes a column of each


@dataclass
class WandbOptions:
    """Weights & Biases.

    Args:
        mode: `auto` is what WANDB_MODE says, or else online with credentials and offline without. `online` also
            falls back to offline, and says so.
        project: The W&B project.
        entity: The W&B team or user. Null is the account's default.
    """

    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: str = "gotu"
    entity: str | None = None


class _Client:
    """One process of `wandb_process`. Threads feed and read it, so that a full pipe holds up nobody."""

    def __init__(self, messages: Sequence[Mapping[str, Any]], log: Path, on_open: Callable[[Any], None]) -> None:
        self.answer: dict[str, str] | None = None
        self._queue: queue.SimpleQueue[Mapping[str, Any] | None] = queue.SimpleQueue()
        patience = _SECONDS_TO_OPEN_OFFLINE if messages[0]["mode"] == "offline" else _SECONDS_TO_OPEN_ONLINE
        self._deadline, self._on_open = time.monotonic() + patience, on_open
        environment = {"WANDB_ERROR_REPORTING": "false", **os.environ}
        for name in ("WANDB_MODE", "WANDB_SERVICE"):
            environment.pop(name, None)
        with log.open("a") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("wandb_process.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                env=environment,
                start_new_session=True,  # Ctrl-C must not reach it before it has the summary
            )
        for message in messages:
            self.send(message)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        threading.Thread(target=self._feed, daemon=True).start()

    def send(self, message: Mapping[str, Any]) -> None:
        self._queue.put(message)

    def close(self) -> bool:
        """Wait for the process for a bounded time, and say whether it did all its work."""
        self._queue.put(None)
        try:
            self._reader.join(max(0.0, self._deadline - time.monotonic()))
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_FINISH if self.answer else 0)
        finally:
            self._process.kill()
        return self._process.wait() == 0 and self.answer is not None

    def _feed(self) -> None:
        assert self._process.stdin is not None
        with suppress(OSError), self._process.stdin as pipe:
            while (message := self._queue.get()) is not None:
                print(json.dumps(message), file=pipe, flush=True)

    def _read(self) -> None:
        assert self._process.stdout is not None
        with suppress(ValueError), self._process.stdout as pipe:
            self.answer = json.loads(pipe.readline())
            self._on_open(self.answer)


class WandbRun:
    """Passes a run's config, rows, figures and summary to W&B. If that fails online, it is done again offline.

    Args:
        options: The config's `wandb` section.
        folder: The run folder, which gets W&B's files.
        run_id: The same for every attempt at this run.
        config: The complete config.
        say: Prints a line.
    """

    def __init__(
        self, options: WandbOptions, folder: Path, run_id: str, config: Mapping[str, Any], say: Callable[[str], None]
    ) -> None:
        from_environment = {"dryrun": "offline", "offline": "offline", "disabled": "disabled"}
        self._mode = options.mode
        self._start = {
            "mode": from_environment.get(os.environ.get("WANDB_MODE", ""), "auto")
            if self._mode == "auto"
            else self._mode,
            "project": options.project,
            "entity": options.entity,
            "id": run_id,
            "name": folder.resolve().name,
            "dir": str(folder.resolve()),
            "config": config,
        }
        self._folder, self._log, self._say = folder, folder / "wandb" / "client.log", say
        self._messages: list[Mapping[str, Any]] = []
        self._client = None if self._start["mode"] == "disabled" else self._launch(self._start)

    def log(self, row: Row) -> None:
        """Pass on a row of metrics.csv."""
        self._send({"row": row})

    def finish(self, summary: Mapping[str, Any], figures: Sequence[Path], exit_code: int) -> str | None:
        """End the W&B run, and return a line that says where it is; None if W&B is disabled."""
        if self._start["mode"] == "disabled":
            return None
        files = {path.stem: str(path.resolve()) for path in figures}
        if len(summary.get("interpolator") or {}) > _MOST_TERMS:
            summary = {**summary, "interpolator": "See summary.json."}
        self._send({"summary": summary, "figures": files, "exit_code": exit_code})
        client, remark = self._client, ", as there are no credentials" if self._mode == "online" else ""
        done = client is not None and client.close()
        if not done and self._start["mode"] != "offline":
            client, remark = self._launch({**self._start, "mode": "offline"}), f", as online failed (see {self._log})"
            done = client is not None and client.close()
        if not done or client is None or client.answer is None:
            return f"W&B failed (see {self._log}). The run folder is complete without it."
        if "url" in client.answer:
            return f"W&B: {client.answer['url']}"
        saved = self._folder / "wandb" / Path(client.answer["folder"]).name
        return f"W&B ran offline{remark}. To upload: wandb sync {shlex.quote(str(saved))}"

    def _launch(self, start: Mapping[str, Any]) -> _Client | None:
        try:
            self._log.parent.mkdir(exist_ok=True)
            return _Client([start, *self._messages], self._log, self._opened)
        except OSError:
            return None

    def _opened(self, answer: Mapping[str, str]) -> None:
        if "url" in answer:
            self._say(f"W&B: {answer['url']}")

    def _send(self, message: Mapping[str, Any]) -> None:
        if self._start["mode"] != "disabled":
            self._messages.append(message)
        if self._client is not None:
            self._client.send(message)
