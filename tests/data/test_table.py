"""A table through the commands."""

import itertools
import json
import shutil
from pathlib import Path

import pandas
import pytest
import torch

from gotu_pl import TableDataModule, measure_model

ROWS = [(*x, x[0] * x[1]) for x in itertools.product([1, -1], repeat=4) if 1 in x[:2]]
TEXT = "a,b,c,d,f\n" + "".join(",".join(str(int(value > 0)) for value in row) + "\n" for row in ROWS)


@pytest.fixture
def task_file(workdir):
    """A task file in a folder of its own, with the table beside it."""
    Path("mine").mkdir()
    Path("mine/t.csv").write_text(TEXT)
    Path("mine/task.yaml").write_text("class_path: TableDataModule\ninit_args: {path: t.csv}\n")
    return "mine/task.yaml"


def test_interpolate_prints_the_interpolator_and_the_mapping(gotu, task_file):
    shown = " ".join(gotu("interpolate", "--table", "mine/t.csv").out.split())
    assert "interpolator x0 + x1 - 1 " in shown
    assert "'a' is x0" in shown
    assert "Inputs: 1 or true is +1, and 0 or false is -1" in shown
    flipped = json.loads(gotu("interpolate", "--table", "mine/t.csv", "--true_is", "-1", "--json").out)
    assert flipped["interpolator"] == {"1": 1, "x0": 1, "x1": 1}
    assert "x0 + x1 - 1" in gotu("interpolate", "--data", task_file).out
    for arguments, cause in [
        (["--table", "mine/t.csv", "--dimension", "4"], "--dimension cannot go with it"),
        (["--target", "x0", "--label", "f"], "needs --table"),
        (["--data", "mine/t.csv"], "Give it as --table mine/t.csv"),
        (["--table", "none.csv"], "Cannot read the table none.csv"),
    ]:
        outcome = gotu("interpolate", *arguments)
        assert (outcome.code, cause in outcome.err) == (2, True)


def test_a_table_trains_as_its_task_does_and_its_run_stands_alone(fit, gotu, task_file, counted):
    options = ["--data.batch_size=12", "--trainer.precision=64-true", "--curriculum={leap: 1, max_epochs_per_stage: 1}"]
    outcome, expected = fit("--data", task_file, *options), fit("--data.dimension=4", *options).summary
    summary, folder = outcome.summary, outcome.folder
    assert "1 or true is +1" in outcome.out
    assert (summary["interpolator"], counted(summary["stages"])) == (
        expected["interpolator"],
        counted(expected["stages"]),
    )
    for name in ("mass_by_degree", "distance_to_interpolator"):
        assert summary[name] == pytest.approx(expected[name])
    for name in ("loss", "accuracy"):
        assert summary[name] == pytest.approx(expected[name] | {"unseen": None, "full": None})
    for name in ("loss.unseen", "loss.full", "accuracy.full", "leakage", "loss_by_weight", "theory.full_loss"):
        assert "no target" in summary["notes"][name]
    assert {"loss/unseen", "loss/full"}.isdisjoint(outcome.metrics)

    shutil.move("mine", "moved")
    assert "already finished" in fit("--data=moved/task.yaml", *options).out
    Path("moved/t.csv").write_text(TEXT.replace("1,1,1,1,1", "1,1,1,1,0"))
    edited = fit("--data=moved/task.yaml", *options, "--run_dir", folder)
    assert "different experiment" in edited.err
    shutil.rmtree("moved")
    for naming in ([folder], ["--ckpt_path", folder / "checkpoints/last.ckpt"]):
        found = json.loads(gotu("inspect", *naming, "--json").out)
        assert found["loss"]["seen"] == pytest.approx(summary["loss"]["seen"])
    assert gotu("predict", folder).code == 0
    predictions = pandas.read_csv(folder / "predictions.csv")
    assert predictions.target.notna().equals(predictions.seen)


def test_on_a_large_cube_the_seen_loss_is_exact_and_the_rest_is_sampled(workdir):
    points = torch.cat([torch.ones(1, 40), 1 - 2 * torch.eye(40)])
    labels = points[:, :3].prod(1)
    pandas.DataFrame(torch.column_stack([points, labels]).numpy()).to_csv("ball.csv")
    found = measure_model(lambda x: x[:, 0], TableDataModule("ball.csv").task, eval_size=2000).summary()
    errors = found["standard_errors"]
    assert (found["loss"]["seen"], errors["loss"]["seen"]) == (pytest.approx(2 * 4 / 41), 0)
    assert found["interpolator"] == {"1": -2, "x0": 1, "x1": 1, "x2": 1}
    assert found["distance_to_interpolator"] == pytest.approx(6, abs=4 * errors["distance_to_interpolator"])
    assert found["mass_by_degree"][:2] == pytest.approx([0, 1], abs=0.05)
