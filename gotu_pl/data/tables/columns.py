"""Which of a table's columns hold the inputs, and which the labels."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import numpy as np
import pandas

from gotu_pl.data.tables.csv_file import LABEL, VARIABLE
from gotu_pl.data.tables.csv_numbers import read_number
from gotu_pl.errors import InputError, did_you_mean

# Two values that say which is false and which true. Of any other two, the later in the alphabet is true.
PAIRS: list[Sequence[Any]] = [(0, 1), (-1, 1), "FT", "ft", "NY", "ny", "-+"]
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "#NV", "NaN", "nan", "NULL", "null", "None", "<NA>")
# The headings of bookkeeping. Such a column is an input only if it holds 0, 1 and -1 alone.
_ASIDE = re.compile(
    r"(.*[\W_])?(id|index|name|sample|count|read|mutation|rep|replicate|batch|note|remark|comment)s?"
    r"|n(um)?[\W_].*|n|no\.?|nr\.?|#|Unnamed: \d+",
    re.IGNORECASE,
)


def cell_value(cell: str) -> float | str:
    """A cell as a number, or else as the word that it is. The 0 of 01 shows a word."""
    return cell if re.fullmatch("0[01]+", cell) or math.isnan(number := read_number(cell)) else number


def shown(value: Any) -> str:
    """A cell's value as messages write it."""
    return value if isinstance(value, str) else f"{value:.15g}"


