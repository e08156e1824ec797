"""What a graph cannot replay faithfully. A replay runs no Python, so that includes all of a user's code in a step."""

from functools import partial
from typing import Any

import torch
from lightning import Callback, LightningModule
from lightning.pytorch.accelerators import CUDAAccelerator
from lightning.pytorch.plugins import DoublePrecision, MixedPrecision, Precision
from torch import nn

from gotu_pl.callbacks.placement import callbacks_of
from gotu_pl.callbacks.train_loss import TrainLoss
from gotu_pl.experiment.graphed.updates import UPDATES
from gotu_pl.experiment.metrics_logger import LearningRate
from gotu_pl.lightning_internals import has_global_hooks, has_hooks
from gotu_pl.models.module import GotuModule

_CALLBACK_HOOKS = ("on_before_zero_grad", "on_before_backward", "on_after_backward", "on_before_optimizer_step")
_MODULE_HOOKS = (
    *("training_step", "forward", "backward", "optimizer_step", "optimizer_zero_grad"),
    *("configure_gradient_clipping", "clip_gradients", *_CALLBACK_HOOKS),
)
# The first acts only with several processes, and the strategy calls the second itself.
_HARMLESS_HOOKS = (TrainLoss.on_before_backward, LearningRate.on_before_optimizer_step)
_PRECISIONS = {"32-true": Precision, "64-true": DoublePrecision, "bf16-mixed": MixedPrecision}


class NotReplayableError(Exception):
    """Steps must be eager from here on. The message is the reason, as a clause."""


def check_replayable(model: LightningModule) -> None:
    """Raise if the model's steps in its Trainer cannot be replayed."""
    if reason := _in_trainer(model) or _in_model(model) or _in_callbacks(model) or _in_optimizer(model):
        raise NotReplayableError(reason)


def layers_in_step(model: GotuModule) -> list[tuple[str, nn.Module]]:
    """The model and its layers, with their paths. A loss that is a module counts, though it is no child."""
    loss = model._objective.loss
    return [*model.named_modules(), *(loss.named_modules(prefix="of the loss") if isinstance(loss, nn.Module) else ())]


def _in_trainer(model: LightningModule) -> str | None:
    trainer = model.trainer
    if not isinstance(trainer.accelerator, CUDAAccelerator):
        return f"the device is {trainer.strategy.root_device.type}, and no CUDA GPU"
    if trainer.accumulate_grad_batches != 1:
        return "gradients are accumulated over several batches"
    if trainer.precision not in _PRECISIONS:
        return f"the precision is {trainer.precision}, and not one of {', '.join(_PRECISIONS)}"
    if type(trainer.precision_plugin) is not _PRECISIONS[trainer.precision]:
        return f"the precision plugin is a {type(trainer.precision_plugin).__name__}"
    if torch.is_anomaly_enabled():
        return "detect_anomaly reads each gradient"
    return None


def _in_model(model: LightningModule) -> str | None:
    name = type(model).__name__
    if not isinstance(model, GotuModule):
        return f"{name} is no GotuModule, and so has a step of its own"
    if not model.automatic_optimization:
        return f"{name} is fitted by a solver, or by manual optimization"
    for hook in _MODULE_HOOKS:
        if hook in vars(model) or _is_users(getattr(model, hook)):
            return f"a replay would skip {name}.{hook}"
    if (regularizer := model._objective.regularizer) is not None:
        return f"a replay would skip {type(regularizer).__name__}.penalty"
    if _is_users(model._objective.loss):
        return "a replay would skip the code of your loss"
    layers = [layer for _, layer in layers_in_step(model)]
    if has_global_hooks() or any(map(has_hooks, (*layers, *model.parameters()))):
        return "a replay would skip the hooks on a layer or a parameter"
    if any(each.dtype in (torch.float16, torch.bfloat16) for each in model.parameters()):
        return "some weights are in half precision"
    for layer in layers[1:]:
        functions = {"forward": layer.forward} | {key: value for key, value in vars(layer).items() if callable(value)}
        for key, function in functions.items():
            if _is_users(function):
                return f"a replay would skip the code of {getattr(function, '__qualname__', key)}"
    return None


def _in_callbacks(model: LightningModule) -> str | None:
    for callback in callbacks_of(model.trainer, Callback):
        for hook in _CALLBACK_HOOKS:
            function = getattr(getattr(callback, hook), "__func__", None)
            if function is not getattr(Callback, hook) and function not in _HARMLESS_HOOKS:
                return f"a replay would skip {type(callback).__name__}.{hook}"
    return None


def _in_optimizer(model: LightningModule) -> str | None:
    optimizer = model.trainer.optimizers[0]
    if type(optimizer) not in UPDATES:
        known = ", ".join(kind.__name__ for kind in UPDATES)
        return f"the optimizer is {type(optimizer).__name__}, and not one of {known}"
    if has_hooks(optimizer):
        return "a replay would skip the optimizer's hooks"
    for group in optimizer.param_groups:
        refused = ["capturable", "differentiable", *["fused"] * isinstance(optimizer, torch.optim.Adam)]
        if option := next(filter(group.get, refused), None):
            return f"the optimizer has the option {option}"
        if isinstance(optimizer, torch.optim.AdamW) and "decoupled_weight_decay" not in group:
            return f"the AdamW of torch {torch.__version__} is too old"
        if any(map(torch.is_tensor, (group["lr"], group["weight_decay"], *group.get("betas", ())))):
            return "the optimizer's rate, decay or betas are tensors"
    optimized = {each for group in optimizer.param_groups for each in group["params"]}
    own = set(model.parameters())
    if not {each for each in own if each.requires_grad} <= optimized <= own:
        return "the optimizer's parameters are not the model's trainable ones"
    return None


def _is_users(function: Any) -> bool:
    """Whether a callable is anything but this package's, Lightning's, or one of torch's layers and operations."""
    while isinstance(function, partial):
        function = function.func
    home = getattr(function, "__module__", None) or ""
    return home != "torch" and not home.startswith(("gotu_pl.", "lightning.", "torch.nn.", "torch._C"))
