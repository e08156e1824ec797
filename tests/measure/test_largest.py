import math

import pytest
import torch
from torch import nn

from gotu_pl import InputError, LimitError, measure_model
from gotu_pl.theory import BooleanCube, Domain, Task


class Planted:
    """A sum of terms, and dense noise of a given mass. It counts its queries."""

    def __init__(self, terms, noise=0.0):
        self.terms, self.noise, self.queries = terms, noise, 0

    def __call__(self, x):
        self.queries += len(x)
        marks = torch.zeros(x.shape[1], len(self.terms))
        for column, term in zip(marks.T, self.terms, strict=True):
            column[list(term)] = 1
        signs = 1 - 2 * ((x < 0).float() @ marks % 2)
        outputs = signs.double() @ torch.tensor(list(self.terms.values()), dtype=torch.float64)
        if not self.noise:
            return outputs
        phases = x.double() @ torch.randn(x.shape[1], dtype=torch.float64, generator=torch.Generator().manual_seed(1))
        return outputs + math.sqrt(2 * self.noise) * torch.sin(1000 * phases)


def random_terms(dimension, sizes, mass=1.0):
    """Degrees from the full parity down, and alternating signs."""
    generator, scale = torch.Generator().manual_seed(0), math.sqrt(mass / sum(size**2 for size in sizes))
    degrees = torch.linspace(dimension, 1, len(sizes)).long().tolist()
    chosen = (tuple(sorted(torch.randperm(dimension, generator=generator)[:degree].tolist())) for degree in degrees)
    return {term: scale * size * (-1) ** place for place, (term, size) in enumerate(zip(chosen, sizes, strict=True))}


def measured(model, dimension, **options):
    return measure_model(model, Task(BooleanCube(dimension), "x0*x1", "x0 == 1 or x1 == 1"), **options)


def values(largest):
    return {term: estimate.value for term, estimate in largest.items()}


SIZES = torch.linspace(1, 0.2, 25).tolist()


@pytest.mark.parametrize("dimension", [100, 1000])
@pytest.mark.slow_except("100")
def test_planted_terms_of_any_degree_are_found_exactly(dimension):
    model = Planted(random_terms(dimension, SIZES))
    found = measured(model, dimension).largest(25)
    assert list(found) == list(model.terms)
    assert values(found) == pytest.approx(model.terms, abs=1e-12)
    assert found.unexplained.value == pytest.approx(0, abs=1e-20)
    assert found.note is None
    assert model.queries <= 300_000


def test_dense_noise_hides_no_term_and_is_reported():
    model = Planted(random_terms(100, SIZES, 0.95), noise=0.05)
    found = measured(model, 100).largest(40)
    assert values(found) == pytest.approx(model.terms, abs=0.005)
    assert found.unexplained.value == pytest.approx(0.05, abs=0.001)
    assert found.mass.value == pytest.approx(1, abs=0.03)
    assert "No other term" in found.note


def span(generators):
    terms = [set()]
    for generator in generators:
        terms += [term ^ set(generator) for term in terms]
    return terms


@pytest.mark.parametrize(
    "terms",
    [
        random_terms(60, [1] * 25),
        random_terms(60, [3.0**-place for place in range(20)]),
        {tuple(sorted(term | set(range(20, 45)))): 0.125 for term in span([i] for i in range(6))},
        {tuple(sorted(term)): 0.25 for term in span(random_terms(60, [1] * 5))},
        random_terms(60, SIZES, 1e-80),
    ],
    ids=["equal", "nine orders apart", "all subsets", "a subgroup", "tiny"],
)
def test_no_kind_of_spectrum_defeats_the_hashing(terms):
    assert values(measured(Planted(terms), 60, eval_size=500).largest(100)) == pytest.approx(terms, rel=1e-4, abs=0)


def test_fewer_terms_leave_the_others_mass_and_a_later_call_goes_on():
    model = Planted(random_terms(50, SIZES))
    measurement = measured(model, 50, eval_size=4000)
    found = measurement.largest(5)
    assert list(found) == list(model.terms)[:5]
    assert found.unexplained.value == pytest.approx(sum(c**2 for c in list(model.terms.values())[5:]), abs=0.02)
    assert len(measurement.largest(25)) == 25
    spent = model.queries
    assert list(measurement.largest(5)) == list(found)
    assert model.queries == spent


