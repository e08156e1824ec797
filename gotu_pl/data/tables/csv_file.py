"""Where the header and the rows are in a CSV file, however a spreadsheet or a person has saved it."""

import csv
import io
import re
import warnings
from collections import Counter
from itertools import islice, takewhile, zip_longest
from pathlib import Path
from statistics import mode, multimode
from tempfile import TemporaryDirectory

import pandas
from pandas.errors import DtypeWarning, ParserError

from gotu_pl.data.tables.csv_numbers import read_number
from gotu_pl.errors import InputError

VARIABLE = re.compile(r"x_?\d+", re.IGNORECASE)
LABEL = re.compile(r"label|target", re.IGNORECASE)
_USUAL_NAME = re.compile(f"{VARIABLE.pattern}|{LABEL.pattern}|y|f", re.IGNORECASE)
_BIT = re.compile(r"[+-]?[01]([.,]0*)?(e[+-]?0+)?|true|false", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?[.,]*\d[\d.,]*(e[+-]?\d+)?|true|false", re.IGNORECASE)
# A comment, but not a spreadsheet's #DIV/0! or ####; or a Markdown fence.
_REMARK = rb'(?m)\n(?=\D)[ "]*+(#(?![A-Z][A-Z/0]*[!?]|N/A|NV\b|#*[;,|]-?\w)|```%b).*'
# A line that is drawn under the header; and a row that shows + and - to be bits, so that no such line is looked for.
_RULE, _SIGNS = rb'|(?:[\t;,| "]*+[-=:+]){3,}+[\t;,| "]*$', rb'(?m)(^|[\t;,| "])\+(?![\w. ])(?!.*[-=]{2})'
_PLAIN = re.compile(r"[\w.,+-]*[\w.+-]")
_LINES_SURVEYED = 200
Rows = dict[int, list[str]]


def read_csv(text: bytes) -> pandas.DataFrame:
    """The cells of UTF-8 text by line and heading ('' if it has none). The first lines show pandas how to read it."""
    ends = b"\n" + text[: 2**14] + b"\n" + text[-(2**14) :]
    remarks = re.compile(_REMARK % (b"" if re.search(_SIGNS, ends) else _RULE))
    content = remarks.sub(b"\n", b"\n" + text)[1:] if b"#" in text or remarks.search(ends) else text
    filled = ((at, line.decode()) for at, line in enumerate(io.BytesIO(content), 1) if line.strip(b'\t\n ",;|'))
    lines = dict(islice(filled, _LINES_SURVEYED))
    delimiter = max("\t;,| ", key=lambda each: sorted((_parted(line, each) for line in lines.values()), reverse=True))
    try:
        reader, numbers = csv.reader(lines.values(), delimiter=delimiter, skipinitialspace=True), list(lines)
        records = dict((numbers[reader.line_num - 1], [cell.strip() for cell in row]) for row in reader)  # noqa: C402
        above, header = _header({line: _trimmed(row) for line, row in records.items() if any(row)}, text)
        rows = [_trimmed(row) for line, row in records.items() if line > above and any(row)]
        # R's write.table gives the rows' names no heading. Between commas, the cell more may be from a decimal comma.
        if delimiter != "," and len({row[0] for row in rows if len(row) == len(header) + 1}) == len(rows) > 2:
            header = ["", *header]
        columns = list(zip_longest(header, *(row for line, row in records.items() if line > above), fillvalue=""))
        # Left to pandas, 011 would be eleven, and the 1.500 beside a semicolon one and a half.
        texts = [at for at, (_, *cells) in enumerate(columns) if delimiter == ";" or _are_strings(cells)]
        *titles, heading = b"", *islice(io.BytesIO(content), above)
        start = sum(map(len, titles)) + len(heading)
        if any(header) and content.find(heading[:1], start) > 0:  # files that were joined repeat their header
            content = content[:start] + (b"\n" + content[start:]).replace(b"\n" + heading, b"\n\n")[1:]
        # pandas shares a file on disk out among the cores, but not one in memory.
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore", category=DtypeWarning):
            Path(folder, "rows").write_bytes(memoryview(content)[start:])
            cells = pandas.read_csv(
                Path(folder, "rows"),
                sep=r"\s+" if delimiter == " " else delimiter,
                names=range(len(columns)),
                dtype=dict.fromkeys(texts, object),
                skip_blank_lines=False,
                skipinitialspace=content.find(b" ", start) >= 0,  # it slows pandas
                keep_default_na=False,
                na_values=[""],
            )
    except (csv.Error, ParserError) as error:
        cause = re.sub(
            r"line (\d+)", lambda line: f"row {int(line[1]) + above}", str(error).split("error: ")[-1].strip()
        )
        raise InputError(f"{cause}. Is a quote left open, or one missing around a decimal comma?") from None
    cells.index += above + 1
    for line in cells.iloc[:, len(header) :].dropna(how="all").index:
        hint = " A number with a decimal comma needs quotes here." * (delimiter == ",")
        raise InputError(f"row {line} has {cells.loc[line].last_valid_index() + 1} cells, not {len(header)}.{hint}")
    cells = cells.iloc[:, : len(header)].set_axis(header, axis=1)
    cells.attrs["semicolons"] = delimiter == ";"
    return cells


def _parted(line: str, delimiter: str) -> tuple[bool, bool]:
    """Whether the delimiter parts the line into plain cells with a number among them; and into plain cells at all."""
    plain = [cell for each in line.split(delimiter) if _PLAIN.fullmatch(cell := each.strip(' "\n'))]
    return len(plain) > 1 and any(map(_NUMBER.fullmatch, plain)), len(plain) > 1


def _are_strings(cells: list[str]) -> bool:
    return 2 * sum(len(cell) > 1 and not cell.strip("01") for cell in cells) >= len(cells)


def _trimmed(row: list[str]) -> list[str]:
    return row[: max(place for place, cell in enumerate(row, 1) if cell)]


def _header(rows: Rows, text: bytes) -> tuple[int, list[str]]:
    """The last line above the data, and a heading for each column."""
    uses = Counter(each for row in set(map(tuple, rows.values())) for each in enumerate(row))
    letters = Counter(letter for at, cell in uses for letter in _letters(at, cell))
    numeric = {line: tuple(at for at, cell in enumerate(row) if _NUMBER.fullmatch(cell)) for line, row in rows.items()}
    usual = mode([places for places in reversed(numeric.values()) if places] or [()])

    def is_data(line: int) -> bool:
        """A row with a mistake must count, or it would be lost as a title."""
        row, places = rows[line], numeric[line]
        has_bits = any(map(_BIT.fullmatch, row)) and 2 * len(places) >= len(_filled(row)) and not _are_names(row)
        new = [cell for at, cell in enumerate(row) if cell and uses[at, cell] == 1]
        sites = len(row) > 2 and new == row[-1:] and all(len(cell) == 1 for cell in row[:-1])
        spelt = ([letters[letter] for letter in _letters(*each)] or [0] for each in enumerate(row))
        recurs = len(row) > 1 and (not new or sites or max(map(min, spelt)) > 1)
        return has_bits or recurs or (bool(places) and places == usual and not _are_names(row))

    start = next(filter(is_data, rows), None)
    if start is None:
        raise InputError("no row has bits and a label.")
    # Of widths that are equally common, the largest: the others lack a cell.
    width = max(multimode(len(row) for line, row in rows.items() if line >= start))
    # Above the last row that names each column are titles, numbers or not. Below it is data, however spoilt.
    opening = takewhile(lambda line: len(rows[line]) < width or not is_data(line), rows)
    naming = [line for line in opening if len(rows[line]) >= width and _are_names(rows[line])]
    above = max(naming or [line for line in rows if line < start], default=0)
    if len(header := rows.get(above, [])) >= width - 1 and len(_filled(header)) > 1:
        return above, header
    (line, first), *rest = body = [(line, row) for line, row in rows.items() if line > above]
    comments = [each.decode().strip('\n ",;') for each in islice(io.BytesIO(text), above, line - 1) if b"#" in each]
    if comments and (header := _commented_header(comments[-1], [row for _, row in body])):
        return above, header
    return (line, first) if _is_pandas_header(line, first, [row for _, row in rest]) else (above, [""] * width)


def _letters(column: int, cell: str) -> list[tuple[int, int, int, str]]:
    """What a string such as AKLV shares with others in its column, and a heading does not."""
    return [(column, len(cell), *each) for each in enumerate(cell)] if cell[1:].isalpha() else []


def _commented_header(comment: str, rows: list[list[str]]) -> list[str]:
    """The names in the comment above the data, where numpy.savetxt writes them; none if it is a remark."""
    marked = [name.strip(' "') for name in re.split(r"[\t;,|]", comment.lstrip("# "))]
    names = marked if len(marked) > 1 else marked[0].split()
    if not (len(names) == len(rows[0]) and all(names + rows[0]) and _are_names(names)):
        return []
    if names is marked or all(map(_USUAL_NAME.fullmatch, names)) or all(map(VARIABLE.fullmatch, names[:-1])):
        return names
    # Other words may be a sentence. That matters if they would move the label from a column that could hold bits.
    moves_label = any(map(LABEL.fullmatch, names[:-1])) or all(map(VARIABLE.fullmatch, names[1:]))
    if moves_label and all(_BIT.fullmatch(row[-1]) for row in rows):
        raise InputError(f"the row '{comment}' may be a header or a remark. Remove the # or the whole row.")
    return [] if any(map(_USUAL_NAME.fullmatch, names)) else names


def _is_pandas_header(line: int, first: list[str], rest: list[list[str]]) -> bool:
    """Whether the first row is the 0,1,2 by which pandas calls three columns, and not two bits with the label 2."""
    others = [_filled(row) for row in rest]
    points = [[read_number(cell) for cell in row] for row in others]
    if _filled(first) != ["0", "1", "2"] or not rest or [0, 1, 2] in points:  # the last gives one function either way
        return False
    # With an index, a second label for the input, or numbers spelled another way, it cannot be one of the rows.
    does_not_fit = any(len(point) > 3 or point[:-1] == [0, 1] for point in points)
    if does_not_fit or any(row[-1].endswith((".0", ",0")) or not {*row[:-1]} <= {"0", "1"} for row in others):
        return True
    raise InputError(f"row {line}, '0,1,2', may be the header that pandas writes or data. Write one such as x0,x1,y.")


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in row if cell]


def _are_names(row: list[str]) -> bool:
    """Whether these are distinct words, or numbered columns: four or more from 0, as pandas has them, or from 1."""
    cells = _filled(row)
    are_words = len(set(cells)) == len(cells) > 1 and not any(map(_NUMBER.fullmatch, cells))
    return are_words or (
        len(cells) > 3 and (cells[:3] == list("012") or (cells[:3] == list("123") and cells[-1].isalpha()))
    )
