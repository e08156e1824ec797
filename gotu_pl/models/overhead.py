"""What the frameworks spend on each step for nothing, which a small network notices."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from lightning import LightningModule
from torch.optim import Optimizer
from typing_extensions import override

_Hook = TypeVar("_Hook", bound=Callable[..., Any])


class LeanModule(LightningModule):
    """A LightningModule that does the same in less time."""

    @override
    def __setattr__(self, name: str, value: Any) -> None:
        # Lightning sets this some 40 times a step, and nn.Module would each time check whether it is a parameter.
        if name == "_current_fx_name":
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    @override
    def optimizer_zero_grad(self, epoch: int, batch_idx: int, optimizer: Optimizer) -> None:
        # What `zero_grad` does, without its wrappers for the compiler and the profiler.
        for group in optimizer.param_groups:
            for parameter in group["params"]:
                parameter.grad = None


def with_stored_signature(hook: _Hook) -> _Hook:
    """Lightning reads the signature of `training_step` at every step, and works it out anew unless it is stored."""
    hook.__signature__ = inspect.signature(hook)  # type: ignore[attr-defined]
    return hook


def keep_freed_memory() -> None:
    """Free one large block that was never touched, which costs nothing.

    glibc returns free memory to the system once it exceeds twice the largest block freed so far, counting blocks up to
    32 MiB. Until then, a step with temporaries of a few megabytes spends half its time on faulting them in again.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")
