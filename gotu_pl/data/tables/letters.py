"""Step 3: from the cells of an input column to letters at sites.

A column has one of three forms. It holds the letter of one site, a whole sequence, or a list of mutations.
"""

import re
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

import numpy as np
import pandas

from gotu_pl.data.tables import mutations
from gotu_pl.data.tables.columns import Codes, Column, Kind
from gotu_pl.data.tables.numerals import MISSING, PAIRS, is_number, read_number
from gotu_pl.errors import InputError, LimitError, clipped
from gotu_pl.theory import limits

Form = Literal["site", "sequence", "mutations"]
_NOT_AN_INPUT = " If that column is no input, name those that are with `inputs`, or the label's with `label`."


@dataclass
class Site:
    """One input variable.

    Attributes:
        position: Its place from 1 in a sequence, or its number in a list of mutations. None in a column of its own.
        letters: Its letters. In a list of mutations, the first is the wild type's.
        written: How the file writes each letter, such as TRUE for the letter 1, or Ala2Gly for G.
    """

    position: int | None
    letters: list[str]
    written: list[str]


@dataclass
class InputColumn:
    """How a column spells its sites.

    Attributes:
        heading: Its heading, or '' if it has none.
        number: Its number from 1 in the file.
        form: What each cell holds.
        sites: Its sites, in their order.
        example: A whole sequence, which has the letters that never change; or the longest list of mutations.
        wild_type_name: In a list of mutations, the cell that has none.
    """

    heading: str
    number: int
    form: Form
    sites: list[Site] = field(default_factory=list)
    example: str = ""
    wild_type_name: str = ""

    def __str__(self) -> str:
        return f"'{self.heading}'" if self.heading else str(self.number)

    def describe(self, site: Site) -> str:
        """What messages call one of its sites, after the word 'column'."""
        word = "letter" if self.form == "sequence" else "position"
        return str(self) if site.position is None else f"{self}, {word} {site.position}"


def read_letters(column: Column, form: Form | None = None) -> tuple[InputColumn, list[Codes]]:
    """A column's sites, and for each site the place of each row's letter among its letters.

    Args:
        column: The column.
        form: What its cells hold. None goes by the column's kind.
    """
    form = form or _form_of(column)
    spelling = InputColumn(column.heading, column.number, form)
    read = {"site": _read_site, "sequence": _read_sequences, "mutations": _read_mutations}[form]
    # Each distinct cell is read once.
    codes_of_cells = read(column, spelling)
    if len(spelling.sites) > limits.MAX_DIMENSION:
        count = len(spelling.sites)
        raise LimitError(f"column {column} has {count:,} sites that vary; the limit is {limits.MAX_DIMENSION}.")
    for site in spelling.sites:
        _check_case(spelling, site)
    are_distinct = len(column.distinct) == len(column.codes)
    return spelling, codes_of_cells if are_distinct else [codes.take(column.codes) for codes in codes_of_cells]


def _check_case(spelling: InputColumn, site: Site) -> None:
    """Refuse a letter in both cases beside other letters. A site that has only A and a is a gene with two alleles."""
    twice = [each for each in site.letters if len(each) == 1 and each.islower() and each.upper() in site.letters]
    if twice and len(site.letters) > 2:
        raise InputError(
            f"column {spelling.describe(site)} has both {twice[0].upper()} and {twice[0]}. Write all rows in one case."
        )


def false_and_true(letters: list[str]) -> tuple[str, str]:
    """Which of a site's two letters is false and which true: as in `PAIRS`, or else the later is true.

    A site with one letter that is in no pair has that letter as both.
    """
    ordered = in_order(letters)
    return next((pair for pair in PAIRS if set(letters) <= set(pair)), (ordered[0], ordered[-1]))


def in_order(letters: list[str]) -> list[str]:
    """Distinct letters in the order of the alphabet, or of their values if all are numbers."""
    are_numbers = all(is_number(letter) and not re.match(r"0\d", letter) for letter in letters)
    return sorted(set(letters), key=read_number if are_numbers else str)


