"""A study in Weights & Biases: its offline runs uploaded, and a dashboard over them."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gotu_pl.errors import InputError, RunError
from gotu_pl.studies.results import Results

_RUNS_IN_A_SYNC = 100
_SECONDS_FOR_AN_ANSWER = 30
_MOST_LINES = 50


def workspace(study: str, entity: str, project: str) -> Any:
    """The dashboard: one line for each point of the grid, which is the mean of its seeds."""
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as views
    from wandb_workspaces.expr import And

    def lines(title: str, **options: Any) -> Any:
        return panels.LinePlot(title=title, x="Step", max_runs_to_show=_MOST_LINES, **options)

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
        name=study,
        sections=[views.Section(name=name, panels=shown, is_open=True) for name, shown in sections.items()],
        runset_settings=views.RunsetSettings(
            filters=And(views.Metric("Group") == study), groupby=[views.Metric("JobType")]
        ),
    )


def offline_runs(results: Results) -> Iterator[Path]:
    """What is still to upload. Of a run's attempts only the last is, since it holds the whole history."""
    for folder in [*(run.folder.path for run in results.runs), results.folder.path]:
        attempts = sorted(folder.glob("wandb/*run-*_*-*"), key=lambda path: path.name.removeprefix("offline-"))
        if attempts and attempts[-1].name.startswith("offline-") and not any(attempts[-1].glob("*.synced")):
            yield attempts[-1]


def publish(studies: Sequence[Results], entity: str | None, project: str | None) -> Iterator[str]:
    """Upload each study's offline runs and create its dashboard, and yield a line on each step."""
    try:
        import wandb_workspaces  # noqa: F401
    except ImportError:
        raise InputError("gotu dashboard needs wandb-workspaces: install gotu_pl with its extra `dashboard`.") from None
    import wandb

    try:
        if not wandb.login(prompt=False, verify=False):
            raise InputError("gotu dashboard needs a W&B account: run `wandb login`, or set WANDB_API_KEY.")
        account = wandb.Api(timeout=_SECONDS_FOR_AN_ANSWER).default_entity
        for results in studies:
            stored = results.manifest["wandb"]
            place = entity or stored["entity"] or str(account), project or stored["project"]
            waiting = list(offline_runs(results))
            yield f"{results.name}: {len(waiting)} offline run{'s' * (len(waiting) != 1)} to upload."
            for start in range(0, len(waiting), _RUNS_IN_A_SYNC):
                _sync(waiting[start : start + _RUNS_IN_A_SYNC], *place)
            yield f"Its dashboard: {workspace(results.name, *place).save().url}"
    except wandb.Error as error:
        raise RunError(f"W&B: {error} The runs on disk are as they were.") from None


def _sync(folders: Sequence[Path], entity: str, project: str) -> None:
    command = [
        sys.executable,
        "-m",
        "wandb",
        "sync",
        f"--entity={entity}",
        f"--project={project}",
        "--",
        *map(str, folders),
    ]
    if subprocess.run(command, stdin=subprocess.DEVNULL).returncode:
        raise RunError("wandb sync failed. The same command uploads what is left.")