def test_a_crowd_of_equal_terms_neither_hides_a_larger_one_nor_takes_the_whole_budget():
    model = Planted({tuple(sorted(term)): 1.0 for term in span([i] for i in range(8))} | {tuple(range(9, 25)): 3.0})
    found = measured(model, 30, eval_size=500).largest(3)
    assert next(iter(found)) == tuple(range(9, 25))
    assert len(set(found) & set(model.terms)) == 3
    assert model.queries < 250_000


def test_a_miss_is_not_silent():
    model = Planted({(): 1.0} | random_terms(400, [1] * 25))
    found = measured(model, 400, eval_size=2000).largest(26, max_queries=3000)
    assert model.queries <= 7000
    assert set(found) < set(model.terms)
    assert found.unexplained.value == pytest.approx((26 - len(found)) / 25, abs=0.1)
    assert "More queries may find it" in repr(found)


def test_noise_alone_gives_no_term_and_costs_little():
    model = Planted({(): 0.0}, noise=1)
    found = measured(model, 200, eval_size=2000).largest(12)
    assert (len(found), found.unexplained.value) == (0, pytest.approx(1, abs=0.05))
    assert model.queries < 30_000


def test_the_intervals_cover():
    model, scores = Planted(random_terms(30, [3, 2, 1, 1], 0.7), noise=0.3), []
    for seed in range(25):
        found = measured(model, 30, eval_size=500, seed=seed).largest(2, max_queries=6000)
        truths = [*((found[term], model.terms[term]) for term in found), (found.unexplained, 0.3 + 0.7 * 2 / 15)]
        scores += [(value - truth) / error for (value, error), truth in truths]
    assert 0.5 < torch.tensor(scores).square().mean() < 1.4


def test_a_search_agrees_with_the_whole_spectrum_of_a_network():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(16, 8), nn.Tanh(), nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 1))
    exact, sampled = measured(model, 16), measured(model, 16, eval_size=8000)
    found, truth = sampled.largest(8), exact.largest(8)
    assert set(found) == set(truth)
    pairs = [*((found[term], truth[term]) for term in truth), (found.unexplained, truth.unexplained)]
    for (value, error), (right, none) in [*pairs, *zip(sampled.influences(), exact.influences(), strict=True)]:
        assert none == 0 < error < 0.1 * abs(right)
        assert value == pytest.approx(right, abs=4 * error)


def test_terms_and_influences_of_an_enumerated_cube_are_exact():
    measurement = measured(Planted({(0, 1): 3.0, (): -2.0, (1, 2, 4): 1.0}), 5)
    found = measurement.largest(2)
    assert dict(found) == {(0, 1): (3, 0), (): (-2, 0)}
    assert (found["x1*x0"], "x2" in found, "x9" in found) == ((3, 0), False, False)
    assert (found.unexplained, found.mass) == ((1, 0), (14, 0))
    assert [value for value, _ in measurement.influences()] == [9, 10, 1, 0, 1]
    assert len(measurement.largest(99)) == 32


def test_each_bit_of_a_majority_has_the_chance_of_a_tie():
    influences = measured(lambda x: x[:, :5].sum(1).sign(), 40, eval_size=2000).influences()
    assert [value for value, _ in influences] == pytest.approx([6 / 16] * 5 + [0] * 35, abs=0.04)


@pytest.mark.parametrize(("kind", "rest", "influence"), [("roots:3", 1, 4), ("alphabet:-1,0,1", 2 / 3, 8 / 9)])
def test_other_enumerated_domains_have_terms_too(kind, rest, influence):
    measurement = measure_model(lambda x: 2 * x[:, 0] ** 2 + x[:, 1], Task(Domain.from_text(kind, 3), "x0"))
    found = measurement.largest(1)
    assert values(found) == pytest.approx({(0, 0): 2})
    assert found.unexplained.value == pytest.approx(rest)
    assert [value for value, _ in measurement.influences()] == pytest.approx([influence, rest, 0])


def test_what_is_out_of_reach_is_refused():
    gaussian = measure_model(lambda x: x[:, 0], Task(Domain.from_text("gaussian", 3), "x0"), eval_size=50)
    cube, diverged = (measured(lambda x, by=by: x[:, 0] / by, 30, eval_size=50) for by in (1, 0))
    for measurement, cause in ((gaussian, "needs the Boolean cube"), (diverged, "not finite"), (cube, "only 9")):
        with pytest.raises(LimitError, match=cause):
            measurement.largest(3, max_queries=9)
        with pytest.raises(LimitError, match=cause):
            measurement.influences(max_queries=9)
    for n in (0, 2.5, "3", None):
        with pytest.raises(InputError, match="n must be a whole number"):
            cube.largest(n)
