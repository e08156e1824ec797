"""A run's copy in Weights & Biases, through Lightning's logger: it never prompts, and never costs the run."""

import os
import shlex
import sys
import traceback
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger, WandbLogger
from typing_extensions import override

from gotu_pl.config.wandb_options import WandbOptions
from gotu_pl.experiment.metrics_logger import is_number
from gotu_pl.lightning_internals import init_arguments
from gotu_pl.runs.by_length import length_table
from gotu_pl.runs.metrics_file import Row
from gotu_pl.runs.references import reference_rows

_LONGEST_JOB_TYPE = 64  # W&B refuses more
_MOST_TERMS = 100  # W&B makes a column of each
_MODES = {"dryrun": "offline", "offline": "offline", "disabled": "disabled"}
_SETTINGS: dict[str, Any] = {
    "init_timeout": 20,
    "finish_timeout": 45,
    "finish_timeout_raises": True,
    "silent": True,
    "console": "off",
    # These slow a short run down, and probe the machine's network.
    **dict.fromkeys(["disable_git", "disable_code", "x_disable_meta", "x_disable_stats"], True),
    "x_disable_machine_info": True,
    "x_save_requirements": False,
}


def is_agents_trial() -> bool:
    """Whether `wandb agent` has started this command, and judges it by what it logs."""
    return "WANDB_SWEEP_ID" in os.environ


class _RowsLogger(WandbLogger):
    """Passes numbers to the logger of metrics.csv, whose finished rows W&B then gets, so that the two agree."""

    rows: Logger

    @override
    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        self.rows.log_metrics(dict(metrics), step)
        if media := {name: value for name, value in metrics.items() if not is_number(value)}:
            super().log_metrics(media, step)


