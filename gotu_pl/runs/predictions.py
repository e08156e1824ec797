"""predictions.csv: a function's output at each evaluation point."""

from pathlib import Path

import pandas

from gotu_pl.measure.measurement import Measurement
from gotu_pl.runs.atomic import replacing


def write_predictions(path: Path, measurement: Measurement) -> None:
    """Write the columns x0, x1, ..., `seen`, `target` and `output`. Complex values are written as Python's.

    Off the rows of a table, `target` is empty.
    """
    points = measurement.points
    table = pandas.DataFrame(points.points.numpy()).add_prefix("x")
    table = table.assign(seen=points.seen.numpy(), target=points.labels.numpy(), output=measurement.outputs.numpy())
    with replacing(path) as draft:
        table.to_csv(draft, index=False, compression=None)
