import json
import math
from contextlib import suppress

import pandas as pd
import pytest
import torch
from sklearn.linear_model import LinearRegression
from torch import nn

from gotu_pl import InputError, LimitError, measure_model
from gotu_pl.theory import BooleanCube, Domain, RootsOfUnity, Task
from gotu_pl.theory.table_task import TableTask

F2 = Task(BooleanCube(5), "x0*x1", seen="x0 == 1 or x1 == 1")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_a_module_is_measured_in_evaluation_mode_and_left_as_it_was(dtype):
    model = nn.Sequential(nn.Dropout(0.5), nn.BatchNorm1d(5, eps=1e-30), nn.Linear(5, 1), nn.Dropout()).to(dtype)
    model[2].load_state_dict({"weight": torch.tensor([[1, 1, 0, 0, 0]]), "bias": torch.tensor([-1])})
    model[3].eval()
    before = {name: value.clone() for name, value in model.state_dict().items()}
    found = measure_model(model, F2)
    assert found.summary()["loss"] == {"seen": 0, "unseen": 16, "full": 4}
    assert found.leakage.estimate.value == 0
    assert found.spectrum().tolist() == [-1, 1, 1] + [0] * 29
    assert [part.training for part in model.modules()] == [True, True, True, True, False]
    for name, value in model.state_dict().items():
        assert (value.dtype, value.tolist()) == (before[name].dtype, before[name].tolist())


def test_a_function_may_return_an_array_and_spoil_its_input():
    def model(x):
        outputs = (0.25 * x[:, 0] * x[:, 1] + 0.75 * (x[:, 0] + x[:, 1] - 1)).numpy()
        x.zero_()
        return outputs

    found = measure_model(model, Task(BooleanCube(80), "x0*x1", "x0 == 1 or x1 == 1"), eval_size=3000).summary(
        ["x1*x0"]
    )
    assert found["leakage"] == pytest.approx(0.25)
    assert found["coefficients"] == pytest.approx({"x0*x1": 0.25})


def test_an_array_may_be_a_reversed_view():
    assert measure_model(lambda x: x[:, 0].flip(0).numpy()[::-1], F2).coefficient("x0").value == 1


def test_a_complex_module_gets_complex_points():
    model = nn.Linear(2, 1, bias=False, dtype=torch.complex128)
    model.load_state_dict({"weight": torch.tensor([[2j, 0]])})
    found = measure_model(model, Task(RootsOfUnity(2, 3), "x0"))
    assert found.coefficient("x0").value == pytest.approx(2j)
    assert found.summary()["loss"]["full"] == pytest.approx(5)


@pytest.mark.parametrize(
    ("model", "task", "cause"),
    [
        (nn.Linear(5, 2), F2, r"shape \(32, 2\)"),
        (lambda x: x[:, 0] > 0, F2, "must return real numbers"),
        (lambda x: x[:, 0] * 1j, F2, "must return real numbers"),
        (lambda x: x[:, 0].numpy().astype(str), F2, "must return numbers"),
        (lambda x: ["1.0"] * len(x), F2, "must return numbers"),
        (lambda x: [1.0], F2, r"shape \(1,\) for 32 points"),
        (lambda x: [[1.0, 2.0], 3.0], F2, "unequal items"),
        (lambda x: (x[:, 0], x), F2, "a tuple"),
        (nn.Linear, F2, "an instance of Linear"),
        ("model.pt", F2, "an nn.Module or a function"),
        (nn.Linear(5, 1), "x0*x1", "must be a Task"),
    ],
)
def test_what_cannot_be_measured_is_refused(model, task, cause):
    with pytest.raises(InputError, match=cause):
        measure_model(model, task)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"batch_size": 0}, "batch_size must be a whole number"),
        ({"max_queries": 2.5}, "max_queries must be a whole number"),
        ({"max_queries": 3}, "too few"),
        ({"max_queries": 20, "eval_size": 32}, "needs 32 queries.* Lower eval_size"),
    ],
)
def test_bad_options_are_refused_before_any_query(options, cause):
    with pytest.raises(InputError, match=cause):
        measure_model(lambda x: pytest.fail("It was asked."), F2, **options)


def interpolator(x):
    return x[:, 0] + x[:, 1] - 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [lambda x: x.numpy(), lambda x: pd.DataFrame(x.numpy(), columns=list("abcde"))])
def test_anything_with_predict_is_measured(form):
    x = F2.seen.points()
    found = measure_model(LinearRegression().fit(form(x), (x[:, 0] * x[:, 1]).numpy()), F2)
    assert found.summary()["loss"] == pytest.approx({"seen": 0, "unseen": 16, "full": 4}, abs=1e-4)


@pytest.mark.parametrize("form", [list, lambda y: y.long().tolist(), lambda y: y[:, None].tolist(), pd.Series])
def test_a_function_may_return_a_list_or_a_column(form):
    assert measure_model(lambda x: form(interpolator(x)), F2).spectrum()[:4].tolist() == [-1, 1, 1, 0]


class Recorded:
    def __init__(self):
        self.batches = []

    def __call__(self, x):
        self.batches.append(x.tolist())
        return interpolator(x)

    @property
    def asked(self):
        return [tuple(point) for batch in self.batches for point in batch]


