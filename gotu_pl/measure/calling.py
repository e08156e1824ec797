"""How a module is called for a measurement: its mode, device, precision and the shape of its outputs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn

from gotu_pl.errors import InputError

# Under torch.backends: cuDNN's switch, and those that torch 2.9 has added.
_TF32_SWITCHES = "cudnn.allow_tf32 cuda.matmul.fp32_precision cudnn.conv.fp32_precision cudnn.rnn.fp32_precision"


@contextmanager
def evaluating(module: nn.Module, device: torch.device) -> Iterator[None]:
    """Evaluation mode, with no gradients, autocast or TF32. Afterwards each part of the module has its mode again."""
    training = [part for part in module.modules() if part.training]
    module.eval()
    try:
        with torch.no_grad(), torch.autocast(device.type, enabled=False), _without_tf32():
            yield
    finally:
        for part in training:
            part.training = True


@contextmanager
def _without_tf32() -> Iterator[None]:
    """TF32 keeps 10 bits of a product's factors. torch refuses to read an older switch once a newer one is set."""
    with ExitStack() as undo:
        with suppress(RuntimeError):
            if (precision := torch.get_float32_matmul_precision()) != "highest":
                undo.callback(torch.set_float32_matmul_precision, precision)
                torch.set_float32_matmul_precision("highest")
        for *path, name in (switch.split(".") for switch in _TF32_SWITCHES.split()):
            with suppress(AttributeError, RuntimeError):
                if (value := getattr(owner := reduce(getattr, path, torch.backends), name)) in (True, "tf32"):
                    undo.callback(setattr, owner, name, value)
                    setattr(owner, name, False if value is True else "ieee")
        yield


@contextmanager
def on_device(module: nn.Module, device: torch.device | None) -> Iterator[None]:
    """Within this, a module that lies on the CPU is on the device. Lightning leaves it on the CPU after each run."""
    with ExitStack() as undo:
        if device is not None and device.type != "cpu" and str(getattr(module, "device", "cpu")) == "cpu":
            undo.callback(module.cpu)
            module.to(device)
        yield


def at_precision(tensor: Tensor, dtype: Any) -> Tensor:
    """The tensor at the precision of a real dtype. A complex one stays complex, which `to` would not let it."""
    return tensor.to(torch.promote_types(dtype, torch.complex64) if tensor.is_complex() else dtype)


def one_per_point(outputs: Tensor, count: int) -> Tensor:
    """Outputs of shape (n,) or (n, 1) as (n,). Any other shape would broadcast against the labels, and is refused."""
    if not isinstance(outputs, Tensor) or outputs.shape not in ((count,), (count, 1)):
        found = f"shape {tuple(outputs.shape)}" if isinstance(outputs, Tensor) else f"a {type(outputs).__name__}"
        raise InputError(f"The network returned {found} for {count} points; it must return ({count},) or ({count}, 1).")
    return outputs.reshape(count)


def one_per_class(outputs: Tensor, count: int, classes: int) -> Tensor:
    """Outputs of shape (n, k), for k classes. Any other shape is refused."""
    if not isinstance(outputs, Tensor) or outputs.shape != (count, classes):
        found = f"shape {tuple(outputs.shape)}" if isinstance(outputs, Tensor) else f"a {type(outputs).__name__}"
        raise InputError(
            f"The model returned {found} for {count} points; it must return ({count}, {classes}), a logit or a "
            f"probability for each of the {classes} classes."
        )
    return outputs
