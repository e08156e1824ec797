import math

import pytest
import torch

from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.theory import BooleanCube, Task


@pytest.mark.parametrize("seen", ["x0 == 1 or x1 == 1", lambda x: (x[:, 0] == 1) | (x[:, 1] == 1)])
def test_estimates_are_unbiased_and_their_standard_errors_are_their_spread(seen):
    task = Task(BooleanCube(30), "x0", seen)
    truth = {"seen": 1 / 3, "unseen": -1, "full": 0}
    sets = (EvaluationSet(task, 200, seed) for seed in range(300))
    estimates = [points.means(points.points[:, 0] + points.points[:, 5]) for points in sets]
    for region, value in truth.items():
        scores = torch.tensor([(each[region].value - value) / each[region].error for each in estimates])
        assert abs(scores.mean()) < 0.25
        assert scores.std() == pytest.approx(1, abs=0.15)


def test_an_unseen_set_of_tiny_mass_is_measured_and_weighted_by_it():
    points = EvaluationSet(Task(BooleanCube(100), "x0", unseen="weight(0..69) == 70"), 50)
    means = points.means(~points.seen * 2.0**70)
    assert [means[region].value for region in ("seen", "unseen", "full")] == [0, 2.0**70, 1]


def test_an_unseen_set_that_is_empty_or_cannot_be_found_says_why():
    for dimension, seen, why in [
        (3, None, "Every point"),
        (40, None, "Every point"),
        (40, lambda x: x.sum(1) < 40, "cannot"),
    ]:
        points = EvaluationSet(Task(BooleanCube(dimension), "x0", seen), 50)
        means = points.means(points.labels)
        assert why in points.why_no_unseen
        assert math.isnan(means["unseen"].value)
        assert means["full"] == means["seen"]
