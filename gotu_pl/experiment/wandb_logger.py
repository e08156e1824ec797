"""A run's copy in Weights & Biases: online with credentials, otherwise offline, and never at the run's expense."""

import os
import shlex
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from gotu_pl.experiment.wandb_client import Client, Message
from gotu_pl.runs.metrics_file import Row

_LONGEST_JOB_TYPE = 64  # W&B refuses more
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


def _within_limit(job_type: str) -> str:
    if len(job_type) <= _LONGEST_JOB_TYPE:
        return job_type
    return f"{job_type[: _LONGEST_JOB_TYPE - 9]} {zlib.crc32(job_type.encode()):08x}"


class WandbRun:
    """Passes a run's config, rows, figures and summary to W&B. If that fails online, it is done again offline.

    Args:
        options: The config's `wandb` section.
        folder: The run folder, which gets W&B's files.
        run_id: The same for every attempt at this run.
        config: The complete config.
        say: Prints a line.
        group: The study that the run belongs to.
        job_type: Its place in that study.
    """

    def __init__(
        self,
        options: WandbOptions,
        folder: Path,
        run_id: str,
        config: Mapping[str, Any],
        say: Callable[[str], None],
        group: str | None = None,
        job_type: str | None = None,
    ) -> None:
        from_environment = {"dryrun": "offline", "offline": "offline", "disabled": "disabled"}
        self._mode = options.mode
        self._start = {
            "mode": from_environment.get(os.environ.get("WANDB_MODE", ""), "auto")
            if self._mode == "auto"
            else self._mode,
            "project": options.project,
            "entity": options.entity,
            # A sweep's agent has made the run already, and waits for that one.
            "id": os.environ.get("WANDB_RUN_ID", run_id) if "WANDB_SWEEP_ID" in os.environ else run_id,
            "name": folder.resolve().name,
            "dir": str(folder.resolve()),
            "config": config,
            "group": group,
            "job_type": job_type and _within_limit(job_type),
        }
        self._folder, self._log, self._say = folder, folder / "wandb" / "client.log", say
        self._messages: list[Message] = []
        self._client = None if self._start["mode"] == "disabled" else self._launch(self._start)

    def log(self, row: Row) -> None:
        """Pass on a row of metrics.csv."""
        self._send({"row": row})

    def finish(
        self,
        summary: Mapping[str, Any],
        figures: Sequence[Path],
        exit_code: int,
        tables: Mapping[str, Message] | None = None,
    ) -> str | None:
        """End the W&B run, and return a line that says where it is; None if W&B is disabled.

        Each of the `tables` has `columns` and `data`.
        """
        if self._start["mode"] == "disabled":
            return None
        files = {path.stem: str(path.resolve()) for path in figures}
        if len(summary.get("interpolator") or {}) > _MOST_TERMS:
            summary = {**summary, "interpolator": "See summary.json."}
        self._send({"summary": summary, "figures": files, "tables": tables or {}, "exit_code": exit_code})
        client, remark = self._client, ", as there are no credentials" if self._mode == "online" else ""
        answer = client.close() if client else None
        if answer is None and self._start["mode"] != "offline":
            client, remark = self._launch({**self._start, "mode": "offline"}), f", as online failed (see {self._log})"
            answer = client.close() if client else None
        if answer is None:
            return f"W&B failed (see {self._log}). The folder is complete without it."
        if "url" in answer:
            return f"W&B: {answer['url']}"
        saved = self._folder / "wandb" / Path(answer["folder"]).name
        return f"W&B ran offline{remark}. To upload: wandb sync {shlex.quote(str(saved))}"

    def _launch(self, start: Mapping[str, Any]) -> Client | None:
        try:
            self._log.parent.mkdir(exist_ok=True)
            return Client([start, *self._messages], self._log, self._opened)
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
