"""The accuracy at each Hamming weight, and the worst of them."""

import math

import pytest
import torch

from gotu_pl import measure_model
from gotu_pl.errors import InputError, LimitError
from gotu_pl.experiment.wandb_summary import reference_rows, summary_tables
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.measurement import evaluate
from gotu_pl.studies.spec.quantities import flatten
from gotu_pl.theory import BooleanCube, Categorical, Gaussian, Task


def without_the_first_bit(points):
    """It has the parity wrong where x0 is -1, which is a share w / d of the points of weight w."""
    return points[:, 1:].prod(1)


def test_an_enumerated_domain_has_the_exact_shares():
    summary = measure_model(without_the_first_bit, Task(BooleanCube(10), "parity")).summary()
    assert summary["accuracy_by_weight"] == pytest.approx([1 - weight / 10 for weight in range(11)])
    assert summary["worst_weight"] == {"accuracy": 0, "weight": 10, "draws": None}
    assert summary["standard_errors"]["accuracy_by_weight"] == [0] * 11


@pytest.mark.parametrize("draws", [None, 1024])
def test_estimates_cover_the_true_shares(draws):
    found = measure_model(without_the_first_bit, Task(BooleanCube(100), "parity")).accuracy_by_weight(draws)
    covered = [abs(value - (1 - weight / 100)) <= 1.96 * error for weight, (value, error) in enumerate(found)]
    assert sum(covered) >= 90
    assert found[50].error == pytest.approx(0.5 / math.sqrt(draws or 162), rel=0.1)


def test_a_weight_that_uniform_points_miss_is_found():
    def wrong_at_three(points):
        return torch.where((points < 0).sum(1) == 3, -1, 1) * points.prod(1)

    points = EvaluationSet(Task(BooleanCube(300), "parity"), 64, weight_draws=100)
    summary = evaluate(wrong_at_three, points).summary()
    assert summary["accuracy"]["full"] == 1
    assert summary["accuracy_by_weight"] == [weight != 3 for weight in range(301)]
    assert summary["worst_weight"] == {"accuracy": 0, "weight": 3, "draws": 100}


@pytest.mark.parametrize("dimension", [8, 30])
def test_classes_are_right_or_wrong_too(dimension):
    def logits(points):
        return torch.eye(3)[(points < 0).sum(1).clamp(max=5) % 3]

    summary = measure_model(logits, Task(BooleanCube(dimension), "weight % 3", classes=3), eval_size=512).summary()
    assert summary["accuracy_by_weight"] == [weight < 5 or weight % 3 == 2 for weight in range(dimension + 1)]


def test_a_weight_without_a_finite_output_leaves_the_worst_unknown():
    def fails_at_the_top(points):
        return points.prod(1).where((points < 0).sum(1) < 40, math.nan)

    summary = measure_model(fails_at_the_top, Task(BooleanCube(40), "parity"), eval_size=64).summary()
    assert (summary["accuracy_by_weight"], summary["worst_weight"]) == ([1] * 40 + [None], None)


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        (Task(BooleanCube(5), "x0 + x1"), "not ±1"),
        (Task(BooleanCube(50), "x0 + 5 * [weight == 2]"), "Some weights have others"),
        (Task(Gaussian(3), "sign(x0)"), "letter 1"),
    ],
)
def test_without_signs_or_weights_both_are_null_with_the_reason(task, reason):
    summary = measure_model(lambda points: points[:, 0], task, eval_size=64).summary()
    assert (summary["accuracy_by_weight"], summary["worst_weight"]) == (None, None)
    assert reason in summary["notes"]["worst_weight"]


def test_a_sampled_hundred_percent_is_not_called_exact():
    summary = measure_model(lambda points: points.prod(1), Task(BooleanCube(100), "parity"), eval_size=256).summary()
    assert summary["worst_weight"]["accuracy"] == 1
    assert summary["standard_errors"]["worst_weight"]["accuracy"] > 1 / 16


def test_a_site_with_one_letter_adds_no_weight():
    def measured(letters):
        task = Task(Categorical(len(letters), letters), "2 * [x0 == 0] - 1")
        return measure_model(lambda points: torch.ones(len(points)), task, eval_size=64)

    assert measured(["ABC", "ABC", "A"]).summary()["worst_weight"] == {"accuracy": 0, "weight": 2, "draws": None}
    with pytest.raises(InputError, match="only one letter"):
        measured(["ABC"] * 28 + ["A"]).accuracy_by_weight(8)


def test_too_many_draws_are_refused_before_training(fit):
    assert "weight_draws is 1,000,000,000" in fit("--data.weight_draws=1e9").err


def test_fresh_draws_stay_within_the_queries_that_are_allowed():
    found = measure_model(without_the_first_bit, Task(BooleanCube(40), "parity"), max_queries=3000)
    asked = found.queries.count
    with pytest.raises(LimitError, match="41,000 queries"):
        found.accuracy_by_weight(1000)
    with pytest.raises(InputError, match="draws"):
        found.accuracy_by_weight(1)
    assert found.queries.count == asked


@pytest.mark.figures
def test_a_run_prints_draws_and_stores_it(fit):
    outcome = fit("--data={dimension: 30, target: parity, train_size: 8, eval_size: 8, weight_draws: 50}")
    accuracies, worst = outcome.summary["accuracy_by_weight"], outcome.summary["worst_weight"]
    assert (worst["accuracy"], accuracies[worst["weight"]], worst["draws"]) == (min(accuracies), min(accuracies), 50)
    assert f"worst Hamming weight, {worst['weight']}: {worst['accuracy']:.2%}" in outcome.out
    assert "the least of 31 estimates, from 50 draws each" in outcome.out
    assert (outcome.folder / "accuracy_by_weight.png").exists()
    assert reference_rows(outcome.summary)[-1][1]["accuracy/worst_weight"] == min(accuracies)
    assert [row[1] for row in summary_tables(outcome.summary)["by_weight"]["data"]] == accuracies
    quantities = flatten(outcome.summary)
    assert (quantities["worst_weight.accuracy"], quantities["accuracy_by_weight.7"]) == (min(accuracies), accuracies[7])
