"""Numbers as a table writes them: with a decimal point or a decimal comma, or as true and false."""

import math
import re

import pandas

from gotu_pl.errors import InputError

TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
# Two letters that say which of them is false and which is true.
PAIRS = [("0", "1"), ("-1", "1"), ("F", "T"), ("f", "t"), ("N", "Y"), ("n", "y"), ("-", "+")]
# What programs write for a value that is missing.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "#NV", "NaN", "nan", "NULL", "null", "None", "<NA>")
# For each decimal mark, the whole part of a number whose thousands are set apart: 1,234 in 1,234.5.
_GROUPED_DIGITS = {
    ".": re.compile(r"^[+-]?[1-9]\d{0,2}([,\s']\d{3})+(?=$|\.)"),
    ",": re.compile(r"^[+-]?[1-9]\d{0,2}([.\s']\d{3})+(?=$|,)"),
}


def read_number(cell: str, mark: str | None = None) -> float:
    """The cell's value with this decimal mark, or else with the one that it has. NaN if it is not a number."""
    mark = mark or ("," if "," in cell else ".")
    cell = _GROUPED_DIGITS[mark].sub(lambda whole: re.sub(r"[.,\s']", "", whole[0]), cell)
    if "_" in cell or (mark == "," and "." in cell):  # Python would read 1_000
        return math.nan
    try:
        return float(cell.replace(mark, "."))
    except ValueError:
        return TRUTHS.get(cell.lower(), math.nan)


def is_number(cell: str) -> bool:
    """Whether the cell is a finite number with either decimal mark, or is true or false."""
    return math.isfinite(read_number(cell, ".")) or math.isfinite(read_number(cell, ","))


def read_numbers(cells: pandas.Series, has_semicolons: bool) -> pandas.Series:
    """A column's values. Refuses both decimal marks in it, or a cell such as 1,234 that could mean two things."""
    text = "".join(cells)
    with_point = cells.apply(read_number, mark=".")
    if not has_semicolons and "," not in text:
        return with_point
    with_comma = cells.apply(read_number, mark=",")
    needs_point = cells[with_point.notna() & with_comma.isna()]
    needs_comma = cells[with_comma.notna() & with_point.isna()]
    if len(needs_point) and len(needs_comma):
        first, second = sorted([needs_point.index[0], needs_comma.index[0]])
        raise InputError(
            f"row {first} has '{cells[first]}' and row {second} has '{cells[second]}'. Use one decimal mark throughout."
        )
    if len(needs_point):
        return with_point
    # Spreadsheets write semicolons where the comma is the decimal mark.
    comma_is_decimal = len(needs_comma) or (has_semicolons and "." not in text)
    doubtful = cells[(with_point - with_comma).abs() > 0]
    if len(doubtful) and not comma_is_decimal:
        raise InputError(
            f"row {doubtful.index[0]} has '{doubtful.iloc[0]}', whose mark may set off thousands or decimals. "
            "For thousands, remove the mark; for decimals, add a 0 at the end."
        )
    return with_comma
