"""Step 1: from a file's bytes, or a Python object, to a DataFrame. Its index is what messages call each row."""

import io
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import chardet
import numpy as np
import pandas

from gotu_pl.data.tables.delimited import SPACES, read_delimited, with_line_ends
from gotu_pl.data.tables.formats import format_of, table_bytes
from gotu_pl.data.tables.logic import read_pla, read_truth
from gotu_pl.errors import InputError, require_at_least

_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1252"
_ARRAY_NAMES = (("inputs", "labels"), ("x", "y"), ("X", "y"), ("X", "Y"))


class Cells(NamedTuple):
    """A table before any column has a role.

    Attributes:
        frame: The cells, under their headings. A column that has none is under ''.
        label: The heading of the labels, if the user or the format has said which it is.
        has_only_inputs: Whether the format says that all the other columns are inputs.
        delimiter: In a text file, what parts the cells.
        remark: What the reading should say about the format.
    """

    frame: pandas.DataFrame
    label: str | None
    has_only_inputs: bool = False
    delimiter: str | None = None
    remark: str = ""


def read_cells(
    path: Any,
    label: str | None = None,
    header: int | None = None,
    delimiter: str | None = None,
    expected: Sequence[str] = (),
) -> Cells:
    """The cells of a file, or of a table in Python.

    `expected` are the headings that a trained model looks for. The other arguments are those of `TableDataModule`.
    """
    require_at_least(0, header=header)
    delimiter = "\t" if delimiter == "\\t" else delimiter
    if delimiter not in (None, SPACES) and len(str(delimiter)) != 1:
        raise InputError(f"delimiter must be one character, or {SPACES} for any run of them; not {delimiter!r}.")
    if not isinstance(path, str | os.PathLike):
        with naming(path):
            return _of_object(path, label)
    content = table_bytes(os.fspath(path))
    with naming(path):
        if (kind := format_of(os.fspath(path))) == "csv":
            content = with_line_ends(_text(content))  # under the same name, so that a large file is not held twice
            frame, delimiter = read_delimited(content, header, delimiter, expected)
            return Cells(frame, label, delimiter=delimiter)
        if kind in ("npz", "parquet"):
            return _of_binary(content, kind, label)
        frame, label, remark = (read_pla if kind == "pla" else read_truth)(_text(content), label)
        return Cells(frame, label, has_only_inputs=True, remark=remark)


@contextmanager
def naming(path: Any) -> Iterator[None]:
    """Puts the table's name before the message of an error."""
    try:
        yield
    except InputError as error:
        error.args = (f"{path if isinstance(path, str | os.PathLike) else 'The table'}: {error}",)
        raise


def _of_binary(content: bytes, kind: str, label: str | None) -> Cells:
    try:
        table, label = _arrays(content, label) if kind == "npz" else (_parquet(content), label)
    except (ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"this cannot be read as a table in the {kind} format: {error}") from None
    return _of_object(table, label)


def _of_object(table: Any, label: str | None = None) -> Cells:
    """The cells of a DataFrame, a dict of columns, an array (n, d + 1), or a pair of inputs (n, d) and labels (n,)."""
    if isinstance(table, tuple) and len(table) == 2:
        label = label or "label"
        table = _joined(*table, heading=label)
    elif not isinstance(table, pandas.DataFrame | dict):
        if np.ndim(table) != 2:
            kind = type(table).__name__
            raise InputError(f"path must be a file, a DataFrame, or a tuple (inputs, labels), not {kind}.")
        table = np.asarray(table)
    frame = pandas.DataFrame(table)
    has_named_index = any(frame.index.names)
    frame = frame.reset_index(drop=not has_named_index).rename(columns=str)
    return Cells(frame, label)


def _text(content: bytes) -> str:
    """The file's text, with each line end as a newline and each typographic minus as a hyphen."""
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS.split())["encoding"]
    text = io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace").read()
    if "\0" in text:
        raise InputError(
            "this is not a text file, for it has NUL bytes. Save a spreadsheet as CSV. A file in another format "
            "needs its suffix, such as .parquet, .npz or .csv.gz."
        )
    return text.replace("−", "-").replace("–", "-")


def _joined(inputs: Any, labels: Any, heading: str) -> pandas.DataFrame:
    """One table from inputs (n, d), or n strings, and labels (n,)."""
    array, labels = np.asarray(inputs), np.asarray(labels)
    if array.ndim == 1 and array.dtype.kind in "OU":
        array = array[:, None]
    if array.ndim != 2 or labels.shape not in ((len(array),), (len(array), 1)):
        raise InputError(f"inputs and labels need shapes (n, d) and (n,), not {array.shape} and {labels.shape}.")
    frame = inputs if isinstance(inputs, pandas.DataFrame) else pandas.DataFrame(array).add_prefix("x")
    return frame.assign(**{heading: labels.ravel()})


def _parquet(content: bytes) -> pandas.DataFrame:
    try:
        return pandas.read_parquet(io.BytesIO(content))
    except ImportError:
        raise InputError("Parquet needs pyarrow: pip install pyarrow.") from None


def _arrays(content: bytes, label: str | None) -> tuple[tuple[Any, Any], str]:
    """The inputs and the labels in an npz file, and the name of the labels' array."""
    arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
    pairs = [(inputs, label or labels) for inputs, labels in _ARRAY_NAMES]
    if len(arrays) == 2 and label in (None, *arrays):
        larger, smaller = sorted(arrays, key=lambda name: (name == label, -arrays[name].size, -arrays[name].ndim))
        pairs.append((larger, smaller))
    for inputs, labels in pairs:
        if inputs != labels and inputs in arrays and labels in arrays:
            return (arrays[inputs], arrays[labels]), labels
    raise InputError(f"the arrays must be called inputs and {label or 'labels'}, or be two. Found: {list(arrays)}.")
