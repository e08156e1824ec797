"""DataModules on real numbers and on roots of unity."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from gotu_pl.annotations import check_arguments
from gotu_pl.data.module import GotuDataModule
from gotu_pl.theory import Alphabet, Gaussian, RootsOfUnity, Task


class RealDataModule(GotuDataModule):
    """A target on standard Gaussian inputs, or on a finite alphabet of numbers, of which training sees only a part.

    Args:
        dimension: The number of coordinates.
        target: An expression such as `x0*x1`, a function from points (n, d) to values (n,), or its import path.
        alphabet: The numbers that a coordinate takes, such as [-1, 0, 1]. Null is the standard Gaussian, which needs
            `train_size`.
        seen: The condition that training points meet, such as `(x0 - 1)*(x1 - 1) == 0`; or a function.
        unseen: The condition that they never meet, in place of `seen`. With neither, everything is seen.
    """

    def __init__(
        self,
        dimension: int,
        target: str | int | float | Callable[[Tensor], Tensor],
        alphabet: Sequence[float] | None = None,
        seen: str | Callable[[Tensor], Tensor] | None = None,
        unseen: str | Callable[[Tensor], Tensor] | None = None,
        **kwargs: Any,
    ) -> None:
        domain = Gaussian(dimension) if alphabet is None else Alphabet(dimension, alphabet)
        super().__init__(Task(domain, target, seen, unseen), **kwargs)


class RootsOfUnityDataModule(GotuDataModule):
    """A complex target on the roots of unity of one order, of which training sees only a part.

    Args:
        dimension: The number of coordinates.
        target: An expression such as `x0*x1`, a function from complex points (n, d) to values (n,), or its import path.
        order: n, for the letters 1, omega, ..., omega^(n-1), where omega is exp(2πi / n).
        seen: The condition that training points meet, such as `x0 == 1` or `x0 != omega`; or a function.
        unseen: The condition that they never meet, in place of `seen`. With neither, everything is seen.
    """

    def __init__(
        self,
        dimension: int,
        target: str | int | float | Callable[[Tensor], Tensor],
        order: int,
        seen: str | Callable[[Tensor], Tensor] | None = None,
        unseen: str | Callable[[Tensor], Tensor] | None = None,
        **kwargs: Any,
    ) -> None:
        check_arguments(RootsOfUnityDataModule, locals())
        super().__init__(Task(RootsOfUnity(dimension, order), target, seen, unseen), **kwargs)
