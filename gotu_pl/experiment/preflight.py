"""Meets the errors that a run's settings can cause before the run has a folder.

Nothing here may refuse what would train. A user's hook can change what a part does, so a part is tried only where no
such hook would have run before it.
"""

import math
import warnings
from collections.abc import Iterable
from functools import partial

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.utilities.seed import isolate_rng
from lightning.pytorch.utilities.types import LRSchedulerConfigType
from torch import Tensor, nn
from torch.optim.lr_scheduler import OneCycleLR, ReduceLROnPlateau

from gotu_pl.callbacks.curriculum import DegreeCurriculum
from gotu_pl.callbacks.measure import PeriodicMeasurement, expect_outputs
from gotu_pl.callbacks.placement import callbacks_of
from gotu_pl.config.framework_errors import as_input_error
from gotu_pl.data.module import GotuDataModule, takes_full_batches
from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.measure.any_model import LARGEST_COPY_ON_DEVICE, ModelFunction
from gotu_pl.measure.calling import at_precision, on_device
from gotu_pl.measure.evaluation_set import BATCH_SIZE
from gotu_pl.measure.readout import readout_of
from gotu_pl.models.estimator import Estimator
from gotu_pl.models.late_network import build_for, check_device
from gotu_pl.models.memory import host_memory, out_of_memory_as, require_memory
from gotu_pl.models.module import GotuModule
from gotu_pl.models.objectives.losses import as_trained
from gotu_pl.models.optimization import as_callable, make_scheduler
from gotu_pl.models.other_lengths import check_data
from gotu_pl.models.solvers.optimizers import Solver

_ERRORS_OF_BAD_ARGUMENTS = (ValueError, TypeError, KeyError, RuntimeError, ArithmeticError)
# Hooks in which a user may make layers, or what `forward` needs.
_SETUP_HOOKS = ("prepare_data", "setup", "configure_model", "on_fit_start")
_LARGE_MODEL_BYTES = 2**25  # bytes of weights, from which a batch of activations may not fit


def preflight(trainer: Trainer, model: LightningModule, data: GotuDataModule, elsewhere: str | None = None) -> None:
    """Draw the data, build the model, prepare the callbacks, and try each part once on this process's device.

    `elsewhere` is the `trainer.accelerator` of a run that is for another machine, whose GPU and memory this one lacks.
    """
    data.draw_ahead()
    labels = data.sample[1]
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
    stages = [stage for curriculum in curricula for stage in curriculum.plan]
    batches = [1 if takes_full_batches(model) else data.batches_in(stage) for stage in stages or (None,)]
    _check_batch_counts(trainer, min(batches))
    if isinstance(model, GotuModule):
        build_for(model, data)
        check_device(trainer, model)
    expect_outputs(model, data)
    readout_of(model, data.evaluation_set)
    trainer.accelerator.setup_device(trainer.strategy.root_device)  # or each process would open the first GPU too
    with out_of_memory_as(LimitError), on_device(model, trainer.strategy.root_device):
        if isinstance(model, GotuModule):
            model.prepare(data)
            model.check_trainer(trainer)
        hook_owners = [model, data, *callbacks_of(trainer, Callback)]
        is_fully_built = not any(_defines(each, *_SETUP_HOOKS) for each in hook_owners)
        if is_fully_built and elsewhere in (None, "auto", "cpu"):
            if not isinstance(model, GotuModule):
                check_data(model, data.model_domain, data)
            _try_forward(model, data)
            _try_penalty(model, data)
            if isinstance(model, Estimator):
                model.try_learner(data)
        state = 0  # how many numbers the optimizer keeps for each weight
        # A `configure_optimizers` of the user's may ask the Trainer for what it only knows once the fit has begun.
        if isinstance(model, GotuModule) and not _defines(model, "configure_optimizers"):
            with as_input_error("optimizer or lr_scheduler: ", also=_ERRORS_OF_BAD_ARGUMENTS):
                optimizer = model.configure_optimizers() if is_fully_built else None
                if isinstance(optimizer, Solver):
                    state = optimizer.matrices * len(optimizer.weights)
                elif not model.full_batch:
                    state = _try_steps(model, trainer, max(batches))
        if elsewhere is None:
            _check_memory(trainer, model, state)


def _is_users(code: object) -> bool:
    """Whether a class or a function comes from anywhere but this package, Lightning and torch."""
    return not getattr(code, "__module__", "").startswith(("gotu_pl.", "lightning.", "torch."))


def _defines(owner: object, *hooks: str) -> bool:
    """Whether the user has written one of these hooks of a module, a DataModule or a callback."""
    return any(_is_users(getattr(owner, hook)) for hook in hooks if hasattr(owner, hook))


def _bytes(tensors: Iterable[Tensor]) -> int:
    return sum(each.nbytes for each in tensors if each.layout == torch.strided and not nn.parameter.is_lazy(each))


