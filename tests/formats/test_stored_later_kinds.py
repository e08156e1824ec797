"""Runs in format 1 as release c59fbcd wrote it, without their pictures. They must never be edited.

`endings/` has what that release made of each run when nothing stopped it, or when it was given six epochs.
"""

import json
import shutil
from pathlib import Path

import pandas
import pytest

import gotu_pl

UNFINISHED = ["window", "cooldown", "lengths", "muon", "augmented"]
FINISHED = ["held_out", "stopped", "importing"]


@pytest.fixture(autouse=True)
def _stored(workdir):
    shutil.copytree(Path(__file__).with_name("version1_more_fields"), workdir, dirs_exist_ok=True)


def leaves(value, path=()):
    """Each plain value of nested JSON, by its path."""
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, item in items for place, leaf in leaves(item, (*path, key)).items()}


def assert_has_the_results(summary, stored):
    """Every result of the stored summary is there. Times, and the wording of notes, are no results."""
    found, expected = leaves(summary), leaves({k: v for k, v in stored.items() if k not in ("format", "notes")})
    expected = {path: value for path, value in expected.items() if not str(path[-1]).endswith("seconds")}
    assert {path: found[path] for path in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", UNFINISHED + FINISHED)
def test_a_run_opens_whole(name):
    run, stored = gotu_pl.load_run(name), json.loads(Path(name, "summary.json").read_text())
    assert_has_the_results(run.summary, stored)
    assert run.summary["notes"].items() >= stored["notes"].items()
    assert len(run.metrics) == len(pandas.read_csv(f"{name}/metrics.csv"))
    if name in FINISHED:
        assert run.measurement.summary()["loss"]["unseen"] == pytest.approx(stored["loss"]["unseen"])


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_run_is_recognised(gotu, name):
    assert "already finished" in gotu("fit", f"--config={name}/config.yaml", f"--run_dir={name}").out


def test_a_larger_budget_does_not_overrule_the_callback_that_stopped_a_run(gotu):
    outcome = gotu("fit", "--config=stopped/config.yaml", "--run_dir=stopped", "--trainer.max_epochs=20")
    assert "already finished" in outcome.out


@pytest.mark.parametrize("name", [*UNFINISHED, "held_out", "importing"])
@pytest.mark.slow_except("cooldown", "lengths", "held_out", "importing")
def test_a_run_goes_on_to_the_end_that_its_release_reached(gotu, name):
    budget = ["--trainer.max_epochs=6"] if name in FINISHED else []
    outcome = gotu("fit", f"--config={name}/config.yaml", f"--run_dir={name}", *budget)
    assert "Resuming from step" in outcome.out, outcome.err
    assert_has_the_results(outcome.summary, json.loads(Path(f"endings/{name}.json").read_text()))
    rows = pandas.read_csv(f"endings/{name}.csv")
    pandas.testing.assert_frame_equal(outcome.metrics[rows.columns].where(rows.notna()), rows, atol=1e-6)


def test_a_study_keeps_its_runs_and_its_verdicts(gotu):
    table, claims = pandas.read_csv("study/results.csv"), json.loads(Path("study/claims.json").read_text())["claims"]
    for command in (["report", "study"], ["sweep", "--config=study.yaml", "--out=study"]):
        Path("study/claims.json").unlink()
        outcome = gotu(*command)
        now = json.loads(Path("study/claims.json").read_text())["claims"]
        assert [claim["verdict"] for claim in now] == [claim["verdict"] for claim in claims]
        pandas.testing.assert_frame_equal(pandas.read_csv("study/results.csv")[table.columns], table)
    assert "Runs: 6. Already finished: 6." in outcome.out
