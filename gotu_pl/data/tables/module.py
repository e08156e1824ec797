"""The DataModule of a user's table."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from torch import Tensor

from gotu_pl.annotations import check_arguments
from gotu_pl.data.module import GotuDataModule

if TYPE_CHECKING:
    Table = Any
else:  # what a config may say. Given Any, jsonargparse would build whichever class the text names
    Table = str | Path


class TableDataModule(GotuDataModule):
    """A table of variants and labels. Its rows are seen, but for those that a condition, a radius or a split holds out.

    Where no site has more than two letters, the task is on the Boolean cube, and otherwise on `Categorical`. Where the
    table could be read in several ways, the error lists them, each with the arguments that choose it.

    Args:
        path: A CSV, Parquet, npz, PLA or truth-table file, compressed or not. From Python, also a DataFrame or a
            tuple of inputs (n, d) and labels (n,).
        label: The labels' column, array or output. Null takes the column `label` or `target`, or the only one that
            could be it.
        true_is: What 1 and true stand for where the bits are not -1 and 1; 0 and false are the opposite.
        bit_labels: Whether the labels are bits that are mapped in the same way, rather than numbers. Null says so of
            two words, and of labels that are all 0 or 1 beside inputs that are not -1 and 1.
        inputs: The columns of the inputs, as headings, patterns or ranges: `a,b`, `pos*`, `pos1..pos9`. Null takes a
            column for each site, a column of sequences such as 01101 or AKLV, or one of mutations such as A1G:K2R.
        reference: The variant that weights count from, such as the wild type: its row's name, its whole sequence, or
            its letters at the sites, as in "000". On the Boolean cube, its letters are +1.
        repeats: What becomes of rows with the same input and different labels.
        seen: The condition that training rows meet. The others are held out, and give the unseen loss.
        unseen: The condition that held-out rows meet, in place of `seen`.
        radius: In place of either: train on the rows that differ from the reference at no more than so many sites.
        split: In place of those: the column that marks each row as train or test. `ignore` passes over such marks.
        header: In a text file, the number of the line that has the headings, or 0 if none has. Null finds it.
        delimiter: In a text file, the character between the cells, or `spaces` for any run of them. Null finds it.
        layout: The `layout` of another TableDataModule, to read this table as a model that was trained on that one
            needs it: with the same columns, sites, letters and reference. The commands on a saved run supply it.
        classes: The number k of classes, if the label is a class: one of the numbers 0 to k - 1, or one of k words.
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
        split: str | int | None = None,
        header: int | None = None,
        delimiter: str | None = None,
        layout: dict[str, Any] | None = None,
        classes: int | None = None,
        **kwargs: Any,
    ) -> None:
        from gotu_pl.data.tables.reading import table_task  # other runs need not wait for pandas

        check_arguments(TableDataModule, locals())
        label, reference, split = (None if each is None else str(each) for each in (label, reference, split))
        task = table_task(
            path,
            label,
            true_is,
            bit_labels,
            inputs,
            reference,
            repeats,
            seen,
            unseen,
            radius,
            split,
            header=header,
            delimiter=delimiter,
            layout=layout,
            classes=classes,
        )
        super().__init__(task, **kwargs)
        self._layout = task.layout

    @property
    def layout(self) -> dict[str, Any]:
        """How the table's cells became points, as plain values: its input columns, their letters, and the reference."""
        return asdict(self._layout)
