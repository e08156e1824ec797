"""A run's config.yaml reads back to the config that was trained."""

from pathlib import Path

import pytest
import yaml

from gotu_pl.config.yaml_reader import as_yaml, read_mapping

OWN = """
import math, torch
from collections.abc import Callable
from lightning import Callback
from gotu_pl import MLP

class Defaults(Callback):
    def __init__(
        self,
        name: str = "",
        bound: float = math.inf,
        between: tuple[float, float] = (0, math.inf),
        device=torch.device("cpu"),
        weights=torch.ones(2),
        rule: Callable = lambda loss: loss,
        share: float = 0.5,
        shape=(1, 2),
        nothing=(),
    ):
        print("given", repr(name), bound, between[1], device, weights.tolist(), rule(3))

class ByLayer(MLP):
    def __init__(self, rates={"layer.0": 0.1}, activation: Callable = torch.nn.Tanh, **kwargs):
        super().__init__(**kwargs)
        print("given", rates, activation.__name__)
"""


@pytest.fixture(autouse=True)
def _own(workdir):
    Path("own.py").write_text(OWN)


def test_text_stays_text_in_a_file(workdir):
    texts = ["1e-3", "1e5", "09", "1_0", "None", "null", "no", "1:30", "2024-01-01", "! x0", "a\xa0b", "é", " a", ""]
    content = {"texts": texts, "1e-3": [1e-7, 100000, None, True]}
    Path("c.yaml").write_text(as_yaml(content), encoding="utf-8")
    assert read_mapping(Path("c.yaml")) == yaml.safe_load(as_yaml(content)) == content


@pytest.mark.parametrize("label", ["1e-3", "09"])
def test_a_label_that_looks_like_a_number_names_its_column_again(gotu, label):
    Path("t.csv").write_text(f"a,b,{label}\n0,0,0.5\n0,1,1.5\n1,0,2.5\n1,1,4.5\n")
    table = "--data=TableDataModule", "--data.path=t.csv", f"--data.label={label}"
    outcome = gotu(
        "fit", *table, "--model={class_path: MLP, widths: [4]}", "--trainer.max_epochs=1", "--wandb.mode=disabled"
    )
    assert read_mapping(outcome.folder / "config.yaml")["data"]["init_args"]["label"] == label
    assert gotu("validate", outcome.folder).code == 0


def test_a_pruned_run_is_recognised_from_its_own_config(fit, gotu):
    pruning = "{class_path: ModelPruning, init_args: {pruning_fn: l1_unstructured, amount: 0.2}}"
    folder = fit(f"--trainer.callbacks+={pruning}").folder
    assert "already finished" in gotu("fit", f"--config={folder}/config.yaml", f"--run_dir={folder}").out
    assert gotu("validate", folder).code == 0


def test_defaults_that_no_file_can_hold_come_back(fit, gotu):
    outcome = fit("--trainer.callbacks+=own.Defaults", "--trainer.callbacks.name='1e-3'", "--model=own.ByLayer")
    for each in (outcome, gotu("validate", outcome.folder)):
        assert "given '1e-3' inf inf cpu [1.0, 1.0] 3" in each.out, each.err
        assert "given {'layer.0': 0.1} Tanh" in each.out


def test_a_config_that_would_read_back_changed_is_refused_before_there_is_a_folder(fit):
    outcome = fit("--trainer.callbacks+=own.Defaults", "--trainer.callbacks.share='.inf'")
    assert (outcome.code, Path("runs").exists()) == (2, False)
    assert "trainer.callbacks.0.init_args.share would not read back" in outcome.err


def test_a_default_that_is_an_enum_of_text_is_stored(fit, gotu):
    assert gotu("validate", fit("--trainer.callbacks+=Timer").folder).code == 0


@pytest.mark.parametrize(
    ("callback", "today", "format_1"),
    [
        ("own.Defaults", "share: 0.5", "share: 0.5\n      bound: .inf\n      between:\n      - 0.0\n      - .inf"),
        (
            "{class_path: ModelPruning, init_args: {pruning_fn: l1_unstructured}}",
            "pruning_fn: ",
            "pruning_fn: Unable to serialize instance ",
        ),
    ],
)
def test_values_as_format_1_wrote_them_are_read(fit, gotu, callback, today, format_1):
    folder = fit(f"--trainer.callbacks+={callback}").folder
    text = (folder / "config.yaml").read_text()
    assert today in text
    (folder / "config.yaml").write_text(text.replace(today, format_1))
    again = gotu("fit", f"--config={folder}/config.yaml", f"--run_dir={folder}")
    assert "already finished" in again.out, again.err
