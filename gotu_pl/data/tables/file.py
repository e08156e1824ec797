"""A table's cells, from any of the formats. The index is what messages call each row."""

import io
import zipfile
from typing import Any

import chardet
import numpy as np
import pandas

from gotu_pl.data.tables.csv_file import read_csv
from gotu_pl.data.tables.formats import format_of
from gotu_pl.data.tables.logic import read_pla, read_truth
from gotu_pl.errors import InputError

_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1252"
_ARRAY_NAMES = (("inputs", "labels"), ("x", "y"), ("X", "y"), ("X", "Y"))
# The cells by heading, and the heading of the labels if the format or the user has said it.
Cells = tuple[pandas.DataFrame, str | None]


def of_file(content: bytes, label: str | None) -> Cells:
    """The table in a file's contents. `label` names a column, an array or an output."""
    if (kind := format_of(content)) in ("npz", "parquet"):
        try:
            found = _arrays(content, label) if kind == "npz" else (pandas.read_parquet(io.BytesIO(content)), label)
        except ImportError:
            raise InputError("Parquet needs pyarrow: pip install pyarrow.") from None
        except (ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"this cannot be read as a table in the {kind} format: {error}") from None
        return of_python(*found)
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS.split())["encoding"]
    if "\0" in (text := io.TextIOWrapper(io.BytesIO(content), encoding, "replace").read()):
        raise InputError("this is not a text file. Save the table as CSV, Parquet or npz.")
    content = text.replace("−", "-").replace("–", "-").encode()
    del text  # as large as the file
    if (kind := format_of(content)) == "csv":
        return read_csv(content), label
    return (read_pla if kind == "pla" else read_truth)(content.decode(), label)


def of_python(table: Any, label: str | None) -> Cells:
    """The table in a DataFrame, a dict of columns, an array (n, d + 1), or a pair of inputs (n, d) and labels (n,)."""
    if isinstance(table, tuple) and len(table) == 2:
        inputs, labels = (np.asarray(each) for each in table)
        inputs = inputs[:, None] if inputs.ndim == 1 and inputs.dtype.kind in "OU" else inputs
        if inputs.ndim != 2 or labels.shape not in ((len(inputs),), (len(inputs), 1)):
            raise InputError(f"inputs and labels need shapes (n, d) and (n,), not {inputs.shape} and {labels.shape}.")
        table = table[0] if isinstance(table[0], pandas.DataFrame) else pandas.DataFrame(inputs).add_prefix("x")
        table = table.assign(**{(label := label or "label"): labels.ravel()})
    elif not isinstance(table, pandas.DataFrame | dict) and np.ndim(table) != 2:
        raise InputError(f"path must be a file, a DataFrame, or a tuple (inputs, labels), not {type(table).__name__}.")
    table = pandas.DataFrame(table if isinstance(table, pandas.DataFrame | dict) else np.asarray(table))
    return table.reset_index(drop=not any(table.index.names)).rename(columns=str), label


def _arrays(content: bytes, label: str | None) -> tuple[tuple[Any, Any], str]:
    arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
    named = [(first, label or second) for first, second in _ARRAY_NAMES]
    if len(arrays) == 2 and label in (None, *arrays):
        larger, smaller = sorted(arrays, key=lambda name: (name == label, -arrays[name].size, -arrays[name].ndim))
        named.append((larger, smaller))
    for inputs, labels in named:
        if len({inputs, labels} & set(arrays)) == 2:
            return (arrays[inputs], arrays[labels]), labels
    raise InputError(f"the arrays must be called inputs and {label or 'labels'}, or be two. Found: {list(arrays)}.")
