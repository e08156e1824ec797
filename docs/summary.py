"""Writes summary.md from the table of the summary's fields: `python docs/summary.py`."""

from collections.abc import Sequence
from pathlib import Path

from gotu_pl.measure.summary.fields import MEASURED, OCCASIONAL, OF_TRAINING, Field

_PAGE = """\
# The summary

A run's `summary.json` is strict JSON with these fields. `measure_model(...).summary()` gives those that need no run.
Below, m is the model, f the target and g its [min-degree interpolator](theory.md). A star stands for any key or index.
A [study](studies.md) names a number by its path, and judges one that concerns the unseen set on fitted seeds alone,
unless it is a score on a table's held-out rows.

Three more entries go with the fields. `format` is the [format](runs.md#format) in which the run was stored.
`standard_errors` has the shape of the estimated fields, with 0 where a value is exact. `notes` gives, by field, the
reason for each null and any warning. Notes are for people, and their words may change.

## Training

{training}

## Measurements

{measured}

## Where they apply

{occasional}
"""


def _table(fields: Sequence[Field]) -> str:
    lines = ["| field | meaning | concerns the unseen set | column of `metrics.csv` |", "| --- | --- | --- | --- |"]
    for field in fields:
        column = f"`{field.column}`" if field.column else ""
        lines.append(f"| `{field.path}` | {field.meaning} | {'yes' if field.unseen else ''} | {column} |")
    return "\n".join(lines)


def page() -> str:
    """The text of summary.md."""
    return _PAGE.format(training=_table(OF_TRAINING), measured=_table(MEASURED), occasional=_table(OCCASIONAL))


if __name__ == "__main__":
    (Path(__file__).parent / "reference/summary.md").write_text(page(), encoding="utf-8")
