"""Definition 6 in its plain form: the tuned paths equal it, and it serves a domain that has none."""

from fractions import Fraction

import pytest
import torch

from gotu_pl import LimitError, measure_model
from gotu_pl.theory import Alphabet, Domain, Task, limits, min_degree_interpolator, vanishing_ideal
from gotu_pl.theory.algebra.basis import Discrete
from gotu_pl.theory.predictors.min_degree import by_definition
from gotu_pl.theory.product.cells import find_cover
from gotu_pl.theory.product.finite import FiniteDomain
from gotu_pl.theory.table_task import TableTask


class Ternary(Domain):
    """The least that a new domain must write."""

    letters = (-1, 0, 1)
    _basis = Discrete([Fraction(letter) for letter in letters])

    def cover(self, condition):
        return find_cover(condition, self.dimension, self._letters)


class FactoredTernary(FiniteDomain):
    letters, _basis = Ternary.letters, Ternary._basis


def assert_same(found, expected, points):
    torch.testing.assert_close(found(points), expected(points), atol=1e-8, rtol=1e-9)
    assert dict(found.polynomial.terms) == pytest.approx(dict(expected.polynomial.terms))
    assert found.mass_by_degree == pytest.approx(expected.mass_by_degree)
    assert (found.full_loss, found.unseen_loss) == pytest.approx((expected.full_loss, expected.unseen_loss))
    assert found.equals_target == expected.equals_target


@pytest.mark.parametrize(
    ("domain", "dimension", "target", "seen"),
    [
        pytest.param("boolean", 6, "majority(0..4) + x5", "weight <= 2", id="a ball, listed"),
        pytest.param("boolean", 9, "parity", "weight <= 5", id="a ball, in closed form"),
        pytest.param("boolean", 6, "x0*x1 + parity", "x0*x1*x2*x3 == -1 and x5 == 1", id="a parity and a frozen bit"),
        pytest.param("boolean", 6, "parity + x0*x1/3", "weight == 2", id="on the seen points"),
        pytest.param("boolean", 6, "parity + x0*x1/3", "weight != 1", id="on the unseen points"),
        pytest.param("boolean", 6, "2^(x0/2) parity(1..5)", "weight(0..4) == 2", id="in floats"),
        pytest.param("boolean", 4, "x0 + x1", "x0 == x1", id="its own interpolator"),
        pytest.param("boolean", 3, "majority", None, id="nothing unseen"),
        ("alphabet:-1,0,1", 3, "x0^2*x1 + x2", "x0 == x1 or x2 == 1"),
        ("alphabet:0.1,1,2,-1.5", 3, "max(x0, x1)*x2", "x1 != 1 and x0 != x2"),
        ("roots:3", 3, "x0*x1 + x2^2", "x0*x1*x2 == 1"),
        ("roots:4", 3, "x0^3*x1 + omega*x2", "x0 == omega*x1"),
    ],
)
def test_each_tuned_path_equals_it(domain, dimension, target, seen):
    task = Task(Domain.from_text(domain, dimension), target, seen)
    assert_same(min_degree_interpolator(task), by_definition(task), task.domain.points())


def test_a_long_target_is_taken_in_pieces(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MATRIX_ENTRIES", 64)
    task = Task(Domain.from_text("boolean", 6), "(1 + x0/2 + x1/3 + x2/5 + x3/7 + x4 + x5)^5", "weight == 2")
    g = min_degree_interpolator(task)
    assert_same(g, by_definition(task), task.domain.points())
    assert isinstance(g.full_loss, Fraction)


def test_the_rows_of_a_table_get_it_too():
    task = Task(Domain.from_text("boolean", 5), "parity + x0*x1", "x0 + 2x1 + x2 + x3*x4 > 0")
    rows = task.seen.points()
    g = min_degree_interpolator(TableTask(rows, task.labels(rows), "t", ""))
    assert dict(g.polynomial.terms) == pytest.approx(dict(by_definition(task).polynomial.terms))


def test_a_new_domain_writes_three_members_and_gets_the_rest():
    new, known = (Task(domain, "x0*x1", "x0 == 1 or x1 == 1") for domain in (Ternary(3), Alphabet(3, Ternary.letters)))
    assert_same(min_degree_interpolator(new), min_degree_interpolator(known), known.domain.points())
    found, expected = (measure_model(lambda x: x[:, 0] ** 2, task).summary(["x0^2"]) for task in (new, known))
    for field in ("loss", "coefficients", "mass_by_degree", "loss_by_weight", "leakage"):
        assert found[field] == pytest.approx(expected[field])
    with pytest.raises(LimitError, match="not worked out"):
        vanishing_ideal(new.seen)
    with pytest.raises(LimitError, match="2,048 points"):
        min_degree_interpolator(Task(Ternary(7), "x0", "x0 == 1"))


def test_a_new_finite_domain_gets_the_tuned_path():
    task = Task(FactoredTernary(30), "x0*x1", "x0 == 1 or x1 == 1")
    assert min_degree_interpolator(task).polynomial.named() == pytest.approx({"1": -1, "x0": 1, "x1": 1})
    assert list(map(str, vanishing_ideal(task.seen))) == ["x0*x1 - x0 - x1 + 1"]


def test_a_domain_without_a_basis_writes_what_is_derived_from_it():
    cube = Domain.from_text("boolean", 3)
    own = ["tokens", "points", "cover", "reduce", "basis_function", "transform", "degrees", "evaluate"]
    members = {name: staticmethod(getattr(cube, name)) for name in own}
    bits = type("Bits", (Domain,), {"letters": (1, -1), **members})(3)
    task = Task(bits, "x0*x1", "x0 == 1 or x1 == 1")
    assert min_degree_interpolator(task).mass_by_degree == pytest.approx([1, 2, 0, 0])
    assert measure_model(lambda x: x[:, 0] * x[:, 1], task).coefficient("x0*x1").value == 1
