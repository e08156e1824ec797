"""From a study to its runs: each point's config is built and tried before anything is written."""

import io
import os
import platform
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.accelerators import CUDAAccelerator

from gotu_pl.callbacks.coefficients import WalshCoefficients
from gotu_pl.config.identity import can_change_results
from gotu_pl.config.merging import as_option
from gotu_pl.config.parser import GotuCLI
from gotu_pl.config.stored_table import stored_layouts
from gotu_pl.config.wandb_options import WandbOptions
from gotu_pl.config.yaml_reader import as_yaml
from gotu_pl.errors import InputError
from gotu_pl.experiment.preflight import preflight
from gotu_pl.experiment.quiet import quiet_frameworks
from gotu_pl.experiment.training import Training
from gotu_pl.importing import look_for_modules_in
from gotu_pl.lightning_internals import reading_entry_points_once
from gotu_pl.models.random_features import RandomFeatures
from gotu_pl.runs.atomic import write_text
from gotu_pl.studies.folder import StudyFolder, key_of
from gotu_pl.studies.running.job import Job
from gotu_pl.studies.spec.checks import check_lengths, check_rivals, check_tracked
from gotu_pl.studies.spec.quoting import with_settings
from gotu_pl.studies.spec.study import Point, Study, point_name
from gotu_pl.theory import BooleanCube, Task, expand, infinite_width_limit
from gotu_pl.theory.algebra.scalars import as_float
from gotu_pl.theory.predictors.names import read_predictors
from gotu_pl.theory.randomness import stream

_LONGEST_SLUG = 60
_DRAWS = 256


@dataclass(frozen=True)
class _CheckedPoint:
    point: Point
    key: str
    config: dict[str, Any]
    theory: dict[str, float]
    jobs: list[Job]


class Plan:
    """The runs of a study in a folder.

    Args:
        study: The study.
        folder: Where it is, or will be.
        overrides: Options of `gotu fit` for every run.
        elsewhere: Whether the runs are for other machines, so that this one need not have their accelerator.

    Attributes:
        remarks: What building the configs printed, each line once.
    """

    def __init__(self, study: Study, folder: StudyFolder, overrides: Sequence[str], *, elsewhere: bool = False) -> None:
        self.study, self.folder, self._overrides, self._elsewhere = study, folder, overrides, elsewhere
        folder.check_owner(study.name)
        self._tracked: dict[str, None] = {}
        self._compared: set[str] = set()
        self._lengths: set[int] = set()
        figures = [spec for spec in study.presentation.figure if spec.kind != "length"]
        self._named = [*study.presentation.quantities, *(y for spec in figures for y in spec.y)]
        # A run keeps its folder when its labels change, since the name ends in what tells runs apart.
        self._existing = {"-".join(p.name.split("-")[-2:]): p.name for p in folder.path.glob("runs/*")}
        self._layouts = stored_layouts(folder.path.glob("runs/*"))
        self._points: dict[str, _CheckedPoint] = {}
        look_for_modules_in(*study.folders)
        cli = None
        with redirect_stderr(io.StringIO()) as printed, quiet_frameworks(), reading_entry_points_once():
            for point in _grouped(_grouped(study.points, "model"), "data"):
                try:
                    cli = self._add(point, cli)
                except InputError as error:
                    where = f" at {point_name(point.labels)}" if point.labels else ""
                    raise type(error)(f"{study.path}{where}: {error}") from None
        place = {id(point): number for number, point in enumerate(study.points)}
        self._points = dict(sorted(self._points.items(), key=lambda item: place[id(item[1].point)]))
        try:
            check_tracked(self._named, self._tracked)
            check_lengths(self._named, self._lengths)
            drawn = [spec.kind for spec in study.presentation.figure]
            check_rivals([*self._named, *drawn], self._compared)
        except InputError as error:
            raise InputError(f"{study.path}: {error}") from None
        self.remarks = list(dict.fromkeys(printed.getvalue().splitlines()))
        self.jobs = [job for checked in self._points.values() for job in checked.jobs]

    def write(self, command: str) -> None:
        """Make these the study's runs. Those of an earlier version stay on disk, and out of the report."""
        study, points = self.study, list(self._points.values())
        presentation = with_settings(study.presentation, [(each.point.labels, each.config) for each in points])
        # A cause was found, and a first look taken, on the runs that the study's own file describes.
        is_overridden = _may_change_runs(self._overrides)
        if is_overridden or not study.is_as_claimed:
            claims = [claim.model_copy(update={"cause": None}) for claim in presentation.claims]
            presentation = presentation.model_copy(update={"claims": claims})
        self.folder.write_manifest(
            {
                "name": study.name,
                "scale": study.scale,
                "command": command,
                "machine": "a Slurm cluster" if self._elsewhere else _machine(),
                "presentation": presentation.model_dump(exclude_unset=True),
                "wandb": points[0].config["wandb"],
                "wandb_place": WandbOptions(**points[0].config["wandb"]).place(),
                "points": [
                    {
                        "labels": each.point.labels,
                        "theory": each.theory,
                        "runs": {job.name: job.seed for job in each.jobs},
                        "first_look": None if is_overridden else each.point.first_look,
                    }
                    for each in points
                ],
                "looks": self.folder.looks(),
            }
        )
        for each in points:
            for path in (self.folder.config(each.key), self.folder.log(each.key)):
                path.parent.mkdir(exist_ok=True)
            write_text(self.folder.config(each.key), as_yaml(each.config))

    def _add(self, point: Point, earlier: GotuCLI | None) -> GotuCLI:
        arguments = [*(as_option(*setting) for setting in point.settings), *self._overrides]
        cli = GotuCLI([*arguments, f"--seed_everything={point.seeds[0]}"], self._layouts, earlier)
        if reading := cli.datamodule.task.reading:
            print(reading, file=sys.stderr)  # one of the remarks, so that it can be checked before any run begins
        trainer = cli.stored["trainer"]
        if str(trainer["devices"]) != "1" or trainer["num_nodes"] != 1:
            raise InputError("a sweep gives each run one device, and --jobs runs several. Set trainer.devices to 1.")
        if self._elsewhere:
            cli.config_init.trainer.accelerator = "cpu"
        training = Training(cli, 0)
        key = key_of(training.identity.digest, training.budget)
        if key in self._points:
            hint = " An option on the command line may override the axis." * bool(self._overrides)
            raise InputError(f"this is the same run as at {point_name(self._points[key].point.labels)}.{hint}")
        jobs = [self._job(point, key, training, seed) for seed in point.seeds]
        for job in jobs:
            self.folder.check_run(job.name)
        if not all(self.folder.is_finished(job.name) for job in jobs):
            preflight(training.trainer, cli.model, cli.datamodule, trainer["accelerator"] if self._elsewhere else None)
        terms = _tracked_terms(cli) if any("coefficients" in name for name in self._named) else []
        self._tracked |= dict.fromkeys(terms)
        self._lengths.update(cli.datamodule.lengths)
        self._compared |= {each.name for each in read_predictors(cli.rivals)}
        theory = _theory_values(cli.datamodule.task, cli.model, self._named, terms)
        self._points[key] = _CheckedPoint(point, key, cli.written, theory, jobs)
        return cli

    def _job(self, point: Point, key: str, training: Training, seed: int) -> Job:
        slug = re.sub(r"[^A-Za-z0-9.]+", "_", point_name(point.labels))[:_LONGEST_SLUG].strip("_.") or "run"
        name = self._existing.get(f"{key}-seed{seed}", f"{slug}-{key}-seed{seed}")
        study = {
            "name": self.study.name,
            "scale": self.study.scale,
            "point": point.labels,
            "label": point_name(point.labels),
        }
        uses_gpu = isinstance(training.trainer.accelerator, CUDAAccelerator)
        return Job(self.folder, name, key, seed, training.identity.digest, study, Path.cwd(), tuple(sys.path), uses_gpu)


