import itertools
import json
import sys
from pathlib import Path

import pytest
import torch

from gotu_pl import MLP
from gotu_pl.runs.lock import locked

WIDE = """
from torch import nn
from gotu_pl import GotuModule

class Wide(GotuModule):
    def __init__(self, width: int = 8, **kwargs):
        super().__init__(**kwargs)
        self.width = width

    def build_network(self, domain):
        return nn.Sequential(nn.Linear(domain.dimension, self.width), nn.GELU(), nn.Linear(self.width, 1))
"""


def as_format_1(folder):
    record = folder / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 1}))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.figures
def test_the_summary_is_true_of_the_checkpoint(fit):
    outcome = fit("--coefficients.terms", "[1, x1*x0]")
    summary, folder = outcome.summary, outcome.folder
    points = torch.tensor(list(itertools.product([1.0, -1.0], repeat=6)))
    outputs = MLP.load_from_checkpoint(folder / "checkpoints/last.ckpt")(points).detach()
    labels, unseen = points[:, 0] * points[:, 1], points[:, :2].sum(1) == -2
    assert (outcome.code, outcome.err) == (0, "")
    assert [summary[key] for key in ("format", "status", "epochs", "steps")] == [2, "out_of_budget", 4, 12]
    assert 0 < summary["train_seconds"] < summary["seconds"]
    assert summary["loss"]["unseen"] == pytest.approx(((outputs - labels) ** 2)[unseen].mean().item(), rel=1e-5)
    expected = {"1": outputs.mean().item(), "x0*x1": (outputs * labels).mean().item()}
    assert summary["coefficients"] == pytest.approx(expected, abs=1e-6)
    assert list(outcome.metrics["step"]) == [0, 3, 6, 9, 12]
    assert list(outcome.metrics["epoch"]) == [0, 1, 2, 3, 4]
    assert outcome.metrics["coef/x0_x1"].iloc[-1] == summary["coefficients"]["x0*x1"]
    assert all((folder / f"{name}.png").read_bytes().startswith(b"\x89PNG") for name in ("losses", "coefficients"))


@pytest.mark.parametrize(
    "arguments", ["--data.seen=null --data.target=x0+x1 --coefficients=null", "--optimizer.lr=1e30"]
)
@pytest.mark.figures
def test_each_null_has_its_reason(fit, arguments):
    summary = fit(*arguments.split()).summary
    nulls = [key for key, value in summary.items() if value is None]
    nulls += [
        f"{key}.{region}" for key in ("loss", "accuracy") for region in summary[key] if summary[key][region] is None
    ]
    assert {"coefficients", "loss.unseen", "accuracy.full"} <= set(nulls)
    assert [key for key in nulls if not {key, key.partition(".")[0]} & set(summary["notes"])] == []


def test_the_same_seed_gives_the_same_numbers_and_the_stored_config_reproduces_them(fit, gotu):
    sampled = ["--data.dimension=30", "--data.train_size=50", "--data.resample=true", "--data.eval_size=99"]
    first = fit(*sampled, "--seed_everything=true")
    again = gotu("fit", "--config", first.folder / "config.yaml")
    assert again.folder != first.folder
    assert again.results == first.results != fit(*sampled).results
    assert again.metrics.equals(first.metrics)


def test_a_finished_run_is_only_reprinted_until_fresh_is_given(fit):
    first = fit()
    before, results = contents(first.folder), first.results
    again = fit("--trainer.enable_progress_bar=false", "--wandb.project=other", "--model.lr_interval=null")
    assert "already finished" in again.out
    assert again.out.partition("Used up")[2] == first.out.partition("Used up")[2] != ""
    assert contents(first.folder) == before
    fresh = fit("--fresh")
    assert "already finished" not in fresh.out
    assert (fresh.folder, fresh.results, len(fresh.metrics)) == (first.folder, results, 5)


def test_another_experiment_never_overwrites_a_folder(fit):
    before = contents(fit("--run_dir=mine").folder)
    for change in (["--optimizer.lr=0.1"], ["--seed_everything=1"], ["--data.target=x0", "--fresh"]):
        outcome = fit("--run_dir=mine", *change)
        assert outcome.code == 2
        assert "different experiment" in outcome.err
    assert contents(Path("mine")) == before
    assert "is not a run folder" in fit("--run_dir=.").err


def test_a_busy_folder_is_left_alone(fit):
    with locked(Path("mine")):
        outcome = fit("--run_dir=mine")
    assert outcome.code == 2
    assert "Another command is running" in outcome.err


def test_a_users_model_is_part_of_the_experiment_and_is_kept_with_it(fit, gotu):
    Path("my_file.py").write_text(WIDE)
    first = fit("--model=my_file.Wide", "--model.width=5")
    assert "Wide with 41 parameters" in first.out
    Path("my_file.py").write_text(WIDE.replace("GELU", "Softplus"))
    del sys.modules["my_file"]
    edited = fit("--model=my_file.Wide", "--model.width=5")
    assert (edited.folder, edited.results) != (first.folder, first.results)
    del sys.modules["my_file"]
    assert gotu("fit", "--config", first.folder / "config.yaml").results == first.results


