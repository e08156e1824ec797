"""Every path to the interpolator, against Definition 6 on the whole cube."""

import random
from fractions import Fraction

import numpy as np
import pytest
import sympy
import torch
from scipy.linalg import hadamard, null_space

from gotu_pl.theory import BooleanCube, Polynomial, Task, min_degree_interpolator


def rows(points):
    return (points < 0).long() @ 2 ** torch.arange(points.shape[1])


def dense(polynomial):
    coefficients = np.zeros(2**polynomial.domain.dimension)
    for monomial, value in polynomial.terms.items():
        coefficients[sum(2**index for index in monomial)] = value
    return coefficients


def by_definition(task):
    """Start from the target. At each degree from the top, use what freedom is left to lower its mass."""
    points = task.domain.points()
    characters = hadamard(len(points)) / len(points) ** 0.5
    degrees = np.array([k.bit_count() for k in range(len(points))])
    coefficients = characters @ task.labels(points).numpy() / len(points) ** 0.5
    freedom = characters[:, task.unseen.contains(points).numpy()]
    for degree in range(task.domain.dimension, -1, -1):
        level = freedom[degrees == degree]
        if level.size and abs(level).max() > 1e-9:
            coefficients = coefficients - freedom @ np.linalg.lstsq(level, coefficients[degrees == degree], 1e-9)[0]
            freedom = freedom @ null_space(level, 1e-9)
    return coefficients, degrees, characters * len(points) ** 0.5


def check(task):
    g, points = min_degree_interpolator(task), task.domain.points()
    coefficients, degrees, characters = by_definition(task)
    values, labels, seen = characters @ coefficients, task.labels(points).numpy(), task.seen.contains(points).numpy()
    close = {"abs": 1e-8 * max(1, abs(values).max()), "rel": 1e-7}
    assert g(points).numpy()[seen] == pytest.approx(labels[seen], **close)
    assert g(points).numpy() == pytest.approx(values, **close)
    assert dense(g.polynomial) == pytest.approx(coefficients, **close)
    for k in random.Random(0).choices(range(len(points)), k=20):
        monomial = tuple(index for index in range(task.domain.dimension) if k >> index & 1)
        assert float(g.coefficient(monomial)) == pytest.approx(coefficients[k], **close)
    assert list(map(float, g.mass_by_degree)) == pytest.approx(np.bincount(degrees, coefficients**2), **close)
    assert float(sum(g.mass_by_degree)) == pytest.approx(np.mean(values**2), **close)
    assert float(g.full_loss) == pytest.approx(np.mean((values - labels) ** 2), **close)
    assert float(g.unseen_loss) == pytest.approx(np.mean((values - labels)[~seen] ** 2), **close)
    assert g.equals_target == np.allclose(values, labels, atol=1e-8)
    return g


def random_target(draw, dimension, count):
    terms = {
        tuple(draw.sample(range(dimension), draw.randint(dimension // 3, dimension))): Fraction(draw.randint(1, 9), 6)
        * draw.choice([-1, 1])
        for _ in range(count)
    }
    return str(Polynomial(terms, BooleanCube(dimension)))


def random_set(draw, dimension, size):
    chosen = torch.zeros(2**dimension, dtype=torch.bool)
    chosen[draw.sample(range(2**dimension), size)] = True
    return lambda points: chosen[rows(points[:, :dimension])]


def real_target(seed, dimension):
    table = torch.randn(2**dimension, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    return lambda points: table[rows(points)]


@pytest.mark.parametrize("seed", range(40))
def test_random_sets_and_targets(seed):
    draw = random.Random(seed)
    dimension = draw.randint(2, 7)
    tied = draw.randint(max(1, dimension - 2), dimension)
    seen = random_set(draw, tied, draw.randint(1, 2**tied - 1))
    exact = check(Task(BooleanCube(dimension), random_target(draw, dimension, 6), seen))
    assert isinstance(exact.full_loss, Fraction) or tied > 6
    assert isinstance(check(Task(BooleanCube(dimension), real_target(seed, dimension), seen)).full_loss, float)


@pytest.mark.parametrize("size", [220, 256, 290])
@pytest.mark.slow_except("256")
def test_large_random_sets_fall_back_on_floats_and_say_so(size):
    draw = random.Random(size)
    g = check(Task(BooleanCube(9), random_target(draw, 9, 20), random_set(draw, 9, size)))
    assert set(map(type, g.polynomial.terms.values())) == {float}


@pytest.mark.parametrize(
    "seen",
    [
        "weight <= 4",
        "weight >= 6",
        "weight(1..7) <= 5",
        "x0 - x1 + x2 - x3 + x4 + x5 - x6 + x7 + x8 >= -3",
        "weight(0..3) <= 2 and weight(4..8) >= 2",
        "weight(0..3) <= 3 and x4 - x5 + x6 + x7 > -4",
        "x0 == -1 and weight <= 6",
        "x0 == x1 and weight(2..8) <= 5",
        "x0 x1 x2 x3 == -1 and x4 == x5 and x5 != x6",
        "x0 + 2x1 + x2 + x3 >= 1 and weight(4..8) == 2",
        "weight(0..2) == 1 and weight(3..8) <= 4",
        "(x0 == 1 and x1 == x2) or (x0 == -1 and x1 == x2)",
        "weight != 0 and weight != 8",
        "weight == 4",
    ],
)
def test_structured_sets(seen):
    draw = random.Random(seen)
    targets = [f"parity + {random_target(draw, 9, 3)}", "majority + x0 x1", "2^(x0/2) parity(1..8) + x2", "x0 x8"]
    for target in targets:
        check(Task(BooleanCube(9), target, seen))


@pytest.mark.parametrize("seed", range(15))
def test_exact_results_are_exact_and_no_change_on_the_unseen_lowers_the_profile(seed):
    draw, cube = random.Random(seed), BooleanCube(5)
    target = Polynomial.parse(random_target(draw, 5, 8), cube)
    task = Task(cube, str(target), random_set(draw, 5, draw.randint(2, 30)))
    g = min_degree_interpolator(task).polynomial
    for point in task.seen.points().int().tolist():
        assert sum(value * sympy.prod(point[i] for i in term) for term, value in (g - target).terms.items()) == 0

    spikes = [
        Polynomial.parse("".join(f"(1 + {sign}*x{i})" for i, sign in enumerate(point)), cube)
        for point in task.unseen.points().int().tolist()
    ]
    # A random change would show at degree 5 alone. These leave all degrees above a given one as they are.
    for degree in range(5, -1, -1):
        above = [term for term in spikes[0].terms if len(term) > degree]
        matrix = sympy.Matrix(len(above), len(spikes), [spike.terms[term] for term in above for spike in spikes])
        for weights in matrix.to_DM().to_field().nullspace().to_Matrix().tolist()[:3]:
            change = sum(Fraction(w.p, w.q * 10**40) * spike for w, spike in zip(weights, spikes, strict=True) if w)
            assert (g + change).degree_profile > g.degree_profile < (g - change).degree_profile


@pytest.mark.parametrize("radius", range(7))
def test_theorem_22_any_function_has_one_interpolator_within_the_radius(radius):
    task = Task(BooleanCube(7), real_target(radius, 7), f"weight <= {radius}")
    low = [k for k in range(128) if k.bit_count() <= radius]
    expected = np.zeros(128)
    expected[low] = np.linalg.solve(hadamard(128)[np.ix_(low, low)], task.labels(task.domain.points()[low]).numpy())
    assert dense(min_degree_interpolator(task).polynomial) == pytest.approx(expected, abs=1e-9)
