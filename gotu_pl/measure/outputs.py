"""What a model returns for a point: one number, a logit for each class, or further outputs beside the measured one."""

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
        classes: The number of classes, if the label is a class. The network then has a logit for each, and there are
            no further targets.
    """

    count: int = 1
    running: bool = False
    classes: int | None = None

    def __str__(self) -> str:
        if self.classes:
            return f"{self.classes} classes"
        return f"{self.count} target{'s' * (self.count > 1)}{' at each position' * self.running}"

    @property
    def are_several(self) -> bool:
        """Whether there is more than the task's target."""
        return self.running or self.count > 1

    @property
    def is_one_number(self) -> bool:
        """Whether the network returns one number for each point."""
        return not (self.are_several or self.classes)

    @property
    def at_a_position(self) -> tuple[int, ...]:
        """The shape of the outputs for one prefix."""
        return (self.count,) * (self.count > 1) + self.class_axis

    @property
    def class_axis(self) -> tuple[int, ...]:
        """(classes,), or () without classes: what a network's output weights have beyond those for one number."""
        return (self.classes,) if self.classes else ()

    def shape(self, length: int) -> tuple[int, ...]:
        """The shape for one point of this length: (), (classes,), (count,), (length,) or (length, count)."""
        return (length,) * self.running + self.at_a_position

    def checked(self, outputs: Any, points: Tensor) -> Tensor:
        """A network's outputs at points (n, d), in the wanted shape. Any other would broadcast, and is refused."""
        wanted = (len(points), *self.shape(points.shape[1]))
        if isinstance(outputs, Tensor) and outputs.shape in (wanted, (*wanted, 1)):
            return outputs.reshape(wanted)
        found = f"shape {tuple(outputs.shape)}" if isinstance(outputs, Tensor) else f"a {type(outputs).__name__}"
        if self.classes:
            raise InputError(
                f"The network returned {found} for {len(points)} points; it must return {wanted}, a logit for each of "
                f"the {self.classes} classes. In `build_network`, their number is self.wanted_outputs.classes."
            )
        reasons = ["`running` asks for an output at each position"] * self.running
        reasons += ["`auxiliary` asks for an output for each of its targets, then the main one"] * (self.count > 1)
        raise InputError(
            f"The network returned {found} for {len(points)} points of length {points.shape[1]}; it must return "
            f"{wanted}, since {', and '.join(reasons)}. Recurrent, Transformer and MLP do so by themselves."
        )


def outputs_of(model: Any) -> Outputs:
    """What a model returns. One that was trained with classes or further outputs has `wanted_outputs`."""
    return wanted if isinstance(wanted := getattr(model, "wanted_outputs", None), Outputs) else Outputs()


def main_output(model: Any, outputs: Any, points: Tensor) -> Any:
    """Of what the model has returned for points (n, d), the part for the task's target: with classes, all logits."""
    wanted = outputs_of(model)
    if wanted.classes:
        return wanted.checked(outputs, points)
    return wanted.checked(outputs, points).flatten(1)[:, -1] if wanted.are_several else outputs
