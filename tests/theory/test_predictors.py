"""Each predictor against its definition, worked out densely and with none of the package's solvers."""

import math
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy.linalg import hadamard
from scipy.optimize import linprog, minimize
from torch import nn
from torch.nn.utils import prune

from gotu_pl import MLP, InputError, LimitError, MeanField, RandomFeatures, Recurrent, Transformer
from gotu_pl.theory import Alphabet, BooleanCube, Gaussian, RootsOfUnity, Task, infinite_width_limit, read_predictor
from gotu_pl.theory.predictors import kernels, least_norm
from gotu_pl.theory.predictors.names import read_predictors
from gotu_pl.theory.table_task import TableTask


def random_task(dimension, share, seed, table=False):
    generator, cube = torch.Generator().manual_seed(seed), BooleanCube(dimension)
    labels = torch.randn(2**dimension, generator=generator, dtype=torch.float64)
    seen = torch.rand(2**dimension, generator=generator) < share
    if table:
        return TableTask(cube.points()[seen], labels[seen], "a table", "")

    def place(x):
        return (x < 0).long() @ 2 ** torch.arange(dimension)

    return Task(cube, lambda x: labels[place(x)], lambda x: seen[place(x)])


TASKS = {
    "random, 4 bits": lambda: random_task(4, 0.5, 0),
    "random, 7 bits": lambda: random_task(7, 0.7, 1),
    "random, 10 bits": lambda: random_task(10, 0.1, 2),
    "a table": lambda: random_task(6, 0.4, 3, table=True),
    "f1": lambda: Task(BooleanCube(5), "x0*x1 - 1.25*x1*x2 + 1.5*x2*x0", unseen="x0*x1*x2 == -1"),
    "a frozen bit": lambda: Task(BooleanCube(6), "majority(0..4) + 2*x5", "x0 == -1"),
    "a ball": lambda: Task(BooleanCube(8), "parity + 0.5*x0*x1 - x7", "weight <= 3"),
    "a shell and a bit": lambda: Task(BooleanCube(7), "majority(1..5)", "weight == 3 and x0 == 1"),
    "a majority on a ball": lambda: Task(BooleanCube(11), "majority + x0", "weight <= 2 and x1 == 1 or weight == 11"),
    "a point": lambda: Task(BooleanCube(4), "x0 + 2", "weight == 0"),
    "everything": lambda: Task(BooleanCube(3), "majority"),
}


def dense(task):
    points = task.domain.points()
    seen = task.seen.contains(points)
    return points.to(task.domain.dtype).numpy(), seen.numpy(), task.labels(points[seen]).numpy()


def predicted(name, task, start=None):
    return read_predictor(name, start).predict(task)(task.domain.points()).numpy()


def regression(gram, seen, labels):
    return gram[:, seen] @ np.linalg.pinv(gram[seen][:, seen], rcond=1e-12, hermitian=True) @ labels


def relu_kernels(x, depth):
    """The recursion on covariances, as Jacot et al. write it."""
    covariance = tangent = (1 + x @ x.T) / (x.shape[1] + 1)
    for _ in range(depth):
        norms = np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
        angle = np.arccos(np.clip(covariance / norms, -1, 1)) * (1 - np.eye(len(x)))
        covariance = norms * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / np.pi
        tangent = tangent * (np.pi - angle) / np.pi + covariance
    return covariance, tangent


def mean_of_nearest(x, seen, labels):
    distances = (abs(x[:, None] - x[None, seen]) ** 2).sum(2)
    return [labels[np.isclose(row, row.min())].mean() for row in distances]


