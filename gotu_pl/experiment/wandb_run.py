"""A run in Weights & Biases, through Lightning's logger: it never prompts, and never costs the run."""

import os
import sys
import time
import traceback
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from functools import partial
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger, WandbLogger

from gotu_pl.config.wandb_options import WandbOptions
from gotu_pl.experiment.metrics_logger import is_number
from gotu_pl.experiment.wandb_copy import SECONDS_FOR_AN_ANSWER, Received, WandbCopy
from gotu_pl.experiment.wandb_summary import reference_rows, short_summary, summary_tables
from gotu_pl.lightning_internals import init_arguments, metric_prefix
from gotu_pl.runs.metrics_file import Row

_LONGEST_JOB_TYPE = 64  # W&B refuses more
_SECONDS_BEFORE_ASKING = (0, 1, 2)  # a server may take a moment to show what it has accepted
_MODES = {"dryrun": "offline", "offline": "offline", "disabled": "disabled"}
# These slow a short run down, and probe the machine's network.
NO_PROBES = ("disable_git", "disable_code", "x_disable_meta", "x_disable_stats", "x_disable_machine_info")
_SETTINGS: dict[str, Any] = {
    "init_timeout": SECONDS_FOR_AN_ANSWER,
    "finish_timeout": 45,
    "finish_timeout_raises": True,
    "silent": True,
    "console": "off",
    "x_save_requirements": False,
    **dict.fromkeys(NO_PROBES, True),
}


def is_agents_trial() -> bool:
    """Whether `wandb agent` has started this command, and judges it by what it logs."""
    return "WANDB_SWEEP_ID" in os.environ


