"""How the releases that wrote format 1 chose a table's header and columns.

They guessed where today's reader asks, and did not record their choice. A stored run must go on with the rows that it
began with, so `runs/upgrade.py` marks its table, and the choice is made again here. Nothing else is read this way.
Only tables that those releases opened come here, so their checks are not repeated.
"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from gotu_pl.data.tables import cells
from gotu_pl.data.tables.columns import Column, columns_of, named_columns
from gotu_pl.data.tables.delimited import SPACES
from gotu_pl.data.tables.formats import table_digest
from gotu_pl.data.tables.letters import Form
from gotu_pl.data.tables.numerals import PAIRS, is_number
from gotu_pl.data.tables.question import Options, Question
from gotu_pl.data.tables.roles import Inputs, Roles, one_column, split_column
from gotu_pl.runs.upgrade import layout_from_1


def is_its_table(layout: Mapping[str, Any] | None, path: Any) -> bool:
    """Whether `layout` marks this very table as that of a run in format 1. A config may be reused for another."""
    is_marked = layout is not None and "format" in layout and isinstance(path, str | os.PathLike)
    return is_marked and layout == layout_from_1(table_digest(path))


def read_cells(path: Any, label: str | None) -> cells.Cells:
    """The cells. Of the readings that a question on a text file lists, the first is the one that was taken."""
    options: Options = {}
    while True:
        try:
            table = cells.read_cells(path, label, **options)
        except Question as question:
            if question.answers[0].keys() <= options.keys() or "label" in question.answers[0]:
                raise
            options |= question.answers[0]
            continue
        if table.delimiter == " ":  # any run of spaces was one delimiter
            options["delimiter"] = SPACES
        elif table.delimiter and _first_row_was_the_header(columns := columns_of(table.frame)):
            options["header"] = int(columns[0].rows[0])
        else:
            return table


def _first_row_was_the_header(columns: list[Column]) -> bool:
    """A row of distinct words was a header, unless its cells or its sequence's letters recurred below."""
    row = [column.text(0) for column in columns]
    if not all(row) or len(set(row)) < len(row) or any(map(is_number, row)):
        return False
    is_new = [(column.codes[:200] == 0).sum() == 1 for column in columns]
    are_sites = len(row) > 2 and not any(is_new[:-1]) and all(len(cell) == 1 for cell in row[:-1])
    return any(is_new) and not are_sites and not any(map(_letters_recur, columns))


def _letters_recur(column: Column) -> bool:
    first, *others = column.texts[:200]
    others = [other for other in others if len(other) == len(first)]
    return first[1:].isalpha() and all(any(other[at] == letter for other in others) for at, letter in enumerate(first))


def find_roles(
    columns: list[Column], label: str | None, inputs: str | Sequence[str] | None, split: str | None
) -> Roles:
    """The roles. Marks of a split had none, and every input had two letters."""
    marks = split_column(columns, split)
    labels = None if label is None else one_column(columns, label, "label")
    chosen = [] if inputs is None else [each for each in named_columns(columns, inputs, "inputs") if each is not labels]
    labels = labels or _label([column for column in columns if column not in chosen])
    chosen = chosen or _inputs([column for column in columns if column is not labels])
    forms: dict[Column, Form] = {column: "sequence" if len(column.counts) > 2 else "site" for column in chosen}
    return Roles(labels, Inputs(chosen, forms), marks)


def _label(columns: list[Column]) -> Column:
    called_label = [column for column in columns if column.heading.lower() in ("label", "target")]
    for named in (called_label, [column for column in columns if not column.is_variable]):
        if len(named) == 1:
            return named[0]
    usable = [each for each in columns if _is_bit(each) or (each.is_numeric and not _string_length(each))] or columns
    measurements = [column for column in usable if not _is_bit(column) and not column.is_bookkeeping]
    return measurements[0] if measurements else usable[-1]


def _inputs(columns: list[Column]) -> list[Column]:
    """The columns of bits, unless a column of strings has more."""
    bits = [column for column in columns if _is_bit(column)]
    strings = [each for each in columns if _string_length(each) > len(bits) and not (each.is_bookkeeping and bits)]
    return strings or bits or [column for column in columns if not column.is_bookkeeping][:1] or columns[:1]


def _is_bit(column: Column) -> bool:
    if _string_length(column) or len(column.distinct) > 100:
        return False
    counts = column.counts
    if column.is_variable or counts.empty:
        return column.is_variable or not column.heading
    if any(set(counts.index) <= set(pair) for pair in (PAIRS[:2] if column.is_bookkeeping else PAIRS)):
        return True
    has_words = not all(map(is_number, counts.index))
    are_mostly_bits = 2 * counts[counts.index.isin(("-1", "0", "1"))].sum() + has_words > counts.sum()
    strays = len(column.codes) - counts.iloc[:2].sum()
    is_pair = len(counts) > 1 and counts.iloc[0] > 1 and counts.iloc[1] > strays and (has_words or len(counts) == 2)
    return not column.is_bookkeeping and bool(are_mostly_bits or is_pair)


def _string_length(column: Column) -> int:
    """For strings of one length with at most two letters at each place, how many places were bits; or else 0."""
    if not column.is_text or len(column.distinct) <= 2 or len(set(map(len, column.texts))) > 1:
        return 0
    if not all(re.fullmatch(r"[^\s.,]{2,}", text) for text in column.texts[:100]):
        return 0
    places = [set(letters) for letters in zip(*column.texts, strict=True)]
    is_binary = all(len(letters) <= 2 for letters in places)
    return sum(len(letters) == 2 or letters <= {"0", "1"} for letters in places) if is_binary else 0
