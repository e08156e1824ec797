"""What is done to a new network's parameters."""

import warnings
import zlib
from collections.abc import Callable
from itertools import chain
from typing import Any

import torch
from torch import nn

from gotu_pl.errors import InputError, require_positive
from gotu_pl.importing import import_object, is_import_path

Initializer = Callable[[nn.Module], Any]


class Initialization:
    """A model's `initializer`, and then its `init_scale`."""

    def __init__(self, initializer: str | Initializer | None, scale: float) -> None:
        require_positive(init_scale=scale)
        found = (
            import_object(initializer) if isinstance(initializer, str) and is_import_path(initializer) else initializer
        )
        if found is not None and not callable(found):
            raise InputError(f"initializer must be a function of the network or its import path, not {initializer!r}.")
        self.initializer, self.scale = found, scale

    @torch.no_grad()
    def apply(self, network: nn.Module) -> None:
        """Change the network's parameters in place."""
        if (self.initializer or self.scale != 1) and not network.state_dict():
            raise InputError("init_scale and initializer need the layers of build_network, or of the constructor.")
        if self.initializer is not None:
            before = _fingerprint(network)
            try:
                self.initializer(network)
            except Exception as error:
                raise InputError(
                    f"initializer: it failed with {type(error).__name__}: {error}\n"
                    "It gets the whole network, and must change its parameters in place."
                ) from error
            if _fingerprint(network) == before:
                names = ", ".join(list(network.state_dict())[:6])
                message = f"initializer: it changed nothing. It must work in place, on tensors such as {names}."
                warnings.warn(message, stacklevel=1)
        if self.scale == 1:
            return
        for parameter in filter(lambda each: each.requires_grad, network.parameters()):
            if nn.parameter.is_lazy(parameter):
                raise InputError("init_scale cannot scale a lazy layer. Give its sizes, which the domain knows.")
            parameter.mul_(self.scale)


def _fingerprint(network: nn.Module) -> list[Any]:
    """Changes with the network's values, whichever way they are set, and needs no second copy of them all."""
    tensors = chain(network.parameters(), network.buffers())
    return [
        (each.requires_grad, zlib.crc32(each.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data))
        for each in tensors
        if not nn.parameter.is_lazy(each) and each.layout == torch.strided
    ]
