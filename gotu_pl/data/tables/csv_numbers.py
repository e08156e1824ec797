"""Numbers as they stand in a CSV file: with a decimal point or a decimal comma, or as true and false."""

import math
import re

import pandas

from gotu_pl.errors import InputError

TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
# By decimal mark, the whole part of a number whose thousands are set apart.
_THOUSANDS = {
    mark: re.compile(rf"^[+-]?[1-9]\d{{0,2}}([{other}\s']\d{{3}})+(?=$|[{mark}])") for mark, other in (".,", ",.")
}


def read_number(cell: str, mark: str | None = None) -> float:
    """The cell's value with this decimal mark, or else with the one that it has. NaN if it is not a number."""
    mark = mark or ("," if "," in cell else ".")
    cell = _THOUSANDS[mark].sub(lambda whole: re.sub(r"[.,\s']", "", whole[0]), cell)
    try:
        return math.nan if "_" in cell or (mark == "," and "." in cell) else float(cell.replace(mark, "."))
    except ValueError:
        return TRUTHS.get(cell.lower(), math.nan)


def read_column(cells: pandas.Series, semicolons: bool) -> pandas.Series:
    """A column's values. Refuses both decimal marks in it, or a cell such as 1,234 that could mean two things."""
    text, point = "".join(cells), cells.apply(read_number, mark=".")
    if not semicolons and "," not in text:
        return point
    comma = cells.apply(read_number, mark=",")
    # For each mark, the first cell that only it can read.
    sure = comma.isna()[point.isna() != comma.isna()].drop_duplicates()
    if len(sure) == 2:
        both = " and ".join(f"row {line} has '{cells[line]}'" for line in sure.index)
        raise InputError(f"{both}. Use one decimal mark throughout.")
    # Semicolons are what spreadsheets write where the comma is the decimal mark.
    for line, cell in cells[((point - comma).abs() > 0) & sure.empty & (not semicolons or "." in text)].items():
        raise InputError(
            f"row {line} has '{cell}', whose mark may set off thousands or decimals. For thousands, remove the mark; "
            "for decimals, add a 0 at the end."
        )
    return point if sure.any() else comma
