"""Writes reference/summary.md from gotu_pl/measure/summary/fields.py: `python docs/summary.py`."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from gotu_pl.measure.summary.fields import MEASURED, OCCASIONAL, OF_TRAINING, RECORDS, Field, Record

PAGE = Path(__file__).parent / "reference/summary.md"
_TEXT = """\
<!-- Written by docs/summary.py from gotu_pl/measure/summary/fields.py. Edit those files, not this one. -->

# The summary

When a run ends, it writes its results to `summary.json`, in strict JSON. This page lists every field.
`measure_model(...).summary()` returns the same fields, except those that describe training.

Below, m is the model, f the target and g the [min-degree interpolator](concepts.md). For a
[classifier](classifiers.md), m is the readout of the model's outputs. The tables have these columns:

- **Field** is the path of keys, joined by dots. A star stands for any key or index. A [study](studies.md) names a
  number by its path, as in `loss.unseen` or `stages.3.steps`.
- **Unseen** marks a number that depends on what the model does on the unseen set. A study judges such a number only on
  seeds that have fitted the seen set, unless the number is a score on a table's held-out rows.
- **Metrics** is the column of `metrics.csv` that holds the number over the course of training.

Three more entries accompany the fields:

| Entry | Meaning |
| --- | --- |
| `format` | The [format](runs.md#format) in which the run was stored. |
| `standard_errors` | The standard errors of the estimated fields, under the same keys; 0 for an exact value. |
| `notes` | By field, the reason for each null, and any warning. Notes are for people, and their wording may change. |

## Training

{training}

## Measurements

[Measurements](measurements.md) explains how these fields are computed.

{measured}

## Optional fields

These fields are absent or null unless they apply to the run, or you have asked for them.

{occasional}

## Nested records

{records}
"""


def _table(fields: Sequence[Field]) -> str:
    lines = ["| Field | Meaning | Unseen | Metrics |", "| --- | --- | --- | --- |"]
    for field in fields:
        column = f"`{field.column}`" if field.column else ""
        lines.append(f"| `{field.path}` | {field.meaning} | {'yes' if field.unseen else ''} | {column} |")
    return "\n".join(lines)


def _section(record: Record) -> str:
    about = textwrap.fill(record.about, 120, break_on_hyphens=False)
    lines = [f"### {record.path.removesuffix('.*')}", "", about, "", "| Field | Meaning |", "| --- | --- |"]
    return "\n".join([*lines, *(f"| `{record.path}.{key}` | {meaning} |" for key, meaning in record.keys.items())])


def page() -> str:
    """The text of the page."""
    tables = {"training": _table(OF_TRAINING), "measured": _table(MEASURED), "occasional": _table(OCCASIONAL)}
    return _TEXT.format(**tables, records="\n\n".join(map(_section, RECORDS)))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
