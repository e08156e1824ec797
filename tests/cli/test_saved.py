import json
import math
import shutil
from pathlib import Path

import pandas
import pytest
import torch

from gotu_pl import MLP


def test_a_run_is_named_by_its_folder_its_checkpoint_or_its_options(fit, gotu, tiny):
    outcome = fit()
    folder = outcome.folder
    for name in (
        [folder],
        ["--run_dir", folder],
        ["--ckpt_path", folder / "checkpoints/last.ckpt"],
        ["--config", folder / "config.yaml"],
        ["--config", tiny],
    ):
        found = json.loads(gotu("validate", *name, "--json").out)
        assert found["coefficients"] == outcome.summary["coefficients"], name
    assert "Name a run" in gotu("validate").err


def test_test_takes_new_draws_that_agree_within_their_errors(fit, gotu):
    outcome = fit("--data={dimension: 30, train_size: 40, eval_size: 500}")
    same, new = (json.loads(gotu(command, outcome.folder, "--json").out) for command in ("validate", "test"))
    assert same["loss"]["full"] == outcome.summary["loss"]["full"]
    assert 0 < abs(new["loss"]["full"] - same["loss"]["full"]) < 6 * new["standard_errors"]["loss"]["full"]


def test_another_radius_splits_the_same_losses_differently(fit, gotu):
    outcome = fit("--data=HammingBallDataModule", "--data.radius=2")
    by_weight = outcome.summary["loss_by_weight"]
    found = json.loads(gotu("test", outcome.folder, "--data.radius", 4, "--json").out)
    assert found["loss"]["unseen"] == pytest.approx((math.comb(6, 5) * by_weight[5] + by_weight[6]) / 7)
    assert "built for" in gotu("validate", outcome.folder, "--data.dimension=7").err
    assert "does not fit" in gotu("validate", outcome.folder, "--model.widths=[3]").err


def test_weights_are_not_put_into_another_network_of_the_same_shape(fit, gotu):
    folder = fit("--model=RandomFeatures", "--model.width=8").folder
    assert "activation = relu, not sigmoid" in gotu("validate", folder, "--model.activation=sigmoid").err


def test_predict_writes_the_models_output_at_every_point(fit, gotu):
    folder = fit().folder
    assert gotu("predict", folder, "--data.seen", "x2 == 1").code == 0
    table = pandas.read_csv(folder / "predictions.csv")
    points = torch.tensor(table.iloc[:, :6].to_numpy(), dtype=torch.float32)
    outputs = MLP.load_from_checkpoint(folder / "checkpoints/last.ckpt", map_location="cpu")(points)
    assert len(points.unique(dim=0)) == 64
    assert list(table["output"]) == pytest.approx(outputs.tolist(), abs=1e-6)
    assert table["seen"].equals(table["x2"] == 1)
    assert table["target"].equals(table["x0"] * table["x1"])
    assert "must name a new file" in gotu("predict", folder, "--out=tiny.yaml").err


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_a_checkpoint_cannot_run_code_by_pickle(fit, gotu):
    path = fit().folder / "checkpoints/last.ckpt"
    torch.save({**torch.load(path), "extra": Trap()}, path)
    for command in ("validate", "fit"):
        assert "not a plain gotu checkpoint" in gotu(command, "--ckpt_path", path).err
    with pytest.raises(Exception, match="Weights only"):
        MLP.load_from_checkpoint(path)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("gotu_pl.MLP", "theirs.Net"),
        ("target: x0*x1", "target: ' theirs.f'"),
        ("lr: 0.003", "lr: more.yaml"),
        ("callbacks: null", "callbacks: [Timer]"),
        ("stop_at_loss: null", "config: more"),
        ("rivals: null", "rivals: zero, theirs.kernel"),
        ("rivals: null", "rivals: ['random_features: theirs.f']"),
    ],
)
def test_nor_through_the_config_beside_it(fit, gotu, old, new):
    folder = fit().folder
    for place in (Path(), folder):
        (place / "theirs.py").write_text("open('ran', 'w')")
    (folder / "config.yaml").write_text((folder / "config.yaml").read_text().replace(old, new))
    assert "may run code" in gotu("validate", "--ckpt_path", folder / "checkpoints/last.ckpt").err
    assert not Path("ran").exists()


