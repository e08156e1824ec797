"""The header and the rows of a CSV file, however a spreadsheet or a person has saved it."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import takewhile
from statistics import multimode

import pandas

from gotu_pl.data.csv_numbers import read_number
from gotu_pl.errors import InputError

VARIABLE = re.compile(r"x_?\d+", re.IGNORECASE)
LABEL = re.compile(r"label|target", re.IGNORECASE)
_USUAL_NAME = re.compile(f"{VARIABLE.pattern}|{LABEL.pattern}|y|f", re.IGNORECASE)
_BIT = re.compile(r"[+-]?[01]([.,]0*)?(e[+-]?0+)?|true|false", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?|true|false", re.IGNORECASE)
# A comment, but not a spreadsheet's #DIV/0!; or the fence around a table that is pasted from Markdown.
_COMMENT = re.compile(r"#(?![A-Z][A-Z/0]*[!?]$|N/A$|NV$|#+$)|```")
_RULE = re.compile(r"[-=:+]{3,}")  # a line drawn under the header


def read_cells(content: bytes) -> tuple[pandas.DataFrame, str]:
    """A file's cells by line and heading, and its delimiter. A column with no heading has the heading ''.

    Titles, comments, empty rows, empty columns and an unnamed index column are left out.
    """
    text = _text(content)
    delimiter = max("\t;,| ", key=lambda each: _count_bits(text, each))
    header, rows = _header_and_rows(dict(_records(text, delimiter)), delimiter)
    if not rows:
        raise InputError("no row follows the header.")
    for line, row in rows.items():
        if len(row) > len(header):
            hint = " A number with a decimal comma needs quotes here." * (delimiter == ",")
            raise InputError(f"row {line} has {len(row)} cells, but the table has {len(header)} columns.{hint}")
        row += [""] * (len(header) - len(row))
    cells = pandas.DataFrame(rows.values(), rows.keys(), header, dtype=object)
    used = cells.ne("").any() | (cells.columns != "")
    if not any(header):  # then an empty column between others may be one whose values are lost
        return cells.loc[:, used.cummax().to_numpy()], delimiter
    cells = cells.loc[:, used.to_numpy()]
    has_index = not cells.columns[0] and _is_index(cells.iloc[:, 0].tolist())
    return cells.iloc[:, 1:] if has_index else cells, delimiter


def _text(content: bytes) -> str:
    encoding = json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:  # Excel writes Windows-1252, and a run may name its label column in it
        text = content.decode("cp1252" if encoding.startswith("utf-8") else encoding, errors="replace")
    if "\0" in text:
        raise InputError("this is not a text file. Save the table as CSV, or as an .npz file.")
    return text.replace("−", "-").replace("–", "-")


def _count_bits(text: str, delimiter: str) -> int:
    lines = text[: 2**16].splitlines()
    return sum(bool(_BIT.fullmatch(cell.strip(' "'))) for line in lines for cell in line.split(delimiter))


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds something, with its line, and without the empty cells at its end."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for record in reader:
            row = [cell.strip() for cell in record]
            while row and not row[-1]:
                row.pop()
            if row and not _RULE.fullmatch("".join(row)):
                yield reader.line_num, row
    except csv.Error as error:
        raise InputError(f"row {reader.line_num} cannot be read: {error}. Is a quote left open?") from None


def _header_and_rows(records: dict[int, list[str]], delimiter: str) -> tuple[list[str], dict[int, list[str]]]:
    """A heading for each column, and the rows of data by line."""
    rows = {line: row for line, row in records.items() if not _COMMENT.match(row[0])}
    start = next((line for line, row in rows.items() if _is_data(row)), None)
    if start is None:
        raise InputError("no row has bits and a label. Bits are -1 and 1, 0 and 1, or true and false.")
    # Of widths that are equally common, the largest: the others lack a cell.
    width = max(multimode(len(row) for line, row in rows.items() if line >= start))
    # Above the last row that names each column are titles, numbers or not. Below it is data, however spoilt.
    opening = takewhile(lambda line: len(rows[line]) < width or not _is_data(rows[line]), rows)
    naming = [line for line in opening if len(rows[line]) == width and _are_names(rows[line])]
    above = max(naming or [line for line in rows if line < start], default=0)
    header, rows = rows.get(above, []), {line: row for line, row in rows.items() if line > above}
    if len(header) < width - 1 or len(_filled(header)) < 2:
        comment = max((line for line in records if above < line < start), default=0)
        header = _commented_header(comment, delimiter.join(records.get(comment, [])), rows) or _pandas_header(rows)
    return header or [""] * width, {line: row for line, row in rows.items() if row != header}


def _commented_header(line: int, comment: str, rows: dict[int, list[str]]) -> list[str]:
    """The names in the comment above the data, where numpy.savetxt writes them; none if it is a remark."""
    first, *_ = rows.values()
    text = comment.lstrip("# ")
    marked = [name.strip() for name in re.split(r"[\t;,|]", text)]
    names = marked if len(marked) > 1 else text.split()
    if not (len(names) == len(first) and all(names + first) and _are_names(names)):
        return []
    if names is marked or all(map(_USUAL_NAME.fullmatch, names)) or all(map(VARIABLE.fullmatch, names[:-1])):
        return names
    # Other words may be a sentence. That matters if they would move the label from a column that could hold bits.
    moves_label = any(map(LABEL.fullmatch, names[:-1])) or all(map(VARIABLE.fullmatch, names[1:]))
    if moves_label and all(_BIT.fullmatch(row[-1]) for row in rows.values()):
        raise InputError(f"row {line}, '{comment}', may be a header or a remark. Remove the # or the whole row.")
    return []


def _pandas_header(rows: dict[int, list[str]]) -> list[str]:
    """The first row, if it is the 0,1,2 by which pandas calls three columns, and not two bits with the label 2."""
    (line, first), *rest = rows.items()
    if _filled(first) != ["0", "1", "2"] or not rest:
        return []
    others = [_filled(row) for _, row in rest]
    points = [[read_number(cell) for cell in row] for row in others]
    if [0, 1, 2] in points:  # then both readings give the same function
        return []
    # With an index, a second label for the input, or numbers spelled another way, it cannot be one of the rows.
    does_not_fit = any(len(point) > 3 or point[:-1] == [0, 1] for point in points)
    if does_not_fit or any(row[-1].endswith((".0", ",0")) or not {*row[:-1]} <= {"0", "1"} for row in others):
        return first
    raise InputError(
        f"row {line}, '0,1,2', may be the header that pandas writes or a row of data. Replace it with a header such "
        "as x0,x1,y, or put one above it."
    )


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]


def _is_data(row: list[str]) -> bool:
    """Whether a row is meant as data. One with a mistake must count, or it would be lost as a title."""
    cells = _filled(row)
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return any(map(_BIT.fullmatch, cells)) and 2 * numbers >= len(cells) and not _are_names(row)


def _are_names(row: list[str]) -> bool:
    """Whether these are distinct words, or the numbers by which pandas calls four columns or more."""
    cells = _filled(row)
    are_words = len(set(cells)) == len(cells) > 1 and not any(map(_NUMBER.fullmatch, cells))
    return are_words or (cells[:3] == ["0", "1", "2"] and len(cells) > 3)


def _is_index(cells: list[str]) -> bool:
    """Whether an unnamed first column is the index that pandas and R write."""
    return cells == ["0", "1"] or not all(map(_BIT.fullmatch, cells))
