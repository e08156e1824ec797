"""The task that each shipped DataModule's arguments describe. It is apart so that theory can do without Lightning."""

from collections.abc import Callable

from gotu_pl.theory import BooleanCube, Region, Task
from gotu_pl.theory.expressions.expression import ExpressionLike


def seen_domain_task(
    dimension: int, target: ExpressionLike, seen: ExpressionLike | None = None, unseen: ExpressionLike | None = None
) -> Task:
    """The task of a `SeenDomainDataModule`."""
    return Task(BooleanCube(dimension), target, seen, unseen)


def hamming_ball_task(dimension: int, target: ExpressionLike, radius: int) -> Task:
    """The task of a `HammingBallDataModule`."""
    cube = BooleanCube(dimension)
    return Task(cube, target, Region.ball(cube, radius))


TASK_OF: dict[str, Callable[..., Task]] = {
    "SeenDomainDataModule": seen_domain_task,
    "HammingBallDataModule": hamming_ball_task,
}