class WandbRun:
    """Opens a W&B run, online or else offline, sends the rows that the server lacks, and asks whether they arrived.

    Args:
        options: The config's `wandb` section.
        copy: The record of the folder's W&B run.
        study: The `name` of the study that the run belongs to, and its `label` there; or nothing.
        loggers: The user's loggers. A WandbLogger among them takes the place of ours and of the options.
    """

    def __init__(
        self, options: WandbOptions, copy: WandbCopy, study: Mapping[str, Any], loggers: Sequence[Logger] = ()
    ) -> None:
        entity, project = options.place()
        folder = copy.folder.path.resolve()
        given = [logger for logger in loggers if isinstance(logger, WandbLogger)]
        default = WandbLogger(folder.name, folder, project=project, entity=entity, mode=options.mode)
        self._logger, self._user_loggers, self._copy = given[0] if given else default, loggers, copy
        self._send = partial(self._attempt, self._logger.log_metrics)  # before `trainer_loggers` reroutes it
        self._arguments = arguments = init_arguments(self._logger)
        # A sweep's agent has made the run already, and waits for that one.
        run_id = os.environ.get("WANDB_RUN_ID", copy.key) if is_agents_trial() else copy.key
        config = {"study": study} if study else None
        defaults = {"id": run_id, "group": study.get("name"), "job_type": _job_type(study), "config": config}
        arguments.update({key: value for key, value in defaults.items() if arguments.get(key) is None})
        self._asked = arguments.get("mode") or "auto"
        self._mode = _MODES.get(os.environ.get("WANDB_MODE", ""), "auto") if self._asked == "auto" else self._asked
        self._log = copy.folder.path / "wandb" / "client.log"
        self._run: Any = None
        self._sent = Received()  # by this attempt and by earlier ones
        self._is_callers_run = self._failed = False
        self._why_offline = self._caveat = ""

    def start(self, step: float = -1) -> str | None:
        """Open the run, whose folder has the rows up to this step. Returns a line with its address if it is online."""
        if self._copy.record:
            self._copy.update(confirmed=False)
        # Code that calls `wandb.log` needs a run, if only a disabled one. Other code is spared the import.
        if self._mode == "disabled" and self._logger not in self._user_loggers and "wandb" not in sys.modules:
            return None
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        self._is_callers_run = wandb.run is not None
        if self._is_callers_run and self._mode == "disabled":
            return None
        if self._mode in ("auto", "online"):
            with self._catching_failure():
                if self._is_callers_run or wandb.login(prompt=False, verify=False):
                    self._open("online")
                elif self._asked == "online":
                    self._why_offline = ", as there are no credentials"
            if self._failed:
                self._restart_client()
                self._failed, self._why_offline = False, f", as online failed (see {self._log})"
        if self._run is None and self._mode != "disabled":
            with self._catching_failure():
                self._open("offline")
        if self._run is None:
            self._arguments.clear()  # one of them may be what W&B refuses
            self._open("disabled")
        if self._run.disabled:
            return None
        if not self._is_callers_run:
            with self._catching_failure():
                self._find_where_the_server_is(step)
        return None if self._run.offline else f"W&B: {self._run.url}"

    def trainer_loggers(self, metrics_logger: Logger) -> list[Logger]:
        """A Trainer's loggers. W&B's passes numbers to that of metrics.csv, whose rows come back to `log_row`."""
        if self._run is None:
            return [*self._user_loggers, metrics_logger]

        def log_metrics(metrics: Mapping[str, Any], step: int | None = None) -> None:
            metrics_logger.log_metrics(dict(metrics), step)
            if media := {name: value for name, value in metrics.items() if not is_number(value)}:
                self._send(media, step)

        log_hyperparams = partial(self._attempt, self._logger.log_hyperparams)
        vars(self._logger).update(log_metrics=log_metrics, log_hyperparams=log_hyperparams)
        return list(dict.fromkeys([*self._user_loggers, self._logger]))

    def log_row(self, row: Row) -> None:
        """Send a row of metrics.csv, unless the server has it."""
        if self._run is not None and self._sent.lacks(row):
            self._send(row, int(row["step"]))
            self._sent = Received(last_step=row["step"])

    def finish(
        self,
        summary: Mapping[str, Any],
        exit_code: int,
        figures: Iterable[Path],
        tables: Mapping[str, Any] | None = None,
    ) -> str | None:
        """Send the rest and end the W&B run. Returns a line that says what has arrived; None if W&B is disabled."""
        if (run := self._run) is None:
            return None
        if run.disabled:
            run.finish()
            return f"W&B failed (see {self._log}). The folder is complete without it." if self._failed else None
        is_offline, address, settings, confirmed = run.offline, run.settings.run_url, run.settings, False
        with self._catching_failure():
            self._send_rest(summary, figures, tables or summary_tables(summary))
        if not self._is_callers_run:
            with self._catching_failure():
                try:
                    last_line = run.step - 1
                finally:
                    run.finish(exit_code)
                confirmed = not (is_offline or self._failed) and self._has_arrived(settings, last_line)
                self._copy.update(confirmed=confirmed, cut_off=self._failed)
        if self._failed:
            self._restart_client()
            return f"W&B failed (see {self._log}), and may lack rows. The folder is complete. {self._copy.upload_hint}"
        if self._is_callers_run:
            return "W&B: the rows went to the run that you have opened. Their delivery is not confirmed."
        if is_offline:
            return f"W&B ran offline{self._why_offline}. {self._copy.upload_hint}"
        if not confirmed:
            return f"W&B has not received every row. The folder is complete. {self._copy.upload_hint}"
        return f"W&B has every row: {address}{self._caveat}"

    def _open(self, mode: str) -> None:
        import wandb

        settings = wandb.Settings(**_SETTINGS)
        if (given := self._arguments.get("settings")) is not None:
            settings.update_from_settings(wandb.Settings(**given) if isinstance(given, Mapping) else given)
        resume = self._arguments.get("resume") if mode == "online" else None
        self._arguments.update(mode=mode, settings=settings, resume=resume)
        self._run = self._logger.experiment

    def _find_where_the_server_is(self, step: float) -> None:
        run, copy = self._run, self._copy
        has_our_rows = run.resumed and run.id in (copy.key, copy.run_id)  # a user's own id may hold another run's
        names = {name: getattr(run, name) or None for name in ("id", "entity", "project", "name", "group", "job_type")}
        files = os.path.relpath(run.settings.root_dir, copy.folder.path.resolve())
        copy.update(**names, files=files, prefix=metric_prefix(self._logger), cut_off=not run.offline)
        self._sent = copy.ask_server(run.settings) if has_our_rows else Received()
        if (last := self._sent.last_step) > step:
            self._caveat = f" (steps {step + 1:,} to {last:,} are from an earlier attempt: W&B cannot replace rows)"

    def _send_rest(self, summary: Mapping[str, Any], figures: Iterable[Path], tables: Mapping[str, Any]) -> None:
        """The last row goes last. A server that ends with it has all else, and shows where a resumed run goes on."""
        import wandb

        rows = self._copy.folder.metrics.read()
        for row in rows[:-1]:
            self.log_row(row)
        for step, levels in reference_rows(summary):
            self._send(levels, step)
        try:
            images = {f"figures/{path.stem}": wandb.Image(str(path)) for path in figures if path.exists()}
            if media := images | {f"tables/{name}": wandb.Table(**table) for name, table in tables.items()}:
                self._run.log(media)
        finally:  # a server may refuse tables, and yet take rows
            for row in rows[-1:]:
                self.log_row(row)
            self._run.summary.update(short_summary(summary))

    def _has_arrived(self, settings: Any, last_line: int) -> bool:
        """W&B's client ends without an error when the server refuses its rows, so only the server can tell."""
        for seconds in _SECONDS_BEFORE_ASKING:
            time.sleep(seconds)
            if self._copy.ask_server(settings).last_line >= last_line:
                return True
        return False

    def _attempt(self, log: Callable[..., None], *arguments: Any, **options: Any) -> None:
        """Log something. Nothing is logged after a failure, which would otherwise leave a gap."""
        try:
            if not self._failed:
                log(*arguments, **options)
        except Exception:
            with self._catching_failure():  # which opens a file, and so is too slow for each row
                raise

    def _restart_client(self) -> None:
        """After a failure, W&B still holds the run's id, and would hand the run to the next logger of this process."""
        import wandb

        if not self._is_callers_run:
            with self._catching_failure(), suppress(SystemExit):
                wandb.run = None
                wandb.teardown()

    @contextmanager
    def _catching_failure(self) -> Iterator[None]:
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
