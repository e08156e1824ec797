"""Refusing what no memory holds. A system that overcommits grants it, and kills the process that then uses it."""

import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from typing_extensions import override

from gotu_pl.errors import LimitError

_FACTORIES = (torch.empty, torch.zeros, torch.ones, torch.full, torch.eye, torch.rand, torch.randn)
# Only CUDA's allocator has an error class of its own.
_EXHAUSTED = re.compile("out of memory|allocate memory|Invalid buffer size|calculation overflowed|Overflow when")


def host_memory() -> float:
    """The bytes of this machine, where the system tells them. A container or a Slurm job may be allowed fewer."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf


def require_memory(size: int, limit: float) -> None:
    """Refuse a model that takes more bytes than there are."""
    if size > limit:
        amounts = f"at least {size / 1e9:,.1f} GB of memory, and this machine has {limit / 1e9:,.1f} GB"
        raise LimitError(f"This model needs {amounts}. Make the network smaller.")


@contextmanager
def out_of_memory_as(kind: type[Exception]) -> Iterator[None]:
    """Turn a failed allocation into a short error of this kind."""
    try:
        yield
    except (MemoryError, RuntimeError, TypeError) as error:
        if not (isinstance(error, MemoryError) or _EXHAUSTED.search(str(error))):
            raise
        cause = str(error).partition("\n")[0][:300]
        raise kind(f"Out of memory. Make the network or the batch smaller.\n    {cause}") from None


class WithinMemory(TorchFunctionMode):
    """Adds up the tensors that a constructor asks for, and refuses the one that is too many before it is made."""

    def __init__(self) -> None:
        self._size, self._limit = 0, host_memory()

    @override
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        on_the_host = str(kwargs.get("device") or "cpu") == "cpu"
        with out_of_memory_as(LimitError):
            if func in _FACTORIES and on_the_host and not kwargs.keys() & {"out", "layout"}:
                self._size += func(*args, **kwargs | {"device": "meta"}).nbytes
                require_memory(2 * self._size, self._limit)  # a measurement keeps a copy of the weights
            return func(*args, **kwargs)
