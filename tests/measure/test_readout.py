import math

import numpy as np
import pytest
import torch
from sklearn.tree import DecisionTreeClassifier

from gotu_pl import CategoricalDataModule, measure_model
from gotu_pl.errors import InputError, LimitError
from gotu_pl.measure.classes import ClassMeasurement
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.readout import READOUTS, Readout, scaled
from gotu_pl.theory import BooleanCube, Task

FROZEN = Task(BooleanCube(5), "x0*x1", seen="x0 == 1")
F2 = Task(BooleanCube(5), "x0*x1", seen="x0 == 1 or x1 == 1")
RIVALS = ["min_degree", "target", "zero", "max_margin"]


def leaky(x):
    """On the frozen-bit task its margins are 8 ± 1, and a quarter of that comes from the target."""
    return 2 * x[:, 0] * x[:, 1] + 6 * x[:, 1] + x[:, 2]


def leaves(value, path=""):
    if isinstance(value, dict | list | tuple):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {name: leaf for key, item in items for name, leaf in leaves(item, f"{path}.{key}").items()}
    return {path: value}


def everything(measurement):
    rivals = {name: vars(rival) for name, rival in measurement.rivals(RIVALS).items()}
    return leaves({**measurement.summary(), "rivals": rivals})


def test_the_margin_readout_divides_by_the_mean_margin_on_the_seen_set():
    found = measure_model(leaky, FROZEN, readout="margin")
    summary = found.summary()
    assert (found.readout.scale, summary["readout"], summary["fitted"]) == (8, "margin", True)
    assert summary["coefficients"] == pytest.approx({"x1": 0.75, "x0*x1": 0.25})
    assert summary["mass_by_degree"][:3] == pytest.approx([0, 37 / 64, 4 / 64])
    assert (summary["leakage"], summary["leakage_reliable"]) == (pytest.approx(0.25), True)
    assert summary["loss"]["seen"] == pytest.approx(1 / 64)
    assert torch.equal(found.logits, leaky(found.points.points).double())


@pytest.mark.parametrize(
    ("readout", "model", "on_seen", "on_unseen"),
    [
        ("sign", lambda z: z, 1, 1),
        ("tanh", lambda z: z, math.tanh(2), math.tanh(1)),
        ("probability", torch.sigmoid, math.tanh(1), math.tanh(0.5)),
    ],
)
def test_the_other_readouts(readout, model, on_seen, on_unseen):
    summary = measure_model(lambda x: model(x[:, 1] * (1.5 + x[:, 0] / 2)), FROZEN, readout=readout).summary()
    expected = {"x1": (on_seen + on_unseen) / 2, "x0*x1": (on_seen - on_unseen) / 2}
    assert summary["coefficients"] == pytest.approx(expected, abs=1e-6)
    assert summary["fitted"]


@pytest.mark.parametrize("readout", ["margin", "sign"])
@pytest.mark.parametrize("eval_size", [None, 12])
@pytest.mark.parametrize("model", [leaky, lambda x: -leaky(x), lambda x: x[:, 2] + 2 * x[:, 3], lambda x: 1 - x[:, 0]])
def test_the_size_of_the_outputs_changes_nothing(readout, eval_size, model):
    small, large = (
        everything(measure_model(lambda x, by=by: by * model(x), FROZEN, readout=readout, eval_size=eval_size))
        for by in (1, 10)
    )
    assert large == pytest.approx(small)


def test_a_negative_margin_flips_no_sign_and_a_margin_of_zero_divides_nothing():
    wrong = measure_model(lambda x: -3 * x[:, 1], FROZEN, readout="margin").summary()
    assert (wrong["accuracy"]["seen"], wrong["fitted"], wrong["coefficients"]["x1"]) == (0, False, -2)
    assert "mean margin is below" in wrong["notes"]["readout"]
    silent = measure_model(lambda x: 0 * x[:, 0], FROZEN, readout="margin").summary()
    assert (silent["loss"]["full"], silent["fitted"]) == (1, False)


def test_one_wrong_sign_is_no_fit():
    task = Task(BooleanCube(8), "x1", seen="x0 == 1")
    summary = measure_model(lambda x: x[:, 1] * (7.5 - x.sum(1)), task, readout="sign").summary()
    assert (summary["accuracy"]["seen"], summary["fitted"]) == (127 / 128, False)