def _may_change_runs(overrides: Sequence[str]) -> bool:
    """Whether an option sets anything but the devices, the display and W&B."""
    keys = (option[2:].partition("=")[0] for option in overrides if option.startswith("--"))
    return any(map(can_change_results, keys))


def _grouped(points: Sequence[Point], section: str) -> list[Point]:
    """The points, with those next to each other that are likely to share their data or model, so it is made once."""
    groups: dict[str, list[Point]] = {}
    for point in points:
        settings = [each for each in point.settings if each[0].partition(".")[0] in ("config", section)]
        groups.setdefault(repr((settings, point.seeds[0])), []).append(point)
    return [point for group in groups.values() for point in group]


def _tracked_terms(cli: GotuCLI) -> list[str]:
    for callback in cli.callbacks:
        if isinstance(callback, WalshCoefficients):
            callback.prepare(cli.datamodule)
            return list(map(cli.datamodule.task.domain.name, callback.monomials))
    return []


def _machine() -> str:
    gpus = torch.cuda.device_count()
    parts = [f"{os.cpu_count()} cores ({platform.machine()})", f"{gpus or 'no'} GPU{'s' * (gpus > 1)}"]
    return f"{' and '.join(parts)}, torch {torch.__version__}, gotu_pl {version('gotu_pl')}"


def _theory_values(
    task: Task, model: LightningModule, quantities: Sequence[str], terms: Sequence[str]
) -> dict[str, float]:
    """Those of `theory.influence` and `infinite_width.*` that are asked for and apply to a run with these terms."""
    found: dict[str, float] = {}
    if task.classes or not isinstance(task.domain, BooleanCube):
        return found
    try:
        if "theory.influence" in quantities and (bit := _frozen_bit(task)) is not None:
            found["theory.influence"] = as_float(expand(task).influences[bit])
        asked = [name for name in quantities if name.startswith("infinite_width.")]
        if asked and isinstance(model, RandomFeatures) and model.feature_scale is None:
            limit = infinite_width_limit(task, model._activation[0])
            if limit.interpolates and limit.leakage is not None:
                found["infinite_width.leakage"] = limit.leakage
            for term in terms:
                if {name := f"infinite_width.coefficients.{term}", "infinite_width.coefficients"} & set(asked):
                    found[name] = as_float(limit.polynomial.coefficient(term).real)
    except InputError:  # out of the theory's reach: the report leaves the cell empty
        pass
    return found


def _frozen_bit(task: Task) -> int | None:
    """k, if the seen set is x_k == 1 or x_k == -1."""
    points = task.seen.sample(_DRAWS, stream(0, "frozen bit"))
    constant = torch.nonzero((points == points[0]).all(0)).flatten().tolist()
    return constant[0] if len(constant) == 1 and task.seen.mass()[0] == 0.5 else None
