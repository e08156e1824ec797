import random

import numpy as np
import pytest
import torch
from scipy.linalg import hadamard, null_space

from gotu_pl.errors import LimitError
from gotu_pl.theory import BooleanCube, Polynomial, Region, vanishing_ideal


def random_region(seed, dimension, size):
    chosen = torch.zeros(2**dimension, dtype=torch.bool)
    chosen[random.Random(seed).sample(range(2**dimension), size)] = True
    return Region(BooleanCube(dimension), lambda x: chosen[(x < 0).long() @ 2 ** torch.arange(dimension)])


def common_zeros(generators, points):
    """In Python integers, since a generator's coefficients can be too long for a float."""
    signs, zeros = points.long().numpy(), np.ones(len(points), dtype=bool)
    for generator in generators:
        assert all(value.denominator == 1 for value in generator.terms.values())
        terms = (int(value) * signs[:, list(term)].prod(1).astype(object) for term, value in generator.terms.items())
        zeros &= sum(terms) == 0
    return zeros.tolist()


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        pytest.param("x0 == 1 or x1 == 1", ["(1 - x0)(1 - x1)"], id="section 3.2.1"),
        pytest.param("x0 x1 x2 == 1", ["x0 x1 - x2"], id="f1"),
        pytest.param("(x1, x2) == (1, 1) or (x1, x2) == (-1, -1)", ["x1 - x2"], id="example 1"),
        pytest.param("(x1, x2, x3) == (1, -1, 1)", ["x1 - 1", "x2 + 1", "x3 - 1"], id="example 2"),
        pytest.param("x1 != x2", ["x1 + x2"], id="example 3"),
        pytest.param("(x1, x2, x3) != (1, -1, 1)", ["(x1 + 1)(x2 - 1)(x3 + 1)"], id="lemma 34"),
        pytest.param("weight(0..2) <= 1", ["(x0-1)(x1-1)", "(x0-1)(x2-1)", "(x1-1)(x2-1)"], id="theorem 22"),
        pytest.param("weight == 19", ["cyclic(x0) - 2"], id="a slice"),
        pytest.param("weight == 0 or weight == 40", [f"x0 - x{i}" for i in range(1, 40)], id="two points"),
        pytest.param(None, [], id="everything"),
        pytest.param("x0 == 2", ["1"], id="nothing"),
    ],
)
def test_known_ideals(seen, expected):
    cube = BooleanCube(40)
    assert vanishing_ideal(Region(cube, seen)) == [Polynomial.parse(text, cube) for text in expected]


@pytest.mark.parametrize("seed", range(30))
def test_it_vanishes_exactly_on_a_random_set_and_has_the_least_degree(seed):
    dimension = 3 + seed % 4
    region = random_region(seed, dimension, random.Random(seed).randint(1, 2**dimension - 1))
    generators, points = vanishing_ideal(region), region.domain.points()
    seen = region.contains(points).numpy()
    assert common_zeros(generators, points) == seen.tolist()
    degree = max(generator.degree for generator in generators)
    lower = hadamard(len(points))[:, [k for k in range(len(points)) if k.bit_count() < degree]]
    reach = abs(lower[~seen] @ null_space(lower[seen])).sum(1)
    assert reach.min() < 1e-9, "polynomials of a lower degree rule out every other point"


@pytest.mark.parametrize(
    "region",
    [
        Region(BooleanCube(8), "x0 - x1 + x2 - x3 >= 0 and weight(4..7) != 2"),
        Region(BooleanCube(8), "x0 + 2x1 + 3x2 + x3 x4 >= 1 and x5 x6 x7 == -1"),
        Region(BooleanCube(11), "weight != 3"),
        random_region(0, 10, 700),
    ],
    ids=str,
)
def test_it_vanishes_exactly_on_larger_sets(region):
    points = region.domain.points()
    assert common_zeros(vanishing_ideal(region), points) == region.contains(points).tolist()


def test_a_ball_with_too_many_products_gets_one_generator_of_their_degree():
    region = Region(BooleanCube(14), "weight(0..11) + 2 - weight(12..13) <= 6")
    (generator,), points = vanishing_ideal(region), region.domain.points()
    assert generator.degree == 7
    assert (generator(points) == 0).equal(region.contains(points))


@pytest.mark.parametrize(
    ("seen", "limit"), [("weight <= 10", "131,072"), ("weight(0..14) == weight(15..29)", "17 variables")]
)
def test_out_of_reach_names_the_limit(seen, limit):
    with pytest.raises(LimitError, match=limit):
        vanishing_ideal(Region(BooleanCube(30), seen))
