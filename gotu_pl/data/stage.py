"""The part of the seen set that training is restricted to for a while."""

from dataclasses import dataclass

from gotu_pl.data.shells import ShellDraws
from gotu_pl.theory import Region


@dataclass(frozen=True)
class Stage:
    """One stage of a curriculum.

    Args:
        number: Its place among the stages that run, from 1.
        total: How many stages run.
        radius: The radius of its Hamming ball, or None for a stage that is written as an expression.
        region: Its part of the seen set.
        samples: The number of samples in each of its epochs.
        queried: Whether they are drawn from the region, rather than picked out of the training sample.
        parts: On data of several lengths, the stage at each length that it holds. `radius` is then the longest that it
            allows, `region` that of the last part, and `samples` the sum over all.
        shell_draws: Those of the queries whose Hamming weight is uniform, if there are any.
        is_measured: Whether the model is measured as the stage ends.
    """

    number: int
    total: int
    radius: int | None
    region: Region
    samples: int
    queried: bool
    parts: tuple["Stage", ...] = ()
    shell_draws: ShellDraws | None = None
    is_measured: bool = True

    @property
    def is_last(self) -> bool:
        """Whether no stage runs after this one."""
        return self.number == self.total

    def __str__(self) -> str:
        where = "" if self.radius is None else f" ({'lengths up to' if self.parts else 'radius'} {self.radius})"
        return f"stage {self.number} of {self.total}{where}"
