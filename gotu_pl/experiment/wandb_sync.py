"""Uploads from run folders, after the fact: what `gotu sync` and `gotu dashboard` share."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import yaml
from lightning.pytorch.loggers import WandbLogger

from gotu_pl.config.wandb_options import WandbOptions
from gotu_pl.errors import InputError, RunError
from gotu_pl.experiment.wandb_copy import WandbCopy
from gotu_pl.experiment.wandb_run import NO_PROBES, WandbRun

_RUNS_IN_A_REPLAY = 100
_REPLAY_SETTINGS = {**dict.fromkeys(NO_PROBES, "true"), "x_file_stream_retry_max": "3", "x_graphql_retry_max": "3"}


@contextmanager
def logged_in(command: str) -> Iterator[Any]:
    """W&B's settings, with the user's credentials. W&B's errors become ours."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb
    from wandb.sdk.lib.service.service_connection import WandbApiFailedError

    try:
        settings = wandb.setup(wandb.Settings(mode="online")).settings  # whatever WANDB_MODE says
        if not wandb.login(prompt=False, verify=False):
            raise InputError(f"{command} needs a W&B account: run `wandb login`, or set WANDB_API_KEY.")
        yield settings
    except (wandb.Error, WandbApiFailedError) as error:
        raise RunError(f"W&B: {str(error).rstrip('.')}. The runs on disk are as they were.") from None


def replay_offline_runs(copies: Sequence[WandbCopy], entity: str | None, project: str, settings: Any) -> None:
    """Point the copies at this project, and run `wandb sync` on the offline files of those that are new to it.

    Only those files have the media that a user's code logged. They start at step 0, so they cannot extend a history.
    """
    files = []
    for copy in copies:
        if (entity, project) != (copy.record.get("entity"), copy.record.get("project")):
            copy.update(entity=entity, project=project, confirmed=False)
        attempts = (copy.folder.path / copy.record.get("files", "")).glob(f"wandb/offline-run-*_*-{copy.run_id}*")
        if (attempt := max(attempts, default=None)) and copy.ask_server(settings).last_line < 0:
            files.append(str(attempt))
    command = [sys.executable, "-m", "wandb", "sync", "--no-skip-synced", f"--project={project}"]
    command += [f"--entity={entity}"] if entity else []
    environment = os.environ | {f"WANDB_{name.upper()}": value for name, value in _REPLAY_SETTINGS.items()}
    environment["WANDB_MODE"] = "online"
    for start in range(0, len(files), _RUNS_IN_A_REPLAY):
        batch = files[start : start + _RUNS_IN_A_REPLAY]
        # Its exit code is 0 even if the server refuses, so the callers ask the server.
        subprocess.run([*command, "--", *batch], stdin=subprocess.DEVNULL, env=environment)


def send_missing_rows(copy: WandbCopy, settings: Any) -> str:
    """Send what the server lacks of a run's folder, and return a line that says whether it has arrived."""
    folder = copy.folder
    rows, received = folder.metrics.read(), copy.ask_server(settings)
    has_every_row = not any(map(received.lacks, rows))
    copy.update(confirmed=has_every_row and not copy.record.get("cut_off"))
    if not copy.is_pending:
        return f"W&B has every row, in the run {copy.run_id} of the project {copy.record['project']}."
    config, summary = yaml.safe_load(folder.config.read_bytes()), folder.summary() or {}
    run = reopened(copy, config if config["trainer"]["enable_autolog_hparams"] else {})
    run.start(rows[-1]["step"] if rows else -1)
    has_failed = summary.get("status") in (None, "interrupted", "diverged")
    return run.finish(summary, int(has_failed), folder.figures.values()) or ""


def reopened(copy: WandbCopy, config: dict[str, Any] | None = None) -> WandbRun:
    """The copy's W&B run, online, under the names that it had."""
    names: dict[str, Any] = {key: copy.record.get(key) for key in ("entity", "project", "name", "group", "job_type")}
    folder, prefix = copy.folder.path.resolve(), copy.record.get("prefix", "")
    logger = WandbLogger(**names, id=copy.run_id, save_dir=folder, prefix=prefix, mode="online", config=config)
    return WandbRun(WandbOptions(), copy, {}, [logger])
