"""The header and the rows of a CSV file, however a spreadsheet or a person has saved it."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from gotu_pl.errors import InputError

_DELIMITERS = ("\t", ";", ",", "|", " ")
_CHARACTERS_TO_JUDGE_BY = 2**16
_BIT = re.compile(r"[+-]?[01]([.,]0*)?(e[+-]?0+)?|true|false", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?|true|false", re.IGNORECASE)
# A comment, but not a spreadsheet's #DIV/0!; or the fence around a table that is pasted from Markdown.
_COMMENT = re.compile(r"#(?![A-Z][A-Z/0]*[!?]$|N/A$|NV$|#+$)|```")
_RULE = re.compile(r"[-=:+]{3,}")  # a line drawn under the header
_MINUS_SIGNS = str.maketrans("−–", "--")


class Sheet(NamedTuple):
    """Rows of equally many cells, none of them empty, each with its line in the file."""

    header: list[str] | None
    rows: list[list[str]]
    lines: list[int]
    delimiter: str


def read_sheet(content: bytes) -> Sheet:
    """The table in a file, without titles, comments, empty rows, empty columns and an unnamed index column."""
    text = _decoded(content).translate(_MINUS_SIGNS)
    delimiter = max(_DELIMITERS, key=lambda each: _count_bits(text, each))
    records = list(_records(text, delimiter))
    start = next((place for place, (_, cells) in enumerate(records) if _is_data(cells)), None)
    if start is None:
        raise InputError("no row has bits and a label. Bits are -1 and 1, 0 and 1, or true and false.")
    # Of widths that are equally common, the largest: the others lack a cell.
    width = max(Counter(len(cells) for _, cells in records[start:]).items(), key=lambda pair: pair[::-1])[0]
    start = _after_headings(records, width) or start
    above = records[start - 1][1] if start else []
    header = above if len(above) >= width - 1 and sum(map(bool, above)) > 1 else None
    body = [(line, cells) for line, cells in records[start:] if cells != header]
    width = len(header) if header else width
    for line, cells in body:
        if len(cells) > width:
            hint = " A number with a decimal comma needs quotes here." * (delimiter == ",")
            raise InputError(f"row {line} has {len(cells)} cells, but the table has {width} columns.{hint}")
        cells += [""] * (width - len(cells))
    kept = [place for place in range(width) if (header and header[place]) or any(cells[place] for _, cells in body)]
    if not header:  # then an empty column between others may be one whose values are lost
        kept = list(range(kept[0], width))
    elif not header[kept[0]] and _is_index([cells[kept[0]] for _, cells in body]):
        del kept[0]
    header = header and [header[place] for place in kept]
    rows = [[cells[place] for place in kept] for _, cells in body]
    for (line, _), cells in zip(body, rows, strict=True):
        if "" in cells:
            raise InputError(f"row {line} has no value in column {column_names(header, len(kept))[cells.index('')]}.")
    return Sheet(header, rows, [line for line, _ in body], delimiter)


def column_names(header: list[str] | None, count: int) -> list[str]:
    """What messages call each column: its heading in quotes, or its number from 1."""
    return [f"'{name}'" if name else str(place) for place, name in zip_longest(range(1, count + 1), header or [])]


def _decoded(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    if b"\0" in content:
        raise InputError("this is not a text file. Save the table as CSV, or as an .npz file.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds something, with its line, and without the empty cells at its end."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not _COMMENT.match(cells[0]) and not _RULE.fullmatch("".join(cells)):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"row {reader.line_num} cannot be read: {error}. Is a quote left open?") from None


def _count_bits(text: str, delimiter: str) -> int:
    lines = text[:_CHARACTERS_TO_JUDGE_BY].splitlines()
    return sum(bool(_BIT.fullmatch(cell.strip(' "'))) for line in lines for cell in line.split(delimiter))


def _is_data(cells: list[str]) -> bool:
    """Whether a row is meant as data. One with a mistake must count, or it would be lost as a title."""
    filled = [cell for cell in cells if cell]
    if _are_made_up_names(filled):
        return False
    return any(map(_BIT.fullmatch, filled)) and 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) >= len(filled)


def _are_made_up_names(filled: list[str]) -> bool:
    """Whether these are the numbers by which pandas calls columns that have no names."""
    return filled[:3] == ["0", "1", "2"] and len(filled) > 3


def _after_headings(records: list[tuple[int, list[str]]], width: int) -> int | None:
    """The place after the last row that names each column and lies above the first whole row of data, if any does.

    What stands above it is a title, numbers or not, and what follows is data, however many of its bits are spoilt.
    """
    after = None
    for place, (_, cells) in enumerate(records):
        if len(cells) >= width and _is_data(cells):
            break
        filled = [cell for cell in cells if cell]
        are_names = len(set(filled)) == len(filled) > 1 and not any(map(_NUMBER.fullmatch, filled))
        if len(cells) == width and (are_names or _are_made_up_names(filled)):
            after = place + 1
    return after


def _is_index(cells: list[str]) -> bool:
    """Whether an unnamed first column is the index that pandas and R write."""
    return cells == ["0", "1"] or not all(map(_BIT.fullmatch, cells))
