"""Algorithm 1: the Degree-Curriculum."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any, Literal

from lightning import LightningModule, Trainer
from torch import Tensor
from torch.optim.lr_scheduler import ReduceLROnPlateau
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.callbacks.logs import log
from gotu_pl.callbacks.loss_rule import LossRule
from gotu_pl.callbacks.pacing import Cooldown, Window
from gotu_pl.callbacks.placement import callbacks_of
from gotu_pl.callbacks.stage_record import add_epoch, new_record, record_stage_end
from gotu_pl.callbacks.stall import StallWatch, note_unlearnt_stages
from gotu_pl.callbacks.stopping import StopAtLoss
from gotu_pl.callbacks.train_loss import may_stop, stop
from gotu_pl.data.module import GotuDataModule, data_of, takes_full_batches
from gotu_pl.data.stage import Stage
from gotu_pl.data.stage_plan import with_shell_share
from gotu_pl.errors import InputError, require_at_least, require_positive
from gotu_pl.lightning_internals import end_the_epoch


class DegreeCurriculum(LossRule):
    """Trains on growing Hamming balls, each until the training loss is at most a threshold (Algorithm 1).

    For radii r_1 < ... < r_k, a sample S and a threshold ε:

        for i = 1, ..., k:
            S_i = S ∩ B_{r_i}
            repeat: train for an epoch on S_i
            until that epoch's loss ≤ ε    (or, with a window, that of the latest steps)

    Every stage lies within the seen set, and the last is the whole of it. A stage that is empty, or adds no sample,
    is skipped. Override `should_advance` for another rule. On a `LengthDataModule`, a radius is a length: its stage
    holds the training lengths up to it.

    Args:
        leap: The radii are leap, 2*leap, ... With none of `leap`, `radii` and `stages`, it is 1.
        radii: The increasing radii, in place of `leap`.
        stages: Nested sets as conditions, such as `weight(0..7) <= 1`, in place of balls.
        threshold: The epoch's mean training loss at which a stage ends: the ε of Algorithm 1.
        final_threshold: Another threshold for the last stage that runs.
        access: `random` picks each stage's samples out of the training sample. `query` draws `train_size` points
            from each stage, or takes all of a smaller one; so does data with `resample`, anew for each epoch.
        max_epochs_per_stage: A budget for each stage, after which it ends unconverged.
        monitor: A logged name to go by, in place of the loss that `training_step` returns.
        window: The number of steps whose mean loss ends a stage, within an epoch if need be. Null is the epoch's.
        cooldown: The steps after the last stage in which the learning rate falls to 0, in a straight line.
        shell_share: With queries, the share of each stage's draws whose Hamming weight is uniform over those that the
            stage has. The other draws lie near the ball's rim, so with them alone a model forgets the smaller weights.
        patience: A stage's threshold grows with its steps: after so many it has doubled, and after twice as many
            tripled. So no stage waits for luck where noise holds the loss just above it. The last stage's stays.
        measure_every: Measure the model at the end of every so many stages, and of the last.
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
        monitor: str | None = None,
        window: int | None = None,
        cooldown: int | None = 0,
        shell_share: float = 0.0,
        patience: int | None = None,
        measure_every: int = 1,
    ) -> None:
        check_arguments(DegreeCurriculum, locals())
        super().__init__(monitor)
        if sum(choice is not None for choice in (leap, radii, stages)) > 1:
            raise InputError("curriculum: give only one of leap, radii and stages.")
        require_at_least(1, leap=leap, max_epochs_per_stage=max_epochs_per_stage, window=window)
        require_at_least(1, patience=patience, measure_every=measure_every)
        require_at_least(0, cooldown=cooldown)
        if not 0 <= shell_share <= 1:
            raise InputError(f"curriculum: shell_share is a share, and must be from 0 to 1, not {shell_share!r}.")
        radii = None if radii is None else list(radii)
        require_at_least(0, **{f"radii[{place}]": radius for place, radius in enumerate(radii or ())})
        require_positive(threshold=threshold, final_threshold=final_threshold)
        if any(later <= earlier for earlier, later in pairwise(radii or ())):
            raise InputError(f"curriculum: the radii must increase, and {radii} do not.")
        self.leap, self.stages = leap, stages
        self.radii = radii and [int(radius) for radius in radii]  # a checkpoint cannot hold NumPy's integers
        self.threshold, self.final_threshold = threshold, final_threshold
        self.access, self._shell_share, self._measure_every = access, shell_share, measure_every
        self.max_epochs_per_stage = max_epochs_per_stage
        self._window, self._cooldown, self._patience = window, cooldown or 0, patience
        self.plan: list[Stage] = []
        self._planned_for: tuple[GotuDataModule, int] | None = None
        self._stopper: StopAtLoss | None = None
        self._place, self._stall, self._recent = 0, StallWatch(), Window()
        self._cooling: Cooldown | None = None
        # Of the epoch under way: the steps and seconds before it, and the loss of a window that has ended it.
        self._epoch_start = 0, 0.0
        self._window_loss: float | None = None
        self._steps_in_stage = 0

    @override
    def end_epoch(self, trainer: Trainer) -> None:
        stage, record = self.plan[self._place], self._history.stages[self._place]
        radius = {} if stage.radius is None else {"radius": stage.radius}
        log(trainer.lightning_module, {"stage": stage.number, **radius, "samples": stage.samples})
        if self._cooling is None and self._stage_is_over(trainer, stage, record):
            if stage.is_measured:
                record_stage_end(trainer, record)
            if not stage.is_last:
                self._place, self._stall.best, self._recent = self._place + 1, None, Window()
                data_of(trainer).stage = self.plan[self._place]
            elif self._cooldown and _has_steps(trainer):
                self._cooling = Cooldown.from_here(trainer)
            else:
                stop(trainer, "goal" if record["converged"] else "stage_budget")
        elif self._cooling and self._cooling.left(self._cooldown, trainer) <= 0 and self._history.status is None:
            stop(trainer, "goal" if record["converged"] else "stage_budget")

    def _stage_is_over(self, trainer: Trainer, stage: Stage, record: dict[str, Any]) -> bool:
        add_epoch(record, trainer.global_step - self._epoch_start[0], self._history.seconds - self._epoch_start[1])
        if (loss := self._rule_for(stage).epoch_loss(trainer)) is None:
            return False
        is_spent = record["epochs"] >= (self.max_epochs_per_stage or math.inf)
        # A stage whose budget ends before its window is full is judged by its last epoch.
        if self._has_window(trainer, stage) and not (is_spent and len(self._recent.steps) != self._window):
            is_met = self._window_loss is not None
            record.update(converged=is_met, loss=self._window_loss if is_met else loss)
        else:
            record.update(converged=bool(self.should_advance(stage, loss, record["epochs"])), loss=loss)
        if record["converged"] or is_spent:
            return True
        self._stall.watch(trainer, stage, loss, record["epochs"], self.threshold_of(stage))
        return False

    def should_advance(self, stage: Stage, loss: float, epochs: int) -> bool:
        """Whether a stage is learnt, given the loss of its latest epoch or window, and how many epochs it has had.

        Every process gets the same arguments, and must give the same answer.
        """
        return loss <= self.threshold_of(stage)

    def threshold_of(self, stage: Stage) -> float:
        """The training loss at which this stage ends; with `patience`, after the steps that it has had."""
        if stage.is_last:
            return self._stopper.loss if self._stopper else self.final_threshold or self.threshold
        return self.threshold * (1 + self._steps_in_stage / (self._patience or math.inf))

    def prepare(self, data: GotuDataModule) -> None:
        """Plan the stages for this data. `gotu fit` does this before it writes anything."""
        if self._planned_for == (data, data.seed):
            return
        queried = self.access == "query" or data.resample
        if self._shell_share and not queried:
            raise InputError(
                "curriculum: shell_share chooses the points that are labelled, and random access can only filter a "
                "given sample. Set curriculum.access to query, or leave shell_share out."
            )
        if self.stages is not None:
            plan = data.stages(None, self.stages, queried=queried)
        else:
            leap = self.leap or 1
            radii = range(leap, data.sample[0].shape[1], leap) if self.radii is None else self.radii
            plan = data.stages(radii, queried=queried)
        if self._shell_share:
            plan = with_shell_share(plan, self._shell_share, len(data.sample[0]))
        self.plan = [replace(each, is_measured=each.is_last or each.number % self._measure_every == 0) for each in plan]
        self._planned_for = data, data.seed

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        super().setup(trainer, pl_module, stage)
        if stage == "fit":
            # Lightning otherwise keeps the first stage's number of batches.
            trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]
            self.load_state_dict({})
            self._stopper = next(iter(callbacks_of(trainer, StopAtLoss)), None)

    @override
    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.prepare(data_of(trainer, "DegreeCurriculum"))
        done = [(record["radius"], record["samples"]) for record in self._history.stages]
        if done != [(stage.radius, stage.samples) for stage in self.plan[: len(done)]]:
            raise InputError("curriculum: the checkpoint was trained on other stages than these.")
        data_of(trainer).stage = self.plan[self._place]

    @override
    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        super().on_train_batch_start(trainer, pl_module, batch, batch_idx)
        if self._train_loss.batches == 0:
            self._open_stage(trainer)  # after some resumptions, Lightning leaves out `on_train_epoch_start`
            self._epoch_start, self._window_loss = (trainer.global_step, self._history.seconds), None
            self._recent.begin_epoch(trainer)
        if self._cooling is not None:
            self._cooling.set_rates(self._cooldown, trainer)

    @override
    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        super().on_train_batch_end(trainer)
        if self._patience:
            earlier = self._history.stages[self._place]["steps"]
            self._steps_in_stage = earlier + trainer.global_step - self._epoch_start[0]
        if self._window is None and self._cooling is None:
            return
        stage, may_end = self.plan[self._place], may_stop(trainer, trainer.current_epoch + 1)
        if self._cooling is not None:
            if self._cooling.left(self._cooldown, trainer) <= 0 and may_end:
                end_the_epoch(trainer)
        elif self._window and self._has_window(trainer, stage):
            loss = self._recent.mean_of_last(self._window, trainer)
            epochs, goes_on = self._history.stages[self._place]["epochs"] + 1, self._cooldown or not stage.is_last
            if loss is not None and (goes_on or may_end) and self.should_advance(stage, loss, epochs):
                self._window_loss = loss
                end_the_epoch(trainer)

    @override
    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._open_stage(trainer)

    @override
    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        note_unlearnt_stages(trainer, self._history, self.plan, self.max_epochs_per_stage)
        if self._cooling and (left := self._cooling.left(self._cooldown, trainer)) > 0 and not self._history.status:
            self._history.notes.setdefault("stages", f"Training ended {left:,} steps before the cool-down would have.")

    @override
    def state_dict(self) -> dict[str, Any]:
        pacing = {"window": list(self._recent.steps), "cooling": self._cooling and asdict(self._cooling)}
        return {"place": self._place, **asdict(self._stall), **pacing}

    @override
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._place = state_dict.get("place", 0)
        self._stall = StallWatch(state_dict.get("best"), state_dict.get("warned", 0))
        self._recent = Window(list(state_dict.get("window", [])))
        self._cooling = Cooldown(**state_dict["cooling"]) if state_dict.get("cooling") else None

    def _has_window(self, trainer: Trainer, stage: Stage) -> bool:
        return self._window is not None and self._rule_for(stage)._monitor is None and _has_steps(trainer)

    def _open_stage(self, trainer: Trainer) -> None:
        if len(records := self._history.stages) <= self._place:
            records.append(new_record(self.plan[self._place]))
            # A new stage raises the loss, which is no plateau: its epochs are compared with each other alone.
            for scheduler in (config.scheduler for config in trainer.lr_scheduler_configs):
                if isinstance(scheduler, ReduceLROnPlateau):
                    scheduler.best, scheduler.num_bad_epochs = scheduler.mode_worse, 0

    def _rule_for(self, stage: Stage) -> LossRule:
        """Whose loss ends the stage: a `StopAtLoss` with a monitor brings its own for the last."""
        return self._stopper if stage.is_last and self._stopper and self._stopper._monitor else self


def _has_steps(trainer: Trainer) -> bool:
    """A direct solver has no loss for a single step, and no learning rate."""
    return not takes_full_batches(trainer.lightning_module)
