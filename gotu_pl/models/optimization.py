"""Optimizers and schedulers, from a factory or from the plain values of a config."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

import torch
from lightning.pytorch.utilities.types import LRSchedulerConfigType
from torch import nn
from torch.optim import Optimizer, lr_scheduler

from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.importing import import_object

# A callable such as partial(Adam, lr=1e-3), or {"class_path": "Adam", "init_args": {"lr": 1e-3}}.
Factory = Callable[..., Any] | Mapping[str, Any]

_STEPWISE = (lr_scheduler.OneCycleLR, lr_scheduler.CyclicLR)
_TAKE_A_FUNCTION = ("lr_lambda", "scale_fn")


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
    return build(parameters, fused=True) if may_fuse and undecided and supported and known else build(parameters)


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
