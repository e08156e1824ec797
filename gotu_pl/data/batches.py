"""Batches as slices of tensors that already lie on the device. A DataLoader would double the cost of a small step."""

import dis
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from torch import Tensor

_READS_A_THIRD = (("UNPACK_SEQUENCE", 3), ("LOAD_CONST", 2), ("LOAD_SMALL_INT", 2))


@dataclass(frozen=True)
class Batches:
    """One process's share of each batch of an epoch.

    Every process yields as many batches, and a share may be empty, so no sample is padded or counted twice.

    Args:
        rows: Gives the epoch's tensors, in order and each of length `count`. It is called as the first batch is
            taken, since Lightning makes iterators that it never reads.
        count: The number of samples in an epoch.
        batch_size: The number of samples in a batch, over all processes.
        rank: This process.
        processes: The number of processes.
    """

    rows: Callable[[], tuple[Tensor, ...]]
    count: int
    batch_size: int
    rank: int = 0
    processes: int = 1

    def __len__(self) -> int:
        return -(-self.count // self.batch_size)

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        for batch in zip(*(tensor.split(self.batch_size) for tensor in self.rows()), strict=True):
            yield batch if self.processes == 1 else tuple(tensor[self.rank :: self.processes] for tensor in batch)


@dataclass(frozen=True)
class UnevenBatches:
    """The same for `count` batches of unlike shapes, which `whole` makes."""

    whole: Callable[[], Iterator[tuple[Tensor, ...]]]
    count: int
    rank: int = 0
    processes: int = 1

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        for batch in self.whole():
            yield batch if self.processes == 1 else tuple(tensor[self.rank :: self.processes] for tensor in batch)


def asks_for_rows(trainer: Any, kind: str) -> bool:
    """Whether a `validation`, `test` or `predict` hook reads a third part of its batch.

    Hooks that are written for the usual pair must work too, and only their code tells the two apart.
    """
    names = f"{kind}_step", f"on_{kind}_batch_start", f"on_{kind}_batch_end"
    hooks = (
        getattr(type(each), name, None) for each in (trainer.lightning_module, *trainer.callbacks) for name in names
    )
    return any(
        load.argval in ("batch", *hook.__code__.co_varnames[1:2]) and (use.opname, use.argval) in _READS_A_THIRD
        for hook in filter(inspect.isfunction, map(inspect.unwrap, filter(None, hooks)))
        for load, use in pairwise(dis.get_instructions(hook))
    )
