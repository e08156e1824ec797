"""How a model is measured and logged: during a fit, and by `validate`, `test` and `predict`."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.data.module import data_of
from gotu_pl.errors import InputError
from gotu_pl.measure.measurement import Measurement
from gotu_pl.models.evaluator import Evaluator
from gotu_pl.models.history import History
from gotu_pl.models.initialization import Initialization
from gotu_pl.models.network import NetworkModule


class MeasuredModule(NetworkModule):
    """The part of `GotuModule` that measures the network on the whole domain, and keeps the record of its training."""

    def __init__(self, initialization: Initialization) -> None:
        super().__init__(initialization)
        self.history = History()
        self._evaluator = Evaluator(self)

    def diagnostics(self) -> dict[str, float]:
        """Numbers of the model's own, such as a norm. They are logged with each evaluation, and kept in the summary."""
        return {}

    def measurement(self) -> Measurement:
        """What the current weights do on the task of the latest fit or validation. Every process must ask for it."""
        if self._trainer is None:
            raise InputError("This model has no task yet. Give it one with Trainer().validate(model, datamodule).")
        if self._evaluator.current is None:
            with self.history.off_the_clock():
                self._evaluator.forget()
                for batch in data_of(self.trainer).val_dataloader():
                    self._evaluator.add(batch)
                self.record(self._close_evaluation())
        assert self._evaluator.current is not None
        return self._evaluator.current

    def record(self, values: Mapping[str, float]) -> None:
        """Log values at the current step, at full precision, and offer them to monitors such as EarlyStopping."""
        offered = {key: torch.tensor(value, dtype=torch.float64) for key, value in values.items()}
        self.trainer.callback_metrics.update(offered)
        if self.trainer.is_global_zero:
            row = {"epoch": self._epochs_done, **values}
            for logger in self.loggers:
                logger.log_metrics(row, step=self.trainer.global_step)

    @override
    def setup(self, stage: str) -> None:
        self._evaluator.forget()
        if stage == "fit":
            self.history = History()

    @override
    def on_train_start(self) -> None:
        if self.trainer.enable_validation:
            self.measurement()

    @override
    def on_train_end(self) -> None:
        if self.trainer.enable_validation:
            self.measurement()

    @override
    def validation_step(self, batch: tuple[Tensor, Tensor, Tensor], batch_idx: int) -> None:
        with self.history.off_the_clock():
            self._evaluator.add(batch)

    @override
    def on_validation_epoch_end(self) -> None:
        with self.history.off_the_clock():
            scores = self._close_evaluation()
        if self.trainer.state.fn != "fit":
            self.log_dict(scores, sync_dist=True)
        elif not self.trainer.sanity_checking:
            self.record(scores)
        else:
            self._evaluator.forget()

    @override
    def test_step(self, batch: tuple[Tensor, Tensor, Tensor], batch_idx: int) -> None:
        self._evaluator.add(batch)

    @override
    def on_test_epoch_end(self) -> None:
        self.on_validation_epoch_end()

    @override
    def predict_step(self, batch: tuple[Tensor, ...], batch_idx: int) -> Tensor:
        return self._evaluator.outputs(batch[0])

    @override
    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["gotu"]["history"] = self.history.state_dict()

    @override
    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.history.load_state_dict(checkpoint["gotu"]["history"])

    @property
    def _epochs_done(self) -> int:
        """Unlike `current_epoch`, this counts an epoch from its closing hooks on."""
        return int(self.trainer.fit_loop.epoch_progress.current.processed)  # type: ignore[attr-defined]

    def _close_evaluation(self) -> dict[str, float]:
        return self._evaluator.close() | self.diagnostics()