@pytest.mark.parametrize("name", TASKS)
def test_each_predictor_equals_its_definition(name):
    task = TASKS[name]()
    x, seen, labels = dense(task)
    filled = np.zeros(len(x))
    filled[seen] = labels
    d, inner = x.shape[1], (1 + x @ x.T) / x.shape[1]
    expected = {
        "zero": filled,
        "constant": np.full(len(x), labels.mean()),
        "nearest": mean_of_nearest(x, seen, labels),
        "random_features": regression(relu_kernels(x, 1)[0], seen, labels),
        "ntk": regression(relu_kernels(x, 1)[1], seen, labels),
        "ntk:3": regression(relu_kernels(x, 3)[1], seen, labels),
        # E (1 + u)² (1 + v)² for Gaussians of variance 1 + 1/d and covariance `inner`: a fit that need not be exact.
        "random_features:(1+x)^2": regression((2 + 1 / d) ** 2 + 4 * inner + 2 * inner**2, seen, labels),
    }
    if task.has_target:
        expected["target"] = task.labels(task.domain.points())
    for predictor, values in expected.items():
        np.testing.assert_allclose(predicted(predictor, task), values, atol=1e-7, err_msg=predictor)


@pytest.mark.parametrize("name", TASKS)
def test_min_l1_is_the_optimum_of_the_linear_program(name):
    task = TASKS[name]()
    _, seen, labels = dense(task)
    basis = hadamard(len(seen)).astype(float)
    rows = np.hstack([basis[seen], -basis[seen]])
    best = linprog(np.ones(rows.shape[1]), A_eq=rows, b_eq=labels)
    values = predicted("min_l1", task)
    found = basis @ values / len(seen)
    np.testing.assert_allclose(values[seen], labels, atol=1e-6)
    assert abs(found).sum() == pytest.approx(best.fun, abs=1e-6)
    # It has the least L2 norm on the optimal face: no point of the face lies in a direction of descent.
    slope = linprog(np.r_[found, -found], np.ones((1, rows.shape[1])), [best.fun + 1e-9], rows, labels)
    assert slope.fun >= found @ found - 1e-5


@pytest.mark.parametrize("seed", range(12))
def test_min_l1_breaks_ties_as_a_quadratic_program_does(seed):
    generator, cube = torch.Generator().manual_seed(seed), BooleanCube(4)
    rows = cube.points()[torch.randperm(16, generator=generator)[: 3 + seed % 6]]
    task = TableTask(rows, torch.randint(-3, 4, (len(rows),), generator=generator).double(), "a table", "")
    _, seen, labels = dense(task)
    split = np.hstack([hadamard(16), -hadamard(16)]).astype(float)
    best = linprog(np.ones(32), A_eq=split[seen], b_eq=labels)
    face = [
        {"type": "eq", "fun": lambda u: split[seen] @ u - labels},
        {"type": "ineq", "fun": lambda u: best.fun + 1e-9 - u.sum()},
    ]
    least = minimize(lambda u: u @ u, best.x, bounds=[(0, None)] * 32, constraints=face, method="SLSQP", tol=1e-14)
    np.testing.assert_allclose(predicted("min_l1", task), split @ least.x, atol=1e-4)


@pytest.mark.parametrize("name", ["ntk:2", "random_features", "random_features:(1+x)^2"])
def test_the_solver_for_large_tables_agrees_with_the_dense_one(name, monkeypatch):
    task = random_task(8, 0.5, 4, table=True)
    expected = predicted(name, task)
    monkeypatch.setattr(least_norm, "MOST_POINTS", 0)
    monkeypatch.setattr(least_norm, "kernel_regression", lambda *_: pytest.fail("the dense solver ran"))
    np.testing.assert_allclose(predicted(name, task), expected, atol=1e-6)


def test_equation_15_on_a_ball_of_many_bits():
    task = Task(BooleanCube(12), "parity", "weight <= 2")
    x, seen, labels = dense(task)
    cosine = (1 + x @ x[seen].T) / 13
    gram = np.sqrt(1 - cosine**2) + (np.pi - np.arccos(cosine)) * cosine
    limit = infinite_width_limit(task)
    assert limit.interpolates
    np.testing.assert_allclose(limit.polynomial(task.domain.points()), gram @ np.linalg.solve(gram[seen], labels), 1e-5)


