"""Stopping at a training loss."""

from lightning import Callback, LightningModule, Trainer
from typing_extensions import override

from gotu_pl.callbacks.base import model_of
from gotu_pl.data.module import data_of
from gotu_pl.errors import require_positive


class StopAtLoss(Callback):
    """Ends training as converged once an epoch's training loss is at most `loss`.

    Beside a `DegreeCurriculum`, it takes the place of the last stage's threshold.

    Args:
        loss: The mean training loss of an epoch at which to stop.
    """

    def __init__(self, loss: float) -> None:
        require_positive(stop_at_loss=loss)
        self.loss = loss

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        model = model_of(trainer)
        loss = model.history.end_epoch(trainer)
        if data_of(trainer).stage is None and loss is not None and loss <= self.loss:
            model.stop("converged")
