"""The training loss of any LightningModule, and the end of a fit."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.data import extract_batch_size
from torch import Tensor
from typing_extensions import override

from gotu_pl.callbacks.history import TERMS, History
from gotu_pl.callbacks.logs import log
from gotu_pl.callbacks.placement import AfterEpoch, callbacks_of
from gotu_pl.data.module import data_in_use
from gotu_pl.lightning_internals import epochs_done, waive_minimums
from gotu_pl.runs.endings import Cause
from gotu_pl.runs.upgrade import upgrade_optimizers


class TrainLoss(Callback):
    """Logs each epoch's mean of what `training_step` returns, over all samples of all processes, as `loss/train`.

    A step may return a dict in which `train` is its data loss, and `regularizer` the rest of its `loss`. A mean that
    is not finite ends the fit as `diverged`.

    Attributes:
        history: The record of the latest fit.
        batches: The batches of the current epoch so far.
        size: This process's samples in the latest of them.
    """

    def __init__(self) -> None:
        self.history = History()
        self._forget_epoch()

    def data_loss(self) -> float | None:
        """The ended epoch's mean of the loss that is minimized, less regularizers; None if no step returned one."""
        return self.history.terms.get("criterion", self.history.loss) if self._sums else None

    def data_loss_so_far(self, trainer: Trainer) -> tuple[float, float] | None:
        """Its sum over the samples of the epoch under way, and their number. Every process must ask."""
        if (total := self._sums.get("criterion", self._sums.get("train"))) is None:
            return None
        if trainer.world_size == 1:
            return float(total), self._weight
        both = trainer.strategy.reduce(torch.stack([total, total.new_tensor(self._weight)]), reduce_op="sum")
        return float(both[0]), float(both[1])

    def epoch_is_whole(self, trainer: Trainer) -> bool:
        """False for an epoch that a budget cut short, or that was resumed in its middle."""
        planned = trainer.num_training_batches
        ran_out = self.batches >= planned if math.isfinite(planned) else trainer.is_last_batch
        return ran_out or not (self._skipped or trainer.should_stop or trainer.global_step == trainer.max_steps)

    @override
    def setup(self, trainer: Any, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit":
            self.history = History()
            self._forget_epoch()
            trainer.callbacks = [each for each in trainer.callbacks if not isinstance(each, AfterEpoch)]

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if (data := data_in_use(trainer)) is not None:
            self.history.shown = data.shown

    @override
    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._forget_epoch()
        self.history.resume_clock()

    @override
    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        self.history.step_terms = None
        self.size, self._skipped = _size_of(batch), batch_idx - self.batches
        self._even_share = samples_in_step(trainer, self.size, batch_idx) / trainer.world_size

    @override
    def on_before_backward(self, trainer: Trainer, pl_module: LightningModule, loss: Tensor) -> None:
        # Processes average their gradients. For means over unequal shares, this makes that the whole batch's gradient.
        if self.size != self._even_share and self.history.step_terms is None:
            loss.register_hook(lambda gradient: gradient * (self.size / self._even_share))

    @override
    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self.batches += 1
        terms, weight = self.history.step_terms, self._even_share
        if terms is None:
            terms, weight = _returned_terms(trainer, outputs), self.size
        elif outputs and len(outputs) > 1:  # a subclass has named terms of its own
            named = {name: term for name, term in _returned_terms(trainer, outputs).items() if name in outputs}
            terms = {**terms, **named}
        self._weight += weight if terms else 0
        for name, term in terms.items():
            # Running sums on the device: reading a value would wait for it, and keeping each fragments the heap.
            if name not in self._sums:
                self._sums[name] = term.new_zeros((), dtype=torch.float32 if term.is_mps else torch.float64)
            if weight:  # the mean over an empty share is NaN
                self._sums[name].add_(term, alpha=weight)

    @override
    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._was_training = self.history.pause_clock()

    @override
    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._was_training:
            self.history.resume_clock()

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if (data := data_in_use(trainer)) is not None:
            data.record_epoch(self.batches)
        if self._sums:
            sums = torch.stack(list(self._sums.values()))
            sums = trainer.strategy.reduce(torch.cat([sums, sums.new_tensor([self._weight])]), reduce_op="sum")
            self.history.terms = terms = dict(zip(self._sums, (sums[:-1] / sums[-1]).tolist(), strict=True))
            log(pl_module, {f"loss/{name}": value for name, value in terms.items()}, prog_bar=True)
            if not all(map(math.isfinite, terms.values())):
                stop(trainer, "not_finite")
        self.history.pause_clock()

    @override
    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        self.history.save_in(checkpoint)

    @override
    def on_load_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if trainer.state.fn == "fit":  # a test of the best checkpoint leaves the fit's history
            vars(self.history).update(vars(History.saved_in(checkpoint)))  # in place, since other callbacks hold it
            self.history.end(None)
            upgrade_optimizers(checkpoint)

    def _forget_epoch(self) -> None:
        self._sums: dict[str, Tensor] = {}
        self._weight = 0.0
        self.batches: int = 0
        self._skipped = 0


def _size_of(batch: Any) -> int:
    if type(batch) is tuple and torch.is_tensor(batch[0]):
        return len(batch[0])
    try:
        return extract_batch_size(batch)
    except MisconfigurationException:  # it holds no tensor, so all steps count alike
        return 1


def _returned_terms(trainer: Trainer, outputs: Mapping[str, Any] | None) -> dict[str, Tensor]:
    if not outputs or outputs.get("loss") is None:
        return {}
    # Lightning hands on the loss as it goes into the gradient: divided by the number of accumulated batches.
    returned = {"train": outputs["loss"] * trainer.accumulate_grad_batches, **outputs}
    device = outputs["loss"].device
    return {name: torch.as_tensor(returned[name], device=device).detach().mean() for name in TERMS if name in returned}


def samples_in_step(trainer: Trainer, own: int, batch_idx: int) -> int:
    """The samples that all processes have in a step, of which this one has `own`."""
    if trainer.world_size > 1 and (data := data_in_use(trainer)) is not None:
        return data.samples_in_batch(batch_idx)
    return own * trainer.world_size


def train_loss_of(trainer: Trainer) -> TrainLoss:
    """The trainer's `TrainLoss`, which a GotuModule and each of our callbacks give it."""
    return callbacks_of(trainer, TrainLoss)[0]


def may_stop(trainer: Trainer, epochs: int) -> bool:
    """Whether so many epochs, and the steps so far, are as many as the Trainer asks for."""
    return epochs >= (trainer.min_epochs or 0) and trainer.global_step >= (trainer.min_steps or 0)


def stop(trainer: Trainer, cause: Cause, note: str | None = None) -> None:
    """End the fit after this epoch, unless it has not diverged and `min_epochs` or `min_steps` ask for more."""
    if cause == "not_finite":
        waive_minimums(trainer)
    if may_stop(trainer, epochs_done(trainer)):
        train_loss_of(trainer).history.end(cause, note)
        trainer.should_stop = True