def test_balls_in_100_bits():
    """Radius 1 has 101 points, so the Gram matrix checks it; a large radius must at least be fitted."""
    cube, generator = BooleanCube(100), torch.Generator().manual_seed(0)
    task, shells = Task(cube, "parity + x0*x1", "weight <= 1"), cube.sample_by_weight(1, generator)[:, 0]
    x = torch.cat([task.seen.points(), shells[2:]]).double().numpy()
    seen, labels = np.arange(len(x)) < 101, task.labels(task.seen.points()).numpy()
    expected = {"ntk:2": regression(relu_kernels(x, 2)[1], seen, labels), "nearest": mean_of_nearest(x, seen, labels)}
    for name, values in expected.items():
        np.testing.assert_allclose(read_predictor(name).predict(task)(torch.tensor(x)), values, atol=1e-6)
    wide = Task(cube, "parity", "weight <= 40")
    for name in ("ntk", "random_features"):
        np.testing.assert_allclose(read_predictor(name).predict(wide)(shells[:41]), wide.labels(shells[:41]), atol=1e-9)
    # No function with a value of 1 has an L1 norm below 1, and no other monomial equals the parity on a ball.
    np.testing.assert_allclose(read_predictor("min_l1").predict(wide)(shells), wide.labels(shells), atol=1e-6)


def test_a_majority_that_cannot_be_expanded():
    """With a frozen bit, the nearest seen point is the one with that bit flipped."""
    task = Task(BooleanCube(41), "majority", "x0 == 1")
    points = task.unseen.sample(50, torch.Generator().manual_seed(0))
    flipped = torch.cat([-points[:, :1], points[:, 1:]], 1)
    assert torch.equal(read_predictor("nearest").predict(task)(points), task.labels(flipped))
    assert read_predictor("constant").predict(task)(points)[0] == pytest.approx(math.comb(40, 20) / 2**40)


def test_other_finite_domains():
    task = Task(Alphabet(3, [-1, 0, 2]), "x0*x1 + x2^2", "x0 == 2 or x1 == 0")
    x, seen, labels = dense(task)
    np.testing.assert_allclose(predicted("nearest", task), mean_of_nearest(x, seen, labels), atol=1e-12)
    for name, gram in (("random_features", relu_kernels(x, 1)[0]), ("ntk:2", relu_kernels(x, 2)[1])):
        np.testing.assert_allclose(predicted(name, task), regression(gram, seen, labels), atol=1e-7)
    roots = Task(RootsOfUnity(3, 3), "x0*x1 + x2", "x0 == 1")
    x, seen, labels = dense(roots)
    np.testing.assert_allclose(predicted("nearest", roots), mean_of_nearest(x, seen, labels), atol=1e-12)
    np.testing.assert_allclose(predicted("constant", roots), labels.mean(), atol=1e-12)
    expected = regression((1 + x @ x.conj().T) ** 2, seen, labels)
    np.testing.assert_allclose(predicted(lambda a, b: (1 + a @ b.mH) ** 2, roots), expected, atol=1e-9)


def test_a_sample_stands_for_a_large_seen_set_only_where_it_has_learnt_it(monkeypatch):
    monkeypatch.setattr(kernels, "fitted_to_seen", partial(kernels.fitted_to_seen, most=300))
    quadratic = read_predictor(lambda a, b: (1 + a @ b.T) ** 2)
    task = Task(Gaussian(3), "x1*x2", "x0 == 1")
    function, points = quadratic.predict(task), task.seen.sample(5, torch.Generator().manual_seed(0))
    np.testing.assert_allclose(function(points), task.labels(points), atol=1e-8)
    assert "of the seen points" in function.remark
    with pytest.raises(LimitError, match="a sample cannot stand for it"):
        read_predictor(lambda a, b: (a @ b.T / 4).exp()).predict(Task(BooleanCube(30), "parity", "x0 == 1"))


