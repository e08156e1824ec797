"""From a table's columns to a task: what the bits stand for, which rows count, and the sentences that say so."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import torch

from gotu_pl.data.tables import file as table_file
from gotu_pl.data.tables.columns import (
    PAIRS,
    Column,
    cell_value,
    chosen,
    columns_of,
    input_columns,
    label_column,
    shown,
)
from gotu_pl.data.tables.csv_file import VARIABLE
from gotu_pl.data.tables.csv_numbers import TRUTHS, read_column
from gotu_pl.data.tables.formats import table_bytes
from gotu_pl.errors import InputError, require_at_least
from gotu_pl.theory.cube.rows import count_distinct, row_keys
from gotu_pl.theory.expressions.expression import ExpressionLike
from gotu_pl.theory.table_task import TableTask

_NOT_AN_INPUT = " If that column is no input, name those that are with `inputs`, or the label's with `label`."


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
) -> TableTask:
    """The task of a `TableDataModule`."""
    require_at_least(0, radius=radius)
    if true_is not in (1, -1) or repeats not in ("refuse", "mean"):
        raise InputError(f"true_is must be 1 or -1, and repeats refuse or mean; not {true_is!r} and {repeats!r}.")
    if sum(each is not None for each in (seen, unseen, radius)) > 1:
        raise InputError("Give one of seen, unseen and radius. For a part of a ball, write seen: weight <= 2 and ...")
    content = table_bytes(os.fspath(path)) if isinstance(path, str | os.PathLike) else None
    try:
        cells, label = table_file.of_python(path, label) if content is None else table_file.of_file(content, label)
        columns = columns_of(cells)
        target, used = _roles(columns, label, inputs)
        bits = _in_order([bit for column in used for bit in _bits(column)])
        points, mapping = _points(bits, columns, reference, true_is, radius is not None)
        labels, of_labels = _labels(target, bits, true_is, bit_labels, cells.attrs.get("semicolons", False))
        left_out = ", ".join(column.name for column in columns if column not in [target, *used])
        reading = [_layout(used, bits, target), left_out and f"Columns left out: {left_out}.", mapping, of_labels]
        points, labels, of_rows = _measured(points, labels, repeats, left_out)
    except InputError as error:
        raise type(error)(f"{'The table' if content is None else path}: {error}") from None
    reading += [*of_rows, cells.attrs.get("remark", ""), _further_outputs(points, bits)]
    name = "the table" if content is None else Path(path).name
    seen = seen if radius is None else f"weight <= {radius}"
    return TableTask(points, labels, name, " ".join(filter(None, reading)), seen, unseen)


def _roles(columns: list[Column], label: str | None, inputs: str | Sequence[str] | None) -> tuple[Column, list[Column]]:
    """The column of the labels, and those of the inputs."""
    named = [] if label is None else chosen(columns, [label], "label")
    if len(named) > 1:
        raise InputError(f"label must name exactly one column, and '{label}' names {len(named)}.")
    used = [] if inputs is None else [column for column in chosen(columns, inputs, "inputs") if column not in named]
    if len(columns) < 2 or len(used) == len(columns):
        raise InputError("a table needs a column for the inputs and another for the label, and this has only one kind.")
    target = named[0] if named else label_column([column for column in columns if column not in used])
    return target, used or input_columns([column for column in columns if column is not target])


def _bits(column: Column) -> list[Column]:
    """The column, or each place of its strings. Refuses a blank or a third value."""
    counts = column.counts
    # Numbers of 0s and 1s are strings that have lost their leading zeros.
    is_word = len(counts) > 3 and column.is_numeric and all(re.fullmatch("[01]+", shown(each)) for each in counts.index)
    is_word |= len(counts) > 2 and not column.is_numeric and not column.is_bit and len(str(counts.index[0])) > 1
    bits = column.positions or (column.split() if is_word else [column])
    for bit in bits:
        for row in bit.values.index[bit.values.isna()] if bit.counts.sum() < len(bit.values) else ():
            raise InputError(f"row {row} has no value in column {bit.name}.")
        values = sorted(bit.counts.index, key=lambda value: (value not in (-1, 0, 1), -bit.counts[value], value == 0))
        # Beside a number, a word is a mistake.
        pair = [value for value in values[:2] if isinstance(value, str) == isinstance(values[0], str)]
        for row, cell in bit.cells[~bit.values.isin(pair)].items() if len(pair) < len(values) else ():
            raise InputError(
                f"row {row} has '{shown(cell)}' in column {bit.name}, where others have "
                f"{' and '.join(map(shown, pair))}. A bit is one of two numbers or of two words.{_NOT_AN_INPUT}"
            )
    return bits


def _in_order(bits: list[Column]) -> list[Column]:
    """Columns that are called x0, x1, ... are those variables."""
    by_name = {bit.heading.lower().replace("_", ""): bit for bit in bits}
    ordered = [by_name[name] for index in range(len(bits)) if (name := f"x{index}") in by_name]
    return ordered if len(ordered) == len(bits) else bits


def _layout(used: list[Column], bits: list[Column], target: Column) -> str:
    named = [f"{bit.name} is x{index}" for index, bit in enumerate(bits) if bit.heading != f"x{index}"]
    named = named if len(named) <= 8 or bits[0] not in used else [*named[:3], "...", named[-1]]
    text = f"Column {'; '.join(named)}{'; and ' * bool(named)}{target.name} is the label."
    return re.sub(r"; (\S+, )(?=letter)", lambda again: "; " if len(used) == 1 else again[0], text)


def _pair(column: Column) -> list[Any]:
    """The column's false value and its true one. Of a column that has one unusual value, that is both."""
    values = sorted(column.counts.index.tolist())
    return next((list(pair) for pair in PAIRS if set(values) <= set(pair)), [values[0], values[-1]])


