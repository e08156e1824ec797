import math
from collections import Counter

import numpy
import pytest
import torch
from torch import nn

from gotu_pl import MLP, DegreeCurriculum, GotuModule, InputError, LengthDataModule, Recurrent, measure_model
from gotu_pl.theory import Alphabet, BooleanCube, Task

SMALL = {"train_size": 10, "batch_size": 4, "eval_size": 32, "seed": 0}


def batches(data):
    return list(data.train_dataloader())


@pytest.mark.parametrize("written", ["2..4, 7", [7, "2..4", 3], " 2 .. 4,7", numpy.array([2, 3, 4, 7])])
def test_lengths_are_read_as_people_write_them(written):
    assert LengthDataModule("parity", written, range(8, 10)).tasks.keys() == {2, 3, 4, 7, 8, 9}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"train_lengths": "1-40"}, "'1-40' is not a length"),
        ({"train_lengths": "9..2"}, "Write 2..9"),
        ({"train_lengths": "0..2"}, "shortest length is 1"),
        ({"train_lengths": []}, "empty"),
        ({"test_lengths": "1..99999999999"}, "past the limit of 1000"),
        ({"test_lengths": 700, "alphabet": [-1, 0, 1]}, "At length 700: .* limit of 630 for 3 letters"),
        ({"train_lengths": "1..1000"}, "the limit for these lengths is 536"),
        ({"auxiliary": ["x3"]}, "At length 2: auxiliary: x3 is beyond"),
        ({"seen": "weight == 3"}, "At length 2: The seen set is empty"),
    ],
)
def test_bad_lengths_are_refused_with_the_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        LengthDataModule(**{"target": "parity", "train_lengths": "2..4", **arguments})


def test_an_epoch_mixes_whole_batches_of_each_length_from_its_seen_set():
    data = LengthDataModule("x0*last", "2..6", 9, seen="weight <= length / 2", **SMALL)
    epoch, sizes = batches(data), Counter()
    for points, labels in epoch:
        sizes[points.shape[1]] += len(points)
        assert torch.equal(labels, points[:, 0] * points[:, -1])
        assert (points.sum(1) >= 0).all()
    assert sizes == dict.fromkeys(range(2, 7), 10)
    assert [data.samples_in_batch(index) for index in range(15)] == [len(points) for points, _ in epoch]
    assert len(epoch) == len(data.train_dataloader()) == 15
    assert (lengths := [points.shape[1] for points, _ in epoch]) != sorted(lengths)


def test_running_labels_each_prefix_that_may_be_seen():
    settings = {**SMALL, "train_size": 40, "running": True, "auxiliary": ["weight"]}
    data = LengthDataModule("x1*last", [3, 6], [4, 9], unseen="weight == 2", **settings)
    for points, labels in batches(data):
        for row, found in zip(points.tolist(), labels.tolist(), strict=True):
            # Length 1 has no x1, and 4 is a test length.
            hidden = [n in (1, 4) or row[:n].count(-1) == 2 for n in range(1, len(row) + 1)]
            expected = [
                [math.nan] * 2 if h else [row[: n + 1].count(-1), row[1] * row[n]] for n, h in enumerate(hidden)
            ]
            numpy.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(("running", "tested", "dimension"), [(False, [3, 8], 8), (True, [3, 8], 8), (True, 8, 3)])
@pytest.mark.slow_except("True-tested1-8")
def test_no_test_length_reaches_the_training_loss(train, running, tested, dimension):
    """Other labels at the test lengths leave each weight as it was, and no step has a gradient at such a length."""

    def weights(sign):
        torch.manual_seed(0)
        model, widths = Recurrent("gru", 4, symmetry={"group": "cyclic", "samples": 2}), set()
        model.register_forward_pre_hook(lambda _, given: widths.add(given[0].shape[1]) if model.training else None)

        def target(x):
            return x.prod(1) * (sign if x.shape[1] in (3, 8) else 1)

        data = LengthDataModule(target, [2, 4, 5], tested, running=running, dimension=dimension, resample=True, **SMALL)
        train(model, data, DegreeCurriculum(leap=2, max_epochs_per_stage=1))
        assert widths == {2, 4, 5}
        return nn.utils.parameters_to_vector(model.parameters())

    assert torch.equal(weights(1), weights(-1))


