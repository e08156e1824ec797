import numpy
import pytest
import torch

from gotu_pl import DegreeCurriculum, InputError, RandomFeatures, SeenDomainDataModule, StopAtLoss, Symmetry
from gotu_pl.models.solvers.least_squares import LeastSquares
from gotu_pl.models.solvers.optimizers import MinNorm


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def f2(dimension=6, **options):
    return SeenDomainDataModule(dimension, "x0*x1", seen="x0 == 1 or x1 == 1", **options)


def features(model, points, sigma=torch.relu):
    neurons = model.network.neurons
    return sigma(points.double() @ neurons[:, :-1].T + neurons[:, -1])


def least_norm(matrix, labels):
    return torch.from_numpy(numpy.linalg.lstsq(matrix.numpy(), labels.numpy(), rcond=1e-9)[0])


def assert_weights(model, expected, tolerance=1e-6):
    assert (model.network.weights - expected).norm() <= tolerance * expected.norm()


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_the_gram_matrix_is_built_in_blocks_and_equals_the_whole_product(dtype):
    matrix, labels, sizes = torch.randn(2100, 300, dtype=dtype), torch.randn(2100, dtype=dtype), []

    def rows(indices):
        sizes.append(len(indices))
        return matrix[indices]

    problem = LeastSquares.of(rows, torch.arange(2100), labels, 2100, lambda share: share)
    assert max(sizes) < 2100 / 2
    torch.testing.assert_close(problem.gram, matrix.mH @ matrix / 2100)
    weights = torch.randn(300, dtype=dtype, requires_grad=True)
    loss = (matrix @ weights - labels).abs().square().mean()
    torch.testing.assert_close(problem.value(weights), loss)
    torch.testing.assert_close(problem.gradient(weights), torch.autograd.grad(loss, weights)[0])
    solver = MinNorm(weights)
    solver.begin(problem)
    solver.step()
    torch.testing.assert_close(weights.detach(), least_norm(matrix, labels))


@pytest.mark.parametrize(
    ("width", "activation", "sigma", "interpolates"),
    [(300, "relu", torch.relu, True), (10, "relu", torch.relu, False), (100, "(1+x)^2", lambda z: (1 + z) ** 2, True)],
)
def test_min_norm_is_the_pseudo_inverse_and_stops_at_once(train, width, activation, sigma, interpolates):
    model, data = RandomFeatures(width, activation, solver="min_norm"), f2()
    trainer = train(model, data, max_epochs=50)
    assert_weights(model, least_norm(features(model, data.sample[0], sigma), data.sample[1]))
    assert (trainer.current_epoch, trainer.global_step, model.history.status) == (1, 1, "converged")
    assert trainer.logger.rows[1]["loss/train"] == pytest.approx(trainer.logger.rows[1]["loss/seen"], abs=1e-12)
    assert ("cannot interpolate" not in model.history.notes.get("status", "")) == interpolates


def test_line_search_takes_the_steps_of_plain_backtracking(train):
    model, data = RandomFeatures(40, solver="line_search", steps_per_epoch=10), f2()
    trainer = train(model, data, max_steps=25, max_epochs=-1)
    matrix, labels = features(model, data.sample[0]), data.sample[1]
    weights, size, losses = torch.zeros(40, dtype=torch.float64), 1.0, []

    def loss(at):
        return (matrix @ at - labels).square().mean()

    for _ in range(25):
        gradient = torch.func.grad(loss)(weights)
        while loss(weights - size * gradient) > loss(weights) - size * gradient.square().sum() / 2:
            size /= 2
        weights, size = weights - size * gradient, 2 * size
        losses.append(loss(weights).item())
    assert_weights(model, weights, 1e-9)
    logged = {step: row["loss/train"] for step, row in trainer.logger.rows.items() if step}
    assert logged == pytest.approx({step: losses[step - 1] for step in (10, 20, 25)})
    assert model.history.status is None


def test_line_search_ends_by_itself_at_the_minimum_norm_solution(train):
    model, data = RandomFeatures(200, solver="line_search", steps_per_epoch=500), f2(3)
    train(model, data, max_epochs=40)
    assert model.history.status == "converged"
    assert_weights(model, least_norm(features(model, data.sample[0]), data.sample[1]))


def test_line_search_stops_at_the_first_epoch_below_the_loss(train):
    model = RandomFeatures(100, solver="line_search", steps_per_epoch=20)
    rows = train(model, f2(), StopAtLoss(1e-3), max_epochs=100).logger.rows
    *_, before, last = (row["loss/train"] for step, row in rows.items() if step)
    assert last <= 1e-3 < before
    assert model.history.status == "converged"


