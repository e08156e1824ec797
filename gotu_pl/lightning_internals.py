"""Every use of a name that Lightning or torch keeps private, each with its reason. Check these after an upgrade."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from lightning import Trainer
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.trainer.states import TrainerFn
from lightning.pytorch.utilities.model_helpers import _restricted_classmethod
from torch.nn.modules import module as all_modules
from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks

# An override of `load_from_checkpoint` needs it to go on refusing a call on an instance, which would load nothing.
class_only_method = _restricted_classmethod
# A checkpoint could otherwise ask for LightningCLI's instantiator, which imports the paths in its arguments.
NO_INSTANTIATOR: dict[str, Any] = {"_instantiator": None}
# The attribute in which a module notes the hook that is running. Lightning sets it some 40 times a step.
CURRENT_HOOK = "_current_fx_name"
# The multi-tensor kernels of torch's own optimizers: one launch for a list of tensors. They have no public names.
_MULTI_TENSOR = ("add", "add_", "addcmul_", "div", "maximum_", "mul", "mul_", "neg", "sqrt")
foreach = SimpleNamespace(**{name: getattr(torch, f"_foreach_{name}") for name in _MULTI_TENSOR})


def has_hooks(owner: torch.nn.Module | torch.Tensor | torch.optim.Optimizer) -> bool:
    """Whether a training step calls a hook that is registered on this. torch has no public way to ask."""
    if isinstance(owner, torch.nn.Module):
        forward = owner._forward_hooks or owner._forward_pre_hooks
        return bool(forward or owner._backward_hooks or owner._backward_pre_hooks)
    if isinstance(owner, torch.Tensor):
        return bool(owner._backward_hooks or owner._post_accumulate_grad_hooks)
    return bool(owner._optimizer_step_pre_hooks or owner._optimizer_step_post_hooks)


def has_global_hooks() -> bool:
    """The same for the hooks that are registered for all modules, or for all optimizers."""
    forward = all_modules._global_forward_hooks or all_modules._global_forward_pre_hooks
    backward = all_modules._global_backward_hooks or all_modules._global_backward_pre_hooks
    return bool(forward or backward or _global_optimizer_pre_hooks or _global_optimizer_post_hooks)


def keep_batch_counts_whole() -> None:
    """Make the parser read `limit_train_batches: 1` as one batch, and not as the share 1.0.

    The parser tries a union's types in turn. `typing` caches unions whatever their order, so Lightning's annotation
    has `float` first if torchmetrics was imported before it.
    """
    for stage in ("train", "val", "test", "predict"):
        Trainer.__init__.__annotations__[f"limit_{stage}_batches"] = int | float | None


@contextmanager
def reading_entry_points_once() -> Iterator[None]:
    """For making many Trainers. Each would read every installed package's metadata, in search of callbacks."""
    with patch("lightning.fabric.utilities.registry.entry_points", cache(entry_points)):
        yield


def epochs_done(trainer: Trainer) -> int:
    """Unlike `current_epoch`, this counts an epoch from its closing hooks on."""
    return int(trainer.fit_loop.epoch_progress.current.processed)  # type: ignore[attr-defined]


def waive_minimums(trainer: Trainer) -> None:
    """Let `should_stop` act before `min_epochs` and `min_steps`, which the Trainer offers only for reading."""
    trainer.fit_loop.min_epochs = trainer.fit_loop.epoch_loop.min_steps = 0


def training_loader(trainer: Trainer) -> Any:
    """The training batches as the user gave them. `trainer.train_dataloader` is only set after the optimizer is."""
    return trainer.fit_loop._data_source.dataloader()


def source_of_batches(trainer: Trainer) -> Any:
    """What the latest call was given. `trainer.datamodule` outlives a later call on plain loaders."""
    return getattr(trainer, f"{(trainer.state.fn or TrainerFn.FITTING).value}_loop")._data_source.instance


def start_a_new_epoch(trainer: Trainer) -> None:
    """Clear Lightning's belief that a checkpoint from between two epochs was saved within one.

    It would otherwise skip the epoch's first hooks and a plateau scheduler's step, and under `max_steps` cut the
    epoch short by the length of the one before.
    """
    loop = trainer.fit_loop
    for tracker in (loop.epoch_progress.total, loop.epoch_progress.current):
        tracker.ready = tracker.started = tracker.processed = tracker.completed  # type: ignore[attr-defined]
    loop._restarting = loop.epoch_loop.restarting = False
    loop.reset_restart_stage()
    loop.epoch_loop.reset_restart_stage()


def end_the_epoch(trainer: Trainer) -> None:
    """After a batch: make it the epoch's last, with the validation and the schedulers' step that go with that.

    Only a module can end an epoch early. The loader must be reloaded for the next, which restores these counts.
    """
    loop, progress = trainer.fit_loop, trainer.fit_loop.epoch_loop.batch_progress
    if progress.current.ready < loop.max_batches and not progress.is_last_batch:
        if trainer.val_check_batch == loop.max_batches:
            trainer.val_check_batch = progress.current.ready
        loop.max_batches, progress.is_last_batch = progress.current.ready, True
        loop.epoch_loop.update_lr_schedulers("epoch", update_plateau_schedulers=False)


def take_child_processes(trainer: Trainer) -> list["subprocess.Popen[bytes]"]:
    """The processes that Lightning has started. It stops watching them, so a failed one no longer kills the first."""
    started = getattr(trainer.strategy.launcher, "procs", [])
    taken = list(started)
    started.clear()
    return taken


def forks_or_spawns(trainer: Trainer) -> bool:
    """Whether the fit runs in copies of this process. No public attribute tells `ddp_spawn` from `ddp`."""
    return getattr(trainer.strategy, "_start_method", "popen") != "popen"


def init_arguments(logger: WandbLogger) -> dict[str, Any]:
    """What the logger will pass to `wandb.init`, open to change: whether it may go online is decided later."""
    if logger._offline:  # it would set WANDB_MODE, for every later run of this process too
        logger._offline, logger._wandb_init["mode"] = False, "offline"
    return logger._wandb_init


def metric_prefix(logger: WandbLogger) -> str:
    """The logger's `prefix`, under which the server knows each column. It has no public attribute."""
    return logger._prefix
