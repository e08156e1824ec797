"""Text with a delimiter between its cells, such as CSV. A survey of the first lines shows pandas how to read it."""

import csv
import io
import re
import warnings
from collections.abc import Sequence
from itertools import islice, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas
from pandas.errors import DtypeWarning, ParserError

from gotu_pl.data.tables.header import Header, Rows, find_header, without_blank_end
from gotu_pl.data.tables.mutations import is_mutation_list
from gotu_pl.data.tables.numerals import is_number
from gotu_pl.data.tables.question import ask
from gotu_pl.errors import InputError

# Any run of spaces, as between aligned columns.
SPACES = "spaces"
# Where several would do, the first is taken, since cells often hold commas and spaces but hardly ever tabs.
_DELIMITERS = ("\t", ";", ",", "|", SPACES)
_LINES_SURVEYED = 200
_LONG_CELL = 50
_COMMENT = re.compile(
    rb"""\n [ "]* \#
    (?! [A-Z][A-Z/0]*[!?] | N/A | NV\b )  # but not a spreadsheet's error, such as #DIV/0!
    (?! \#* [;,|] -?\w )                  # and not a first cell that is just # or ####
    .*""",
    re.VERBOSE,
)
_DRAWN_LINE = re.compile(
    rb"""\n (?: (?: [\t;,| "]*+ [-=:`] ){3,}+ [\t;,| "]*  # a rule of dashes, or a Markdown fence
              | [+|] [-=]{2} [-=+|]* )                    # a border such as +---+---+
    (?=\n)""",
    re.VERBOSE,
)


def with_line_ends(text: str) -> bytes:
    """The text in UTF-8, with a newline before and after each line. Line n then follows the nth newline."""
    ending = "" if text.endswith("\n") else "\n"
    text = f"\n{text}{ending}"
    return text.encode()


def read_delimited(
    original: bytes, header: int | None, delimiter: str | None, expected: Sequence[str]
) -> tuple[pandas.DataFrame, str]:
    """The cells by line number and heading, and the delimiter.

    Args:
        original: The file's text, from `with_line_ends`.
        header: The number of the line that has the headings, or 0 if none has. None looks for it.
        delimiter: One character, or `SPACES`. None looks for it, and refuses a file in which it may hide a row's cells.
        expected: Headings that show which row is the header.
    """
    content = _COMMENT.sub(b"\n", original) if b"#" in original else original
    lines = _first_lines(content)
    if 2 * sum(any(map(str.isalnum, line)) for line in lines.values()) > len(lines) + 1:  # not a table of + and -
        content = _DRAWN_LINE.sub(b"\n", content)
        lines = _first_lines(content)
    if not lines:
        raise InputError("the file has no rows.")
    try:
        chosen = delimiter or _find_delimiter(lines)
        rows = _split(lines, chosen)
        comments = {number: line for number, line in _first_lines(original).items() if number not in lines}
        found = find_header(rows, comments, header, expected, may_name_rows=chosen != ",")
        body = _body(content, found)
        frame = _parse(body, chosen, found, [row for number, row in rows.items() if number > found.lines_above])
    except csv.Error as error:
        raise InputError(f"{error}. Is a quote left open?") from None
    if delimiter is None:
        _check_quotes(frame, body, chosen)
        if chosen == SPACES:
            _check_spaces(frame)
    return frame, chosen


def _first_lines(content: bytes) -> dict[int, str]:
    """The first lines that have more than delimiters, by their number."""
    filled = ((number, line) for number, line in enumerate(io.BytesIO(content)) if line.strip(b'\t\n ",;|'))
    return {number: line.decode().rstrip("\n") for number, line in islice(filled, _LINES_SURVEYED)}


def _split(lines: dict[int, str], delimiter: str) -> Rows:
    """The cells of each row, by the number of its last line."""
    texts = [line.strip() for line in lines.values()] if delimiter == SPACES else lines.values()
    reader = csv.reader(texts, delimiter=" " if delimiter == SPACES else delimiter, skipinitialspace=delimiter != " ")
    numbers, rows = list(lines), {}
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            rows[numbers[reader.line_num - 1]] = cells
    return rows


