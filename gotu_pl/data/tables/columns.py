"""A table's columns, and the kind of cells that each holds. `roles.py` gives them their roles by these kinds."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray

from gotu_pl.data.tables.marks import Part, parts_marked
from gotu_pl.data.tables.mutations import AMINO_ACIDS, is_mutation_list
from gotu_pl.data.tables.numerals import MISSING, PAIRS, TRUTHS, is_number, read_number
from gotu_pl.errors import InputError, did_you_mean

Codes = NDArray[np.integer]

_VARIABLE = re.compile(r"x_?\d+", re.IGNORECASE)
# A heading that ends in one of these words, or in its plural, is about the record and not about the variant.
_NAMES = ("id", "index", "name", "sample", "accession")
_BOOKKEEPING = (
    *_NAMES,
    "barcode",
    "count",
    "read",
    "mutation",
    "rep",
    "replicate",
    "batch",
    "note",
    "remark",
    "comment",
)
_MOST_LEVELS = 32
_CELLS_SAMPLED = 500


class Kind(Enum):
    """What a column holds, as far as its own cells and heading show."""

    EMPTY = auto()
    MARKS = auto()  # train and test
    MUTATIONS = auto()  # A1G:K2R
    SEQUENCES = auto()  # AKLV or 01101
    SITE = auto()  # two values, or a letter of a protein or of DNA in each cell
    LEVELS = auto()  # a few values that recur: a site, or a condition of the experiment
    OTHER = auto()  # measurements or free text


class Column:
    """One column, kept as its distinct cells and each row's place among them.

    Attributes:
        heading: Its heading, or '' if it has none.
        number: Its number from 1 in the file.
        rows: What messages call each row.
        distinct: The distinct cells: numbers, with NaN for a blank; or else stripped text, with '' for a blank.
        codes: For each row, the place of its cell in `distinct`.
    """

    def __init__(self, cells: pandas.Series, heading: str, number: int) -> None:
        self.heading, self.number, self.rows = heading, number, cells.index
        self.is_text = cells.dtype.kind not in "iuf"
        codes, distinct = _factorize(cells)
        if self.is_text:
            texts = pandas.Series(distinct, dtype=object).to_numpy(na_value="")
            texts = np.array([unicodedata.normalize("NFC", str(cell).strip()) for cell in texts], object)
            merged, self.distinct = pandas.factorize(texts)
            codes = merged[codes]
        else:
            self.distinct = pandas.Series(distinct).to_numpy(float, na_value=np.nan)
        self.codes: Codes = codes.astype(np.min_scalar_type(len(self.distinct)))

    def __str__(self) -> str:
        return f"'{self.heading}'" if self.heading else str(self.number)

    def text(self, code: int) -> str:
        """One of the distinct cells as text."""
        cell = self.distinct[code]
        return cell if self.is_text else "" if np.isnan(cell) else f"{cell + 0:.15g}"

    @cached_property
    def texts(self) -> list[str]:
        """The distinct cells as text."""
        return [self.text(code) for code in range(len(self.distinct))]

    def first_row(self, code: int) -> int:
        """The first row that has one of the distinct cells."""
        return self.rows[np.argmax(self.codes == code)]

    @cached_property
    def letters(self) -> list[str]:
        """Each distinct cell as the letter of a site. Numbers are spelt one way, so 1.0 and +1 are the letter 1."""
        filled = [text for text in self.texts if text not in MISSING]
        are_bits = all(read_number(text) in (-1, 0, 1) for text in filled)
        return [
            f"{read_number(text) + 0:.15g}" if _is_numeral(text) and (are_bits or text.lower() not in TRUTHS) else text
            for text in self.texts
        ]

    @cached_property
    def counts(self) -> pandas.Series:
        """How many rows have each letter, the commonest first. Missing values are not counted."""
        counts = pandas.Series(np.bincount(self.codes), self.letters).groupby(level=0, sort=False).sum()
        return counts.drop(list(MISSING), errors="ignore").sort_values(ascending=False, kind="stable")

    @cached_property
    def _sample(self) -> list[str]:
        """The filled cells of rows from all over the table."""
        codes = self.codes[:: max(1, len(self.codes) // _CELLS_SAMPLED) | 1]
        texts = [self.text(code) for code in codes.tolist()]
        filled = [text for text in texts if text not in MISSING]
        return filled or [text for code in range(len(self.distinct))[:20] if (text := self.text(code)) not in MISSING]

    def _mostly(self, test: Callable[[str], object]) -> bool:
        passes = {text: bool(test(text)) for text in set(self._sample)}
        return 2 * sum(passes[text] for text in self._sample) > len(self._sample)

    @cached_property
    def kind(self) -> Kind:
        """What the column holds. Most cells decide, so that a column with a mistake is refused rather than left out."""
        if not self._sample:
            return Kind.SITE if self.is_variable or not self.heading else Kind.EMPTY
        if self._holds_marks():
            return Kind.MARKS
        if self.is_text and self._mostly(is_mutation_list) and any(map(str.isdigit, "".join(self._sample))):
            return Kind.MUTATIONS
        if self._holds_sequences():
            return Kind.SEQUENCES
        if self.is_variable:
            return Kind.SITE
        if len(self.distinct) > 2 * _MOST_LEVELS:
            return Kind.OTHER
        if self._holds_a_site():
            return Kind.SITE
        are_few = 2 * len(self.counts) <= len(self.codes) and len(self.counts) <= _MOST_LEVELS
        return Kind.LEVELS if are_few and len(self.distinct) > 1 else Kind.OTHER

    @cached_property
    def parts(self) -> list[Part | None]:
        """Each distinct cell as the mark of a split, or None if it is no such mark."""
        return parts_marked(self.heading, self.letters)

    def _holds_marks(self) -> bool:
        if len(self.distinct) >= _MOST_LEVELS:
            return False
        parts = set(self.parts) - {Part.NEITHER}
        if len(parts - {None}) > 1:
            return True
        # Beside another word, test is a level, as in control and test.
        return not self.is_bookkeeping and (Part.TRAIN in parts or parts == {Part.TEST})

    def _holds_sequences(self) -> bool:
        cells = set(self._sample)
        if len(cells) <= 2:
            return False
        if all(re.fullmatch("[01]+", cell) for cell in cells):  # of unequal lengths, if the leading zeros are lost
            return True
        length = pandas.Series(list(map(len, self._sample))).mode()[0]
        if length < 2 or (self.is_numeric and not self._mostly(re.compile(f"[01]{{{length}}}").fullmatch)):
            return False
        if self._mostly(re.compile(r"[A-Z*.-]{8,}|[01]{2,}").fullmatch):  # of unequal lengths, if they are not aligned
            return True
        usual = [cell for cell in cells if len(cell) == length]
        if 4 * len(usual) < 3 * len(cells) or any(re.search(r"[\s,]", cell) for cell in usual):
            return False
        has_two_letters_a_place = all(len(set(place)) <= 2 for place in zip(*usual, strict=True))
        return has_two_letters_a_place or self._mostly(re.compile(r"[A-Z*.-]+|[acgtun.-]+|[a-z*.-]{8,}").fullmatch)

    def _holds_a_site(self) -> bool:
        counts, rows = self.counts, len(self.codes)
        letters = set(counts.index)
        if 2 * counts.sum() < rows:  # a flag that is mostly blank
            return False
        if any(letters <= set(pair) for pair in (PAIRS[:2] if self.is_bookkeeping else PAIRS)):
            return True
        if self.is_bookkeeping or len(letters) < 2:
            return False
        if self._mostly(is_residue) and (counts.iloc[0] > 1 or not counts.index[0].islower()):  # not rows a, b, c, ...
            return True
        if len(letters) == 2:
            return bool(counts.iloc[0] > 1) or self._mostly(lambda text: read_number(text) in (-1, 0, 1))
        are_mostly_two_words = not self.is_numeric and counts.iloc[1] > rows - counts.iloc[:2].sum()
        return bool(are_mostly_two_words) or self._mostly(lambda text: read_number(text) in (-1, 0, 1))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most of the filled cells are numbers."""
        return self._mostly(is_number)

    @property
    def is_variable(self) -> bool:
        """Whether the heading is that of a variable, such as x3."""
        return bool(_VARIABLE.fullmatch(self.heading))

    @property
    def is_bookkeeping(self) -> bool:
        """Whether the heading is that of a name, a count or a remark, such as sample_id, n_reads or Notes."""
        is_count = re.match(r"(n|num)[\W_]", self.heading.lower())
        is_row_number = re.fullmatch(r"n|no\.?|nr\.?|#|unnamed: \d+", self.heading.lower())
        return bool(is_count or is_row_number) or self.heading_ends_in(*_BOOKKEEPING)

    def heading_ends_in(self, *words: str) -> bool:
        """Whether the heading's last word is one of these, or its plural."""
        return re.split(r"[\W_]+", self.heading.lower())[-1].removesuffix("s") in words

    @property
    def has_fractions(self) -> bool:
        """Whether some cells are numbers that are not whole, as those of a count or a name never are."""
        return any(read_number(text) % 1 > 0 for text in self._sample)

    @property
    def may_be_condition(self) -> bool:
        """Whether rows that differ here may be different experiments, rather than replicates.

        A name that many rows share, as under ligand_name, may be a condition's. One that each row has to itself is not.
        """
        is_shared_name = self.heading_ends_in(*_NAMES) and 2 * len(self.distinct) <= len(self.codes)
        return self.kind is Kind.MUTATIONS or is_shared_name or not (self.is_bookkeeping or self.kind is Kind.EMPTY)

    @property
    def series(self) -> str | None:
        """What a numbered heading shares with the others of its series: 'pos' for pos3."""
        stem = self.heading.rstrip("0123456789")
        return stem if stem != self.heading else None


