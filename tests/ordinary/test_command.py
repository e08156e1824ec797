"""The same habits under `gotu fit`."""

import json
from pathlib import Path

import pandas
import pytest
import torch

import gotu_pl
from gotu_pl.experiment import checkpointing

OWN = """
import os, torch
from lightning import Callback, LightningModule
from lightning.pytorch.loggers import CSVLogger
from torch import nn
from gotu_pl import MLP

class Bare(LightningModule):
    def __init__(self, activation: nn.Module, width: int = 16):
        super().__init__()
        self.save_hyperparameters()
        self.layers = nn.Sequential(nn.Linear(6, width), activation, nn.Dropout(0.1), nn.Linear(width, 1))

    def forward(self, x):
        return self.layers(x)[:, 0]

    def training_step(self, batch, batch_idx):
        return nn.functional.mse_loss(self(batch[0]), batch[1])

class Stranger(Bare):
    def configure_optimizers(self):
        return torch.optim.RMSprop(self.parameters(), 0.01)

class Late(Stranger):
    def setup(self, stage):
        self.layers = nn.Linear(self.trainer.datamodule.task.domain.dimension, 1)

    def on_train_end(self):
        self.hparams.width += 1

class OneCycle(MLP):
    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters())
        scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, self.trainer.estimated_stepping_batches)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

class Absent(CSVLogger):
    def __init__(self):
        import no_such_package

class Cut(Callback):
    def on_train_batch_end(self, trainer, *arguments):
        if str(trainer.global_step) == os.environ.get("AT_STEP"):
            raise RuntimeError("power cut")
"""
STRANGER = "--model=own.Stranger", "--model.activation=torch.nn.Tanh"
CUBE = gotu_pl.theory.BooleanCube(6).points()


@pytest.fixture(autouse=True)
def _own(workdir):
    Path("own.py").write_text(OWN)


def optimizer_in(outcome):
    return torch.load(outcome.folder / "checkpoints/last.ckpt")["optimizer_states"][0]["param_groups"][0]


def test_any_lightning_module_is_trained_measured_and_opened_again(fit, gotu):
    outcome = fit(*STRANGER, "--optimizer=null", "--curriculum={leap: 3, threshold: 0.2}", "--trainer.max_epochs=99")
    summary, run = outcome.summary, gotu_pl.load_run(outcome.folder)
    assert (summary["status"], len(summary["stages"]), "alpha" in optimizer_in(outcome)) == ("converged", 2, True)
    assert summary["coefficients"]["x0"] == pytest.approx((run.model(CUBE) * CUBE[:, 0]).mean().item(), abs=1e-6)
    assert outcome.metrics["loss/unseen"].notna().all()
    assert "val_dataloader" not in outcome.err
    for command in ("validate", "test", "inspect"):
        assert json.loads(gotu(command, outcome.folder, "--json").out)["leakage"] == summary["leakage"]
    assert "built for" in gotu("validate", outcome.folder, "--data.dimension=7").err


def test_the_configs_optimizer_serves_such_a_module_as_in_lightningcli(fit):
    replaced, supplied = fit(*STRANGER), fit(*STRANGER, "--model=own.Bare")
    assert "replaces Stranger.configure_optimizers" in replaced.err
    assert (optimizer_in(replaced)["lr"], "betas" in optimizer_in(replaced)) == (0.003, True)
    assert supplied.results | {"subject": None} == replaced.results | {"subject": None}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([*STRANGER, "--model=own.Bare", "--optimizer=null"], "Bare has no configure_optimizers"),
        ([*STRANGER, "--data.dimension=7"], "Stranger.forward must map points (n, 7)"),
        (["--trainer.logger=own.Absent"], "pip install no_such_package"),
        (["--model=RandomFeatures", "--optimizer=Muon"], "RandomFeatures has none"),
        (["--coefficients.task=x0"], "The task is that of `data`"),
    ],
)
def test_what_cannot_work_is_refused_before_there_is_a_folder(fit, options, cause):
    outcome = fit(*options)
    assert (outcome.code, cause in outcome.err, Path("runs").exists()) == (2, True, False), outcome.err


