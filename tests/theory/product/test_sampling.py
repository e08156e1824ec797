import itertools
import math
from collections import Counter

import pytest
import torch
from scipy import stats

from gotu_pl import InputError, LimitError
from gotu_pl.theory import Alphabet, Gaussian, Region, RootsOfUnity

TERNARY = Alphabet(5, [-1, 0, 1])
DECIMALS = Alphabet(4, [0.1, 0.2, -100, 100.1])
TENTHS = [1, 2, -1000, 1001]


def draws(region, count):
    return region.sample(count, torch.Generator().manual_seed(0))


def off(tokens, one=2):
    return sum(token != one for token in tokens)


# Each condition comes with the same in integer arithmetic on tokens.
@pytest.mark.parametrize(
    ("domain", "condition", "test"),
    [
        (TERNARY, "(x0 - 1)*(x1 - 1) == 0", lambda t: 2 in t[:2]),
        (TERNARY, "1 <= weight <= 3 and x0 != 0 and x3 == 1", lambda t: 1 <= off(t) <= 3 and t[0] != 1 and t[3] == 2),
        (TERNARY, "weight <= 3 and x0 + x1 + x2 > 0", lambda t: off(t) <= 3 and sum(t[:3]) > 3),
        (TERNARY, "weight(0..2) == weight(3) or x4 < x0", lambda t: off(t[:3]) == off(t[3:4]) or t[4] < t[0]),
        (TERNARY, lambda x: x[:, 0] > x[:, 4], lambda t: t[0] > t[4]),
        (DECIMALS, "x0 + x1 + x2 == 0.3", lambda t: sum(TENTHS[each] for each in t[:3]) == 3),
        (DECIMALS, "x0 + x1 <= x2", lambda t: TENTHS[t[0]] + TENTHS[t[1]] <= TENTHS[t[2]]),
        (RootsOfUnity(3, 7), "x0^999 * x1 * x2 == omega^2", lambda t: (999 * t[0] + t[1] + t[2]) % 7 == 2),
        (RootsOfUnity(4, 3), "x0 + x1 + x2 == 0 or weight <= 1", lambda t: len(set(t[:3])) == 3 or off(t, 0) <= 1),
        (RootsOfUnity(3, 4), "x0 != i and abs(x1 - 1) < 2", lambda t: t[0] != 1 and t[1] != 2),
    ],
)
def test_finite_regions_are_counted_listed_and_drawn_uniformly(domain, condition, test):
    everything = itertools.product(range(len(domain.letters)), repeat=domain.dimension)
    expected, region = list(filter(test, everything)), Region(domain, condition)
    assert (region.size, (~region).size) == (len(expected), domain.size - len(expected))
    assert sorted(map(tuple, domain.tokens(region.points()).tolist())) == expected
    narrow = domain.points().to(torch.complex64 if domain.is_complex else torch.float32)
    assert region.contains(narrow).tolist() == list(map(test, domain.tokens(narrow).tolist()))
    counts = Counter(map(tuple, domain.tokens(draws(region, 40 * len(expected))).tolist()))
    assert sorted(counts) == expected
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


def test_tiny_sets_of_a_large_domain_are_counted_and_drawn_directly():
    frozen = " and ".join(f"x{index} == 7" for index in range(25))
    region = Region(Alphabet(200, range(10)), f"{frozen} and weight <= 27")
    assert region.size == 1 + 175 * 9 + math.comb(175, 2) * 81
    points = draws(region, 500)
    assert (points[:, :25] == 7).all()
    assert (points != 1).sum(1).max() == 27


def test_a_long_product_of_roots_is_still_compared_exactly():
    domain = RootsOfUnity(300, 7)
    points = draws(Region(domain), 500)
    assert Region(domain, "parity == 1").contains(points).equal(domain.tokens(points).sum(1) % 7 == 0)


@pytest.mark.parametrize(
    ("condition", "rows", "right"),
    [
        ("x0 == 1", [[1, 0, 0, 0]], [1]),
        ("x0 == x1", [[1, -1, 0, 0]], [0]),
        ("x0 + x1 + x2 == x3", [[1, 1, 1, -1]], [0]),
        ("0.1*x0 + x1 == 3 and (x1 - x2)^2 == 0", [[0.1, 1, 0, 0], [0, 1, -1, 0]], [3, 0]),
        ("x0 == 1 or x0 == 1 and x1 == 2", [[1, 0, 0, 0]], [1]),
        ("x0^2 == 1 and x0 > 0", [[1, 0, 0, 0]], [1]),
    ],
)
def test_a_subspace_has_the_conditional_gaussian_law(condition, rows, right):
    region, rows, right = Region(Gaussian(4), condition), torch.tensor(rows).double(), torch.tensor(right).double()
    points = draws(region, 20_000)
    gain = rows.T @ torch.linalg.inv(rows @ rows.T)
    assert torch.allclose(points @ rows.T, right, atol=1e-6)
    assert torch.allclose(points.mean(0), gain @ right, atol=0.03)
    assert torch.allclose(points.T.cov(), torch.eye(4) - gain @ rows, atol=0.04)
    assert region.contains(points).all()
    assert not region.contains(draws(~region, 2000)).any()
    assert (region.mass(), (~region).mass()) == ((0, 0), (1, 0))


@pytest.mark.parametrize("condition", ["(x0 - 1)*(x1 - 1) == 0", "x0*x1 + 1 == x0 + x1", "not (x0 != 1 and x1 != 1)"])
def test_each_part_of_a_union_is_as_likely_however_it_is_spelt(condition):
    first, second = (draws(Region(Gaussian(3), condition), 4000) == 1).T[:2]
    assert (first ^ second).all()
    assert stats.binomtest(int(first.sum()), 4000).pvalue > 1e-3


def test_inequalities_cut_subspaces_and_the_whole_space():
    points = draws(Region(Gaussian(200), "x0 == x1 and x1 > 0"), 2000)
    assert stats.kstest(points[:, 0], stats.halfnorm(scale=0.5**0.5).cdf).pvalue > 1e-3
    mass, error = Region(Gaussian(200), "x0 > 1 or x1 == 0").mass()
    assert abs(mass - stats.norm.sf(1)) < 4 * error < 0.01


def test_what_cannot_be_sampled_is_refused_with_the_reason():
    with pytest.raises(InputError, match=r"x0\^2 \+ x1\^2 - 1 == 0 has measure zero and no linear factors"):
        Region(Gaussian(2), "x0^2 + x1^2 == 1")
    with pytest.raises(InputError, match="No point"):
        draws(Region(Gaussian(2), "x0 == 1 and x0 + x1 == 2 and x1 != 1"), 1)
    with pytest.raises(LimitError, match="written with linear equations"):
        draws(Region(Gaussian(200), "abs(x0) == 1"), 1)
    with pytest.raises(LimitError, match="infinitely many points"):
        Region(Gaussian(2), "x0 == 1").points()
    with pytest.raises(LimitError, match="256 subspaces"):
        Region(Gaussian(300), "parity == 0").mass()
