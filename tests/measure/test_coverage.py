"""How often value ± 1.96 standard errors holds the truth, which is worked out here without the package.

Drawing points costs more than measuring on them, so each evaluation set serves many models, each on bits of its own.
"""

import itertools
import math
from collections import defaultdict
from functools import cache

import pytest
import torch
from scipy.stats import hypergeom

from gotu_pl import measure_model
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.measurement import evaluate
from gotu_pl.runs.terminal import print_measured, terminal
from gotu_pl.theory import Alphabet, BooleanCube, RootsOfUnity, Task

# A model reads x0, x1 and six more bits.
PATTERNS = torch.tensor(list(itertools.product([1, -1], repeat=8)), dtype=torch.float64)
RADII = {30: 14, 100: 30, 1000: 60}


def even(z):
    return 0.4 * z[:, 0] * z[:, 1] + 0.6 * (z[:, 0] + z[:, 1] - 1) + z[:, 2:].sum(1) / 3 + 0.3 * z[:, 2] * z[:, 3]


def skewed(z):
    """Nearly right, but far too low at one point in 64."""
    return z[:, 0] * z[:, 1] - 9 * (z[:, 2:] == -1).all(1) + 0.1 * z[:, 2]


def blocks(dimension, most):
    return [[0, 1, *range(start, start + 6)] for start in range(2, dimension - 5, 6)][:most]


@cache
def chances(dimension):
    """Of each pattern, at each weight: shape (d + 1, 256)."""
    negatives = (PATTERNS < 0).sum(1).tolist()
    table = hypergeom.pmf(range(9), dimension, 8, [[weight] for weight in range(dimension + 1)])
    return (torch.tensor(table) / torch.tensor([math.comb(8, k) for k in range(9)]))[:, negatives]