def _factorize(cells: pandas.Series) -> tuple[Codes, Any]:
    """`pandas.factorize`, with a blank as one of the values, and quicker for a few small whole numbers."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i" and -128 <= cells.min() <= cells.max() < 128:
        small = cells.to_numpy().astype(np.int8)
        early_values = pandas.unique(small[:1000])
        places = np.full(256, -1, np.int16)
        places[early_values.view(np.uint8)] = range(len(early_values))
        if (codes := places.take(small.view(np.uint8))).min() >= 0:
            return codes, early_values
    try:
        # Given a Series of Python's strings, pandas would copy them all.
        return pandas.factorize(cells.to_numpy() if cells.dtype == object else cells, use_na_sentinel=False)
    except TypeError:  # cells such as lists cannot be hashed
        return pandas.factorize(cells.map(str))


def _is_numeral(text: str) -> bool:
    """Whether a cell is a number. A leading zero, as in 01, shows a string of bits."""
    return is_number(text) and not re.fullmatch("0[01]+", text)


def is_residue(text: str) -> bool:
    """Whether a cell is a letter of a protein or of DNA, a stop or a gap."""
    return bool(re.fullmatch("[A-Za-z*-]", text)) or text in AMINO_ACIDS


def without_empty_rows(frame: pandas.DataFrame) -> pandas.DataFrame:
    """The rows that have a cell. Only those whose last cell is blank are looked at, which is far quicker."""
    may_be_empty = np.flatnonzero(frame.iloc[:, -1:].isna().all(axis=1))
    is_empty = np.zeros(len(frame), bool)
    is_empty[may_be_empty] = frame.iloc[may_be_empty].isna().all(axis=1)
    return frame[~is_empty] if is_empty.any() else frame


def columns_of(frame: pandas.DataFrame) -> list[Column]:
    """The columns, without empty rows, and without the margins and the index that have no heading."""
    frame = without_empty_rows(frame)
    if frame.empty:
        raise InputError("no row follows the header.")
    columns = [Column(cells, heading, number) for number, (heading, cells) in enumerate(frame.items(), 1)]
    has_header = any(column.heading for column in columns)

    def is_margin(column: Column) -> bool:
        is_blank = not column.heading and len(column.distinct) == 1 and column.text(0) in MISSING
        return is_blank and (has_header or column is columns[0])

    first, *others = [column for column in columns if not is_margin(column)] or columns
    if has_header and not first.heading:
        counts_two_rows = len(first.codes) == 2 and first.texts == ["0", "1"]
        if first.kind in (Kind.LEVELS, Kind.OTHER) or counts_two_rows or _counts_rows(first):
            return others
    return [first, *others]


def _counts_rows(column: Column) -> bool:
    return column.is_numeric and column.kind is Kind.SITE and not set(column.counts.index) <= {"-1", "0", "1"}


def named_columns(columns: list[Column], wanted: str | Sequence[str], option: str) -> list[Column]:
    """The columns that an option names: by heading, pattern (pos*), number from 1, or range (a..d, 2..5)."""
    headings = [column.heading for column in columns]
    if isinstance(wanted, str):
        wanted = [wanted] if wanted in headings else wanted.split(",")
    places = {str(place + 1): place for place in range(len(columns))}
    places |= {heading: place for place, heading in enumerate(headings) if heading}
    named = []
    for part in wanted:
        first, _, last = (end.strip() for end in part.partition(".."))
        ends = [first, last or first]
        if part and part in headings:
            matches = [column for column in columns if column.heading == part]
        elif all(end in places for end in ends):
            start, stop = sorted(places[end] for end in ends)
            matches = columns[start : stop + 1]
        else:
            matches = [column for column in columns if column.heading and fnmatchcase(column.heading, part.strip())]
            matches = matches or [column for column in columns if part and column.heading.lower() == part.lower()]
        if not matches:
            hint = did_you_mean(part, headings) if any(headings) else " The file has no header row, so count from 1."
            raise InputError(f"{option} names '{part}', and there is no such column.{hint}")
        named += matches
    return list(dict.fromkeys(named))


def option_naming(chosen: Iterable[Column], columns: list[Column]) -> str | list[str]:
    """The value of an option that names these columns, in the file's order and with ranges for runs of them."""
    headings = [column.heading for column in columns]
    names = [name if name and headings.count(name) == 1 else str(place) for place, name in enumerate(headings, 1)]
    wanted, runs = set(chosen), list[list[int]]()
    for place in (place for place, column in enumerate(columns) if column in wanted):
        if runs and runs[-1][-1] == place - 1:
            runs[-1].append(place)
        else:
            runs.append([place])
    parts = []
    for run in runs:
        is_range = len(run) > 3 and "." not in names[run[0]] + names[run[-1]]
        parts += [f"{names[run[0]]}..{names[run[-1]]}"] if is_range else [names[place] for place in run]
    return parts if len(parts) > 1 and any("," in part for part in parts) else ",".join(parts)


def row_groups(all_codes: Iterable[Codes], rows: int) -> Codes:
    """A number for each row, the same for rows that agree in all the codes. The numbers count from 0 as they appear."""
    groups, bound = np.zeros(rows, np.int64), 1
    for codes in all_codes:
        base = int(codes.max()) + 1
        if bound * base >= 2**63:
            groups, distinct = pandas.factorize(groups)
            bound = len(distinct)
            if bound == rows:
                return groups
        groups *= base
        groups += codes
        bound *= base
    return pandas.factorize(groups)[0]
