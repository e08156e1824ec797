"""predictions.csv: a function's output at each evaluation point, or at each row of a user's file."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas
import torch
from torch import Tensor

from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.readout import signs
from gotu_pl.runs.atomic import replacing
from gotu_pl.theory import Task
from gotu_pl.theory.rows import Rows
from gotu_pl.theory.table_task import TableTask

# What a spreadsheet would run. A number, or a sequence that begins with a gap or a sign, can call nothing.
_FORMULA = re.compile(r"\s*([=@]|[+-].*[(|!])", re.DOTALL)


def evaluation_predictions(
    measurement: Measurement, spell: Callable[[Tensor], pandas.DataFrame] | None = None
) -> pandas.DataFrame:
    """Each evaluation point, and each row that a table has not measured, with `seen`, `target` and `output`.

    Args:
        measurement: The function's outputs.
        spell: Writes points (n, d) in a table's own columns. None writes their coordinates as x0, x1, ...
    """
    evaluated, task = measurement.points, measurement.points.task_of_classes or measurement.points.task
    points, outputs, seen = evaluated.points, _own_outputs(measurement), evaluated.seen
    labels = evaluated.labels if task is evaluated.task else task.labels(points)
    if isinstance(task, TableTask):
        listed = torch.cat([task.rows.rows, task.unlabelled])
        more = listed[~Rows(task.domain, points, "the evaluation points").contains(listed)]
        points, outputs = torch.cat([points, more]), torch.cat([outputs, _outputs(measurement, more)])
        seen, labels = torch.cat([seen, task.seen.contains(more)]), torch.cat([labels, task.labels(more)])
    inputs = pandas.DataFrame(points.numpy()).add_prefix("x") if spell is None else spell(points)
    target = _classes(task, labels) if task.classes else labels.numpy()
    return _beside(inputs, {"seen": seen.numpy(), "target": target, **_output_columns(measurement, outputs)})


def row_predictions(measurement: Measurement, cells: pandas.DataFrame, points: Tensor) -> pandas.DataFrame:
    """The cells of rows that are these points (n, d), with `seen` and `output`."""
    cells = cells.convert_dtypes()  # whole numbers beside a blank were read as floats
    seen = measurement.points.task.seen.contains(points)
    return _beside(cells, {"seen": seen.numpy(), **_output_columns(measurement, _outputs(measurement, points))})


def write_predictions(path: Path, table: pandas.DataFrame) -> None:
    """Complex values are written as Python's. Text that a spreadsheet would run gets an apostrophe before it."""
    columns = [cells if cells.dtype.kind in "biufc" else cells.map(_inert) for _, cells in table.items()]
    with replacing(path) as draft:
        pandas.concat(columns, axis=1).rename(columns=_inert).to_csv(draft, index=False, compression=None)


def _own_outputs(measurement: Measurement) -> Tensor:
    """Those on the evaluation set, with no readout."""
    return measurement.outputs if measurement.logits is None else measurement.logits


def _outputs(measurement: Measurement, points: Tensor) -> Tensor:
    return measurement.queries.raw(points) if len(points) else _own_outputs(measurement)[:0]


def _output_columns(measurement: Measurement, outputs: Tensor) -> dict[str, Any]:
    """`output`. For classes, that is the class with the largest logit, unless several tie; each logit follows it."""
    if (task := measurement.points.task_of_classes) is None:
        return {"output": outputs.numpy()}
    is_chosen = signs(outputs) == 1
    chosen = outputs.argmax(1).double().where(is_chosen.any(1), torch.nan)
    names = task.class_names or range(outputs.shape[1])
    logits = {f"logit_{name}": column.numpy() for name, column in zip(names, outputs.T, strict=True)}
    return {"output": _classes(task, chosen), **logits}


def _classes(task: Task, numbers: Tensor) -> Any:
    """A column of classes, by their names if they have any. NaN is an empty cell."""
    names = task.class_names or range(task.classes or 0)
    return pandas.Categorical.from_codes(numbers.nan_to_num(-1).long().numpy(), names).astype(object)


def _beside(inputs: pandas.DataFrame, columns: Mapping[str, Any]) -> pandas.DataFrame:
    """The inputs, and then further columns. A name that the inputs have taken gets a prefix."""
    added: dict[str, Any] = {}
    for name, values in columns.items():
        while name in inputs.columns:
            name = f"gotu_{name}"
        added[name] = values
    return pandas.concat([inputs, pandas.DataFrame(added, inputs.index)], axis=1)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
