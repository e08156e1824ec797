import json
from pathlib import Path

import pandas
import pytest
import torch
from matplotlib import pyplot

from gotu_pl import load_run

FROZEN = ("--data.seen=x0 == 1", "--optimizer.lr=0.03", "--trainer.max_epochs=20")


def test_a_logistic_run_is_measured_as_a_classifier(fit, gotu):
    outcome = fit(*FROZEN, "--model.loss=logistic", "--rivals=min_degree,max_margin")
    summary, run = outcome.summary, load_run(outcome.folder)
    points = run.task.domain.points()
    with torch.no_grad():
        logits = run.model(points).double()
    labels, seen = points[:, 0] * points[:, 1], points[:, 0] == 1
    margin = (logits * labels)[seen].mean()
    assert margin > 3
    assert (summary["readout"], summary["fitted"]) == ("margin", True)
    assert summary["coefficients"]["x0*x1"] == pytest.approx(float((logits * labels).mean() / margin), abs=1e-6)
    assert summary["rivals"]["min_degree"]["agreement"] == float((logits * points[:, 1] > 0)[~seen].double().mean())
    assert run.metrics["leakage"].dropna().iloc[-1] == pytest.approx(summary["leakage"])
    assert all(words in outcome.out for words in ("margin readout", "the logistic loss", "agreement", "best predicted"))

    figure = run.plot()
    assert "margin readout" in figure.get_suptitle()
    assert [axes.get_ylabel() for axes in figure.axes[:2]] == [
        "mean squared error; criterion: the logistic loss",
        "accuracy",
    ]
    pyplot.close(figure)

    report = json.loads(
        gotu("inspect", outcome.folder, "--readout=probability", "--json", "--rivals", "empirical_ntk").out
    )
    assert report["coefficients"]["x0*x1"] == pytest.approx(float(((logits / 2).tanh() * labels).mean()), abs=1e-6)
    assert report["rivals"]["empirical_ntk"]

    gotu("predict", outcome.folder, "--out=out.csv")
    assert pandas.read_csv("out.csv")["output"].tolist() == pytest.approx(logits.tolist(), abs=1e-4)


def test_any_run_can_state_a_readout_and_none_names_a_best_theory_without_a_fit(fit):
    outcome = fit("--readout=sign", "--optimizer.lr=1e-9", "--trainer.max_epochs=1", "--rivals=zero,target")
    summary = outcome.summary
    assert (summary["readout"], summary["fitted"]) == ("sign", False)
    assert summary["loss"]["seen"] == pytest.approx(4 * (1 - summary["accuracy"]["seen"]))
    assert "best predicted" not in outcome.out
    assert "No predictor is named the best" in outcome.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--readout=logit"], "readout must be one of"),
        (["--readout=sign", "--data.target=x0 + x1"], "labels that are 1 or -1"),
        (["--readout=probability", "--model.loss=hinge"], "gives no probability"),
        (["--readout=probability", "--model.init_scale=30"], "outputs from 0 to 1"),
    ],
)
def test_a_readout_that_does_not_apply_is_refused_before_there_is_a_folder(fit, options, message):
    outcome = fit(*options)
    assert outcome.code == 2
    assert message in outcome.err
    assert not Path("runs").exists()


@pytest.mark.parametrize(("target", "classes"), [("(2 + x1 + x2) / 2", 3), ("(1 + x1) / 2", 2)])
@pytest.mark.slow_except("*-3")
def test_a_run_on_classes_is_measured_inspected_and_predicted(fit, gotu, target, classes):
    task = f"--data.target={target}", f"--data.classes={classes}", "--model.loss=cross_entropy"
    outcome = fit(*FROZEN, *task, "--rivals=all", "--spectrum.every_n_epochs=10")
    summary, run = outcome.summary, load_run(outcome.folder)
    points = run.task.domain.points()
    with torch.no_grad():
        logits = run.model(points)
    accuracy = float((logits.argmax(1) == run.task.labels(points))[points[:, 0] == -1].double().mean())
    assert (summary["classes"], summary["fitted"], summary["accuracy"]["unseen"]) == (classes, True, accuracy)
    assert run.metrics["accuracy/unseen"].dropna().iloc[-1] == summary["rivals"]["target"]["agreement"] == accuracy
    assert run.metrics["mass/1"].dropna().iloc[-1] == pytest.approx(summary["mass_by_degree"][1])
    assert "an output for each class" in summary["notes"]["rivals.empirical_ntk"]
    assert "margin readout" in gotu("inspect", outcome.folder, "--terms", "x1").out

    gotu("predict", outcome.folder, "--out=out.csv")
    written = pandas.read_csv("out.csv")
    assert written["output"].tolist() == logits.argmax(1).tolist()
    assert written["target"].tolist() == run.task.labels(points).tolist()
    assert written["logit_1"].tolist() == pytest.approx(logits[:, 1].tolist(), abs=1e-4)


def test_a_classifier_is_fitted_by_its_signs_at_the_lengths_that_it_was_trained_on(gotu):
    Path("lengths.yaml").write_text(
        "data: {class_path: LengthDataModule, target: x0, train_lengths: [3], test_lengths: [6]}\n"
        "model: {class_path: Recurrent, loss: logistic}\noptimizer: {class_path: Adam, lr: 0.03}\n"
        "trainer: {max_steps: 60, check_val_every_n_epoch: 100, accelerator: cpu}\nwandb: {mode: disabled}\n"
    )
    summary = gotu("fit", "--config=lengths.yaml", "--readout=tanh", "--trainer.max_steps=15").summary
    assert summary["by_length"]["3"]["accuracy"]["seen"] == 1
    assert summary["fitted"]
