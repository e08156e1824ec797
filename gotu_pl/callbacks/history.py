"""The record of one fit."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from torch import Tensor

from gotu_pl.measure.shown import Shown
from gotu_pl.runs.endings import ENDINGS, Cause
from gotu_pl.runs.upgrade import upgraded_entry
from gotu_pl.runs.versioned import FORMAT

# The names of the training loss's terms, each with its key in a checkpoint.
TERMS = {
    "train": "loss",
    "criterion": "criterion",
    "auxiliary": "auxiliary",
    "symmetry": "penalty",
    "regularizer": "regularizer",
}


@dataclass(eq=False)
class History:
    """The training loss, the time spent, the stages, and why training ended. `TrainLoss` keeps it.

    Attributes:
        terms: The means of the last finished epoch, over all processes, of those that apply: `train`, the squared
            error, or what a `training_step` of your own returns; `criterion`, any other data loss; `symmetry` and
            `regularizer`, without their weights; and `auxiliary`, the data loss of the further outputs.
        seconds: The time in training steps.
        stages: A record for each curriculum stage that has begun.
        notes: Warnings for the summary, by the field that they are about.
        shown: What the model was shown, if it was trained on a GotuDataModule.
        cause: Why training ended. None while it goes on, and where a plain Trainer has used up its budget.
        step_terms: The terms of the step under way, if `GotuModule.training_step` has worked them out.
    """

    terms: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    stages: list[dict[str, Any]] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    shown: Shown = field(default_factory=Shown)
    cause: Cause | None = None
    step_terms: Mapping[str, Tensor] | None = field(default=None, repr=False)
    _since: float | None = field(default=None, repr=False)

    @property
    def loss(self) -> float | None:
        """The term `train` of the last finished epoch."""
        return self.terms.get("train")

    @property
    def status(self) -> str | None:
        """`converged`, `out_of_budget`, `diverged` or `interrupted`, by the `cause`; or None."""
        return self.cause and ENDINGS[self.cause].status

    def end(self, cause: Cause | None, note: str | None = None) -> None:
        """Record why training has ended, with a note for people in place of the usual one. None takes that back."""
        self.cause = cause
        self.notes.pop("status", None)
        if note := cause and (note or ENDINGS[cause].note):
            self.notes["status"] = note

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

    def save_in(self, checkpoint: dict[str, Any]) -> None:
        """Add plain values to a checkpoint. The cause is left out: a later fit may aim at another loss."""
        terms = {key: self.terms.get(name) for name, key in TERMS.items()}
        state = {**terms, "seconds": self.seconds, "stages": self.stages, "notes": self.notes}
        checkpoint.setdefault("gotu", {}).update(format=FORMAT, history=state, exposure=self.shown.stored())

    @classmethod
    def saved_in(cls, checkpoint: Mapping[str, Any]) -> Self:
        """The history in a checkpoint; an empty one if it was trained without this package."""
        history = cls()
        entry = upgraded_entry(checkpoint.get("gotu", {}))
        if state := entry.get("history"):
            history.shown = Shown(**entry["exposure"])
            history.terms = {name: state[key] for name, key in TERMS.items() if state.get(key) is not None}
            history.seconds = state["seconds"]
            history.stages, history.notes = [dict(stage) for stage in state["stages"]], dict(state["notes"])
        return history
