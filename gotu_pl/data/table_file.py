"""The inputs and labels in a CSV or npz file, as the numbers that stand there."""

import io
import re
import zipfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gotu_pl.data.csv_file import Sheet, column_names, read_sheet
from gotu_pl.data.csv_numbers import TRUTHS, decimal_mark, read_number
from gotu_pl.errors import InputError, did_you_mean

_ARRAY_NAMES = (("inputs", "labels"), ("x", "y"), ("X", "y"), ("X", "Y"))
_VARIABLE = re.compile(r"x_?\d+", re.IGNORECASE)
_OF_TEXT = " Write bits as -1 and 1, 0 and 1, or true and false, and remove columns that are neither bit nor label."


class TableFile(NamedTuple):
    """A table whose cells are numbers; true and false are 1 and 0."""

    inputs: NDArray[np.float64]  # (n, d)
    labels: NDArray[np.float64]  # (n,)
    rows: Sequence[int]  # what messages call each row
    columns: list[str]  # and each input column
    layout: str  # a sentence on what was found where
    true_or_false_labels: bool


def table_bytes(path: str | Path) -> bytes:
    """The file's contents."""
    try:
        return Path(path).expanduser().read_bytes()
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot read the table {path}: {getattr(error, 'strerror', error)}.") from None


def is_npz(content: bytes) -> bool:
    """Whether a file's contents are an archive, rather than text."""
    return content.startswith(b"PK\x03\x04")


def parse_table(content: bytes, label: str | None) -> TableFile:
    """The table in a file's contents. `label` names the column, or the array, that holds the labels."""
    return _from_arrays(content, label) if is_npz(content) else _from_sheet(read_sheet(content), label)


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
    layout = "The array '{}' holds the inputs, and '{}' the labels.".format(*names)
    rows, columns = range(len(inputs)), [str(place) for place in range(inputs.shape[1])]
    return TableFile(inputs.astype(float), labels.ravel().astype(float), rows, columns, layout, labels.dtype == bool)


def _from_sheet(sheet: Sheet, label: str | None) -> TableFile:
    count = len(sheet.rows[0])
    if count < 2:
        raise InputError("a table needs a column for each bit and one for the label, and this has only one.")
    names, last = column_names(sheet.header, count), _label_column(sheet.header or [], count, label)
    order = [place for place in range(count) if place != last]
    variables = [f"x{index}" for index in range(count - 1)]
    headings = [sheet.header[place].lower().replace("_", "") for place in order] if sheet.header else []
    if sorted(headings) == sorted(variables):
        order, layout = [order[headings.index(name)] for name in variables], f"Column {names[last]} is the label."
    else:
        shown = [f"{names[place]} is {name}" for place, name in zip(order, variables, strict=True)]
        shown = shown if len(shown) <= 8 else [*shown[:3], "...", shown[-1]]
        layout = f"Column {', '.join(shown)}, and {names[last]} is the label."
    mark = decimal_mark([cells[last] for cells in sheet.rows], sheet.lines, sheet.delimiter)
    # The mark is that of the labels. A bit has no thousands, so either mark in it is a decimal one.
    bits = {cell: read_number(cell, "," if "," in cell else ".") for cell in set(chain.from_iterable(sheet.rows))}
    values = np.array([[bits[cell] for cell in cells] for cells in sheet.rows])
    values[:, last] = [read_number(cells[last], mark) for cells in sheet.rows]
    for row, place in np.argwhere(~np.isfinite(values)):
        cell = sheet.rows[row][place]
        hint = _OF_TEXT * bool(np.isnan(values[:, place]).all())
        raise InputError(f"row {sheet.lines[row]} has '{cell}' in column {names[place]}, which is not a number.{hint}")
    words = all(cells[last].lower() in TRUTHS for cells in sheet.rows)
    return TableFile(values[:, order], values[:, last], sheet.lines, [names[place] for place in order], layout, words)


def _label_column(header: list[str], count: int, label: str | None) -> int:
    if label is not None:
        if header.count(label) != 1:
            hint = did_you_mean(label, header) if header else " The file has no header row."
            raise InputError(f"label must name exactly one column, and '{label}' does not.{hint}")
        return header.index(label)
    others = [place for place, name in enumerate(header) if not _VARIABLE.fullmatch(name)]
    named = [place for place, name in enumerate(header) if name.lower() in ("label", "target")]
    return next((places[0] for places in (named, others) if len(places) == 1), count - 1)