class Column:
    """A column's `cells`, which are numbers or stripped text, and their `values`, in which 1.0 and true are alike."""

    def __init__(self, cells: pandas.Series, heading: str, name: str) -> None:
        self.heading, self.name, self.is_text, self._written = heading, name, cells.dtype.kind not in "iuf", cells
        self.cells = self.values = cells if self.is_text or isinstance(cells.dtype, np.dtype) else cells.astype(float)
        numbers = self.values.to_numpy()
        self._is_small = numbers.dtype.kind == "i" and numbers.max() <= 1 and numbers.min() >= -1
        if self._is_small:  # an eighth of the memory for each later pass
            self.values = self.values.astype(np.int8)
        elif self.is_text:
            codes, distinct = pandas.factorize(cells)
            texts = [np.nan if (text := str(cell).strip()) in _MISSING else text for cell in [*distinct, ""]]
            values = [cell_value(text) if isinstance(text, str) else text for text in texts]
            self.cells = pandas.Series(np.array(texts, object)[codes], cells.index, object)
            self.values = pandas.Series(values).take(codes).set_axis(cells.index)

    @cached_property
    def counts(self) -> pandas.Series:
        """How often each value occurs, the commonest first."""
        if self._is_small:  # far quicker than hashing each cell
            counts = pandas.Series({value: np.count_nonzero(self.values.to_numpy() == value) for value in (1, 0, -1)})
            return counts[counts > 0].sort_values(ascending=False, kind="stable")
        return self.values.value_counts()

    @property
    def is_aside(self) -> bool:
        """Whether the heading is that of a name, a count or a remark."""
        return bool(_ASIDE.fullmatch(self.heading))

    @cached_property
    def is_bit(self) -> bool:
        """Whether the column is meant as a bit. One with a mistake must count, or it would be lost as a remark."""
        counts, values = self.counts, set(self.counts.index[:3])
        if self.positions or not values or VARIABLE.fullmatch(self.heading):
            return not self.positions and (not self.heading or bool(VARIABLE.fullmatch(self.heading)))
        if any(values <= set(pair) for pair in (PAIRS[:2] if self.is_aside else PAIRS)):
            return True
        has_words = counts.index.dtype.kind == "O"
        mostly_bits = 2 * counts[counts.index.isin((-1, 0, 1))].sum() + has_words > counts.sum()
        strays = len(self.values) - counts.iloc[:2].sum()
        is_pair = len(counts) > 1 and counts.iloc[0] > 1 and counts.iloc[1] > strays and (has_words or len(counts) == 2)
        return not self.is_aside and (mostly_bits or is_pair)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of the values are numbers, and not strings of bits."""
        if not self.is_text:
            return True
        words = self.counts[[isinstance(value, str) for value in self.counts.index]]
        if any(word.isdigit() for word in words.index):  # 010 is ten beside 012
            return not self.cells.str.fullmatch("[01]+", na=True).mean() > 0.9
        return bool(2 * words.sum() <= self.counts.sum())

    @cached_property
    def positions(self) -> list["Column"]:
        """For strings of one length with at most two letters at each place, those places; and otherwise none."""
        if self.is_text and len(self.counts) > 2 and self.cells.iloc[:100].str.fullmatch(r"[^\s.,]{2,}", na=True).all():
            with suppress(InputError):
                places = self.split()
                return places if all(len(place.counts) <= 2 for place in places) else []
        return []

    def split(self) -> list["Column"]:
        """A column for each place in the strings, but for those that have one letter throughout."""
        # As written, since NA is two amino acids here.
        strings = self._written.fillna("").astype(str).str.strip() if self.is_text else self.cells.map(shown)
        lengths = strings.str.len()
        for row, string in strings[lengths != (usual := lengths.mode()[0])].items():
            hint = " Has a spreadsheet dropped leading zeros?" * string.isdigit()
            raise InputError(f"row {row} has '{string}' in column {self.name}, and others {usual} letters.{hint}")
        letters = strings.to_numpy(f"U{usual}").view("U1").reshape(len(strings), -1).T
        return [
            Column(pandas.Series(each, strings.index, object), "", f"{self.name}, letter {place}")
            for place, each in enumerate(letters, 1)
            if each[0] in "01" or (each != each[0]).any()
        ]


def columns_of(cells: pandas.DataFrame) -> list[Column]:
    """The columns, without empty rows, and without the margins and the index that have no heading."""
    cells = cells.dropna(how="all") if cells.iloc[:, -1:].isna().any(axis=None) else cells
    if cells.empty:
        raise InputError("no row follows the header.")
    columns = [Column(each, name, f"'{name}'" if name else str(at)) for at, (name, each) in enumerate(cells.items(), 1)]
    while len(columns) > 1 and not columns[0].heading and columns[0].counts.empty:
        columns.pop(0)
    if any(column.heading for column in columns):
        first, *rest = (column for column in columns if column.heading or not column.counts.empty)
        is_index = first.values.iloc[:3].tolist() == [0, 1] or not first.counts.index.isin((-1, 0, 1)).all()
        columns = rest if not first.heading and is_index and not first.positions else [first, *rest]
    return columns


def chosen(columns: list[Column], wanted: str | Sequence[str], argument: str) -> list[Column]:
    """The columns that have these headings, patterns (pos*), numbers from 1, or ranges of either (a..d, 2..5)."""
    headings, found = [column.heading for column in columns], []
    places = {str(place + 1): place for place in range(len(columns))} | {name: at for at, name in enumerate(headings)}
    for part in ([wanted] if wanted in headings else wanted.split(",")) if isinstance(wanted, str) else wanted:
        first, _, last = (each.strip() for each in part.partition(".."))
        ends = sorted(places.get(each, -1) if each else -1 for each in (first, last or first))
        named = [column for column in columns if part and column.heading == part]
        matching = [column for column in columns if column.heading and fnmatchcase(column.heading, part.strip())]
        if not (more := named or (columns[ends[0] : ends[1] + 1] if ends[0] >= 0 else matching)):
            hint = did_you_mean(part, headings) if any(headings) else " The file has no header row, so count from 1."
            raise InputError(f"{argument} names '{part}', and there is no such column.{hint}")
        found += more
    return list(dict.fromkeys(found))


def label_column(columns: list[Column]) -> Column:
    """The column that is called label or target, or else the only one that could be."""
    others = [column for column in columns if not VARIABLE.fullmatch(column.heading)]
    for named in ([column for column in columns if LABEL.fullmatch(column.heading)], others):
        if len(named) == 1:
            return named[0]
    usable = [column for column in columns if column.is_bit or (column.is_numeric and len(column.counts))] or columns
    found, last = [column for column in usable if not (column.is_bit or column.is_aside)], usable[-1]
    # The last column is the usual place, unless it is bookkeeping or one of a series such as pos1, pos2.
    stems = [column.heading.rstrip("0123456789") for column in usable]
    if last not in found and not (found and (last.is_aside or (stems[-1] and stems.count(stems[-1]) > 1))):
        found.append(last)
    if found == [last] and last.is_bit:  # a column after it may be the label's, though it is empty or has words
        later = columns[columns.index(last) + 1 :]
        found += [column for column in later if not (column.is_aside or column.positions)]
    if len(found) > 1:
        if not any(column.is_bit or column.positions for column in columns):
            found[0].split()
        raise InputError(f"the label could be column {' or '.join(each.name for each in found)}. Name it with `label`.")
    return found[0]


def input_columns(columns: list[Column]) -> list[Column]:
    """Of the columns besides the label's, those that hold bits: each its own, or one all of them as a string."""
    bits, strings = [each for each in columns if each.is_bit], [each for each in columns if not each.is_bit]
    strings = [column for column in strings if (not column.is_aside or not bits) and column.positions]
    longer = [column for column in strings if len(column.positions) > len(bits)]
    # Beside a string and a column for each of its places, a further bit may be an outcome such as `active`.
    shorter = [column for column in strings if len(column.positions) < len(bits) and _spells(column, bits)]
    if len(longer) > 1 or shorter or (longer and bits and not longer[0].cells.is_unique):
        names = ", ".join(column.name for column in [*longer, *shorter, *bits])
        raise InputError(f"the inputs could be any of the columns {names}. Name them with `inputs`.")
    # Where nothing holds bits, the first column is taken, so that the message says what is wrong with it.
    return longer or bits or [column for column in columns if not column.is_aside][:1] or columns[:1]


def _spells(string: Column, bits: list[Column]) -> bool:
    """Whether each place in the string says what one of the bits does."""
    patterns = {pandas.factorize(bit.values)[0].tobytes() for bit in bits}
    return all(pandas.factorize(place.values)[0].tobytes() in patterns for place in string.positions)