@pytest.mark.parametrize("callback", [lambda: StopAtLoss(1e-6), lambda: DegreeCurriculum(leap=3, threshold=1e-6)])
def test_a_threshold_that_the_best_fit_misses_is_not_called_converged(train, callback):
    model = RandomFeatures(5, solver="min_norm")
    assert train(model, f2(), callback(), max_epochs=50).current_epoch == 1
    assert model.history.status == "out_of_budget"
    assert "More epochs cannot help" in model.history.notes["status"]


@pytest.mark.parametrize(("width", "options", "met"), [(200, {}, True), (5, {"max_epochs_per_stage": 2}, False)])
def test_each_stage_is_solved_on_its_own_samples(train, width, options, met):
    model, data = RandomFeatures(width, solver="min_norm"), f2()
    rows = train(model, data, DegreeCurriculum(radii=[2], threshold=1e-9, **options), max_epochs=50).logger.rows
    assert [(stage["samples"], stage["converged"]) for stage in model.history.stages] == [(21, met), (48, met)]
    points, labels = data.sample
    inside = (points == -1).sum(1) <= 2
    first = least_norm(features(model, points[inside]), labels[inside])
    assert rows[1]["weight_norm"] == pytest.approx(first.norm().item() * width**0.5)
    assert_weights(model, least_norm(features(model, points), labels))


def test_fresh_samples_give_a_fresh_problem(train):
    batches = []

    class Recorded(RandomFeatures):
        def on_train_batch_start(self, batch, batch_idx):
            batches.append(batch)

    model = Recorded(20, solver="line_search", steps_per_epoch=3)
    train(model, f2(train_size=100, resample=True, batch_size=7))
    assert [len(points) for points, _ in batches] == [100] * 3
    losses = [(features(model, x) @ model.network.weights - y).square().mean().item() for x, y in batches]
    assert model.history.loss == pytest.approx(losses[-1])
    assert model.history.loss != pytest.approx(losses[0])


@pytest.mark.parametrize(("group", "sign"), [("sign_invariant", 1), ("sign_equivariant", -1)])
def test_the_regularized_solution_minimizes_the_loss_plus_the_exact_penalty(train, group, sign):
    model, data = RandomFeatures(30, solver="min_norm", symmetry=Symmetry(group, weight=0.5)), f2(4)
    row = train(model, data).logger.rows[1]
    cube, (points, labels) = data.task.domain.points(), data.sample
    # The group has two elements, and the identity adds nothing to the mean square.
    differences = (features(model, -cube) - sign * features(model, cube)) / 2**0.5
    matrix = torch.cat([features(model, points) / 12**0.5, differences * (0.5 / 16) ** 0.5])
    best = least_norm(matrix, torch.cat([labels / 12**0.5, labels.new_zeros(16)]))
    # The model's penalty is a mean over 1024 random elements, which has a standard error of 3%.
    torch.testing.assert_close(model(cube).detach(), features(model, cube) @ best, atol=0.03, rtol=0)
    assert row["loss/train"] == pytest.approx(row["loss/seen"], abs=1e-9)
    penalty = (differences @ model.network.weights).square().mean().item()
    assert row["loss/symmetry"] == pytest.approx(penalty, rel=0.05, abs=1e-9)


@pytest.mark.parametrize("solver", ["line_search", "min_norm"])
def test_features_that_overflow_end_as_diverged(train, solver):
    model = RandomFeatures(20, "(10*x)^400", solver=solver)
    train(model, f2())
    assert model.history.status == "diverged"


def test_a_solver_refuses_a_scheduler_and_half_precision(train):
    with pytest.raises(InputError, match="no learning rate"):
        train(RandomFeatures(4, solver="min_norm", lr_scheduler={"class_path": "LinearLR"}), f2())
    with pytest.raises(InputError, match="works in float64"):
        train(RandomFeatures(4, solver="min_norm"), f2(), precision="bf16-true")


def test_min_norm_fits_the_mean_of_a_points_noisy_labels_and_says_so(train):
    model, data = RandomFeatures(64, solver="min_norm"), f2(4, train_size=100, label_noise=0.3)
    train(model, data)
    points, labels = data.sample
    assert_weights(model, least_norm(features(model, points), labels))
    assert "With label noise" in model.history.notes["status"]


def test_a_stage_that_label_noise_holds_up_says_so(train):
    model = RandomFeatures(64, solver="min_norm")
    train(model, f2(4, train_size=100, label_flips=0.3), DegreeCurriculum())
    assert "With label noise" in model.history.notes["status"]
    assert "Label noise holds" in model.history.notes["stages"]
