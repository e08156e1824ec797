"""When a model is measured during a fit: one pass at a time, shared by all who log from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, WeightAveraging
from lightning.pytorch.utilities.model_helpers import is_overridden
from torchmetrics.utilities.distributed import gather_all_tensors
from typing_extensions import override

from gotu_pl.callbacks.logs import log, log_now
from gotu_pl.callbacks.placement import add_first, add_last, callbacks_of
from gotu_pl.callbacks.train_loss import TrainLoss, train_loss_of
from gotu_pl.data.module import GotuDataModule, data_in_use
from gotu_pl.data.stage import Stage
from gotu_pl.errors import InputError, require_at_least
from gotu_pl.measure.any_model import ModelFunction
from gotu_pl.measure.calling import on_device
from gotu_pl.measure.classes import from_outputs
from gotu_pl.measure.measurement import Measurement, outputs_at
from gotu_pl.measure.readout import readout_of
from gotu_pl.measure.summary.fields import is_unseen_score
from gotu_pl.theory import Task


class PeriodicMeasurement(Callback, ABC):
    """Says what to log of a measurement before the first step, at its pace, after each stage, and at the end."""

    def __init__(self, every_n_epochs: int, task: Task | None = None, every_n_steps: int | None = None) -> None:
        require_at_least(1, every_n_epochs=every_n_epochs, every_n_steps=every_n_steps)
        self.every_n_epochs, self.every_n_steps = every_n_epochs, every_n_steps
        self.own_data = None if task is None else GotuDataModule(task, seed=0)

    @abstractmethod
    def values(self, measurement: Measurement) -> dict[str, float]:
        """What to log."""

    def prepare(self, data: GotuDataModule) -> None:
        """Check the settings against the data. `gotu fit` does this before it writes anything."""

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        add_basic_callbacks(trainer, stage)

    @override
    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        name, data = type(self).__name__, measured_data(trainer)
        if data is None:
            raise InputError(f"{name} needs a task: fit on a GotuDataModule, or write {name}(task=Task(...)).")
        if self.own_data is not None and repr(self.own_data.task) != repr(data.task):
            raise InputError(f"A fit is measured on one task, {data.task!r}, and {name} is given another.")
        self.prepare(data)


class Measure(Callback):
    """Logs losses, accuracies and the module's `diagnostics()`, and what each `PeriodicMeasurement` asks for.

    It calls the module's `forward` itself, at the pace of validation, whether or not there is a `validation_step`.
    """

    def __init__(self) -> None:
        self._latest: tuple[int, ModelFunction, Measurement] | None = None
        self._logged: dict[Callback, int] = {}  # the step at which each last logged
        self._stage: Stage | None = None
        self._by_length: tuple[int, dict[str, Any] | None] | None = None

    def current(self, trainer: Trainer) -> Measurement:
        """The measurement of the weights as they are now. The processes share the work, so each must ask."""
        if not self._is_current(trainer):
            data, strategy = measured_data(trainer), trainer.strategy
            assert data is not None
            expect_outputs(trainer.lightning_module, data)
            function = ModelFunction.for_task(trainer.lightning_module, data.task, strategy.root_device)
            outputs = outputs_at(function, data.evaluation_set, trainer.global_rank, trainer.world_size)
            if trainer.world_size > 1:
                outputs = torch.stack(gather_all_tensors(outputs.to(strategy.root_device))).cpu().sum(0)
            readout = readout_of(trainer.lightning_module, data.evaluation_set)
            measurement = from_outputs(data.evaluation_set, function, outputs, data.shown, readout)
            self._latest = trainer.global_step, function, measurement
            function.freeze()
        assert self._latest is not None
        return self._latest[2]

    def by_length(self, trainer: Trainer) -> dict[str, Any] | None:
        """The summary's field, or None for data of one length. A process works it out by itself, once for a step."""
        if (data := measured_data(trainer)) is None or not data.lengths:
            return None
        if self._by_length is None or self._by_length[0] != trainer.global_step:
            with on_device(module := trainer.lightning_module, trainer.strategy.root_device):
                self._by_length = trainer.global_step, data.by_length(module)
        return self._by_length[1]

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._latest, self._logged, self._by_length = None, {}, None

    @override
    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if data_in_use(trainer) is not None:
            lend_step(pl_module, "validation_step")

    @override
    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        for name in [name for name, value in vars(pl_module).items() if value is _no_step]:
            delattr(pl_module, name)

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._stage = getattr(measured_data(trainer), "stage", None)
        # A checkpoint callback has no say in the last weights, only in those that it saves.
        steering = [each for each in callbacks_of(trainer, Callback) if not isinstance(each, Checkpoint)]
        monitors = [getattr(each, "monitor", None) for each in [*steering, *trainer.lr_scheduler_configs]]
        train_loss_of(trainer).history.shown.add_selection(unseen_scores(trainer, monitors))
        # A resumed fit has logged this step already, but its monitors start empty.
        self._log(trainer, self._everyone(trainer), partial(log_now, trainer, to_loggers=trainer.global_step == 0))

    @override
    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # The weights are still those that ended the last stage.
        previous, self._stage = self._stage, getattr(measured_data(trainer), "stage", None)
        if self._stage is not previous and (previous is None or previous.is_measured):
            self._log(trainer, self._everyone(trainer), partial(log_now, trainer))

    @override
    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        # A batch may take several steps, as a solver's does, and so pass a multiple of the pace without ending on it.
        due = [
            each
            for each in callbacks_of(trainer, PeriodicMeasurement)
            if (pace := each.every_n_steps) and trainer.global_step // pace > self._logged.get(each, 0) // pace
        ]
        self._log(trainer, due, partial(log_now, trainer))

    @override
    def on_validation_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        # Not at the start of the pass, where weight averaging may not have put its weights in place yet.
        if batch_idx == dataloader_idx == 0 and not trainer.sanity_checking:
            due = self._due(trainer) if trainer.state.fn == "fit" else []
            self._log(trainer, [self, *due], partial(log, pl_module))

    @override
    def on_test_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self.on_validation_batch_start(trainer, pl_module, batch, batch_idx, dataloader_idx)
        if batch_idx == dataloader_idx == 0:
            for length, fields in (self.by_length(trainer) or {}).items():
                scores = {f"{name}/length_{length}": fields[name]["full"] for name in ("loss", "accuracy")}
                log(pl_module, {name: value for name, value in scores.items() if value is not None})

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pace = trainer.check_val_every_n_epoch or 1
        in_place_of_validation = not trainer.enable_validation and (trainer.current_epoch + 1) % pace == 0
        own = [self] if in_place_of_validation and trainer.limit_val_batches else []
        self._log(trainer, [*own, *self._due(trainer)], partial(log, pl_module))

    @override
    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not self._is_current(trainer):  # weight averaging changes the weights without a step
            self._logged = {}
        self._log(trainer, self._everyone(trainer), partial(log_now, trainer))

    def _is_current(self, trainer: Trainer) -> bool:
        latest = self._latest
        return trainer.strategy.reduce_boolean_decision(
            latest is not None and latest[0] == trainer.global_step and latest[1].is_current()
        )

    def _everyone(self, trainer: Trainer) -> list[Callback]:
        """The callbacks that log from a measurement, whatever their pace."""
        return [*([self] if trainer.limit_val_batches else []), *callbacks_of(trainer, PeriodicMeasurement)]

    def _due(self, trainer: Trainer) -> list[PeriodicMeasurement]:
        by_epochs = [each for each in callbacks_of(trainer, PeriodicMeasurement) if not each.every_n_steps]
        return [each for each in by_epochs if (trainer.current_epoch + 1) % each.every_n_epochs == 0]

    def _log(self, trainer: Trainer, askers: Sequence[Callback], write: Callable[[Mapping[str, float]], None]) -> None:
        """Log for the `askers` that have not logged at this step. The losses cost nothing, and come too."""
        step = trainer.global_step
        # Within an epoch, gradient accumulation can validate twice at one step, and monitors expect values each time.
        waiting = [each for each in askers if trainer.evaluating or self._logged.get(each) != step]
        if not waiting or measured_data(trainer) is None:
            return
        with as_in_validation(trainer):
            measurement, values = self.current(trainer), {}
            if self in waiting or self._logged.get(self) != step:
                values = _scores(measurement) | diagnostics_of(trainer.lightning_module)
            for each in waiting:
                values |= each.values(measurement) if isinstance(each, PeriodicMeasurement) else {}
            self._logged |= dict.fromkeys([self, *waiting], step)
            write(values)


