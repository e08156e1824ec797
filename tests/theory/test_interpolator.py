"""Known interpolators: the paper's, and cases worked out separately."""

import math
from fractions import Fraction

import pytest
import torch

from gotu_pl.errors import LimitError
from gotu_pl.theory import BooleanCube, Polynomial, Task, expand, min_degree_interpolator

F2_SEEN = "x0 == 1 or x1 == 1"
F3_HEAD = "x0x1 + x1x2 + x2x0 - x0 - x1 - x2 + 1"
PAIRS_OF_FIVE = " + ".join(f"x{i}x{j}" for j in range(5) for i in range(j))
SLICE = "-1/3 + (3x2 - x0 - x1 - x3)/4 + (x0x1 + x2x3)/3 - (x0 + x1)(x2 + x3)/6"


def solve(dimension, target, seen):
    return min_degree_interpolator(Task(BooleanCube(dimension), target, seen))


def as_function(condition, dimension):
    return Task(BooleanCube(dimension), 0, condition).seen.contains


@pytest.mark.parametrize(
    ("dimension", "target", "seen", "expected", "masses", "loss"),
    [
        (3, "x0x1 - 1.25x1x2 + 1.5x2x0", "x0x1x2 == 1", "x2 - 1.25x0 + 1.5x1", "0 77/16 0 0", "77/4"),
        (2, "x0x1", F2_SEEN, "x0 + x1 - 1", "1 2 0", "16"),
        (3, "x0x1x2", "x0 == 1 or x1 == 1 or x2 == 1", F3_HEAD, "1 3 3 0", "64"),
        (3, "(x0 + x1 + x2 - x0x1x2)/2", F2_SEEN, "(x0 + x1 + 2x2 - x0x2 - x1x2)/2", "0 3/2 1/2 0", "4"),
        (5, "x0x1 + x0x2x3x4", "x0 == 1", "x1 + x2x3x4", "0 1 0 1 0 0", "8"),
        (2, "x0", "x0 == x1", "(x0 + x1)/2", "0 1/2 0", "1"),
        (3, "x0x2 + 3x0x1", "x0 != x1", "(x0x2 - x1x2)/2 - 3", "9 0 1/2 0", "37"),
        (5, "parity", "x0+x1+x2+x3+x4 >= 1", f"6 - 3cyclic(x0) + {PAIRS_OF_FIVE}", "36 45 10 0 0 0", "184"),
        (4, "x0x1 + x2", "x0 + x1 + x2 + x3 == 0", SLICE, "1/9 3/4 1/3 0 0", "74/45"),
        (3, "x0x1 + 2x2", "x0 == 1 and x1 == -1 and x2 == -1", "-3", "9 0 0 0", "16"),
    ],
)
def test_worked_cases_are_exact(dimension, target, seen, expected, masses, loss):
    for spelling in (seen, as_function(seen, dimension)):
        g = solve(dimension, target, spelling)
        assert g.polynomial == Polynomial.parse(expected, BooleanCube(dimension))
        assert g.mass_by_degree == list(map(Fraction, masses.split()))
        assert g.unseen_loss == Fraction(loss)
        assert {type(number) for number in [*g.polynomial.terms.values(), g.full_loss]} == {Fraction}
        assert not g.equals_target


@pytest.mark.parametrize(
    ("dimension", "target", "seen", "expected"),
    [
        pytest.param(5, "x1x2 + x1x3x4", "x1 == 1", "x2 + x3x4", id="canonical holdout"),
        pytest.param(15, "x3 + x7", "x3 == x7", "x3 + x7", id="after definition 6"),
        pytest.param(15, "cyclic(x0x1x2)", "weight(0..2) < 3", f"cyclic(x0x1x2) - x0x1x2 + {F3_HEAD}", id="f3"),
        pytest.param(1000, "cyclic(x0x1x2)", "weight(0..2) < 3", f"cyclic(x0x1x2) - x0x1x2 + {F3_HEAD}", id="f3 wide"),
        pytest.param(15, "parity(0..3)", "x0 == 1", "x1x2x3", id="section 7.1"),
        pytest.param(15, "x0x1x2 + x0x3x4x5", "x0 == 1", "x1x2 + x3x4x5", id="figure 7"),
        pytest.param(40, "x0x1", F2_SEEN, "x0 + x1 - 1", id="figure 9"),
        pytest.param(40, "majority(0..2)", F2_SEEN, "(x0 + x1 + 2x2 - x0x2 - x1x2)/2", id="figure 10"),
        pytest.param(30, "parity", "weight(0..23) == 0 and x24 == -1", "-parity(25..29)", id="example 2"),
        pytest.param(9, "x1x5 + 2x2", "x1 != x2", "(x1 - x2)x5/2 + (x2 - x1)", id="example 3"),
        pytest.param(9, "x0x1x2x8", "(x0,x1,x2) != (1,-1,1)", "(x0x1x2 - (x0+1)(x1-1)(x2+1))x8", id="lemma 34"),
        pytest.param(30, "parity(0..19) + x3", "parity == -1", "x3 - parity(20..29)", id="a long parity"),
        pytest.param(100, "x0x1x2", "weight == 0 or weight == 100", "cyclic(x0)/100", id="two seen points"),
        pytest.param(30, "x0x1", "weight != 0 and weight != 29", "x0x1", id="few unseen points"),
        pytest.param(15, "x0x1", lambda x: x[:, :2].sum(1) > -2, "x0 + x1 - 1", id="a function of two bits"),
    ],
)
def test_examples(dimension, target, seen, expected):
    g = solve(dimension, target, seen)
    assert g.polynomial == Polynomial.parse(expected, BooleanCube(dimension))
    assert g.equals_target == (target == expected) == (g.full_loss == 0)


