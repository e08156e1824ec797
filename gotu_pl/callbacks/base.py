"""What our callbacks share."""

from abc import ABC, abstractmethod

from lightning import Callback, LightningModule, Trainer
from typing_extensions import override

from gotu_pl.data.module import GotuDataModule, data_of
from gotu_pl.errors import InputError, require_at_least
from gotu_pl.measure.measurement import Measurement
from gotu_pl.models.module import GotuModule


def model_of(trainer: Trainer) -> GotuModule:
    """The trainer's model, which must be one of ours."""
    if not isinstance(trainer.lightning_module, GotuModule):
        raise InputError("This callback needs a model that is a subclass of GotuModule.")
    return trainer.lightning_module


class TaskCallback(Callback):
    """A callback whose settings only get their meaning from the data."""

    def prepare(self, data: GotuDataModule) -> None:
        """Check the settings against the data. `gotu fit` does this before it writes anything."""

    @override
    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.prepare(data_of(trainer))


class PeriodicMeasurement(TaskCallback, ABC):
    """Logs something of the model before the first step, every few epochs, after each stage, and at the end."""

    def __init__(self, every_n_epochs: int) -> None:
        require_at_least(1, every_n_epochs=every_n_epochs)
        self.every_n_epochs = every_n_epochs
        self._stage: object = None
        self._logged: Measurement | None = None

    @abstractmethod
    def values(self, measurement: Measurement) -> dict[str, float]:
        """What to log."""

    @override
    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Lightning's monitors look here first, and must find the values of the current weights.
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self.on_train_epoch_end(trainer, pl_module)

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if (trainer.current_epoch + 1) % self.every_n_epochs == 0:
            self._log(trainer)

    @override
    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # The weights are still those that ended the last stage, and by now the curriculum has had its turn.
        previous, self._stage = self._stage, data_of(trainer).stage
        if trainer.current_epoch == 0 or self._stage is not previous:
            self._log(trainer)

    @override
    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._log(trainer)

    def _log(self, trainer: Trainer) -> None:
        model = model_of(trainer)
        if (measurement := model.measurement()) is not self._logged:
            self._logged = measurement
            with model.history.off_the_clock():
                model.record(self.values(measurement))
