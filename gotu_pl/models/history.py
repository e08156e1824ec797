"""What a model keeps of its own training."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from lightning import Trainer
from torch import Tensor


class History:
    """The training loss, the time spent, the stages, and why training ended.

    Attributes:
        loss: The mean loss of the last finished epoch, over all processes.
        penalty: The same for the regularizer's term, without its weight.
        seconds: The time in training steps.
        stages: A record for each curriculum stage that has begun.
        notes: Warnings for the summary, by the field that they are about.
        status: Why training was stopped, or None if it goes on or has used up the Trainer's budget.
    """

    def __init__(self) -> None:
        self.loss: float | None = None
        self.penalty: float | None = None
        self.seconds = 0.0
        self.stages: list[dict[str, Any]] = []
        self.notes: dict[str, str] = {}
        self.status: str | None = None
        self._since: float | None = None
        self._forget_batches()

    def _forget_batches(self) -> None:
        # Running sums, since a small tensor kept from each step fragments the heap between the gradients.
        self._sums: list[Tensor] = []
        self._sizes: dict[int, int] = {}
        self._closed = False

    def begin_epoch(self) -> None:
        """Start the count of an epoch's loss and time."""
        self._forget_batches()
        self.resume_clock()

    def add_batch(self, index: int, loss: Tensor, size: int, penalty: Tensor | None = None) -> None:
        """Add a batch's loss on its device. Of several evaluations in one step, as with LBFGS, the first counts."""
        if index in self._sizes:
            return
        if not self._sizes:
            dtype = torch.float32 if loss.is_mps else torch.float64
            self._sums = [loss.new_zeros((), dtype=dtype) for _ in range(1 if penalty is None else 2)]
        self._sizes[index] = size
        self._sums[0].add_(loss.detach(), alpha=size)
        if penalty is not None:
            self._sums[1].add_(penalty.detach())

    def end_epoch(self, trainer: Trainer) -> float | None:
        """The loss of the epoch that is ending, or None if it was cut short. Every process must call this."""
        if self._sizes and not self._closed:
            sums = trainer.strategy.reduce(torch.stack(self._sums), reduce_op="sum") / trainer.world_size
            loss, *penalty = sums.tolist()
            self.loss = loss / sum(self._sizes.values())
            self.penalty = penalty[0] / len(self._sizes) if penalty else None
            self._closed = True
        self.pause_clock()
        return self.loss if len(self._sizes) >= trainer.num_training_batches else None

    def resume_clock(self) -> None:
        """Count the time from here as training."""
        self._since = time.perf_counter()

    def pause_clock(self) -> bool:
        """Stop counting time, and say whether it was being counted."""
        since, self._since = self._since, None
        if since is not None:
            self.seconds += time.perf_counter() - since
        return since is not None

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Leave the enclosed work out of `seconds`."""
        running = self.pause_clock()
        yield
        if running:
            self.resume_clock()

    def state_dict(self) -> dict[str, Any]:
        """Plain values for a checkpoint. The status is left out: a later fit may aim at another loss."""
        return {name: getattr(self, name) for name in ("loss", "penalty", "seconds", "stages", "notes")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from a `state_dict`."""
        self.loss, self.penalty, self.seconds = state["loss"], state["penalty"], state["seconds"]
        self.stages, self.notes = [dict(stage) for stage in state["stages"]], dict(state["notes"])