class WandbRun:
    """Opens a W&B run, online if that works and otherwise offline, and ends it with the figures and the summary.

    Args:
        options: The config's `wandb` section.
        folder: The run folder, which gets W&B's files.
        run_id: The same for every attempt at this run.
        study: The `name` of the study that the run belongs to, and its `label` there; or nothing.
        theirs: A WandbLogger of the user's, which takes the place of ours and of the options.
    """

    def __init__(
        self,
        options: WandbOptions,
        folder: Path,
        run_id: str,
        study: Mapping[str, Any],
        theirs: WandbLogger | None = None,
    ) -> None:
        entity, project = options.place()
        place = folder.resolve()
        self._logger = theirs or _RowsLogger(place.name, place, project=project, entity=entity, mode=options.mode)
        self._arguments = arguments = init_arguments(self._logger)
        # A sweep's agent has made the run already, and waits for that one.
        run_id = os.environ.get("WANDB_RUN_ID", run_id) if is_agents_trial() else run_id
        config = {"study": study} if study else None
        ours = {"id": run_id, "group": study.get("name"), "job_type": _job_type(study), "config": config}
        arguments.update({key: value for key, value in ours.items() if arguments.get(key) is None})
        self._asked = arguments.get("mode") or "auto"
        self._mode = _MODES.get(os.environ.get("WANDB_MODE", ""), "auto") if self._asked == "auto" else self._asked
        self._log = folder / "wandb" / "client.log"
        self._run: Any = None
        self._is_borrowed = self._failed = False
        self._remark = ""

    def start(self) -> str | None:
        """Open the run, and return a line with its address if it is online."""
        # Code that calls `wandb.log` needs a run, if only a disabled one. Other code is spared the import.
        if self._mode == "disabled" and isinstance(self._logger, _RowsLogger) and "wandb" not in sys.modules:
            return None
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        self._is_borrowed = wandb.run is not None
        if self._is_borrowed and self._mode == "disabled":
            return None
        if self._mode in ("auto", "online"):
            with self._guarded():
                if self._is_borrowed or wandb.login(prompt=False, verify=False):
                    self._open("online")
                elif self._asked == "online":
                    self._remark = ", as there are no credentials"
            if self._failed:
                self._restart_client()
                self._failed, self._remark = False, f", as online failed (see {self._log})"
        if self._run is None and self._mode != "disabled":
            with self._guarded():
                self._open("offline")
        if self._run is None:
            self._arguments.clear()  # one of them may be what W&B refuses
            self._open("disabled")
        return None if self._mode == "disabled" or self._failed or self._run.offline else f"W&B: {self._run.url}"

    def among(self, loggers: Sequence[Logger], rows: Logger) -> list[Logger]:
        """All of a Trainer's loggers, given the user's and that of metrics.csv."""
        if self._run is None:
            return [*loggers, rows]
        for name in ("log_hyperparams", "log_metrics")[: 1 if isinstance(self._logger, _RowsLogger) else 2]:
            setattr(self._logger, name, self._harmless(getattr(self._logger, name)))
        if not isinstance(self._logger, _RowsLogger):
            return [*loggers, rows]
        self._logger.rows = rows
        return [*loggers, self._logger]

    def catch_up(self, rows: Sequence[Row]) -> None:
        """Pass on the rows of earlier attempts, unless the server has them."""
        for row in rows if self._run is not None and not self._run.resumed else ():
            self._harmless(WandbLogger.log_metrics)(self._logger, row, int(row["step"]))

    def log_row(self, row: Row) -> None:
        """Pass on a row of metrics.csv. A logger of the user's gets its values from Lightning."""
        if self._run is not None and isinstance(self._logger, _RowsLogger):
            self._harmless(WandbLogger.log_metrics)(self._logger, row, int(row["step"]))

    def finish(
        self,
        summary: Mapping[str, Any],
        figures: Sequence[Path],
        exit_code: int,
        tables: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> str | None:
        """End the W&B run, and return a line that says where it is; None if W&B is disabled.

        Each of the `tables` has `columns` and `data`.
        """
        if (run := self._run) is None:
            return None
        import wandb

        if run.disabled:
            run.finish()
            return f"W&B failed (see {self._log}). The folder is complete without it." if self._failed else None
        if summary.get("by_length"):
            tables = {**(tables or {}), "by_length": length_table(summary["by_length"])}
        for name in ("interpolator", "by_length"):
            if len(summary.get(name) or {}) > _MOST_TERMS:
                summary = {**summary, name: "See summary.json."}
        saved = Path(run.settings.sync_dir)
        upload = f"wandb sync {shlex.quote(str(_shortest(saved)))}"
        line = f"W&B ran offline{self._remark}. To upload: {upload}" if run.offline else f"W&B: {run.url}"
        for row in reference_rows(summary):
            self._harmless(WandbLogger.log_metrics)(self._logger, row, int(row["step"]))
        with self._guarded():
            media: dict[str, Any] = {f"figures/{path.stem}": wandb.Image(str(path)) for path in figures}
            if media := media | {f"tables/{name}": wandb.Table(**table) for name, table in (tables or {}).items()}:
                run.log(media)
            run.summary.update(dict(summary))
        if not self._is_borrowed:
            with self._guarded():
                run.finish(exit_code)
        if not self._failed:
            return line
        self._restart_client()
        return f"W&B failed (see {self._log}). The folder is complete without it. To upload what it has: {upload}"

    def _open(self, mode: str) -> None:
        import wandb

        settings = wandb.Settings(**_SETTINGS)
        if (given := self._arguments.get("settings")) is not None:
            settings.update_from_settings(wandb.Settings(**given) if isinstance(given, Mapping) else given)
        resume = self._arguments.get("resume") if mode == "online" else None
        self._arguments.update(mode=mode, settings=settings, resume=resume)
        self._run = self._logger.experiment

    def _restart_client(self) -> None:
        """After a failure, W&B still holds the run's id, and would hand the run to the next logger of this process."""
        import wandb

        if not self._is_borrowed:
            with self._guarded(), suppress(SystemExit):
                wandb.run = None
                wandb.teardown()

    def _harmless(self, method: Callable[..., None]) -> Callable[..., None]:
        def call(*args: Any, **kwargs: Any) -> None:
            if not self._failed:
                try:
                    method(*args, **kwargs)
                except Exception:
                    with self._guarded():
                        raise

        return call

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """What W&B prints goes to its log, and so does its failure."""
        self._log.parent.mkdir(exist_ok=True)
        with self._log.open("a", encoding="utf-8") as log, redirect_stderr(log):
            try:
                yield
            except Exception:
                self._failed = True
                traceback.print_exc()


def _job_type(study: Mapping[str, Any]) -> str | None:
    label = study.get("label") or None
    if label is None or len(label) <= _LONGEST_JOB_TYPE:
        return label
    return f"{label[: _LONGEST_JOB_TYPE - 9]} {zlib.crc32(label.encode()):08x}"


def _shortest(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