class Tied(nn.Module):
    """A layer that is used twice, one whose weight is also read directly, and one that is frozen."""

    def __init__(self):
        super().__init__()
        self.first, self.twice, self.last = nn.Linear(5, 12), nn.Linear(12, 12), nn.Linear(12, 1, bias=False)
        self.frozen = nn.Linear(12, 12).requires_grad_(False)

    def forward(self, x):
        hidden = self.twice(self.frozen(self.twice(self.first(x).tanh()).tanh())).tanh()
        return self.last(hidden)[:, 0] + (x @ self.first.weight.T).square().mean(1)


NETWORKS = {
    "lstm": lambda cube: Recurrent(width=8).build(cube),
    "linear recurrence": lambda cube: Recurrent(cell="linear", width=8).build(cube),
    "mlp": lambda cube: MLP([24, 24]).build(cube),
    "wide mlp": lambda cube: MLP([512]).build(cube),
    "mean field": lambda cube: MeanField(64).build(cube),
    "too few features": lambda cube: RandomFeatures(6).build(cube),
    "transformer": lambda cube: Transformer(width=8, depth=2, heads=2, head_width=4, mlp_width=8).build(cube),
    "tied": lambda cube: Tied(),
    "weight norm": lambda cube: nn.Sequential(nn.utils.weight_norm(nn.Linear(5, 24)), nn.Tanh(), nn.Linear(24, 1)),
    "pruned": lambda cube: nn.Sequential(
        prune.l1_unstructured(nn.Linear(5, 24), "bias", 9), nn.Tanh(), nn.Linear(24, 1)
    ),
}


@pytest.mark.filterwarnings("ignore:.*weight_norm. is deprecated")
@pytest.mark.parametrize("name", NETWORKS)
def test_empirical_ntk_is_least_squares_on_the_jacobian(name):
    torch.manual_seed(0)
    task = random_task(5, 0.6, 5)
    network = NETWORKS[name](task.domain)
    with torch.inference_mode():
        found = predicted("empirical_ntk", task, network)
    assert next(network.parameters()).dtype == torch.float32
    x, seen, labels = dense(task)
    outputs = network.double()(torch.tensor(x)).flatten()
    trained = [each for each in network.parameters() if each.requires_grad]
    rows = (torch.autograd.grad(each, trained, retain_graph=True) for each in outputs)
    jacobian, first = np.array([np.concatenate([g.flatten() for g in row]) for row in rows]), outputs.detach().numpy()
    np.testing.assert_allclose(
        found, first + jacobian @ np.linalg.pinv(jacobian[seen]) @ (labels - first[seen]), atol=1e-4
    )


class Narrowing(nn.Module):
    """A recurrent network that insists on single precision, as written ones often do; or the same that does not."""

    def __init__(self):
        super().__init__()
        self.gru, self.last, self.narrows = nn.GRU(1, 8, batch_first=True), nn.Linear(8, 1), True

    def forward(self, x):
        if not self.narrows:
            return self.last(self.gru(x[..., None])[1][0].softmax(1))
        state = self.gru(x.float()[..., None], torch.zeros(1, len(x), 8))[1][0]
        return self.last(state.to(torch.float32).softmax(1, dtype=torch.float32).type_as(state))


def test_a_network_that_casts_to_single_precision_is_linearised_in_double():
    torch.manual_seed(0)
    task, network = random_task(3, 0.6, 5), Narrowing()
    found, network.narrows = predicted("empirical_ntk", task, network), False
    np.testing.assert_allclose(found, predicted("empirical_ntk", task, network), atol=1e-9)


def test_a_network_whose_gradient_is_not_its_derivative_is_out_of_reach():
    class StraightThrough(nn.Module):
        def forward(self, x):
            return x + (x.sign() - x).detach()

    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(5, 9), StraightThrough(), nn.Linear(9, 1))
    with pytest.raises(LimitError, match="do not follow its gradients"):
        predicted("empirical_ntk", TASKS["f1"](), network)


def test_a_kernel_that_cannot_fit_the_seen_set_says_so():
    """With a frozen x0, no affine function has any part of x1*x2."""
    task, affine = Task(BooleanCube(3), "x1 + 2*x1*x2", "x0 == 1"), read_predictor(lambda a, b: 1 + a @ b.T)
    assert affine.predict(task).remark.endswith("its loss there is 4.")
    assert affine.predict(Task(BooleanCube(3), "x1", "x0 == 1")).remark is None


