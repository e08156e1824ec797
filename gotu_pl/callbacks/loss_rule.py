"""What the callbacks that act on a loss share."""

import math
from abc import ABC, abstractmethod
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor
from typing_extensions import override

from gotu_pl.callbacks.measure import add_basic_callbacks, unseen_scores
from gotu_pl.callbacks.placement import AfterEpoch, add_last, callbacks_of
from gotu_pl.callbacks.train_loss import TrainLoss, train_loss_of
from gotu_pl.errors import InputError, did_you_mean


class LossRule(Callback, ABC):
    """Decides something after each epoch, from its training loss or from a logged value.

    Attributes:
        history: The latest fit's `status`, `stages` and training loss.
    """

    def __init__(self, monitor: str | None) -> None:
        self._monitor = monitor
        self._train_loss = TrainLoss()
        self.history = self._history = self._train_loss.history
        self._waits_for_logs = self._has_validated = False
        # The monitored value as the epoch began, and each step's value with the size of its batch.
        self._earlier_value: Tensor | None = None
        self._step_values: list[tuple[Tensor, int]] = []

    @abstractmethod
    def end_epoch(self, trainer: Trainer) -> None:
        """Decide. Every process must come to the same result."""

    def epoch_loss(self, trainer: Trainer) -> float | None:
        """The loss to decide by; None if the epoch was cut short, diverged, or did not log the monitored name."""
        loss = self._returned_loss() if self._monitor is None else self._logged_loss(trainer, self._monitor)
        usable = self._train_loss.epoch_is_whole(trainer) and self._history.status != "diverged"
        return loss if usable and loss is not None and math.isfinite(loss) else None

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        add_basic_callbacks(trainer, stage)
        self._train_loss, self._has_validated = train_loss_of(trainer), False
        if self.history is self._history:  # a subclass may use the name for something of its own
            self.history = self._train_loss.history
        self._history = self._train_loss.history
        self._waits_for_logs = any(rule._monitor is not None for rule in callbacks_of(trainer, LossRule))
        if stage == "fit" and self._waits_for_logs:
            add_last(trainer, AfterEpoch(self._end_epoch_that_ran))

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._history.shown.add_selection(unseen_scores(trainer, [self._monitor]))

    @override
    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        if batch_idx == 0 and self._monitor is not None:
            self._earlier_value, self._step_values = trainer.callback_metrics.get(self._monitor), []

    @override
    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        value = None if self._monitor is None else trainer.callback_metrics.get(self._monitor)
        if value is not None and value is not self._earlier_value:
            self._step_values.append((value, self._train_loss.size))

    @override
    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._has_validated |= not trainer.sanity_checking

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not self._waits_for_logs:
            self._end_epoch_that_ran(trainer)

    def _end_epoch_that_ran(self, trainer: Trainer) -> None:
        if self._train_loss.batches:  # on resuming, Lightning may repeat the closing hooks of the saved epoch
            self.end_epoch(trainer)

    def _returned_loss(self) -> float:
        if (loss := self._train_loss.data_loss()) is None:
            raise InputError(
                f"{type(self).__name__} needs a loss, and training_step has returned none in a whole epoch. "
                "Return it, or log it and give its name as `monitor`."
            )
        return loss

    def _logged_loss(self, trainer: Trainer, name: str) -> float | None:
        logged = trainer.callback_metrics
        if name not in logged and (self._has_validated or not trainer.enable_validation):
            hint = did_you_mean(name, logged) or f" These are: {', '.join(logged) or 'none'}."
            raise InputError(f"{type(self).__name__}: the monitor '{name}' is not among the logged names.{hint}")
        # Lightning keeps a value until it is logged again, and one from an earlier stage must not end this one.
        if (value := logged.get(name)) is None or value is self._earlier_value:
            return None
        # Of a value that is logged with each step, the last batch alone must not decide.
        if len(self._step_values) == self._train_loss.batches and torch.equal(value, self._step_values[-1][0]):
            total = sum(size for _, size in self._step_values)
            value = sum((each * size / total for each, size in self._step_values if size), torch.zeros_like(value))
        strategy = trainer.strategy
        return float(strategy.reduce(value.to(strategy.root_device, copy=True)) if trainer.world_size > 1 else value)
