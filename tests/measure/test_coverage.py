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

from gotu_pl.measure.evaluation import evaluate
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.theory import BooleanCube, Task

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
            for term in [(), (0, 1), (2,), (2, 3, 4)]:
                yield "coefficients", found.coefficient(tuple(bits[at] for at in term)), spectrum[term]
            yield "leakage", found.leakage.estimate, ((m - g) * (f - g)).sum() / ((f - g) ** 2).sum()
            yield "distance", found.distance_to_interpolator, ((m - g) ** 2).mean()
            if place < max(2, dimension // 100):
                yield from zip(itertools.repeat("mass_by_degree"), found.mass_by_degree, masses, strict=False)
            if place < 2 and count * dimension < 600:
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


@pytest.mark.parametrize("model", [even, skewed])
@pytest.mark.parametrize(("dimension", "seeds"), [(30, 100), (100, 25), (1000, 4)])
def test_every_kind_of_interval_covers(model, dimension, seeds):
    held = coverage(on_a_pattern(model, dimension, range(seeds), most=100))
    assert len(held) == 7
    for kind, each in held.items():
        assert 0.92 <= sum(each) / len(each) <= 0.995, kind
