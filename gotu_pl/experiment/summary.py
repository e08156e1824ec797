"""What a run comes to: summary.json, and the closing lines on the screen."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from lightning import LightningModule, Trainer
from rich.console import Console

from gotu_pl.callbacks.coefficients import WalshCoefficients
from gotu_pl.callbacks.measure import by_length_of, diagnostics_of
from gotu_pl.callbacks.placement import callbacks_of
from gotu_pl.callbacks.train_loss import train_loss_of
from gotu_pl.data.lengths.ranges import lengths_text
from gotu_pl.data.module import GotuDataModule, data_of
from gotu_pl.errors import clipped
from gotu_pl.experiment.exposure_fields import with_exposure
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.summary_fields import SummaryFields, summary_fields
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.terminal import print_measured
from gotu_pl.theory import Task

_ENDINGS = {
    "converged": "Converged",
    "out_of_budget": "Used up the budget",
    "diverged": "Diverged",
    "interrupted": "Interrupted",
}
_REASONS = {
    "diverged": "The loss or the outputs stopped being finite. Try a lower learning rate, or smaller features.",
    "interrupted": "The run was interrupted. The same command resumes it from its last checkpoint.",
}


def summarize(trainer: Trainer, seconds: float, measurement: Measurement | None) -> dict[str, Any]:
    """The fields of summary.json. An interrupted run has no closing measurement."""
    model, history = trainer.lightning_module, train_loss_of(trainer).history
    status = "interrupted" if measurement is None else history.status or "out_of_budget"
    if measurement is not None and not measurement.outputs.isfinite().all():
        status = "diverged"
    if measurement is None or status in _REASONS:
        found = SummaryFields(_REASONS[status])
        found.notes["status"] = _REASONS[status]
    else:
        tracked = (callback.monomials for callback in callbacks_of(trainer, WalshCoefficients))
        found = summary_fields(measurement, next(tracked, None))
    has_criterion = (
        "criterion" in history.terms if history.terms else getattr(model, "data_loss_name", "") == "criterion"
    )
    training = {name: _finite(history.terms.get(name)) for name in ["criterion"] * has_criterion + ["train"]}
    found.fields["loss"] = training | found.fields["loss"]
    for name in (name for name, loss in training.items() if loss is None):
        found.notes[f"loss.{name}"] = _REASONS["diverged"] if history.terms else "No epoch ended with a finite loss."
    if not history.stages:
        found.notes["stages"] = "No curriculum stage ran."
    symmetry = (report := getattr(model, "symmetry_report", None)) and {**report, "penalty": _finite(history.penalty)}
    diagnostics = {} if status in _REASONS else {name: _finite(value) for name, value in diagnostics_of(model).items()}
    if symmetry is None:
        found.notes["symmetry"] = "The model has no symmetry regularizer."
    if status == history.status == "out_of_budget":
        found.notes["status"] = (
            "Training ended above its loss threshold, and a larger max_epochs would not continue it."
        )
    found.notes.update(history.notes)
    summary = {
        "status": status,
        "subject": _subject(model, data_of(trainer)),
        "epochs": trainer.current_epoch,
        "steps": trainer.global_step,
        "seconds": seconds,
        "train_seconds": history.seconds,
        "stages": history.stages or None,
        "symmetry": symmetry,
        "diagnostics": diagnostics,
        **found.as_dict(),
    }
    return with_exposure(summary, data_of(trainer), None if status in _REASONS else by_length_of(trainer))


def _subject(model: LightningModule, data: GotuDataModule) -> dict[str, str]:
    """What figures call the model and the task."""
    task, lengths = data.task, data.exposure.lengths
    domain = str(task.domain)
    if lengths:
        domain = f"{domain.rpartition('^')[0]}^n, trained for n = {clipped(lengths_text(lengths))}"
    return {"model": type(model).__name__, "target": task.target.text, "domain": domain, "seen": str(task.seen)}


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
    notes = summary["notes"]
    ending = "Stopped" if summary["status"] == "out_of_budget" and "status" in notes else _ENDINGS[summary["status"]]
    console.print(
        f"\n{ending} after {_count(summary['epochs'], 'epoch')} and {_count(summary['steps'], 'step')}, "
        f"in {summary['seconds']:.0f} s ({summary['train_seconds']:.0f} s of training).",
        style="bold",
    )
    for note in filter(None, [notes.get("status"), summary["stages"] and notes.get("stages")]):
        console.print(note)
    if summary["loss"].get("criterion") is not None:
        console.print("The criterion is the loss that was minimized. The other losses are mean squared errors.")
    print_measured(console, summary)
    if summary["diagnostics"]:
        shown = (f"{name} {value:.4g}" for name, value in summary["diagnostics"].items() if value is not None)
        console.print(f"\n{', '.join(shown)}")
    files = [folder.config, folder.metrics.path, folder.path / "summary.json", folder.checkpoint]
    names = (path.relative_to(folder.path).as_posix() for path in [*files, *folder.figures.values()] if path.exists())
    console.print(f"\nFiles in {folder.path}:\n  {', '.join(names)}")