def unseen_scores(trainer: Trainer, monitors: Iterable[object]) -> list[str]:
    """Those of the monitored names under which a score of the unseen set is logged."""
    if (data := measured_data(trainer)) is None or not data.evaluation_set.unseen.any():
        return []
    return [name for name in monitors if isinstance(name, str) and is_unseen_score(name)]


def expect_outputs(module: Any, data: GotuDataModule) -> None:
    """Note on a module of any class that it returns logits or further outputs, so that measurements can read them."""
    if not data.labelled.is_one_number and not hasattr(module, "wanted_outputs"):
        module.wanted_outputs = data.labelled


def lend_step(module: LightningModule, name: str) -> None:
    """Without a step Lightning has no loop, and `EarlyStopping` and `ModelCheckpoint` would wait for one in vain."""
    if not is_overridden(name, module):
        setattr(module, name, _no_step)


def _no_step(*_: Any, **__: Any) -> None:
    pass


@contextmanager
def as_in_validation(trainer: Trainer) -> Iterator[None]:
    """Off the clock, and with the weights that validation sees: no column may mix averaged with trained ones."""
    averaging = [] if trainer.evaluating else callbacks_of(trainer, WeightAveraging)
    for each in averaging:
        each.on_validation_epoch_start(trainer, trainer.lightning_module)
    with train_loss_of(trainer).history.off_the_clock():
        yield
    for each in averaging:
        each.on_validation_epoch_end(trainer, trainer.lightning_module)


