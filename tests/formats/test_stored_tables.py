"""Runs of release c59fbcd on tables that it guessed at, and that are now asked about or read otherwise.

`endings/` has what that release made of each run when it was given four epochs.
"""

import json
import shutil
from pathlib import Path

import pytest

import gotu_pl

# The options that began each run, after the config of its name.
COMMANDS = {
    "marks": ["--data.path=marks.csv", "--data.seen=weight <= 2"],
    "factor": ["--data.path=factor.csv", "--data.repeats=mean"],
    "shifted": ["--data.path=shifted.txt", "--data.label=fitness", "--data.inputs=seq"],
}


@pytest.fixture(autouse=True)
def _stored(workdir):
    shutil.copytree(Path(__file__).with_name("version1_tables"), workdir, dirs_exist_ok=True)


def folder_of(name):
    return next(Path("runs").glob(f"{name}-*"))


def identity(folder):
    return json.loads((folder / "run.json").read_text())["identity"]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_run_is_measured_on_the_rows_that_its_release_read(name):
    run = gotu_pl.load_run(folder_of(name))
    stored = {region: run.summary["loss"][region] for region in ("seen", "unseen", "full")}
    assert run.measurement.summary()["loss"] == pytest.approx(stored)


@pytest.mark.parametrize(
    ("name", "by_its_config"), [("marks", True), ("marks", False), ("factor", True), ("shifted", False)]
)
def test_a_run_goes_on_with_its_reading_and_its_identity(gotu, name, by_its_config):
    folder, before = folder_of(name), identity(folder_of(name))
    command = [f"--config={folder}/config.yaml"] if by_its_config else [f"--config={name}.yaml", *COMMANDS[name]]
    outcome = gotu("fit", *command, f"--run_dir={folder}", "--trainer.max_epochs=4")
    assert "Resuming from step" in outcome.out, outcome.err
    ending = json.loads(Path(f"endings/{name}.json").read_text())
    assert json.loads((folder / "summary.json").read_text())["loss"] == pytest.approx(ending["loss"])
    assert identity(folder) == before
    assert "already finished" in gotu("fit", *command, f"--run_dir={folder}", "--trainer.max_epochs=4").out


def test_a_command_that_now_reads_the_table_otherwise_does_not_resume_the_run(gotu):
    outcome = gotu("fit", "--config=shifted.yaml", *COMMANDS["shifted"], "--trainer.max_epochs=4")
    assert "read this table in another way" in outcome.err


def test_the_stored_reading_is_not_carried_to_another_table(gotu):
    Path("more.csv").write_text(Path("marks.csv").read_text().replace("test", "train", 1))
    outcome = gotu("fit", f"--config={folder_of('marks')}/config.yaml", "--data.path=more.csv", "--data.inputs=pos?")
    assert "`split: set`" in outcome.err


def test_a_study_keeps_its_runs(gotu):
    assert "Runs: 1. Already finished: 1." in gotu("sweep", "--config=study.yaml", "--out=study").out
