import json

import numpy as np
import pytest
import torch

from gotu_pl.errors import LimitError
from gotu_pl.measure.prediction_report import PredictionReport
from gotu_pl.theory import (
    BooleanCube,
    Region,
    Task,
    expand,
    infinite_width_limit,
    min_degree_interpolator,
    read_predictor,
)
from gotu_pl.theory.table_task import TableTask


def table_of(task):
    points = task.seen.points()
    points = points[torch.randperm(len(points), generator=torch.Generator().manual_seed(0))]
    return TableTask(points, task.labels(points), "t", "")


@pytest.mark.parametrize(
    ("dimension", "target", "seen"),
    [
        (4, "0.1*x0*x1 + x2", "x0 == 1 or x1 == 1"),
        (12, "x0*x1", "x0 == 1 or x1 == 1"),
        (6, "parity", "weight <= 2"),
        (40, "parity(0..2)", "weight <= 1"),
        (70, "x0*x1*x69", "weight(3..69) == 0"),
        (3, "x0*x1 + 2", "weight == 3"),
        (3, "majority", None),
    ],
)
def test_the_rows_of_a_task_have_its_interpolator(dimension, target, seen):
    task = Task(BooleanCube(dimension), target, seen)
    assert min_degree_interpolator(table_of(task)).polynomial == min_degree_interpolator(task).polynomial


def test_fewer_rows_than_bits_give_the_least_norm_linear_fit_with_a_free_constant():
    generator = np.random.default_rng(0)
    points, labels = generator.choice([-1.0, 1.0], (30, 50)), generator.normal(size=30)
    slopes = np.linalg.pinv(points - points.mean(0), 1e-10) @ labels
    g = min_degree_interpolator(TableTask(torch.tensor(points).float(), torch.tensor(labels), "t", ""))
    assert [g.coefficient((index,)) for index in range(50)] == pytest.approx(slopes)
    assert g(torch.tensor(points)).tolist() == pytest.approx(labels)


def test_what_needs_a_target_is_refused_or_null():
    task = Task(BooleanCube(5), "x0*x1", "x0 == 1 or x1 == 1")
    table = table_of(task)
    with pytest.raises(LimitError, match="no target"):
        expand(table)
    found = json.loads(PredictionReport(table, read_predictor("min_degree"), "relu").json())
    assert [found["unseen_loss"], found["full_loss"], found["infinite_width"]["leakage"]] == [None] * 3
    assert all("no target" in found["notes"][name] for name in ("unseen_loss", "full_loss", "leakage"))
    assert found["ideal"] == ["x0*x1 - x0 - x1 + 1"]
    assert found["infinite_width"]["coefficients"] == pytest.approx(infinite_width_limit(task).polynomial.named())


def test_rows_are_a_region_like_the_one_that_they_list():
    task = Task(BooleanCube(9), "x0", "x0 == 1 or x8 == 1")
    rows, ball, cube = table_of(task).seen, Region.ball(task.domain, 2), task.domain.points()
    for found, expected in [(rows, task.seen), (~rows, task.unseen), (ball & rows, ball & task.seen)]:
        assert found.contains(cube).equal(expected.contains(cube))
        assert found.size == expected.size
        assert expected.contains(found.sample(50)).all()
    assert (rows & task.unseen).is_empty()