def on_a_pattern(model, dimension, seeds, size=1024, most=25):
    """(kind, estimate, truth) for the target x0*x1, unseen where both are -1."""
    m, f, g = model(PATTERNS), PATTERNS[:, :2].prod(1), PATTERNS[:, :2].sum(1) - 1
    regions = {"seen": f == g, "unseen": f != g, "full": f == f}
    scores = {"loss": (m - f) ** 2, "accuracy": (m * f > 0).double()}
    terms = [term for degree in range(9) for term in itertools.combinations(range(8), degree)]
    spectrum = {term: (m * PATTERNS[:, term].prod(1)).mean() for term in terms}
    masses = [sum(spectrum[term] ** 2 for term in terms if len(term) == k) for k in range(9)] + [0] * dimension
    task = Task(BooleanCube(dimension), "x0*x1", "x0 == 1 or x1 == 1")
    for count, seed in enumerate(seeds):
        points = EvaluationSet(task, size, seed)
        for place, bits in enumerate(blocks(dimension, most)):
            found = evaluate(lambda x, bits=bits: model(x[:, bits].double()), points)
            for (name, values), (region, chosen) in itertools.product(scores.items(), regions.items()):
                yield name, found.scores[name][region], values[chosen].mean()
            for term in [(0, 1), (2, 3, 4)]:
                yield "coefficients", found.coefficient(tuple(bits[at] for at in term)), spectrum[term]
            yield "leakage", found.leakage.estimate, ((m - g) * (f - g)).sum() / ((f - g) ** 2).sum()
            yield "distance", found.distance_to_interpolator, ((m - g) ** 2).mean()
            if place < max(1, dimension // 40):
                yield from zip(itertools.repeat("mass_by_degree"), found.mass_by_degree, masses, strict=False)
            if place == 0 and count * dimension < 400:
                truths = chances(dimension) @ scores["loss"]
                yield from zip(
                    itertools.repeat("loss_by_weight"), found.loss_by_weight()[1:-1], truths[1:-1], strict=False
                )


def on_a_ball(model, dimension, seeds, size=1024, most=25):
    """The same for a parity on a Hamming ball. The model leaks by its bits, and more at larger weights."""
    radius, weights = RADII[dimension], range(dimension + 1)
    f = torch.tensor([(-1.0) ** w for w in weights], dtype=torch.float64)
    g = f.new_tensor([float(sum((-2) ** i * math.comb(w, i) for i in range(radius + 1))) for w in weights])
    root = f.new_tensor([math.comb(dimension, w) / 2**dimension for w in weights]).sqrt()
    spans, by_weight = (root * (f - g)) ** 2, torch.arange(dimension + 1, dtype=torch.float64) / dimension
    shares = by_weight[:, None] + model(PATTERNS)
    leakage = (chances(dimension) * shares).sum(1) @ spans / spans.sum()
    distance = (chances(dimension) * shares**2).sum(1) @ spans
    task = Task(BooleanCube(dimension), "parity", f"weight <= {radius}")

    def leaking(x, bits):
        w = (dimension - x.sum(1).long()) // 2
        return g[w] + (by_weight[w] + model(x[:, bits].double())) * (f - g)[w]

    for seed in seeds:
        points = EvaluationSet(task, size, seed)
        for bits in blocks(dimension, most):
            found = evaluate(lambda x, bits=bits: leaking(x, bits), points)
            yield "leakage on a ball", found.leakage and found.leakage.estimate, leakage
            yield "distance on a ball", found.distance_to_interpolator, distance


def coverage(cases):
    """For each kind, whether each interval holds its truth."""
    held = defaultdict(list)
    for kind, estimate, truth in cases:
        if estimate is not None and not math.isnan(estimate.value):
            held[kind].append(bool(abs(estimate.value - truth) <= 1.96 * estimate.error))
    return held


def assert_cover(cases, kinds):
    held = coverage(cases)
    assert len(held) == kinds
    for kind, each in held.items():
        assert len(each) >= 50, kind
        assert 0.92 <= sum(each) / len(each) <= 0.995, kind


@pytest.mark.parametrize("model", [even, skewed])
@pytest.mark.parametrize(("dimension", "seeds"), [(30, 60), (100, 25), (1000, 2)])
@pytest.mark.slow_except("30-60-skewed")
def test_every_kind_of_interval_covers(model, dimension, seeds):
    assert_cover(on_a_pattern(model, dimension, range(seeds), most=12 if dimension == 100 else 125), 7)


@pytest.mark.parametrize(("dimension", "seeds"), [(30, 60), (100, 15), (1000, 1)])
@pytest.mark.slow_except("100-15")
def test_leakage_and_distance_cover_on_a_ball_whose_span_uniform_draws_miss(dimension, seeds):
    assert_cover(on_a_ball(skewed, dimension, range(seeds), most=166), 2)


def test_only_an_exact_value_has_no_error():
    found = measure_model(lambda x: x[:, 0] * x[:, 1], Task(BooleanCube(30), "x0*x1", "x0 == 1"), eval_size=1000)
    summary = found.summary()
    errors = summary["standard_errors"]
    assert (summary["loss"]["full"], summary["accuracy"]["full"], summary["leakage"]) == (0, 1, 1)
    assert summary["loss_by_weight"] == [0] * 31
    assert [weight for weight, error in enumerate(errors["loss_by_weight"]) if not error] == [0, 30]
    # The rule of three: what n draws never showed has a chance of at most 3/n.
    assert 3 / 1000 < 1.96 * errors["accuracy"]["seen"] < 3.5 / 1000
    assert errors["loss"]["seen"] == pytest.approx(4 * errors["accuracy"]["seen"])
    assert 0 not in [*errors["coefficients"].values(), *errors["mass_by_degree"]]
    assert min(errors["leakage"], errors["distance_to_interpolator"]) > 0


@pytest.mark.parametrize("domain", [Alphabet(20, (-1, 0, 1)), RootsOfUnity(20, 3)], ids=str)
def test_with_more_letters_the_last_weight_is_a_sample_too(domain):
    losses = measure_model(lambda x: x[:, 0] + 3, Task(domain, "x0"), eval_size=100).loss_by_weight()
    assert [loss.value for loss in losses] == pytest.approx([9] * 21)
    assert [loss.error > 0 for loss in losses] == [False] + [True] * 20


def test_a_gap_that_no_sample_resolves_gives_nulls_with_the_reason(capsys):
    # f − g is 2^20 at one unseen point in 2^20, and 0 at the others.
    task = Task(BooleanCube(60), "parity(0..19)", "weight(0..19) <= 19 and weight(20..21) <= 1")
    summary = measure_model(task.labels, task, eval_size=100).summary()
    for name in ("leakage", "distance_to_interpolator"):
        assert summary[name] is None
        assert "Too few draws" in summary["notes"][name]
    assert summary["fitted"] is True
    print_measured(terminal(), summary)
    assert "No leakage: Too few draws" in capsys.readouterr().out


def test_the_interval_of_the_unseen_loss_reaches_a_tail_that_uniform_draws_miss(capsys):
    g = [sum((-2) ** i * math.comb(w, i) for i in range(31)) for w in range(101)]
    truth = sum(math.comb(100, w) * (g[w] - (-1) ** w) ** 2 for w in range(101)) / 2**100
    table, task = (
        torch.tensor(list(map(float, g)), dtype=torch.float64),
        Task(BooleanCube(100), "parity", "weight <= 30"),
    )
    summary = measure_model(lambda x: table[(x < 0).sum(1)], task, eval_size=500).summary()
    assert (
        summary["loss"]["full"]
        < truth / 2
        < truth
        < summary["loss"]["full"] + 1.96 * summary["standard_errors"]["loss"]["full"]
    )
    print_measured(terminal(), summary)
    assert "Uniform draws miss part of the unseen loss" in capsys.readouterr().out
