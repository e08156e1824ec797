"""Several lengths, further targets and augmentation, through the commands."""

import json
from pathlib import Path

import pytest

from gotu_pl import load_run, measure_model
from gotu_pl.experiment import checkpointing
from gotu_pl.theory import BooleanCube, Task

LENGTHS = [
    "--data={class_path: LengthDataModule, train_lengths: 2..4, test_lengths: [6, 9], dimension: null}",
    "--data={train_size: 12, batch_size: 5, eval_size: 64}",
    "--model={class_path: Recurrent, width: 4}",
]
EVERYTHING = [*LENGTHS, "--data={running: true, auxiliary: [last], augment: cyclic, resample: true}"]
OWN = """
import os
import torch
from lightning import Callback, LightningModule
from torch import nn
from gotu_pl import GotuModule

class Stranger(LightningModule):
    def __init__(self):
        super().__init__()
        self.rnn = nn.RNN(1, 1, batch_first=True)

    def forward(self, x):
        return self.rnn(x[..., None])[0][..., 0]

    def training_step(self, batch, batch_idx):
        return nn.functional.mse_loss(self(batch[0]), batch[1])

class Mean(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(nn.AdaptiveAvgPool1d(1), nn.Linear(1, 1))

class PowerCut(Callback):
    def on_train_batch_end(self, trainer, *arguments):
        if trainer.global_step == int(os.environ.get("AT_STEP", -1)):
            raise RuntimeError("power cut")

class FirstFour(Mean):
    def forward(self, x):
        return x[:, :4].prod(1) + 0 * self.network(x)[:, 0]

def short(x):
    return x[:, 0] / (x.shape[1] < 9)
"""


@pytest.fixture(autouse=True)
def _own(workdir):
    Path("own.py").write_text(OWN)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--data.test_lengths=1001"], "test_lengths: the length 1001 is past the limit of 1000"),
        (["--data.train_lengths=1..4"], "At length 1: target: x1 is beyond the dimension 1"),
        (["--data.target=own.short"], "At length 9: target: 'own.short' is"),
        (["--model=MLP"], "the network of MLP is tied to its dimension"),
        (["--model=own.Mean", "--data.running=true"], "shape (3, 1) for 3 points of length 9; it must return (3, 9)"),
        (["--model=own.Stranger"], "shape (3, 9) for 3 points; it must return (3,)"),
        (["--data.augment=cyclik"], "augment: 'cyclik' is not a group. Did you mean 'cyclic'?"),
        (["--curriculum.radii=[9]"], "beyond the longest training length, 4"),
    ],
)
def test_bad_input_is_met_before_there_is_a_folder(fit, options, cause):
    outcome = fit(*LENGTHS, *options)
    assert (outcome.code, cause in outcome.err, Path("runs").exists()) == (2, True, False), outcome.err


def test_a_run_that_is_cut_off_ends_like_an_undisturbed_one(fit, monkeypatch):
    options = [
        *EVERYTHING,
        "--curriculum={max_epochs_per_stage: 2}",
        "--trainer={max_epochs: 6, callbacks: [own.PowerCut]}",
    ]
    undisturbed = fit(*options, "--run_dir=calm")
    monkeypatch.setattr(checkpointing, "_SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpointing, "_SHARE_OF_TIME", 1e9)
    for step in (5, 20):
        monkeypatch.setenv("AT_STEP", str(step))
        with pytest.raises(RuntimeError, match="power cut"):
            fit(*options)
    monkeypatch.delenv("AT_STEP")
    outcome = fit(*options)
    assert "Resuming from step 18." in outcome.out
    assert outcome.results == undisturbed.results
    assert outcome.metrics.equals(undisturbed.metrics[outcome.metrics.columns])
    assert outcome.summary["augmentation"]["points"] == 2 * (12 + 24 + 36)


@pytest.mark.figures
def test_every_view_has_the_lengths_and_says_that_points_were_augmented(fit, gotu, records):
    outcome = fit(*EVERYTHING, "--trainer.max_epochs=1", "--wandb.mode=offline", "--coefficients=null")
    summary, run = outcome.summary, load_run(outcome.folder)
    assert 0 < summary["augmentation"]["unseen_share"] < 1
    said = f"{summary['augmentation']['unseen_share']:.1%}"
    again = json.loads(gotu("validate", f"--ckpt_path={run.folder}/checkpoints/last.ckpt", "--json").out)
    assert [again[name] for name in ("by_length", "augmentation")] == [summary["by_length"], summary["augmentation"]]
    for text in (outcome.out, gotu("inspect", run.folder).out):
        assert f"not plain GOTU: {said}" in text
        assert f"{summary['by_length']['6']['accuracy']['unseen']:.2%}" in text.partition(" trained ")[2]
    assert said in repr(run)
    figure = run.plot()
    assert said in figure.texts[-1].get_text().replace("\n", " ")
    drawn = figure.axes[-2].lines[1].get_xydata().tolist()
    assert drawn == [[int(length), each["accuracy"]["unseen"]] for length, each in summary["by_length"].items()]
    sent = "".join(map(str, records(next(run.folder.glob("wandb/offline-*")))))
    assert all(name in sent for name in ("figures/by_length", "tables/by_length", "total_mass", "unseen_share"))


def test_any_module_is_measured_by_its_last_position_also_at_another_length(fit, gotu):
    outcome = fit(*LENGTHS, "--model=own.Stranger", "--data={running: true, target: parity, seen: null}")
    model, found = (
        load_run(outcome.folder).model,
        json.loads(gotu("test", outcome.folder, "--data.dimension=5", "--json").out),
    )
    expected = measure_model(lambda x: model(x)[:, -1], Task(BooleanCube(5), "parity")).summary()["loss"]
    assert found["loss"] == found["by_length"]["5"]["loss"] == expected
    assert "not trained at length 5" in found["notes"]["length"]


def test_a_run_of_one_dimension_is_measured_at_another_if_its_model_allows(fit, gotu):
    folder = fit("--model={class_path: Recurrent, width: 4}", "--trainer.max_epochs=1").folder
    task = Task(BooleanCube(8), "x0*x1", seen="x0 == 1 or x1 == 1")
    found = json.loads(gotu("test", folder, "--data.dimension=8", "--json").out)
    assert found["loss"] == measure_model(load_run(folder).model, task).summary()["loss"]
    refused = gotu("test", fit("--trainer.max_epochs=1").folder, "--data.dimension=8")
    assert (refused.code, "MLP is tied to its dimension" in refused.err) == (2, True)


@pytest.mark.parametrize(("lengths", "fitted"), [("2..4", True), ("2..5", False)])
def test_a_fit_is_judged_at_the_longest_training_length_whichever_is_measured(fit, lengths, fitted):
    data = f"--data={{target: parity, seen: null, train_lengths: {lengths}, dimension: 9}}"
    summary = fit(*LENGTHS, data, "--model=own.FirstFour", "--trainer.max_epochs=1").summary
    assert (summary["fitted"], summary["loss"]["full"] > 1) == (fitted, True)
    assert summary["notes"].get("fitted", "").startswith("At length 5: The mean squared error") != fitted