NET = """
from torch import nn
from gotu_pl import GotuModule

class Net(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(nn.Linear(domain.dimension, 8), nn.ReLU(), nn.Linear(8, 1))

class Twin(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(nn.Linear(domain.dimension, 8), nn.Tanh(), nn.Linear(8, 1))
"""


@pytest.mark.parametrize(("module", "has_hashes"), [("net", True), ("net", False), ("mine.net", True)])
@pytest.mark.slow_except("net-*")
def test_weights_never_go_through_edited_source(fit, gotu, tiny, module, has_hashes):
    (file := Path(*module.split(".")).with_suffix(".py")).parent.mkdir(exist_ok=True)
    file.write_text(NET)
    if "." in module:
        file.with_name("__init__.py").touch()
    outcome = fit(model := f"--model={module}.Net", "--run_dir=run")
    if not has_hashes:
        checkpoint = torch.load("run/checkpoints/last.ckpt")
        del checkpoint["gotu"]["code"]
        checkpoint["gotu"]["format"] = 1
        torch.save(checkpoint, "run/checkpoints/last.ckpt")
    assert f"it is of {module}.Net" in gotu("validate", "run", f"--model={module}.Twin").err
    file.write_text(NET.replace("ReLU", "Sigmoid"))
    for name in ("--run_dir=run", "--ckpt_path=run/checkpoints/last.ckpt"):
        refused = gotu("validate", f"--config={tiny}", model, name)
        assert (refused.code, f"{module} has been edited" in refused.err) == (2, True), refused.err
    by_folder = gotu("validate", "run", "--json")
    assert json.loads(by_folder.out)["loss"]["full"] == outcome.summary["loss"]["full"]


READ_ONLY = """
import errno, os, sys
from gotu_pl.cli.main import main

def refuse_writing(event, arguments):
    if event == "open" and ".draft." in str(arguments[0]):
        raise PermissionError(errno.EACCES, "Permission denied", arguments[0])

sys.addaudithook(refuse_writing)
codes = [main(["predict", "study/runs/" + os.listdir("study/runs")[0]]), main(["report", "study"])]
os.access = lambda *_: False
sys.exit(codes + [main(["predict", "study/runs/" + os.listdir("study/runs")[0]])] != [2, 2, 2])
"""


def test_a_read_only_folder_gets_a_line_that_names_it(forked):
    shutil.copytree(Path(__file__).parents[1] / "formats/version1_kinds/study", "study")
    outcome = forked(READ_ONLY).outcome()
    predicted, reported, early = outcome.err.splitlines()
    assert outcome.code == 0
    assert predicted.endswith("predictions.csv: Permission denied.")
    assert reported.startswith("gotu: error: Cannot use study/")
    assert "--out" in early


SUBCLASSES = """
from gotu_pl import MLP

class Same(MLP):
    pass

class Squashed(MLP):
    def forward(self, points):
        return super().forward(points).tanh() + 1
"""


@pytest.mark.parametrize("precision", ["32-true", "bf16-true"])
@pytest.mark.slow_except("32-true")
def test_nor_through_another_function_of_any_origin(fit, gotu, tiny, precision):
    Path("sub.py").write_text(SUBCLASSES)
    shutil.copy(fit(f"--trainer.precision={precision}", "--run_dir=run").folder / "checkpoints/last.ckpt", "copy.ckpt")
    for name in (["run"], [f"--config={tiny}", "--ckpt_path=copy.ckpt"]):
        assert gotu("validate", *name, "--model=sub.Same").code == 0
        assert "gives other outputs" in gotu("validate", *name, "--model=sub.Squashed").err


def test_without_a_run_folder_predict_writes_only_a_new_file(fit, gotu, tiny):
    (fit("--run_dir=run").folder / "checkpoints/last.ckpt").rename("alone.ckpt")
    command = "predict", f"--config={tiny}", "--ckpt_path=alone.ckpt"
    assert gotu(*command).code == 0
    Path("predictions.csv").write_text("edited")
    refused = gotu(*command)
    assert (refused.code, "--out" in refused.err, Path("predictions.csv").read_text()) == (2, True, "edited")
