"""Every shipped config that trains by steps, shrunk: graphed against eager, on the simulated device."""

import re

import pandas
import pytest
import torch

from gotu_pl.runs.folder import RunFolder
from tests.devices.shrunk import CONFIGS, SOLVED, failures, fit

# Shapes get their graphs at once, so that a few steps show it all.
SOON = "from gotu_pl.experiment.graphed import cache; cache._EAGER_STEPS = 1"
MAIN = "curriculum_parity30"
FURTHER = {
    MAIN: ["--curriculum={leap: 4, window: 7}", "--optimizer.basis_every=3", "--data.batch_size=2"],
    "curriculum_parity30_adam": ["--curriculum={leap: 4, threshold: 9}", "--data.batch_size=2"],
    "curriculum_parity50": ["--curriculum={window: 6, cooldown: 20}"],
    "landscape": ["--rivals=[]", "--landscape=false", "--data.batch_size=3"],
    "mean_field": ["--optimizer.lr=0.5"],
}


def command(name, strategy, epochs):
    """In float64, where the rounding of two ways to write Adam stays far below any mistake."""
    options = [f"--trainer.strategy={strategy}", "--trainer.precision=64", "--trainer.max_steps=-1"]
    return fit(name, epochs, *options, "--data.batch_size=4", *FURTHER.get(name, []), folder=f"{strategy}/{name}")


def stored(folder):
    checkpoint = torch.load(RunFolder(folder).checkpoint)
    (optimizer,) = checkpoint["optimizer_states"]
    tensors = {"weights": checkpoint["state_dict"], "state": optimizer["state"]}
    rows = pandas.read_csv(RunFolder(folder).path / "metrics.csv").filter(regex="^(loss/|lr|step)")
    return tensors, optimizer["param_groups"], rows


@pytest.mark.parametrize(
    "names",
    [
        pytest.param([MAIN], id="main"),
        pytest.param(sorted(CONFIGS.keys() - SOLVED - {MAIN}), id="others", marks=pytest.mark.slow),
    ],
)
def test_each_config_ends_with_the_weights_of_an_eager_run_also_across_a_resume(commands, names):
    named = {}
    for name in names:
        half = 2 if name == MAIN else 1  # it is resumed as the cool-down begins
        named[f"{name} eager"] = command(name, "auto", 2 * half)
        named[f"{name} begun"] = command(name, "graphed", half)
        named[f"{name} resumed"] = command(name, "graphed", 2 * half)
    results = commands("cuda", named, prelude=SOON)
    assert not failures(results)
    for name in names:
        begun, resumed = results[f"{name} begun"]["text"], results[f"{name} resumed"]["text"]
        assert "Resuming from step" in resumed, name
        for text in (begun, resumed):
            assert "eagerly" not in text, text
            assert re.search(r"CUDA graphs: [1-9]\d* steps were replayed", text), text
        (tensors, groups, rows), expected = stored(f"graphed/{name}"), stored(f"auto/{name}")
        torch.testing.assert_close(tensors, expected[0], rtol=1e-7, atol=1e-11, msg=lambda text, name=name: name + text)
        assert groups == expected[1], name
        pandas.testing.assert_frame_equal(rows, expected[2], rtol=1e-7, obj=name)