def test_later_queries_are_read_out_too():
    task = Task(BooleanCube(30), "x0*x1", seen="x0 == 1")
    found = measure_model(lambda x: 30 * x[:, 1] + 10 * x[:, 0] * x[:, 1], task, readout="margin", eval_size=256)
    assert found.influences()[1].value == pytest.approx(0.625, abs=0.05)
    assert "random" not in found.summary()


def test_an_output_that_is_not_finite_has_no_sign():
    found = measure_model(lambda x: x[:, 1].where(x.sum(1) > -5, torch.nan), FROZEN, readout="sign")
    assert found.summary()["not_finite"]["count"] == 1
    assert int(found.outputs.isnan().sum()) == 1


def test_rivals_get_their_share_of_agreeing_signs():
    def model(x):
        """Right on the seen set. It is positive on a quarter of the unseen one, where the interpolator is −3."""
        unseen = (x[:, 0] < 0) & (x[:, 1] < 0)
        return 7 * torch.where(unseen, torch.minimum(x[:, 2], x[:, 3]), x[:, 0] * x[:, 1])

    by_margin, by_sign = (measure_model(model, F2, readout=name).rivals(RIVALS[:3]) for name in ("margin", "sign"))
    agreements = {name: rival.agreement.value for name, rival in by_margin.items()}
    assert agreements == {"min_degree": 0.75, "target": 0.25, "zero": 0}
    assert (by_margin["target"].accuracy.value, by_margin["min_degree"].accuracy.value) == (1, 0)
    assert by_margin["min_degree"].distance.value == 0.75 * 4 + 0.25 * 16
    assert by_sign["min_degree"].distance.value == 0.25 * 4
    assert by_sign["min_degree"].unseen_loss.value == 16


@pytest.mark.parametrize(
    ("model", "word"),
    [
        (lambda x: torch.sigmoid(4 * x[:, 1]), "probabilities"),
        (leaky, "logits"),
        (lambda x: x[:, 1], None),
        (lambda x: x[:, 1] / 3, None),
        (lambda x: 0.1 + 0 * x[:, 1], None),
        (lambda x: 9 * x[:, 2], None),
    ],
)
def test_outputs_that_look_like_a_classifiers_get_a_note(model, word):
    summary = measure_model(model, FROZEN).summary()
    assert summary.get("readout") is None
    assert f"look like {word}" in summary["notes"]["readout"] if word else "readout" not in summary["notes"]


@pytest.mark.parametrize(
    ("task", "readout", "message"),
    [
        (FROZEN, "margins", "Did you mean 'margin'"),
        (FROZEN, "probability", "outputs from 0 to 1"),
        (Task(BooleanCube(3), "x0 + x1"), "sign", "labels that are 1 or -1"),
    ],
)
def test_a_readout_that_does_not_apply_is_refused(task, readout, message):
    with pytest.raises(InputError, match=message):
        measure_model(leaky, task, readout=readout)


TWO = Task(BooleanCube(5), "(1 + x0*x1) / 2", seen="x0 == 1", classes=2)


def two_logits(x):
    return torch.stack([x[:, 3] * x[:, 4], x[:, 3] * x[:, 4] + leaky(x) / 4], 1)


@pytest.mark.parametrize("readout", READOUTS)
@pytest.mark.parametrize("eval_size", [None, 12])
def test_two_classes_measure_as_the_difference_of_their_logits(readout, eval_size):
    def difference(x):
        return leaky(x) / 4

    def pair(x):
        return two_logits(x)

    difference.loss_name, pair.loss_name = "logistic", "cross_entropy"
    expected = everything(measure_model(difference, FROZEN, readout=readout, eval_size=eval_size))
    found = everything(measure_model(pair, TWO, readout=readout, eval_size=eval_size))
    assert found == pytest.approx(expected | {".classes": 2})


def test_the_sums_over_classes_agree_with_one_function_where_there_are_two():
    points = EvaluationSet(TWO)
    logits = two_logits(points.points).double()
    readout = scaled(Readout("margin"), points, logits)
    summed = ClassMeasurement(points, two_logits, readout(logits), readout=readout)
    single = measure_model(leaky, FROZEN, readout="margin")
    assert leaves([summed.scores, summed.mass_by_degree]) == pytest.approx(
        leaves([single.scores, single.mass_by_degree])
    )


SUMS = CategoricalDataModule(dimension=2, letters=5, target="(x0 + x1) % 5", unseen="x0 == 4", classes=5).task


def one_hot(classes, count=5):
    return torch.nn.functional.one_hot(classes.long() % count, count).double()


