import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest
import torch
from scipy import stats

from gotu_pl import InputError, LimitError
from gotu_pl.theory import BooleanCube, Domain, Region, Task
from gotu_pl.theory.randomness import stream


def rows(points):
    return list(map(tuple, points.int().tolist()))


def distinct(points):
    """Each of the points once, and how often it occurs."""
    packed = np.ascontiguousarray(np.packbits(points.numpy() < 0, axis=1))
    _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_counts=True)
    assert (points.abs() == 1).all()
    return points[first], counts


def random_condition(rng, depth):
    """A condition on 7 bits, as text and as a Python function."""
    if depth == 0:
        i, j = rng.sample(range(7), 2)
        low, high = sorted((i, j))
        k, s = rng.randrange(5), rng.choice([1, -1])
        return rng.choice(
            [
                (f"x{i} == {s}", lambda x: x[i] == s),
                (f"x{i} < x{j}", lambda x: x[i] < x[j]),
                (f"x{i} == x{j}", lambda x: x[i] == x[j]),
                (f"weight <= {k}", lambda x: x.count(-1) <= k),
                (f"weight({low}..{high}) >= {k}", lambda x: x[low : high + 1].count(-1) >= k),
                (f"weight({i}) == 1", lambda x: x[i] == -1),
                (f"parity({low}..{high}) == {s}", lambda x: math.prod(x[low : high + 1]) == s),
                (f"x{i} + 2*x{j} + x0 > 0", lambda x: x[i] + 2 * x[j] + x[0] > 0),
                (f"{k} > 0", lambda x: k > 0),
            ]
        )
    (a, f), (b, g) = random_condition(rng, depth - 1), random_condition(rng, rng.randrange(depth))
    return rng.choice(
        [
            (f"({a}) and ({b})", lambda x: f(x) and g(x)),
            (f"({a}) or ({b})", lambda x: f(x) or g(x)),
            (f"not ({a})", lambda x: not f(x)),
        ]
    )


def test_random_regions_are_counted_listed_and_sampled_as_brute_force_says():
    rng, cube = random.Random(0), list(itertools.product([1, -1], repeat=7))
    for _ in range(300):
        text, holds = random_condition(rng, rng.randrange(5))
        region, expected = Region(BooleanCube(7), text), sorted(filter(holds, cube))
        assert (region.size, (~region).size) == (len(expected), 128 - len(expected)), text
        assert sorted(rows(region.points())) == expected, text
        if expected:
            assert sorted(rows(distinct(region.sample(3000, stream(0)))[0])) == expected, text


@pytest.mark.parametrize(
    ("dimension", "condition", "size"),
    [
        (8, "x0 == 1 or x1*x2 == x3", 192),
        (12, "2 <= weight <= 3 and x5 == 1", 55 + 165),
        (100, "weight <= 2", 5051),
        (1000, "weight >= 999", 1001),
        (28, " and ".join(f"x{i} == {(-1) ** i}" for i in range(25)), 8),
        (30, " and ".join(f"x{i} == x{i + 1}" for i in range(27)), 8),
        (60, "cyclic(x0*x1) >= 56 and weight <= 2", 1 + 60 + 60),
        (8, lambda x: x.sum(1) == 0, 70),
    ],
)
def test_sampling_is_uniform(dimension, condition, size):
    region = Region(BooleanCube(dimension), condition)
    points = region.sample(20 * size, stream(1))
    counts = distinct(points)[1]
    assert region.contains(points).all()
    assert region.size == len(counts) == size
    assert stats.chisquare(counts).pvalue > 1e-4


def test_weights_in_a_large_ball_follow_the_binomial_law():
    weights = (Region.ball(BooleanCube(1000), 480).sample(5000, stream(2)) < 0).sum(1)
    law = {w: math.comb(1000, w) for w in range(481)}
    mean = sum(w * n for w, n in law.items()) / sum(law.values())
    assert weights.max() <= 480
    assert weights.double().mean() == pytest.approx(mean, abs=4 * float(weights.double().std()) / 5000**0.5)


def test_a_tiny_complement_is_sampled_too():
    unseen = ~Region(BooleanCube(1000), " or ".join(f"x{i} == 1" for i in range(0, 1000, 10)))
    points = unseen.sample(2000, stream(3))
    assert unseen.mass() == (2.0**-100, 0)
    assert (points[:, ::10] == -1).all()
    assert points[:, 1::10].mean().abs() < 0.01


def test_rejection_sampling_is_uniform_and_estimates_the_mass():
    region = Region(BooleanCube(40), lambda x: (x[:, 0] + x[:, 1] + x[:, 2]) > 0)
    patterns = Counter(rows(region.sample(8000, stream(4))[:, :3]))
    mass, error = region.mass()
    assert region.size is None
    assert set(patterns) == {(1, 1, 1), (1, 1, -1), (1, -1, 1), (-1, 1, 1)}
    assert stats.chisquare(list(patterns.values())).pvalue > 1e-4
    assert abs(mass - 0.5) < 4 * error < 0.01


def test_what_cannot_be_done_is_refused_with_the_limit():
    cube = BooleanCube(40)
    with pytest.raises(LimitError, match="rejection sampling is limited"):
        Region(cube, "cyclic(x0*x1) == 40").sample(10)
    with pytest.raises(LimitError, match=r"2\^40 points; the limit at dimension 40 is 2\^22"):
        Region(cube).points()
    with pytest.raises(LimitError, match="too many to hold"):
        Region(cube).sample(10**9)
    with pytest.raises(LimitError, match="limit of 1000"):
        BooleanCube(1001)


@pytest.mark.parametrize("sets", [{"seen": "x0 == 1 and x0 == -1"}, {"seen": "weight > 50"}, {"unseen": "1 == 1"}])
def test_an_empty_seen_set_is_refused(sets):
    with pytest.raises(InputError, match="seen set is empty"):
        Task(BooleanCube(50), "x0", **sets)


def test_seen_and_unseen_are_alternatives():
    with pytest.raises(InputError, match="not both"):
        Task(BooleanCube(2), "x0", "x0 == 1", "x1 == 1")


def test_the_cube_lists_its_points_in_binary_order_and_survives_its_spec():
    cube = BooleanCube(3)
    assert rows(cube.points()) == [tuple(1 - 2 * (k >> i & 1) for i in range(3)) for k in range(8)]
    assert Domain.from_spec(cube.spec) == cube != BooleanCube(4)
    assert torch.equal(cube.weight(cube.points()), torch.tensor([k.bit_count() for k in range(8)]))
