"""What a curriculum does between the steps of an epoch: it watches a window of them, or cools the learning rate."""

from dataclasses import dataclass, field

from lightning import Trainer

from gotu_pl.callbacks.train_loss import train_loss_of


@dataclass
class Window:
    """The loss of a stage's latest steps, which may lie in several epochs.

    Args:
        steps: For each step, the sum of its samples' losses and their number, over all processes.
    """

    steps: list[tuple[float, float]] = field(default_factory=list)
    _step: int = -1
    _before: tuple[float, float] = (0, 0)

    def begin_epoch(self, trainer: Trainer) -> None:
        """The epoch's sums start again from nothing."""
        self._step, self._before = trainer.global_step, (0, 0)

    def mean_of_last(self, count: int, trainer: Trainer) -> float | None:
        """After a batch: the mean over the samples of so many steps; None if there are fewer, or it made no step."""
        if trainer.global_step == self._step or (now := train_loss_of(trainer).data_loss_so_far(trainer)) is None:
            return None
        self.steps = [*self.steps, (now[0] - self._before[0], now[1] - self._before[1])][-count:]
        self._step, self._before = trainer.global_step, now
        losses, samples = map(sum, zip(*self.steps, strict=True))
        return losses / samples if len(self.steps) == count and samples else None


@dataclass
class Cooldown:
    """Takes the learning rates from where they stand to 0 in a straight line, in place of any scheduler.

    Args:
        start: The number of steps that were done as it began.
        rates: The rate of each group of parameters then.
    """

    start: int
    rates: list[float]

    @classmethod
    def from_here(cls, trainer: Trainer) -> "Cooldown":
        """One that begins with the next step."""
        return cls(
            trainer.global_step, [float(group["lr"]) for each in trainer.optimizers for group in each.param_groups]
        )

    def left(self, steps: int, trainer: Trainer) -> int:
        """How many of so many steps are still to be taken."""
        return self.start + steps - trainer.global_step

    def set_rates(self, steps: int, trainer: Trainer) -> None:
        """Before a step. The last has 1 / steps of each rate, as has any that `min_steps` asks for after it."""
        groups = (group for each in trainer.optimizers for group in each.param_groups)
        for group, rate in zip(groups, self.rates, strict=True):
            group["lr"] = rate * max(self.left(steps, trainer), 1) / steps
