"""From a table's numbers to a task: which of them are bits, and what the bits stand for."""

from pathlib import Path

import numpy as np
import pandas
import torch

from gotu_pl.data.table_bytes import table_bytes
from gotu_pl.data.table_file import TableFile, parse_table
from gotu_pl.errors import InputError
from gotu_pl.theory.cube.rows import row_keys
from gotu_pl.theory.table_task import TableTask


def table_task(
    path: str | Path, label: str | None = None, true_is: int = 1, bit_labels: bool | None = None
) -> TableTask:
    """The task of a `TableDataModule`."""
    if true_is not in (1, -1):
        raise InputError(f"true_is must be 1 or -1, not {true_is!r}.")
    content = table_bytes(path)
    try:
        return _task(parse_table(content, label), Path(path).name, true_is, bit_labels)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def _task(table: TableFile, name: str, true_is: int, bit_labels: bool | None) -> TableTask:
    signs = _has_signs(table.inputs)
    inputs, labels = table.inputs if signs else true_is * (2 * table.inputs - 1), table.labels
    for row, label in labels[~np.isfinite(labels)].items():
        raise InputError(f"row {row} has the label {label}, which is not a finite number.")
    others = labels[~labels.isin((0, 1))]
    if bit_labels is None:
        bit_labels = table.true_or_false_labels or (others.empty and not signs)
    if bit_labels and len(others):
        raise InputError(f"row {others.index[0]} has the label {others.iloc[0]:g}; bit_labels needs 0 or 1.")
    points = torch.from_numpy(np.array(inputs, dtype=np.float32, order="C"))
    kept = _distinct(points, labels)
    mapping = f"1 or true is {true_is:+}, and 0 or false is {-true_is:+}"
    reading = [
        table.layout,
        "Inputs are -1 and 1 as they stand." if signs else f"Inputs: {mapping}.",
        f"Labels: {mapping}." if bit_labels else "Labels are numbers as they stand.",
        *[f"Repeated rows left out: {len(points) - len(kept):,}."] * (len(kept) < len(points)),
    ]
    values = torch.from_numpy(np.array(true_is * (2 * labels - 1) if bit_labels else labels))
    return TableTask(points[kept], values[kept], name, " ".join(reading))


def _has_signs(inputs: pandas.DataFrame) -> bool:
    """Whether the bits are -1 and 1, rather than 0 and 1. Refuses anything else."""

    def first(where: pandas.DataFrame) -> str:
        row, column = np.argwhere(where)[0]
        return f"row {inputs.index[row]} has {inputs.iat[row, column]:g} in column {inputs.columns[column]}"

    stray, minus, zero = ~inputs.isin((-1, 0, 1)), inputs == -1, inputs == 0
    if stray.any(axis=None):
        raise InputError(
            f"{first(stray)}, which is not a bit: -1 or 1, 0 or 1, true or false. If that column holds the labels, "
            "name it with `label`."
        )
    if minus.any(axis=None) and zero.any(axis=None):
        raise InputError(f"{first(minus)}, and {first(zero)}. The bits must be all -1 and 1, or all 0 and 1.")
    return bool(minus.any(axis=None))


def _distinct(points: torch.Tensor, labels: pandas.Series) -> torch.Tensor:
    """The first row of each input, in the file's order. Refuses two labels for one input."""
    _, firsts, groups = np.unique(row_keys(points), return_index=True, return_inverse=True)
    earlier = labels.iloc[firsts[groups]]
    for place in np.flatnonzero(earlier.to_numpy() != labels):
        raise InputError(
            f"rows {earlier.index[place]} and {labels.index[place]} have the same input, but the labels "
            f"{earlier.iloc[place]:.15g} and {labels.iloc[place]:.15g}."
        )
    return torch.from_numpy(np.sort(firsts))
