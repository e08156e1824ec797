"""Batches as slices of tensors that already lie on the device. A DataLoader would double the cost of a small step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from torch import Tensor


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
