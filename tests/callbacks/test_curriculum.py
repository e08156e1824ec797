import math
from functools import partial

import pytest
import torch

from gotu_pl import (
    MLP,
    DegreeCurriculum,
    HammingBallDataModule,
    InputError,
    SeenDomainDataModule,
    StallWarning,
    StopAtLoss,
)
from gotu_pl.callbacks import stall


def network(lr=3e-3):
    torch.manual_seed(0)
    return MLP([64, 64], optimizer=partial(torch.optim.Adam, lr=lr))


def parity(**options):
    return SeenDomainDataModule(6, "parity", batch_size=16, seed=0, **options)


def ball(dimension, radius):
    return sum(math.comb(dimension, weight) for weight in range(radius + 1))


def plan(data, **options):
    curriculum = DegreeCurriculum(**options)
    curriculum.prepare(data)
    return [(stage.radius, stage.samples) for stage in curriculum.plan]


def losses_by_stage(trainer):
    stages = {}
    for row in trainer.logger.rows.values():
        if "loss/train" in row:
            stages.setdefault(row["stage"], []).append(row["loss/train"])
    return list(stages.values())


def test_algorithm_1_trains_on_each_ball_until_the_loss_is_at_the_threshold(train):
    model, heaviest = network(), {}
    data = parity()
    model.build(data.task.domain).network.register_forward_pre_hook(
        lambda net, x: (
            heaviest.setdefault(data.stage.radius, []).extend((x[0] < 0).sum(1).tolist()) if net.training else None
        )
    )
    trainer = train(model, data, DegreeCurriculum(threshold=0.05, final_threshold=0.01), max_epochs=2000)
    stages = losses_by_stage(trainer)
    assert model.history.status == "converged"
    assert [
        [each[key] for key in ("radius", "samples", "epochs", "converged", "loss")] for each in model.history.stages
    ] == [[r, ball(6, r), len(losses), True, losses[-1]] for r, losses in enumerate(stages, 1)]
    for radius, (losses, threshold) in enumerate(zip(stages, [0.05] * 5 + [0.01], strict=True), 1):
        assert losses[-1] <= threshold < min(losses[:-1], default=1)
        assert (max(heaviest[radius]), len(heaviest[radius])) == (radius, len(losses) * ball(6, radius))
    assert model.measurement().scores["accuracy"]["full"].value == 1


def test_leaps_and_radii_end_with_the_whole_seen_set():
    assert plan(parity(), leap=4) == [(4, ball(6, 4)), (6, 64)]
    assert plan(parity(), leap=9) == plan(parity(), radii=[]) == plan(parity(), radii=[6]) == [(6, 64)]
    assert plan(parity(), radii=[0, 2]) == [(0, 1), (2, ball(6, 2)), (6, 64)]
    assert plan(parity(), stages=["weight(0..3) <= 0", "weight(0..3) <= 1"]) == [(None, 4), (None, 20), (None, 64)]


@pytest.mark.parametrize("access", ["random", "query"])
def test_stages_that_are_empty_or_add_nothing_are_skipped(access):
    assert plan(parity(seen="weight == 2 or weight == 4"), access=access) == [(2, 15), (4, 30)]
    assert plan(HammingBallDataModule(100, "x0", radius=2), access=access) == [(1, 101), (2, 5051)]
    assert plan(parity(seen="x0 == 1"), stages=["x0 == -1", "1 == 1"], access=access) == [(None, 32)]


def test_random_access_filters_the_sample_and_query_access_draws_from_each_ball():
    data = SeenDomainDataModule(30, "parity", train_size=400, seed=0)
    weights = (data.sample[0] < 0).sum(1).tolist()
    assert plan(data) == [(r, sum(weight <= r for weight in weights)) for r in sorted(set(weights))]
    assert plan(data, access="query") == [(1, 31), *((radius, 400) for radius in range(2, 31))]
    curriculum = DegreeCurriculum(access="query")
    curriculum.prepare(data)
    data.stage = curriculum.plan[2]
    points = torch.cat([points for points, _ in data.train_dataloader()])
    assert (len(points), (points < 0).sum(1).max()) == (400, 3)


def test_the_final_threshold_belongs_to_the_last_stage_that_runs(train):
    data = HammingBallDataModule(6, "majority(0..2) + x5", radius=2, seed=0)
    stages = losses_by_stage(
        train(network(), data, DegreeCurriculum(threshold=0.5, final_threshold=0.01), max_epochs=500)
    )
    assert len(stages) == 2
    assert stages[1][-1] <= 0.01 < stages[1][-2]


def test_stop_at_loss_waits_for_the_last_stage(train):
    model = network()
    stages = losses_by_stage(
        train(model, parity(), StopAtLoss(0.5), DegreeCurriculum(3, threshold=0.02), max_epochs=2000)
    )
    assert [stages[0][-1] <= 0.02, 0.02 < stages[1][-1] <= 0.5, model.history.status] == [True, True, "converged"]


def test_a_subclass_sets_the_rule(train):
    class ByTheClock(DegreeCurriculum):
        def should_advance(self, stage, loss, epochs):
            return epochs == stage.radius

    trainer = train(network(), parity(), ByTheClock(leap=2), max_epochs=100)
    assert list(map(len, losses_by_stage(trainer))) == [2, 4, 6]


def test_a_stage_budget_moves_on_and_does_not_count_as_converged(train):
    model = network()
    train(model, parity(), DegreeCurriculum(leap=3, threshold=1e-9, max_epochs_per_stage=2), max_epochs=100)
    assert [(stage["epochs"], stage["converged"]) for stage in model.history.stages] == [(2, False), (2, False)]
    assert model.history.status == "out_of_budget"
    assert "stage 1 of 2 (radius 3) and 1 more" in model.history.notes["stages"]


def test_an_epoch_that_max_steps_cuts_short_decides_nothing(train):
    model = network()
    train(model, parity(), DegreeCurriculum(leap=6, threshold=100), max_steps=2)
    assert (model.history.status, model.history.stages[0]["converged"]) == (None, False)


def test_a_stalled_stage_says_so_once(train, monkeypatch):
    monkeypatch.setattr(stall, "_STEPS", 10)
    with pytest.warns(StallWarning, match=r"stage 1 of 6 \(radius 1\).*Try a higher threshold") as caught:
        train(network(lr=0.0), parity(), DegreeCurriculum(), max_epochs=80)
    assert sum(warning.category is StallWarning for warning in caught) == 1


def test_nan_is_not_below_the_threshold(train):
    model = MLP([8], optimizer=partial(torch.optim.SGD, lr=1e20))
    trainer = train(model, parity(), DegreeCurriculum(), max_epochs=50, min_epochs=40)
    assert (model.history.status, len(model.history.stages)) == ("diverged", 1)
    assert trainer.current_epoch < 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"leap": 1, "radii": [2]}, "only one of"),
        ({"leap": 0}, "leap"),
        ({"radii": [3, 3]}, "must increase"),
        ({"radii": [7]}, "beyond the dimension"),
        ({"threshold": 0}, "threshold"),
        ({"stages": ["x0 == 1", "x1 == 1"]}, "must be nested"),
        ({"stages": ["x6 == 1"]}, "beyond the dimension"),
    ],
)
def test_bad_curricula_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        plan(parity(), **options)
