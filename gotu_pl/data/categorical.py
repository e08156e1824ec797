"""The DataModule for a formula on sites with unordered letters."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from gotu_pl.data.module import GotuDataModule
from gotu_pl.theory import Categorical, Task


class CategoricalDataModule(GotuDataModule):
    """A target on sites with unordered letters, of which training sees only a part.

    In expressions and in Python functions, x0 is the place of site 0's letter, counted from 0. Networks never see
    that number: they get the letters one-hot, or as tokens.

    Args:
        dimension: The number of sites, at most 1000.
        letters: How many letters a site has: 7 means 0 to 6. Or the letters themselves, such as ACGT; or a list with
            those of each site, such as [AG, ACT].
        target: An expression such as `(x0 + x1) % 7` or `[x0 == 1]*[x1 == 2]`, a function from points (n, d) to values
            (n,), or its import path.
        seen: The condition that training points meet, such as `weight <= 2` or `x0 <= x1`; or a function.
        unseen: The condition that they never meet, in place of `seen`. With neither, everything is seen.
        reference: The letter of each site that `weight` and the curriculum count from. Null takes each site's first.
    """

    def __init__(
        self,
        dimension: int,
        letters: int | str | Sequence[str | Sequence[str]],
        target: str | int | float | Callable[[Tensor], Tensor],
        seen: str | Callable[[Tensor], Tensor] | None = None,
        unseen: str | Callable[[Tensor], Tensor] | None = None,
        reference: str | Sequence[str | int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(Task(Categorical(dimension, letters, reference), target, seen, unseen), **kwargs)
