import math

import numpy as np
import pytest
import torch

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import (
    BooleanCube,
    Task,
    feature_masses,
    infinite_width_limit,
    min_degree_interpolator,
    read_predictor,
    strongly_expressive_degree,
)


def relu_kernel(products, dimension):
    """The arc-cosine kernel, from the inner products of the points."""
    correlation = np.clip((products + 1) / (dimension + 1), -1, 1)
    angle = np.arccos(correlation)
    return (1 + 1 / dimension) * (np.sin(angle) + (np.pi - angle) * correlation) / (2 * np.pi)


def square_kernel(products, dimension):
    """E u²v², by Isserlis' theorem."""
    return (1 + 1 / dimension) ** 2 + 2 * ((products + 1) / dimension) ** 2


@pytest.mark.parametrize(
    ("dimension", "leakage"), [(2, 0.3197), (5, 0.1882), (15, 0.0763), (40, 0.0306), (100, 0.0125)]
)
def test_relu_on_f2(dimension, leakage):
    limit = infinite_width_limit(Task(BooleanCube(dimension), "x0*x1", "x0 == 1 or x1 == 1"), "relu")
    rest = 1 - leakage
    assert limit.interpolates
    assert limit.leakage == pytest.approx(leakage, abs=5e-5)
    assert limit.polynomial.named() == pytest.approx({"1": -rest, "x0": rest, "x1": rest, "x0*x1": leakage}, abs=5e-5)


@pytest.mark.parametrize("dimension", [1, 2, 7, 12])
@pytest.mark.parametrize(("activation", "kernel"), [("relu", relu_kernel), ("x^2", square_kernel)])
def test_masses_are_the_coefficients_of_the_kernel(dimension, activation, kernel):
    points = BooleanCube(dimension).points().double().numpy()
    expected = [np.mean(kernel(points.sum(1), dimension) * points[:, :k].prod(1)) for k in range(dimension + 1)]
    assert feature_masses(activation, BooleanCube(dimension)) == pytest.approx(expected, rel=1e-8, abs=1e-14)


def test_masses_are_those_of_drawn_features():
    cube = BooleanCube(3)
    weights = torch.randn(200_000, 4, generator=torch.Generator().manual_seed(0)) / math.sqrt(3)
    features = torch.sigmoid(weights[:, :3] @ cube.points().T + weights[:, 3:])
    drawn = [(features * cube.points()[:, :k].prod(1)).mean(1).square().mean().item() for k in range(4)]
    assert feature_masses("sigmoid", cube) == pytest.approx(drawn, rel=0.04)


def test_tiny_masses_keep_their_digits():
    # Only the leading term of (1+x)^8 reaches degree 8, where its coefficient is 8! times a product of 8 weights.
    masses = feature_masses("(1+x)^8", BooleanCube(1000))
    assert masses[8] * 1000.0**8 == pytest.approx(math.factorial(8) ** 2, rel=1e-9)
    assert not any(masses[9:])


@pytest.mark.parametrize("seen", [None, "x0 == 1", "weight(1..4) <= 2 and x0 == x5", "x0 + 2x1 + x2 x3 + x6 > 0"])
@pytest.mark.parametrize(("activation", "kernel"), [("relu", relu_kernel), ("x^2", square_kernel)])
def test_the_limit_is_kernel_regression_on_the_seen_set(seen, activation, kernel):
    task = Task(BooleanCube(7), "x0 x1 x2 - 2 x0 x3 x4 x5 + majority(2..6) + x1 x6", seen)
    points, labels = task.seen.points().double().numpy(), task.labels(task.seen.points()).numpy()
    weights = np.linalg.lstsq(kernel(points @ points.T, 7), labels, 1e-12)[0]
    expected = kernel(task.domain.points().numpy() @ points.T, 7) @ weights
    limit = infinite_width_limit(task, activation)
    assert limit.polynomial(task.domain.points()).numpy() == pytest.approx(expected, abs=1e-7)
    assert limit.interpolates == (activation == "relu")
    assert (limit.leakage is None) == (seen is None)


@pytest.mark.parametrize("seen", ["weight(0..7) <= 5", "weight(0..7) == 4 or weight(0..7) == 2", "x0 == x1"])
def test_theorem_11_the_limit_nears_the_interpolator_as_the_dimension_grows(seen):
    distances = []
    for dimension in (100, 1000):
        task = Task(BooleanCube(dimension), "parity(0..7) + x0 x2 x4", seen)
        limit = infinite_width_limit(task, "torch.exp")
        assert limit.interpolates
        distances.append(math.sqrt(sum((limit.polynomial - min_degree_interpolator(task).polynomial).mass_by_degree)))
    assert distances[1] < distances[0] / 5


def test_figure_7_relu_does_not_prefer_degree_3_to_degree_4():
    task = Task(BooleanCube(15), "x0 x1 x2 + x0 x3 x4 x5", "x0 == 1")
    relu, polynomial = (infinite_width_limit(task, a).polynomial for a in ("relu", "(1+x)^6 / 1000"))
    assert relu.coefficient("x3 x4 x5") == pytest.approx(relu.coefficient("x0 x3 x4 x5"))
    assert relu.coefficient("x1 x2") > 0.99
    assert polynomial.coefficient("x3 x4 x5") > 5 * polynomial.coefficient("x0 x3 x4 x5") > 0


@pytest.mark.parametrize(
    ("activation", "degree"),
    [("(1+x)^6 / 1000", 6), ("relu", 2), ("z^2", 0), ("sigmoid", 1), ("torch.tanh", -1), ("torch.exp", 20)],
)
def test_definition_9_against_the_decay_of_the_masses(activation, degree):
    assert strongly_expressive_degree(activation) == degree
    small, large = (feature_masses(activation, BooleanCube(dimension)) for dimension in (250, 1000))
    keeps_pace = [large[k] * 4**k > 0.7 * small[k] for k in range(min(degree + 2, 8))]
    assert keeps_pace == [k <= degree for k in range(len(keeps_pace))]


def test_a_module_with_weights_is_read_and_left_as_it_was():
    module = torch.nn.PReLU(init=0)
    assert feature_masses(module, BooleanCube(4)) == pytest.approx(feature_masses("relu", BooleanCube(4)))
    assert module.weight.dtype == torch.float32


@pytest.mark.parametrize(
    ("activation", "cause"),
    [(lambda x: x.square().exp(), "A1"), (torch.log, "not finite"), (torch.sum, "each entry"), (math.sin, "failed")],
)
def test_unusable_activations_are_refused(activation, cause):
    with pytest.raises(InputError, match=cause):
        strongly_expressive_degree(activation)


def test_terms_that_are_too_many_to_list_are_refused():
    with pytest.raises(LimitError, match=r"11 variables.*Past 17 bits"):
        infinite_width_limit(Task(BooleanCube(18), "parity", "weight <= 6"))


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "(1+x)^2"])
def test_the_limits_terms_give_the_predictors_values_in_many_bits(activation):
    """One is solved by terms in double precision, and the other by orbits in long decimals."""
    task = Task(BooleanCube(60), "x0 x1 x2 x3 + x1 x2 x40 - 2 x3", "weight(0..3) <= 2")
    points = task.unseen.sample(200, torch.Generator().manual_seed(0))
    expected = read_predictor(f"random_features:{activation}").predict(task)(points)
    torch.testing.assert_close(infinite_width_limit(task, activation).polynomial(points), expected)
