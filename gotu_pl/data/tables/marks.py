"""The marks of a split: words such as train and test, or bits under a heading such as is_test."""

import re
import unicodedata
from enum import IntEnum

from gotu_pl.data.tables.numerals import MISSING, PAIRS


class Part(IntEnum):
    """The part of a split that a row is marked for."""

    TRAIN = 0
    TEST = 1
    VALIDATION = 2
    NEITHER = 3


_WORDS = {
    **dict.fromkeys(("train", "training"), Part.TRAIN),
    **dict.fromkeys(("test", "testing", "holdout", "heldout", "held"), Part.TEST),
    **dict.fromkeys(("validation", "valid", "val", "dev", "eval", "evaluation"), Part.VALIDATION),
}
_FLAG_HEADING = re.compile(r"(?:i[sn][\W_]?)?(train|test|h[eo]ld[\W_]?out)(?:ing)?(?:[\W_]set)?")


def parts_marked(heading: str, cells: list[str]) -> list[Part | None]:
    """The part that each of a column's distinct cells stands for. None is for a cell that is no mark."""
    flag = _FLAG_HEADING.fullmatch(heading.lower())
    filled = {cell for cell in cells if cell not in MISSING}
    pair = next((pair for pair in PAIRS if filled <= set(pair)), None)
    if not flag or not pair:
        return [Part.NEITHER if cell in MISSING else _WORDS.get(_first_word(cell)) for cell in cells]
    if_false, if_true = (Part.TEST, Part.TRAIN) if flag[1] == "train" else (Part.TRAIN, Part.TEST)
    # A flag that is never written as false is false where it is blank.
    if_blank = Part.NEITHER if pair[0] in filled else if_false
    return [{pair[0]: if_false, pair[1]: if_true}.get(cell, if_blank) for cell in cells]


def _first_word(cell: str) -> str:
    """The word 'test' of 'Test set' or 'test_2'."""
    return re.split(r"[\W\d_]", unicodedata.normalize("NFKC", cell).lower())[0]
