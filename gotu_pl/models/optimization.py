"""Optimizers and schedulers, from a factory or from the plain values of a config."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import LRSchedulerConfigType, OptimizerLRScheduler
from torch import nn
from torch.optim import Optimizer, lr_scheduler
from typing_extensions import override

from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.importing import import_object
from gotu_pl.models.late_network import trainer_of

# A callable such as partial(Adam, lr=1e-3), or {"class_path": "Adam", "init_args": {"lr": 1e-3}}.
Factory = Callable[..., Any] | Mapping[str, Any]

_STEPWISE = (lr_scheduler.OneCycleLR, lr_scheduler.CyclicLR)
_TAKE_A_FUNCTION = ("lr_lambda", "scale_fn")


def configure(
    module: LightningModule,
    optimizer: Factory,
    scheduler: Factory | None = None,
    interval: Literal["epoch", "step"] | None = None,
    monitor: str = "loss/train",
) -> OptimizerLRScheduler:
    """What the module's `configure_optimizers` returns for these factories."""
    trainer = trainer_of(module)
    scaled = trainer is not None and trainer.precision == "16-mixed"
    # Lightning cannot clip the gradients of a fused optimizer under a loss scaler.
    made = make_optimizer(optimizer, module, may_fuse=not (scaled and trainer and trainer.gradient_clip_val))
    if scaled and isinstance(made, torch.optim.SGD) and made.defaults["fused"]:
        # Fused SGD leaves its momentum uninitialized if the scaler skips the first step, as it often does.
        made = make_optimizer(partial(_callable(optimizer, torch.optim), fused=False), module)
    if scheduler is None:
        return made
    return {"optimizer": made, "lr_scheduler": make_scheduler(scheduler, made, interval, monitor)}


def make_optimizer(factory: Factory, module: nn.Module, *, may_fuse: bool = True) -> Optimizer:
    """An optimizer of the module's trainable parameters: fused where it can be, unless the factory decides that."""
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    build = _callable(factory, torch.optim)
    options = inspect.signature(build).parameters
    undecided = "fused" in options and options["fused"].default is None
    undecided = undecided and not any(
        options[name].default for name in ("foreach", "differentiable") if name in options
    )
    supported = all(each.is_floating_point() and each.device.type in ("cpu", "cuda") for each in parameters)
    # Of the fused kernels, only these exist on both kinds of device.
    known = getattr(build, "func", build) in (torch.optim.SGD, torch.optim.Adam, torch.optim.AdamW)
    try:
        return build(parameters, fused=True) if may_fuse and undecided and supported and known else build(parameters)
    except ValueError:
        # Muon and its kind refuse all but matrices. Any other complaint comes again.
        matrices, others = ([each for each in parameters if (each.dim() == 2) is wanted] for wanted in (True, False))
        if not (matrices and others):
            raise
    return _WithAdamW(build(matrices), others)


class _WithAdamW(Optimizer):
    """An optimizer of matrices, and AdamW at its rate and decay for the other parameters, as one with two groups."""

    def __init__(self, of_matrices: Optimizer, others: list[nn.Parameter]) -> None:
        shared = {name: of_matrices.defaults[name] for name in ("lr", "weight_decay") if name in of_matrices.defaults}
        self._parts = of_matrices, torch.optim.AdamW(others, **shared)
        super().__init__([*of_matrices.param_groups, *self._parts[1].param_groups], of_matrices.defaults)

    @override
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        # Loading a checkpoint replaces the groups and the state.
        for part, groups in zip(self._parts, (self.param_groups[:-1], self.param_groups[-1:]), strict=True):
            part.param_groups, part.state = groups, self.state
            part.step()
        return loss


def make_scheduler(
    factory: Factory, optimizer: Optimizer, interval: Literal["epoch", "step"] | None, monitor: str = "loss/train"
) -> LRSchedulerConfigType:
    """A scheduler, with when Lightning is to step it and what it is to watch."""
    scheduler = _scheduler(factory, optimizer)
    config: LRSchedulerConfigType = {
        "scheduler": scheduler,
        "interval": interval or ("step" if isinstance(scheduler, _STEPWISE) else "epoch"),
    }
    if isinstance(scheduler, lr_scheduler.ReduceLROnPlateau):
        config["monitor"] = getattr(scheduler, "monitor", monitor)
    return config


def _scheduler(factory: Factory, optimizer: Optimizer) -> Any:
    build = _callable(factory, lr_scheduler)
    given = build.keywords if isinstance(build, partial) else {}
    made = {name: import_object(given[name]) for name in _TAKE_A_FUNCTION if isinstance(given.get(name), str)}
    if "schedulers" in given:  # SequentialLR and ChainedScheduler
        made["schedulers"] = [_scheduler(inner, optimizer) for inner in given["schedulers"]]
        return build(optimizer=optimizer, **made)
    return build(optimizer, **made)


def _callable(factory: Factory, home: Any) -> Callable[..., Any]:
    if isinstance(factory, str):
        factory = {"class_path": factory}
    if not isinstance(factory, Mapping):
        return factory
    name = factory["class_path"]
    if "." not in name and not hasattr(home, name):
        raise InputError(f"'{name}' is not in {home.__name__}.{did_you_mean(name, dir(home))}")
    arguments = {**factory.get("init_args", {}), **factory.get("dict_kwargs", {})}
    return partial(import_object(name) if "." in name else getattr(home, name), **arguments)
