"""A study in Weights & Biases: its offline runs uploaded, and a dashboard over them."""

import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gotu_pl.config.wandb_options import WandbOptions
from gotu_pl.errors import InputError, RunError
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.spec.study import point_name

_RUNS_IN_A_SYNC = 100
_SECONDS_FOR_AN_ANSWER = 30
_MOST_LINES = 50
_MOST_RUNS = 100  # a grouped plot averages so many and drops the rest, and wandb-workspaces cannot set that limit


def workspaces(results: Results, entity: str, project: str) -> list[Any]:
    """The dashboard, in as many views as it takes for each line to be the mean of all its point's seeds that count."""
    points = [_ids([run.folder.path for run in point.counted]) for point in results.points if not _obstacle(point)]
    pages: list[list[list[str]]] = [[]]
    for group in filter(None, [*points, _ids([results.folder.path])]):
        if len(pages[-1]) == _MOST_LINES or sum(map(len, pages[-1])) + len(group) > _MOST_RUNS:
            pages.append([])
        pages[-1].append(group)
    names = [results.name + f" ({place + 1} of {len(pages)})" * (len(pages) > 1) for place in range(len(pages))]
    return [_view(results, name, page, entity, project) for name, page in zip(names, pages, strict=True) if page]


def _obstacle(point: PointResult) -> str | None:
    """Why W&B would average only some of a point's seeds."""
    folders = [run.folder.path for run in point.counted]
    if len(folders) > _MOST_RUNS:
        return f"W&B averages at most {_MOST_RUNS} runs"
    if len({folder.name.rpartition("-seed")[0] for folder in folders}) > 1:
        return "its seeds ran under different labels, which W&B would average apart"
    return "not all of its seeds were logged to W&B" if len(_ids(folders)) < len(folders) else None


def _view(results: Results, name: str, groups: Sequence[Sequence[str]], entity: str, project: str) -> Any:
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as views
    from wandb_workspaces.expr import And

    def lines(title: str, **options: Any) -> Any:
        title += " (mean of the seeds that reach each step)"
        return panels.LinePlot(title=title, x="step", max_runs_to_show=_MOST_LINES, **options)

    def media(paths: Iterable[Path]) -> list[Any]:
        return [panels.MediaBrowser(media_keys=[f"figures/{stem}"]) for stem in dict.fromkeys(p.stem for p in paths)]

    def has(quantity: str) -> bool:
        return quantity in results.quantities

    def with_level(column: str) -> list[str]:
        return [column, *[f"interpolator/{column}"] * has(f"theory.{column.removeprefix('loss/')}_loss")]

    regions, runs = ("seen", "unseen", "full"), [run for run in results.runs if run.counts]
    judged = ["fitted", *["leakage_reliable"] * has("leakage")]
    sections = {
        "Losses": [lines(f"{each} loss", y=with_level(f"loss/{each}"), log_y=True) for each in ("train", *regions)],
        "Accuracy": [lines(f"{each} accuracy", y=[f"accuracy/{each}"]) for each in regions if has(f"accuracy.{each}")],
        "Coefficients": [
            lines("coefficients", metric_regex="^(interpolator/)?coef/"),
            lines("leakage", y=["leakage", "interpolator/leakage"]),
        ],
        "Reliability": [
            panels.BarPlot(title=f"{each}: share of seeds", metrics=[f"reliability/{each}"]) for each in judged
        ],
        "Degree profile": [lines("mass by degree", metric_regex="^(interpolator/)?mass/", log_y=True)],
        "Stages": [lines(name, y=[name]) for name in ("stage", "radius", "samples")],
        "Each run's figures": media(path for run in runs for path in run.folder.figures.values() if path.exists()),
        "Each run's tables": [
            panels.WeavePanelSummaryTable(table_name=f"tables/{name}")
            for name in ("rivals", "by_length")
            if any(run.summary.get(name) for run in runs)
        ],
        "Report": [
            *media(sorted(results.folder.path.glob("figure*.png"))),
            *(panels.WeavePanelSummaryTable(table_name=f"tables/{name}") for name in ("means", "claims")),
        ],
    }
    return views.Workspace(
        entity=entity,
        project=project,
        name=name,
        sections=[views.Section(name=name, panels=shown, is_open=True) for name, shown in sections.items() if shown],
        runset_settings=views.RunsetSettings(
            filters=And(views.Metric("ID").isin([run for group in groups for run in group])),
            groupby=[views.Metric("JobType")],
        ),
    )


def shown_runs(results: Results) -> list[str]:
    """The W&B ids of the runs that count and of the report. The group also has those of other scales and versions."""
    return _ids([*(run.folder.path for run in results.runs if run.counts), results.folder.path])


def _ids(folders: Sequence[Path]) -> list[str]:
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
                yield "Runs that were uploaded earlier stay where they are. If that is elsewhere, the means lack them."
            for start in range(0, len(waiting), _RUNS_IN_A_SYNC):
                _sync(waiting[start : start + _RUNS_IN_A_SYNC], *place)
            if left := offline_runs(results):  # wandb sync exits with 0 even then
                raise RunError(f"{len(left)} of the runs were not uploaded. The same command tries them again.")
            for point in filter(_obstacle, results.points):
                yield f"No line for {point_name(point.labels) or results.name}: {_obstacle(point)}. See the report."
            for view in workspaces(results, *place):
                yield f"The dashboard of {view.name}: {view.save().url}"
    except (wandb.Error, WandbApiFailedError) as error:
        raise RunError(f"W&B: {str(error).rstrip('.')}. The runs on disk are as they were.") from None


def _sync(folders: Sequence[Path], entity: str, project: str) -> None:
    options = f"--entity={entity}", f"--project={project}"
    subprocess.run(
        [sys.executable, "-m", "wandb", "sync", *options, "--", *map(str, folders)], stdin=subprocess.DEVNULL
    )
