import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
import torch
from scipy.linalg import null_space
from scipy.special import eval_hermitenorm

from gotu_pl import LimitError
from gotu_pl.theory import (
    Alphabet,
    BooleanCube,
    Domain,
    Gaussian,
    Polynomial,
    Region,
    RootsOfUnity,
    Task,
    min_degree_interpolator,
    vanishing_ideal,
)

TERNARY = (-1, 0, 1)


def least_profile(basis, degrees, values):
    """Definition 6 as it reads: from the top degree down, spend the freedom that is left on the least mass."""
    coefficients, free = np.linalg.lstsq(basis, values, rcond=1e-10)[0], null_space(basis, rcond=1e-10)
    for degree in range(max(degrees), -1, -1):
        if free.size:
            left, singular, right = np.linalg.svd(free[degrees == degree])
            rank = (singular > 1e-8).sum()
            step = left[:, :rank].conj().T @ coefficients[degrees == degree] / singular[:rank]
            coefficients, free = coefficients - free @ right[:rank].conj().T @ step, free @ right[rank:].conj().T
    return coefficients


def random_polynomial(chance, dimension, degree):
    monomials = (
        "".join(f"*x{chance.randrange(dimension)}" for _ in range(chance.randint(1, degree))) for _ in range(5)
    )
    return " + ".join(f"{chance.randint(-9, 9)}/4{monomial}" for monomial in monomials)


@pytest.mark.parametrize(
    ("domain", "target", "seen", "expected", "masses", "loss"),
    [
        ("alphabet:-1,0,1", "x0*x1", "(x0 - 1)*(x1 - 1) == 0", "x0 + x1 - 1", "1 4/3 0 0 0", "25/4"),
        ("alphabet:-1,0,1", "x0^2*x1 + x1^2", "x0 == -1", "x1^2 + x1", "4/9 2/3 2/9 0 0", "1/3"),
        ("roots:3", "x0*x1 + x0^2", "x0 == 1", "x1 + 1", "1 1 0 0 0", "6"),
        ("gaussian", "x0*x1", "(x0 - 1)*(x1 - 1) == 0", "x0 + x1 - 1", "1 2", "4"),
        ("gaussian", "x0", "x0 != 1", "x0", "0 1", "0"),
        ("gaussian", "x0", "x0 == x1", "1/2*x0 + 1/2*x1", "0 1/2", "1/2"),
    ],
)
@pytest.mark.parametrize("dimension", [2, 600])
def test_worked_examples_are_exact_at_any_dimension(domain, target, seen, expected, masses, loss, dimension):
    g = min_degree_interpolator(Task(Domain.from_text(domain, dimension), target, seen))
    assert (str(g.polynomial), " ".join(map(str, g.mass_by_degree[:5])), str(g.unseen_loss)) == (expected, masses, loss)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "domain", [Alphabet(3, TERNARY), Alphabet(3, [0.1, 1, 2, -1.5]), RootsOfUnity(3, 3), RootsOfUnity(3, 4)], ids=str
)
def test_on_a_finite_domain_it_is_the_definition_and_the_ideal_is_the_sets(domain, seed):
    chance, points, base = random.Random(seed), domain.points(), len(domain.letters)
    table = torch.tensor([chance.random() < 0.6 for _ in points]).view(base, base, base)
    conditions = [
        lambda x: table[tuple(domain.tokens(x).T)],
        lambda x: table[0][tuple(domain.tokens(x).T[::2])] & (x[:, 1] != 1),
        "weight <= 1",
        "x0*x1*x2 == 1",
        "x0 == x1 or x2 == 1",
        "x1 != 1 and x0 != x2",
    ]
    task = Task(domain, random_polynomial(chance, 3, 6), conditions[seed])
    seen, labels = task.seen.contains(points).numpy(), task.labels(points).numpy()
    powers = np.array(sorted(itertools.product(range(base), repeat=3), key=sum))
    basis = np.linalg.qr((points.numpy()[:, None] ** powers).prod(2))[0] * len(points) ** 0.5
    expected = least_profile(basis[seen], powers.sum(1), labels[seen])

    g = min_degree_interpolator(task)
    assert g(points).numpy() == pytest.approx(basis @ expected, abs=1e-7)
    assert g.mass_by_degree == pytest.approx(np.bincount(powers.sum(1), abs(expected) ** 2), abs=1e-7)
    assert g.unseen_loss == pytest.approx((abs(basis @ expected - labels)[~seen] ** 2).mean(), abs=1e-7)
    assert seed < 2 or isinstance(g.unseen_loss, Fraction)
    scaled = [each(points).abs() / each(points).abs().max() for each in vanishing_ideal(task.seen)]
    assert (torch.stack(scaled) < 1e-9).all(0).tolist() == seen.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_two_letters_and_square_roots_give_what_the_cube_gives(seed):
    target = random_polynomial(random.Random(seed), 5, 5)
    seen = ["weight <= 2", "x0 + x1 + x2 + x3 == 0", "x0*x1 == x2*x3", "x0 == 1 or x1 == x2"][seed]
    cube = min_degree_interpolator(Task(BooleanCube(5), target, seen))
    for domain in (Alphabet(5, [-1, 1]), RootsOfUnity(5, 2)):
        g = min_degree_interpolator(Task(domain, target, seen))
        assert (g.polynomial.terms, g.unseen_loss) == (cube.polynomial.terms, cube.unseen_loss)