def _scores(measurement: Measurement) -> dict[str, float]:
    regions = measurement.points.regions
    return {f"{name}/{region}": score[region].value for name, score in measurement.scores.items() for region in regions}


def diagnostics_of(module: LightningModule) -> dict[str, float]:
    """The numbers of a module that has a method `diagnostics`, as `GotuModule` does."""
    method = getattr(type(module), "diagnostics", None)
    return method(module) if callable(method) else {}


def measurement_of(trainer: Trainer) -> Measurement:
    """What the trainer's module does now, from the latest pass if that still holds. Every process must ask."""
    return callbacks_of(trainer, Measure)[0].current(trainer)


def by_length_of(trainer: Trainer) -> dict[str, Any] | None:
    """What the trainer's module does at each length of its data, or None if that has one length."""
    return callbacks_of(trainer, Measure)[0].by_length(trainer)


def measured_data(trainer: Trainer) -> GotuDataModule | None:
    """What has the task to measure on: the trainer's DataModule, or else one for a callback's `task`."""
    if (data := data_in_use(trainer)) is not None:
        return data
    return next((each.own_data for each in callbacks_of(trainer, PeriodicMeasurement) if each.own_data), None)


def add_basic_callbacks(trainer: Trainer, stage: str) -> None:
    """During `setup`, give the trainer a `TrainLoss`, whose results others read, and a `Measure`, which comes last."""
    if not callbacks_of(trainer, TrainLoss):
        add_first(trainer, loss := TrainLoss())
        loss.setup(trainer, trainer.lightning_module, stage)
    if not callbacks_of(trainer, Measure):
        add_last(trainer, Measure())
