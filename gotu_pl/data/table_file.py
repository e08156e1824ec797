"""The inputs and labels in a CSV or npz file, as the numbers that stand there."""

import io
import zipfile
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas

from gotu_pl.data.csv_file import LABEL, VARIABLE, read_cells
from gotu_pl.data.csv_numbers import TRUTHS, read_column, read_number
from gotu_pl.data.table_bytes import is_npz
from gotu_pl.errors import InputError, did_you_mean

_ARRAY_NAMES = (("inputs", "labels"), ("x", "y"), ("X", "y"), ("X", "Y"))
_OF_TEXT = " Write bits as -1 and 1, 0 and 1, or true and false, and remove columns that are neither bit nor label."


class TableFile(NamedTuple):
    """Numbers, indexed by what messages call each row and column; true and false are 1 and 0."""

    inputs: pandas.DataFrame
    labels: pandas.Series
    layout: str  # a sentence on what was found where
    true_or_false_labels: bool


def parse_table(content: bytes, label: str | None) -> TableFile:
    """The table in a file's contents. `label` names the column, or the array, that holds the labels."""
    return _from_arrays(content, label) if is_npz(content) else _from_text(content, label)


def _from_arrays(content: bytes, label: str | None) -> TableFile:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = {name: archive[name] for name in archive.files}
    except (ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"this cannot be read as an npz file of numbers: {error}") from None
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise InputError("this archive is not an npz file. Save a spreadsheet as CSV.")
    if label is not None and label not in arrays:
        raise InputError(f"there is no array '{label}', only {', '.join(arrays)}.")
    named = [(first, label or second) for first, second in _ARRAY_NAMES]
    if len(arrays) == 2:
        larger, smaller = sorted(arrays, key=lambda name: (name == label, -arrays[name].size, -arrays[name].ndim))
        named.append((larger, smaller))
    names = next((pair for pair in named if len(set(pair) & set(arrays)) == 2), None)
    if names is None:
        raise InputError(f"the arrays must be called inputs and labels, or be the only two. Found: {list(arrays)}.")
    inputs, labels = (arrays[name] for name in names)
    if inputs.ndim != 2 or not inputs.size or labels.shape not in ((len(inputs),), (len(inputs), 1)):
        raise InputError(f"the inputs and labels need shapes (n, d) and (n,), not {inputs.shape} and {labels.shape}.")
    if not {inputs.dtype.kind, labels.dtype.kind} <= set("biuf"):
        raise InputError(f"the arrays must hold real numbers or bools, not {inputs.dtype} and {labels.dtype}.")
    layout, words = "The array '{}' holds the inputs, and '{}' the labels.".format(*names), labels.dtype == bool
    return TableFile(pandas.DataFrame(inputs, dtype=float), pandas.Series(labels.ravel(), dtype=float), layout, words)


def _from_text(content: bytes, label: str | None) -> TableFile:
    cells, delimiter = read_cells(content)
    header = list(cells.columns)
    cells.columns = names = [f"'{name}'" if name else str(place) for place, name in enumerate(header, 1)]
    for row, place in np.argwhere(cells == ""):
        raise InputError(f"row {cells.index[row]} has no value in column {names[place]}.")
    if len(header) < 2:
        raise InputError("a table needs a column for each bit and one for the label, and this has only one.")
    last = _label_column(header, label)
    # A bit has no thousands, so either mark in it is a decimal one.
    values = cells.map(cache(read_number))
    values.iloc[:, last] = read_column(cells.iloc[:, last], delimiter)
    for row, place in np.argwhere(~np.isfinite(values)):
        cell, hint = cells.iat[row, place], _OF_TEXT if values.iloc[:, place].isna().all() else ""
        raise InputError(f"row {cells.index[row]} has '{cell}' in column {names[place]}, which is not a number.{hint}")
    order = [place for place in range(len(header)) if place != last]
    variables = [f"x{index}" for index in range(len(order))]
    headings = [header[place].lower().replace("_", "") for place in order]
    if sorted(headings) == sorted(variables):
        order, layout = [order[headings.index(name)] for name in variables], f"Column {names[last]} is the label."
    else:
        shown = [f"{names[place]} is {name}" for place, name in zip(order, variables, strict=True)]
        shown = shown if len(shown) <= 8 else [*shown[:3], "...", shown[-1]]
        layout = f"Column {', '.join(shown)}, and {names[last]} is the label."
    words = all(cell.lower() in TRUTHS for cell in cells.iloc[:, last])
    return TableFile(values.iloc[:, order], values.iloc[:, last], layout, words)


def _label_column(header: list[str], label: str | None) -> int:
    if label is not None:
        if header.count(label) != 1:
            hint = did_you_mean(label, header) if any(header) else " The file has no header row."
            raise InputError(f"label must name exactly one column, and '{label}' does not.{hint}")
        return header.index(label)
    others = [place for place, name in enumerate(header) if not VARIABLE.fullmatch(name)]
    named = [place for place, name in enumerate(header) if LABEL.fullmatch(name)]
    return next((places[0] for places in (named, others) if len(places) == 1), len(header) - 1)
