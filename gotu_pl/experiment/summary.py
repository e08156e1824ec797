"""What a run comes to: summary.json, and the closing lines on the screen."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from lightning import LightningModule, Trainer
from rich.console import Console

from gotu_pl.callbacks.coefficients import WalshCoefficients
from gotu_pl.callbacks.history import History
from gotu_pl.callbacks.measure import by_length_of, diagnostics_of
from gotu_pl.callbacks.placement import callbacks_of
from gotu_pl.callbacks.train_loss import train_loss_of
from gotu_pl.data.lengths.ranges import lengths_text
from gotu_pl.data.module import GotuDataModule, data_of
from gotu_pl.drawing.labels import criterion_name
from gotu_pl.errors import clipped
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.summary.measured import add_reading, add_shown, measured, unmeasured
from gotu_pl.measure.summary.summary import Summary
from gotu_pl.models.estimator import model_class
from gotu_pl.runs.endings import ENDINGS
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.terminal import notes_on, print_measured
from gotu_pl.theory import Task


def summarize(trainer: Trainer, measurement: Measurement | None) -> Summary:
    """The summary of a fit that has ended, but for its `seconds`. An interrupted one has no closing measurement."""
    model, data, history = trainer.lightning_module, data_of(trainer), train_loss_of(trainer).history
    if measurement is None:
        history.end("signal")
    elif not measurement.is_usable:
        history.end("not_finite")
    elif history.cause is None:
        history.end("budget")
    if measurement is None or history.cause == "not_finite":
        summary = unmeasured(history.notes["status"])
        add_shown(summary, data.shown, 0.0)
        add_reading(summary, data.task)
        data.add_lengths(summary, None)
        summary.set("diagnostics", {})
    else:
        tracked = (callback.monomials for callback in callbacks_of(trainer, WalshCoefficients))
        summary = measured(measurement, next(tracked, None))
        data.add_lengths(summary, by_length_of(trainer))
        summary.set("diagnostics", {name: _finite(value) for name, value in diagnostics_of(model).items()})
    summary.values.update(status=history.status, cause=history.cause, subject=_subject(model, data))
    summary.values.update(epochs=trainer.current_epoch, steps=trainer.global_step, train_seconds=history.seconds)
    summary.set("stages", history.stages or None, None if history.stages else "No curriculum stage ran.")
    _add_training_losses(summary, model, history)
    summary.notes |= history.notes
    return summary


def _add_training_losses(summary: Summary, model: LightningModule, history: History) -> None:
    has_criterion = "criterion" in (history.terms or [getattr(model, "data_loss_name", "train")])
    losses = {
        name: _finite(history.terms.get(name)) for name in (["criterion", "train"] if has_criterion else ["train"])
    }
    summary.values["loss"] = losses | summary.values["loss"]
    why_null = "It is not finite." if history.terms else "No epoch ended with a finite loss."
    summary.notes |= {f"loss.{name}": why_null for name, loss in losses.items() if loss is None}
    if report := getattr(model, "symmetry_report", None):
        summary.set("symmetry", {**report, "penalty": _finite(history.terms.get("symmetry"))})
    else:
        summary.set("symmetry", None, "The model has no symmetry regularizer.")


def _subject(model: LightningModule, data: GotuDataModule) -> dict[str, str]:
    """What figures call the model and the task."""
    task, lengths = data.task, data.shown.lengths
    domain = str(task.domain)
    if lengths:
        domain = f"{domain.rpartition('^')[0]}^n, trained for n = {clipped(lengths_text(lengths))}"
    subject = {
        "model": model_class(model).__name__,
        "target": task.target.text,
        "domain": domain,
        "seen": str(task.seen),
    }
    loss = getattr(model, "loss_name", "own")
    if loss == "square" and not type(model).training_step.__module__.startswith("gotu_pl."):
        loss = "own"
    return subject if loss == "square" else subject | {"loss": loss}


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def task_line(task: Task) -> str:
    """The task in one line; for a table, with a second on how it was read."""
    if task.reading:
        return f"Seen: {task.seen}, on {task.domain}.\n{task.reading}"
    target, seen = clipped(task.target.text), clipped(str(task.seen))
    return f"Target {target} on {task.domain}; seen: {seen}."


def symmetry_lines(report: Mapping[str, Any] | None) -> Iterator[str]:
    """What `group: auto` has found."""
    if report and report["candidates"]:
        yield "Symmetries, tested on pairs of training points:"
        for name, evidence in report["candidates"].items():
            yield f"  {name}: {evidence['verdict']} ({evidence['pairs']:,} pairs)"
        yield f"Regularizing with {' and '.join(report['group']) or 'none of them'}."


def print_summary(console: Console, summary: Mapping[str, Any], folder: RunFolder) -> None:
    """Print how the run ended, its results, and where its files are."""
    ending = ENDINGS[summary["cause"]].headline
    console.print(
        f"\n{ending} after {_count(summary['epochs'], 'epoch')} and {_count(summary['steps'], 'step')}, "
        f"in {summary['seconds']:.0f} s ({summary['train_seconds']:.0f} s of training).",
        style="bold",
    )
    for note in notes_on(summary, "status", *(["stages"] if summary["stages"] else [])):
        console.print(note)
    if summary["loss"].get("criterion") is not None:
        console.print(f"The criterion is {criterion_name(summary)}. The other losses are mean squared errors.")
    print_measured(console, summary)
    if summary["diagnostics"]:
        shown = (f"{name} {value:.4g}" for name, value in summary["diagnostics"].items() if value is not None)
        console.print(f"\n{', '.join(shown)}")
    files = [folder.config, folder.metrics.path, folder.path / "summary.json", folder.checkpoint]
    names = (path.relative_to(folder.path).as_posix() for path in [*files, *folder.figures.values()] if path.exists())
    console.print(f"\nFiles in {folder.path}:\n  {', '.join(names)}")
