import pytest
import torch
from torch import nn

from gotu_pl import InputError, measure_model
from gotu_pl.theory import BooleanCube, RootsOfUnity, Task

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
        (nn.Linear, F2, "an instance of Linear"),
        ("model.pt", F2, "an nn.Module or a function"),
        (nn.Linear(5, 1), "x0*x1", "must be a Task"),
    ],
)
def test_what_cannot_be_measured_is_refused(model, task, cause):
    with pytest.raises(InputError, match=cause):
        measure_model(model, task)
