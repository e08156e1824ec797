"""The interpolator and the degree masses on unordered letters, against dense matrices that share no code with them."""

import itertools
import math
from functools import reduce

import numpy as np
import pytest
import scipy.linalg
import torch

from gotu_pl.errors import LimitError
from gotu_pl.theory import Alphabet, BooleanCube, Categorical, Region, Task, min_degree_interpolator, read_predictor
from gotu_pl.theory.categorical.kernels import DegreeKernel
from gotu_pl.theory.predictors.kernels import kernel_regression
from gotu_pl.theory.predictors.min_degree import by_definition
from gotu_pl.theory.table_task import TableTask

SHAPES = [(3, 3, 3), (2, 4, 3), (5, 5), (2, 3, 2, 4), (4, 1, 3), (6,)]


def domain_of(counts, **options):
    return Categorical(len(counts), ["ACDEFGHIKLMNPQRSTVWY"[:count] for count in counts], **options)


def every_point(counts):
    return torch.tensor(list(itertools.product(*map(range, counts))), dtype=torch.uint8)


def projectors(counts):
    """For each degree, the orthogonal projection on it, as a matrix on `every_point`."""
    found = [0] * (len(counts) + 1)
    for chosen in itertools.product([False, True], repeat=len(counts)):
        means = [np.full((q, q), 1 / q) for q in counts]
        factors = [np.eye(len(mean)) - mean if inside else mean for mean, inside in zip(means, chosen, strict=True)]
        found[sum(chosen)] = found[sum(chosen)] + reduce(np.kron, factors)
    return found


def dense_interpolator(counts, seen, labels):
    g, free = np.where(seen, labels, 0), np.eye(len(seen))[:, ~seen]
    for projector in reversed(projectors(counts)):
        if free.shape[1] and np.abs(projector @ free).max() > 1e-9:
            g = g - free @ np.linalg.lstsq(projector @ free, projector @ g, rcond=1e-9)[0]
            free = free @ scipy.linalg.null_space(projector @ free, rcond=1e-9)
    return g


def dense_masses(counts, values):
    return [np.square(projector @ values).mean() for projector in projectors(counts)]


def random_table(counts, share, seed=0):
    generator = np.random.default_rng([seed, *counts])
    size = math.prod(counts)
    return generator.permutation(size) < max(1, share * size), generator.normal(size=size)


def table(domain, points, seen, labels):
    return TableTask(points, torch.from_numpy(labels), "t", "", domain=domain, held_out=torch.from_numpy(~seen))


@pytest.mark.parametrize("share", [0, 0.15, 0.45, 0.6, 0.8])
@pytest.mark.parametrize("counts", SHAPES)
def test_a_random_table_has_the_dense_interpolator_and_masses(counts, share):
    (seen, labels), points = random_table(counts, share), every_point(counts)
    task = table(domain_of(counts), points, seen, labels)
    g, expected = min_degree_interpolator(task), dense_interpolator(counts, seen, labels)
    np.testing.assert_allclose(g(points), expected, atol=1e-8)
    np.testing.assert_allclose(g.polynomial(points), expected, atol=1e-8)
    np.testing.assert_allclose(g.mass_by_degree, dense_masses(counts, expected), atol=1e-8)
    np.testing.assert_allclose(np.float64(g.polynomial.mass_by_degree), dense_masses(counts, expected), atol=1e-8)
    np.testing.assert_allclose(task.mass_by_degree(), dense_masses(counts, labels), atol=1e-12)
    assert g.unseen_loss == pytest.approx(np.square(expected - labels)[~seen].mean())


@pytest.mark.parametrize(
    "condition",
    ["weight <= 1", "weight <= 2", "weight(0, 2, 3) <= 1", "x0 == 1 and x2 <= x3", "x0 == 0 or x1 == 2", "weight == 2"],
)
@pytest.mark.parametrize("target", ["(x0 + x1*x3) % 3", "[x0 == 1]*[x1 == 2] - 2*x3*x2 + weight"])
def test_a_formula_has_the_dense_interpolator_and_losses(target, condition):
    counts = (3, 4, 2, 3)
    task, points = Task(domain_of(counts, reference="CAAD"), target, condition), every_point(counts)
    seen, labels = task.seen.contains(points).numpy(), task.labels(points).numpy()
    expected = dense_interpolator(counts, seen, labels)
    for g in (min_degree_interpolator(task), by_definition(task)):
        np.testing.assert_allclose(g(points), expected, atol=1e-8)
        np.testing.assert_allclose(np.float64(g.mass_by_degree), dense_masses(counts, expected), atol=1e-8)
        assert g.unseen_loss == pytest.approx(np.square(expected - labels)[~seen].mean())