@pytest.mark.parametrize("alphabet", [None, [-1, 0, 1]])
def test_each_length_has_the_values_of_measure_model_on_its_own_task(train, alphabet):
    data = LengthDataModule("x0*last + x1", "2..3", [4, 7], alphabet, seen="x0 == 1", running=True, **SMALL)
    trainer = train(model := Recurrent("signed_linear", 4), data, max_epochs=1)
    by_length, (tested,) = data.by_length(model), trainer.test(model, data, verbose=False)
    assert {length: each["trained"] for length, each in by_length.items()} == {
        "2": True,
        "3": True,
        "4": False,
        "7": False,
    }
    for length, found in by_length.items():
        domain = Alphabet(int(length), alphabet) if alphabet else BooleanCube(int(length))
        task = Task(domain, f"x0*x{int(length) - 1} + x1", seen="x0 == 1")
        expected = measure_model(lambda x: model(x)[:, -1], task, eval_size=32).summary()
        for name in ("loss", "accuracy", "coefficients", "mass_by_degree"):
            assert found[name] == expected[name]
            assert found["standard_errors"].get(name) == expected["standard_errors"].get(name)
        assert tested[f"loss/length_{length}"] == pytest.approx(expected["loss"]["full"])


def test_a_function_that_stops_reading_shows_it_in_the_spectrum():
    found = LengthDataModule("parity", "1..3", 5).by_length(lambda x: x[:, :3].prod(1))
    assert (found["3"]["accuracy"]["full"], found["3"]["coefficients"]) == (1, {"x0*x1*x2": 1})
    assert (found["5"]["accuracy"]["full"], found["5"]["coefficients"]) == (0.5, {"x0*x1*x2*x3*x4": 0})
    assert found["5"]["mass_by_degree"] == [0, 0, 0, 1, 0, 0]


class Pooled(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(nn.Unflatten(1, (1, -1)), nn.Conv1d(1, 1, 1), nn.AdaptiveAvgPool1d(1), nn.Flatten())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"leap": 2}, [{2}, {2, 3}, {2, 3, 5}]),
        ({"radii": [1, 3], "access": "query"}, [{2, 3}, {2, 3, 5}]),
        ({"stages": ["length <= 2", "length <= 2 or weight == 0"], "access": "query"}, [{2}, {2, 3, 5}, {2, 3, 5}]),
    ],
)
def test_the_curriculum_goes_through_the_lengths_with_any_network_that_takes_them(train, options, expected):
    model, shown = Pooled(), {}
    data = LengthDataModule("x0", [2, 3, 5], 8, **SMALL)

    def note(_, given):
        if model.training:
            shown.setdefault(data.stage.number, []).extend(given[0].tolist())

    model.register_forward_pre_hook(note)
    train(model, data, DegreeCurriculum(threshold=99, **options), max_epochs=9)
    assert [set(map(len, rows)) for rows in shown.values()] == expected
    assert [stage["samples"] for stage in model.history.stages] == [len(rows) for rows in shown.values()]
    assert model.history.status == "converged"
    if "stages" in options:
        assert all(len(row) == 2 or -1 not in row for row in shown[2])


def test_a_length_that_the_curriculum_never_reached_is_not_trained(train):
    data = LengthDataModule("x0", "1..4", **SMALL)
    train(model := Pooled(), data, DegreeCurriculum(leap=2, threshold=99), max_epochs=1)
    found = data.by_length(model)
    assert [each["trained"] for each in found.values()] == [True, True, False, False]
    assert model.history.stages[0]["next_shell_loss"] == found["3"]["loss"]["full"]


def test_a_plain_trainer_refuses_a_model_that_is_tied_to_its_dimension(train):
    with pytest.raises(InputError, match="MLP is tied to its dimension"):
        train(MLP([4]), LengthDataModule("parity", "2..3", **SMALL))
    assert train(MLP([4]), LengthDataModule("parity", 3, running=True, **SMALL)).global_step == 9
