"""Stopping at a training loss."""

from lightning import Trainer
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.callbacks.loss_rule import LossRule
from gotu_pl.callbacks.measure import measured_data
from gotu_pl.callbacks.train_loss import stop
from gotu_pl.errors import require_positive


class StopAtLoss(LossRule):
    """Ends training as converged once an epoch's training loss is at most `loss`.

    Beside a `DegreeCurriculum`, it takes the place of the last stage's threshold.

    Args:
        loss: The mean training loss of an epoch at which to stop.
        monitor: A logged name to go by, such as `loss/seen`, in place of the loss that `training_step` returns.
    """

    def __init__(self, loss: float, monitor: str | None = None) -> None:
        check_arguments(StopAtLoss, locals())
        super().__init__(monitor)
        require_positive(stop_at_loss=loss)
        self.loss = loss

    @override
    def end_epoch(self, trainer: Trainer) -> None:
        if getattr(measured_data(trainer), "stage", None) is None:
            loss = self.epoch_loss(trainer)
            if loss is not None and loss <= self.loss:
                stop(trainer, "goal")