@pytest.mark.parametrize("share", [0.3, 0.8])
@pytest.mark.parametrize("rule", ["min_degree", "nearest", "constant", "ntk", "random_features"])
def test_nothing_depends_on_the_names_or_the_order_of_the_letters(rule, share):
    counts = (3, 4, 2, 3)
    domain, (seen, labels), points = domain_of(counts), random_table(counts, share), every_point(counts)
    shuffled = Categorical(4, ["dac", "ecad", "ca", "cda"], reference="aaaa")
    moved = shuffled.to_points(np.char.lower(domain.to_letters(points)))
    assert not moved.equal(points)
    g, h = (read_predictor(rule).predict(table(*each, seen, labels)) for each in [(domain, points), (shuffled, moved)])
    np.testing.assert_allclose(g(points), h(moved), atol=1e-7)
    np.testing.assert_allclose(np.float64(g.mass_by_degree), np.float64(h.mass_by_degree), atol=1e-7)
    effects = {name.lower(): value for name, value in g.polynomial.named().items()}
    assert h.polynomial.named() == pytest.approx(effects, abs=1e-7)


@pytest.mark.parametrize("share", [0.1, 0.4, 0.8])
def test_on_two_letters_it_is_the_cube(share):
    counts = (2,) * 6
    (seen, labels), points = random_table(counts, share), every_point(counts)
    bits = 1 - 2 * points.float()
    ours = min_degree_interpolator(table(Categorical(6, 2), points, seen, labels))
    cubes = min_degree_interpolator(table(BooleanCube(6), bits, seen, labels))
    np.testing.assert_allclose(ours(points), cubes(bits), atol=1e-8)
    np.testing.assert_allclose(ours.mass_by_degree, np.float64(cubes.mass_by_degree), atol=1e-8)
    assert ours.coefficient("x1=0*x4=0") == pytest.approx(float(cubes.coefficient("x1*x4")), abs=1e-8)


def test_a_table_on_an_alphabet_has_the_interpolator_of_its_formula():
    task = Task(Alphabet(3, [-1, 0, 1]), "x0*x1^2 + x2", "x0 + x1 <= 0")
    points = task.domain.points()
    rows = table(task.domain, points, task.seen.contains(points).numpy(), task.labels(points).numpy())
    np.testing.assert_allclose(min_degree_interpolator(rows)(points), by_definition(task)(points), atol=1e-8)


def test_a_ball_in_a_thousand_sites_drops_the_terms_that_are_zero_on_it():
    target = "[x3 == 1]*[x500 == 2]*[x999 == 19] + 2*[x3 == 1]*[x7 == 5] + x8"
    g = min_degree_interpolator(Task(Categorical(1000, 20), target, "weight <= 2"))
    assert g.polynomial == g.polynomial.parse("2*[x3 == 1]*[x7 == 5] + x8", g.polynomial.domain)
    assert g.full_loss == pytest.approx(20**-3)


def test_a_few_unseen_points_among_many_are_filled_in():
    """The one function that is 0 on the seen set has the degree 3, so a target of degree 2 is recovered."""
    task = Task(Categorical(40, 20), "x0*x1 + x2*x30", unseen="(x0, x1, x2) == (1, 2, 3)")
    assert min_degree_interpolator(task).equals_target


def mutants(domain, count, sites, generator):
    points = domain.reference_point.repeat(count, 1)
    for _ in range(sites):
        at = torch.randint(domain.dimension, (count,), generator=generator)
        drawn = torch.rand(count, generator=generator) * torch.tensor(domain.letter_counts)[at]
        points[torch.arange(count), at] = drawn.byte()
    return points.unique(dim=0)


def test_single_mutants_of_a_long_sequence_give_the_additive_model():
    domain, generator = Categorical(300, "ACG"), torch.Generator().manual_seed(0)
    effects = torch.randn(300, 3, dtype=torch.float64, generator=generator)
    points = torch.cat([Region.ball(domain, 1).points(), mutants(domain, 50, 3, generator)]).unique(dim=0)
    labels = effects[torch.arange(300), points.long()].sum(1)
    g = min_degree_interpolator(TableTask(points, labels, "t", "", "weight <= 1", domain=domain))
    assert g.equals_target
    np.testing.assert_allclose(g.mass_by_degree[:3], [effects.mean(1).sum() ** 2, effects.var(1, False).sum(), 0])
    assert g.coefficient("x7=C") == pytest.approx(effects[7, 1] - effects[7].mean())


