"""A curriculum's window and cool-down, and what its stages record."""

import math
from functools import partial
from itertools import groupby

import pytest
import torch
from lightning import Callback
from lightning.pytorch.callbacks import ModelCheckpoint

from gotu_pl import MLP, DegreeCurriculum, RandomFeatures, SeenDomainDataModule, StopAtLoss
from gotu_pl.theory import BooleanCube

CUBE = BooleanCube(6).points()
WEIGHTS = (CUBE < 0).sum(1)
NAMES = ("weight/0", "loss/full")


class Steps(Callback):
    """For each batch: its stage, the step that it belongs to, its rate, and its samples' losses."""

    def __init__(self):
        self.batches, self.outputs, self.validations = [], {}, 0

    def on_train_batch_start(self, trainer, model, batch, batch_idx):
        losses, rate = (model(batch[0]) - batch[1]).square().tolist(), trainer.optimizers[0].param_groups[0]["lr"]
        self.batches.append((trainer.datamodule.stage.number, trainer.global_step, rate, losses))

    def on_train_epoch_end(self, trainer, model):
        self.outputs[trainer.global_step] = model(CUBE).detach()

    def on_validation_end(self, trainer, model):
        self.validations += not trainer.sanity_checking


def made(**options):
    torch.manual_seed(0)
    return MLP([64], optimizer=partial(torch.optim.Adam, lr=0.02), **options)


def silenced(network):
    for parameter in network.parameters():
        parameter.zero_()


def data():
    return SeenDomainDataModule(6, "parity + x0", batch_size=5, seed=0)


@pytest.mark.parametrize("accumulated", [1, 2])
def test_a_stage_ends_at_the_first_step_whose_window_is_at_the_threshold(train, accumulated):
    curriculum, steps = DegreeCurriculum(2, threshold=0.5, window=7), Steps()
    trainer = train(made(), data(), curriculum, steps, max_epochs=300, accumulate_grad_batches=accumulated)
    records, cut = curriculum.history.stages, 0
    for record, (_, batches) in zip(records, groupby(steps.batches, lambda each: each[0]), strict=True):
        by_step = [[x for each in same for x in each[3]] for _, same in groupby(batches, lambda each: each[1])]
        windows = [[x for step in by_step[end - 7 : end] for x in step] for end in range(7, len(by_step) + 1)]
        *earlier, last = (math.fsum(window) / len(window) for window in windows)
        assert last <= 0.5 < min(earlier, default=1)
        assert (record["steps"], record["loss"]) == (len(by_step), pytest.approx(last, rel=1e-5))
        cut += sum(map(len, by_step)) % record["samples"] > 0
    assert (curriculum.history.status, len(records), cut > 0) == ("converged", 3, True)
    assert steps.validations == trainer.current_epoch == sum(record["epochs"] for record in records)


def test_an_epoch_that_a_window_ends_steps_the_scheduler_once(train):
    model = made(lr_scheduler=partial(torch.optim.lr_scheduler.ExponentialLR, gamma=0.9))
    trainer = train(model, data(), DegreeCurriculum(1, threshold=99, window=2), max_epochs=99)
    assert trainer.lr_scheduler_configs[0].scheduler.last_epoch == trainer.current_epoch == 6


@pytest.mark.parametrize("window", [None, 3])
def test_the_rate_falls_to_zero_in_a_straight_line_in_place_of_the_scheduler(train, window):
    model, steps = made(lr_scheduler=partial(torch.optim.lr_scheduler.ExponentialLR, gamma=0.5)), Steps()
    curriculum = DegreeCurriculum(3, threshold=1e-9, max_epochs_per_stage=1, window=window, cooldown=30)
    trainer = train(model, data(), curriculum, steps, StopAtLoss(99), max_epochs=99)
    before = sum(record["steps"] for record in curriculum.history.stages)
    assert (trainer.global_step, model.history.status) == (before + 30, "converged")
    assert [each[2] for each in steps.batches[before:]] == pytest.approx([0.005 * k / 30 for k in range(30, 0, -1)])


def test_a_budget_that_ends_within_the_cool_down_is_not_convergence(train):
    curriculum = DegreeCurriculum(6, threshold=99, window=2, cooldown=30)
    train(made(), data(), curriculum, max_steps=20, max_epochs=99)
    assert (curriculum.history.status, curriculum.history.notes["stages"][:24]) == (None, "Training ended 12 steps ")


@pytest.mark.parametrize("more", [{}, {"access": "query", "shell_share": 0.5, "patience": 20}])
@pytest.mark.slow_except("more1")
def test_lightnings_own_checkpoints_resume_both_exactly(train, more):
    def fit(**options):
        curriculum = DegreeCurriculum(2, threshold=0.3 if more else 0.9, window=9, cooldown=30, **more)
        saver = ModelCheckpoint("saved", "{epoch}", save_top_k=-1)
        trainer = train(model := made(), data(), curriculum, saver, enable_checkpointing=True, max_epochs=99, **options)
        return trainer.current_epoch, trainer.global_step, model(CUBE).tolist()

    whole = fit()
    assert [fit(ckpt_path=f"saved/epoch={epoch}.ckpt") for epoch in range(whole[0] - 1)] == [whole] * (whole[0] - 1)


