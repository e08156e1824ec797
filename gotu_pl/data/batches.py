"""Batches as slices of tensors that already lie on the device. A DataLoader would double the cost of a small step."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Batches:
    """One process's share of each batch of an epoch.

    Every process yields as many batches, and a share may be empty, so no sample is padded or counted twice.

    Args:
        whole: Makes the epoch's batches, over all processes. It is called as the first batch is taken, since
            Lightning makes iterators that it never reads.
        count: The number of batches.
        rank: This process.
        processes: The number of processes.
        dtype: What points that are held as bytes become, one batch at a time. A whole table would be too large.
    """

    whole: Callable[[], Iterable[tuple[Tensor, ...]]]
    count: int
    rank: int = 0
    processes: int = 1
    dtype: torch.dtype = torch.float32

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        for batch in self.whole():
            if batch[0].dtype == torch.uint8:
                batch = (batch[0].to(self.dtype), *batch[1:])
            yield batch if self.processes == 1 else tuple(tensor[self.rank :: self.processes] for tensor in batch)


def in_batches(tensors: Iterable[Tensor], size: int) -> Iterator[tuple[Tensor, ...]]:
    """Tensors of one length, cut alike into batches of this size."""
    return zip(*(tensor.split(size) for tensor in tensors), strict=True)
