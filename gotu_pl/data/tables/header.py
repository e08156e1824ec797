"""Which of a text file's first lines is the header.

A row is data if its cells resemble those below them, and it is the header if they do not. Narrower rows above either
are titles. Where the cells of a row disagree, the user is asked, since a wrong choice would lose a row.
"""

import re
from collections.abc import Sequence
from statistics import multimode
from typing import NamedTuple

from gotu_pl.data.tables.mutations import is_mutation_list
from gotu_pl.data.tables.numerals import MISSING, is_number, read_number
from gotu_pl.data.tables.question import Question, ask
from gotu_pl.errors import InputError, clipped

# The cells of each row, by its line's number.
Rows = dict[int, list[str]]
_USUAL_HEADING = re.compile(r"x_?\d+|label|target|y|f", re.IGNORECASE)


class Header(NamedTuple):
    """How many lines are above the data, and each column's heading ('' if it has none)."""

    lines_above: int
    headings: list[str]


def without_blank_end(row: list[str]) -> list[str]:
    """The cells up to the last that is filled."""
    return row[: max((place for place, cell in enumerate(row, 1) if cell), default=len(row))]


def find_header(
    rows: Rows, comments: dict[int, str], line: int | None, expected: Sequence[str], may_name_rows: bool
) -> Header:
    """The header of a file that begins with these rows and comments.

    Args:
        rows: The first rows.
        comments: The text of the lines among them that were set aside.
        line: The header's line as the user has given it: 0 for none, and None if they have not.
        expected: Headings that a trained model looks for. A row that has them all is the header.
        may_name_rows: Whether each row may begin with a name that has no heading, as R writes it. Between commas, the
            extra cell is more likely from a decimal comma.
    """
    rows = {number: without_blank_end(row) for number, row in rows.items()}
    width = _usual_width(list(rows.values())[len(rows) // 2 :])  # the earlier rows may be titles
    if line is None:
        line = _row_with(expected, rows) or _header_row(rows, width) or _header_comment(rows, comments, width)
    if line == 0:
        first = next(number for number, row in rows.items() if len(row) >= width or _resembles_data(rows, number))
        return Header(first - 1, [""] * _usual_width([row for number, row in rows.items() if number >= first]))
    if line not in rows and line not in comments:
        raise InputError(f"header names line {line}, which is empty or not among the file's first lines.")
    headings = rows.get(line) or _comment_words(comments[line])
    body = [row for number, row in rows.items() if number > line]
    row_names = {row[0] for row in body if len(row) == len(headings) + 1}
    if may_name_rows and len(row_names) == len(body) > 2:
        headings = ["", *headings]
    return Header(line, headings)


def _usual_width(rows: list[list[str]]) -> int:
    """Of widths that are equally common it is the largest, since the other rows lack a cell."""
    return max(multimode(map(len, rows)))


def _row_with(headings: Sequence[str], rows: Rows) -> int:
    """The line of the first row that has all of these headings, or 0."""
    wanted = {heading.lower() for heading in headings}
    return next((number for number, row in rows.items() if wanted and wanted <= set(map(str.lower, row))), 0)


def _header_row(rows: Rows, width: int) -> int:
    """The line of the row that names the columns, or 0 if none does."""
    first_cell = rows[min(rows)][0]
    if width == 1 and (first_cell == first_cell.upper() or is_mutation_list(first_cell)):  # a bare list of variants
        return 0
    headers: list[int] = []
    narrow_header = 0
    for number, row in rows.items():
        if len(row) < width:  # a title; but if it is the last and has only words, it may be a header that lacks a cell
            narrow_header = number if _are_words(row) else 0
            continue
        if _numbers_its_columns(row) and not headers:
            return _numbered_header(rows, number)
        like, unlike = _compare(rows, number)
        has_number = any(map(is_number, row))
        if headers:  # below one header, only a row of words could be another
            is_header = len(unlike) > len(like) and not has_number and any(map(str.isalpha, "".join(row)))
        elif like or unlike:
            is_header = len(unlike) > len(like)
            if unlike and not is_header and not narrow_header:
                reason = f"most of its cells are like those below, but '{clipped(unlike[0])}' is not"
                raise _header_or_data(number, reason)
        else:  # there is nothing below to compare it with, or only free text
            is_header = not has_number
        if not is_header:
            break
        headers.append(number)
    # A row with gaps names groups of columns. One gap may be above an index.
    headers = [number for number in headers if "" not in rows[number][1:]] or headers[-1:]
    if len(headers) > 1:
        readings = [(f"it is '{clipped(','.join(rows[each]))}'", {"header": each}) for each in reversed(headers)]
        raise ask("several rows could be the header. The rows below the header must all be data.", readings)
    return headers[0] if headers else narrow_header


def _compare(rows: Rows, number: int) -> tuple[list[str], list[str]]:
    """The cells of a row that are like those below them, and the cells that are unlike them."""
    below = [row for other, row in rows.items() if other > number and row != rows[number]]  # a header may recur
    like: list[str] = []
    unlike: list[str] = []
    for place, cell in enumerate(rows[number]):
        column = [row[place] for row in below if place < len(row) and row[place] not in MISSING]
        verdict = _belongs(cell, column) if column and cell not in MISSING else None
        if verdict is not None:
            (like if verdict else unlike).append(cell)
    return like, unlike


def _belongs(cell: str, column: list[str]) -> bool | None:
    """Whether a cell is of the kind of a column's cells. None if they are free text, among which anything goes."""
    if cell in column:
        return True
    if 2 * sum(map(is_number, column)) >= len(column):
        return is_number(cell)
    if 2 * sum(map(is_mutation_list, column)) >= len(column):
        return is_mutation_list(cell)
    same_length = [other for other in column if len(other) == len(cell)]
    shared = sum(any(other[place] == letter for other in same_length) for place, letter in enumerate(cell))
    if 2 * shared >= len(cell) and 2 * len(same_length) >= len(column):
        return True
    has_pattern = 2 * len(set(column)) <= len(column) + 1 or len(set(map(len, column))) == 1
    return False if has_pattern else None


def _resembles_data(rows: Rows, number: int) -> bool:
    like, unlike = _compare(rows, number)
    return len(like) > len(unlike)


def _are_words(row: list[str]) -> bool:
    return len(set(row)) == len(row) > 1 and not any(map(is_number, row))


def _numbers_its_columns(row: list[str]) -> bool:
    """Whether the row counts 0,1,2,... as pandas does, or counts its sites before a word, as in 39,40,41,fitness."""
    cells = row if row[0] else row[1:]
    counted = cells if is_number(cells[-1]) else cells[:-1]
    if len(counted) < 3 or not counted[0].isdecimal():
        return False
    first = 0 if counted is cells else int(counted[0])
    return counted == [str(first + place) for place in range(len(counted))]


def _numbered_header(rows: Rows, number: int) -> int:
    """The line of a row that numbers its columns, unless that row could as well be data."""
    row, below = rows[number], [cells for other, cells in rows.items() if other > number]
    labels_of_its_inputs = [read_number(cells[-1]) for cells in below if cells[:-1] == row[:-1]]
    if read_number(row[-1]) in labels_of_its_inputs:  # both readings give the same table
        return 0
    inputs_occur = all(_occurs(cell, place, below) for place, cell in enumerate(row[:-1]))
    has_other_style = any(cells[-1].endswith((".0", ",0")) for cells in below)
    if is_number(row[-1]) and inputs_occur and not labels_of_its_inputs and not has_other_style:
        raise _header_or_data(number, f"'{clipped(','.join(row))}' is how pandas numbers columns")
    return number


def _occurs(cell: str, place: int, rows: list[list[str]]) -> bool:
    return any(place < len(row) and row[place] == cell for row in rows)


def _header_comment(rows: Rows, comments: dict[int, str], width: int) -> int:
    """The line of the comment above the data, if it names each column as `numpy.savetxt` writes it; or else 0."""
    line = max((number for number in comments if number < min(rows) and "#" in comments[number]), default=0)
    words = _comment_words(comments[line]) if line else []
    if len(words) != width or not _are_words(words):
        return 0
    usual = [bool(_USUAL_HEADING.fullmatch(word)) for word in words[:-1]]
    # Between spaces, a usual heading among other words may be part of a sentence, such as "x0 xor x1".
    if words == comments[line].strip('#",; ').split() and any(usual) and not all(usual):
        raise ask(
            f"line {line}, '{clipped(comments[line])}', may be a header or a remark.",
            [("it is a remark", {"header": 0}), ("it is the header", {"header": line})],
        )
    return line


def _comment_words(comment: str) -> list[str]:
    text = comment.strip('#",; ')
    words = [word.strip(' "') for word in re.split(r"[\t;,|]", text)]
    return words if len(words) > 1 else text.split()


def _header_or_data(line: int, reason: str) -> Question:
    readings = [("it is data", {"header": 0}), ("it is the header", {"header": line})]
    return ask(f"row {line} may be the header or data: {reason}.", readings)
