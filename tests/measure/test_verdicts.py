import pytest
import torch

from gotu_pl import measure_model
from gotu_pl.theory import Alphabet, BooleanCube, Gaussian, RootsOfUnity, Task
from gotu_pl.theory.table_task import TableTask

CORNER = "x0 == 1 or x1 == 1"


def constant(value):
    return lambda x: torch.full((len(x),), float(value), dtype=torch.float64)


@pytest.mark.parametrize("offset", [0, 3, 1e7])
@pytest.mark.parametrize("scale", [1e-3, 1, 50])
@pytest.mark.parametrize(("share", "fitted"), [(0.04, True), (0.06, False)])
def test_a_fit_leaves_a_twentieth_of_the_labels_variance_in_any_units(offset, scale, share, fitted):
    task = Task(BooleanCube(4), lambda x: offset + scale * x[:, :3].double().prod(1))
    found = measure_model(lambda x: task.labels(x) + scale * share**0.5 * x[:, 3].double(), task)
    assert found.summary()["fitted"] is fitted


@pytest.mark.parametrize("domain", [BooleanCube(40), Gaussian(3), Alphabet(3, [0, 1, 2])])
def test_the_mean_fits_no_labels_that_vary(domain):
    summary = measure_model(constant(100), Task(domain, "100 + x0"), eval_size=500).summary()
    assert summary["fitted"] is False


def test_the_mean_does_not_fit_a_table():
    rows = BooleanCube(3).points()[:6]
    labels = 20 + rows.sum(1).double()
    assert measure_model(constant(labels.mean()), TableTask(rows, labels, "rows", "")).summary()["fitted"] is False


@pytest.mark.parametrize(
    ("task", "near", "far"),
    [(Task(BooleanCube(3), "100 + x0", "x0 == 1"), 101.2, 101.3), (Task(BooleanCube(3), "10"), 12.2, 12.3)],
)
def test_equal_seen_labels_take_their_scale_from_the_other_labels_or_from_their_size(task, near, far):
    assert [measure_model(constant(value), task).summary()["fitted"] for value in (near, far)] == [True, False]


def on_the_corner(bits, value):
    """The parity of so many bits, with this output where they are all -1. The interpolator has 1 - 2^bits there."""
    task = Task(BooleanCube(bits), "parity", unseen=f"weight == {bits}")
    return measure_model(lambda x: torch.where((x < 0).all(1), value, x.prod(1)), task).summary()


@pytest.mark.parametrize("value", [-1.5, -1.0, 0.0])
def test_a_wrong_bounded_answer_beside_a_huge_interpolator_is_not_reliable(value):
    summary = on_the_corner(8, value)
    assert summary["leakage"] == pytest.approx((value + 255) / 256)
    assert summary["leakage_reliable"] is False
    assert f"from {254 / 256:.4g} to 1," in summary["notes"]["leakage_reliable"]


@pytest.mark.parametrize(("value", "leakage"), [(-255.0, 0), (-127.0, 0.5), (1.0, 1)])
def test_a_place_that_no_wrong_bounded_function_has_is_reliable(value, leakage):
    summary = on_the_corner(8, value)
    assert (summary["leakage"], summary["leakage_reliable"]) == (pytest.approx(leakage), True)


def test_the_same_holds_outside_a_ball_in_many_bits():
    def model(x):
        return x.prod(1) * ((x < 0).sum(1) <= 12)

    summary = measure_model(model, Task(BooleanCube(30), "parity", "weight <= 12"), eval_size=2000).summary()
    assert (summary["fitted"], summary["leakage_reliable"]) == (True, False)


def test_a_model_that_stops_at_the_labels_range_may_be_as_near_as_it_can_get():
    stopped, short_of_it = on_the_corner(2, -1.0), on_the_corner(2, 0.0)
    assert (stopped["leakage"], stopped["leakage_reliable"]) == (0.5, False)
    assert "outputs never leave" in stopped["notes"]["leakage_reliable"]
    assert (short_of_it["leakage"], short_of_it["leakage_reliable"]) == (0.75, True)


def test_a_complex_model_halfway_is_reliable():
    task = Task(RootsOfUnity(2, 3), "x0*x1", "x0 == 1")
    summary = measure_model(lambda x: (x[:, 0] + 1) * x[:, 1] / 2, task).summary()
    assert (summary["leakage"], summary["leakage_reliable"]) == (pytest.approx(0.5), True)