def test_the_sum_of_two_residues_has_all_its_mass_at_degree_two():
    summary = measure_model(lambda x: 9 * one_hot(x.sum(1)) + x[:, :1], SUMS).summary()
    assert (summary["classes"], summary["readout"], summary["fitted"]) == (5, "margin", True)
    assert summary["accuracy"] == {"seen": 1, "unseen": 1, "full": 1}
    assert summary["loss"]["full"] == pytest.approx(0)
    assert summary["mass_by_degree"] == pytest.approx([0, 0, 1])
    assert summary["leakage"] is summary["coefficients"] is summary["theory"] is None


def test_the_masses_of_classes_are_those_of_the_fourier_transform():
    table = torch.randn(5, 5, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    found = measure_model(lambda x: table[x[:, 0].long(), x[:, 1].long()], SUMS, readout="sign")
    power = (torch.fft.fft2(one_hot(table.argmax(2)) - 1 / 5, dim=(0, 1)) / 25).abs().square().sum(2) * 5 / 4
    expected = [power[0, 0], power[0, 1:].sum() + power[1:, 0].sum(), power[1:, 1:].sum()]
    assert [mass.value for mass in found.mass_by_degree] == pytest.approx(list(map(float, expected)))
    is_right = table.argmax(2) == (torch.arange(5)[:, None] + torch.arange(5)) % 5
    assert found.scores["accuracy"]["seen"].value == float(is_right[:4].double().mean())
    assert found.summary()["fitted"] is False


@pytest.mark.parametrize("readout", ["margin", "sign"])
def test_the_size_of_the_logits_changes_nothing(readout):
    def logits(x):
        return one_hot(x.sum(1)) + 0.7 * one_hot(x[:, 0])

    small, large = (everything(measure_model(lambda x, by=by: by * logits(x), SUMS, readout=readout)) for by in (1, 10))
    assert large == pytest.approx(small)


def test_equal_logits_give_no_class():
    summary = measure_model(lambda x: torch.ones(len(x), 5), SUMS).summary()
    assert (summary["accuracy"]["full"], summary["loss"]["full"]) == (0, pytest.approx(1))


def test_rivals_are_compared_by_their_classes():
    task = CategoricalDataModule(dimension=2, letters=4, target="x1", unseen="x0 == 3", classes=4).task
    found = measure_model(lambda x: one_hot(x[:, 1].where(x.sum(1) < 6, 0), 4), task)
    rivals = found.rivals(["zero", "nearest", "min_degree"])
    assert {name: each.agreement.value for name, each in rivals.items()} == {
        "nearest": 0.75,
        "min_degree": 0.75,
        "zero": 0,
    }
    assert list(rivals)[-1] == "zero"
    nearest = rivals["nearest"]
    assert (nearest.tied_with, nearest.accuracy.value, nearest.distance.value) == (("min_degree",), 1, 0.25)


def test_classes_on_a_sampled_domain():
    task = Task(BooleanCube(24), "(2 + x0 + x1) / 2", seen="x2 == 1", classes=3)
    found = measure_model(lambda x: one_hot(1 + x[:, :2].sum(1) / 2, 3), task, eval_size=1024)
    summary = found.summary()
    # The indicators of the classes are (1 ∓ x0)(1 ∓ x1)/4 and (1 − x0 x1)/2.
    errors = summary["standard_errors"]["mass_by_degree"]
    for degree, expected in enumerate([1 / 16, 3 / 8, 9 / 16]):
        assert abs(summary["mass_by_degree"][degree] - expected) < 3 * errors[degree] < 0.3
    assert summary["loss_by_weight"] == pytest.approx([0] * 25)
    assert summary["fitted"]
    with pytest.raises(LimitError, match="an output for each class"):
        found.largest(3)


def test_an_estimator_may_answer_with_classes():
    seen = SUMS.seen.points()
    tree = DecisionTreeClassifier(random_state=0).fit(seen.numpy(), SUMS.labels(seen).numpy())
    accuracy = measure_model(tree, SUMS).summary()["accuracy"]
    assert (accuracy["seen"], accuracy["unseen"]) == (1, 0)  # it repeats the row x0 = 3


@pytest.mark.parametrize("model", [lambda x: x[:, 0], lambda x: np.zeros((len(x), 4)), lambda x: None])
def test_outputs_of_the_wrong_shape_are_refused(model):
    with pytest.raises(InputError, match=r"it must return \(25, 5\), a logit"):
        measure_model(model, SUMS)
