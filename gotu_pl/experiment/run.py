"""Runs from Python: `fit` does what the command does, and a `Run` is its folder, opened."""

import html
import shlex
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas

from gotu_pl.config.yaml_reader import read_mapping
from gotu_pl.errors import InputError, Interrupted
from gotu_pl.importing import import_paths_in, look_for_modules_in
from gotu_pl.measure.any_model import measure_on
from gotu_pl.measure.measurement import Measurement
from gotu_pl.reloading import forget_outdated, leaving_no_copies_imported
from gotu_pl.runs.folder import RunFolder
from gotu_pl.theory import Task

if TYPE_CHECKING:  # a run's numbers are read without the seconds that these take to import
    from matplotlib.figure import Figure

    from gotu_pl.experiment.saved_run import SavedRun

Config = str | PathLike[str] | Mapping[str, Any]


class Run:
    """A run folder's results, model and figures. Each is read when it is first asked for.

    `model`, `task` and `measurement` build the folder's config, which is trusted like a script.

    Attributes:
        folder: The run folder.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self._files = RunFolder(RunFolder(Path(folder)).path.absolute())
        self._files.check_is_run()
        self.folder = self._files.path

    @cached_property
    def summary(self) -> dict[str, Any] | None:
        """The contents of summary.json, or None if the run has not ended."""
        return self._files.summary()

    @cached_property
    def metrics(self) -> pandas.DataFrame:
        """The rows of metrics.csv, with NaN where nothing was measured."""
        return pandas.DataFrame(self._files.metrics.read())

    @property
    def model(self) -> Any:
        """The LightningModule with the last checkpoint's weights, on the CPU and in evaluation mode."""
        return self._saved.cli.model

    @cached_property
    def task(self) -> Task:
        """The domain, the target and the seen set."""
        from gotu_pl.config.task_file import read_task

        with self._own_code():
            return read_task(str(self._files.config))

    @cached_property
    def measurement(self) -> Measurement:
        """What `model` does on the run's evaluation set."""
        saved = self._saved
        with self._own_code():
            return replace(measure_on(self.model, saved.cli.datamodule.evaluation_set), start=saved.start)

    def plot(self) -> "Figure":
        """The run's figures as the panels of one pyplot figure."""
        from gotu_pl.runs.figures import plot_panels

        return plot_panels(self._files.metrics.read(), self.summary)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}: {', '.join(f'{name} {value}' for name, value in self._outline().items())})"

    def _repr_html_(self) -> str:
        cells = {"run": self.folder.name, **self._outline()}.items()
        rows = (f"<tr><th>{name}</th><td>{html.escape(value)}</td></tr>" for name, value in cells)
        return f"<table>{''.join(rows)}</table>"

    def _outline(self) -> dict[str, str]:
        if (summary := self.summary) is None:
            return {"status": "unfinished"}
        shown = {"status": summary["status"], "steps": f"{summary['steps']:,}"}
        if summary["shown"] and summary["shown"]["selected_on"]:
            shown["selected on"] = ", ".join(summary["shown"]["selected_on"])
        if augmentation := summary["augmentation"]:
            shown["augmented"] = f"{augmentation['unseen_share']:.1%} into the unseen set"
        for region in ("seen", "unseen"):
            if (loss := summary["loss"][region]) is not None:
                shown[f"{region} loss"] = f"{loss:.3g}"
        if summary.get("readout"):
            shown["readout"] = summary["readout"]
        if summary.get("fitted") is not None:
            shown["fitted"] = "yes" if summary["fitted"] else "no"
        if summary["leakage"] is not None:
            shown["leakage"] = f"{summary['leakage']:.3f}" + " (not reliable)" * (not summary["leakage_reliable"])
        return shown

    @contextmanager
    def _own_code(self) -> Iterator[None]:
        """In this block, an import of one of the user's modules gives the code that the run had."""
        with leaving_no_copies_imported():
            look_for_modules_in(Path.cwd(), self.folder)
            forget_outdated(import_paths_in(read_mapping(self._files.config)))
            yield

    @cached_property
    def _saved(self) -> "SavedRun":
        from lightning.pytorch.utilities.seed import isolate_rng

        from gotu_pl.experiment.quiet import quiet_frameworks
        from gotu_pl.experiment.saved_run import SavedRun

        with quiet_frameworks(), isolate_rng(), leaving_no_copies_imported():
            return SavedRun(self.folder, [])


def load_run(folder: str | PathLike[str]) -> Run:
    """The run in a folder, finished or not, whatever its model's class."""
    return Run(folder)


def fit(
    config: Config | Sequence[Config],
    overrides: Mapping[str, Any] | Sequence[str] | str | None = None,
    run_dir: str | PathLike[str] | None = None,
) -> Run:
    """Do what `gotu fit` does: train, resume, or find the run finished. Bad input raises InputError.

    Args:
        config: A config file, a mapping with the keys of one, or a list of these, of which the later win.
        overrides: Keys and values such as `{"optimizer.lr": 0.01, "model": MyModel}`, or the command's options.
        run_dir: The run folder. None is one under runs/.
    """
    started = time.perf_counter()
    from gotu_pl.config.merging import as_option
    from gotu_pl.config.parser import GotuCLI
    from gotu_pl.experiment.quiet import quiet_frameworks
    from gotu_pl.experiment.training import Training

    def options(layer: Config) -> list[str]:
        settings = layer if isinstance(layer, Mapping) else {"config": layer}
        return [as_option(key, value) for key, value in settings.items()]

    layers: Sequence[Any] = config if isinstance(config, list | tuple) else [config]
    arguments = [word for layer in layers for word in options(layer)]
    if isinstance(overrides, Mapping):
        arguments += options(overrides)
    elif isinstance(overrides, str | Sequence):
        arguments += shlex.split(overrides) if isinstance(overrides, str) else map(str, overrides)
    elif overrides is not None:
        raise InputError(f"overrides must be a mapping, such as {{'optimizer.lr': 0.01}}, not {overrides!r}.")
    with quiet_frameworks(), leaving_no_copies_imported():
        training = Training(GotuCLI([*arguments, *([] if run_dir is None else options({"run_dir": run_dir}))]), started)
        code = training.run()
    if code == Interrupted(signal.SIGINT).exit_code:
        raise KeyboardInterrupt  # or Ctrl-C would only go on to the next run of a loop
    if code == Interrupted(signal.SIGTERM).exit_code:
        raise SystemExit(code)
    return Run(training.folder.path)
