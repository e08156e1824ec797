"""Numbers as they stand in a CSV file: with a decimal point or a decimal comma, or as true and false."""

import math
import re
from collections.abc import Sequence

from gotu_pl.errors import InputError

TRUTHS = {"true": 1.0, "false": 0.0}

_NOT_A_DIGIT = re.compile(r"[^\d+-]")
# By decimal mark, the whole part of a number whose thousands are set apart.
_THOUSANDS = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other}\s']\d{{3}})+(?=$|[{mark}])") for mark, other in (".,", ",.")
}


def read_number(cell: str, mark: str) -> float:
    """The cell's value, if it is a number with this decimal mark; otherwise NaN."""
    if whole := _THOUSANDS[mark].match(cell):
        cell = _NOT_A_DIGIT.sub("", whole[0]) + cell[whole.end() :]
    if "_" in cell or (mark == "," and "." in cell):
        return math.nan
    try:
        return float(cell.replace(mark, "."))
    except ValueError:
        return TRUTHS.get(cell.lower(), math.nan)


def decimal_mark(cells: Sequence[str], lines: Sequence[int], delimiter: str) -> str:
    """The decimal mark of a column. Refuses one that has both, or a cell such as 1,234 that could mean two things."""
    if delimiter != ";" and not any("," in cell for cell in cells):
        return "."
    sure: dict[str, str] = {}
    doubtful: list[str] = []
    for cell, line in zip(cells, lines, strict=True):
        values = {mark: value for mark in ".," if not math.isnan(value := read_number(cell, mark))}
        if len(values) == 1:
            sure.setdefault(next(iter(values)), f"row {line} has '{cell}'")
        elif len(set(values.values())) == 2:
            doubtful.append(f"row {line} has '{cell}'")
    if len(sure) == 2:
        raise InputError(f"{' and '.join(sure.values())}. Use one decimal mark throughout.")
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    if doubtful and not sure and (delimiter != ";" or any("." in cell for cell in cells)):
        raise InputError(
            f"{doubtful[0]}, whose mark may set off thousands or decimals. For thousands, remove the mark; for "
            "decimals, add a 0 at the end."
        )
    return next(iter(sure), ",")
