"""Anything with fit and predict is a model, with an ordinary run folder."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import seed_everything
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch.utils.data import DataLoader, TensorDataset

from gotu_pl import CategoricalDataModule, Estimator, InputError, SeenDomainDataModule, load_run, load_study

LINEAR = "--model=sklearn.linear_model.LinearRegression"
FOREST = ["--model=sklearn.ensemble.ExtraTreesRegressor", "--model.n_estimators=3", "--data.train_size=20"]
LEARNERS = """
import itertools

import numpy as np

FITS = itertools.count()


class Table:
    'Knows its training points, and answers all others with one number.'

    def __init__(self, draw: str = "numpy"):
        self.draw = draw

    def fit(self, points, labels):
        self.known = dict(zip(map(tuple, points), labels))
        self.other = np.random.rand() if self.draw == "numpy" else float(next(FITS))

    def predict(self, points):
        return [self.known.get(tuple(point), self.other) for point in points]


class Wide(Table):
    def predict(self, points):
        return points
"""


def test_least_squares_finds_the_min_degree_interpolator_in_a_folder_that_opens(fit, gotu):
    outcome = fit(LINEAR, "--stop_at_loss=1e-40", "--rivals=all")
    summary = outcome.summary
    assert "drops optimizer, stop_at_loss" in outcome.err
    assert (summary["status"], summary["steps"], summary["subject"]["model"]) == ("converged", 1, "LinearRegression")
    # On the seen set x0*x1 is x0 + x1 - 1, which is -3 where the target is 1.
    assert (summary["loss"]["unseen"], summary["leakage"]) == pytest.approx((16, 0))
    assert (summary["fitted"], summary["shown"]["whole_seen_set"]) == (True, True)
    assert summary["rivals"]["min_degree"]["distance"] == pytest.approx(0)
    assert "already finished" in fit(LINEAR, "--optimizer.lr=0.5", "--rivals=all", "--trainer.max_epochs=9").out
    assert load_run(outcome.folder).model.fitted_learner.coef_ == pytest.approx([1, 1, 0, 0, 0, 0])
    # Fitted on this other seen set, it would be x1.
    other = json.loads(gotu("test", outcome.folder, "--data.seen=x0 == 1", "--json").out)
    assert (other["loss"]["full"], other["shown"]["overlap"]) == pytest.approx((4, 0.5))
    assert "fit_intercept = True, not False" in gotu("test", outcome.folder, "--model.fit_intercept=false").err


def test_a_fit_that_leaves_a_loss_has_not_run_out_of_budget_and_is_not_fitted(fit):
    summary = fit(LINEAR, "--data.target=x2*x3", "--stop_at_loss=0.001").summary
    assert (summary["status"], summary["fitted"]) == ("converged", False)
    assert summary["loss"]["train"] == pytest.approx(1)


@pytest.mark.parametrize(("options", "random_state"), [([], 7), (["--model.random_state=3"], 3)])
def test_the_seed_reaches_the_learner_unless_it_has_its_own(fit, options, random_state):
    run = load_run(fit(*FOREST, "--seed_everything=7", *options).folder)
    points, labels = (each.numpy() for each in (run.model.network.points, run.model.network.labels))
    expected = ExtraTreesRegressor(3, random_state=random_state).fit(points, labels)
    cube = run.task.domain.points()
    assert run.model(cube).tolist() == expected.predict(cube.numpy()).tolist()
    assert run.summary["loss"]["full"] == pytest.approx(
        np.mean((expected.predict(cube) - run.task.labels(cube).numpy()) ** 2)
    )


def test_a_classifier_takes_the_labels_as_its_classes(fit):
    summary = fit("--model=sklearn.tree.DecisionTreeClassifier", "--data.seen=x0 == 1").summary
    assert summary["loss"] == {"train": 0, "seen": 0, "unseen": 4, "full": 2}


def test_classes_are_given_as_their_numbers_and_need_a_classifier(fit, gotu):
    task = ["--data.target=[x0 == 1] + [x1 == 1]", "--data.classes=3", "--data.seen=x0 == 1"]
    outcome = fit("--model=sklearn.neighbors.KNeighborsClassifier", "--model.n_neighbors=1", *task)
    # The nearest seen point has x0 = 1, and so a class that is one too high.
    assert outcome.summary["accuracy"] == {"seen": 1, "unseen": 0, "full": 0.5}
    assert (outcome.summary["fitted"], outcome.summary["loss"]["train"]) == (True, 0)
    assert json.loads(gotu("test", outcome.folder, "--json").out)["accuracy"]["full"] == 0.5
    assert "need a classifier" in fit("--model=sklearn.linear_model.Ridge", *task).err


def test_a_fit_that_the_seed_does_not_give_again_is_not_passed_off_as_the_run(fit, gotu):
    Path("learners.py").write_text(LEARNERS)
    seeded = fit("--model=learners.Table")
    assert (
        json.loads(gotu("validate", seeded.folder, "--json").out)["loss"]["unseen"] == seeded.summary["loss"]["unseen"]
    )
    unseeded = gotu("validate", fit("--model=learners.Table", "--model.draw=count").folder)
    assert (unseeded.code, "Its fit does not follow from the seed" in unseeded.err) == (2, True)


def test_naming_a_checkpoint_imports_no_learner(fit, gotu):
    Path("learners.py").write_text(LEARNERS)
    checkpoint = fit("--model=learners.Table").folder / "checkpoints/last.ckpt"
    del sys.modules["learners"]
    assert "may run code (model.class_path: learners.Table)" in gotu("test", "--ckpt_path", checkpoint).err
    assert "learners" not in sys.modules


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model=no_such_boost.Regressor"], "No module named 'no_such_boost'"),
        (["--model=sklearn.preprocessing.StandardScaler"], "nor a class with fit and predict"),
        (["--model=Estimator"], "name the class that has fit and predict"),
        ([LINEAR, "--model.fit_intercep=true"], "Did you mean 'fit_intercept'"),
        ([LINEAR, "--curriculum.leap=1"], "Set curriculum to null"),
        ([LINEAR, "--trainer.devices=2"], "processes cannot share"),
        ([LINEAR, "--trainer.precision=bf16-mixed"], "float64"),
        ([LINEAR, "--trainer.gradient_clip_val=1"], "gradient_clip_val"),
        ([LINEAR, "--data.auxiliary=[x0]"], "one label each"),
        (["--model=sklearn.gaussian_process.GaussianProcessRegressor", "--model.optimizer=null"], "dict_kwargs"),
    ],
)
def test_what_cannot_go_with_it_is_refused_before_there_is_a_folder(fit, options, message):
    outcome = fit(*options)
    assert (outcome.code, message in outcome.err, Path("runs").exists()) == (2, True, False), outcome.err


def test_what_only_a_fit_shows_names_the_learner(fit):
    Path("learners.py").write_text(LEARNERS)
    assert "Wide.predict returned shape (3, 6)" in fit("--model=learners.Wide").err
    assert "SVC.fit failed: Unknown label type" in fit("--model=sklearn.svm.SVC", "--data.target=x0/3").err
    assert "Wide.predict returned shape" in fit("--model=learners.Wide", "--data.dimension=10").err
    assert not Path("runs").exists()


def test_arguments_may_be_objects_and_none_of_the_networks_are_kept(fit):
    part = {"class_path": "sklearn.tree.DecisionTreeRegressor", "init_args": {"max_depth": 1}}
    bagging = fit("--model=sklearn.ensemble.BaggingRegressor", f"--model.estimator={json.dumps(part)}")
    assert {tree.get_depth() for tree in load_run(bagging.folder).model.fitted_learner.estimators_} == {1}
    boosting = fit("--model.loss=l1", "--model=sklearn.ensemble.GradientBoostingRegressor", "--model.n_estimators=1")
    assert (boosting.code, "drops widths, loss" in boosting.err) == (0, True)
    process = fit("--model=sklearn.gaussian_process.GaussianProcessRegressor", "--model.dict_kwargs.optimizer=null")
    assert load_run(process.folder).model.fitted_learner.optimizer is None


def test_letters_are_one_hot(train):
    data = CategoricalDataModule(letters="ABC", dimension=2, target="[x0 == 1] + 2*[x1 == 2]", seen="weight <= 1")
    train(model := Estimator(LinearRegression()), data)
    assert model.fitted_learner.n_features_in_ == 6
    assert model.measurement().summary()["loss"]["full"] == pytest.approx(0)


def test_in_a_plain_trainer_a_second_fit_replaces_the_first(train):
    seed_everything(5)
    learner = make_pipeline(StandardScaler(), ExtraTreesRegressor(2))
    model = Estimator(learner)
    train(model, SeenDomainDataModule(3, "x0")).save_checkpoint("first.ckpt")
    assert (model.fitted_learner[1].random_state, learner[1].random_state) == (5, None)
    cube = model.domain.points()
    train(model, DataLoader(TensorDataset(cube, cube[:, 1]), batch_size=3))
    assert (model.history.status, model.history.loss) == ("converged", 0)
    assert torch.equal(model(cube), cube[:, 1].double())
    assert torch.equal(Estimator.load_from_checkpoint("first.ckpt", learner=learner)(cube), cube[:, 0].double())
    with pytest.raises(InputError, match="an object with fit and predict"):
        Estimator(LinearRegression)


def test_the_battery_takes_a_learner(gotu, any_workers):
    study = ["--config=configs/studies/min_degree_battery.yaml", "--out=out", "--seeds=1", "--jobs=1"]
    outcome = gotu("sweep", *study, LINEAR, "--data.dimension=4", "--wandb.mode=disabled")
    runs = load_study("out").set_index("task")
    assert set(runs["status"]) == {"converged"}, outcome.out
    linear_where_seen = ["frozen bit, degree 1", "frozen bit, degree 2", "f1", "f2"]
    assert runs.loc[linear_where_seen, "leakage"].tolist() == pytest.approx([0] * 4, abs=1e-9)
    assert runs.loc["frozen bit, degree 3", "loss.seen"] == pytest.approx(1)