@pytest.mark.figures
def test_a_diverged_run_exits_with_1_and_keeps_a_finite_checkpoint(fit):
    outcome = fit("--optimizer=SGD", "--optimizer.lr=1e9")
    weights = torch.load(outcome.folder / "checkpoints/last.ckpt")["state_dict"].values()
    assert (outcome.code, outcome.summary["status"]) == (1, "diverged")
    assert "lower learning rate" in outcome.out
    assert all(weight.isfinite().all() for weight in weights)


def test_the_display_shows_each_stage(fit):
    outcome = fit("--curriculum={leap: 3, threshold: 100}")
    lines = [line.split() for line in outcome.out.splitlines()]
    start = lines.index(["stage", "radius", "samples", "epoch", "step", "train", "seen", "unseen", "full", "time"])
    assert [line[:5] for line in lines[start + 1 : start + 3]] == [
        ["1/2", "3", "37", "1", "3"],
        ["2/2", "6", "48", "2", "6"],
    ]
    assert lines[start + 2][7] == f"{outcome.summary['loss']['unseen']:.3g}"


@pytest.mark.parametrize("smaller", ["max_epochs=3", "max_steps=11", "max_time={microseconds: 1}"])
def test_a_smaller_budget_is_never_answered_with_the_longer_run(fit, smaller):
    folder = fit().folder
    before, refused = contents(folder), fit(f"--trainer.{smaller}")
    assert (refused.code, f"past trainer.{smaller.partition('=')[0]}" in refused.err) == (2, True), refused.err
    assert contents(folder) == before
    if "time" not in smaller:
        (folder / "summary.json").unlink()
        assert fit(f"--trainer.{smaller}").code == 2


def test_a_smaller_budget_that_the_run_never_reached_finds_it_finished(fit):
    assert fit("--stop_at_loss=9").summary["epochs"] == 1
    assert "already finished" in fit("--stop_at_loss=9", "--trainer.max_epochs=1", "--trainer.max_steps=3").out


def test_one_batch_and_all_batches_are_two_experiments(fit):
    one, whole = (fit(f"--trainer.limit_train_batches={limit}") for limit in ("1", "1.0"))
    assert (one.summary["steps"], whole.summary["steps"]) == (4, 12)
    assert fit("--trainer.limit_train_batches=1.0", f"--run_dir={one.folder}").code == 2
    assert fit("--trainer.limit_train_batches=1", f"--run_dir={whole.folder}").code == 2


def test_a_folder_whose_identity_does_not_tell_them_apart_goes_on_as_what_it_is(fit, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("gotu_pl.config.identity.single_batch_keys", lambda _: [])
        folder = fit("--trainer.limit_train_batches=1").folder
    as_format_1(folder)
    assert "different experiment" in fit("--trainer.limit_train_batches=1.0").err
    options = "--trainer.limit_train_batches=1", "--trainer.max_epochs=5", f"--run_dir={folder}"
    longer = fit(*options)
    assert (longer.folder, "Resuming from step 4" in longer.out) == (folder, True)
    assert "already finished" in fit(*options).out
    assert "different experiment" in fit("--trainer.limit_train_batches=1.0").err


def test_a_folder_of_format_1_whose_identity_tells_them_apart_is_recognised(fit):
    as_format_1(fit("--trainer.limit_train_batches=1", "--run_dir=run").folder)
    assert "already finished" in fit("--trainer.limit_train_batches=1", "--run_dir=run").out
    assert "different experiment" in fit("--trainer.limit_train_batches=1.0", "--run_dir=run").err


def test_each_epochs_row_has_the_rate_that_it_was_trained_at(fit):
    rates = fit("--lr_scheduler={class_path: ExponentialLR, gamma: 0.5}").metrics["lr"]
    assert rates[1:].tolist() == pytest.approx([0.003 * 0.5**epoch for epoch in range(4)])


def test_a_plateau_is_judged_within_a_stage(fit):
    options = "--curriculum={leap: 1, max_epochs_per_stage: 12}", "--data.target=parity", "--trainer.max_epochs=99"
    plateau = {"factor": 0.9, "patience": 3, "threshold": 0.03}
    rows = fit(*options, "--lr_scheduler=ReduceLROnPlateau", f"--lr_scheduler.init_args={plateau}").metrics[1:]
    optimizer, expected = torch.optim.SGD([torch.zeros(1)], 0.003), []
    for _, stage in rows.groupby("stage"):
        anew = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, **plateau)
        for loss in stage["loss/train"]:
            expected.append(optimizer.param_groups[0]["lr"])
            anew.step(loss)
    assert rows["lr"].tolist() == pytest.approx(expected)
    assert (rows["stage"].nunique(), expected[-1] < 0.003) == (5, True)


def test_a_config_that_a_newer_torch_wrote_is_the_same_run_unless_it_uses_what_is_new(fit, gotu):
    folder = fit().folder
    config, text = folder / "config.yaml", (folder / "config.yaml").read_text()
    config.write_text(text.replace("    amsgrad:", "    newer: false\n    amsgrad:"))
    assert "already finished" in gotu("fit", f"--config={config}", f"--run_dir={folder}").out
    assert gotu("validate", folder).code == 0
    assert "no argument 'newer'" in gotu("validate", folder, "--optimizer.newer=true").err
    assert "no argument 'fuesd'" in fit("--optimizer.fuesd=false").err
