"""One `gotu fit`: check everything, then take the folder, train, and write the results."""

import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import yaml
from lightning import Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.utilities.exceptions import SIGTERMException

from gotu_pl.callbacks.base import TaskCallback
from gotu_pl.errors import InputError
from gotu_pl.experiment.checkpointing import Checkpointer, check_checkpoint
from gotu_pl.experiment.cli import GotuCLI
from gotu_pl.experiment.framework_errors import as_input_error
from gotu_pl.experiment.identity import BUDGET, Identity
from gotu_pl.experiment.metrics_logger import MetricsLogger
from gotu_pl.experiment.progress import Progress
from gotu_pl.experiment.summary import print_summary, summarize, symmetry_lines
from gotu_pl.experiment.wandb_logger import WandbRun
from gotu_pl.runs.figures import draw_figures
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.tables import terminal


class Training:
    """The run that a parsed command describes.

    With several processes, each makes one of these; only the first writes and prints.

    Args:
        cli: The parsed command.
        started: When the command began, by `time.perf_counter`.
    """

    def __init__(self, cli: GotuCLI, started: float) -> None:
        self.cli, self.console = cli, terminal()
        self.identity = Identity.of(cli.stored, cli.defaults)
        self.folder = RunFolder(Path(cli.config.run_dir or self.identity.folder(cli.name)).expanduser())
        self.budget = {key: cli.stored["trainer"][key] for key in BUDGET}
        self.logger = MetricsLogger(self.folder)
        self.checkpointer = Checkpointer(self.folder.checkpoint, str(self.identity), self.logger, started)
        self.trainer = self._make_trainer()
        self.console.quiet = not self.trainer.is_global_zero

    def run(self) -> int:
        """Train, resume, or reprint a finished run. Returns the exit code."""
        self.folder.check_owner(str(self.identity))
        if (summary := self._finished()) is not None:
            self.console.print("This run has already finished. --fresh starts it over.")
            print_summary(self.console, summary, self.folder)
            return _exit_code(summary)
        self._check_everything()
        checkpoint, step = self._starting_point()
        if not self.trainer.is_global_zero:
            return self._fit(checkpoint)[1]
        with self.folder.locked():
            self.folder.check_owner(str(self.identity))
            return self._run_and_write(checkpoint, step)

    def _run_and_write(self, checkpoint: Path | None, step: int) -> int:
        cli, folder = self.cli, self.folder
        config = yaml.safe_dump(cli.stored, sort_keys=False, allow_unicode=True)
        run_id = folder.begin(str(self.identity), self.budget, config, self.identity.sources, fresh=cli.config.fresh)
        self._introduce(step)
        wandb = WandbRun(cli.config_init.wandb, folder.path, run_id, cli.stored, self.console.print)
        summary: dict[str, Any] = {}
        figures, exit_code = [], 1
        try:
            self.logger.open(step, wandb.log)
            summary, exit_code = self._fit(checkpoint)
            self.logger.flush()
            figures = draw_figures(folder, summary)
            summary["seconds"] = self.checkpointer.seconds
            folder.write_summary(summary)
            print_summary(self.console, summary, folder)
        finally:
            if line := wandb.finish(summary, figures, exit_code):
                self.console.print(line)
        return exit_code

    def _fit(self, checkpoint: Path | None) -> tuple[dict[str, Any], int]:
        try:
            with _keeping_ctrl_c():
                self.trainer.fit(self.cli.model, self.cli.datamodule, ckpt_path=checkpoint, weights_only=True)
                summary = summarize(self.trainer, self.checkpointer.seconds)
        except (KeyboardInterrupt, SIGTERMException) as stop:
            exit_code = 130 if isinstance(stop, KeyboardInterrupt) else 143
            return summarize(self.trainer, self.checkpointer.seconds, interrupted=True), exit_code
        return summary, _exit_code(summary)

    def _make_trainer(self) -> Trainer:
        arguments = self.cli.trainer_arguments()
        theirs = _as_list(arguments["callbacks"])
        callbacks = [*self.cli.callbacks, *theirs]
        if arguments["enable_progress_bar"] is not False and not any(isinstance(each, ProgressBar) for each in theirs):
            callbacks.append(Progress(self.console))
        if arguments["enable_checkpointing"] is not False:
            callbacks.append(self.checkpointer)
        for key in ("fast_dev_run", "barebones"):
            if arguments[key]:
                raise InputError(f"trainer.{key} turns off the run folder. For a short trial, set trainer.max_steps.")
        if arguments["limit_train_batches"] == 0:
            raise InputError("trainer.limit_train_batches is 0, which leaves nothing to train on.")
        ours = {
            "callbacks": callbacks,
            "logger": [self.logger, *_as_list(arguments["logger"])],
            "default_root_dir": arguments["default_root_dir"] or self.folder.path,
        }
        with as_input_error("trainer: ", also=(ValueError, TypeError, RuntimeError)):
            return Trainer(**{**arguments, **ours})

    def _finished(self) -> dict[str, Any] | None:
        """The summary of a run that there is nothing to add to."""
        if self.cli.config.fresh or self.cli.config.ckpt_path:
            return None
        summary, record = self.folder.summary(), self.folder.record()
        if summary is None or record is None or summary["status"] == "interrupted":
            return None
        limits = {"epochs": self.budget["max_epochs"], "steps": self.budget["max_steps"]}
        room = all(limit in (None, -1) or summary[unit] < limit for unit, limit in limits.items())
        return None if summary["status"] == "out_of_budget" and room and record["budget"] != self.budget else summary

    def _check_everything(self) -> None:
        """Meet every error that the input can cause now, while there is no folder yet."""
        data, model = self.cli.datamodule, self.cli.model
        points, _ = data.sample
        data.evaluation_set  # noqa: B018
        for callback in self.trainer.callbacks:  # type: ignore[attr-defined]
            if isinstance(callback, TaskCallback):
                callback.prepare(data)
        model.prepare(data)
        with torch.no_grad():
            model.eval()(points[[0, -1, 0]].to(model.dtype))
            model.train()
        with as_input_error("optimizer or lr_scheduler: ", also=(ValueError, TypeError, KeyError, RuntimeError)):
            model.configure_optimizers()

    def _starting_point(self) -> tuple[Path | None, int]:
        """The checkpoint to go on from and its step, or None and -1."""
        config = self.cli.config
        if config.fresh and config.ckpt_path:
            raise InputError("Give --fresh or --ckpt_path, not both.")
        if config.fresh or not (config.ckpt_path or self.folder.checkpoint.exists()):
            return None, -1
        path = Path(config.ckpt_path or self.folder.checkpoint)
        return path, check_checkpoint(path, str(self.identity), self.trainer)

    def _introduce(self, step: int) -> None:
        data, model = self.cli.datamodule, self.cli.model
        task, size = data.task, sum(parameter.numel() for parameter in model.parameters())
        target, seen = (text if len(text) <= 60 else f"{text[:57]}..." for text in (task.target.text, str(task.seen)))
        self.console.print(f"Target {target} on {task.domain}; seen: {seen}.")
        self.console.print(f"{type(model).__name__} with {size:,} parameters, on {self.trainer.strategy.root_device}.")
        for line in symmetry_lines(model.symmetry_report):
            self.console.print(line)
        self.console.print(f"Resuming from step {step:,}.\n" if step >= 0 else "")


@contextmanager
def _keeping_ctrl_c() -> Iterator[None]:
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit as stop:
        # Lightning answers Ctrl-C by ignoring further ones and exiting with 1.
        if isinstance(stop.__context__, KeyboardInterrupt):
            signal.signal(signal.SIGINT, handler)
            raise stop.__context__ from None
        raise


def _as_list(value: Any) -> list[Any]:
    return [] if value is None or isinstance(value, bool) else value if isinstance(value, list) else [value]


def _exit_code(summary: Mapping[str, Any]) -> int:
    return 1 if summary["status"] == "diverged" else 0