def _check_memory(trainer: Trainer, model: LightningModule, state: int) -> None:
    """The weights, their gradients, and the optimizer's `state` numbers for each, and a measurement's copy."""
    weights, trained = _bytes(model.parameters()), _bytes(each for each in model.parameters() if each.requires_grad)
    if (device := trainer.strategy.root_device).type == "cpu":
        weights = 2 * weights + (1 + state) * trained
    else:
        copy = weights if weights <= LARGEST_COPY_ON_DEVICE else 0
        torch.empty(copy + (1 + state) * trained, dtype=torch.uint8, device=device)  # a GPU does not overcommit
    require_memory(weights * trainer.num_devices, host_memory())


def _try_forward(model: LightningModule, data: GotuDataModule) -> None:
    large = _bytes(model.parameters()) > _LARGE_MODEL_BYTES
    points = data.evaluation_set.points[:BATCH_SIZE] if large else data.sample[0][[0, -1, 0]]
    outputs = f"logits (n, {data.task.classes})" if data.task.classes else "outputs (n,)"
    where = f"{type(model).__name__}.forward must map points (n, {data.task.domain.dimension}) to {outputs}: "
    with as_input_error(where, also=(RuntimeError,)), out_of_memory_as(LimitError):
        returned = ModelFunction(model, data.task.domain)(points)
    if readout := readout_of(model, data.evaluation_set):
        readout(returned)


def _try_penalty(model: LightningModule, data: GotuDataModule) -> None:
    """On a batch, at the fit's precision, and with no effect on the fit's random draws."""
    if not isinstance(model, GotuModule) or model._objective.regularizer is None:
        return
    name, precision = f"{type(model._objective.regularizer).__name__}.penalty", model.trainer.precision_plugin
    precision.convert_module(model)
    points, labels = (each[: data.batch_size] for each in data.sample)
    batch = at_precision(points, model.dtype).to(model.device), as_trained(labels, model).to(model.device)
    with as_input_error(f"{name} failed: ", also=(Exception,)), isolate_rng(False), precision.train_step_context():
        if not model._objective.penalty(model, *batch).requires_grad:
            warnings.warn(f"{name} has no gradient at the first step, so it changes nothing there.", stacklevel=1)


def _batches_used(trainer: Trainer, batches: int) -> int:
    """How many of an epoch's batches `limit_train_batches` leaves."""
    limit = trainer.limit_train_batches
    return min(limit, batches) if isinstance(limit, int) else int(limit * batches)


def _check_batch_counts(trainer: Trainer, fewest_batches: int) -> None:
    """Refuse limits and intervals of the Trainer that the shortest epoch cannot meet."""
    counts = {name: getattr(trainer, name) for name in ("check_val_every_n_epoch", "accumulate_grad_batches")}
    require_at_least(1, **{f"trainer.{name}": value for name, value in counts.items()})
    batches, interval = _batches_used(trainer, fewest_batches), trainer.val_check_interval
    if batches == 0:
        raise InputError(f"trainer.limit_train_batches leaves nothing of an epoch of {fewest_batches} batches.")
    if isinstance(interval, int) and trainer.check_val_every_n_epoch is not None and not 0 < interval <= batches:
        raise InputError(
            f"trainer.val_check_interval must be from 1 to {batches}, the batches in the shortest epoch. "
            "To count across epochs, set trainer.check_val_every_n_epoch to null."
        )


def _try_steps(model: GotuModule, trainer: Trainer, most_batches: int) -> int:
    """Step the optimizer and the scheduler on a stand-in, since torch checks many arguments only when it uses them.

    Returns how many numbers the optimizer keeps for each weight, or 0 if that is not known.
    """
    stand_in = nn.Parameter(torch.ones(2, 2, device=model.device))
    factory = as_callable(model.optimizer_factory or model.default_optimizer, torch.optim)
    # A user's optimizer may need more than `step`, such as `train()` or second derivatives.
    if _is_users(factory.func if isinstance(factory, partial) else factory):
        return 0
    optimizer = factory([stand_in])
    # A user's network may have the sparse gradients that the stand-in lacks.
    if isinstance(optimizer, torch.optim.SparseAdam) and _is_users(type(model)):
        return 0

    def closure() -> Tensor:
        loss = stand_in.square().sum()
        loss.backward()
        return loss

    optimizer.step(closure)
    if model.lr_scheduler_factory and model.automatic_optimization and not _defines(model, "lr_scheduler_step"):
        schedule = make_scheduler(model.lr_scheduler_factory, optimizer, model.lr_interval)
        optimizer.step(closure)  # torch warns of a scheduler that steps before it has seen its optimizer step
        _try_schedule(schedule, trainer, _batches_used(trainer, most_batches))
    return sum(getattr(each, "shape", None) == (2, 2) for each in optimizer.state[stand_in].values())


def _try_schedule(config: LRSchedulerConfigType, trainer: Trainer, most_batches: int) -> None:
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
    if not _is_users(type(scheduler)):
        # StepLR first uses its `gamma` after `step_size` steps.
        for _ in range(min(getattr(scheduler, "step_size", 1), 1000) or 1):
            scheduler.step()
