"""Activations as a model's argument: how a checkpoint names one, and which names it is trusted with."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from gotu_pl.errors import InputError
from gotu_pl.importing import import_path, is_import_path
from gotu_pl.models.arguments import comes_from_checkpoint
from gotu_pl.theory.predictors.activations import Activation, read_activation

_ENTRYWISE = {
    "torch": (torch, "abs atan cos erf exp relu selu sigmoid sign sin square tanh"),
    "torch.nn.functional": (
        nn.functional,
        "celu elu gelu hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish relu relu6 selu sigmoid silu "
        "softplus softsign tanh",
    ),
    "torch.nn": (
        nn,
        "CELU ELU GELU Hardsigmoid Hardswish Hardtanh Identity LeakyReLU LogSigmoid Mish PReLU ReLU ReLU6 SELU Sigmoid "
        "SiLU Softplus Softsign Tanh",
    ),
}
# A list, not a prefix: torch also has functions that read files and run code.
_HARMLESS: dict[str, Any] = {
    f"{home}.{name}": getattr(module, name) for home, (module, names) in _ENTRYWISE.items() for name in names.split()
}


def entrywise_activation(source: str | Activation) -> Activation:
    """`read_activation`, refusing a function that mixes entries, and an import that only a checkpoint asks for."""
    if isinstance(source, str) and comes_from_checkpoint(source):
        path = source.strip()
        if is_import_path(path) and path not in _HARMLESS:
            raise InputError(
                f"The checkpoint's activation is '{path}', and importing that could run any code. If you trust it, "
                f"pass it yourself: load_from_checkpoint(..., activation='{path}')."
            )
    activation = read_activation(source)
    # Features are computed in blocks, whose shape must not matter.
    trial = copy.deepcopy(activation).double().cpu() if isinstance(activation, nn.Module) else activation
    entries = torch.linspace(-2, 2, 12, dtype=torch.float64).view(3, 4)
    try:
        whole, part = trial(entries.clone()), trial(entries[1:, 1:].clone())
    except Exception as error:
        raise InputError(f"activation: {source!r} fails on a tensor: {type(error).__name__}: {error}") from error
    like = isinstance(whole, Tensor) and (whole.shape, whole.dtype) == (entries.shape, entries.dtype)
    if not like or not torch.allclose(whole[1:, 1:], part, equal_nan=True):
        raise InputError(f"activation: {source!r} must act on each entry of a tensor by itself, and keep its dtype.")
    return activation


def check_complex(activation: Activation) -> None:
    """Refuse an activation that does not take complex numbers to complex numbers."""
    try:
        fits = activation(torch.ones(2, 2, dtype=torch.complex64)).is_complex()
    except (RuntimeError, TypeError):
        fits = False
    if not fits:
        raise InputError("activation: it must take complex numbers to complex numbers, as (1+x)^2 does.")


def stored_name(source: str | Activation) -> str | None:
    """The text from which `read_activation` makes this activation again, or None if there is none."""
    if isinstance(source, str):
        return source
    for path, known in _HARMLESS.items():
        # A module prints its arguments, and its parameters are in the checkpoint.
        if source is known or (type(source) is known and repr(source) == repr(read_activation(path))):
            return path
    return import_path(source)
