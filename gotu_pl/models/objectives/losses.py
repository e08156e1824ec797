"""The losses that a model can be trained with.

Each maps outputs (n,) and labels (n,) to the samples' losses (n,). With k classes, the outputs are logits (n, k).
"""

import copy
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import torch
from lightning import LightningModule
from torch import Tensor, nn

from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.importing import read_function
from gotu_pl.measure.calling import at_precision
from gotu_pl.measure.outputs import outputs_of

# Were it typed as returning a Tensor, --help would offer every subclass of Tensor as a loss.
Loss = Callable[[Tensor, Tensor], Any]


def square(outputs: Tensor, labels: Tensor) -> Tensor:
    """|f − y|², with no factor 1/2."""
    errors = outputs - labels
    return torch.view_as_real(errors).square().sum(1) if errors.is_complex() else errors.square()


def l1(outputs: Tensor, labels: Tensor) -> Tensor:
    """|f − y|."""
    return (outputs - labels).abs()


def hinge(outputs: Tensor, labels: Tensor) -> Tensor:
    """max(0, 1 − yf), for labels ±1."""
    return (1 - labels * outputs).relu()


def logistic(outputs: Tensor, labels: Tensor) -> Tensor:
    """log(1 + exp(−yf)), for labels ±1."""
    return -nn.functional.logsigmoid(labels * outputs)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """−log softmax(f)_y, for logits (n, k) and classes y from 0 to k − 1."""
    return nn.functional.cross_entropy(logits, labels, reduction="none")


def squared_error(outputs: Tensor, labels: Tensor) -> Tensor:
    """What is reported under any loss. For logits (n, k) it is Σ_c (softmax(f)_c − [y = c])², the Brier score."""
    if outputs.dim() == 1:
        return square(outputs, labels)
    is_label = labels[:, None] == torch.arange(outputs.shape[1], device=labels.device)
    return (outputs.softmax(1) - is_label.to(outputs.dtype)).square().sum(1)


def as_trained(labels: Tensor, model: LightningModule) -> Tensor:
    """Labels as a loss gets them: classes as integers, and numbers at the model's precision."""
    return labels.long() if outputs_of(model).classes else at_precision(labels, model.dtype)


_FOR_NUMBERS: dict[str, Loss] = {"square": square, "l1": l1, "hinge": hinge, "logistic": logistic}
_NAMED = _FOR_NUMBERS | {"cross_entropy": cross_entropy}
_FORMS = f"Give one of {', '.join(_NAMED)}; or a function of outputs and labels, or its import path."


def read_loss(source: str | Loss) -> Loss:
    """The loss that is given by name, or as a function, a module or its class, or the import path of one."""
    return _unreduced(read_function(source, "loss", _NAMED, _FORMS, _refuse))


def loss_name(loss: Loss) -> str:
    """The name of a shipped loss, or `own`."""
    return next((name for name, each in _NAMED.items() if each is loss), "own")


def _refuse(text: str) -> NoReturn:
    raise InputError(f"loss: '{text}' is not known.{did_you_mean(text, _NAMED)} {_FORMS}")


def check_loss(loss: Loss, labels: Tensor, model: LightningModule, *, has_noise: bool = False) -> None:
    """Refuse a loss that does not suit the training labels, or does not keep to the shapes."""
    classes = outputs_of(model).classes
    if classes and loss in _FOR_NUMBERS.values():
        raise InputError(
            f"loss: {loss.__name__} is for labels that are numbers, and the data has {classes} classes. "
            "Set the model's loss to cross_entropy."
        )
    if loss is cross_entropy and not classes:
        raise InputError(
            "loss: cross_entropy needs labels that are classes. Set the data's `classes` to their number. "
            "For labels that are 1 or -1 the loss is called logistic."
        )
    if loss in (hinge, logistic):
        if labels.is_complex():
            raise InputError(f"loss: {loss.__name__} needs labels that are 1 or -1, and these are complex.")
        if len(stray := labels[labels.abs() != 1]):
            hint = " Use label_flips in place of label_noise." * has_noise
            raise InputError(f"loss: {loss.__name__} needs labels that are 1 or -1, and one is {stray[0]:g}.{hint}")
    is_binary = _is_binary_cross_entropy(loss) and not labels.is_complex() and not classes
    if is_binary and len(stray := labels[(labels < 0) | (labels > 1)]):
        raise InputError(
            f"loss: binary cross-entropy needs labels from 0 to 1, and one is {stray[0]:g}. "
            "For labels that are 1 or -1 it is called logistic."
        )
    _try_loss(loss, as_trained(labels[[0, -1, 0]], model).to(model.device), model)


def _try_loss(loss: Loss, some: Tensor, model: LightningModule) -> None:
    """Call the loss on some labels, and check what it returns."""
    outputs, given = torch.full_like(some, 0.5), "outputs and labels of shape (n,)"
    if classes := outputs_of(model).classes:
        outputs = torch.full((len(some), classes), 0.5, device=some.device).to(model.dtype)
        given = f"logits (n, {classes}) and integer labels (n,)"
    contract = f"It gets {given}, and must return a real, differentiable loss for each sample."
    try:
        with torch.enable_grad():
            values = loss(outputs.requires_grad_(), some)
    except Exception as error:
        raise InputError(f"loss: it failed with {type(error).__name__}: {error}\n{contract}") from error
    if not isinstance(values, Tensor) or values.shape != some.shape:
        found = f"shape {tuple(values.shape)}" if isinstance(values, Tensor) else f"a {type(values).__name__}"
        raise InputError(f"loss: it returned {found} for {len(some)} samples. {contract}")
    if values.is_complex() or not values.requires_grad:
        raise InputError(f"loss: its values {'are complex' if values.is_complex() else 'have no gradient'}. {contract}")


def _is_binary_cross_entropy(loss: Loss) -> bool:
    """On labels of -1, PyTorch's falls without bound, and so would meet any threshold."""
    functions = nn.functional.binary_cross_entropy, nn.functional.binary_cross_entropy_with_logits
    return isinstance(loss, nn.BCELoss | nn.BCEWithLogitsLoss) or getattr(loss, "func", None) in functions


def _unreduced(loss: Any) -> Loss:
    """PyTorch's losses take the batch's mean unless told not to, and a process may have only a share of the batch."""
    if isinstance(loss, nn.Module) and hasattr(loss, "reduction"):
        unreduced: Any = copy.copy(loss)
        unreduced.reduction = "none"
        return unreduced
    with suppress(ValueError):  # a built-in has no signature
        if "reduction" in inspect.signature(loss).parameters:
            return partial(loss, reduction="none")
    return loss
