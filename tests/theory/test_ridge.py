"""Ridge regression, against scikit-learn and against leave-one-out by its definition."""

import copy

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import BooleanCube, Categorical, Gaussian, RootsOfUnity, Task, read_predictor, ridge_predictor
from gotu_pl.theory.predictors.names import read_predictors
from gotu_pl.theory.table_task import TableTask

LETTERS = Categorical(5, ["AC", "ACG", "ACGT", "ACG", "ACGT"])
DOMAINS = pytest.mark.parametrize("domain", [LETTERS, BooleanCube(8)], ids=["letters", "cube"])


def noisy_table(domain, seen):
    """Additive effects, one interaction and noise, with so many random rows seen."""
    random, points = np.random.default_rng(0), domain.points()
    tokens = domain.tokens(points).numpy()
    labels = sum(random.normal(size=4)[site] for site in tokens.T) + (tokens[:, 0] == tokens[:, 1])
    labels = torch.tensor(50 + labels + random.normal(size=len(points)))
    held_out = torch.tensor(random.permutation(len(points)) >= seen)
    return TableTask(points, labels, "t", "", domain=domain, held_out=held_out)


def one_hot(domain, points, pairs):
    encoder = OneHotEncoder(sparse_output=False).fit(domain.points().numpy())
    products = PolynomialFeatures(1 + pairs, interaction_only=True, include_bias=False)
    return products.fit_transform(encoder.transform(points.numpy()))


# Of the two sizes, one is solved over the rows and the other over the features.
@DOMAINS
@pytest.mark.parametrize("seen", [12, 200])
@pytest.mark.parametrize("name", ["ridge", "pairwise"])
def test_one_hot_ridges_are_those_of_scikit_learn(domain, seen, name, monkeypatch):
    monkeypatch.setattr("gotu_pl.theory.predictors.ridge._ROWS_AT_ONCE", 64)
    task, points = noisy_table(domain, seen), domain.points()
    inputs, everywhere = (one_hot(domain, each, name == "pairwise") for each in (task.seen.rows, points))
    labels = task.labels(task.seen.rows).numpy()
    fixed, chosen = (read_predictor(each).predict(task) for each in (f"{name}:1", name))
    assert fixed.ridge == 1
    np.testing.assert_allclose(fixed(points), Ridge(1).fit(inputs, labels).predict(everywhere), atol=1e-8)
    largest = np.linalg.norm(inputs - inputs.mean(0), 2) ** 2
    best = RidgeCV(largest * np.logspace(-8, 2, 41)).fit(inputs, labels)
    ours = RidgeCV([chosen.ridge]).fit(inputs, labels)
    assert ours.best_score_ == pytest.approx(best.best_score_, rel=1e-4)  # the leave-one-out errors
    np.testing.assert_allclose(chosen(points), ours.predict(everywhere), atol=1e-5)


def with_free_intercept(gram, labels, ridge, others):
    """By the bordered system (K + ridge) α + b = y, Σ α = 0."""
    ones = np.ones((len(gram), 1))
    system = np.block([[gram + ridge * np.eye(len(gram)), ones], [ones.T, np.zeros((1, 1))]])
    *weights, intercept = np.linalg.solve(system, [*labels, 0])
    return others @ weights + intercept


@DOMAINS
def test_a_users_kernel_gets_the_ridge_with_the_least_error_when_each_row_is_left_out(domain):
    task = noisy_table(domain, 40)
    seen, everywhere = (domain.encode(each.double()).numpy() for each in (task.seen.rows, domain.points()))
    gram, labels = rbf_kernel(seen), task.labels(task.seen.rows).numpy()

    def left_out_error(ridge):
        kept = ~np.eye(40, dtype=bool)
        guesses = [with_free_intercept(gram[k][:, k], labels[k], ridge, gram[~k][:, k])[0] for k in kept]
        return np.square(labels - guesses).sum()

    chosen = read_predictor("ridge:sklearn.metrics.pairwise.rbf_kernel").predict(task)
    assert np.argmin([left_out_error(chosen.ridge * 10 ** (step / 4)) for step in range(-4, 5)]) == 4
    for found in (chosen, ridge_predictor(rbf_kernel, 0.5).predict(task)):
        expected = with_free_intercept(gram, labels, found.ridge, rbf_kernel(everywhere, seen))
        np.testing.assert_allclose(found(domain.points()), expected, atol=1e-8)


@pytest.mark.parametrize("kernel", ["ntk", "ntk:3", "random_features", "random_features:sigmoid"])
def test_a_shipped_kernel_with_a_tiny_ridge_interpolates_as_it_does_with_none(kernel):
    """With the interpolators h of the labels and u of the constant 1, a free intercept b gives h + b (1 − u)."""
    cube, seen = BooleanCube(4), "x0 == 1 or x1 == 1"
    points, task = cube.points(), Task(cube, "x0*x1 + x2", seen)
    plain = read_predictor(kernel)
    ones = plain.predict(Task(cube, "1", seen))(points)
    difference = read_predictor(f"ridge:1e-13:{kernel}").predict(task)(points) - plain.predict(task)(points)
    intercept = difference @ (1 - ones) / (1 - ones).square().sum()
    torch.testing.assert_close(difference, intercept * (1 - ones), atol=1e-5, rtol=0)


