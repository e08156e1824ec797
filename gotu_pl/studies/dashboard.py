"""A study in Weights & Biases: its offline runs uploaded, and a dashboard over them."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gotu_pl.config.wandb_options import WandbOptions
from gotu_pl.errors import InputError, RunError
from gotu_pl.studies.results import Results

_RUNS_IN_A_SYNC = 100
_SECONDS_FOR_AN_ANSWER = 30
_MOST_LINES = 50


def workspace(results: Results, entity: str, project: str) -> Any:
    """The dashboard: one line for each point of the grid, which is the mean of the seeds that count."""
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as views
    from wandb_workspaces.expr import And

    def lines(title: str, **options: Any) -> Any:
        return panels.LinePlot(title=title, x="step", max_runs_to_show=_MOST_LINES, **options)

    sections = {
        "Losses": [
            lines(f"{name} loss", y=[f"loss/{name}"], log_y=True) for name in ("train", "seen", "unseen", "full")
        ],
        "Coefficients": [lines("coefficients", metric_regex="^coef/"), lines("leakage", y=["leakage"])],
        "Degree profile": [
            lines("mass by degree", metric_regex="^mass/", log_y=True),
            panels.MediaBrowser(media_keys=["figures/spectrum"]),
        ],
        "Stages": [lines(name, y=[name]) for name in ("stage", "radius", "samples")],
        "Report": [
            panels.MediaBrowser(media_keys=["figures/figure1"]),
            *(panels.WeavePanelSummaryTable(table_name=f"tables/{name}") for name in ("means", "claims")),
        ],
    }
    return views.Workspace(
        entity=entity,
        project=project,
        name=results.name,
        sections=[views.Section(name=name, panels=shown, is_open=True) for name, shown in sections.items()],
        runset_settings=views.RunsetSettings(
            filters=And(views.Metric("ID").isin(shown_runs(results))), groupby=[views.Metric("JobType")]
        ),
    )


def shown_runs(results: Results) -> list[str]:
    """The W&B ids of the runs that count and of the report. The group also has those of other scales and versions."""
    folders = [*(run.folder.path for run in results.runs if run.counts), results.folder.path]
    return [attempt.name.rpartition("-")[2] for attempt in _last_attempts(folders)]


def offline_runs(results: Results) -> list[Path]:
    """What is still to upload."""
    attempts = _last_attempts([*(run.folder.path for run in results.runs), results.folder.path])
    return [each for each in attempts if each.name.startswith("offline-") and not any(each.glob("*.synced"))]


def _last_attempts(folders: Sequence[Path]) -> Iterator[Path]:
    """The last W&B run in a folder holds the whole history."""
    for folder in folders:
        if attempts := list(folder.glob("wandb/*run-*_*-*")):
            yield max(attempts, key=lambda path: path.name.removeprefix("offline-"))


def publish(studies: Sequence[Results], entity: str | None, project: str | None) -> Iterator[str]:
    """Upload each study's offline runs and create its dashboard, and yield a line on each step."""
    try:
        import wandb_workspaces  # noqa: F401
    except ImportError:
        raise InputError("gotu dashboard needs wandb-workspaces: install gotu_pl with its extra `dashboard`.") from None
    import wandb
    from wandb.sdk.lib.service.service_connection import WandbApiFailedError

    try:
        if not wandb.login(prompt=False, verify=False):
            raise InputError("gotu dashboard needs a W&B account: run `wandb login`, or set WANDB_API_KEY.")
        account = wandb.Api(timeout=_SECONDS_FOR_AN_ANSWER).default_entity
        for results in studies:
            chosen = WandbOptions(**results.manifest["wandb"]).place(*results.manifest.get("wandb_place", ()))
            place = entity or chosen[0] or str(account), project or chosen[1]
            if not shown_runs(results):
                raise InputError(f"No finished run of {results.name} was logged to W&B, so there is nothing to show.")
            waiting = offline_runs(results)
            yield f"{results.name}: {len(waiting)} offline run{'s' * (len(waiting) != 1)} to upload."
            if (entity or project) and len(waiting) < len(shown_runs(results)):
                yield "Runs that were uploaded earlier stay where they are, and show only in a dashboard there."
            for start in range(0, len(waiting), _RUNS_IN_A_SYNC):
                _sync(waiting[start : start + _RUNS_IN_A_SYNC], *place)
            if left := offline_runs(results):  # wandb sync exits with 0 even then
                raise RunError(f"{len(left)} of the runs were not uploaded. The same command tries them again.")
            yield f"Its dashboard: {workspace(results, *place).save().url}"
    except (wandb.Error, WandbApiFailedError) as error:
        raise RunError(f"W&B: {str(error).rstrip('.')}. The runs on disk are as they were.") from None


def _sync(folders: Sequence[Path], entity: str, project: str) -> None:
    options = f"--entity={entity}", f"--project={project}"
    subprocess.run(
        [sys.executable, "-m", "wandb", "sync", *options, "--", *map(str, folders)], stdin=subprocess.DEVNULL
    )
