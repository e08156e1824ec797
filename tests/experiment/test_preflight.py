"""What trains in a plain Trainer trains under `gotu fit`, and opens again."""

import json
from pathlib import Path

import pytest

import gotu_pl

OWN = """
import copy, torch
from lightning import Callback
from torch import nn
from gotu_pl import MLP, GotuModule

class Lookup(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(12, 1, sparse=True)

    def forward(self, points):
        return self.table(torch.arange(6) + 6 * (points > 0)).sum(1)

class Sparse(GotuModule):
    def build_network(self, domain):
        return Lookup()

class Lazy(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(nn.LazyLinear(8), nn.LazyBatchNorm1d(), nn.ReLU(), nn.LazyLinear(1))

class InSetup(GotuModule):
    def setup(self, stage):
        self.layer = nn.Linear(6, 1)

    def forward(self, points):
        return self.layer(points)[:, 0]

class Centred(MLP):
    def on_fit_start(self):
        self.logger.experiment.log({})
        self.initial = [copy.deepcopy(self.network).requires_grad_(False)]

    def forward(self, points):
        return super().forward(points) - self.initial[0](points).reshape(-1)

class Shifted(MLP):
    shift = 0

    def on_fit_start(self):
        self.shift = 3

    def forward(self, points):
        return super().forward(points) + self.shift

class Logging(MLP):
    def on_fit_start(self):
        open("log.txt", "w").close()

class Manual(MLP):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.automatic_optimization = False

    def training_step(self, batch, batch_idx):
        loss = super().training_step(batch, batch_idx)
        self.optimizers().zero_grad()
        self.manual_backward(loss)
        self.optimizers().step()
        return loss

class Armed(torch.optim.SGD):
    armed = False

    def step(self, closure):
        assert self.armed
        return super().step(closure)

class Arm(Callback):
    def on_train_start(self, trainer, module):
        trainer.optimizers[0].armed = True

class Watch(Callback):
    def setup(self, trainer, module, stage):
        pass

class Told(torch.optim.lr_scheduler.StepLR):
    def step(self, *news):
        assert news or self.last_epoch < 0
        super().step()

class Telling(MLP):
    def lr_scheduler_step(self, scheduler, metric):
        scheduler.step("an epoch has ended")

class OverPositions(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(nn.Unflatten(1, (1, 6)), nn.BatchNorm1d(1), nn.Flatten(), nn.Linear(6, 1))

class Skipping(Lazy):
    def training_step(self, batch, batch_idx):
        return super().training_step(batch, batch_idx) if len(batch[1]) > 1 else None
"""
ONE_CYCLE = "--lr_scheduler={class_path: OneCycleLR, max_lr: 0.01, total_steps: 4}"


@pytest.fixture(autouse=True)
def _own(workdir):
    Path("own.py").write_text(OWN)


@pytest.mark.parametrize(
    "options",
    [
        ["--model=own.Sparse", "--optimizer=SGD"],
        ["--model=own.Sparse", "--optimizer=SparseAdam"],
        ["--model=own.Lazy"],
        ["--model=own.Lazy", "--trainer.callbacks+=own.Watch"],
        ["--model=own.InSetup"],
        ["--model=own.Centred"],
        ["--model=own.Shifted"],
        ["--model=own.Manual", ONE_CYCLE],
        ["--optimizer={class_path: LBFGS, lr: 0.1, max_iter: 2}"],
        ["--optimizer=own.Armed", "--trainer.callbacks+=own.Arm"],
        ["--model=own.Telling", "--lr_scheduler={class_path: own.Told, step_size: 9}"],
        [ONE_CYCLE, "--trainer.limit_train_batches=1"],
        # The 48 seen points leave a last batch of one, which does these no harm.
        ["--model=own.OverPositions", "--data.batch_size=47"],
        ["--model=own.Skipping", "--data.batch_size=47"],
        ["--model=own.Lazy", "--data.batch_size=47", "--trainer.limit_train_batches=1"],
    ],
    ids=" ".join,
)
@pytest.mark.slow_except("*SparseAdam", "*own.Watch", "*own.InSetup", "*own.Manual*", "*LBFGS*", "*own.Skipping*")
def test_it_trains_and_opens_again(fit, gotu, options):
    outcome = fit(*options)
    losses = outcome.metrics["loss/seen"]
    assert outcome.summary["epochs"] == 4
    assert losses.iloc[-1] != losses.iloc[0]
    again = json.loads(gotu("validate", outcome.folder, "--json").out)
    assert again["loss"]["unseen"] == pytest.approx(outcome.summary["loss"]["unseen"])


@pytest.mark.parametrize("option", ["--data.batch_size=47", "--data.batch_size=1", "--curriculum={radii: [0, 6]}"])
def test_batch_normalisation_on_one_sample_is_refused_in_words(fit, option):
    outcome = fit("--model=own.Lazy", option)
    assert (outcome.code, "a batch of one" in outcome.err) == (2, True), outcome.err


def test_the_network_before_training_has_what_on_fit_start_made(fit):
    start = gotu_pl.load_run(fit("--model=own.Centred").folder).measurement.start()
    assert not start(gotu_pl.theory.BooleanCube(6).points()).any()  # it subtracts a copy of itself


def test_opening_a_run_leaves_out_an_on_fit_start_that_the_model_does_not_need(fit, gotu):
    folder = fit("--model=own.Logging").folder
    Path("log.txt").write_text("the fit's lines")
    assert (gotu("validate", folder).code, Path("log.txt").read_text()) == (0, "the fit's lines")