def _form_of(column: Column) -> Form:
    if column.kind is Kind.MUTATIONS:
        return "mutations"
    if column.kind is Kind.SEQUENCES:
        return "sequence"
    # The user has named this column. Strings that are no usual sequences are still not the letters of one site.
    cells = column.texts[:100] if column.is_text and len(column.distinct) > 2 else []
    like_mutations = [cell for cell in cells if re.search(r"[A-Za-z]\d+[A-Za-z*]", cell)]
    if column.kind is Kind.OTHER and 2 * len(like_mutations) > len(cells):
        return "mutations"  # such as a2g or A2G_K3R, which are then refused by name
    have_leading_zeros = any(re.fullmatch(r"0\d+", cell) for cell in cells)
    are_strings = bool(cells) and column.kind is Kind.OTHER and not column.is_numeric
    are_alike = len(set(map(len, cells))) == 1 or all(map(str.isupper, cells))
    return "sequence" if have_leading_zeros or (are_strings and are_alike) else "site"


def _read_site(column: Column, spelling: InputColumn) -> list[Codes]:
    """Refuses a blank, and a word among numbers. Among words, None and NA are letters like any other."""
    if len(column.distinct) > limits.MAX_LETTERS:
        raise LimitError(
            f"column {column} has {len(column.distinct):,} different values, and a site may have {limits.MAX_LETTERS}."
            + _NOT_AN_INPUT
        )
    cells, usual = column.letters, column.counts.index.tolist()
    has_words = any(len(letter) > 1 and not is_number(letter) for letter in usual) and not column.is_numeric
    for code, letter in enumerate(cells):
        # Beside two other words, NA is more likely a missing value than a third level.
        if not letter or (letter in MISSING and not (has_words and (len(usual) == 1 or letter == "None"))):
            raise InputError(f"row {column.first_row(code)} has no value in column {column}.")
        if is_number(letter) != column.is_numeric and column.texts[code].lower() not in ("yes", "no"):
            others = " and ".join([other for other in usual if is_number(other) == column.is_numeric][:2])
            raise InputError(
                f"row {column.first_row(code)} has '{clipped(letter)}' in column {column}, where others have {others}. "
                f"A site has numbers or words, but not both.{_NOT_AN_INPUT}"
            )
    letters = in_order(cells)
    spelling.sites = [Site(None, letters, [column.texts[cells.index(letter)] for letter in letters])]
    return [np.array([letters.index(letter) for letter in cells], np.uint8)]


def _read_sequences(column: Column, spelling: InputColumn) -> list[Codes]:
    """Each place whose letter varies is a site. In a string of bits, so is a place that does not vary."""
    sequences = column.texts
    _check_sequences(column)
    spelling.example = sequences[0]
    # One byte a letter, and one row for each place.
    places = np.array(sequences, "S").view(np.uint8).reshape(len(sequences), -1)
    is_site = (places.min(0) != places.max(0)) | np.isin(places[0], list(b"01"))
    all_codes = []
    for index, characters in zip(np.flatnonzero(is_site).tolist(), _transposed(places, is_site), strict=True):
        occurs = np.bincount(characters, minlength=128) > 0
        letters = [chr(character) for character in np.flatnonzero(occurs)]
        spelling.sites.append(Site(index + 1, letters, letters))
        all_codes.append((occurs.cumsum() - 1).astype(np.uint8).take(characters))
    return all_codes


def _transposed(matrix: Codes, kept: np.ndarray) -> Codes:
    """The kept columns of a matrix as rows. Blocks that fit in the processor's cache make this several times faster."""
    result = np.empty((int(kept.sum()), len(matrix)), matrix.dtype)
    for start in range(0, len(matrix), 512):
        result[:, start : start + 512] = matrix[start : start + 512, kept].T
    return result


def _check_sequences(column: Column) -> None:
    """Refuse a sequence of another length, and a cell that is text rather than a sequence."""
    sequences = column.texts
    lengths = np.fromiter(map(len, sequences), int, len(sequences))
    usual = np.bincount(lengths).argmax()
    has_small_letters = np.array([each.encode() != each.encode().upper() for each in sequences])
    is_odd = (lengths != usual) | np.array([not each.isascii() or " " in each for each in sequences])
    if 4 * has_small_letters.sum() < len(sequences):  # otherwise the case of a letter has a meaning
        is_odd |= has_small_letters
    if not is_odd.any():
        return
    code = int(is_odd.argmax())
    start = f"row {column.first_row(code)} has '{clipped(sequences[code])}' in column {column}"
    if lengths[code] == usual:
        raise InputError(f"{start}, where others have sequences in one case of the letters A to Z, or of digits.")
    if sequences[code].isdigit():
        raise InputError(f"{start}, and others {usual} letters. Has a spreadsheet dropped leading zeros?")
    raise InputError(f"{start}, and others {usual} letters. Sequences must be aligned, with - for a gap.")


