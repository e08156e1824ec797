"""DataModules on the Boolean cube."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from torch import Tensor

from gotu_pl.annotations import check_arguments
from gotu_pl.data.module import GotuDataModule
from gotu_pl.data.table_reading import table_task
from gotu_pl.data.tasks import hamming_ball_task, seen_domain_task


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
        super().__init__(seen_domain_task(dimension, target, seen, unseen), **kwargs)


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
        super().__init__(hamming_ball_task(dimension, target, radius), **kwargs)


class TableDataModule(GotuDataModule):
    """A table of bits and labels, whose rows are the seen set. It has no target, so there is no unseen loss.

    Args:
        path: A CSV file with a column for each bit and one for the label, or an npz file of `inputs` (n, d) and
            `labels` (n,). Bits are -1 and 1, 0 and 1, or true and false.
        label: The heading of the labels' column, or the name of their array. Null takes the column `label` or
            `target`, or the only one that is not named like x0, or else the last.
        true_is: What 1 and true stand for where the bits are not -1 and 1; 0 and false are the opposite.
        bit_labels: Whether the labels are bits that are mapped in the same way, rather than numbers. Null says so of
            true and false, and of labels that are all 0 or 1 beside inputs that are.
    """

    def __init__(
        self,
        path: str | Path,
        label: str | None = None,
        true_is: Literal[1, -1] = 1,
        bit_labels: bool | None = None,
        **kwargs: Any,
    ) -> None:
        check_arguments(TableDataModule, locals())
        super().__init__(table_task(path, label, true_is, bit_labels), **kwargs)
