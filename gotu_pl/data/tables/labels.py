"""From the cells of the labels' column to numbers, or to classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas
from numpy.typing import NDArray

from gotu_pl.data.tables.columns import Column
from gotu_pl.data.tables.letters import false_and_true
from gotu_pl.data.tables.numerals import MISSING, TRUTHS, is_number, read_number, read_numbers
from gotu_pl.errors import InputError, clipped


class Labels(NamedTuple):
    """Each row's label, with NaN where it has none; whether the labels were read as bits; and a sentence on that."""

    values: NDArray[np.float64]
    are_bits: bool
    sentence: str
    class_names: tuple[str, ...] = ()  # where the labels are classes that are written as words


def read_labels(column: Column, true_is: int, as_bits: bool | None, has_signs: bool, has_semicolons: bool) -> Labels:
    """The labels in a column.

    Args:
        column: The column.
        true_is: What a label that is true stands for, if the labels are bits.
        as_bits: Whether they are. None says so of two words, and of 0 and 1 unless `has_signs`.
        has_signs: Whether the inputs are written as -1 and 1.
        has_semicolons: Whether semicolons part the file's cells.
    """
    numbers, words = _of_text(column, has_semicolons) if column.is_text else (column.distinct, None)
    if np.isinf(numbers).any():
        code = int(np.isinf(numbers).argmax())
        raise InputError(f"row {column.first_row(code)} has the label {numbers[code]}, which is not a finite number.")
    others = np.flatnonzero((numbers != 0) & (numbers != 1) & ~np.isnan(numbers))
    if as_bits is None:
        as_bits = words is not None or not (len(others) or has_signs)
    if as_bits and len(others):
        row = column.first_row(others[0])
        raise InputError(f"row {row} has the label {numbers[others[0]]:g}; bit_labels needs 0 or 1.")
    false, true = words or ("0 or false", "1 or true")
    if as_bits:
        numbers, sentence = true_is * (2 * numbers - 1), f"Labels: {true} is {true_is:+}, and {false} is {-true_is:+}."
    else:
        sentence = f"Labels: {true} is 1, and {false} is 0." if words else "Labels are numbers as they stand."
    return Labels(numbers[column.codes], as_bits, sentence)


def read_classes(column: Column, classes: int, names: Sequence[str] | None) -> Labels:
    """The classes in a column: the numbers from 0 as they stand, or words, which are numbered in sorted order.

    Args:
        column: The column.
        classes: The number of classes.
        names: The word of each class, or () for numbers, if another table has settled that. Otherwise None.
    """
    filled = [text for text in column.texts if text not in MISSING]
    if names is None:
        names = () if all(is_number(text) and text.lower() not in TRUTHS for text in filled) else sorted(filled)
    if names and len(names) != classes:
        raise InputError(
            f"classes is {classes}, and the label, column {column}, has {len(names)}: {clipped(', '.join(names))}."
        )
    numbers = np.full(len(column.texts), np.nan)
    for code, text in enumerate(column.texts):
        if text in MISSING:
            continue
        numbers[code] = (names.index(text) if text in names else np.nan) if names else read_number(text)
        if numbers[code] not in range(classes):
            known = clipped(", ".join(names)) if names else f"the whole numbers from 0 to {classes - 1}"
            raise InputError(f"row {column.first_row(code)} has the label '{clipped(text)}'; the classes are {known}.")
    meanings = clipped(", ".join(f"{name} is {number}" for number, name in enumerate(names)))
    sentence = f"Labels are classes: {meanings}." if names else f"Labels are the classes 0 to {classes - 1}."
    return Labels(numbers[column.codes], False, sentence, tuple(names))


def _of_text(column: Column, has_semicolons: bool) -> tuple[NDArray[np.float64], tuple[str, str] | None]:
    """The value of each distinct cell; and if the cells are two words, the false one and the true one."""
    first_rows = column.rows[np.unique(column.codes, return_index=True)[1]]
    cells = pandas.Series(column.distinct, first_rows, object)
    is_filled = ~cells.isin(MISSING).to_numpy()
    filled, values, words = cells[is_filled], np.full(len(cells), np.nan), None
    if filled.empty:
        return values, None
    numbers = read_numbers(filled, has_semicolons)
    if all(cell.lower() in TRUTHS for cell in filled):
        words = ("0 or false", "1 or true")
    elif numbers.isna().all() and len(filled) <= 2 and len(set(pair := false_and_true(list(filled)))) == 2:
        numbers, words = filled.eq(pair[1]).astype(float), pair
    if numbers.isna().any():
        row, cell = next(iter(filled[numbers.isna()].items()))
        hint = "Name its column with `label`." if numbers.isna().all() else "Leave it blank if unmeasured."
        raise InputError(
            f"row {row} has '{clipped(cell)}' in column {column}, the label, which is not a number. {hint}"
        )
    values[is_filled] = numbers
    return values, words
