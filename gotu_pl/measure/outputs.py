"""A model with further outputs, which are trained beside the one that is measured."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from gotu_pl.errors import InputError


@dataclass(frozen=True)
class Outputs:
    """What training labels, and so a network's outputs, hold for each point. The last entry is the task's target.

    Args:
        count: The number of targets: the auxiliary ones, and then the task's.
        running: Whether these are given for each prefix of the point.
    """

    count: int = 1
    running: bool = False

    def __str__(self) -> str:
        return f"{self.count} target{'s' * (self.count > 1)}{' at each position' * self.running}"

    @property
    def are_several(self) -> bool:
        """Whether there is more than the task's target."""
        return self.running or self.count > 1

    @property
    def at_a_position(self) -> tuple[int, ...]:
        """The shape of the targets of one prefix."""
        return (self.count,) * (self.count > 1)

    def shape(self, length: int) -> tuple[int, ...]:
        """The shape for one point of this length: (), (count,), (length,) or (length, count)."""
        return (length,) * self.running + self.at_a_position

    def checked(self, outputs: Any, points: Tensor) -> Tensor:
        """A network's outputs at points (n, d), in the labels' shape. Any other would broadcast, and is refused."""
        wanted = (len(points), *self.shape(points.shape[1]))
        if isinstance(outputs, Tensor) and outputs.shape in (wanted, (*wanted, 1)):
            return outputs.reshape(wanted)
        found = f"shape {tuple(outputs.shape)}" if isinstance(outputs, Tensor) else f"a {type(outputs).__name__}"
        reasons = ["`running` asks for an output at each position"] * self.running
        reasons += ["`auxiliary` asks for an output for each of its targets, then the main one"] * (self.count > 1)
        raise InputError(
            f"The network returned {found} for {len(points)} points of length {points.shape[1]}; it must return "
            f"{wanted}, since {', and '.join(reasons)}. Recurrent, Transformer and MLP do so by themselves."
        )


def outputs_of(model: Any) -> Outputs:
    """What a model returns. One that was trained with further outputs has `wanted_outputs`."""
    return wanted if isinstance(wanted := getattr(model, "wanted_outputs", None), Outputs) else Outputs()


def main_output(model: Any, outputs: Any, points: Tensor) -> Any:
    """Of what the model has returned for points (n, d), the part for the task's target."""
    wanted = outputs_of(model)
    return wanted.checked(outputs, points).flatten(1)[:, -1] if wanted.are_several else outputs
