"""Points, regions, effects and tables on sites with unordered letters."""

import itertools
import math
import pickle

import numpy as np
import pytest
import scipy.stats
import torch

from gotu_pl.errors import InputError
from gotu_pl.theory import BooleanCube, Categorical, Domain, Polynomial, Region, Task
from gotu_pl.theory.categorical import cover
from gotu_pl.theory.table_task import TableTask

DOMAIN = Categorical(4, ["AG", "ACT", ["Ala", "*", "-"], "WXYZ"], ["G", "A", "*", "Y"], ["p1", "p2", "p3", "p4"])
REFERENCE = (1, 0, 1, 2)
POINTS = list(itertools.product(range(2), range(3), range(3), range(4)))


def weight(x, sites=range(4)):
    return sum(x[site] != REFERENCE[site] for site in sites)


CONDITIONS = {
    "weight <= 2": lambda x: weight(x) <= 2,
    "weight % 2 == 1 and x1 != 0": lambda x: weight(x) % 2 == 1 and x[1] != 0,
    "weight(0, 1) == 1 and x2 < x3": lambda x: weight(x, (0, 1)) == 1 and x[2] < x[3],
    "weight >= 2 and (x0 == 0 or x3 == 1)": lambda x: weight(x) >= 2 and (x[0] == 0 or x[3] == 1),
    "x0 + x1 + x2 + x3 == 4 and x3 == 2": lambda x: sum(x) == 4 and x[3] == 2,
    "not (x0 == 1 and weight(3) == 0)": lambda x: not (x[0] == 1 and x[3] == 2),
}


