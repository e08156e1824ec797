"""DataModules on the Boolean cube."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from gotu_pl.annotations import check_arguments
from gotu_pl.data.module import GotuDataModule
from gotu_pl.theory import BooleanCube, Region, Task


class SeenDomainDataModule(GotuDataModule):
    """A target on {-1, 1}^d, of which training sees only a part (Definition 2).

    Args:
        dimension: The number of bits, at most 1000.
        target: An expression such as `x0*x1`, a function from points (n, d) to values (n,), or its import path.
        seen: The condition that training points meet, such as `x0 == 1 or x1 == 1`; or a function, as for the target.
        unseen: The condition that they never meet, in place of `seen`. With neither, everything is seen.
    """

    def __init__(
        self,
        dimension: int,
        target: str | int | float | Callable[[Tensor], Tensor],
        seen: str | Callable[[Tensor], Tensor] | None = None,
        unseen: str | Callable[[Tensor], Tensor] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(Task(BooleanCube(dimension), target, seen, unseen), **kwargs)


class HammingBallDataModule(GotuDataModule):
    """Length generalization (section 5): training sees the points of {-1, 1}^d with at most `radius` -1s.

    Args:
        dimension: The number of bits, at most 1000.
        target: An expression such as `parity`, a function from points (n, d) to values (n,), or its import path.
        radius: The largest number of -1s in a training point.
    """

    def __init__(
        self, dimension: int, target: str | int | float | Callable[[Tensor], Tensor], radius: int, **kwargs: Any
    ) -> None:
        check_arguments(HammingBallDataModule, locals())
        cube = BooleanCube(dimension)
        super().__init__(Task(cube, target, Region.ball(cube, radius)), **kwargs)
