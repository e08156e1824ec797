"""From a table to its task: the three steps in turn, then the reference, the labels and the rows that count."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas
import torch
from torch import Tensor

from gotu_pl.data.tables import format1, sentences
from gotu_pl.data.tables.cells import naming, read_cells
from gotu_pl.data.tables.columns import Codes, Column, columns_of, option_naming, without_empty_rows
from gotu_pl.data.tables.labels import read_classes, read_labels
from gotu_pl.data.tables.layout import Layout
from gotu_pl.data.tables.letters import InputColumn, complete_bits
from gotu_pl.data.tables.matching import match_inputs
from gotu_pl.data.tables.question import Question, listed
from gotu_pl.data.tables.reference import default_reference, named_reference
from gotu_pl.data.tables.roles import NO_SPLIT, Inputs, Roles, ask_about_marks, find_roles, one_column, split_column
from gotu_pl.data.tables.rows import rows_that_count
from gotu_pl.errors import InputError, clipped, require_at_least
from gotu_pl.theory.expressions.expression import ExpressionLike
from gotu_pl.theory.table_task import TableTask


class UserTable(TableTask):
    """The task of a user's table, with the `layout` by which its cells became points."""

    layout: Layout


class _Variants(NamedTuple):
    """How the input columns spell their sites, each row's letter at each site, and the reference's letters."""

    spellings: list[InputColumn]
    codes: list[Codes]
    reference: list[str]
    origin_of_reference: str


def table_task(
    path: Any,
    label: str | None = None,
    true_is: int = 1,
    bit_labels: bool | None = None,
    inputs: str | Sequence[str] | None = None,
    reference: str | None = None,
    repeats: str = "refuse",
    seen: ExpressionLike | None = None,
    unseen: ExpressionLike | None = None,
    radius: int | None = None,
    split: str | None = None,
    header: int | None = None,
    delimiter: str | None = None,
    layout: Mapping[str, Any] | None = None,
    classes: int | None = None,
) -> UserTable:
    """The task of a `TableDataModule`, which describes the arguments."""
    require_at_least(0, radius=radius)
    require_at_least(2, classes=classes)
    if classes and (bit_labels or repeats == "mean"):
        raise InputError("bit_labels and repeats: mean cannot go with classes: they are for labels that are numbers.")
    if true_is not in (1, -1) or repeats not in ("refuse", "mean"):
        raise InputError(f"true_is must be 1 or -1, and repeats refuse or mean; not {true_is!r} and {repeats!r}.")
    if sum(each is not None for each in (seen, unseen, radius, None if split == NO_SPLIT else split)) > 1:
        raise InputError(
            "Give one of seen, unseen, radius and split. For a part of a ball, write seen: weight <= 2 and ..."
        )
    if not isinstance(layout, Mapping | None):
        raise InputError(f"layout must be the `layout` of another TableDataModule, not {clipped(repr(layout))}.")
    seen = seen if radius is None else f"weight <= {radius}"
    counts_weights = any(isinstance(each, str) and re.search(r"\bweight\b", each) for each in (seen, unseen))
    is_format_1 = format1.is_its_table(layout, path)
    known = None if layout is None or "format" in layout else Layout.from_dict(layout)
    if is_format_1:
        cells = format1.read_cells(path, label)
    else:
        cells = read_cells(path, label, header, delimiter, expected=known.input_headings if known else ())
    with naming(path):
        columns = columns_of(cells.frame)
        if is_format_1:
            roles = format1.find_roles(columns, cells.label, inputs, split)
            variants = _read_variants(roles, columns, reference, true_is, counts_weights=False)
        elif known is None:
            inputs = option_naming(columns, columns) if inputs is None and cells.has_only_inputs else inputs
            roles = find_roles(columns, cells.label, inputs, split, may_average=repeats == "mean")
            variants = _read_variants(roles, columns, reference, true_is, counts_weights)
        else:
            roles, variants = _known_variants(known, columns, cells.label, split)
            if bit_labels is None and label in (None, known.label):
                bit_labels = known.bit_labels
        has_signs = any("-1" in site.letters for spelling in variants.spellings for site in spelling.sites)
        if classes:
            labels = read_classes(roles.label, int(classes), known.class_names if known else None)
        else:
            labels = read_labels(roles.label, true_is, bit_labels, has_signs, cells.delimiter == ";")
        left_out = [column for column in columns if column not in (roles.label, roles.split, *roles.inputs.columns)]
        rows = rows_that_count(variants.codes, labels.values, roles, left_out, average=repeats == "mean")

    heading = str(option_naming([roles.label], columns))
    found = Layout(variants.spellings, variants.reference, heading, labels.are_bits, list(labels.class_names))
    reading = [
        sentences.on_columns(found, roles.label, left_out),
        sentences.on_letters(found, variants.origin_of_reference),
        labels.sentence,
        *rows.sentences,
        cells.remark,
        "The table is read as the release that began this run read it." if is_format_1 else "",
    ]
    task = UserTable(
        found.points(variants.codes, rows.places),
        torch.tensor(rows.labels),
        Path(path).name if isinstance(path, str | os.PathLike) else "the table",
        " ".join(filter(None, reading)),
        seen,
        unseen,
        domain=found.domain,
        held_out=None if rows.held_out is None else torch.from_numpy(rows.held_out),
        split_text=f"column {roles.split} says train",
    )
    task.layout, task.input_names, task.class_names = found, found.site_headings, labels.class_names or None
    return task.with_classes(classes) if classes else task


def new_rows(path: Any, layout: Layout) -> tuple[pandas.DataFrame, Tensor]:
    """The cells of a table that needs no labels, and its rows as points (n, d) for a model with this layout."""
    try:
        frame = without_empty_rows(read_cells(path, expected=layout.input_headings).frame)
    except Question as question:  # its options are those of the run's own table
        doubt, wanted = str(question).splitlines()[0], listed(layout.inputs)
        raise InputError(f"{doubt} Save the rows as plain CSV, with their inputs in column {wanted}.") from None
    with naming(path):
        _, codes = match_inputs(layout, columns_of(frame))
    return frame, layout.points(codes)


def _read_variants(
    roles: Roles, columns: list[Column], reference: str | None, true_is: int, counts_weights: bool
) -> _Variants:
    """Step 3, and the reference."""
    spellings = roles.inputs.spellings
    codes = complete_bits(spellings, roles.inputs.codes, roles.label.rows)
    if reference is None:
        return _Variants(spellings, codes, *default_reference(roles, codes, true_is, counts_weights))
    return _Variants(spellings, codes, named_reference(reference, spellings, codes, columns), "")


def _known_variants(
    known: Layout, columns: list[Column], label: str | None, split: str | None
) -> tuple[Roles, _Variants]:
    """Steps 2 and 3 for a table that is read as another was."""
    inputs, codes = match_inputs(known, columns)
    marks = split_column(columns, split)
    if split is None:
        ask_about_marks([column for column in columns if column not in inputs], columns)
    roles = Roles(one_column(columns, label or known.label, "label"), Inputs(inputs), marks)
    return roles, _Variants(known.inputs, codes, known.reference, "as in the model's own table")