def _points(
    bits: list[Column], columns: list[Column], reference: str | None, true_is: int, has_centre: bool
) -> tuple[torch.Tensor, str]:
    """The inputs as points of the cube, and the sentences on what is +1."""
    pairs = [_pair(bit) for bit in bits]
    if [-1, 1] in pairs:
        for bit in (bit for bit in bits if 0 in bit.counts.index):
            raise InputError(
                f"row {bit.values.eq(0).idxmax()} has 0 in column {bit.name}, and column "
                f"{bits[pairs.index([-1, 1])].name} has -1. The bits must be all -1 and 1, or all 0 and 1."
            )
        pairs = [[-1, 1] if pair == [0, 1] else pair for pair in pairs]
    if reference is not None:
        ones = _reference(reference, bits, pairs, columns)
    elif has_centre and any(pair not in map(list, PAIRS) for pair in pairs):
        raise InputError("a radius needs a centre, which these letters do not show. Name the wild type: `reference`.")
    else:
        ones = [pair[true_is == 1 or pair == [-1, 1]] for pair in pairs]
    places = defaultdict(list)
    for index, (pair, one) in enumerate(zip(pairs, ones, strict=True)):
        words = {0: "0 or false", 1: "1 or true"} if pair == [0, 1] else {}
        plus, minus = (words.get(value, shown(value)) for value in (one, pair[1 - pair.index(one)]))
        places[f"{plus} is +1" + f", and {minus} is -1" * (plus != minus)].append(f"x{index}")
    mapping = "; ".join(f"in {', '.join(at)}, " * (len(places) > 1) + text for text, at in places.items())
    centre = ("," if any(len(shown(one)) > 1 for one in ones) else "").join(map(shown, ones))
    signs = np.array(
        [1 - 2 * (bit.values.to_numpy() != one).view(np.int8) for bit, one in zip(bits, ones, strict=True)]
    )
    points = torch.from_numpy(signs.T.astype(np.float32, order="C"))
    if reference is None and all(pair == [-1, 1] for pair in pairs):
        return points, "Inputs are -1 and 1 as they stand."
    return points, f"Inputs: {mapping}. So the reference, from which weights count, is {centre}."


def _reference(reference: str, bits: list[Column], pairs: list[list[Any]], columns: list[Column]) -> list[Any]:
    """Each input's value in the row that has this name or string; or else the values that the text lists."""
    for column in (column for column in columns if column.is_text and column not in bits):
        named = [bit.values[column.cells.to_numpy() == reference].unique() for bit in bits]
        if all(len(values) == 1 for values in named):
            return [values[0] for values in named]
    parts = re.findall(r"[^\s,;]+", reference)
    ones = list(map(cell_value, parts if len(parts) == len(bits) else "".join(parts)))
    if len(ones) != len(bits):
        hint = " In YAML, put it in quotes." * reference.isdigit()
        raise InputError(f"reference '{reference}' is no row's name, nor a value for each of {len(bits)} inputs.{hint}")
    for bit, pair, one in zip(bits, pairs, ones, strict=True):
        if one not in pair:
            raise InputError(f"reference has {shown(one)} for column {bit.name}, not {' or '.join(map(shown, pair))}.")
    return ones


