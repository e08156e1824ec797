"""Algorithm 1: the Degree-Curriculum."""

import math
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Literal

from lightning import LightningModule, Trainer
from torch import Tensor
from typing_extensions import override

from gotu_pl.callbacks.base import TaskCallback, model_of
from gotu_pl.callbacks.stage_plan import ball_stages, expression_stages
from gotu_pl.callbacks.stopping import StopAtLoss
from gotu_pl.data.module import GotuDataModule, data_of
from gotu_pl.data.stage import Stage
from gotu_pl.errors import InputError, require_at_least, require_positive

# A stage has stalled when its best loss has not fallen by this share in so many epochs and so many steps.
_STALL_GAIN, _STALL_EPOCHS, _STALL_STEPS = 0.02, 30, 3000
_ADVICE = "Try a higher threshold, less weight decay, another learning rate, a wider network or a smaller leap."


class StallWarning(UserWarning):
    """A stage's loss has stopped falling above its threshold."""


class DegreeCurriculum(TaskCallback):
    """Trains on growing Hamming balls, each until the training loss is at most a threshold (Algorithm 1).

    Every stage lies within the seen set, and the last is the whole of it. A stage that is empty, or adds no sample,
    is skipped. Override `should_advance` for another rule.

    Args:
        leap: The radii are leap, 2*leap, ... With none of `leap`, `radii` and `stages`, it is 1.
        radii: The increasing radii, in place of `leap`.
        stages: Nested sets as conditions, such as `weight(0..7) <= 1`, in place of balls.
        threshold: The epoch's mean training loss at which a stage ends: the ε of Algorithm 1.
        final_threshold: Another threshold for the last stage that runs.
        access: `random` picks each stage's samples out of the training sample. `query` draws `train_size` points
            from each stage, or takes all of a smaller one; so does data with `resample`, anew for each epoch.
        max_epochs_per_stage: A budget for each stage, after which it ends unconverged.
    """

    def __init__(
        self,
        leap: int | None = None,
        radii: Sequence[int] | None = None,
        stages: Sequence[str | Callable[[Tensor], Tensor]] | None = None,
        threshold: float = 1e-3,
        final_threshold: float | None = None,
        access: Literal["random", "query"] = "random",
        max_epochs_per_stage: int | None = None,
    ) -> None:
        if sum(choice is not None for choice in (leap, radii, stages)) > 1:
            raise InputError("curriculum: give only one of leap, radii and stages.")
        require_at_least(1, leap=leap, max_epochs_per_stage=max_epochs_per_stage)
        radii = None if radii is None else list(radii)
        require_at_least(0, **{f"radii[{place}]": radius for place, radius in enumerate(radii or ())})
        require_positive(threshold=threshold, final_threshold=final_threshold)
        if any(later <= earlier for earlier, later in pairwise(radii or ())):
            raise InputError(f"curriculum: the radii must increase, and {radii} do not.")
        if isinstance(stages, str):
            raise InputError(f"curriculum: stages must be a list of conditions, as in ['{stages}'].")
        if access not in ("random", "query"):
            raise InputError(f"curriculum: access must be 'random' or 'query', not {access!r}.")
        self.leap, self.stages = leap, stages
        self.radii = radii and [int(radius) for radius in radii]  # a checkpoint cannot hold NumPy's integers
        self.threshold, self.final_threshold = threshold, final_threshold
        self.access = access
        self.max_epochs_per_stage = max_epochs_per_stage
        self.plan: list[Stage] = []
        self._planned_for: tuple[GotuDataModule, int] | None = None
        self._place = self._warned = 0
        self._best: tuple[float, int, int] | None = None  # the stage's best loss, with its epoch and step
        self._stop_at: float | None = None

    def should_advance(self, stage: Stage, loss: float, epochs: int) -> bool:
        """Whether a stage is learnt, given the training loss of its latest epoch and how many epochs it has had.

        Every process gets the same arguments, and must give the same answer.
        """
        return loss <= self.threshold_of(stage)

    def threshold_of(self, stage: Stage) -> float:
        """The training loss at which this stage ends."""
        return (self._stop_at or self.final_threshold or self.threshold) if stage.is_last else self.threshold

    @override
    def prepare(self, data: GotuDataModule) -> None:
        if self._planned_for == (data, data.seed):
            return
        queried = self.access == "query" or data.resample
        if self.stages is not None:
            self.plan = expression_stages(data, self.stages, queried=queried)
        else:
            leap = self.leap or 1
            radii = range(leap, data.task.domain.dimension, leap) if self.radii is None else self.radii
            self.plan = ball_stages(data, radii, queried=queried)
        self._planned_for = data, data.seed

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit":
            # Lightning otherwise keeps the first stage's number of batches.
            trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]
            self._place, self._warned, self._best = 0, 0, None
            stoppers = (each for each in trainer.callbacks if isinstance(each, StopAtLoss))  # type: ignore[attr-defined]
            self._stop_at = next((stopper.loss for stopper in stoppers), None)

    @override
    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_fit_start(trainer, pl_module)
        done = [(record["radius"], record["samples"]) for record in model_of(trainer).history.stages]
        if done != [(stage.radius, stage.samples) for stage in self.plan[: len(done)]]:
            raise InputError("curriculum: the checkpoint was trained on other stages than these.")
        data_of(trainer).stage = self.plan[self._place]

    @override
    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        model, stage = model_of(trainer), self.plan[self._place]
        if len(model.history.stages) < stage.number:
            if trainer.enable_validation:
                model.measurement()
            record = {"radius": stage.radius, "samples": stage.samples, "epochs": 0, "converged": False}
            model.history.stages.append(record)

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        model, stage = model_of(trainer), self.plan[self._place]
        radius = {} if stage.radius is None else {"radius": stage.radius}
        model.record({"stage": stage.number, **radius, "samples": stage.samples})
        record = model.history.stages[self._place]
        record["epochs"] += 1
        loss = model.history.end_epoch(trainer)
        if loss is None or not math.isfinite(loss):
            return
        record["converged"] = bool(self.should_advance(stage, loss, record["epochs"]))
        if not record["converged"] and record["epochs"] < (self.max_epochs_per_stage or math.inf):
            self._watch_for_stall(trainer, stage, loss, record["epochs"])
        elif stage.is_last:
            model.stop("converged" if record["converged"] else "out_of_budget")
        else:
            self._place, self._best = self._place + 1, None
            data_of(trainer).stage = self.plan[self._place]

    @override
    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        history = model_of(trainer).history
        history.notes.pop("stages", None)
        unmet = [stage for stage, record in zip(self.plan, history.stages, strict=False) if not record["converged"]]
        if unmet and history.status != "diverged":
            more = f" and {len(unmet) - 1} more" if len(unmet) > 1 else ""
            spent = history.stages[unmet[0].number - 1]["epochs"] == self.max_epochs_per_stage
            budget = "max_epochs_per_stage, which makes another run" if spent else "the Trainer's budget"
            history.notes["stages"] = (
                f"Training ended above the threshold in {unmet[0]}{more}. {_advice(trainer)} Or raise {budget}."
            )

    @override
    def state_dict(self) -> dict[str, Any]:
        return {"place": self._place, "best": self._best, "warned": self._warned}

    @override
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._place, self._best, self._warned = state_dict["place"], state_dict["best"], state_dict["warned"]

    def _watch_for_stall(self, trainer: Trainer, stage: Stage, loss: float, epochs: int) -> None:
        if self._best is None or loss < (1 - _STALL_GAIN) * self._best[0]:
            self._best = loss, epochs, trainer.global_step
        best, epoch, step = self._best
        stalled = epochs - epoch >= _STALL_EPOCHS and trainer.global_step - step >= _STALL_STEPS
        if stalled and self._warned != stage.number:
            self._warned = stage.number
            if trainer.is_global_zero:
                message = (
                    f"The curriculum has stalled in {stage}: in {epochs - epoch:,} epochs the training loss has not "
                    f"fallen from {best:.3g}, and the threshold is {self.threshold_of(stage):g}. "
                    f"{_advice(trainer)} Or let max_epochs_per_stage move on regardless."
                )
                warnings.warn(message, StallWarning, stacklevel=1)


def _advice(trainer: Trainer) -> str:
    return "Label noise holds the training loss up. " * data_of(trainer).distribution.is_noisy + _ADVICE
