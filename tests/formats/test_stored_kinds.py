"""Runs of several kinds in format 1, written by release a6711b7, without their pictures. They must never be edited.

`endings/` has what that release made of each run when nothing stopped it, or when it was given six epochs.
"""

import json
import shutil
from pathlib import Path

import pandas
import pytest
import torch

from gotu_pl import MLP, DegreeCurriculum, SeenDomainDataModule
from gotu_pl.theory import BooleanCube

BUDGETS = {"unfinished": 500, "solver": 6, "table": 6, "subclass": 6}


@pytest.fixture(autouse=True)
def _stored(workdir):
    shutil.copytree(Path(__file__).with_name("version1_kinds"), workdir, dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["solver", "table", "subclass"])
def test_a_finished_run_is_recognised_and_its_model_gives_its_summary(gotu, name):
    summary, found = (
        json.loads(Path(name, "summary.json").read_text()),
        json.loads(gotu("validate", name, "--json").out),
    )
    assert found["coefficients"] == pytest.approx(summary["coefficients"], abs=1e-9)
    assert "already finished" in gotu("fit", f"--config={name}/config.yaml", f"--run_dir={name}").out


@pytest.mark.parametrize("name", BUDGETS)
@pytest.mark.figures
@pytest.mark.slow_except("unfinished", "table")
def test_a_run_goes_on_to_the_end_that_its_release_reached(gotu, counted, name):
    outcome = gotu("fit", f"--config={name}/config.yaml", f"--run_dir={name}", f"--trainer.max_epochs={BUDGETS[name]}")
    expected, rows = json.loads(Path(f"endings/{name}.json").read_text()), pandas.read_csv(f"endings/{name}.csv")
    assert "Resuming from step" in outcome.out
    for field in ("status", "epochs", "steps"):
        assert outcome.summary[field] == expected[field]
    assert counted(outcome.summary["stages"]) == counted(expected["stages"])
    for field in ("loss", "coefficients", "diagnostics"):
        assert outcome.summary[field] == pytest.approx(expected[field], abs=1e-6)
    # The epoch at which the stored attempt ended has a closing measurement besides.
    pandas.testing.assert_frame_equal(outcome.metrics[rows.columns].where(rows.notna()), rows, atol=1e-6)


def test_a_study_is_reported_again_and_has_nothing_left_to_run(gotu):
    table = pandas.read_csv("study/results.csv")
    Path("study/results.csv").unlink()
    assert "Runs: 4. Already finished: 4." in gotu("sweep", "--config=study.yaml", "--out=study").out
    pandas.testing.assert_frame_equal(pandas.read_csv("study/results.csv")[table.columns], table)


def test_a_plain_trainers_checkpoint_loads_and_resumes(train):
    model, points = MLP.load_from_checkpoint("plain_trainer.ckpt"), BooleanCube(5).points().double()
    assert (model(points) - points.prod(1)).square().mean().item() == pytest.approx(1.0665164096963378)
    assert model.history.terms == {"train": 1.0794039889393765}
    resumed = MLP([8], optimizer=torch.optim.Adam)
    data, curriculum = SeenDomainDataModule(5, "parity", batch_size=8), DegreeCurriculum(2, max_epochs_per_stage=2)
    trainer = train(resumed, data, curriculum, ckpt_path="plain_trainer.ckpt", max_epochs=9, precision="64-true")
    assert [(stage["radius"], stage["epochs"]) for stage in resumed.history.stages] == [(2, 2), (4, 2), (5, 2)]
    assert trainer.global_step == 2 * (2 + 4 + 4)
