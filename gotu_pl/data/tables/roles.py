"""Step 2: which columns hold the inputs, the labels, and the marks of a split.

Each role goes to the columns that an option names, or else to the only ones that could have it. Where others could
have it too, a `Question` lists the readings.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas

from gotu_pl.data.tables.columns import Codes, Column, Kind, is_residue, named_columns, option_naming, row_groups
from gotu_pl.data.tables.letters import Form, InputColumn, read_letters
from gotu_pl.data.tables.numerals import PAIRS, read_number
from gotu_pl.data.tables.question import Options, ask, listed
from gotu_pl.errors import InputError, clipped

# The value of `split` which says that no column's marks are to be followed.
NO_SPLIT = "ignore"
# An input is suspected of being a cut through the labels if chance would give that less often than this.
_CHANCE = 0.01
_STRINGS = (Kind.SEQUENCES, Kind.MUTATIONS)
_MOST_LABELS = 50


class Inputs:
    """Columns that together may be the inputs. Their letters are read once, when they are first needed.

    Args:
        columns: The columns. If they are called x0, x1, ..., they are those variables.
        forms: What the cells of some of them hold, in place of what their kinds say.
    """

    def __init__(self, columns: list[Column], forms: Mapping[Column, Form] | None = None) -> None:
        self._forms = forms or {}
        by_name = {column.heading.lower().replace("_", ""): column for column in columns}
        variables = [by_name[name] for index in range(len(columns)) if (name := f"x{index}") in by_name]
        self.columns = variables if len(variables) == len(columns) else columns

    @cached_property
    def _letters(self) -> list[tuple[InputColumn, list[Codes]]]:
        return [read_letters(column, self._forms.get(column)) for column in self.columns]

    @property
    def spellings(self) -> list[InputColumn]:
        """How each column spells its sites."""
        return [spelling for spelling, _ in self._letters]

    @property
    def codes(self) -> list[Codes]:
        """For each site, the place of each row's letter among the site's letters."""
        return [codes for _, sites in self._letters for codes in sites]

    def spells_the_same_as(self, other: "Inputs") -> bool:
        """Whether the sites that vary pair off with the other's, each pair sorting the rows into the same groups."""
        return self._patterns() == other._patterns()

    def _patterns(self) -> list[bytes]:
        return sorted(pandas.factorize(codes)[0].astype(np.uint8).tobytes() for codes in self.codes if codes.any())


class Roles(NamedTuple):
    """The columns that have a role. `copies` spell the same variants as the inputs do, in another way."""

    label: Column
    inputs: Inputs
    split: Column | None
    copies: Sequence[Inputs] = ()


def find_roles(
    columns: list[Column], label: str | None, inputs: str | Sequence[str] | None, split: str | None, may_average: bool
) -> Roles:
    """The roles of the columns, under the options of `TableDataModule`. `may_average` is `repeats: mean`."""
    marks = split_column(columns, split)
    labels = None if label is None else one_column(columns, label, "label")
    named = [] if inputs is None else named_columns(columns, inputs, "inputs")
    named = [column for column in named if column not in (labels, marks)]
    free = [column for column in columns if column is not marks and column not in named]
    if len(free) < (1 if named else 2):
        raise InputError("a table needs a column for the inputs and another for the label, and this has only one kind.")
    labels = labels or _label(free, columns)
    free = [column for column in free if column is not labels]
    if named:
        chosen, copies = Inputs(named), []
    else:
        chosen, *copies = _InputSearch(columns, free, labels, label is None).run(may_average)
    if split is None:
        ask_about_marks(free, columns)
    return Roles(labels, chosen, marks, copies)


def one_column(columns: list[Column], name: str, option: str) -> Column:
    """The column that an option names."""
    named = named_columns(columns, [name], option)
    if len(named) > 1:
        raise InputError(f"{option} must name exactly one column, and '{name}' names {len(named)}. Give its number.")
    return named[0]


def split_column(columns: list[Column], split: str | None) -> Column | None:
    """The column that the option `split` names, if it names one."""
    if split is None or split == NO_SPLIT:
        return None
    try:
        return one_column(columns, split, "split")
    except InputError as error:
        raise InputError(f"{error} If this table has no split, write `split: {NO_SPLIT}`.") from None


def count_distinct(columns: Sequence[Column], rows: int) -> int:
    """How many rows differ in these columns."""
    return int(row_groups((column.codes for column in columns), rows).max()) + 1


