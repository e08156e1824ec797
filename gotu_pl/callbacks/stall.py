"""What is said of a curriculum stage that does not reach its threshold."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from lightning import Trainer

from gotu_pl.callbacks.history import History
from gotu_pl.data.module import data_of
from gotu_pl.data.stage import Stage

# A stage has stalled when its best loss has not fallen by this share in so many epochs and so many steps.
_GAIN, _EPOCHS, _STEPS = 0.02, 30, 3000
_ADVICE = "Try a higher threshold, patience, less weight decay, another rate, a wider network or a smaller leap."


class StallWarning(UserWarning):
    """A stage's loss has stopped falling above its threshold."""


@dataclass
class StallWatch:
    """Warns once for each stage that stalls.

    Args:
        best: The current stage's best loss, with its epoch and step.
        warned: The number of the last stage that was warned of.
    """

    best: tuple[float, int, int] | None = None
    warned: int = 0

    def watch(self, trainer: Trainer, stage: Stage, loss: float, epochs: int, threshold: float) -> None:
        """Take note of an epoch that has left the stage unlearnt."""
        if self.best is None or loss < (1 - _GAIN) * self.best[0]:
            self.best = loss, epochs, trainer.global_step
        best, epoch, step = self.best
        if epochs - epoch >= _EPOCHS and trainer.global_step - step >= _STEPS and self.warned != stage.number:
            self.warned = stage.number
            if trainer.is_global_zero:
                message = (
                    f"The curriculum has stalled in {stage}: in {epochs - epoch:,} epochs the training loss has not "
                    f"fallen from {best:.3g}, and the threshold is {threshold:g}. "
                    f"{_advice(trainer)} Or let max_epochs_per_stage move on regardless."
                )
                warnings.warn(message, StallWarning, stacklevel=1)


def note_unlearnt_stages(trainer: Trainer, history: History, plan: Sequence[Stage], stage_budget: int | None) -> None:
    """Say in the history's notes which stages ended above their thresholds."""
    history.notes.pop("stages", None)
    unmet = [stage for stage, record in zip(plan, history.stages, strict=False) if not record["converged"]]
    if unmet and history.status != "diverged":
        more = f" and {len(unmet) - 1} more" if len(unmet) > 1 else ""
        spent = history.stages[unmet[0].number - 1]["epochs"] == stage_budget
        budget = "max_epochs_per_stage, which makes another run" if spent else "the Trainer's budget"
        history.notes["stages"] = (
            f"Training ended above the threshold in {unmet[0]}{more}. {_advice(trainer)} Or raise {budget}."
        )


def _advice(trainer: Trainer) -> str:
    return "Label noise holds the training loss up. " * data_of(trainer).distribution.is_noisy + _ADVICE
