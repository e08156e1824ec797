"""What a model keeps of its own training."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from lightning import Trainer
from torch import Tensor

# Each term's key in a checkpoint.
_STORED_AS = {"train": "loss", "criterion": "criterion", "symmetry": "penalty", "regularizer": "regularizer"}


class History:
    """The training loss, the time spent, the stages, and why training ended.

    Attributes:
        terms: The means of the last finished epoch, over all processes, of those that apply: `train`, the squared
            error; `criterion`, any other data loss; and `symmetry` and `regularizer`, without their weights.
        seconds: The time in training steps.
        stages: A record for each curriculum stage that has begun.
        notes: Warnings for the summary, by the field that they are about.
        status: Why training was stopped, or None if it goes on or has used up the Trainer's budget.
    """

    def __init__(self) -> None:
        self.terms: dict[str, float] = {}
        self.seconds = 0.0
        self.stages: list[dict[str, Any]] = []
        self.notes: dict[str, str] = {}
        self.status: str | None = None
        self._since: float | None = None
        self._forget_batches()

    @property
    def loss(self) -> float | None:
        """The mean squared error of the last finished epoch."""
        return self.terms.get("train")

    @property
    def penalty(self) -> float | None:
        """The symmetry regularizer's term in that epoch."""
        return self.terms.get("symmetry")

    def _forget_batches(self) -> None:
        # Running sums, since a small tensor kept from each step fragments the heap between the gradients.
        self._sums: dict[str, Tensor] = {}
        self._sizes: dict[int, int] = {}
        self._closed = False

    def begin_epoch(self) -> None:
        """Start the count of an epoch's loss and time."""
        self._forget_batches()
        self.resume_clock()

    def add_batch(self, index: int, size: int, terms: Mapping[str, Tensor]) -> None:
        """Add a batch's terms on their device. Of several evaluations in one step, as with LBFGS, the first counts."""
        if index in self._sizes:
            return
        if not self._sizes:
            dtype = torch.float32 if terms["train"].is_mps else torch.float64
            self._sums = {name: terms["train"].new_zeros((), dtype=dtype) for name in terms}
        self._sizes[index] = size
        for name, term in terms.items():
            self._sums[name].add_(term.detach(), alpha=size)

    def end_epoch(self, trainer: Trainer) -> float | None:
        """The data loss that the ending epoch minimized, or None if it was cut short. Every process must call this."""
        if self._sizes and not self._closed:
            sums = trainer.strategy.reduce(torch.stack(list(self._sums.values())), reduce_op="sum") / trainer.world_size
            self.terms = dict(zip(self._sums, (sums / sum(self._sizes.values())).tolist(), strict=True))
            self._closed = True
        self.pause_clock()
        return self.terms.get("criterion", self.loss) if len(self._sizes) >= trainer.num_training_batches else None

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
        terms = {key: self.terms.get(name) for name, key in _STORED_AS.items()}
        return {**terms, "seconds": self.seconds, "stages": self.stages, "notes": self.notes}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from a `state_dict`."""
        self.terms = {name: state[key] for name, key in _STORED_AS.items() if state.get(key) is not None}
        self.seconds = state["seconds"]
        self.stages, self.notes = [dict(stage) for stage in state["stages"]], dict(state["notes"])
