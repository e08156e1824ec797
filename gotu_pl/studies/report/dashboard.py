"""A study in Weights & Biases: its runs and its report uploaded, and a dashboard over them."""

import importlib.util
import secrets
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gotu_pl.config.wandb_options import WandbOptions
from gotu_pl.errors import InputError, RunError
from gotu_pl.experiment.wandb_copy import SECONDS_FOR_AN_ANSWER, WandbCopy
from gotu_pl.experiment.wandb_run import WandbRun
from gotu_pl.experiment.wandb_summary import summary_tables
from gotu_pl.experiment.wandb_sync import logged_in, reopened, replay_offline_runs, send_missing_rows
from gotu_pl.runs.lock import locked
from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.report.page import Report
from gotu_pl.studies.report.tables import runs_table
from gotu_pl.studies.spec.study import point_name

_MOST_LINES = 50
_MOST_RUNS = 100  # a grouped plot averages so many and drops the rest, and wandb-workspaces cannot set that limit


def workspaces(results: Results, entity: str, project: str) -> list[Any]:
    """The dashboard, in as many views as it takes for each line to be the mean of all its point's seeds that count."""
    points = [_ids([run.folder.path for run in point.counted]) for point in results.points if not _why_no_line(point)]
    pages: list[list[list[str]]] = [[]]
    for group in filter(None, [*points, _ids([results.folder.path])]):
        if len(pages[-1]) == _MOST_LINES or sum(map(len, pages[-1])) + len(group) > _MOST_RUNS:
            pages.append([])
        pages[-1].append(group)
    names = [results.name + f" ({place + 1} of {len(pages)})" * (len(pages) > 1) for place in range(len(pages))]
    return [_view(results, name, page, entity, project) for name, page in zip(names, pages, strict=True) if page]


def _why_no_line(point: PointResult) -> str | None:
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
        return panels.LinePlot(title=title, x="trainer/global_step", max_runs_to_show=_MOST_LINES, **options)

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
        "Worst weight": [panels.BarPlot(title="accuracy at the worst weight", metrics=["accuracy/worst_weight"])]
        * has("worst_weight.accuracy"),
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
            for name in ("rivals", "by_length", "by_weight")
            if any(name in summary_tables(run.summary) for run in runs)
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
    return [copy.run_id for copy in _copies(folders)]


def _copies(folders: Iterable[Path]) -> list[WandbCopy]:
    return [copy for copy in map(WandbCopy, folders) if copy.was_logged and copy.key]


def _ended_runs(results: Results) -> list[Path]:
    return [run.folder.path for run in results.runs if run.summary]


def log_report(report: Report, run: WandbRun | None = None) -> None:
    """Send a report's figures and tables, by default to a new W&B run in its study's group."""
    results = report.results
    options, study = WandbOptions(**results.manifest["wandb"]), {"name": results.name, "label": "report"}
    run = run or WandbRun(options, WandbCopy(results.folder.path, secrets.token_hex(4)), study)
    run.start()
    tables = {"means": report.means, "claims": report.claims, "runs": runs_table(results)}
    run.finish({}, 0, report.figures, {name: asdict(table) for name, table in tables.items()})


def closing_line(studies: Sequence[Results], out: Path) -> str | None:
    """What a sweep says of W&B, for all of its runs and reports. None if W&B is disabled."""
    copies = [copy for results in studies for copy in _copies([*_ended_runs(results), results.folder.path])]
    command = f"gotu dashboard {shlex.quote(str(out))}"
    if pending := sum(copy.is_pending for copy in copies):
        return f"Runs and reports that are not yet on a W&B server: {pending} of {len(copies)}. To upload: {command}"
    return f"W&B has all {len(copies)} runs and reports. To create their dashboard: {command}" if copies else None


def publish(studies: Sequence[Results], entity: str | None, project: str | None) -> Iterator[str]:
    """Upload what the server lacks of each study, then create the dashboards, and yield a line on each step."""
    with logged_in("gotu dashboard") as settings:
        import wandb

        account, places = wandb.Api(timeout=SECONDS_FOR_AN_ANSWER).default_entity, []
        for results in studies:
            chosen = WandbOptions(**results.manifest["wandb"]).place(*results.manifest.get("wandb_place", ()))
            places.append((entity or chosen[0] or str(account), project or chosen[1]))
            yield from _upload(results, *places[-1], settings)
        if importlib.util.find_spec("wandb_workspaces") is None:
            raise InputError("The dashboard itself needs wandb-workspaces: install gotu_pl with its extra `dashboard`.")
        for results, place in zip(studies, places, strict=True):
            for point in filter(_why_no_line, results.points):
                yield f"No line for {point_name(point.labels) or results.name}: {_why_no_line(point)}. See the report."
            for view in workspaces(results, *place):
                yield f"The dashboard of {view.name}: {view.save().url}"


def _upload(results: Results, entity: str, project: str, settings: Any) -> Iterator[str]:
    if not shown_runs(results):
        raise InputError(f"No finished run of {results.name} was logged to W&B, so there is nothing to show.")
    runs, reports = _copies(_ended_runs(results)), _copies([results.folder.path])
    replay_offline_runs([*runs, *reports], entity, project, settings)
    for copy in runs:
        with locked(copy.folder.path):
            send_missing_rows(copy, settings)
        if copy.is_pending:
            raise RunError(f"W&B has not received every row of {copy.folder.path}. The same command tries again.")
    yield f"{results.name}: W&B has every row of {len(runs)} run{'s' * (len(runs) != 1)}."
    for copy in reports:
        copy.update(confirmed=copy.ask_server(settings).last_line >= 0 and not copy.record.get("cut_off"))
        if copy.is_pending:
            log_report(Report(results.folder), reopened(copy))
        if copy.is_pending:
            yield f"{results.name}: W&B has not confirmed the report's figures and tables. Run this again to retry."
