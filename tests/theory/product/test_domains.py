import cmath
import io
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
import torch

from gotu_pl import InputError, LimitError
from gotu_pl.theory import Alphabet, BooleanCube, Domain, Gaussian, Polynomial, RootsOfUnity, Task, feature_masses

TERNARY = (-1, 0, 1)
FINITE = [Alphabet(3, TERNARY), Alphabet(3, [0.7, 0.1, 1, -2]), RootsOfUnity(3, 3), RootsOfUnity(2, 6)]


@pytest.mark.parametrize("domain", [*FINITE, Gaussian(4), BooleanCube(2)], ids=str)
def test_a_spec_survives_safe_loading(domain):
    file = io.BytesIO()
    torch.save(domain.spec, file)
    again = Domain.from_spec(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert (again, hash(again)) == (domain, hash(domain))


@pytest.mark.parametrize("domain", [*FINITE, BooleanCube(3)], ids=str)
def test_tokens_are_the_digits_of_a_points_row_even_in_single_precision(domain):
    digits = [list(row[::-1]) for row in itertools.product(range(len(domain.letters)), repeat=domain.dimension)]
    points = domain.points()
    assert points.tolist() == [[domain.letters[digit] for digit in row] for row in digits]
    tokens = domain.tokens(points.to(torch.complex64 if domain.is_complex else torch.float32))
    assert (tokens.tolist(), tokens.dtype) == (digits, torch.int64)


@pytest.mark.parametrize("domain", FINITE, ids=str)
def test_the_transforms_agree_with_a_linear_solve_and_with_gram_schmidt(domain):
    values = torch.randn(int(domain.size), dtype=domain.dtype, generator=torch.Generator().manual_seed(0))
    x, monomials = domain.points().numpy(), [domain.monomial_at(at) for at in range(len(values))]
    plain = np.stack([x[:, list(monomial)].prod(1) for monomial in monomials], axis=1)
    assert domain.coefficient_table(values).numpy() == pytest.approx(np.linalg.solve(plain, values.numpy()))
    assert [domain.position(monomial) for monomial in monomials] == list(range(len(values)))

    order = np.argsort(list(map(len, monomials)))
    projections = np.linalg.qr(plain[:, order])[0].conj().T @ values.numpy()
    expected = np.bincount(sorted(map(len, monomials)), abs(projections) ** 2 / len(values))
    assert domain.degrees().bincount(domain.transform(values).abs().square()).numpy() == pytest.approx(expected)
    polynomial = Polynomial(dict(zip(monomials, domain.coefficient_table(values).tolist(), strict=True)), domain)
    assert polynomial.mass_by_degree == pytest.approx(expected)
    assert domain.monomials_by_degree() == np.bincount(list(map(len, monomials))).tolist()


@pytest.mark.parametrize(
    ("domain", "text", "function"),
    [
        (FINITE[0], "(x0 + 2*x1)^5 - max(x0, x2)", lambda a, b, c: (a + 2 * b) ** 5 - max(a, c)),
        (FINITE[0], "(-1)^weight + 2^x0", lambda *x: (-1) ** sum(each != 1 for each in x) + 2 ** x[0]),
        (FINITE[1], "abs(x0 - x1) / x2 + sign(x1)", lambda a, b, c: abs(a - b) / c + math.copysign(1, b)),
        (FINITE[1], "2^x0", lambda a, b, c: 2**a),
        (FINITE[2], "(x0 - 1)^4 * omega + 2i/x1", lambda a, b, c: (a - 1) ** 4 * cmath.exp(2j * math.pi / 3) + 2j / b),
        (FINITE[3], "abs(x0 + x1) + weight", lambda a, b: abs(a + b) + (a != 1) + (b != 1)),
    ],
)
def test_a_target_and_its_expansion_have_the_functions_values(domain, text, function):
    points = domain.points()
    expected = pytest.approx([function(*point) for point in points.tolist()], abs=1e-9)
    polynomial = Polynomial.parse(text, domain)
    assert Task(domain, text).labels(points).tolist() == expected
    assert polynomial(points).tolist() == expected
    assert all(monomial.count(index) < len(domain.letters) for monomial in polynomial.terms for index in monomial)
    assert Polynomial.parse(str(polynomial), domain)(points).tolist() == pytest.approx(expected.expected, abs=1e-3)


def test_the_minimum_on_three_letters_is_the_posters_f_int():
    domain = Alphabet(15, TERNARY)
    minimum = Polynomial.parse("min(x0, x1)", domain)
    assert minimum == Polynomial.parse("(x0 + x1 - x0^2 + x0*x1 - x1^2 + x0^2*x1^2) / 2", domain)
    assert all(isinstance(value, Fraction) for value in minimum.terms.values())


def test_high_powers_on_many_letters_do_not_cancel_into_noise():
    domain = Alphabet(2, range(30))
    points = domain.points()
    assert torch.allclose(Polynomial.parse("max(x0, x1)", domain)(points), points.amax(1), atol=1e-9)


def test_a_python_function_expands_to_its_own_terms():
    assert Polynomial.parse(lambda x: x[:, 0] * x[:, 2].conj() * 1j, FINITE[2]).named() == {
        "x0*x2^2": pytest.approx([0, 1])
    }


def test_gaussian_coefficients_are_projections_on_normalised_hermite_polynomials():
    polynomial = Polynomial.parse("x0^4 + x0^2*x1", Gaussian(2))
    # x⁴ = He4 + 6 He2 + 3, and E He_k² = k!.
    expected = {"1": 3, "x1": 1, "He2(x0)": 6 * 2**0.5, "He2(x0)*x1": 2**0.5, "He4(x0)": 24**0.5}
    assert polynomial.named() == pytest.approx(expected)
    assert polynomial.coefficient("x1 He2(x0)") == pytest.approx(2**0.5)
    assert polynomial.mass_by_degree == [9, 1, 72, 2, 24]
    assert sum(polynomial.mass_by_degree) == 105 + 3  # E x⁸ + E x⁴


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Alphabet(2, [1]), "at least two letters"),
        (lambda: Alphabet(2, [0, 1, 1.0]), "each listed once"),
        (lambda: Alphabet(2, [0, math.nan]), "finite real numbers"),
        (lambda: Alphabet(2, "012"), "finite real numbers"),
        (lambda: RootsOfUnity(2, 1), "order must be a whole number of at least 2"),
        (lambda: Gaussian(2).tokens(torch.zeros(1, 2)), "has none"),
        (lambda: Task(FINITE[2], "min(x0, x1)"), "target: 'min' needs real values"),
        (lambda: Task(FINITE[2], "sign(x0)"), "'sign' needs real values"),
        (lambda: Task(FINITE[2], "x0", "x0 + 1 < 1"), "seen: '<' needs real values"),
        (lambda: Task(FINITE[0], "omega*x0"), "are complex"),
        (lambda: Task(BooleanCube(2), "i*x0"), "are complex"),
        (lambda: Task(FINITE[0], lambda x: 1j * x[:, 0]).labels(FINITE[0].points()), "must return real numbers"),
        (lambda: Task(Gaussian(2), "weight"), "with the letter 1"),
        (lambda: Task(Alphabet(2, [0, 2]), "x0", "weight <= 1"), "with the letter 1"),
        (lambda: Task(FINITE[0], "x0", "x0 == 2"), "seen set is empty"),
        (lambda: Polynomial.parse("1/x0", FINITE[0]), "not a finite number at every point"),
        (lambda: Polynomial.parse("x0", FINITE[0]).coefficient("x0^3"), "sum of lower powers"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Alphabet(631, TERNARY), "limit of 630 for 3 letters"),
        (lambda: RootsOfUnity(2, 257), "limit of 256"),
        (lambda: Polynomial.parse("majority", Alphabet(15, TERNARY)), r"3\^15 values"),
        (lambda: Polynomial.parse(lambda x: x.amax(1), Alphabet(2, range(30))), "magnifies the rounding"),
        (lambda: Polynomial.parse("parity", Alphabet(30, [0, 1])).mass_by_degree, r"2\^30"),
        (lambda: feature_masses("relu", Gaussian(2)), "Boolean cube alone"),
    ],
)
def test_limits_are_named(make, cause):
    with pytest.raises(LimitError, match=cause):
        make()
