"""One pass of a function over an evaluation set."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torchmetrics.utilities.distributed import gather_all_tensors

from gotu_pl.errors import InputError
from gotu_pl.measure.evaluation_set import BATCH_SIZE, EvaluationSet
from gotu_pl.measure.measurement import Measurement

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


class Share(NamedTuple):
    """One process's part in a pass: its rank, the number of processes, and the device through which they talk."""

    rank: int = 0
    processes: int = 1
    device: torch.device | None = None


def evaluate(function: Callable[[Tensor], Tensor], points: EvaluationSet, share: Share | None = None) -> Measurement:
    """Collect a function's outputs batch by batch, in double precision on the CPU. Every process gets the whole."""
    rank, processes, device = share or Share()
    outputs = torch.zeros_like(points.labels)
    for batch in torch.arange(len(points)).split(BATCH_SIZE):
        rows = batch[rank::processes]
        outputs[rows] = function(points.points[rows]).detach().cpu().to(outputs.dtype)
    if processes > 1:
        outputs = torch.stack(gather_all_tensors(outputs.to(device))).cpu().sum(0)
    return scored(function, points, outputs)


def scored(
    function: Callable[[Tensor], Tensor], points: EvaluationSet, outputs: Tensor, missing: Tensor | None = None
) -> Measurement:
    """The measurement that has these outputs. Its scores leave out the points that are `missing`."""
    labels, kept = points.labels, slice(None) if missing is None else ~missing
    some = points if missing is None else points.part(~missing)
    # The loss has no factor 1/2. Its mean on the unseen set is the GOTU metric (equation 1).
    scores = {"loss": some.means((outputs - labels)[kept].abs().square(), points.wrong_sign**2)}
    if points.has_sign_labels:  # an output of 0 is wrong, and an unknown label gives NaN
        scores["accuracy"] = some.means(torch.where(labels.isnan(), labels, outputs * labels > 0)[kept])
    scores |= some.correlations(outputs[kept])
    return Measurement(points, function, outputs, scores)
