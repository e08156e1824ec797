"""One `gotu fit`: check everything, then take the folder, train, and write the results."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, ProgressBar
from torch.nn.parameter import is_lazy

from gotu_pl.callbacks.measure import Measure, measurement_of
from gotu_pl.callbacks.train_loss import TrainLoss
from gotu_pl.config.framework_errors import explaining_a_batch_of_one
from gotu_pl.config.identity import BUDGET, Identity
from gotu_pl.config.parser import GotuCLI
from gotu_pl.config.yaml_reader import as_yaml
from gotu_pl.errors import InputError, Interrupted, RunError
from gotu_pl.experiment.checkpointing import Checkpointer, check_budget, check_checkpoint
from gotu_pl.experiment.graphed.strategy import GraphedStrategy
from gotu_pl.experiment.init_from import InitFrom
from gotu_pl.experiment.metrics_logger import LearningRate, MetricsLogger
from gotu_pl.experiment.preflight import preflight
from gotu_pl.experiment.processes import Supervisor
from gotu_pl.experiment.progress import Progress
from gotu_pl.experiment.same_table import check_same_reading
from gotu_pl.experiment.start import network_at_start
from gotu_pl.experiment.summary import print_summary, summarize, symmetry_lines, task_line
from gotu_pl.experiment.trainers import as_list, make_trainer
from gotu_pl.experiment.unrecorded_code import check_unrecorded_code
from gotu_pl.experiment.wandb_copy import WandbCopy
from gotu_pl.experiment.wandb_run import WandbRun, is_agents_trial
from gotu_pl.measure.calling import on_device
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.summary.landscape import add_landscape
from gotu_pl.measure.summary.measured import add_rivals
from gotu_pl.measure.summary.summary import Summary
from gotu_pl.models.estimator import Estimator, model_class
from gotu_pl.models.memory import out_of_memory_as
from gotu_pl.runs.figures import draw_figures
from gotu_pl.runs.lock import locked
from gotu_pl.runs.terminal import terminal


class Training:
    """The run that a parsed command describes.

    With several processes, each makes one of these; only the first writes and prints.

    Args:
        cli: The parsed command.
        started: When the command began, by `time.perf_counter`.
        study: For W&B, the `name` of the study that the run is part of, and its `label` there.
    """

    def __init__(self, cli: GotuCLI, started: float, study: Mapping[str, Any] | None = None) -> None:
        self.cli, self.console, self._study = cli, terminal(), study or {}
        self.identity, self.folder = Identity.of(cli.stored, cli.defaults).placed(cli.config.run_dir, cli.name)
        self.budget = {key: cli.stored["trainer"][key] for key in BUDGET}
        self.logger = MetricsLogger(self.folder)
        self.checkpointer = Checkpointer(self.folder.checkpoint, self.identity, self.logger, started)
        self.supervisor = Supervisor(self.identity.name)
        self.trainer = self._make_trainer()
        self.console.quiet = not self.trainer.is_global_zero

    def run(self) -> int:
        """Train, resume, or reprint a finished run. Returns the exit code, which only the first process reports."""
        state_before = self.folder.state()
        self.folder.check_owner(str(self.identity))
        if not self.cli.config.fresh:
            check_unrecorded_code(self.identity, self.folder)
            check_same_reading(self.folder, self.cli)
        if (summary := self._finished()) is not None:
            self.console.print("This run has already finished. --fresh starts it over.")
            print_summary(self.console, summary, self.folder)
            if is_agents_trial() and self.trainer.is_global_zero:
                wandb = self._open_wandb(summary["steps"])  # the agent judges the trial by what it logs
                self._log_config()
                self._close_wandb(wandb, summary, _exit_code(summary))
            elif (copy := WandbCopy(self.folder.path)).is_pending:
                self.console.print(f"W&B has not confirmed every row. {copy.upload_hint}")
            return _exit_code(summary) if self.trainer.is_global_zero else 0
        preflight(self.trainer, self.cli.model, self.cli.datamodule)
        checkpoint, step = self._starting_point()
        if not self.trainer.is_global_zero:
            # Any other code would make torchrun end the first process while it writes the results.
            self._fit(checkpoint)
            return 0
        with locked(self.folder.path):
            if self.folder.state() != state_before:
                raise InputError(f"Another command has just changed {self.folder.path}. Run this one again.")
            return self._run_and_write(checkpoint, step)

    def _run_and_write(self, checkpoint: Path | None, step: int) -> int:
        cli, folder = self.cli, self.folder
        config = as_yaml(cli.written)
        identity = self.identity
        folder.begin(str(identity), self.budget, config, identity.sources, fresh=cli.config.fresh, alias=identity.name)
        self._introduce(step)
        wandb = self._open_wandb(step)
        summary: dict[str, Any] = {}
        exit_code = 1
        try:
            self._log_config()
            self.logger.open(self.trainer, step, wandb.log_row)
            results, exit_code = self._fit_and_summarize(checkpoint)
            self.logger.flush()
            draw_figures(folder, results.as_dict())
            results.set("seconds", self.checkpointer.seconds)
            summary = results.as_dict()
            folder.write_summary(summary)
            print_summary(self.console, summary, folder)
        finally:
            self._close_wandb(wandb, summary, exit_code)
        return exit_code

    def _open_wandb(self, step: int) -> WandbRun:
        wandb = WandbRun(
            self.cli.config_init.wandb, WandbCopy(self.folder.path), self._study, self.trainer.loggers[:-1]
        )
        if line := wandb.start(step):
            self.console.print(line)
        self.trainer.loggers = wandb.trainer_loggers(self.logger)
        return wandb

    def _close_wandb(self, wandb: WandbRun, summary: Mapping[str, Any], exit_code: int) -> None:
        if line := wandb.finish(summary, exit_code, self.folder.figures.values()):
            self.console.print(line)

    def _log_config(self) -> None:
        """In place of Lightning, which knows the model's arguments alone."""
        cli = self.cli
        shown = {**cli.model.hparams_initial, **cli.stored, **({"study": self._study} if self._study else {})}
        for logger in self.trainer.loggers if cli.stored["trainer"]["enable_autolog_hparams"] else []:
            logger.log_hyperparams(shown)

    def _fit(self, checkpoint: Path | None) -> Measurement:
        with self.supervisor.watching(self.trainer), explaining_a_batch_of_one():
            self.trainer.fit(self.cli.model, self.cli.datamodule, ckpt_path=checkpoint, weights_only=True)
            if isinstance(strategy := self.trainer.strategy, GraphedStrategy) and strategy.compared:
                counts = f"{strategy.replayed:,} steps were replayed, and {strategy.compared:,} more"
                self.console.print(f"CUDA graphs: {counts} were compared with their replays.")
            return measurement_of(self.trainer)  # while every process is there to take part

    def _fit_and_summarize(self, checkpoint: Path | None) -> tuple[Summary, int]:
        try:
            measurement = self._fit(checkpoint)
        except Interrupted as stop:
            return summarize(self.trainer, None), stop.exit_code
        with out_of_memory_as(RunError), on_device(self.cli.model, self.trainer.strategy.root_device):
            summary = summarize(self.trainer, measurement)
            if self.cli.rivals and summary.values["status"] != "diverged":
                self.logger.flush()
                start = partial(network_at_start, self.folder)
                add_rivals(summary, measurement.rivals(self.cli.rivals, start=start))
            if self.cli.config.landscape and summary.values["status"] != "diverged":
                add_landscape(summary, measurement)
        return summary, _exit_code(summary.values)

    def _make_trainer(self) -> Trainer:
        arguments = self.cli.trainer_arguments()
        users_callbacks = as_list(arguments["callbacks"])
        for callback in users_callbacks:
            if isinstance(callback, ModelCheckpoint):  # it would choose a folder by the first logger's name
                callback.dirpath = callback.dirpath or str(self.folder.checkpoint.parent.resolve())
        first_run = self.identity.first_run
        callbacks = [
            TrainLoss(),
            *([InitFrom(first_run, self.cli.model, self.cli.datamodule)] if first_run else []),
            LearningRate(self.logger),
            self.supervisor,
            *self.cli.callbacks,
            *users_callbacks,
            Measure(),
        ]
        has_progress_bar = any(isinstance(each, ProgressBar) for each in users_callbacks)
        if arguments["enable_progress_bar"] is not False and not has_progress_bar:
            callbacks.append(Progress(self.console))
        if arguments["enable_checkpointing"] is not False:
            callbacks.append(self.checkpointer)
        replaced = {
            "callbacks": callbacks,
            "logger": [*as_list(arguments["logger"]), self.logger],
            "enable_autolog_hparams": False,
            "default_root_dir": arguments["default_root_dir"] or self.folder.path,
        }
        return make_trainer({**arguments, **replaced}, self.cli.model)

    def _finished(self) -> dict[str, Any] | None:
        """The summary of a run that there is nothing to add to."""
        if self.cli.config.fresh or self.cli.config.ckpt_path:
            return None
        summary, record = self.folder.summary(), self.folder.record()
        if summary is None or record is None or summary["status"] == "interrupted":
            return None
        used = {"max_epochs": summary["epochs"], "max_steps": summary["steps"], "max_time": summary["train_seconds"]}
        changed = [key for key in used if record["budget"][key] != self.budget[key]]
        check_budget(self.folder.path, self.trainer, {key: used[key] for key in changed})
        limits = {"epochs": self.budget["max_epochs"], "steps": self.budget["max_steps"]}
        has_budget_left = all(limit in (None, -1) or summary[unit] < limit for unit, limit in limits.items())
        stopped_itself = summary["cause"] != "budget"  # a larger budget overrules no other cause
        return summary if stopped_itself or not has_budget_left or record["budget"] == self.budget else None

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
        size = sum(parameter.numel() for parameter in model.parameters() if not is_lazy(parameter))
        processes = self.trainer.world_size
        where = self.trainer.strategy.root_device.type + (f", in {processes} processes" if processes > 1 else "")
        self.console.print(task_line(data.task))
        how = ", fitted in one call" if isinstance(model, Estimator) else f" with {size:,} parameters, on {where}"
        self.console.print(f"{model_class(model).__name__}{how}.")
        if first_run := self.identity.first_run:
            self.console.print(f"It begins with the weights of {first_run.folder.path}.")
        for line in (*data.remarks(), *symmetry_lines(getattr(model, "symmetry_report", None))):
            self.console.print(line)
        self.console.print(f"Resuming from step {step:,}.\n" if step >= 0 else "")


def _exit_code(summary: Mapping[str, Any]) -> int:
    return 1 if summary["status"] == "diverged" else 0