def test_letters_and_points_convert_both_ways_and_the_spec_keeps_all():
    rows = [["A", "T", "-", "W"], ["G", "A", "*", "Y"]]
    assert DOMAIN.to_points(rows).tolist() == [[0, 2, 2, 0], list(REFERENCE)]
    assert DOMAIN.to_letters(DOMAIN.to_points(rows)).tolist() == rows
    assert DOMAIN.encode(DOMAIN.to_points(rows[:1])).tolist() == [[1, 0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 0]]
    assert Domain.from_spec(DOMAIN.spec) == DOMAIN == pickle.loads(pickle.dumps(DOMAIN))
    assert Domain.from_text("categorical:3", 2) == Categorical(2, "012") != Categorical(2, "012", "01")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Categorical(2, 1), "at least 2"),
        (lambda: Categorical(2, 257), "limit of 256"),
        (lambda: Categorical(2, [1, 2]), "each site's letters"),
        (lambda: Categorical(2, ["AC"]), "1 sites"),
        (lambda: Categorical(2, "AA"), "listed once"),
        (lambda: Categorical(2, "AC", "AG"), "x1 has no letter 'G'"),
        (lambda: Categorical(2, "AC", "A"), "each of the 2 sites"),
        (lambda: Categorical(2, "AC", sites=["a", "a"]), "name of its own"),
        (lambda: Domain.from_text("categorical", 2), "categorical:7"),
        (lambda: DOMAIN.read_monomial("x0*x1"), r"as in p1=A\*p4=Z"),
        (lambda: Polynomial.parse("x0", DOMAIN).coefficient("p1=A*p1=G"), "two letters"),
        (lambda: Polynomial.parse("x0", DOMAIN)(torch.tensor([[2, 0, 0, 0]])), "place of each site's letter"),
        (lambda: Polynomial.parse("x0", DOMAIN)(torch.tensor([[0.5, 0, 0, 0]])), "place of each site's letter"),
        (lambda: Task(DOMAIN, "x0", "x1 == 3"), "seen set is empty"),
        (lambda: Task(DOMAIN, "[x0]"), "one condition"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


@pytest.mark.parametrize("most_listed", [2**20, 4])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_region_is_counted_listed_and_sampled_uniformly(monkeypatch, condition, most_listed):
    monkeypatch.setattr(cover, "_MOST_LISTED", most_listed)  # a small limit takes the ways of a large domain
    region, expected = Region(DOMAIN, condition), list(filter(CONDITIONS[condition], POINTS))
    assert region.size == len(expected)
    assert sorted(map(tuple, region.points().tolist())) == expected
    drawn, counts = region.sample(200 * len(expected), torch.Generator().manual_seed(0)).unique(
        dim=0, return_counts=True
    )
    assert list(map(tuple, drawn.tolist())) == expected
    assert scipy.stats.chisquare(counts).pvalue > 1e-3


def test_a_thousand_sites_of_twenty_letters_are_counted_exactly():
    domain, generator = Categorical(1000, 20, [7] * 1000), torch.Generator().manual_seed(0)
    ball = Region.ball(domain, 3)
    assert ball.size == sum(math.comb(1000, w) * 19**w for w in range(4))
    assert ball.size + (~ball).size == 20**1000
    assert (ball.sample(50, generator) != 7).sum(1).tolist() == [3] * 50
    assert (~ball).mass() == (1, 0)
    assert Region(domain, "x0 != 3 and x999 < 10").mass() == (pytest.approx(0.475), 0)
    assert (domain.sample_by_weight(2, generator) != 7).sum(2).tolist() == [[w, w] for w in range(1001)]


def test_coefficients_are_the_effects_of_the_analysis_of_variance():
    values = np.array([(x[0] + 2 * x[1] * x[2]) % 3 + weight(x) * x[3] for x in POINTS], float).reshape(2, 3, 3, 4)
    f = Polynomial.parse("(x0 + 2*x1*x2) % 3 + weight*x3", DOMAIN)
    pair = values.mean((0, 3))
    expected = {
        "1": values.mean(),
        "p4=X": values[..., 1].mean() - values.mean(),
        "p2=T*p3=*": pair[2, 1] - pair[2].mean() - pair[:, 1].mean() + pair.mean(),
    }
    table = DOMAIN.coefficient_table(f(DOMAIN.points()))
    for name, effect in expected.items():
        monomial = DOMAIN.read_monomial(name)
        assert (DOMAIN.name(monomial), DOMAIN.degree(name)) == (name, name.count("="))
        assert DOMAIN.monomial_at(DOMAIN.position(monomial)) == monomial
        by_mean = (DOMAIN.basis_function(monomial, DOMAIN.points()) * f(DOMAIN.points())).mean()
        assert [f.named()[name], table[DOMAIN.position(monomial)], by_mean] == pytest.approx([effect] * 3)
    assert f.influences == pytest.approx([values.var(axis).mean() for axis in range(4)])
    assert DOMAIN.read_monomial("p3=**p4=W") == DOMAIN.read_monomial("p4=W * p3=*")


def test_a_polynomial_prints_as_an_expression_that_reads_back():
    domain = Categorical(3, 3)
    f = Polynomial.parse("2*[x0 == 1]*[x2 == 0]", domain)
    assert str(f) == "-2*[x0=1]*[x2=1] - 2*[x0=1]*[x2=2] + 2*[x0=1]"
    assert Polynomial.parse(str(f), domain) == f
    assert (f.degree, f * f) == (2, 2 * f)


def test_square_brackets_are_an_indicator_on_the_cube_too():
    assert str(Polynomial.parse("4[x0 == 1 and x1 < 0]", BooleanCube(2))) == "-x0*x1 + x0 - x1 + 1"


def test_a_python_function_gets_numbers_whose_arithmetic_does_not_wrap():
    task = Task(Categorical(2, 20), lambda x: x[:, 0] * x[:, 1] - 400)
    assert task.labels(torch.tensor([[19, 19]], dtype=torch.uint8)).tolist() == [-39]


def test_a_mask_holds_rows_out_and_rows_without_a_label_are_set_aside():
    points = torch.tensor([POINTS[0], POINTS[5], POINTS[9], POINTS[70], POINTS[1]], dtype=torch.uint8)
    labels, mask = torch.tensor([1, math.nan, 3, 4]).double(), torch.tensor([False, True, True, False])
    task = TableTask(points[:4], labels, "t", "", domain=DOMAIN, held_out=mask, split_text="set is train")
    assert str(task.seen) == "2 of the 3 rows of t, where set is train"
    assert (task.labels(task.seen.rows).tolist(), task.labels(task.held_out.rows).tolist()) == ([1, 4], [3])
    assert task.unlabelled.equal(points[1:2])
    np.testing.assert_equal(task.labels(points).numpy(), [1, math.nan, 3, 4, math.nan])
    with pytest.raises(InputError, match="only one of"):
        TableTask(points[:4], labels, "t", "", "x0 == 0", domain=DOMAIN, held_out=mask)
