import runpy
import sys
from pathlib import Path

import nbformat
import pytest
import torch
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[1] / "examples"
# With t as the distance from s, the output is (-1)^t from t = 0 to 5. Then it stays -1, right at t = 7, 9, 11.
ZIGZAG = """
import torch

def initialize(network):
    first, last = (layer for layer in network.modules() if isinstance(layer, torch.nn.Linear))
    signs = torch.tensor([-1.0] * 4 + [1.0] * 8)
    first.weight.copy_(-signs.expand(6, 12) / 2)
    first.bias.copy_(6 - torch.arange(6.0))
    last.weight.copy_(torch.tensor([[-2.0, 4, -4, 4, -4, 2]]))
    last.bias.fill_(1)
"""


def test_the_lstm_takes_its_arguments_from_yaml_learns_and_reloads(gotu):
    try:
        outcome = gotu("fit", "--config", EXAMPLES / "lstm.yaml", "--wandb.mode=disabled", "--data.dimension=7")
        assert outcome.summary["status"] == "converged"
        model = sys.modules["lstm"].LSTM.load_from_checkpoint(
            outcome.folder / "checkpoints/last.ckpt", map_location="cpu", weights_only=True
        )
    finally:
        sys.modules.pop("lstm", None)
    assert model.network.lstm.hidden_size == 32
    seen = torch.ones(3, 7)
    seen[1, 0] = seen[2, 1] = -1
    assert model(seen).tolist() == pytest.approx([1, -1, -1], abs=0.2)


def test_the_plain_trainer_comes_near_the_infinite_width_limit(workdir, capsys):
    runpy.run_path(str(EXAMPLES / "plain_trainer.py"))
    printed = dict(line.rsplit(": ", 1) for line in capsys.readouterr().out.splitlines() if ": " in line)
    assert float(printed["leakage"]) == pytest.approx(float(printed["leakage at infinite width"]), abs=0.03)
    assert not list(workdir.iterdir())


@pytest.mark.slow
def test_the_notebook_runs_and_ends_in_a_figure(workdir):
    notebook = nbformat.read(Path(__file__).parents[1] / "examples/question_to_figure.ipynb", 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(workdir)}}).execute()
    theory, training, figure, reopened = (cell.outputs for cell in notebook.cells if cell.cell_type == "code")
    assert "its unseen loss: 2 = 4 times the influence of x0, 1/2" in "".join(output.text for output in theory)
    assert "".join(output.get("text", "") for output in training).count("Converged") == 3
    assert "<td>converged</td>" in training[-1].data["text/html"]
    assert "image/png" in figure[-1].data
    assert {kind for output in reopened for kind in output.data} >= {"image/png", "text/html"}


def test_trees_ignore_a_frozen_bit_and_a_kernel_machine_follows_its_kernel(capsys):
    runpy.run_path(str(EXAMPLES / "scikit_learn.py"))
    printed = dict(line.split(": ") for line in capsys.readouterr().out.splitlines())
    assert printed["trees on a frozen bit"].startswith("min_degree 0.0000, nearest 0.0000")
    assert all(printed[f"kernel machine on {task}"].startswith("rbf_kernel 0.00") for task in ("f1", "f2"))


def test_the_mechanism_finds_the_signs_of_a_network_that_was_built_by_hand(gotu, capsys):
    Path("zigzag.py").write_text(ZIGZAG)
    outcome = gotu(
        "fit",
        "--data={class_path: SeenDomainDataModule, dimension: 12, target: parity}",
        "--model={class_path: MLP, widths: [6], initializer: zigzag.initialize}",
        "--optimizer={class_path: SGD, lr: 0}",
        "--trainer.max_steps=1",
        "--wandb.mode=disabled",
    )
    runpy.run_path(str(EXAMPLES / "parity_mechanism.py"))["main"]([str(outcome.folder), "--out=figure.png"])
    printed = capsys.readouterr().out
    assert "s has 4 negative entries of 12." in printed or "s has 8 negative entries of 12." in printed
    assert f"lies 100.0% of the first layer; along all ones, {(4 / 12) ** 2:.1%}." in printed
    assert "over 6 consecutive distances from s, of 13" in printed
    assert Path("figure.png").stat().st_size > 0
