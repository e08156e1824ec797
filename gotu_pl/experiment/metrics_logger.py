"""The Lightning logger of a run: it gathers what is logged at one step into one row."""

from collections.abc import Callable, Mapping
from typing import Any

from lightning.pytorch.loggers import Logger
from typing_extensions import override

from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.metrics_file import Row


class MetricsLogger(Logger):
    """Writes rows to metrics.csv, and hands each to a listener. It does nothing until `open` is called."""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self._folder = folder
        self._listener: Callable[[Row], None] | None = None
        self._row: Row = {}
        self._written = -1

    def open(self, step: int, listener: Callable[[Row], None]) -> None:
        """Go on after this step (-1 for a new run). The listener first gets the rows that are kept."""
        self._listener = listener
        for row in self._folder.metrics.trim(step):
            self._written = int(row["step"])
            listener(row)

    @override
    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        # Lightning files what `self.log` gets at an epoch's end under the step before ours.
        step = max(step or 0, int(self._row.get("step", 0)))
        if self._listener is None or step <= self._written:
            return
        if step != self._row.get("step"):
            self.flush()
        values = {key: value if isinstance(value, int) else float(value) for key, value in metrics.items()}
        self._row = {
            **self._row,
            **values,
            "step": step,
            "epoch": max(self._row.get("epoch", 0), values.get("epoch", 0)),
        }

    def flush(self) -> None:
        """Write the row of the latest step. Nothing more can be logged at that step."""
        if self._row and self._listener is not None:
            row, self._row, self._written = self._row, {}, int(self._row["step"])
            self._folder.metrics.append(row)
            self._listener(row)

    @override
    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """config.yaml already has them."""

    @property
    @override
    def save_dir(self) -> str:
        return str(self._folder.path)

    @property
    @override
    def name(self) -> str:
        return ""

    @property
    @override
    def version(self) -> str:
        return ""
