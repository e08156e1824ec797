import dataclasses
import itertools
import math

import pytest
import torch

from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.measurement import evaluate
from gotu_pl.theory import BooleanCube, Task
from gotu_pl.theory.cube.orbits import krawtchouk
from gotu_pl.theory.table_task import TableTask

F2 = {"target": "x0*x1", "seen": "x0 == 1 or x1 == 1"}


def measure(model, dimension, size=None, seed=0, **task):
    """The measurement of a model that is written as an expression."""
    cube = BooleanCube(dimension)
    return evaluate(Task(cube, model).labels, EvaluationSet(Task(cube, **task), size, seed))


def summary(*arguments, **options):
    measurement = measure(*arguments, **options)
    return measurement.summary()


@pytest.mark.parametrize("dimension", [5, 60])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_a_point_on_the_line_has_its_leakage_and_distance(dimension, share):
    found = summary(f"{share}*x0*x1 + (1 - {share})*(x0 + x1 - 1)", dimension, 2000, **F2)
    assert found["leakage"] == pytest.approx(share)
    assert found["leakage_reliable"] is True
    assert found["distance_to_interpolator"] == pytest.approx(4 * share**2)
    assert found["loss"]["unseen"] == pytest.approx(16 * (1 - share) ** 2)
    assert found["interpolator"] == {"1": -1, "x0": 1, "x1": 1}
    assert found["theory"]["coefficients"] == {"1": -1, "x0": 1, "x1": 1, "x0*x1": 0}


def test_the_zero_function_scores_one_half_on_a_frozen_bit_and_is_not_believed():
    found = summary("0", 4, target="x0*x1", seen="x0 == 1")
    assert (found["leakage"], found["leakage_reliable"]) == (0.5, False)
    assert "not fitted" in found["notes"]["leakage_reliable"]


@pytest.mark.parametrize(("dimension", "radius"), [(12, 3), (12, 9), (30, 10)])
def test_a_bounded_model_scores_one_on_a_ball_and_is_not_believed(dimension, radius):
    zero_outside = f"parity * max(0, sign({radius} + 0.5 - weight))"
    found = summary(zero_outside, dimension, 4096, target="parity", seen=f"weight <= {radius}")
    assert found["leakage"] == pytest.approx(1, abs=0.01)
    assert found["leakage_reliable"] is False
    assert "off the line" in found["notes"]["leakage_reliable"]
    assert found["loss_by_weight"] == [0] * (radius + 1) + [1] * (dimension - radius)
    assert found["theory"]["coefficients"]["1"] == (-1) ** radius * math.comb(dimension - 1, radius)
    # By Parseval, g's masses and the target's single term add up to ‖f − g‖², which dwarfs the model's own error.
    assert found["distance_to_interpolator"] == pytest.approx(sum(found["theory"]["mass_by_degree"]), rel=0.01)


def test_out_of_reach_or_undefined_fields_are_null_with_their_reason():
    found = summary("x0", 40, 100, target="x0*x1", seen=lambda x: x[:, 0] > 0)
    assert found["loss"]["unseen"] is not None
    for name in ("interpolator", "theory", "leakage", "leakage_reliable", "distance_to_interpolator"):
        assert found[name] is None
        assert "out of reach" in found["notes"][name]
    found = summary("x1", 4, target="x1", seen="x0 == 1")
    assert (found["leakage"], found["distance_to_interpolator"]) == (None, 0)
    assert "its own" in found["notes"]["leakage"]


@pytest.mark.parametrize(
    ("dimension", "task", "scale"),
    [
        (4, {"target": "3*x0*x1", "seen": "x0 == 1"}, 9),
        (4, {"target": "3*x2 + x0*x1/4", "seen": "x0 == 1"}, 1 / 4),
        (40, {"target": "3*x2 + x0*x1/4", "seen": "x0 == 1"}, 1 / 4),
        (4, {"target": "3*x0"}, 9),
        (4, {"target": "3*x1", "seen": "x0 == 1"}, 9),
        (40, {"target": "3*x1", "seen": lambda x: x[:, 0] > 0}, 9),
        (4, {"target": "0"}, 1),
    ],
    ids=["target", "gap", "sampled gap", "all seen", "own interpolator", "out of reach", "zero"],
)
def test_fitted_is_a_seen_loss_within_a_twentieth_of_the_scale_that_exists(dimension, task, scale):
    for share, fitted in [(0.049, True), (0.051, False)]:
        found = summary(f"{task['target']} + {(share * scale) ** 0.5}", dimension, 50, **task)
        assert found["fitted"] is fitted
        assert ("fitted" in found["notes"]) is not fitted
        assert found["leakage_reliable"] is (None if found["leakage"] is None else fitted)