def ask_about_marks(free: list[Column], columns: list[Column]) -> None:
    """Ask for `split` if a free column holds marks. Rows that are marked test are never trained on unasked."""
    marked = [column for column in free if column.kind is Kind.MARKS]
    if not marked:
        return
    doubt = f"column {listed(marked)} marks rows for training and for testing."
    readings: list[tuple[str, Options]] = []
    for column in marked:
        if None in column.parts:
            unknown = clipped(column.text(column.parts.index(None)))
            doubt += f" To hold rows out by {column}, change its '{unknown}' to train, test or validation."
        else:
            option = option_naming([column], columns)
            readings.append((f"the rows that {column} marks for testing are held out", {"split": option}))
    readings.append(("the marks do not matter, so that those rows may be trained on", {"split": NO_SPLIT}))
    raise ask(doubt, readings)


def _in_series(columns: list[Column]) -> list[Column]:
    """The columns of letters or levels that have numbered headings like another's, such as pos1 and pos2."""
    eligible = [column for column in columns if column.series is not None and column.kind in (Kind.SITE, Kind.LEVELS)]
    sizes = Counter(column.series for column in eligible)
    return [column for column in eligible if sizes[column.series] > 1 or column.is_variable]


def _label(free: list[Column], columns: list[Column]) -> Column:
    """The column that is called label or target, or else the only one that could hold the labels."""
    called_label = [column for column in free if column.heading.lower() in ("label", "target")]
    for named in (called_label, [column for column in free if not column.is_variable]):
        if len(named) == 1:
            return named[0]
    candidates = _possible_labels(free)
    doubt = f"the label could be column {listed(candidates, ' or ')}."
    if len(candidates) == 1:
        (only,) = candidates
        if not only.is_bookkeeping or only.has_fractions or only.heading_ends_in("count", "read"):
            return only
        doubt = f"no column is surely the label, since {only} has the heading of a name or of a count."
        candidates = [column for column in free if column is only or column.is_numeric or column.kind is Kind.SITE]
    readings = [(f"it is {each}", {"label": option_naming([each], columns)}) for each in candidates[-_MOST_LABELS:]]
    raise ask(doubt, readings)


def _possible_labels(free: list[Column]) -> list[Column]:
    """The columns of measurements; and the last columns, which are the labels' usual place, whatever they hold."""
    series = _in_series(free)
    sites = [column for column in free if column.kind is Kind.SITE]
    numbers = [column for column in free if column.kind in (Kind.LEVELS, Kind.OTHER) and column.is_numeric]
    measured = [each for each in numbers if each not in series and (each.has_fractions or not each.is_bookkeeping)]
    last = max([*sites, *numbers] or free, key=free.index)
    after_last = free[free.index(last) + 1 :]
    words_or_empty = [
        each for each in after_last if each.kind in (Kind.EMPTY, Kind.LEVELS, Kind.OTHER) and not each.is_bookkeeping
    ]
    if not measured:
        is_no_label = last.is_bookkeeping or (last in sites and _is_needed(last, free))
        if words_or_empty and is_no_label:
            return words_or_empty
        return [last, *words_or_empty]
    if last in sites and last not in series and not last.is_bookkeeping and not _is_needed(last, free):
        return [*measured, last]
    if all(column.kind is Kind.LEVELS and not column.has_fractions for column in measured):
        # A few whole numbers may only count the mutations, before labels that are counts or are still empty.
        counts = [last] if last in numbers and last.heading_ends_in("count", "read") and last not in measured else []
        return [*measured, *counts, *(column for column in words_or_empty if column.kind is Kind.EMPTY)]
    return measured


def _is_needed(site: Column, columns: list[Column]) -> bool:
    """Whether the rows cannot be told apart without this site, which is then no label."""
    inputs = [column for column in columns if column.kind in (Kind.SITE, *_STRINGS)]
    rows = len(site.codes)
    return count_distinct([column for column in inputs if column is not site], rows) < count_distinct(inputs, rows)