def _labels(
    column: Column, bits: list[Column], true_is: int, as_bits: bool | None, semicolons: bool
) -> tuple[pandas.Series, str]:
    """The labels, with NaN for a blank, and the sentence on what they stand for."""
    labels, false, true, are_words = column.values, "0 or false", "1 or true", False
    if column.is_text and len(cells := column.cells.dropna()):
        numbers = read_column(cells, semicolons)
        are_words = cells.drop_duplicates().str.lower().isin(TRUTHS).all()
        if numbers.isna().all() and (len(column.counts) == 2 or len(set(_pair(column))) == 2 > len(column.counts)):
            (false, true), are_words = _pair(column), True
            numbers = cells.eq(true).astype(float)
        for row, cell in cells[numbers.isna()].items():
            hint = " Name its column with `label`." if numbers.isna().all() else " Leave it blank if unmeasured."
            raise InputError(f"row {row} has '{cell}' in column {column.name}, the label, which is not a number.{hint}")
        labels = numbers.reindex(labels.index)
    for row, label in labels[np.isinf(labels := labels.astype(float))].items():
        raise InputError(f"row {row} has the label {label}, which is not a finite number.")
    others = labels[(labels != 0) & (labels != 1) & labels.notna()]
    if as_bits is None:
        as_bits = are_words or (others.empty and not any(-1 in bit.counts.index for bit in bits))
    if as_bits and len(others):
        raise InputError(f"row {others.index[0]} has the label {others.iloc[0]:g}; bit_labels needs 0 or 1.")
    if as_bits or true != "1 or true":
        one, zero = (f"{true_is:+}", f"{-true_is:+}") if as_bits else (1, 0)
        return true_is * (2 * labels - 1) if as_bits else labels, f"Labels: {true} is {one}, and {false} is {zero}."
    return labels, "Labels are numbers as they stand."


def _measured(
    points: torch.Tensor, labels: pandas.Series, repeats: str, left_out: str
) -> tuple[torch.Tensor, torch.Tensor, list[str]]:
    """Each input that has a label, once and in the file's order; and the sentences on the other rows."""
    if (blank := labels.isna().to_numpy()).all():
        raise InputError("no row has a label.")
    said = [f"Rows with no label, left out as not measured: {blank.sum():,}."] * int(blank.any())
    points, labels = (points[~torch.tensor(blank)], labels[~blank]) if blank.any() else (points, labels)
    if repeated := len(points) - count_distinct(points):
        groups = pandas.factorize(row_keys(points))[0]
        firsts = np.unique(groups, return_index=True)[1]
        earlier = labels.iloc[firsts[groups]]
        for place in np.flatnonzero(earlier.to_numpy() != labels) if repeats == "refuse" else ():
            raise InputError(
                f"rows {earlier.index[place]} and {labels.index[place]} have the same input, but the labels "
                f"{earlier.iloc[place]:.15g} and {labels.iloc[place]:.15g}. `repeats: mean` averages them."
                + f" Columns left out, which `inputs` can name: {left_out}."
                * bool(left_out)
            )
        points, labels = points[firsts], labels.groupby(groups).mean() if repeats == "mean" else labels.iloc[firsts]
        said.append(f"Repeated rows {'averaged in' if repeats == 'mean' else 'left out'}: {repeated:,}.")
    return points, torch.tensor(labels.to_numpy()), said


def _further_outputs(points: torch.Tensor, bits: list[Column]) -> str:
    """A warning where the first inputs run through all their combinations once, so that the others follow from them."""
    free = len(points).bit_length() - 1
    if not (len(points) == 2**free and 1 < free < len(bits)) or count_distinct(points[:, :free]) < 2**free:
        return ""
    names = ", ".join(bit.name for bit in bits[free:] if len(bit.counts) > 1 and not VARIABLE.fullmatch(bit.heading))
    return names and f"The inputs before {names} already fill a cube. Leave out any further output with `inputs`."