def test_the_ridge_of_a_linear_networks_own_kernel_penalizes_the_step_from_its_start():
    task, start = noisy_table(BooleanCube(8), 30), torch.nn.Linear(8, 1, bias=False)
    seen, points = task.seen.rows.double(), task.domain.points().double()
    first = copy.deepcopy(start).double().requires_grad_(False)
    step = Ridge(2).fit(seen, task.labels(task.seen.rows) - first(seen)[:, 0])
    found = read_predictor("ridge:2:empirical_ntk", start).predict(task)(points)
    np.testing.assert_allclose(found, first(points)[:, 0].numpy() + step.predict(points), atol=1e-5)


@pytest.mark.parametrize("seen", [12, 200])
@pytest.mark.parametrize("name", ["ridge", "pairwise", "ridge:ntk"])
def test_the_letters_order_and_the_labels_units_change_no_ridge(name, seen):
    task = noisy_table(LETTERS, seen)
    other = Categorical(5, ["CA", "GAC", "TGCA", "CGA", "GTAC"])
    points = other.to_points(LETTERS.to_letters(task.rows.rows))
    held_out = task.held_out.contains(task.rows.rows)
    renamed = TableTask(points, 1e6 * task.values - 7, "t", "", domain=other, held_out=held_out)
    first, second = (read_predictor(name).predict(each) for each in (task, renamed))
    assert second.ridge == pytest.approx(first.ridge)
    torch.testing.assert_close(second(points), 1e6 * first(task.rows.rows) - 7)


def test_one_row_or_equal_labels_give_that_constant():
    points = LETTERS.points()
    for seen in (1, 30):
        task = TableTask(points[:seen], torch.full((seen,), 3.0).double(), "t", "", domain=LETTERS)
        for name in ("ridge", "pairwise", "ridge:ntk"):
            np.testing.assert_allclose(read_predictor(name).predict(task)(points), 3)


def test_many_points_are_in_reach_where_the_features_are_few():
    task = Task(BooleanCube(14), "2*x0 - x5 + x1*x2 + 1", "x13 == 1")
    points = task.domain.points()[::97]
    additive = 2 * points[:, 0] - points[:, 5] + 1
    np.testing.assert_allclose(read_predictor("ridge").predict(task)(points), additive, atol=0.01)
    np.testing.assert_allclose(
        read_predictor("pairwise:1e-6").predict(task)(points[:40]), task.labels(points[:40]), atol=1e-6
    )
    with pytest.raises(LimitError, match="With a kernel, ridge regression is limited to 4,096 seen points"):
        read_predictor("ridge:ntk").predict(task)


@pytest.mark.parametrize(
    ("name", "task", "message"),
    [
        ("pairwise", Task(Categorical(1000, 20), "x0", "weight <= 1"), "199,820,000 one-hot features.*4,096 seen"),
        ("ridge", Task(BooleanCube(60), "x0", "x1 == 1"), "120 one-hot features"),
        ("ridge", Task(Gaussian(2), "x0", "x1 == 1"), "finite domain"),
        ("ridge", Task(RootsOfUnity(2, 3), "x0", "x1 == 1"), "real labels"),
    ],
)
def test_what_is_out_of_reach_says_why(name, task, message):
    with pytest.raises(LimitError, match=message):
        read_predictor(name).predict(task)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *((name, "positive, finite") for name in ("ridge:0", "ridge:-1:ntk", "pairwise:nan")),
        *((name, "Write pairwise") for name in ("ridge:nearest", "pairwise:ntk", "ridge:", "ridge:1:2")),
        ("ridge:ntk:0", "depth"),
        ("ridge:math.sqrt", "two sets of points"),
        ("rigde", "Did you mean 'ridge'"),
    ],
)
def test_a_wrong_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        read_predictor(name)


def test_a_kernel_must_be_positive_semidefinite():
    with pytest.raises(InputError, match="semidefinite"):
        ridge_predictor(lambda a, b: -a @ b.T).predict(noisy_table(LETTERS, 12))


def test_all_keeps_the_names_that_stored_runs_have_in_their_identity():
    names = "min_degree target zero constant nearest min_l1 random_features ntk empirical_ntk"
    assert [each.name for each in read_predictors("all")] == names.split()


@pytest.mark.parametrize(("radius", "warns"), [(1, True), (2, False)])
def test_single_mutants_get_a_remark_and_a_small_penalty_recovers_their_additive_landscape(radius, warns):
    points = LETTERS.points()
    tokens = LETTERS.tokens(points)
    labels = (tokens * torch.arange(1, 6)).sum(1).double()
    task = TableTask(points, labels, "t", "", domain=LETTERS, held_out=(tokens > 0).sum(1) > radius)
    assert ("ridge:0.01" in read_predictor("ridge").predict(task).remark) == warns
    np.testing.assert_allclose(read_predictor("ridge:0.000001").predict(task)(points), labels, atol=0.01)
