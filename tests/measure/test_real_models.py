from copy import copy

import numpy as np
import pandas
import pytest
import torch
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from gotu_pl import InputError, measure_model
from gotu_pl.measure.estimates import mean
from gotu_pl.theory import BooleanCube, Categorical, Task
from gotu_pl.theory.correlations import rank_correlation

LINEAR = Task(BooleanCube(3), "x0 + 2*x1 + 4*x2")


def regression(names, order):
    points = LINEAR.domain.points()
    frame = pandas.DataFrame(points[:, order].numpy(), columns=names)
    return LinearRegression().fit(frame, LINEAR.labels(points).numpy())


@pytest.mark.parametrize(
    ("names", "order"), [(["x2", "x0", "x1"], [2, 0, 1]), (["c", "a", "b"], [0, 1, 2]), (["x1", "x2", "x3"], [0, 1, 2])]
)
def test_columns_that_are_named_like_the_variables_get_those_and_others_get_them_in_turn(names, order):
    assert measure_model(regression(names, order), LINEAR).summary()["loss"]["full"] == pytest.approx(0, abs=1e-9)


def test_numbered_columns_out_of_order_get_a_question():
    with pytest.raises(InputError, match="Name them x0 to x2"):
        measure_model(regression(["bit1", "bit10", "bit2"], [0, 2, 1]), LINEAR)


@pytest.mark.parametrize("buffer", [torch.zeros(2, dtype=torch.float64), np.zeros(2)])
def test_outputs_may_be_written_into_one_buffer(buffer):
    def model(x):
        buffer[:] = LINEAR.labels(x)
        return buffer

    summary = measure_model(model, LINEAR, batch_size=2).summary()
    assert (summary["loss"]["full"], "random" in summary) == (0, False)


def test_a_masked_output_is_missing_and_no_term_is_made_up_for_it():
    def model(x):
        masked = (x[:, :4] > 0).all(1).numpy()
        return np.ma.masked_array(np.where(masked, -77, x[:, 5].numpy().astype(int)), masked)

    found = measure_model(model, Task(BooleanCube(6), "x5"))
    assert (found.summary()["loss"]["full"], found.summary()["not_finite"]["count"]) == (0, 4)
    assert (len(found.largest(3)), "not finite" in found.largest(3).note) == (0, True)
    assert [each.value for each in found.influences()] == [0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("dimension", [6, 40])
def test_a_random_model_is_called_so_with_the_variance_of_its_noise(dimension):
    noise = np.random.default_rng(0)
    task = Task(BooleanCube(dimension), "x0")
    found = measure_model(lambda x: x[:, 0].numpy() + noise.normal(0, 0.5, len(x)), task, eval_size=100)
    summary = found.summary()
    assert summary["random"] is True
    assert float(summary["notes"]["random"].split("variance ")[1].split(". ")[0]) == pytest.approx(0.25, rel=0.6)
    with pytest.warns(UserWarning, match="random"):
        found.influences()


def test_a_budget_for_influences_is_a_ceiling():
    found = measure_model(lambda x: x[:, 1], Task(BooleanCube(25), "x0"), eval_size=50)
    assert [each.value for each in found.influences(max_queries=10**14)[:3]] == [0, 1, 0]


def test_the_rounding_errors_of_a_zero_get_no_ranks():
    labels = torch.arange(8.0, dtype=torch.float64)
    assert np.isnan(rank_correlation(labels * 1e-17, labels))
    assert rank_correlation(labels * 1e-6, labels) == pytest.approx(1)


def test_columns_of_which_only_some_have_the_tables_names_get_a_question():
    task = copy(LINEAR)
    task.input_names = ("a", "b", "c")
    with pytest.raises(InputError, match="column 'b' has another place"):
        measure_model(regression(["b", "a", "C"], [1, 0, 2]), task)
    assert measure_model(regression(["a", "b", "C"], [0, 1, 2]), task).summary()["fitted"] is True


def test_a_single_draw_has_an_error_no_smaller_than_two_that_agree():
    one, two = (mean(torch.ones(count, dtype=torch.float64), event_size=4) for count in (1, 2))
    assert one.value == 1
    assert np.inf > one.error > two.error > 0


def test_an_estimator_gets_letters_in_the_form_that_it_was_fitted_on():
    domain = Categorical(2, ["TGA", "CA"])
    task = Task(domain, "3*[x0 == 1] + x1")
    points = domain.points()
    labels, letters = task.labels(points).numpy(), pandas.DataFrame(domain.to_letters(points), columns=["x0", "x1"])
    one_hot = LinearRegression().fit(domain.encode(points).double().numpy(), labels)
    by_site = make_pipeline(OneHotEncoder(sparse_output=False), LinearRegression()).fit(letters[["x1", "x0"]], labels)
    for model in (one_hot, by_site):
        assert measure_model(model, task).summary()["loss"]["full"] == pytest.approx(0, abs=1e-12)
    with pytest.raises(InputError, match="which letter each stands for"):
        measure_model(LinearRegression().fit(pandas.get_dummies(letters), labels), task)
