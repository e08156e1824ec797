"""The Lightning logger of a run: it gathers what is logged at one step into one row."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers.logger import DummyLogger
from torch import Tensor
from typing_extensions import override

from gotu_pl.lightning_internals import epochs_done
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.metrics_file import COUNTS, Row


def is_number(value: Any) -> bool:
    """Whether a logged value fits a cell, as an image or a histogram does not."""
    return isinstance(value, Real) or (isinstance(value, Tensor) and value.numel() == 1)


class MetricsLogger(DummyLogger):
    """Writes metrics.csv, once `open` is called. Its `experiment` ignores all, so code for W&B runs without W&B.

    A row's `step` and `epoch` count those that are done, whereas Lightning gives the index of the last one, from 0.
    """

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self._folder = folder
        self._trainer: Trainer | None = None
        self._listener: Callable[[Row], None] = lambda _: None
        self._row: Row = {}
        self._written: Row = {}  # the file's last row

    def open(self, trainer: Trainer, step: int, listener: Callable[[Row], None]) -> None:
        """Go on at this step (-1 for a new run). The listener gets every row but the last, which may still grow."""
        self._trainer, self._listener = trainer, listener
        rows = self._folder.metrics.trim(step)
        self._row = self._written = rows.pop() if rows else {}
        for row in rows:
            listener(row)

    @override
    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        if (trainer := self._trainer) is None or trainer.global_step < self._row.get("step", 0):
            return  # a resumed fit has not loaded its step yet
        if self._row and trainer.global_step != self._row["step"]:
            self.flush()
            self._listener(self._row)
            self._row = {}
        numbers = {name: float(value) for name, value in metrics.items() if is_number(value)}
        counts = {name: int(numbers[name]) for name in COUNTS if numbers.get(name, 0.5).is_integer()}
        self._row = {**self._row, **numbers, **counts, "step": trainer.global_step, "epoch": epochs_done(trainer)}

    def flush(self) -> None:
        """Bring the file up to date. If more is logged at the same step, its row is written again."""
        if self._row and self._row != self._written:
            if self._row["step"] == self._written.get("step"):
                self._folder.metrics.replace_last(self._row)
            else:
                self._folder.metrics.append(self._row)
            self._written = self._row

    @property
    @override
    def save_dir(self) -> str:
        return str(self._folder.path)


class LearningRate(Callback):
    """Adds the rate of each epoch's last step to its row, as `lr`. A value that the module logs so takes its place."""

    def __init__(self, logger: MetricsLogger) -> None:
        self._logger = logger
        self._rate: float | None = None

    @override
    def on_before_optimizer_step(self, trainer: Trainer, pl_module: LightningModule, optimizer: Any) -> None:
        self._rate = optimizer.param_groups[0].get("lr")

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not getattr(pl_module, "full_batch", False):  # a solver has none
            self._logger.log_metrics({"lr": self._rate})
