import itertools
import math
import pickle
from fractions import Fraction

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gotu_pl.errors import InputError
from gotu_pl.theory import BooleanCube, Polynomial

CUBE = BooleanCube(4)
POINTS = CUBE.points().double()
polynomials = st.dictionaries(
    st.lists(st.integers(0, 3), max_size=5).map(tuple), st.fractions(-5, 5, max_denominator=8), max_size=5
).map(lambda terms: Polynomial(terms, CUBE))
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)


def plain_values(polynomial, points):
    terms = (float(value) * points[:, list(monomial)].prod(1) for monomial, value in polynomial.terms.items())
    return sum(terms, torch.zeros(len(points), dtype=torch.float64))


@pytest.mark.parametrize(
    ("terms", "text", "latex"),
    [
        ({}, "0", "0"),
        ({(): -1, (1,): 1, (0,): 1}, "x0 + x1 - 1", "x_{0} + x_{1} - 1"),
        ({(2,): 3, (1, 0): Fraction(-5, 4)}, "-5/4*x0*x1 + 3*x2", r"-\frac{5}{4} x_{0} x_{1} + 3 x_{2}"),
        ({(0,): -1.0, (): 2.5e-7}, "-x0 + 2.5e-07", r"-x_{0} + 2.5 \cdot 10^{-7}"),
        ({(0, 0): 1, (): -1, (1, 2, 1): 1}, "x2", "x_{2}"),
    ],
)
def test_it_prints_as_people_write(terms, text, latex):
    polynomial = Polynomial(terms, CUBE)
    assert (str(polynomial), polynomial.latex(), polynomial._repr_latex_()) == (text, latex, f"${latex}$")


def test_a_notebook_is_not_flooded():
    long = Polynomial.parse("majority", BooleanCube(9))
    assert "(256 terms)" in repr(long)
    assert "(256 terms)" in long._repr_latex_()
    assert Polynomial.parse(str(long), BooleanCube(9)) == long


def test_long_numbers_and_monomials_are_cut_short_in_a_notebook():
    cube = BooleanCube(1000)
    huge = Polynomial({tuple(range(1000)): -3 * 10**5000, (0,): Fraction(1, 8 * 10**5000), (): Fraction(1, 3)}, cube)
    assert repr(huge) == "<Polynomial -3e+5000*x0*x1*...*x999 + 1.25e-5001*x0 + 1/3 on {-1, 1}^1000>"
    assert huge._repr_latex_() == (
        r"$-3 \cdot 10^{5000} x_{0} x_{1} \dots x_{999} + 1.25 \cdot 10^{-5001} x_{0} + \frac{1}{3}$"
    )
    many = Polynomial({tuple(range(start, 1000)): 7**9000 for start in range(100)}, cube)
    assert len(many._repr_latex_()) < 4000


def test_terms_are_ordered_named_and_read_only():
    polynomial = Polynomial.parse("x3 x0/2 + x2 - 1 + 0*x1", CUBE)
    assert list(polynomial.named().items()) == [("1", -1.0), ("x2", 1.0), ("x0*x3", 0.5)]
    assert polynomial.coefficient("x3*x0") == polynomial.coefficient((3, 0)) == Fraction(1, 2)
    assert polynomial.coefficient((1,)) == 0
    assert {pickle.loads(pickle.dumps(polynomial))} == {polynomial}
    with pytest.raises(TypeError):
        polynomial.terms[()] = 2
    assert Polynomial({(): -(10**400)}, CUBE).named() == {"1": -math.inf}


@seeded
@given(polynomials, polynomials)
def test_arithmetic_is_that_of_the_values(p, q):
    left, right = plain_values(p, POINTS), plain_values(q, POINTS)
    torch.testing.assert_close((1 - p * q + 2 * p - q)(POINTS), 1 - left * right + 2 * left - right)
    assert Polynomial.parse(str(p), CUBE) == p


@pytest.mark.parametrize(("text", "dimension"), [("majority + 1", 9), ("cyclic(x0 x1 x3 - 2x0) + 3", 300), ("0", 3)])
@pytest.mark.parametrize("count", [0, 1, 2000])
def test_evaluation_is_the_plain_sum_of_products(text, dimension, count):
    polynomial = Polynomial.parse(text, BooleanCube(dimension))
    points = torch.randint(2, (count, dimension), generator=torch.Generator().manual_seed(0)) * 2 - 1
    torch.testing.assert_close(polynomial(points), plain_values(polynomial, points.double()))


def test_the_majority_of_definitions_4_and_5():
    majority = Polynomial.parse("majority", BooleanCube(3))
    assert majority.degree == 3
    assert majority.degree_profile == (Fraction(1, 4), 0, Fraction(3, 4), 0)


@pytest.mark.parametrize(
    ("lower", "higher"), [("x1 + x2 x3", "x0 x1 + x2 x3"), ("x0 + x1", "2x0"), ("100x0", "x0 x1/100")]
)
def test_the_order_of_profiles(lower, higher):
    assert Polynomial.parse(lower, CUBE).degree_profile < Polynomial.parse(higher, CUBE).degree_profile


@seeded
@given(polynomials)
def test_the_measures_equal_their_definitions_on_values(p):
    values = plain_values(p, POINTS)
    flipped = [plain_values(p, POINTS * (1 - 2 * torch.eye(4)[index])) for index in range(4)]
    influences = [((values - other) / 2).square().mean().item() for other in flipped]
    chances = ((1 + 0.3 * POINTS[:, None] * POINTS[None]) / 2).prod(2)
    assert float(sum(p.mass_by_degree)) == pytest.approx(values.square().mean().item())
    assert list(map(float, p.influences)) == pytest.approx(influences)
    assert float(p.sensitivity) == pytest.approx(sum(influences))
    assert p.noise_stability(0.3) == pytest.approx((values * (chances @ values)).mean().item())


@seeded
@given(polynomials)
def test_the_leap_is_that_of_the_best_order(p):
    def leap(order):
        return max((len(set(term).difference(*order[:place])) for place, term in enumerate(order)), default=0)

    assert p.leap == min(map(leap, itertools.permutations(p.terms)))


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda p: p(torch.zeros(2, 4)), "1 or -1, not 0"),
        (lambda p: p(torch.ones(4)), r"shape \(n, 4\)"),
        (lambda p: p.coefficient((4,)), "between 0 and 3"),
        (lambda p: p.coefficient(0), "not a monomial"),
        (lambda p: p.noise_stability(2), "between -1 and 1"),
        (lambda p: p * math.nan, "finite number"),
        (lambda p: p + Polynomial({}, BooleanCube(5)), "cannot be combined"),
    ],
)
def test_misuse_names_its_cause(misuse, cause):
    with pytest.raises(InputError, match=cause):
        misuse(Polynomial.parse("x0", CUBE))
