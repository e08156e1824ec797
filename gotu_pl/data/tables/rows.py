"""Which rows count: the marks of a split, rows that were not measured, and rows that repeat an input."""

from typing import NamedTuple

import numpy as np
import pandas
from numpy.typing import NDArray

from gotu_pl.data.tables.columns import Codes, Column, row_groups
from gotu_pl.data.tables.marks import Part
from gotu_pl.data.tables.question import listed
from gotu_pl.data.tables.roles import Roles
from gotu_pl.errors import InputError, clipped


class CountedRows(NamedTuple):
    """One row for each input: its place in the table, its label or NaN, and whether a split holds it out."""

    places: Codes
    labels: NDArray[np.float64]
    held_out: NDArray[np.bool_] | None
    sentences: list[str]


def rows_that_count(
    codes: list[Codes], labels: NDArray[np.float64], roles: Roles, left_out: list[Column], average: bool
) -> CountedRows:
    """The rows of the task, given each row's letters and label. `average` is `repeats: mean`."""
    groups, names = row_groups(codes, len(labels)), roles.label.rows
    counts = {"Rows with no label, left out as not measured": np.count_nonzero(np.isnan(labels))}
    parts = None if roles.split is None else read_split(roles.split)
    if parts is not None:
        _check_parts_differ(groups, parts, names)
        labels = np.where(parts == Part.NEITHER, np.nan, labels)
        counts["Rows marked neither train nor test, left out"] = np.count_nonzero(parts == Part.NEITHER)
    if np.isnan(labels).all():
        raise InputError("no row has a label.")
    places, values = _one_row_an_input(groups, labels, average, names, left_out)
    repeated = np.count_nonzero(~np.isnan(labels)) - np.count_nonzero(~np.isnan(values))
    counts[f"Repeated rows {'averaged in' if average else 'left out'}"] = repeated
    sentences = [f"{description}: {count:,}." for description, count in counts.items() if count]
    if parts is None:
        return CountedRows(places, values, None, sentences)
    on_split = f"Column {roles.split} is the split: only the rows that it marks train are trained on."
    return CountedRows(places, values, parts[places] != Part.TRAIN, [on_split, *sentences])


def read_split(column: Column) -> Codes:
    """Each row's `Part`. Rows that are marked validation are held out only where none is marked test."""
    if None in column.parts:
        code = column.parts.index(None)
        raise InputError(
            f"row {column.first_row(code)} has '{clipped(column.text(code))}' in column {column}, the split. "
            "Its marks must be train, test or validation."
        )
    parts = np.array(column.parts, np.uint8)
    parts[parts == Part.VALIDATION] = Part.NEITHER if Part.TEST in column.parts else Part.TEST
    return parts[column.codes]


def _check_parts_differ(groups: Codes, parts: Codes, names: pandas.Index) -> None:
    """Refuse an input that is marked both train and test, since it would be called unseen though it was trained on."""
    in_both = np.intersect1d(groups[parts == Part.TRAIN], groups[parts == Part.TEST])
    if len(in_both):
        train, test = (names[np.argmax((groups == in_both[0]) & (parts == part))] for part in (Part.TRAIN, Part.TEST))
        raise InputError(
            f"row {train} is marked for training and row {test} for testing, but they have the same input. "
            f"Give each input one mark; {len(in_both):,} have both."
        )


def _one_row_an_input(
    groups: Codes, labels: NDArray[np.float64], average: bool, names: pandas.Index, left_out: list[Column]
) -> tuple[Codes, NDArray[np.float64]]:
    """The places of the rows that stand for their inputs, and their labels.

    Such a row is its input's first with a label. The inputs that have no label at all come last.

    Args:
        groups: A number for each row, the same for rows with the same input.
        labels: Each row's label, or NaN.
        average: Whether to average an input's labels. Otherwise they must agree.
        names: What messages call each row.
        left_out: The columns that have no role.
    """
    order = np.argsort(np.isnan(labels), kind="stable")
    if groups.max() + 1 == len(groups):
        return order, labels[order]
    kept = order[~pandas.Index(groups[order]).duplicated()]
    if average:
        return kept, pandas.Series(labels).groupby(groups).mean().to_numpy()[groups[kept]]
    first_of_group = np.empty(len(kept), int)
    first_of_group[groups[kept]] = kept
    firsts = first_of_group[groups]
    conflicts = np.flatnonzero((labels != labels[firsts]) & ~np.isnan(labels))
    if len(conflicts):
        first, second = firsts[conflicts[0]], conflicts[0]
        raise InputError(
            f"rows {names[first]} and {names[second]} have the same input, but the labels {labels[first]:.15g} and "
            f"{labels[second]:.15g}. {_advice(left_out, firsts[conflicts], conflicts)}"
        )
    return kept, labels[kept]


def _advice(left_out: list[Column], firsts: Codes, seconds: Codes) -> str:
    """What to do about rows with one input. Averaging would hide a column in which they differ."""
    differing = [
        each for each in left_out if each.may_be_condition and (each.codes[firsts] != each.codes[seconds]).any()
    ]
    if differing:
        return (
            f"Such rows differ in column {listed(differing)}, which is left out. If it is an input, "
            "name it with the others in `inputs`. The manual's page on tables says what to do about replicates."
        )
    return "If they are replicates, `repeats: mean` averages them."