def test_the_learning_rate_of_ones_own_schedule_is_in_every_row(fit):
    options = "--model=own.OneCycle", "--trainer.callbacks+=LearningRateMonitor", "--trainer.log_every_n_steps=1"
    rates = fit(*options).metrics.set_index("step")["lr-Adam"]
    optimizer = torch.optim.Adam([torch.zeros(1)])
    scheduler, expected = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, 12), []
    for _ in range(12):
        expected += scheduler.get_last_lr()
        optimizer.step()
        scheduler.step()
    assert rates.loc[:11].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [
        [*STRANGER, "--trainer.precision=64-true", "--trainer.accumulate_grad_batches=2"],
        ["--trainer.callbacks+=WeightAveraging"],
        ["--trainer.callbacks+=StochasticWeightAveraging", "--trainer.callbacks.swa_lrs=0.01"],
        ["--optimizer=Muon", "--trainer.callbacks+=LearningRateMonitor", "--trainer.callbacks.logging_interval=step"],
        ["--curriculum={leap: 2, threshold: 9, monitor: loss/seen}", "--trainer.check_val_every_n_epoch=4"],
    ],
)
@pytest.mark.slow_except("options0", "options1")
def test_they_resume_exactly(fit, monkeypatch, options):
    options = [*options, "--trainer.callbacks+=own.Cut", "--trainer.max_epochs=10"]
    calm = fit(*options, "--run_dir=calm")
    monkeypatch.setattr(checkpointing, "_SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpointing, "_SHARE_OF_TIME", 1e9)
    for step in (5, calm.summary["steps"] - 1):
        monkeypatch.setenv("AT_STEP", str(step))
        with pytest.raises(RuntimeError, match="power cut"):
            fit(*options)
    monkeypatch.delenv("AT_STEP")
    resumed = fit(*options)
    assert resumed.results == calm.results
    pandas.testing.assert_frame_equal(resumed.metrics, calm.metrics, check_like=True, check_exact=True)
    assert gotu_pl.load_run(resumed.folder).measurement.summary()["leakage"] == calm.summary["leakage"]


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("{epoch}-{step}", "epoch=3-step=12"),
        ("{epoch:02d}", "epoch=03"),
        ("{step}", "step=12"),
        ("a{step}", "astep=12"),
    ],
)
@pytest.mark.slow_except("{epoch}-{step}-*")
def test_a_checkpoints_name_is_a_pattern(fit, pattern, name):
    folder = fit("--trainer.callbacks+=ModelCheckpoint", f"--trainer.callbacks.filename={pattern}").folder
    assert {path.stem for path in (folder / "checkpoints").iterdir()} == {name, "last"}


def test_a_logger_of_the_users_gets_the_config_and_the_metrics(fit):
    outcome = fit("--trainer.logger=CSVLogger", "--trainer.logger.save_dir=logs")
    (folder,) = Path("logs").glob("*/version_0")
    logged = pandas.read_csv(folder / "metrics.csv")
    assert all(text in (folder / "hparams.yaml").read_text() for text in ("widths:", "target: x0*x1", "lr: 0.003"))
    for column in ("loss/train", "loss/unseen", "coef/x0_x1"):
        assert logged[column].dropna().tolist() == outcome.metrics[column].dropna().tolist()


def test_layers_from_setup_and_arguments_that_training_changed_open_again(fit, gotu):
    outcome = fit("--model=own.Late", STRANGER[1])
    assert gotu_pl.load_run(outcome.folder).measurement.summary()["leakage"] == outcome.summary["leakage"]
    assert json.loads(gotu("validate", outcome.folder, "--json").out)["leakage"] == outcome.summary["leakage"]
    (outcome.folder / "checkpoints/last.ckpt").unlink()
    assert gotu_pl.load_run(outcome.folder).task.seen.size == 48


def test_a_larger_budget_goes_on_from_the_weights_before_averaging(fit):
    averaging = "--trainer.callbacks+=WeightAveraging"
    fit(averaging)
    assert (
        fit(averaging, "--trainer.max_epochs=7").results == fit(averaging, "--trainer.max_epochs=7", "--fresh").results
    )


def test_a_default_that_yaml_cannot_hold_comes_back_when_the_run_is_reproduced(fit, gotu):
    first = fit("--trainer.callbacks+=StochasticWeightAveraging", "--trainer.callbacks.swa_lrs=0.01")
    assert first.err == ""
    assert gotu("fit", f"--config={first.folder}/config.yaml", f"--run_dir={first.folder}", "--fresh").code == 0


def test_a_checkpoint_of_averaged_weights_from_the_users_callback_opens(fit, gotu):
    options = "--trainer.callbacks=[WeightAveraging, ModelCheckpoint]", "--trainer.callbacks.monitor=loss/seen"
    outcome = fit(*options, "--trainer.callbacks.save_on_train_epoch_end=false", "--trainer.callbacks.filename=best")
    found = gotu("validate", outcome.folder, "--json", f"--ckpt_path={outcome.folder}/checkpoints/best.ckpt")
    assert json.loads(found.out)["loss"]["seen"] == pytest.approx(outcome.metrics["loss/seen"].min())
