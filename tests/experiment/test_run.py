"""`fit`, `load_run` and `load_study`."""

import os
import signal
import sys
from pathlib import Path

import numpy
import pandas
import pytest
import torch
import yaml
from matplotlib import pyplot

import gotu_pl
from gotu_pl import InputError

CUBE = gotu_pl.theory.BooleanCube(6).points()
WIDE = """
from torch import nn
from gotu_pl import GotuModule

class Wide(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(nn.Linear(domain.dimension, 8), nn.ReLU(), nn.Linear(8, 1))
"""

pytestmark = pytest.mark.usefixtures("gotu")


def test_fit_makes_the_commands_run_however_it_is_spelt(fit, tiny):
    outcome = fit("--optimizer.lr=0.01", "--model.widths=[4, 5]", "--data.target=-x0")
    overrides = {"optimizer.lr": numpy.float64(0.01), "model": {"widths": numpy.arange(4, 6)}, "data.target": "-x0"}
    run = gotu_pl.fit(Path(tiny), overrides, run_dir=Path("007"))
    assert (run.folder, run.summary["coefficients"]) == (Path.cwd() / "007", outcome.summary["coefficients"])
    pandas.testing.assert_frame_equal(run.metrics, outcome.metrics, check_like=True)
    for arguments in [
        ([yaml.safe_load(Path(tiny).read_text()), {"model": gotu_pl.MLP}], overrides),
        (tiny, ["--optimizer.lr", 0.01, "--model.widths=[4, 5]", "--data.target=-x0"]),
        (tiny, "--optimizer.lr 0.01 --model.widths '[4, 5]' --data.target=-x0"),
    ]:
        assert gotu_pl.fit(*arguments).folder.name.split("-")[1:] == outcome.folder.name.split("-")[1:]


def test_a_run_has_its_model_task_measurement_and_figure(fit):
    folder, state = fit("--spectrum={}").folder, torch.get_rng_state()
    run = gotu_pl.load_run(folder)
    outputs, unseen = run.model(CUBE), ~run.task.seen.contains(CUBE)
    assert run.summary["loss"]["unseen"] == pytest.approx((outputs - 1)[unseen].square().mean().item())
    assert (
        run.measurement.summary()["leakage"] == run.model.measurement().summary()["leakage"] == run.summary["leakage"]
    )
    assert torch.equal(torch.get_rng_state(), state)
    figure = run.plot()
    pyplot.close(figure)
    assert [axes.get_ylabel() for axes in figure.axes][1:3] == ["coefficient", "mass"]
    assert list(figure.axes[0].lines[0].get_ydata()) == run.metrics["loss/train"].dropna().tolist()


def test_a_run_shows_itself_briefly_and_its_name_stays_text(fit):
    run = gotu_pl.load_run(fit("--run_dir=<b>").folder)
    for shown in (repr(run), run._repr_html_()):
        assert f"{run.summary['loss']['unseen']:.3g}" in shown
        assert "not reliable" in shown
        assert len(shown) < 400
    assert "<b>" not in run._repr_html_()
    (run.folder / "summary.json").unlink()
    unfinished = gotu_pl.load_run("<b>")
    assert (unfinished.summary, "unfinished" in repr(unfinished), len(unfinished.plot().axes)) == (None, True, 1)
    pyplot.close("all")


def test_each_run_trains_and_keeps_the_code_that_its_file_then_held(tiny):
    runs = []
    for activation in ("ReLU", "Tanh"):
        Path("mine.py").write_text(WIDE.replace("ReLU", activation))
        runs.append(gotu_pl.fit(tiny, {"model": "mine.Wide"}))
    latest, path = sys.modules["mine"], list(sys.path)
    assert [type(run.model.network[1]).__name__ for run in runs] == ["ReLU", "Tanh"]
    assert [run.measurement.summary()["leakage"] for run in runs] == [run.summary["leakage"] for run in runs]
    assert (sys.modules["mine"], sys.path) == (latest, path)
    assert isinstance(runs[1].model, latest.Wide)


def test_a_class_from_a_notebook_is_never_mistaken_for_its_earlier_self(tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", notebook := type(sys)("__main__"))
    for activation in ("ReLU", "Tanh"):
        exec(WIDE.replace("ReLU", activation), vars(notebook))
        run = gotu_pl.fit(tiny, {"model": notebook.Wide})
        assert run.measurement.summary()["leakage"] == run.summary["leakage"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gotu_pl.fit("tiny.yaml", {"model.widht": 3}), "Did you mean 'widths'"),
        (lambda: gotu_pl.fit("tiny.yaml", {"data.target": lambda x: x}), "data.target: a config cannot hold"),
        (lambda: gotu_pl.fit("tiny.yaml", 3), "overrides must be a mapping"),
        (lambda: gotu_pl.load_run("."), "not a run folder"),
        (lambda: gotu_pl.load_study("."), "There is no study"),
    ],
)
def test_bad_input_is_an_input_error(tiny, call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_ctrl_c_is_recorded_and_then_ends_the_callers_loop_too(tiny, monkeypatch):
    monkeypatch.setattr(gotu_pl.MLP, "on_train_batch_end", lambda *_: os.kill(os.getpid(), signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            gotu_pl.fit(tiny, run_dir="cut")
    finally:
        signal.signal(signal.SIGINT, before)
    assert gotu_pl.load_run("cut").summary["status"] == "interrupted"


def test_a_stored_study_is_a_row_for_each_run():
    stored = Path(__file__).parents[1] / "formats/version1_kinds"
    table = gotu_pl.load_study(stored / "study")
    assert table[["optimizer.lr", "seed"]].to_numpy().tolist() == [[0.01, 0], [0.01, 1], [0.05, 0], [0.05, 1]]
    assert table["leakage"].tolist() == [gotu_pl.load_run(folder).summary["leakage"] for folder in table["folder"]]
    assert gotu_pl.load_study(stored).drop(columns="study").equals(table)
