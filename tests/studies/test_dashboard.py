import json
import re
from pathlib import Path

import pandas

from gotu_pl.experiment.wandb_client import Client
from gotu_pl.studies.dashboard import offline_runs, workspace
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.results import Results


def test_seeds_are_grouped_and_the_dashboard_shows_what_they_log(sweep, records, monkeypatch):
    monkeypatch.setattr(Client, "keep_processes", True)
    text = """\
grid: {optimizer.lr: [0.01, 0.1]}
seeds: 2
set: {wandb.mode: offline, spectrum.every_n_epochs: 1, curriculum: {leap: 3, max_epochs_per_stage: 2}}
"""
    try:
        assert "gotu dashboard out" in sweep(text).out
    finally:
        Client._idle.end(5)
        Client._idle = None
    waiting = list(offline_runs(Results(StudyFolder("out"))))
    stored = [list(records(folder)) for folder in waiting]
    runs = [next(record.run for record in each if record.HasField("run")) for each in stored]
    assert [(run.run_group, run.job_type) for run in runs] == [
        ("study", kind) for kind in ("lr 0.01", "lr 0.01", "lr 0.1", "lr 0.1", "report")
    ]
    config = {item.key: json.loads(item.value_json) for item in runs[3].config.update}
    assert (config["seed_everything"], config["optimizer"]["init_args"]["lr"]) == (1, 0.1)
    table = json.loads(next(waiting[-1].rglob("runs*.table.json")).read_text())
    logged = [row[table["columns"].index("loss.full")] for row in table["data"]]
    assert logged == pandas.read_csv("out/results.csv")["loss.full"].tolist()

    keys = {item.key or item.nested_key[0] for each in stored for record in each for item in record.history.item}
    view = workspace("study", "team", "gotu")
    for panel in (panel for section in view.sections for panel in section.panels):
        names = getattr(panel, "y", None) or getattr(panel, "media_keys", None) or [getattr(panel, "table_name", None)]
        pattern = getattr(panel, "metric_regex", None) or re.escape(names[0]) + "$"
        assert any(re.match(pattern, key) for key in keys), pattern
    run_set = view._to_model().spec.section.run_sets[0]
    assert [key.name for key in run_set.grouping] == ["jobType"]

    Path(f"{next(waiting[0].glob('*.wandb'))}.synced").touch()
    assert list(offline_runs(Results(StudyFolder("out")))) == waiting[1:]


def test_without_an_account_it_says_how_to_get_one(sweep, gotu_process):
    sweep("seeds: 1")
    outcome = gotu_process("dashboard", "out")
    assert outcome.code == 2
    assert "wandb login" in outcome.err