def test_an_interpolator_with_too_many_effects_still_has_its_values():
    """A cycle of double mutants needs the degree 2, whose tables on 300 sites of 20 letters are past the limit."""
    domain = Categorical(300, 20)
    points = torch.cat([torch.zeros(1, 300), torch.eye(300), torch.eye(300)[:1] + torch.eye(300)[1:2]]).byte()
    labels = torch.randn(len(points), dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    g = min_degree_interpolator(TableTask(points, labels, "t", "", domain=domain))
    np.testing.assert_allclose(g(points), labels, atol=1e-7)
    # The pair's one term is a product of two contrasts, whose double difference is the labels'.
    epistasis = float(labels[-1] - labels[1] - labels[2] + labels[0])
    assert g.mass_by_degree[2:4] == pytest.approx([epistasis**2 / 40**2, 0], rel=1e-5)
    with pytest.raises(LimitError, match="effects"):
        _ = g.polynomial


def test_too_many_rows_are_refused_with_the_limit():
    domain = Categorical(30, 20)
    points = Region(domain).sample(5000, torch.Generator().manual_seed(0))
    with pytest.raises(LimitError, match="4,096 seen points"):
        min_degree_interpolator(TableTask(points, torch.ones(5000).double(), "t", "", domain=domain))


@pytest.mark.parametrize("counts", [(3, 3, 3), (2, 4, 1, 3)])
def test_a_degree_kernel_is_a_sum_of_projections(counts):
    masses, points = [0.5, 2, 0, 1], every_point(counts)
    expected = sum(mass * each / each[0, 0] for mass, each in zip(masses, projectors(counts), strict=False))
    np.testing.assert_allclose(DegreeKernel(domain_of(counts), masses)(points, points), expected, atol=1e-12)


def test_a_degree_kernel_on_many_unequal_sites_follows_its_definition():
    counts = [2 + site % 19 for site in range(40)]
    domain = domain_of(counts)
    points = mutants(domain, 6, 9, torch.Generator().manual_seed(0))
    factors = (np.array(counts) * (points[:, None] == points).numpy() - 1).astype(float)
    triples = sum(factors[..., list(sites)].prod(-1) for sites in itertools.combinations(range(40), 3))
    np.testing.assert_allclose(DegreeKernel(domain, [0, 0, 0, 1])(points, points), triples / triples[0, 0], atol=1e-12)


@pytest.mark.parametrize("on_the_cube", [False, True])
def test_a_ridge_on_the_first_degree_is_ridge_regression_on_centred_indicators(on_the_cube):
    counts = (2,) * 5 if on_the_cube else (4, 4, 4)
    (seen, labels), tokens, q = random_table(counts, 0.5), every_point(counts), counts[0]
    domain, points = (BooleanCube(5), 1 - 2 * tokens.float()) if on_the_cube else (domain_of(counts), tokens)
    features = (np.eye(q)[tokens].reshape(len(tokens), -1) - 1 / q) * (q / (q - 1) / len(counts)) ** 0.5
    normal = features[seen].T @ features[seen] + 0.3 * np.eye(features.shape[1])
    expected = features @ np.linalg.solve(normal, features[seen].T @ labels[seen])
    g = kernel_regression(table(domain, points, seen, labels), DegreeKernel(domain, [0, 1]), ridge=0.3)
    np.testing.assert_allclose(g(points), expected, atol=1e-10)


def test_the_shipped_kernels_and_a_users_read_the_letters_one_hot():
    counts = (3, 4, 2)
    (seen, labels), points = random_table(counts, 0.5), every_point(counts)
    one_hot = np.concatenate([np.eye(q)[points[:, site]] for site, q in enumerate(counts)], 1)
    cosines = ((1 + one_hot @ one_hot.T) / 4).clip(max=1)
    arc_cosine = (np.sin(np.arccos(cosines)) + (np.pi - np.arccos(cosines)) * cosines) / np.pi
    task = table(domain_of(counts), points, seen, labels)
    for rule, gram in [("random_features", arc_cosine), (lambda x, y: (x @ y.T).exp(), np.exp(one_hot @ one_hot.T))]:
        expected = gram[:, seen] @ np.linalg.solve(gram[seen][:, seen], labels[seen])
        np.testing.assert_allclose(read_predictor(rule).predict(task)(points), expected, atol=1e-7)