def test_remark_21_a_frozen_bit_costs_four_times_its_influence():
    task = Task(BooleanCube(13), "1 + x0 + 1.125x1 + 1.25x2 + x2x5", "x2 == 1")
    assert min_degree_interpolator(task).unseen_loss == 4 * expand(task).influences[2]


@pytest.mark.parametrize(("size", "radius"), [(15, 6), (30, 10), (30, 29), (1000, 500)])
def test_theorem_22_on_parity(size, radius):
    task = Task(BooleanCube(size), "parity", f"weight <= {radius}")
    g = min_degree_interpolator(task)
    values = [sum((-2) ** i * math.comb(weight, i) for i in range(min(weight, radius) + 1)) for weight in range(60)]
    assert g.coefficient("1") == (-1) ** radius * math.comb(size - 1, radius)
    assert g.full_loss > math.comb(size - 1, radius) ** 2
    assert [degree for degree, mass in enumerate(g.mass_by_degree) if mass] == list(range(radius + 1))
    weights = range(min(size + 1, 60))
    points = 1 - 2 * (torch.arange(size) < torch.tensor(weights)[:, None]).float()
    assert g(points).tolist() == [float(values[weight]) for weight in weights]
    if size < 60:
        errors = sum(math.comb(size, weight) * (values[weight] - (-1) ** weight) ** 2 for weight in weights)
        assert g.full_loss == Fraction(errors, 2**size)
        assert g.unseen_loss == Fraction(errors, sum(math.comb(size, weight) for weight in weights[radius + 1 :]))


@pytest.mark.parametrize(
    "seen",
    [
        "not weight > 10",
        " + ".join(f"x{i}" for i in range(30)) + " >= 10",
        "weight(0..9) + weight(10..29) < 10.5",
        "weight^2 <= 100 and weight <= 12",
    ],
)
def test_a_ball_is_recognised_however_it_is_spelt(seen):
    g = solve(30, "parity", seen)
    assert g.coefficient(()) == math.comb(29, 10)
    with pytest.raises(LimitError, match="too many terms to list"):
        _ = g.polynomial


def test_a_notebook_shows_the_terms_only_where_they_are_listed():
    assert solve(2, "x0x1", F2_SEEN)._repr_latex_() == "$x_{0} + x_{1} - 1$"
    for g in (solve(30, "parity", "weight <= 10"), solve(31, "majority", None)):
        assert g._repr_latex_() is None
        assert len(repr(g)) < 100


def test_a_ball_is_recognised_beside_a_frozen_bit():
    assert solve(30, "parity", "x0 == -1 and weight <= 11").coefficient(()) == -math.comb(28, 10)


def test_lemma_34_on_40_bits_changes_one_point():
    pattern = [(-1) ** (index % 3) for index in range(40)]
    g = solve(40, "parity", f"({', '.join(f'x{i}' for i in range(40))}) != {tuple(pattern)}")
    assert g.unseen_loss == 4**40
    assert g(torch.tensor([pattern])).item() == math.prod(pattern) * (1 - 2**40)
    assert g.mass_by_degree == [math.comb(40, degree) for degree in range(40)] + [0]


def test_ten_separate_patterns_do_not_multiply_out():
    g = solve(30, "parity", " and ".join(f"weight({i}..{i + 2}) < 3" for i in range(0, 30, 3)))
    assert sum(g.mass_by_degree) == 7**10
    assert g.mass_by_degree[20:22] == [3**10, 0]


@pytest.mark.parametrize("seen", [None, "weight <= 31", "x0 == 1 or x0 == -1"])
def test_with_nothing_unseen_the_target_need_not_be_expanded(seen):
    task = Task(BooleanCube(31), "majority", seen)
    g, points = min_degree_interpolator(task), task.seen.sample(50, torch.Generator().manual_seed(0))
    assert (g.equals_target, g.full_loss, g.unseen_loss) == (True, 0, None)
    assert g(points).equal(points.sum(1).sign().double())
    with pytest.raises(LimitError, match="20 variables"):
        _ = g.polynomial


def test_rounding_does_not_part_a_target_from_itself():
    g = solve(4, lambda x: 0.3 * x[:, 0] + 0.1 * x[:, 1] + 0.2 * x[:, 1] + 0.7 * x[:, 2], "x0 == x1")
    assert g.equals_target
    assert g.full_loss == 0


def test_a_large_term_does_not_hide_a_small_change():
    assert solve(16, "10^7 x15 + weight(0..14)", "weight(0..14) == 7").full_loss == pytest.approx(15 / 4 + 1 / 4)


def test_a_rounded_zero_is_not_called_exact():
    g = solve(15, "weight - 7", "weight == 7")
    assert not g.polynomial.terms
    assert isinstance(g.full_loss, float)


def test_a_low_degree_is_cheap_on_a_large_set():
    g = solve(15, "x0", "weight == 7")
    # The bits add up to 1, so a multiple of their sum can move into the constant: the mean of the linear part does.
    expected = {(): 1 / 15, (0,): 14 / 15} | {(index,): -1 / 15 for index in range(1, 15)}
    assert dict(g.polynomial.terms) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("dimension", "target", "seen", "limit"),
    [
        (30, "parity", "weight == 15", "any set on 13 variables"),
        (14, "parity", "weight == 6 or weight == 7", "any set on 13 variables"),
        (31, "majority", "x0 == 1", "20 variables"),
        (30, "x0", lambda x: x[:, 0] > 0, "limit at dimension 30"),
        (40, "parity(0..19)", " and ".join(f"x{i} == x{i + 20}" for i in range(20)), "131,072"),
    ],
)
def test_out_of_reach_names_the_limit(dimension, target, seen, limit):
    with pytest.raises(LimitError, match=limit):
        solve(dimension, target, seen)