def _find_delimiter(lines: dict[int, str]) -> str:
    """The first delimiter that sets a number apart in the most rows; in a table of words, that parts the most rows."""
    later_lines = dict(list(lines.items())[len(lines) // 2 :])  # those above may be titles
    if all(map(is_mutation_list, later_lines.values())):  # one column, whose commas are within its cells
        return "\t"

    def fit(delimiter: str) -> tuple[bool, bool]:
        rows = _split(later_lines, delimiter).values()
        parted = [row for row in rows if len(row) > 1]
        with_number = [row for row in parted if any(map(is_number, row))]
        return 2 * len(with_number) > len(rows), 2 * len(parted) > len(rows)

    delimiter = max(_DELIMITERS, key=fit)
    # Between single spaces, two in a row have a blank cell between them.
    if delimiter == SPACES and len({len(row) for row in _split(lines, " ").values()}) == 1:
        is_aligned = len({len(row) for row in _split(lines, SPACES).values()}) == 1
        return SPACES if is_aligned else " "
    return delimiter


def _body(content: bytes, header: Header) -> bytes:
    """The lines below the header. Files that were joined repeat their header, and those lines are emptied."""
    *above, body = content.split(b"\n", header.lines_above + 1)
    if any(header.headings) and above[-1] and above[-1] in body:
        return (b"\n" + body).replace(b"\n" + above[-1] + b"\n", b"\n\n")[1:]
    return body


def _parse(body: bytes, delimiter: str, header: Header, surveyed: list[list[str]]) -> pandas.DataFrame:
    """All rows, read by pandas. Refuses one that has more cells than there are headings."""
    if not surveyed:
        raise InputError("no row follows the header.")
    width = len(header.headings)
    columns = [cells for _, *cells in zip_longest(header.headings, *surveyed, fillvalue="")]
    try:
        # pandas shares a file on disk out among the cores, but not one in memory.
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore", category=DtypeWarning):
            (file := Path(folder, "rows")).write_bytes(body)
            frame = pandas.read_csv(
                file,
                sep=r"\s+" if delimiter == SPACES else delimiter,
                names=range(len(columns)),
                dtype=_text_types(columns, delimiter),
                skip_blank_lines=False,
                skipinitialspace=delimiter != " " and b" " in body,  # it slows pandas
                keep_default_na=False,
                na_values=[""],
            )
    except ParserError as error:
        cause = str(error).split("error: ")[-1].strip()
        cause = re.sub(r"line (\d+)", lambda line: f"row {int(line[1]) + header.lines_above}", cause)
        raise InputError(f"{cause}. Is a quote left open, or one missing around a cell with a comma?") from None
    frame.index += header.lines_above + 1
    too_long = frame.iloc[:, width:].dropna(how="all").index
    if len(too_long):
        count = frame.loc[too_long[0]].last_valid_index() + 1
        hint = " A cell with a comma, such as a decimal one, needs quotes here." if delimiter == "," else ""
        raise InputError(f"row {too_long[0]} has {count} cells, not {width}.{hint}")
    frame = frame.iloc[:, :width] if len(columns) > width else frame
    return frame.set_axis(header.headings, axis=1)


def _text_types(columns: list[list[str]], delimiter: str) -> dict[int, Any]:
    """The columns that pandas must leave as text: it would read 011 as eleven, and 1.500;... as one and a half."""
    types: dict[int, Any] = {}
    for place, cells in enumerate(columns):
        digit_strings = [cell for cell in cells if re.fullmatch(r"[01]{2,}|0\d+", cell)]
        if all(len(cell) <= 1 for cell in cells) and any(map(str.isalpha, cells)):
            types[place] = "category"  # a byte for each letter
        elif delimiter == ";" or digit_strings:
            types[place] = object
        elif max(map(len, cells)) > _LONG_CELL:
            types[place] = object  # pandas' own type for text would copy each sequence several times
    return types


def _check_quotes(frame: pandas.DataFrame, body: bytes, delimiter: str) -> None:
    """Refuse a quoted cell that seems to have swallowed rows: a line within it has a delimiter for each column."""
    if b'"' not in body or len(frame) >= body.count(b"\n"):
        return
    character = " " if delimiter == SPACES else delimiter
    for _, cells in frame.select_dtypes(exclude="number").items():
        for row, cell in cells[cells.astype(str).str.contains("\n", na=False)].items():
            if cell.partition("\n")[2].count(character) >= len(without_blank_end(list(frame))) - 1:
                lines = cell.count("\n")
                raise ask(
                    f"a quote in row {row} is closed only {lines} lines later. Remove it, or rows are lost.",
                    [("those lines are all one cell", {"delimiter": delimiter})],
                )


def _check_spaces(frame: pandas.DataFrame) -> None:
    """Refuse a row with too few cells, since spaces do not show which of them is blank."""
    short = frame.index[frame.iloc[:, -1].isna() & frame.iloc[:, 0].notna()]
    if len(short):
        raise ask(
            f"row {short[0]} has fewer than {frame.shape[1]} cells, and spaces do not show which is blank.",
            [
                ("the blank cells are at the rows' ends", {"delimiter": SPACES}),
                ("exactly one space follows each cell, even a blank one", {"delimiter": " "}),
            ],
        )
