"""Networks that no memory holds."""

from pathlib import Path

import pytest
import torch

from gotu_pl import MLP, InputError
from gotu_pl.theory import BooleanCube

OWN = """
import torch
from lightning import LightningModule
from gotu_pl import MLP

class Drawn(MLP):
    def build_network(self, domain):
        return torch.nn.ParameterList([torch.randn(1000, 1000) for _ in range(100)])

class Stranger(LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(10**4, 10**4)

class Greedy(MLP):
    def forward(self, points):
        return points.new_empty(2**60)

class GreedyLater(MLP):
    def on_train_start(self):
        torch.empty(2**60)
"""


@pytest.fixture
def small_machine(monkeypatch, workdir):
    """It has 20 MB, and grants far more."""
    Path("own.py").write_text(OWN)
    for module in ("models.memory", "experiment.preflight"):
        monkeypatch.setattr(f"gotu_pl.{module}.host_memory", lambda: 2e7)


@pytest.mark.parametrize(
    "model",
    [
        "{class_path: MLP, widths: [1000, 1000]}",  # fits, but not with its gradient, Adam's state and a copy
        "{class_path: Transformer, width: 3000000}",
        "{class_path: RandomFeatures, width: 1200, solver: min_norm}",  # the Gram matrix fits, but not its factor too
        "own.Drawn",
        "own.Stranger",
        "own.Greedy",
    ],
)
def test_a_model_that_is_too_large_is_refused_before_the_folder(fit, small_machine, model):
    outcome = fit(f"--model={model}", "--run_dir=run")
    assert (outcome.code, Path("run").exists()) == (2, False), outcome.err
    assert "memory" in outcome.err.partition("error: ")[2][:50]


def test_the_same_network_trains_with_an_optimizer_that_keeps_no_state(fit, small_machine):
    assert fit("--model.widths=[1000, 1000]", "--optimizer=SGD", "--trainer.max_steps=1").code == 0


@pytest.mark.parametrize("width", [3_000_000, 10**10, 10**20])
def test_python_refuses_it_too(width):
    with pytest.raises(InputError, match="memory"):
        MLP([4, width, width]).build(BooleanCube(4))


def test_counting_changes_no_draw():
    torch.manual_seed(0)
    plain = MLP([4]).build_network(BooleanCube(4))
    torch.manual_seed(0)
    torch.testing.assert_close(MLP([4]).build(BooleanCube(4)).network.state_dict(), plain.state_dict(), atol=0, rtol=0)


def test_running_out_during_the_fit_is_a_short_message(fit, small_machine):
    outcome = fit("--model=own.GreedyLater", "--model.widths=[4]")
    assert (outcome.code, "error: Out of memory" in outcome.err) == (1, True)
