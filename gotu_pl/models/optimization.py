"""Optimizers and schedulers, from a factory or from the plain values of a config."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import LRSchedulerConfigType, OptimizerLRScheduler
from torch.optim import Optimizer, lr_scheduler

from gotu_pl.data.module import data_in_use
from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.importing import import_object
from gotu_pl.models.late_network import LateNetwork, trainer_of
from gotu_pl.models.solvers.muon import MuonWithAdamW, hidden_matrices
from gotu_pl.theory import Domain

# A callable such as partial(Adam, lr=1e-3), or {"class_path": "Adam", "init_args": {"lr": 1e-3}}.
Factory = Callable[..., Any] | Mapping[str, Any]

_MUON = getattr(torch.optim, "Muon", ())  # since torch 2.9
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
    made = _make_optimizer(optimizer, module)
    if scheduler is None:
        return made
    return {"optimizer": made, "lr_scheduler": make_scheduler(scheduler, made, interval, monitor)}


def _make_optimizer(factory: Factory, module: LightningModule) -> Optimizer:
    """The optimizer of the module's trainable parameters. It is never fused unasked: those kernels take other steps."""
    parameters: list[torch.Tensor] = [parameter for parameter in module.parameters() if parameter.requires_grad]
    build = as_callable(factory, torch.optim)
    kind = build.func if isinstance(build, partial) else build
    if isinstance(kind, type) and issubclass(kind, _MUON):
        return MuonWithAdamW(build, parameters, hidden_matrices(module, _domain_for_muon(module)))
    optimizer, trainer = build(parameters), trainer_of(module)
    if kind is torch.optim.SGD and optimizer.defaults["fused"] and trainer and trainer.precision == "16-mixed":
        # Fused SGD leaves its momentum uninitialized if the loss scaler skips the first step, as it often does.
        return build(parameters, fused=False)
    return optimizer


def _domain_for_muon(module: LightningModule) -> Domain:
    if isinstance(module, LateNetwork) and module.domain is not None:
        return module.domain
    if (trainer := trainer_of(module)) is not None and (data := data_in_use(trainer)) is not None:
        return data.model_domain
    raise InputError(
        "Muon leaves the readout to AdamW, and finding that layer takes points of a domain. "
        "Call model.build(domain) first, or write configure_optimizers."
    )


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
    build = as_callable(factory, lr_scheduler)
    given = build.keywords if isinstance(build, partial) else {}
    made = {name: import_object(given[name]) for name in _TAKE_A_FUNCTION if isinstance(given.get(name), str)}
    if "schedulers" in given:  # SequentialLR and ChainedScheduler
        made["schedulers"] = [_scheduler(inner, optimizer) for inner in given["schedulers"]]
        return build(optimizer=optimizer, **made)
    return build(optimizer, **made)


def as_callable(factory: Factory, home: Any) -> Callable[..., Any]:
    """The factory as a function. A class that is named without its module is looked for in the module `home`."""
    if isinstance(factory, str):
        factory = {"class_path": factory}
    if not isinstance(factory, Mapping):
        return factory
    name = "gotu_pl.SOAP" if factory["class_path"] == "SOAP" else factory["class_path"]
    if "." not in name and not hasattr(home, name):
        raise InputError(f"'{name}' is not in {home.__name__}.{did_you_mean(name, dir(home))}")
    arguments = {**factory.get("init_args", {}), **factory.get("dict_kwargs", {})}
    return partial(import_object(name) if "." in name else getattr(home, name), **arguments)