def test_a_solver_and_a_monitor_go_by_epochs(train):
    solver = RandomFeatures(256, solver="min_norm")
    train(solver, data(), DegreeCurriculum(2, window=20, cooldown=50), max_epochs=99)
    monitored = DegreeCurriculum(2, threshold=99, window=200, monitor="loss/train")
    assert train(made(), data(), monitored, max_epochs=99).current_epoch == 3
    assert (solver.history.status, solver.trainer.current_epoch) == ("converged", 3)


def test_each_stage_records_the_next_shell_and_the_top_coefficient_as_it_ends(train):
    curriculum, steps, done = DegreeCurriculum(2, max_epochs_per_stage=2), Steps(), 0
    rows = train(made(), data(), curriculum, steps, max_epochs=99).logger.rows
    for record in curriculum.history.stages:
        outputs = steps.outputs[done := done + record["steps"]]
        errors = (outputs - CUBE.prod(1) - CUBE[:, 0]).square()
        by_weight = [errors[weight == WEIGHTS].mean().item() for weight in range(7)]
        assert [rows[done][f"weight/{weight}"] for weight in range(7)] == pytest.approx(by_weight, rel=1e-5)
        assert record["next_shell_loss"] == rows[done].get(f"weight/{record['radius'] + 1}")
        assert record["top_coefficient"] == pytest.approx((outputs * CUBE.prod(1)).mean().item(), abs=1e-6)
    assert sum(record["seconds"] for record in curriculum.history.stages) == pytest.approx(curriculum.history.seconds)


@pytest.mark.parametrize(("options", "accumulated"), [({"window": 2}, 1), ({"cooldown": 3}, 2)])
def test_the_trainers_minimum_is_reached_by_whole_epochs(train, options, accumulated):
    curriculum = DegreeCurriculum(6, threshold=99, **options)
    trainer = train(made(), data(), curriculum, min_steps=30, max_epochs=99, accumulate_grad_batches=accumulated)
    epochs = math.ceil(30 / math.ceil(13 / accumulated))
    assert (curriculum.history.status, trainer.global_step, trainer.current_epoch) == ("converged", 30, epochs)


def test_a_stage_whose_budget_ends_before_its_window_is_full_is_judged_by_its_epoch(train):
    train(made(), data(), curriculum := DegreeCurriculum(3, threshold=99, window=50, max_epochs_per_stage=1))
    assert (curriculum.history.status, curriculum.history.notes) == ("converged", {})


def test_a_subclass_may_use_the_names_of_the_options_for_itself(train, counted):
    class Own(DegreeCurriculum):
        def __init__(self):
            super().__init__(3, threshold=0.5)
            self.window, self.cooldown, self.monitor, self.history = 3, 5, "mine", []

        def should_advance(self, stage, loss, epochs):
            self.history.append(loss)
            return super().should_advance(stage, loss, epochs)

    trainer = train(model := made(), data(), own := Own(), max_epochs=200)
    train(made(), data(), plain := DegreeCurriculum(3, threshold=0.5), max_epochs=200)
    assert (counted(model.history.stages), len(own.history)) == (counted(plain.history.stages), trainer.current_epoch)


def test_measure_every_leaves_out_stage_ends_and_changes_no_weight(train):
    def fit(every):
        curriculum = DegreeCurriculum(1, max_epochs_per_stage=1, measure_every=every)
        rows = train(model := made(), data(), curriculum, max_epochs=99, check_val_every_n_epoch=99).logger.rows
        records = [record["radius"] for record in curriculum.history.stages if record["top_coefficient"] is not None]
        logged = [[row["radius"] for step, row in rows.items() if step and name in row] for name in NAMES]
        return [records, *logged], model(CUBE).tolist()

    (radii, outputs), (all_radii, same_outputs) = fit(4), fit(1)
    assert (radii, all_radii) == ([[4, 6]] * 3, [[1, 2, 3, 4, 5, 6]] * 3)
    assert outputs == same_outputs


@pytest.mark.parametrize("window", [None, 3])
def test_patience_ends_a_stage_as_its_threshold_reaches_the_loss_but_not_the_last(train, window):
    model = MLP([4], optimizer=partial(torch.optim.SGD, lr=0), initializer=silenced)
    curriculum = DegreeCurriculum(2, threshold=0.3, window=window, patience=10)
    train(model, SeenDomainDataModule(6, "parity", batch_size=5, seed=0), curriculum, max_steps=200, max_epochs=99)
    # The loss is always 1, which 0.3 (1 + t / 10) passes at t = 24. The first balls have epochs of 5 and 12 steps.
    *earlier, last = curriculum.history.stages
    assert [record["steps"] for record in earlier] == ([24, 24] if window else [25, 24])
    assert (last["converged"], model.history.status) == (False, None)
