"""Meets the errors that a run's settings can cause before the run has a folder."""

import math

import torch
from lightning import LightningModule, Trainer
from torch import Tensor, nn
from torch.optim.lr_scheduler import OneCycleLR, ReduceLROnPlateau

from gotu_pl.callbacks.curriculum import DegreeCurriculum
from gotu_pl.callbacks.measure import PeriodicMeasurement
from gotu_pl.callbacks.placement import callbacks_of
from gotu_pl.config.framework_errors import as_input_error
from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import InputError, require_at_least
from gotu_pl.measure.any_model import ModelFunction
from gotu_pl.models.module import GotuModule
from gotu_pl.models.optimization import make_optimizer, make_scheduler

_OF_TORCH = (ValueError, TypeError, KeyError, RuntimeError, ArithmeticError)


def preflight(trainer: Trainer, model: LightningModule, data: GotuDataModule) -> None:
    """Draw the data, build the model, prepare the callbacks, and try each part once."""
    points, labels = data.sample
    data.evaluation_set  # noqa: B018
    if (
        trainer.precision != "64-true"
        and model.dtype != torch.float64
        and labels.abs().max() > math.sqrt(torch.finfo(torch.float32).max)
    ):
        raise InputError("target: its square is too large for float32. Scale it down, or set trainer.precision to 64.")
    curricula = callbacks_of(trainer, DegreeCurriculum)
    for curriculum in curricula:
        curriculum.prepare(data)
    for callback in callbacks_of(trainer, PeriodicMeasurement):
        callback.prepare(data)
    trainer.strategy.connect(model)
    model.trainer = trainer
    if isinstance(model, GotuModule):
        model.prepare(data)
        model.check_trainer(trainer)
    if not _defines(model, "setup", "configure_model"):  # either may make layers
        _try_forward(model, data, points[[0, -1, 0]])
    sizes = [data.epoch_size, *(stage.samples for curriculum in curricula for stage in curriculum.plan)]
    batches = [1 if getattr(model, "full_batch", False) else math.ceil(size / data.batch_size) for size in sizes]
    _check_pace(trainer, min(batches))
    # A `configure_optimizers` of the user's may ask the Trainer for what it only knows once the fit has begun.
    if isinstance(model, GotuModule) and not _defines(model, "configure_optimizers"):
        with as_input_error("optimizer or lr_scheduler: ", also=_OF_TORCH):
            model.configure_optimizers()
            if not model.full_batch:
                _try_steps(model, trainer, max(batches))


def _defines(model: LightningModule, *hooks: str) -> bool:
    """Whether the user has written one of these hooks."""
    return any(not getattr(model, hook).__module__.startswith(("gotu_pl.", "lightning.")) for hook in hooks)


def _try_forward(model: LightningModule, data: GotuDataModule, points: Tensor) -> None:
    where = f"{type(model).__name__}.forward must map points (n, {data.task.domain.dimension}) to outputs (n,): "
    with as_input_error(where, also=(RuntimeError,)):
        ModelFunction(model, data.task.domain)(points)


def _check_pace(trainer: Trainer, fewest_batches: int) -> None:
    counts = {name: getattr(trainer, name) for name in ("check_val_every_n_epoch", "accumulate_grad_batches")}
    require_at_least(1, **{f"trainer.{name}": value for name, value in counts.items()})
    limit, interval = trainer.limit_train_batches, trainer.val_check_interval
    batches = min(limit, fewest_batches) if isinstance(limit, int) else int(limit * fewest_batches)
    if batches == 0:
        raise InputError(f"trainer.limit_train_batches leaves nothing of an epoch of {fewest_batches} batches.")
    if isinstance(interval, int) and trainer.check_val_every_n_epoch is not None and not 0 < interval <= batches:
        raise InputError(
            f"trainer.val_check_interval must be from 1 to {batches}, the batches in the shortest epoch. "
            "To count across epochs, set trainer.check_val_every_n_epoch to null."
        )


def _try_steps(model: GotuModule, trainer: Trainer, most_batches: int) -> None:
    """Step the optimizer and the scheduler on a stand-in, since torch checks many arguments only when it uses them."""
    stand_in = nn.ParameterList([torch.ones(2, 2)])
    optimizer = make_optimizer(model.optimizer_factory or model.default_optimizer, stand_in)

    def closure() -> Tensor:
        loss = stand_in[0].square().sum()
        loss.backward()
        return loss

    optimizer.step(closure)  # type: ignore[arg-type]
    if model.lr_scheduler_factory is None:
        return
    config = make_scheduler(model.lr_scheduler_factory, optimizer, model.lr_interval)
    scheduler, stepwise = config["scheduler"], config["interval"] == "step"
    if isinstance(scheduler, ReduceLROnPlateau):
        if stepwise:
            raise InputError("ReduceLROnPlateau watches the loss of an epoch, so model.lr_interval cannot be 'step'.")
        return
    if isinstance(scheduler, OneCycleLR):
        epochs = math.inf if trainer.max_epochs in (None, -1) else float(trainer.max_epochs or 0)
        steps = epochs * math.ceil(most_batches / trainer.accumulate_grad_batches)
        steps = steps if trainer.max_steps == -1 else min(steps, trainer.max_steps)
        if (steps if stepwise else min(epochs, steps)) > scheduler.total_steps:
            raise InputError(
                f"OneCycleLR fails after its {scheduler.total_steps} steps, and the budget allows more. "
                f"Set trainer.max_steps to {scheduler.total_steps}."
            )
        return
    for _ in range(min(getattr(scheduler, "step_size", 1), 1000) or 1):
        scheduler.step()