def test_a_table_is_fitted_on_the_scale_of_its_labels():
    rows = BooleanCube(3).points()[:5]
    points = EvaluationSet(TableTask(rows, 10 * rows[:, 0].double(), "a table", ""))
    assert [evaluate(lambda x, by=by: 10 * x[:, 0] + by, points).summary()["fitted"] for by in (2, 3)] == [True, False]


def test_nothing_is_judged_of_outputs_that_are_not_finite():
    found = evaluate(lambda x: x[:, 0] / 0, EvaluationSet(Task(BooleanCube(3), "x0"))).summary()
    assert (found["fitted"], found["notes"]["fitted"]) == (None, "The model's outputs are not finite.")


def test_a_measurement_shows_its_task_losses_and_leakage():
    assert repr(measure("(x0*x1 + 3*(x0 + x1 - 1))/4", 5, **F2)) == (
        "<Measurement of x0*x1 on {-1, 1}^5, seen x0 == 1 or x1 == 1; loss: seen 0, unseen 9, full 2.25; leakage 0.25>"
    )
    assert repr(measure("0", 4, target="x0*x1", seen="x0 == 1")).endswith("; leakage 0.5 (not reliable)>")
    assert repr(measure("0", 3, target="x0")).endswith("seen everything; loss: seen 1, full 1>")
    assert "leakage" not in repr(measure("0", 21, 8, target="majority", seen="x0 == 1"))


def test_showing_a_large_task_is_short_and_waits_for_no_theory():
    found = measure("0", 300, 8, target=" + ".join(f"x{i}*x0" for i in range(300)), seen="x0 == 1")
    assert len(repr(found)) < 200
    assert "predicted" not in vars(found.points)
    assert f"leakage {found.leakage.estimate.value:.4g}" in repr(found)


def test_exact_masses_are_those_of_definition_5():
    assert summary("majority(0..2)", 4, target="x0")["mass_by_degree"] == [0, 0.75, 0, 0.25, 0]


def test_krawtchouk_polynomials_are_sums_over_the_monomials():
    for degree in range(7):
        terms = list(itertools.combinations(range(6), degree))
        assert krawtchouk(6, degree) == [sum((-1) ** sum(i < j for i in term) for term in terms) for j in range(7)]


def test_the_loss_by_weight_calls_the_model_on_no_more_points_than_the_evaluation_has():
    called = []
    found = dataclasses.replace(measure("x0", 24, 400, **F2), function=lambda x: called.append(len(x)) or x[:, 0])
    losses = found.loss_by_weight()
    assert sum(called) <= 2 * 400
    assert (losses[0].value, losses[24].value) == (0, 4)


def test_sampled_measures_are_unbiased_and_their_errors_honest():
    # The model has terms that the task does not point to.
    model = "0.5*x0*x1 + 0.7*x0 + 0.6*x7 + 0.5*x5*x6 + 0.4*parity"
    truth = {0: 0, 1: 0.85, 2: 0.5, 23: 0, 24: 0.16, "leakage": 0.7, "distance": 3.11, "weight 1": 0}
    ones = torch.ones(24, 24) - 2 * torch.eye(24)
    truth["weight 1"] = (Task(BooleanCube(24), f"({model} - x0*x1)^2").labels(ones)).mean().item()
    scores = {name: [] for name in truth}
    for seed in range(60):
        found = measure(model, 24, 1024, seed, **F2)
        others = {"leakage": found.leakage.estimate, "distance": found.distance_to_interpolator}
        estimates = {**dict(enumerate(found.mass_by_degree)), **others, "weight 1": found.loss_by_weight()[1]}
        for name, value in truth.items():
            scores[name].append((estimates[name].value - value, estimates[name].error))
        assert math.isnan(found.mass_by_degree[12].value)
    for name, pairs in scores.items():
        misses, errors = torch.tensor(pairs).T
        assert misses.mean().abs() < 4 * misses.std() / 60**0.5, name
        assert 0.5 < misses.std() / errors.square().mean().sqrt() < 1.35, name
        assert errors.mean() < 0.15, name


def test_default_terms_stay_few():
    def terms(dimension, target, seen):
        return EvaluationSet(Task(BooleanCube(dimension), target, seen), 16).predicted.terms

    assert terms(9, "parity", "weight <= 4") == [tuple(range(degree)) for degree in (0, 1, 2, 3, 4, 9)]
    assert terms(30, "parity", "weight <= 10") == [tuple(range(degree)) for degree in (*range(11), 30)]
    f3 = terms(1000, "cyclic(x0*x1*x2)", "weight(0..2) < 3")
    assert len(f3) == 39
    assert {(), (0,), (1, 2), (0, 1, 2), (1, 2, 3)} <= set(f3)
    assert terms(41, "majority", None)[:3] == [(), (0,), (1,)]