class _InputSearch:
    """Finds the inputs among the columns that have no other role.

    Args:
        columns: All the table's columns, by which options count.
        free: Those that may be inputs.
        labels: The labels' column.
        may_move_label: Whether that was found, rather than named by the user.
    """

    def __init__(self, columns: list[Column], free: list[Column], labels: Column, may_move_label: bool) -> None:
        self.columns, self.free, self.labels, self.may_move_label = columns, free, labels, may_move_label
        self.rows = len(labels.codes)

    def run(self, may_average: bool) -> list[Inputs]:
        """The inputs, followed by any columns that spell the same variants in another way."""
        series, sites = _in_series(self.free), self._sites()
        strings = [column for column in self.free if column.kind in _STRINGS]
        if len(self.free) > 1:  # barcodes look like sequences
            strings = [column for column in strings if column.kind is Kind.MUTATIONS or not column.is_bookkeeping]
        strings.sort(key=lambda column: column.kind is Kind.MUTATIONS)
        candidates = [Inputs(columns) for columns in [sites, *([column] for column in strings)] if columns]
        if not candidates:
            raise self._no_inputs()
        chosen, *copies = self._one_spelling(candidates)
        if chosen.columns[0] in sites:
            self._check_third_values(sites)
            _ = chosen.codes  # a mistake in a cell is named before any question on its column
            if not copies:
                self._check_outcomes(sites, series)
        self._check_left_out(chosen.columns, copies, may_average)
        return [chosen, *copies]

    def _sites(self) -> list[Column]:
        """The columns that each hold one site."""
        series = _in_series(self.free)
        sites = [column for column in self.free if column.kind is Kind.SITE or column in series]
        # N may be nitrogen or a count, and None may be a treatment or a blank. Each is a site if the rows need it.
        most_letters = max((len(site.distinct) for site in sites), default=0)
        for column in self.free:
            if column in sites or len(column.distinct) > most_letters or "" in column.texts:
                continue
            has_missing_word = len(column.counts) < len(set(column.letters)) and not column.is_bookkeeping
            is_doubtful = column.heading in ("n", "N") or (has_missing_word and not column.is_numeric)
            if is_doubtful and self._distinct([*sites, column]) > self._distinct(sites):
                sites.append(column)
        return sorted(sites, key=self.free.index)

    def _one_spelling(self, candidates: list[Inputs]) -> list[Inputs]:
        """Of several candidates, the one that tells the most rows apart, and those that spell the same variants."""
        if len(candidates) == 1:
            return candidates
        most = max(self._distinct(candidate.columns) for candidate in candidates)
        # Amino acids tell fewer rows apart than their codons do, and may still be what is meant.
        candidates = [
            each for each in candidates if each.columns[0].kind in _STRINGS or self._distinct(each.columns) == most
        ]
        try:
            if all(map(candidates[0].spells_the_same_as, candidates[1:])):
                return candidates
            doubt = "the variants are written in several ways, which do not give the same sites."
        except InputError as error:
            doubt = f"the variants are written in several ways, and in one of them {error}"
        together = [column for candidate in candidates for column in candidate.columns]
        if self._distinct(together) > most:
            raise ask(f"only {listed(together)} together tell the rows apart.", [self._reading(together)])
        readings = [self._reading(candidate.columns) for candidate in candidates]
        if all(column.kind is Kind.SEQUENCES for column in together):  # such as an antibody's two chains
            readings.append(self._reading(together))
        raise ask(doubt, readings)

    def _check_third_values(self, sites: list[Column]) -> None:
        """Among sites with two values, a third may be a mistake, unless all are letters of proteins or DNA."""
        many = [site for site in sites if len(site.distinct) > 2 and len(site.counts) > 2]
        if not many:
            return  # counting the letters of every site takes time
        pairs = [set(pair) for pair in PAIRS if any(set(site.counts.index) == set(pair) for site in sites)]
        for site in many:
            has_a_pair = any(pair <= set(site.counts.index) for pair in pairs)  # such as Y, N and a dash
            are_letters = all(map(is_residue, site.counts.index)) and not has_a_pair
            are_codes = len(many) > 1 and 2 * len(many) >= len(sites) and site in _in_series(sites)
            if are_letters or (are_codes and all(letter.isalnum() for letter in site.counts.index)):
                continue
            read_letters(site)  # refuses what can only be a mistake
            usual = sorted(site.counts.index, key=lambda letter: letter not in ("-1", "0", "1"))
            code = site.letters.index(usual[-1])
            readings = [(f"{site} is a site whose values are unordered letters", self._reading(sites)[1])]
            if self.may_move_label and site.is_numeric and not site.is_variable:
                readings.append((f"{site} holds the labels", {"label": option_naming([site], self.columns)}))
            raise ask(
                f"row {site.first_row(code)} has '{site.text(code)}' in column {site}, where others have "
                f"{usual[0]} and {usual[1]}. Correct it if it is a mistake.",
                readings,
            )

    def _check_outcomes(self, sites: list[Column], series: list[Column]) -> None:
        """A further outcome looks like a site. So a column that stands out is doubted, unless the rows need it."""
        varying = [site for site in sites if len(site.distinct) > 1]
        others = [site for site in varying if site not in series]
        if not others or len(varying) < 2:
            return
        doubts = [
            ("does not belong to the numbered columns", others if 2 * len(series) > len(sites) else []),
            ("has the heading of a count or a name", [site for site in others if site.is_bookkeeping]),
            ("has more letters than the other inputs", self._with_more_letters(others, varying)),
            ("parts the high labels from the low ones", [site for site in others if self._cuts_labels(site)]),
            ("follows inputs that already fill a cube", [site for site in self._after_cube(varying) if site in others]),
        ]
        for reason, suspects in doubts:
            rest = [site for site in sites if site not in suspects]
            if suspects and rest and self._distinct(rest) == self._distinct(sites):
                raise ask(
                    f"column {listed(suspects)} {reason}, and the rows differ without it.",
                    [("it is no input", self._reading(rest)[1]), ("it is an input", self._reading(sites)[1])],
                )

    @staticmethod
    def _with_more_letters(others: list[Column], sites: list[Column]) -> list[Column]:
        most_are_bits = 2 * sum(len(site.counts) <= 2 for site in sites) > len(sites)
        return [site for site in others if most_are_bits and len(site.counts) > 2]

    def _cuts_labels(self, site: Column) -> bool:
        """Whether one of the site's values goes with all the labels above some threshold, as chance hardly would."""
        if len(site.distinct) != 2 or not self.labels.is_numeric:
            return False
        low, high = self._label_values[site.codes == 0], self._label_values[site.codes == 1]
        low, high = low[~np.isnan(low)], high[~np.isnan(high)]
        if not len(low) or not len(high) or (low.max() >= high.min() and high.max() >= low.min()):
            return False
        return math.comb(len(low) + len(high), min(len(low), len(high), 10)) > 2 / _CHANCE

    @cached_property
    def _label_values(self) -> np.ndarray:
        labels = self.labels
        return (np.array(list(map(read_number, labels.texts))) if labels.is_text else labels.distinct)[labels.codes]

    def _after_cube(self, sites: list[Column]) -> list[Column]:
        """The sites after those that run through all their combinations once, as the inputs of a truth table do."""
        bits = self.rows.bit_length() - 1
        are_bits = all(len(site.distinct) == 2 for site in sites[:bits])
        fills_cube = self.rows == 2**bits and 1 < bits < len(sites) and self._distinct(sites[:bits]) == self.rows
        return sites[bits:] if are_bits and fills_cube else []

    def _check_left_out(self, chosen: list[Column], copies: list[Inputs], may_average: bool) -> None:
        """Rows that differ only in a column that is left out must not pass for repeats."""
        used = [*chosen, *(column for copy in copies for column in copy.columns)]
        left_out = [column for column in self.free if column not in used and column.may_be_condition]
        distinct = self._distinct(chosen) if left_out else self.rows
        telling = [each for each in left_out if distinct < self.rows and self._distinct([*chosen, each]) > distinct]
        # The others, such as a standard error, are no letters. Without averaging, `rows.py` names them.
        letters = [column for column in telling if column.kind in (Kind.SITE, Kind.LEVELS, *_STRINGS)]
        readings = [(f"{listed(letters)} is an input too", self._reading([*chosen, *letters])[1])] if letters else []
        if telling and may_average:
            readings.append(("it only tells replicates apart", self._reading(chosen)[1]))
        if readings:
            raise ask(f"some rows agree in {listed(chosen)}, and differ in column {listed(telling)}.", readings)

    def _no_inputs(self) -> InputError:
        levels = [column for column in self.free if column.kind is Kind.LEVELS and not column.is_bookkeeping]
        readings = [self._reading([column]) for column in self.free if column.kind is Kind.SEQUENCES]
        if levels:
            readings.append((f"the values of {listed(levels)} are unordered letters", self._reading(levels)[1]))
        doubt = (
            "no column has two values, sequences, or mutations such as A2G:K3R, so none is surely an input. "
            f"The label is column {self.labels}, and the others are {listed(self.free)}."
        )
        return (
            ask(doubt, readings)
            if readings
            else InputError(f"{doubt} Name the inputs with `inputs`, or the label with `label`.")
        )

    def _reading(self, inputs: list[Column]) -> tuple[str, Options]:
        return f"the inputs are {listed(inputs)}", {"inputs": option_naming(inputs, self.columns)}

    def _distinct(self, columns: list[Column]) -> int:
        return count_distinct(columns, self.rows)
