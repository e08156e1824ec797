"""checkpoints/last.ckpt: saved between epochs, and resumed so that the run goes on as if it had never stopped."""

import copy
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, Timer, WeightAveraging
from typing_extensions import override

from gotu_pl.callbacks.measure import measurement_of, unseen_scores
from gotu_pl.callbacks.placement import callbacks_of
from gotu_pl.callbacks.train_loss import train_loss_of
from gotu_pl.config.checkpoint_file import read_checkpoint
from gotu_pl.config.identity import Identity
from gotu_pl.data.module import data_of
from gotu_pl.errors import InputError
from gotu_pl.experiment.metrics_logger import MetricsLogger
from gotu_pl.experiment.probe import take_probe
from gotu_pl.lightning_internals import start_a_new_epoch
from gotu_pl.models.arguments import make_plain
from gotu_pl.models.late_network import shape_of
from gotu_pl.runs.upgrade import upgraded_entry
from gotu_pl.theory.randomness import stream

_SECONDS_BETWEEN = 5.0
_SHARE_OF_TIME = 0.05


def check_checkpoint(path: Path, identity: str, trainer: Trainer) -> int:
    """The step of a checkpoint that this experiment can go on from."""
    checkpoint = read_checkpoint(path)
    epoch, step = checkpoint["epoch"], checkpoint["global_step"]
    if checkpoint["gotu"].get("identity") != identity:
        raise InputError(f"{path} belongs to another experiment: only budgets, devices, display and wandb may change.")
    check_budget(path, trainer, {"max_epochs": epoch, "max_steps": step})
    return int(step)


def check_budget(path: Path, trainer: Trainer, used: Mapping[str, float]) -> None:
    """Refuse a run that has gone further than the Trainer would, since its results are not those that are asked for."""
    seconds = next((timer.time_remaining() for timer in callbacks_of(trainer, Timer)), None)
    for key, amount in used.items():
        if (most := seconds if key == "max_time" else getattr(trainer, key)) is not None and 0 <= most < amount:
            raise InputError(
                f"{path} has got to {amount:,.0f}, past trainer.{key}. For the shorter run, choose another --run_dir, "
                "or replace this one with --fresh."
            )


class Checkpointer(Checkpoint):
    """Saves at the start of an epoch, at most every few seconds, and at the end. Weights that are not finite are not.

    The start of an epoch is the one moment at which the stage, the schedulers and the logs are all up to date.

    Args:
        path: Where to save.
        identity: The experiment's identity.
        logger: Is flushed before each save, so that metrics.csv is never behind the checkpoint.
        started: When this attempt began, by `time.perf_counter`.
    """

    def __init__(self, path: Path, identity: Identity, logger: MetricsLogger, started: float) -> None:
        self.path, self.identity, self.logger = path, identity, logger
        self._started, self._earlier_seconds = started, 0.0
        self._next_save, self._saving = -math.inf, False
        self._unaveraged: dict[str, Any] = {}
        self._resumed: Mapping[str, Any] | None = None

    @property
    def seconds(self) -> float:
        """The run's time so far, with that of earlier attempts up to their last checkpoint."""
        return self._earlier_seconds + time.perf_counter() - self._started

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if trainer.precision == "64-true":  # Lightning converts after loading, which would round the saved weights
            pl_module.double()

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.on_train_epoch_end(trainer, pl_module)
        if self._resumed is not None:
            start_a_new_epoch(trainer)
            trainer.should_stop = self._resumed["cause"] is not None

    @override
    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.strategy.broadcast(time.perf_counter() >= self._next_save):
            self._save(trainer)
        # Dropout draws from the global generators. Seeded for each epoch, they have no state to be saved.
        seed = stream(data_of(trainer).seed, "global", trainer.current_epoch, trainer.global_rank).initial_seed()
        (torch.default_generator if pl_module.device.type == "cpu" else torch).manual_seed(seed)

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Averaging overwrites the weights as the fit ends, and a larger budget must go on from those that were trained.
        if callbacks_of(trainer, WeightAveraging):
            self._unaveraged = copy.deepcopy(pl_module.state_dict())

    @override
    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if measurement_of(trainer).outputs.isfinite().all():
            self._save(trainer)

    @override
    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        history = train_loss_of(trainer).history
        monitors = [getattr(each, "monitor", None) for each in trainer.checkpoint_callbacks]
        make_plain(checkpoint, pl_module)
        if self._saving and self._unaveraged and "current_model_state" in checkpoint:
            checkpoint["current_model_state"] = self._unaveraged
        entry = {
            "between_epochs": self._saving,
            "status": history.status,
            "cause": history.cause,
            "seconds": self.seconds,
            "identity": str(self.identity),
            "code": self.identity.code,
            **shape_of(pl_module, data_of(trainer).model_domain),
            # The scores by which a ModelCheckpoint has chosen these weights, if it is one that is saving them.
            "chosen_by": [] if self._saving else unseen_scores(trainer, monitors),
        }
        checkpoint.setdefault("gotu", {}).update(entry, probe=take_probe(trainer, checkpoint["state_dict"]))

    @override
    def on_load_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        entry = upgraded_entry(checkpoint["gotu"])
        data_of(trainer).shown.add_selection(entry["chosen_by"])
        self._earlier_seconds = entry["seconds"]
        self._resumed = entry if entry["between_epochs"] else None
        train_loss_of(trainer).history.end(entry["cause"], entry["history"]["notes"].get("status"))

    def _save(self, trainer: Trainer) -> None:
        model, history, began = trainer.lightning_module, train_loss_of(trainer).history, time.perf_counter()
        if history.status == "diverged" or not all(each.isfinite().all() for each in model.parameters()):
            return
        self.logger.flush()
        self._saving = True
        try:
            with history.off_the_clock():
                trainer.save_checkpoint(self.path, weights_only=False)
        finally:
            self._saving = False
        ended = time.perf_counter()
        self._next_save = ended + max(_SECONDS_BETWEEN, (ended - began) / _SHARE_OF_TIME)
