import json
import re
import shlex
from pathlib import Path

import pandas
import pytest

from gotu_pl.studies.analysis.results import Results
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.report.dashboard import shown_runs, workspaces


@pytest.mark.figures
def test_seeds_are_grouped_and_the_dashboard_shows_what_they_log(sweep, records):
    text = """\
grid: {optimizer.lr: [0.01, 0.1]}
seeds: 2
set: {wandb.mode: offline, rivals: zero, spectrum.every_n_epochs: 1, curriculum: {leap: 3, max_epochs_per_stage: 2}}
"""
    assert "gotu dashboard out" in sweep(text).out
    folders = [*(run.folder.path for run in Results(StudyFolder("out")).runs), Path("out")]
    waiting = [next(folder.glob("wandb/offline-run-*")) for folder in folders]
    stored = [list(records(folder)) for folder in waiting]
    runs = [next(record.run for record in each if record.HasField("run")) for each in stored]
    assert [(run.run_group, run.job_type) for run in runs] == [
        ("study", kind) for kind in ("lr 0.01", "lr 0.01", "lr 0.1", "lr 0.1", "report")
    ]
    config = {item.key: json.loads(item.value_json) for record in stored[3] for item in record.config.update}
    assert (config["seed_everything"], config["optimizer"]["init_args"]["lr"]) == (1, 0.1)
    table = json.loads(next(waiting[-1].rglob("runs*.table.json")).read_text())
    logged = [row[table["columns"].index("loss.full")] for row in table["data"]]
    assert logged == pandas.read_csv("out/results.csv")["loss.full"].tolist()

    keys = {item.key or item.nested_key[0] for each in stored for record in each for item in record.history.item}
    (view,), shown = workspaces(Results(StudyFolder("out")), "team", "gotu"), set()
    for panel in (panel for section in view.sections for panel in section.panels):
        for field in ("y", "metrics", "media_keys"):
            shown.update(getattr(panel, field, None) or ())
        shown.update(filter(None, [getattr(panel, "table_name", None)]))
        assert any(re.match(getattr(panel, "metric_regex", None) or "", key) for key in keys)
    assert {"accuracy/unseen", "interpolator/loss/unseen", "reliability/fitted", "figures/rivals"} <= shown <= keys
    assert "tables/rivals" in shown
    levels = [
        item for record in stored[0] for item in record.history.item if item.nested_key[:1] == ["interpolator/coef/x0"]
    ]
    assert [json.loads(item.value_json) for item in levels] == [1, 1]  # the interpolator is x0 + x1 - 1
    run_set = view._to_model().spec.section.run_sets[0]
    assert [key.name for key in run_set.grouping] == ["jobType"]
    assert shown_runs(Results(StudyFolder("out"))) == [run.run_id for run in runs]


def logged_study(*points):
    """A made-up study. Each point is the names of its runs, which are their W&B ids too; `unlogged` has no W&B run."""
    for name in (name for point in points for name in point):
        (folder := Path("out/runs", name)).mkdir(parents=True)
        (folder / "summary.json").write_text('{"format": 2, "status": "converged"}')
        if not name.endswith("unlogged"):
            (folder / f"wandb/run-1_1-{name.replace('-', '')}").mkdir(parents=True)
    Path("out/wandb/run-1_1-report").mkdir(parents=True)
    listed = [{"labels": {"a": str(i)}, "theory": {}, "runs": dict.fromkeys(each, 0)} for i, each in enumerate(points)]
    manifest = {"name": "made", "scale": "paper", "presentation": {}, "wandb": {}, "points": listed}
    StudyFolder("out").write_manifest(manifest | {"looks": {}})
    return Results(StudyFolder("out"))


@pytest.mark.parametrize(
    ("sizes", "shown"), [([33] * 3, [100]), ([30] * 7, [90, 90, 31]), ([100], [100, 1]), ([1] * 60, [50, 11])]
)
def test_a_large_study_is_split_between_its_points_into_views_that_wandb_shows_whole(workdir, sizes, shown):
    study = logged_study(*([f"p{point}-seed{seed}" for seed in range(size)] for point, size in enumerate(sizes)))
    views = workspaces(study, "team", "gotu")
    runs = [re.findall(r"p\d+seed\d+|report", view.runset_settings.filters) for view in views]
    assert ([len(each) for each in runs], len({view.name for view in views})) == (shown, len(shown))
    assert [run for each in runs for run in each] == shown_runs(study)


def test_without_an_account_it_says_how_to_get_one(sweep, gotu_process):
    sweep("seeds: 1")
    outcome = gotu_process("dashboard", "out")
    assert outcome.code == 2
    assert "wandb login" in outcome.err


def test_a_point_that_wandb_would_average_in_part_has_no_line_and_is_named(gotu, server):
    many = [f"many-seed{seed}" for seed in range(101)]
    logged_study(["whole-seed0"], many, ["part-seed0", "part-seedunlogged"], ["old-seed0", "new-seed1"])
    server.job_types["report"], server.histories["report"] = "report", [{"_step": 0, "step": 0}]
    outcome = gotu("dashboard", "out")
    (view,) = (given for name, given in server.calls if name == "upsertView")
    assert re.findall(r"\w+seed\w+", view["spec"]) == ["wholeseed0"]
    assert re.findall(r"No line for a (\d)", outcome.out) == ["1", "2", "3"]


@pytest.mark.parametrize("mode", ["offline", "online"])
@pytest.mark.slow_except("online")
def test_the_sweeps_closing_command_brings_every_row_once_and_refusals_are_errors(sweep, gotu, server, mode):
    study = f"seeds: 1\nset: {{wandb.mode: {mode}}}"
    server.room = 0
    said, _, command = sweep(study).out.splitlines()[-1].partition(" To upload: gotu ")
    assert said == "Runs and reports that are not yet on a W&B server: 2 of 2."
    for server.room, server.refused, message in [(1, None, "not received every"), (99, "upsertView", "denied")]:
        outcome = gotu(*shlex.split(command))
        assert (outcome.code, message in outcome.err.partition("gotu: error")[2]) == (1, True)
    server.calls, server.refused = [], None
    outcome = gotu(*shlex.split(command))
    assert (outcome.code, "/me/gotu?nw=" in outcome.out) == (0, True), outcome.err
    assert "upsertBucket" not in dict(server.calls)
    results = Results(StudyFolder("out"))
    run, report = shown_runs(results)
    assert server.rows(run) == results.runs[0].folder.metrics.read() != []
    assert (server.job_types[report], ["tables/means" in line for line in server.histories[report]]) == (
        "report",
        [True],
    )
    assert all(each in dict(server.calls)["upsertView"]["spec"] for each in (run, report))
    assert "W&B has all 2 runs and reports." in sweep(study).out
