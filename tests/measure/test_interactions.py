"""The map of interactions, against planted ones and a loop over the double mutants."""

import itertools

import numpy as np
import pytest
import torch

from gotu_pl.errors import LimitError
from gotu_pl.measure.explain.interactions import interactions
from gotu_pl.theory import BooleanCube, Categorical, Gaussian


def test_on_the_cube_it_is_four_times_the_pairs_coefficient_with_the_other_bits_at_one():
    def model(x):
        return 5 * x[:, 0] + 0.5 * x[:, 1] * x[:, 3] - x[:, 0] * x[:, 2] * x[:, 3]

    sites, strengths = interactions(model, BooleanCube(4))
    assert sites == [0, 1, 2, 3]
    assert strengths.tolist() == [[0, 0, 4, 4], [0, 0, 0, 2], [4, 0, 0, 4], [4, 2, 4, 0]]


@pytest.mark.parametrize("letters", [["ACG", "T", "AC", "ACGT"], ["GCA", "T", "CA", "TGAC"]])
def test_on_letters_in_any_order_it_is_the_root_mean_square_over_double_mutants(letters):
    domain, random = Categorical(4, letters, reference="CTAG"), np.random.default_rng(0)
    values = {"".join(each): random.normal() for each in itertools.product("ACG", "T", "AC", "ACGT")}

    def at(changes):
        return values["".join(changes.get(site, letter) for site, letter in enumerate("CTAG"))]

    def model(points):
        return torch.tensor([values["".join(row)] for row in domain.to_letters(points)], dtype=torch.float64)

    sites, strengths = interactions(model, domain)
    assert sites == [0, 2, 3]  # a site with one letter has no mutation
    for i, j in itertools.permutations(sites, 2):
        pairs = itertools.product(*(set(letters[site]) - {"CTAG"[site]} for site in (i, j)))
        epistasis = [at({i: a, j: b}) - at({i: a}) - at({j: b}) + at({}) for a, b in pairs]
        assert strengths[sites.index(i), sites.index(j)] == pytest.approx(np.sqrt(np.mean(np.square(epistasis))))


def test_of_a_thousand_sites_those_that_matter_most_are_mapped_with_few_queries():
    asked = []

    def model(points):
        asked.append(len(points))
        mutated = (points[:, [7, 500, 999]] != 0).double()
        return mutated.sum(1) + 3 * mutated[:, 1] * mutated[:, 2]

    sites, strengths = interactions(model, Categorical(1000, 20))
    assert {7, 500, 999} <= set(sites)
    assert strengths[sites.index(500), sites.index(999)] == 3
    assert strengths.count_nonzero() == 2
    assert sum(asked) < 100_000


@pytest.mark.parametrize(("domain", "message"), [(Gaussian(3), "Mutations are counted"), (BooleanCube(1), "two sites")])
def test_a_domain_without_double_mutants_is_refused(domain, message):
    with pytest.raises(LimitError, match=message):
        interactions(lambda x: x[:, 0], domain)