@pytest.mark.parametrize(
    ("kind", "dimension", "most"),
    [
        ("boolean", 8, 256),
        ("boolean", 8, 255),
        ("boolean", 12, 3000),
        ("boolean", 40, 5000),
        ("boolean", 200, 4),
        ("alphabet:-1,0,1", 9, 2000),
        ("gaussian", 3, 600),
    ],
)
def test_the_budget_is_never_passed_and_only_the_check_for_randomness_asks_a_point_twice(kind, dimension, most):
    model, task = Recorded(), Task(Domain.from_text(kind, dimension), "x0*x1", "x0 == 1 or x1 == 1")
    found = measure_model(model, task, max_queries=most, batch_size=70)
    for _ in range(2):
        assert found.summary()["loss"]["seen"] == pytest.approx(0, abs=1e-20)
        with suppress(LimitError):
            found.largest(5)
        with suppress(LimitError):
            found.influences()
    assert len(set(model.asked)) + 32 >= len(model.asked) == found.function.count <= most
    assert max(map(len, model.batches)) <= 70
    assert found.points.exact is (most == 256)


def test_a_budget_leaves_room_for_the_summary_and_a_search():
    found = measure_model(interpolator, Task(BooleanCube(40), "x0*x1", "x0 == 1 or x1 == 1"), max_queries=5000)
    assert found.summary()["loss_by_weight"][40] == 16
    assert set(found.largest(3)) == {(), (0,), (1,)}


def test_what_the_budget_does_not_reach_is_null_and_costs_nothing():
    model, task = Recorded(), Task(BooleanCube(40), "parity(0..39)", "weight <= 30")
    measurement = measure_model(model, task, max_queries=300)
    found = measurement.summary()
    assert (len(set(model.asked)), len(model.asked)) == (100, 132)
    for field in ("loss_by_weight", "leakage", "distance_to_interpolator"):
        assert found[field] is None
        assert "200 are left of max_queries = 300" in found["notes"][field]
    with pytest.raises(LimitError, match="max_queries = 300"):
        measurement.largest(1)


def test_the_function_of_a_measurement_does_not_mistake_other_points_for_known_ones():
    function = measure_model(interpolator, Task(BooleanCube(30), "x0"), eval_size=10).function
    assert function(torch.tensor([[1.0], [3.0]]).expand(2, 30)).tolist() == [1, 5]


def test_a_table_has_all_rows_measured_within_the_budget_and_terms_of_the_whole_cube():
    rows = BooleanCube(40).sample_by_weight(50, torch.Generator().manual_seed(0))[5:15].flatten(0, 1)
    task = TableTask(rows, rows[:, 0].double(), "a table", "", unseen="x1 == -1")
    found = measure_model(lambda x: x[:, 0] + x[:, 2] / 2, task, max_queries=2000)
    assert found.summary()["loss"] == {"seen": 0.25, "unseen": 0.25, "full": 0.25}
    assert found.largest(1).mass.value == pytest.approx(1.25, abs=0.2)  # on the rows it is 1.5
    assert len(measure_model(interpolator, task, max_queries=510).points) <= 510
    with pytest.raises(LimitError, match="Every row is measured"):
        measure_model(interpolator, task, max_queries=400)


def test_a_batch_may_be_larger_than_the_default():
    measure_model(model := Recorded(), Task(BooleanCube(13), "x0"), batch_size=5000)
    assert list(map(len, model.batches)) == [5000, 3192]


@pytest.mark.parametrize(
    ("progress", "terminal", "shown"), [(None, "", False), (None, "1", True), (True, "", True), (False, "1", False)]
)
def test_progress_is_shown_where_it_is_wanted(capsys, monkeypatch, progress, terminal, shown):
    monkeypatch.setenv("FORCE_COLOR", terminal)
    monkeypatch.setenv("TERM", "xterm")
    measure_model(interpolator, F2, progress=progress)
    out, err = capsys.readouterr()
    assert (out, "32/32" in err, bool(err)) == ("", shown, shown)


@pytest.mark.parametrize("failure", [math.nan, math.inf, None])
def test_a_few_failures_are_counted_and_named_and_left_out(failure):
    def model(x):
        return [
            failure if abs(point.sum()) == 8 else float(point[0] * point[1] + interpolator(point[None])) / 2
            for point in x
        ]

    found = measure_model(model, Task(BooleanCube(8), "x0*x1", "x0 == 1 or x1 == 1")).summary()
    assert found["not_finite"] == {"count": 2, "points": [[1] * 8, [-1] * 8]}
    assert "2 of the points that were asked, such as (1, 1," in found["notes"]["not_finite"]
    assert found["loss"] == {"seen": 0, "unseen": 4, "full": 1}
    assert found["loss_by_weight"][:2] == [None, 0]
    for field in ("leakage", "coefficients", "mass_by_degree", "distance_to_interpolator"):
        assert (found[field], found["notes"][field]) == (None, "This needs every output, and some are not finite.")
    json.dumps(found, allow_nan=False)


def test_failures_do_not_stop_what_is_computed_later():
    def model(x):
        return torch.where(x[:, 30:38].sum(1) == -8, math.nan, x[:, :25].prod(1) + x[:, 5:28].prod(1) / 2)

    measurement = measure_model(model, Task(BooleanCube(40), "parity(0..24)", "weight <= 30"), eval_size=2000)
    assert {len(term): value for term, (value, _) in measurement.largest(5).items()} == pytest.approx({25: 1, 23: 0.5})
    assert "only the points at which the output is finite" in measurement.largest(5).note
    assert measurement.influences()[0].value == 1
    found = measurement.summary()
    assert found["loss_by_weight"][:35] == pytest.approx([0.25] * 35)


@pytest.mark.parametrize("where", [lambda x: x[:, 0] < 0, lambda x: x.sum(1) == -5])
def test_many_failures_or_a_whole_region_blank_the_summary(where):
    model = lambda x: torch.where(where(x), math.nan, 1.0)  # noqa: E731
    found = measure_model(model, Task(BooleanCube(5), "x0", "weight < 5")).summary()
    assert found["loss"]["seen"] is None
    assert found["not_finite"]["count"] == where(BooleanCube(5).points()).sum()
    assert "too many" in found["notes"]["not_finite"]