def test_a_kernel_that_fits_only_beyond_double_precision_is_out_of_reach():
    """This one is definite, but its eigenvalue for the parity is about 1e-18."""
    flat = read_predictor(lambda a, b: (a @ b.T / 200).exp())
    with pytest.raises(LimitError, match="near to singular"):
        flat.predict(Task(BooleanCube(9), "parity", "x0 == 1"))
    np.testing.assert_allclose(flat.predict(Task(BooleanCube(9), "x1", "x0 == 1"))(torch.ones(1, 9)), 1, atol=1e-6)


class Standard(nn.Module):
    """The NTK parametrization, less its own first outputs."""

    def __init__(self, dimension, width, depth):
        super().__init__()
        sizes = [dimension + 1, *[width] * depth, 1]
        self.layers = nn.ModuleList(nn.Linear(a, b, bias=False) for a, b in pairwise(sizes))
        self.first = [nn.init.normal_(layer.weight).detach().double() for layer in self.layers]

    def forward(self, x):
        def through(layers):
            hidden = layers[0](nn.functional.pad(x, (0, 1), value=1.0) / math.sqrt(x.shape[1] + 1))
            for layer in layers[1:]:
                hidden = layer(hidden.relu() * math.sqrt(2 / hidden.shape[1]))
            return hidden[:, 0]

        return through(self.layers) - through([partial(nn.functional.linear, weight=each) for each in self.first])


@pytest.mark.parametrize(("depth", "widths"), [(1, (64, 1024, 16384)), (2, (32, 256, 1024))])
def test_empirical_ntk_approaches_ntk_as_the_width_grows(depth, widths):
    task = Task(BooleanCube(5), "x0*x1", "x0 == 1 or x1 == 1")
    limit, other = predicted(f"ntk:{depth}", task), predicted(f"ntk:{depth + 1}", task)
    torch.manual_seed(0)
    found = [[predicted("empirical_ntk", task, Standard(5, width, depth)) for _ in range(3)] for width in widths]
    distances = [np.mean((np.array(each) - limit) ** 2) for each in found]
    assert distances == sorted(distances, reverse=True)
    assert distances[-1] < 3 * distances[0] * widths[0] / widths[-1]  # the error falls as 1 / width
    assert distances[-1] < np.mean((np.array(found[-1]) - other) ** 2) / 5


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("min-degree", "Did you mean 'min_degree'"),
        ("ntk:0", "from 1 to 100"),
        ("zero:3", "not a predictor"),
        ("random_features:rleu", "relu"),
        ("nowhere.kernel", "Cannot import"),
        ("math.pi", "a function of a task, or a kernel"),
        ("torch.matmul", "a function of a task, or a kernel"),
        ("torch.nn.Bilinear", "is a class"),
        (3, "a function of a task, or a kernel"),
        ([lambda task: None, lambda task: None], "Two predictors are called <lambda>"),
    ],
)
def test_what_is_no_predictor_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        read_predictors(source)


def test_commas_part_names_as_in_a_config():
    assert [each.name for each in read_predictors(["ntk:2, zero,nearest", "zero"])] == ["ntk:2", "zero", "nearest"]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda a, b: (a * b).sum(1), "has the shape"),
        (lambda a, b: torch.cdist(a, b) + torch.eye(len(a), len(b)) / 10, "positive semidefinite"),
        (lambda a, b: torch.cdist(a, b), "positive semidefinite"),
        (lambda a, b: a[:, :1] + 0 * b[:, 0], "symmetric"),
        (lambda task: 3, "must return a function"),
        (lambda task: lambda x: x, "has the shape"),
    ],
)
def test_a_broken_kernel_or_rule_is_named(function, cause):
    with pytest.raises(InputError, match=cause):
        predicted(function, TASKS["f1"]())
