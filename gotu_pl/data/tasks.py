"""The task that each shipped DataModule's arguments describe. It is apart so that theory can do without Lightning."""

from collections.abc import Sequence

from gotu_pl.theory import Alphabet, BooleanCube, Gaussian, Region, RootsOfUnity, Task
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


def real_task(
    dimension: int,
    target: ExpressionLike,
    alphabet: Sequence[float] | None = None,
    seen: ExpressionLike | None = None,
    unseen: ExpressionLike | None = None,
) -> Task:
    """The task of a `RealDataModule`."""
    return Task(Gaussian(dimension) if alphabet is None else Alphabet(dimension, alphabet), target, seen, unseen)


def roots_of_unity_task(
    dimension: int,
    target: ExpressionLike,
    order: int,
    seen: ExpressionLike | None = None,
    unseen: ExpressionLike | None = None,
) -> Task:
    """The task of a `RootsOfUnityDataModule`."""
    return Task(RootsOfUnity(dimension, order), target, seen, unseen)
