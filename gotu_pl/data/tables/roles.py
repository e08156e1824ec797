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
from gotu_pl.data.tables.numerals import read_number
from gotu_pl.data.tables.question import Options, ask
from gotu_pl.errors import InputError, clipped

# The value of `split` which says that no column's marks are to be followed.
NO_SPLIT = "ignore"
# An input is suspected of being a cut through the labels if chance would give that less often than this.
_CHANCE = 0.01
_STRINGS = (Kind.SEQUENCES, Kind.MUTATIONS)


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
    marks = None if split in (None, NO_SPLIT) else one_column(columns, str(split), "split")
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
        _ask_about_marks([column for column in free if column.kind is Kind.MARKS], columns)
    return Roles(labels, chosen, marks, copies)


def one_column(columns: list[Column], name: str, option: str) -> Column:
    """The column that an option names."""
    named = named_columns(columns, [name], option)
    if len(named) > 1:
        raise InputError(f"{option} must name exactly one column, and '{name}' names {len(named)}. Give its number.")
    return named[0]


def count_distinct(columns: Sequence[Column], rows: int) -> int:
    """How many rows differ in these columns."""
    return int(row_groups((column.codes for column in columns), rows).max()) + 1


def listed(columns: Sequence[Column]) -> str:
    """Columns as a message names them."""
    names = list(map(str, columns))
    return ", ".join(names if len(names) <= 8 else [*names[:3], "...", *names[-3:]])


def _ask_about_marks(marked: list[Column], columns: list[Column]) -> None:
    """Rows that are marked test are never trained on unasked."""
    if marked:
        readings: list[tuple[str, Options]] = [
            (f"the rows that {column} marks for testing are held out", {"split": option_naming([column], columns)})
            for column in marked
        ]
        readings.append(("the marks do not matter, so that those rows may be trained on", {"split": NO_SPLIT}))
        raise ask(f"column {listed(marked)} marks rows for training and for testing.", readings)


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
    series = _in_series(free)
    sites = [column for column in free if column.kind is Kind.SITE]
    numbers = [column for column in free if column.kind in (Kind.LEVELS, Kind.OTHER) and column.is_numeric]
    candidates = [column for column in numbers if not column.is_bookkeeping and column not in series]
    last = max([*sites, *numbers] or free, key=free.index)
    if not candidates:
        # The last column is the labels' usual place. One after it may be theirs though it is empty or has words.
        kinds = (Kind.EMPTY, Kind.LEVELS, Kind.OTHER)
        later = [
            column for column in free[free.index(last) + 1 :] if column.kind in kinds and not column.is_bookkeeping
        ]
        is_no_label = last.is_bookkeeping or (last in sites and _is_needed(last, free))
        candidates = later if later and is_no_label else [last, *later]
    elif last in sites and last not in series and not last.is_bookkeeping and not _is_needed(last, free):
        candidates.append(last)
    doubt = f"the label could be column {clipped(' or '.join(map(str, candidates)))}."
    if candidates[0].is_bookkeeping and not candidates[0].heading.lower().endswith(("count", "counts", "reads")):
        doubt, candidates = "no column is surely the label.", list(dict.fromkeys([*sites[-1:], *numbers, *candidates]))
    elif len(candidates) == 1:
        return candidates[0]
    raise ask(doubt, [(f"it is {column}", {"label": option_naming([column], columns)}) for column in candidates[:12]])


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
        # Barcodes look like sequences.
        unnamed = [column for column in strings if column.kind is Kind.MUTATIONS or not column.is_bookkeeping]
        strings = unnamed if unnamed or sites else strings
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
        counts = [self._distinct(candidate.columns) for candidate in candidates]
        # Amino acids tell fewer rows apart than their codons do, and may still be what is meant.
        first, *others = [
            candidate
            for candidate, count in zip(candidates, counts, strict=True)
            if count == max(counts) or (candidate.columns[0].kind in _STRINGS and 4 * count >= max(counts))
        ]
        try:
            if all(map(first.spells_the_same_as, others)):
                return [first, *others]
            doubt = "the variants are written in several ways, which do not give the same sites."
        except InputError as error:
            doubt = f"the variants are written in several ways, and in one of them {error}"
        raise ask(doubt, [self._reading(candidate.columns) for candidate in [first, *others]])

    def _check_third_values(self, sites: list[Column]) -> None:
        """Among sites with two values, a third may be a mistake, unless all are letters of proteins or DNA."""
        many = [site for site in sites if len(site.distinct) > 2 and len(site.counts) > 2]
        for site in many:
            are_letters = all(map(is_residue, site.counts.index))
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
        kinds = (Kind.SITE, Kind.LEVELS, *_STRINGS)
        used = [*chosen, *(column for copy in copies for column in copy.columns)]
        left_out = [each for each in self.free if each not in used and each.kind in kinds and not each.is_bookkeeping]
        distinct = self._distinct(chosen) if left_out else self.rows
        telling = [each for each in left_out if distinct < self.rows and self._distinct([*chosen, each]) > distinct]
        if telling:
            readings = [("it is an input too", self._reading([*chosen, *telling])[1])]
            if may_average:
                readings.append(("it only tells replicates apart", self._reading(chosen)[1]))
            raise ask(f"some rows agree in {listed(chosen)}, and differ in column {listed(telling)}.", readings)

    def _no_inputs(self) -> InputError:
        levels = [column for column in self.free if column.kind is Kind.LEVELS and not column.is_bookkeeping]
        doubt = "no column has two values, sequences or lists of mutations, so none is surely an input."
        if levels:
            return ask(doubt, [(f"the values of {listed(levels)} are unordered letters", self._reading(levels)[1])])
        return InputError(
            f"{doubt} The label is column {self.labels}, and the others are {listed(self.free)}. Name the inputs with "
            "`inputs`, or the label with `label`."
        )

    def _reading(self, inputs: list[Column]) -> tuple[str, Options]:
        return f"the inputs are {listed(inputs)}", {"inputs": option_naming(inputs, self.columns)}

    def _distinct(self, columns: list[Column]) -> int:
        return count_distinct(columns, self.rows)
