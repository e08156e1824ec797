"""DataModules on the Boolean cube."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from torch import Tensor

from gotu_pl.annotations import check_arguments
from gotu_pl.data.module import GotuDataModule
from gotu_pl.theory import BooleanCube, Region, Task

if TYPE_CHECKING:
    Table = Any
else:  # what a config may say. Given Any, jsonargparse would build whichever class the text names
    Table = str | Path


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


class TableDataModule(GotuDataModule):
    """A table of bits and labels. Its rows are seen, but for those that `seen`, `unseen` or `radius` hold out.

    Args:
        path: A CSV, Parquet, npz, PLA or truth-table file, compressed or not. From Python, also a DataFrame or a
            tuple of inputs (n, d) and labels (n,).
        label: The labels' column, array or output. Null takes the column `label` or `target`, or the only one that
            could be it.
        true_is: What 1 and true stand for where the bits are not -1 and 1; 0 and false are the opposite.
        bit_labels: Whether the labels are bits that are mapped in the same way, rather than numbers. Null says so of
            two words, and of labels that are all 0 or 1 beside inputs that are not -1 and 1.
        inputs: The columns of the inputs, as headings, patterns or ranges: `a,b`, `pos*`, `pos1..pos9`. Null takes
            those that have two values, or one column of strings such as 01101 or AKLV.
        reference: The row at which every input is +1, such as the wild type: its name, or its values, as in "000".
        repeats: What becomes of rows with the same input and different labels.
        seen: The condition that training rows meet. The others are held out, and give the unseen loss.
        unseen: The condition that held-out rows meet, in place of `seen`.
        radius: In place of either: train on the rows that differ from the reference in at most so many inputs.
    """

    def __init__(
        self,
        path: Table,
        label: str | int | None = None,
        true_is: Literal[1, -1] = 1,
        bit_labels: bool | None = None,
        inputs: str | Sequence[str] | None = None,
        reference: str | int | None = None,
        repeats: Literal["refuse", "mean"] = "refuse",
        seen: str | Callable[[Tensor], Tensor] | None = None,
        unseen: str | Callable[[Tensor], Tensor] | None = None,
        radius: int | None = None,
        **kwargs: Any,
    ) -> None:
        from gotu_pl.data.tables.reading import table_task  # other runs need not wait for pandas

        check_arguments(TableDataModule, locals())
        label, reference = (None if each is None else str(each) for each in (label, reference))
        task = table_task(path, label, true_is, bit_labels, inputs, reference, repeats, seen, unseen, radius)
        super().__init__(task, **kwargs)
