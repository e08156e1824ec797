import re

import numpy as np
import pytest
import torch

from gotu_pl import MLP, measure_model
from gotu_pl.config.merging import as_option
from gotu_pl.config.parser import GotuCLI
from gotu_pl.config.shipped import shipped_files
from gotu_pl.experiment.preflight import preflight
from gotu_pl.experiment.quiet import quiet_frameworks
from gotu_pl.experiment.training import Training
from gotu_pl.models.late_network import build_for
from gotu_pl.studies.spec.study import Study, matches

STUDIES = {path.stem: path for name, path in shipped_files().items() if name.startswith("configs/studies/")}
# The first tier takes a small study through these checks, and the slow tier takes the others.
EACH_STUDY = [pytest.param(name, marks=[] if name == "fig08_learning_rate" else pytest.mark.slow) for name in STUDIES]


def unlike(points):
    """A point of each kind. Those that differ only in their numbers, or in tasks that any scale has, are of one."""

    def kind(point):
        return re.sub(r"[-+.e\d]*\d", "", str([each for each in point.settings if not each[0].startswith("data")]))

    return {kind(point): point for point in points}.values()


@pytest.mark.parametrize("name", EACH_STUDY)
def test_each_study_passes_its_checks_at_laptop_scale(gotu, name):
    outcome = gotu("sweep", f"--config=configs/studies/{name}.yaml", "--out=out", "--dry-run")
    assert outcome.code == 0, outcome.err


@pytest.mark.parametrize("scale", ["laptop", pytest.param("paper", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", EACH_STUDY)
def test_each_point_builds_and_takes_steps(workdir, name, scale):
    """At paper scale, one of each kind. Models and optimizers are whole; batches and the evaluation set are small."""
    small = ["--data.batch_size=8", "--data.eval_size=2", "--trainer.accelerator=cpu", "--trainer.max_steps=2"]
    small.append("--frequencies=null")  # they need the whole domain
    quiet = ["--trainer.enable_checkpointing=false", "--trainer.enable_progress_bar=false"]
    points = Study(STUDIES[name], scale).points
    for point in points if scale == "laptop" else unlike(points):
        arguments = [*(as_option(*setting) for setting in point.settings), *small, *quiet]
        with quiet_frameworks():
            cli = GotuCLI(arguments)
            if cli.model.full_batch:
                cli = GotuCLI([*arguments, "--data.train_size=64"])
            if cli.model.symmetry and not cli.model.full_batch:
                cli = GotuCLI([*arguments, "--model.symmetry.samples=2"])
            trainer = Training(cli, 0).trainer
            trainer.loggers = []
            preflight(trainer, cli.model, cli.datamodule)
            before = [weights.detach().clone() for weights in cli.model.parameters()]
            trainer.fit(cli.model, cli.datamodule)
        after = list(cli.model.parameters())
        assert trainer.global_step in (1, 2), point.labels
        assert all(weights.isfinite().all() for weights in after), point.labels
        assert not all(map(torch.equal, before, after)), point.labels


@pytest.mark.parametrize("name", EACH_STUDY)
def test_an_untrained_model_and_the_zero_function_pass_no_claim_about_the_unseen_set(report, name, monkeypatch):
    """Each stands in for every run of the study, with equal seeds, so that no interval leaves a claim undecided."""
    monkeypatch.setattr("gotu_pl.measure.predicted.Predicted.describe", lambda *_: ({}, {}))  # it lists many terms
    study, measured = Study(STUDIES[name]), {}
    claims = [claim for claim in study.presentation.claims if not re.match(OF_TRAINING, claim.quantity)]
    points = [point for point in study.points if any(matches(point.labels, claim.where) for claim in claims)]
    of_task = [str([each for each in point.settings if each[0].startswith(("data", "config"))]) for point in points]
    for point, key in zip(points, of_task, strict=True):
        if key not in measured:
            measured[key] = before_training(point, study.presentation.quantities)
    shown = [claim.model_dump(exclude_unset=True) | {"scale": "laptop"} for claim in claims]
    for which in (0, 1):
        runs = [(point.labels, [measured[key][which]] * 2) for point, key in zip(points, of_task, strict=True)]
        if runs := [(labels, seeds) for labels, seeds in runs if seeds[0] is not None]:
            checks = [check for claim in report(runs, claims=shown)["claims"] for check in claim["checks"]]
            assert {check["verdict"] for check in checks if check["measured"]} == {"not_fitted"}


@pytest.mark.parametrize(
    ("experiment", "dimension", "variance", "target"),
    [
        ("constant, small features", 2, 0.05**2, lambda x: 1 + 0 * x[:, 1]),
        ("quadratic, small features", 2, 0.05**2, lambda x: 1 + x[:, 1] + x[:, 1] ** 2),
        ("constant, five letters", 15, 1 / 15, lambda x: 1 + 0 * x[:, 1]),
    ],
)
def test_the_values_claimed_for_quadratic_features_are_their_kernels(experiment, dimension, variance, target):
    """E (1+u)²(1+v)² for Gaussian u and v, by Isserlis' theorem. Any points that span x0 = 1 give one interpolant."""

    def kernel(x, y):
        u, v = (variance * (1 + (each**2).sum(1)) for each in (x, y))
        uv = variance * (1 + x @ y.T)
        return np.outer(1 + u, 1 + v) + 4 * uv + 2 * uv**2

    seen = np.random.default_rng(0).normal(size=(dimension * (dimension + 1) // 2, dimension))
    seen[:, 0] = 1
    ends = np.outer([1, -1], np.eye(dimension)[0])
    plus, minus = kernel(ends, seen) @ np.linalg.solve(kernel(seen, seen), target(seen))
    claims = Study(STUDIES["poster_further_features"]).presentation.claims
    (claim,) = (each for each in claims if each.where == {"experiment": [experiment]})
    assert (claim.quantity, claim.value) == ("coefficients.x0", pytest.approx((plus - minus) / 2, abs=0.006))


OF_TRAINING = r"theory|steps|epochs|augmentation|loss\.(seen|train)|accuracy\.seen"


def before_training(point, quantities):
    """The summaries of an untrained MLP and of the zero function; None where nothing is unseen."""
    with quiet_frameworks():
        cli = GotuCLI([as_option(*setting) for setting in point.settings])
    task = cli.datamodule.task
    if task.unseen.size == 0:
        return None, None
    terms = [name.partition(".")[2] for name in quantities if name.startswith("coefficients.")]
    untrained = MLP([16])
    if task.classes:
        build_for(untrained, cli.datamodule)
    untrained.build(task.domain)
    models = untrained, lambda x: torch.zeros(len(x), *untrained.wanted_outputs.class_axis)
    return [measure_model(model, task, eval_size=64).summary(terms) for model in models]
