import numpy as np
import pytest
import scipy.optimize
import torch

from gotu_pl.errors import LimitError
from gotu_pl.theory import BooleanCube, Task, read_predictor
from gotu_pl.theory.predictors.names import read_predictors


def relu_kernel(points, tangent):
    """Cho and Saul's kernel of the points (x, 1); the tangent kernel adds the term of the first layer."""
    cosines = (points @ points.T + 1) / (points.shape[1] + 1)
    active = 1 - np.arccos(cosines) / np.pi
    return np.sqrt(1 - cosines**2) / np.pi + (1 + tangent) * active * cosines


@pytest.mark.parametrize("name", ["max_margin", "max_margin:ntk"])
@pytest.mark.parametrize("target", ["sign(x0 + x1 + x2 + x3 + x4)", "sign(2*x0*x1 + x2 + x3 + x4)"])
def test_it_solves_the_primal_problem_as_a_general_solver_does(name, target):
    task = Task(BooleanCube(5), target, seen="x0 == 1 or x2 == 1")
    points = task.domain.points()
    seen, labels = task.seen.contains(points).numpy(), task.labels(points).numpy()
    features = np.linalg.cholesky(relu_kernel(points.double().numpy(), name.endswith("ntk")))
    signed = (labels[:, None] * features)[seen]
    weights = scipy.optimize.minimize(
        lambda w: w @ w / 2,
        np.zeros(32),
        jac=lambda w: w,
        constraints=scipy.optimize.LinearConstraint(signed, lb=1),
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 500},
    ).x
    margins = signed @ weights
    assert margins.max() > 1.1  # so it is no interpolator
    found = read_predictor(name).predict(task)(points)
    torch.testing.assert_close(found, torch.from_numpy(features @ weights / margins.mean()), atol=1e-5, rtol=0)


def test_it_needs_labels_that_are_signs():
    with pytest.raises(LimitError, match="1 or -1"):
        read_predictor("max_margin").predict(Task(BooleanCube(3), "x0 + x1"))


def test_all_does_not_name_it_since_a_runs_identity_has_those_names():
    assert "max_margin" not in [predictor.name for predictor in read_predictors("all")]