def _read_mutations(column: Column, spelling: InputColumn) -> list[Codes]:
    """Each position at which some row has a new letter is a site. A blank cell is the wild type."""
    lists = list(map(mutations.items_of, column.texts))
    sizes = np.fromiter(map(len, lists), int, len(lists))
    cell_of_item = np.repeat(np.arange(len(lists)), sizes)
    item_codes, items = pandas.factorize(np.array(list(chain.from_iterable(lists)), object))

    def row_with(item_code: int) -> int:
        return column.first_row(cell_of_item[np.argmax(item_codes == item_code)])

    changes: dict[int, mutations.Mutation] = {}
    first_at: dict[int, int] = {}
    for code, item in enumerate(items):
        if mutations.changes_nothing(item):
            continue
        if (change := mutations.read_mutation(item)) is None:
            raise InputError(
                f"row {row_with(code)} has '{clipped(item)}' in column {column}, which is no mutation such as A2G, "
                "p.Ala2Gly, A2* or A2del, and no name of the wild type such as WT. Insertions cannot be read."
            )
        changes[code] = change
        first = first_at.setdefault(change.position, code)
        if changes[first].old != change.old:
            raise InputError(
                f"row {row_with(first)} has '{items[first]}' in column {column}, and row {row_with(code)} has "
                f"'{item}'. They disagree on the wild type's letter at position {change.position}."
            )

    # For each distinct item, the site that it changes (-1 for none) and the place of its new letter.
    site_of, letter_of = np.full(len(items), -1), np.zeros(len(items), np.uint8)
    by_position: dict[int, dict[int, mutations.Mutation]] = {}
    for code, change in changes.items():
        if change.new != change.old:
            by_position.setdefault(change.position, {})[code] = change
    for index, (position, here) in enumerate(sorted(by_position.items())):
        written = {change.new: mutations.without_prefix(items[code]) for code, change in here.items()}
        letters = [changes[first_at[position]].old, *sorted(written)]
        spelling.sites.append(Site(position, letters, [written.get(letter, "") for letter in letters]))
        for code, change in here.items():
            site_of[code], letter_of[code] = index, letters.index(change.new)

    is_change = site_of[item_codes] >= 0
    cells, item_codes = cell_of_item[is_change], item_codes[is_change]
    is_twice = pandas.Index(cells * len(by_position) + site_of[item_codes]).duplicated()
    if is_twice.any():
        cell = cells[is_twice][0]
        text = clipped(column.texts[cell])
        raise InputError(f"row {column.first_row(cell)} has '{text}' in column {column}, which changes a site twice.")
    codes = np.zeros((len(by_position), len(lists)), np.uint8)
    codes[site_of[item_codes], cells] = letter_of[item_codes]
    weights = np.bincount(cells, minlength=len(lists))
    spelling.example = column.texts[weights.argmax()]
    spelling.wild_type_name = column.texts[weights.argmin()] if weights.min() == 0 else "WT"
    return list(codes)


def complete_bits(spellings: list[InputColumn], codes: list[Codes], rows: pandas.Index) -> list[Codes]:
    """On the Boolean cube, give a bit that never changes its other letter too. Returns the codes that then hold."""
    sites = [(spelling, site) for spelling in spellings for site in spelling.sites]
    if not sites:
        raise InputError(f"all rows have the same input in column {spellings[0]}.")
    if any(len(site.letters) > 2 for _, site in sites):
        return codes
    with_minus = [spelling for spelling, site in sites if false_and_true(site.letters) == ("-1", "1")]
    completed = []
    for (spelling, site), site_codes in zip(sites, codes, strict=True):
        pair = ("-1", "1") if with_minus and site.letters == ["1"] else false_and_true(site.letters)
        if with_minus and pair == ("0", "1"):
            raise InputError(
                f"row {rows[site_codes.argmin()]} has 0 in column {spelling.describe(site)}, and column "
                f"{with_minus[0]} has -1. The bits must be all -1 and 1, or all 0 and 1."
            )
        if len(site.letters) == 1 and pair[0] != pair[1]:
            site_codes = site_codes + pair.index(site.letters[0])
            site.written = [site.written[0] if letter in site.letters else letter for letter in pair]
            site.letters = list(pair)
        completed.append(site_codes)
    return completed
