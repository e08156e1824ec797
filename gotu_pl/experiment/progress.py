"""The progress display: a line for each stage, and on a terminal a live line below them."""

import time
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from rich.console import Console
from rich.live import Live
from rich.text import Text
from torch import Tensor
from typing_extensions import override

from gotu_pl.data.module import data_of
from gotu_pl.data.stage import Stage

_SECONDS_BETWEEN_LINES = 10.0


class Progress(ProgressBar):
    """Prints the stage, radius, samples and latest losses after each stage that is measured, and every ten seconds.

    The live line is drawn by a thread that reads the trainer, so it costs a step nothing.
    """

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console, self._enabled = console, True
        self._live: Live | None = None
        self._stage: Stage | None = None
        self._losses: list[str] = []
        self._headings: list[str] = []
        self._latest: dict[str, Tensor] = {}
        self._began = self._printed = time.monotonic()

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        data = data_of(trainer)
        # Reading the property brings this dict up to date, which is not for another thread to do.
        self._latest = trainer.callback_metrics
        self._stage, self._began, self._printed = data.stage, time.monotonic(), time.monotonic()
        regions = data.evaluation_set.regions
        training = dict.fromkeys([getattr(pl_module, "data_loss_name", "train"), "train"])
        self._losses = [*training, *(regions if "unseen" in regions else regions[-1:])]
        stage = ["stage", "length" if data.stage.parts else "radius"] if data.stage else []
        self._headings = [*stage, "samples", "epoch", "step", *self._losses, "time"]
        self.print(self._line(self._headings))
        if self._enabled and self._console.is_terminal:
            self._live = Live(console=self._console, get_renderable=self._live_line, transient=True)
            self._live.start()

    @override
    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        stage = data_of(trainer).stage
        was_measured = stage is not self._stage and (self._stage is None or self._stage.is_measured)
        if was_measured or time.monotonic() - self._printed > _SECONDS_BETWEEN_LINES:
            self.print(self._status())
            self._printed = time.monotonic()
        self._stage = stage

    @override
    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._stop_live()
        self.print(self._status())

    @override
    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self._stop_live()

    @override
    def print(self, *args: Any, **kwargs: Any) -> None:
        if self._enabled:
            self._console.print(*args)

    @override
    def enable(self) -> None:
        self._enabled = True

    @override
    def disable(self) -> None:
        self._enabled = False

    def _stop_live(self) -> None:
        if self._live is not None:
            self._live.stop()
            self._live = None

    def _live_line(self) -> Text:
        return Text(self._status(), style="dim", no_wrap=True)

    def _status(self) -> str:
        trainer, stage = self.trainer, self._stage
        losses = [self._latest.get(f"loss/{name}") for name in self._losses]
        return self._line(
            [
                *([f"{stage.number}/{stage.total}", "-" if stage.radius is None else stage.radius] if stage else []),
                f"{stage.samples if stage else data_of(trainer).epoch_size:,}",
                trainer.current_epoch,
                trainer.global_step,
                *("-" if loss is None else f"{float(loss):.3g}" for loss in losses),
                f"{time.monotonic() - self._began:.0f} s",
            ]
        )

    def _line(self, cells: list[Any]) -> str:
        return "".join(f" {cell:>{max(7, len(name))}}" for cell, name in zip(cells, self._headings, strict=True))
