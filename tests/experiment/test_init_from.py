"""A run that begins with another's weights has been shown what that one was, and does not need its folder."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from gotu_pl import load_run, load_study

FIRST = ["--run_dir=first", "--data.seen=x0 == 1"]
# Half of this run's unseen set, x1 == -1, was seen by the first.
SECOND = ["--run_dir=second", "--data.seen=x1 == 1", "--init_from=first"]
LATE = """
import torch
from lightning import LightningModule


class Late(LightningModule):
    def setup(self, stage):
        self.layer = torch.nn.Linear(6, 1)

    def forward(self, points):
        return self.layer(points)[:, 0]

    def training_step(self, batch, batch_idx):
        return (self(batch[0]) - batch[1]).square().mean()
"""


def shown(outcome):
    assert outcome.code == 0, outcome.err
    fields = (outcome.summary if "Files in" in outcome.out else json.loads(outcome.out))["shown"]
    return fields["seen"], fields["overlap"]


@pytest.mark.parametrize("model", ["MLP", "late.Late"])
def test_it_begins_where_the_first_ended_and_so_does_its_tangent_kernel(fit, model):
    Path("late.py").write_text(LATE)
    first = fit(*FIRST, f"--model={model}")
    second = fit(*SECOND, f"--model={model}", "--seed_everything=1", "--rivals=empirical_ntk")
    assert second.metrics["loss/full"][0] == pytest.approx(first.summary["loss"]["full"], rel=1e-5)
    assert second.summary["loss"]["full"] != pytest.approx(first.summary["loss"]["full"], rel=1e-3)
    expected = load_run("second").measurement.rivals("empirical_ntk", start=load_run("first").model)
    distance = expected["empirical_ntk"].distance.value
    assert second.summary["rivals"]["empirical_ntk"]["distance"] == pytest.approx(distance, rel=1e-4)
    assert "NOT UNSEEN" in second.out


def test_it_resumes_and_opens_without_the_first_folder(fit, gotu):
    fit(*FIRST)
    both = (["x0 == 1", "x1 == 1"], 0.5)
    straight = fit(*SECOND, "--run_dir=straight", "--trainer.max_epochs=8")
    assert shown(straight) == shown(fit(*SECOND)) == both
    fit(*FIRST, "--trainer.max_epochs=5")
    assert "holds a different experiment" in fit(*SECOND).err
    assert shown(gotu("fit", "--config=second/config.yaml", "--run_dir=second", "--trainer.max_epochs=5")) == both
    shutil.rmtree("first")
    assert shown(fit(*SECOND, "--trainer.max_epochs=6")) == both
    shutil.move("second", "moved")
    resumed = gotu("fit", "--ckpt_path=moved/checkpoints/last.ckpt", "--trainer.max_epochs=8")
    assert resumed.results == straight.results
    assert shown(gotu("test", "moved", "--json")) == both
    assert shown(gotu("test", "--ckpt_path=moved/checkpoints/last.ckpt", "--json")) == both
    assert shown(gotu("test", "moved", "--data.seen=x2 == 1", "--json"))[1] == 0.75
    assert load_run("moved").measurement.overlap == 0.5


def test_a_chain_of_runs_has_been_shown_every_seen_set(fit, gotu):
    fit(*FIRST, "--data.label_noise=0.1")
    fit(*SECOND)
    shutil.rmtree("first")
    third = fit("--run_dir=third", "--data.seen=x2 == 1", "--init_from=second")
    shutil.rmtree("second")
    assert shown(third) == shown(gotu("test", "third", "--json")) == (["x0 == 1", "x1 == 1", "x2 == 1"], 0.75)
    assert third.summary["shown"]["noisy_labels"]


def test_the_identity_has_the_weights_and_not_their_path(fit):
    fit(*FIRST)
    fit(*FIRST, "--run_dir=007")  # the same weights, in a file with other times
    fit(*FIRST, "--run_dir=other", "--seed_everything=1")
    plain, null, *tuned = (
        fit(*options).folder
        for options in ([], ["--init_from=null"], ["--init_from=first"], ["--init_from=007"], ["--init_from=other"])
    )
    assert (plain, tuned[0]) == (null, tuned[1])
    assert len({plain, *tuned}) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model.widths=[32, 16]"], "do not fit this MLP: size mismatch"),
        (["--data.dimension=7"], "do not fit this MLP: size mismatch"),
        (["--model=MeanField"], "do not fit this MeanField: Missing key"),
        (["--data=RealDataModule", "--data.alphabet=[-1, 0, 1]"], "are not the same"),
        (["--model=sklearn.svm.SVR"], "fitted in one call"),
        (["--model=RandomFeatures", "--model.solver=min_norm"], "fitted in one call"),
        (["--init_from=frist"], "init_from: frist is not a run folder"),
    ],
)
def test_what_does_not_fit_is_refused_before_there_is_a_folder(fit, options, message):
    fit(*FIRST, "--trainer.max_epochs=1")
    outcome = fit(*SECOND, *options)
    assert (outcome.code, message in outcome.err, Path("second").exists()) == (2, True, False), outcome.err


def test_weights_that_would_make_another_function_or_are_not_final_are_refused(fit):
    features = ["--model=RandomFeatures", "--model.width=16"]
    fit(*FIRST, *features)
    assert "it makes another function of them" in fit(*SECOND, *features, "--model.activation=sigmoid").err
    Path("first/summary.json").unlink()
    assert "its status is unfinished" in fit(*SECOND, *features).err


def test_the_first_seen_set_is_that_of_the_code_that_it_was_trained_with(fit, gotu):
    Path("sets.py").write_text("def seen(x):\n    return x[:, 0] == 1\n")
    fit("--run_dir=first", "--data.seen=sets.seen")
    Path("sets.py").write_text("def seen(points):\n    return points[:, 1] == 1\n")
    assert shown(fit(*SECOND, "--data.seen=sets.seen"))[1] == 0.5
    assert shown(gotu("test", "second", "--json"))[1] == 0.5
    fit(*SECOND, "--run_dir=plain")
    sys.modules.pop("sets", None)
    assert "may run code (init_from" in gotu("test", "--ckpt_path=plain/checkpoints/last.ckpt").err
    assert "sets" not in sys.modules


def test_the_rows_of_a_first_table_count_as_shown(fit, gotu):
    rows = [(a, b, c) for a in (0, 1) for b in (0, 1) for c in (0, 1)]
    Path("rows.csv").write_text("a,b,c,y\n" + "".join(f"{a},{b},{c},{a + b / 4 + c / 8}\n" for a, b, c in rows))
    table = ["--data=TableDataModule", "--data.path=rows.csv", "--data.label=y"]
    fit(*table, *FIRST)
    assert shown(fit(*table, *SECOND))[1] == 0.5
    assert "the inputs of first are a, b, c" in fit(*table, *SECOND, "--run_dir=no", "--data.inputs=[b, a, c]").err
    shutil.rmtree("first")
    resumed = gotu("fit", "--config=second/config.yaml", "--run_dir=second", "--trainer.max_epochs=5")
    assert shown(resumed)[1] == shown(gotu("test", "second", "--json"))[1] == 0.5


def test_the_first_length_counts_as_trained(fit, gotu):
    fit(*FIRST, "--model=Recurrent", "--trainer.max_epochs=1")
    longer = fit(*SECOND, "--model=Recurrent", "--data.dimension=7", "--trainer.max_epochs=1").summary
    assert "length" not in longer["notes"]
    notes = {n: json.loads(gotu("test", "second", f"--data.dimension={n}", "--json").out)["notes"] for n in (5, 6)}
    assert ("length" in notes[5], "length" in notes[6]) == (True, False)


def test_a_study_fine_tunes_one_run(fit, gotu, any_workers):
    first = fit(*FIRST).summary
    grid = {"data.seen": ["x1 == 1", "x0 == 1 or x1 == 1"], "init_from": ["first", None]}
    Path("study.yaml").write_text(json.dumps({"base": "tiny.yaml", "seeds": 1, "grid": grid}))
    outcome = gotu("sweep", "--config=study.yaml", "--out=out", "--jobs=1")
    assert outcome.code == 0, outcome.err
    runs = [load_run(folder) for folder in load_study("out")["folder"]]
    assert [run.summary["shown"]["overlap"] for run in runs] == [0.5, 0, 0, 0]
    starts = [run.metrics["loss/full"][0] == pytest.approx(first["loss"]["full"], rel=1e-5) for run in runs]
    assert starts == [True, False, True, False]


def test_other_classes_do_not_take_over_the_first_runs_outputs(fit):
    for name, words in (("first", "cat dog dog cat"), ("other", "dog eel eel dog")):
        rows = zip(("0,0", "0,1", "1,0", "1,1"), words.split(), strict=True)
        Path(f"{name}.csv").write_text("a,b,label\n" + "".join(f"{bits},{word}\n" for bits, word in rows))
    table = ["--data=TableDataModule", "--data.classes=2", "--model.loss=cross_entropy"]
    assert fit(*table, "--data.path=first.csv", "--run_dir=first").code == 0
    assert "the classes of first are cat, dog" in fit(*table, "--data.path=other.csv", "--init_from=first").err