@pytest.mark.parametrize(
    ("seen", "dimension"),
    [
        ("x0 + x1 == 2*x2 + 1", 3),
        ("x0*(x1 - 1)*(x0 + x2) == 0", 3),
        ("x0 == 1 or x1 == x2 and x0 == 0", 3),
        ("x0 == 2 and (x1 == 1 or x2 == -1)", 3),
        ("cyclic(x0) == 1", 8),  # too many points for fractions
    ],
)
def test_on_gaussian_inputs_it_is_the_definition(seen, dimension):
    task = Task(Gaussian(dimension), f"x0^2*x1*x2 + {random_polynomial(random.Random(seen), dimension, 4)}", seen)
    choices = itertools.combinations_with_replacement(range(dimension + 1), 4)
    powers = np.array([np.bincount(choice, minlength=dimension + 1)[:-1] for choice in choices])

    def basis(points):
        norms = np.sqrt(np.vectorize(math.factorial)(powers))
        return (eval_hermitenorm(powers, points.numpy()[:, None]) / norms).prod(2)

    generator = torch.Generator().manual_seed(0)
    on, off = task.seen.sample(600, generator), task.unseen.sample(50, generator)
    expected = least_profile(basis(on), powers.sum(1), task.labels(on).numpy())
    g = min_degree_interpolator(task)
    assert g(off).numpy() == pytest.approx(basis(off) @ expected, abs=1e-6)
    assert [g.coefficient(tuple(np.arange(dimension).repeat(row).tolist())) for row in powers] == pytest.approx(
        expected, abs=1e-7
    )


@pytest.mark.parametrize(
    ("domain", "seen", "generators"),
    [
        (Gaussian(4), "x0 + x1 + x2 == x3", ["x0 + x1 + x2 - x3"]),
        (Gaussian(3), "x0 == 0 or x1 == 0 and x2 == 0.5", ["x0*x1", "2*x0*x2 - x0"]),
        (Gaussian(3), "x0 == 1 and x0 == 2", ["1"]),
        (Alphabet(3, [0.1, 0.2, 1]), "x0 == 0.1 and x2 < 1", ["10*x0 - 1", "50*x2^2 - 15*x2 + 1"]),
        (RootsOfUnity(2, 3), "x1 != 1", ["x1^2 + x1 + 1"]),
        (RootsOfUnity(2, 4), "x0 == i*x1", ["x0 + (0 - 1i)*x1"]),
    ],
)
def test_ideals_are_the_equations_that_one_would_write(domain, seen, generators):
    assert list(map(str, vanishing_ideal(Region(domain, seen)))) == generators


def test_a_frozen_root_becomes_its_value():
    domain = RootsOfUnity(15, 4)
    g = min_degree_interpolator(Task(domain, "x0^3*x1 + omega*x2", "x0 == omega"))
    assert g.polynomial.named() == {"x1": pytest.approx([0, -1]), "x2": pytest.approx([0, 1])}
    assert (
        g.polynomial.latex() == Polynomial({(1,): -1j, (2,): 1j}, domain).latex() == "(0 - 1i) x_{1} + (0 + 1i) x_{2}"
    )


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (lambda: Task(Gaussian(2), "abs(x0)", "x1 == 1"), "limited to polynomials"),
        (lambda: Task(Gaussian(2), "x0", "x1 > 1"), "unions of affine subspaces"),
        (lambda: Task(Gaussian(30), "x0^6", "cyclic(x0) == 0"), r"limit is 2\^23 entries"),
        (lambda: Task(Alphabet(2, range(20)), "max(x0, x1)", "x0 + x1 < 30"), "misses a seen point"),
        (lambda: Task(Alphabet(30, TERNARY), "parity", "weight <= 10"), "131,072"),
    ],
)
def test_what_is_out_of_reach_says_why(task, cause):
    with pytest.raises(LimitError, match=cause):
        min_degree_interpolator(task())
