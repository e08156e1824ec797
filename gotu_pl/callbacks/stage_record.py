"""What the summary says of a curriculum's stage: its cost, and how far ahead of it the model is."""

import math
from contextlib import suppress
from typing import Any

from lightning import Trainer

from gotu_pl.callbacks.logs import log_now
from gotu_pl.callbacks.measure import as_in_validation, measurement_of
from gotu_pl.data.module import data_of
from gotu_pl.data.stage import Stage
from gotu_pl.errors import InputError
from gotu_pl.measure.any_model import measure_model
from gotu_pl.measure.estimates import ComplexEstimate
from gotu_pl.runs.metrics_file import weight_column

_AT_ITS_END = ("loss", "next_shell_loss", "top_coefficient")


def new_record(stage: Stage) -> dict[str, Any]:
    """The record of a stage that is about to begin."""
    spent = {"epochs": 0, "converged": False, "steps": 0, "seconds": 0.0}
    return {"radius": stage.radius, "samples": stage.samples, **spent, **dict.fromkeys(_AT_ITS_END)}


def add_epoch(record: dict[str, Any], steps: int, seconds: float) -> None:
    """Count an epoch. A total that an earlier release did not record stays null."""
    spent = {"epochs": 1, "steps": steps, "seconds": seconds}
    record.update({name: record[name] + more for name, more in spent.items() if record[name] is not None})


def record_stage_end(trainer: Trainer, record: dict[str, Any]) -> None:
    """As a stage ends: log the loss at each Hamming weight, and record the next shell's and the top coefficient."""
    if not trainer.limit_val_batches:
        return
    with as_in_validation(trainer):
        measurement = measurement_of(trainer)
        if data_of(trainer).lengths:
            record["next_shell_loss"] = _at_the_next_length(trainer, record["radius"])
        else:
            with suppress(InputError):  # the domain has no weights, or the task no target
                losses = {weight: each.value for weight, each in enumerate(measurement.loss_by_weight())}
                losses = {weight: loss for weight, loss in losses.items() if math.isfinite(loss)}
                log_now(trainer, {weight_column(weight): loss for weight, loss in losses.items()})
                record["next_shell_loss"] = None if record["radius"] is None else losses.get(record["radius"] + 1)
        with suppress(InputError):
            if (term := measurement.points.predicted.top_term) is not None:
                top = measurement.coefficient(term)
                value = [part.value for part in top] if isinstance(top, ComplexEstimate) else top.value
                record["top_coefficient"] = value if math.isfinite(abs(top.value)) else None


def _at_the_next_length(trainer: Trainer, radius: int | None) -> float | None:
    data = data_of(trainer)
    if (task := data.task_after(radius)) is None:
        return None
    measurement = measure_model(trainer.lightning_module, task, eval_size=data.eval_size, seed=data.seed)
    return loss if math.isfinite(loss := measurement.scores["loss"]["full"].value) else None
