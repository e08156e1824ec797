from fractions import Fraction

import pytest
import torch

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import BooleanCube, Task, expand


def terms(target, dimension):
    return dict(expand(Task(BooleanCube(dimension), target)).terms)


@pytest.mark.parametrize(
    ("target", "kind"),
    [
        ("0.1*x0*x1 - (x2 + x0)^3 / 3", Fraction),
        ("weight^2 - weight(1..3)", Fraction),
        ("majority + sign(0.1x0 + 0.2x1 - 0.3x2) + sign(-2)", Fraction),
        ("min(x0, x1/3, x4) * max(weight, 2) + abs(x2 - 0.1)", Fraction),
        ("x3 / (3 + x0 + x1)", Fraction),
        ("(-1)^weight + 0.5^weight(0..2) + 0^weight + 3^(x0 - x1)", Fraction),
        ("abs(10^30 x0 + 10^30 x1 + x2) / 10^30", Fraction),
        ("cyclic(majority(0..2)) + x0^0", Fraction),
        (lambda x: x.sum(1).clamp(min=0) / 4, Fraction),
        ("2^(x0/2) * x1", float),
        ("sign(2^(x3/2) - x1 - 0.2)", float),
        ("min(1/(x2 + x4), 0.3)", float),
        (lambda x: x.double().sum(1).add(0.5).tanh(), float),
    ],
)
def test_the_expansion_has_the_values_of_the_target(target, kind):
    task = Task(BooleanCube(5), target)
    polynomial, points = expand(task), task.domain.points()
    torch.testing.assert_close(polynomial(points), task.labels(points), atol=1e-12, rtol=1e-12)
    assert set(map(type, polynomial.terms.values())) == {kind}


def test_majority_of_section_3():
    half = Fraction(1, 2)
    assert terms("majority(0..2)", 40) == {(0,): half, (1,): half, (2,): half, (0, 1, 2): -half}


def test_sparse_targets_do_not_need_the_cube():
    assert terms("parity", 30) == terms("(-1)^weight", 30) == {tuple(range(30)): 1}
    rotations = {tuple(sorted((i + j) % 1000 for j in range(3))): Fraction(1, 10) for i in range(1000)}
    assert terms("cyclic(0.1*x0*x1*x2)", 1000) == rotations


def test_rounding_in_a_python_function_makes_no_terms():
    found = terms(lambda x: 0.1 * x[:, 0] + 0.7 * x[:, 1] * x[:, 2] + 1e-4 * x[:, 5], 12)
    assert found == pytest.approx({(0,): 0.1, (1, 2): 0.7, (5,): 1e-4}, abs=1e-7)


@pytest.mark.parametrize(
    ("target", "dimension", "limit"),
    [
        ("majority", 31, "20 variables"),
        (lambda x: x[:, 0], 21, "20 variables"),
        ("majority", 19, "131,072"),
        ("".join(f"(1 - x{i})" for i in range(30)), 30, "131,072"),
        ("((3 + x0)^1000)^1000", 1, "4096 bits"),
        ("majority(0..12) * majority(1..13)", 14, r"2\^21"),
    ],
)
def test_past_a_limit_it_is_named(target, dimension, limit):
    with pytest.raises(LimitError, match=limit):
        terms(target, dimension)


def test_a_target_with_a_pole_is_refused():
    with pytest.raises(InputError, match="not a finite number at every point"):
        terms("x2 + 1/(x0 + x1)", 3)
