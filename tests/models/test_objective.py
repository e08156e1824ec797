"""The arguments `loss`, `regularizer`, `init_scale` and `initializer`."""

import copy
import json
import math
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest
import torch
from torch import nn

import gotu_pl
from gotu_pl import MLP, GotuModule, InputError, RandomFeatures, Regularizer, SeenDomainDataModule, StopAtLoss
from gotu_pl.theory import BooleanCube

CUBE = BooleanCube(4).points()
SEEN = CUBE[(CUBE[:, 0] == 1) | (CUBE[:, 1] == 1)]
LABELS = SEEN[:, 0] * SEEN[:, 1]
SGD = partial(torch.optim.SGD, lr=0.1)
MINE = """
import torch
from gotu_pl import Regularizer

def quartic(outputs, labels):
    return (outputs - labels) ** 4 / 50

def orthogonal(network):
    torch.nn.init.orthogonal_(network[0].weight)

class Mixed(Regularizer):
    '''Depends on the sample, the weights, the batch and a draw.'''

    def __init__(self, power: int = 2, **kwargs):
        super().__init__(**kwargs)
        self.power = power

    def prepare(self, domain, points, labels):
        self.mean = points.mean(0)

    def penalty(self, network, points, labels, generator):
        drawn = self.mean + torch.randn(3, len(self.mean), generator=generator)
        size = sum(each.abs().pow(self.power).sum() for each in network.parameters())
        return size + network(drawn.to(points)).square().mean() + (network(-points) - labels).square().mean()
"""
BAD = """
from gotu_pl import Regularizer

class Bad(Regularizer):
    def penalty(self, network, points, labels, generator):
        return {}
"""


def f2(**options):
    return SeenDomainDataModule(4, "x0*x1", seen="x0 == 1 or x1 == 1", **options)


def descend(network, objective):
    """Three steps of plain gradient descent, with the value and the squared error before each."""
    values, errors = [], []
    for _ in range(3):
        outputs = network(SEEN)[:, 0]
        value = objective(outputs)
        for weight, slope in zip(network.parameters(), torch.autograd.grad(value, network.parameters()), strict=True):
            weight.data -= 0.1 * slope
        values.append(value.item())
        errors.append(((outputs - LABELS) ** 2).mean().item())
    return values, errors


@pytest.fixture
def mine(workdir):
    Path("mine.py").write_text(MINE)
    sys.path.insert(0, str(workdir))


def huber(f, y, delta):
    return torch.where((f - y).abs() < delta, (f - y) ** 2 / 2, delta * ((f - y).abs() - delta / 2))


@pytest.mark.parametrize(
    ("loss", "definition"),
    [
        ("l1", lambda f, y: torch.maximum(f - y, y - f)),
        ("hinge", lambda f, y: torch.maximum(1 - y * f, 0 * f)),
        ("logistic", lambda f, y: torch.log(1 + torch.exp(-y * f))),
        ("mine.quartic", lambda f, y: (f - y) ** 4 / 50),
        ("torch.nn.functional.huber_loss", partial(huber, delta=1)),
        (nn.HuberLoss(delta=0.5, reduction="sum"), partial(huber, delta=0.5)),
    ],
)
def test_training_descends_the_loss_and_reports_the_squared_error(train, mine, loss, definition):
    torch.manual_seed(0)
    model = MLP([8], optimizer=SGD, loss=loss, init_scale=2).build(BooleanCube(4))
    network = copy.deepcopy(model.network)
    values, errors = descend(network, lambda outputs: definition(outputs, LABELS).mean())
    rows = train(model, f2()).logger.rows
    assert [rows[step]["loss/criterion"] for step in (1, 2, 3)] == pytest.approx(values, rel=1e-5)
    assert [rows[step]["loss/train"] for step in (1, 2, 3)] == pytest.approx(errors, rel=1e-5)
    if loss in ("hinge", "logistic"):  # a classifier's outputs are divided by their mean margin, or by its floor
        outputs = network(SEEN).detach().flatten()
        divisor = max((outputs * LABELS).mean(), outputs.abs().mean() / 2)
        assert rows[3]["loss/seen"] == pytest.approx(float((outputs / divisor - LABELS).square().mean()), rel=1e-5)
    else:
        assert rows[2]["loss/seen"] == pytest.approx(errors[2], rel=1e-5)
    torch.testing.assert_close(model.network(CUBE), network(CUBE))


def test_thresholds_and_plateaus_are_those_of_the_loss_that_is_minimized(train):
    # From the zero function, the logistic loss is log 2 and the squared error 1.
    model = RandomFeatures(8, loss="logistic", lr_scheduler={"class_path": "ReduceLROnPlateau"})
    trainer = train(model, f2(), StopAtLoss(0.7))
    assert (model.history.status, trainer.current_epoch, model.history.loss) == ("converged", 1, 1)
    assert trainer.lr_scheduler_configs[0].scheduler.best == pytest.approx(math.log(2))


def test_the_l1_loss_on_roots_of_unity_is_the_modulus(train):
    model = gotu_pl.ComplexRandomFeatures(8, loss="l1")
    train(model, gotu_pl.RootsOfUnityDataModule(2, "3*x0", order=3), max_epochs=1)
    assert model.history.terms == pytest.approx({"train": 9, "criterion": 3})


class Ridge(Regularizer):
    def prepare(self, domain, points, labels):
        self.studied = domain, points, labels

    def penalty(self, network, points, labels, generator):
        assert not any(hasattr(module, "trainer") for module in network.modules())
        return sum(parameter.square().sum() for parameter in network.parameters())


def test_a_ridge_penalty_is_weight_decay_and_is_logged_apart(train):
    model = MLP([8], optimizer=SGD, regularizer=(ridge := Ridge(0.25))).build(BooleanCube(4))
    decayed = MLP([8], optimizer=partial(SGD, weight_decay=0.5)).build(BooleanCube(4))
    decayed.load_state_dict(model.state_dict())
    size = torch.nn.utils.parameters_to_vector(model.parameters()).square().sum().item()
    rows, plain = (train(each, f2()).logger.rows for each in (model, decayed))
    torch.testing.assert_close(model(CUBE), decayed(CUBE))
    assert (rows[1]["loss/regularizer"], rows[3]["loss/train"]) == pytest.approx((size, plain[3]["loss/train"]), 1e-5)
    domain, points, labels = ridge.studied
    assert (domain, sorted(points.tolist())) == (BooleanCube(4), sorted(SEEN.tolist()))
    assert labels.tolist() == (points[:, 0] * points[:, 1]).tolist()


class Own(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(nn.Linear(domain.dimension, 3).requires_grad_(False), nn.Linear(3, 1))


@pytest.mark.parametrize(
    "make",
    [
        partial(MLP, [5]),
        partial(gotu_pl.MeanField, 8),
        partial(gotu_pl.DeepLinear, 2, 3),
        partial(gotu_pl.Transformer, 4, 1, 1, 2, 4),
        partial(RandomFeatures, 8),
        gotu_pl.DiagonalLinear,
        Own,
    ],
)
def test_init_scale_multiplies_the_same_draws_once(make):
    states = []
    for scale in (1, 0.25):
        torch.manual_seed(0)
        states.append(make(init_scale=scale).build(BooleanCube(4)).build(BooleanCube(4)).state_dict())
    assert any(value.any() for value in states[0].values())
    for name, value in states[0].items():
        frozen = make is Own and name.startswith("network.0")
        assert torch.equal(states[1][name], value if frozen else value / 4), name


def test_the_initializer_comes_before_the_scale(mine):
    weight = MLP([6], initializer="mine.orthogonal", init_scale=3).build(BooleanCube(4)).network[0].weight
    torch.testing.assert_close(weight.T @ weight, 9 * torch.eye(4), atol=1e-5, rtol=0)


class Unreduced(Regularizer):
    def penalty(self, network, points, labels, generator):
        return network(points)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: MLP(loss="hing"), "Did you mean 'hinge'"),
        (lambda: MLP(loss=3), "not a function"),
        (lambda: MLP([2], loss="hinge"), "labels that are 1 or -1, and one is"),
        (lambda: MLP([2], loss="torch.nn.BCEWithLogitsLoss"), "from 0 to 1, .* called logistic"),
        (lambda: MLP([2], loss=nn.functional.binary_cross_entropy_with_logits), "called logistic"),
        (lambda: MLP([2], loss=lambda f, y: (f - y).sum()), r"returned shape \(\) for 3 samples"),
        (lambda: MLP([2], loss=lambda f, y: (f != y).float()), "no gradient"),
        (lambda: MLP([2], loss=lambda f: f), "failed with TypeError"),
        (lambda: RandomFeatures(8, solver="min_norm", loss="l1"), "only for the square loss"),
        (lambda: RandomFeatures(8, solver="line_search", regularizer=Ridge()), "no regularizer but symmetry"),
        (lambda: MLP(regularizer=Ridge), "must be an instance"),
        (lambda: MLP(regularizer=Ridge(-1)), "weight must be"),
        (lambda: MLP([2], regularizer=Unreduced()), r"real scalar tensor, not .* shape \(16,\)"),
        (lambda: MLP(init_scale=-1), "init_scale must be"),
        (lambda: MLP(initializer="xavier"), "function of the network"),
        (lambda: MLP([2], initializer="torch.nn.init.zeros_"), "gets the whole network"),
    ],
)
def test_bad_arguments_name_their_cause(train, make, cause):
    with pytest.raises(InputError, match=cause):
        train(make(), SeenDomainDataModule(4, "x0 + x1"))


@pytest.mark.parametrize(("name", "value"), [("loss", "mine.quartic"), ("loss", nn.L1Loss()), ("regularizer", Ridge())])
def test_a_loaded_model_predicts_without_the_users_code_and_trains_only_with_it(train, mine, name, value):
    model = MLP([4], initializer="mine.orthogonal", init_scale=0.5, **{name: value})
    train(model, f2(), max_epochs=1).save_checkpoint("model.ckpt", weights_only=False)
    del sys.modules["mine"]
    loaded = MLP.load_from_checkpoint("model.ckpt", weights_only=True)
    assert torch.equal(loaded(CUBE), model(CUBE))
    with pytest.raises(InputError, match=f"pass it again: .*{name}="):
        train(loaded, f2())
    assert "mine" not in sys.modules
    again = MLP.load_from_checkpoint("model.ckpt", weights_only=True, **{name: value})
    train(again, f2(), max_epochs=1)
    assert again.history.terms.keys() == model.history.terms.keys()


def test_a_run_with_all_four_resumes_exactly(fit, gotu, mine):
    options = ["--model.loss=mine.quartic", "--model.init_scale=0.5", "--model.initializer=mine.orthogonal"]
    options += ["--model.regularizer=mine.Mixed", "--model.regularizer.power=1", "--model.regularizer.weight=0.1"]
    whole = fit(*options, "--run_dir=whole")
    fit(*options, "--run_dir=halves", "--trainer.max_epochs=2")
    halves = fit(*options, "--run_dir=halves")
    assert "Resuming" in halves.out
    assert halves.results == whole.results
    assert halves.metrics.equals(whole.metrics)
    assert whole.metrics[["loss/criterion", "loss/regularizer"]].count().tolist() == [4, 4]
    assert json.loads(gotu("inspect", "whole", "--json").out)["loss"]["full"] == whole.summary["loss"]["full"]


def test_the_loss_that_ends_a_run_is_shown_and_kept(fit):
    outcome = fit("--model=RandomFeatures", "--model.width=8", "--model.loss=logistic", "--stop_at_loss=0.7")
    last = outcome.metrics["loss/criterion"].iloc[-1]
    assert outcome.summary["status"] == "converged"
    assert outcome.summary["loss"]["criterion"] == pytest.approx(last)
    headings, values = next(pair for pair in pairwise(outcome.out.splitlines()) if "criterion" in pair[0])
    assert values[: headings.index("criterion") + len("criterion")].endswith(f" {last:.3g}")
    assert f"{last:.4g}" in outcome.out.partition("Converged")[2]


def test_a_loss_for_signs_points_from_noise_to_flips(train):
    with pytest.raises(InputError, match="label_flips in place of label_noise"):
        train(MLP([2], loss="hinge"), f2(label_noise=0.1))


@pytest.mark.filterwarnings("error")
def test_an_initializer_that_finds_no_layer_is_warned_of():
    def zero_biases(network):
        for layer in network.modules():
            if isinstance(layer, nn.Linear):
                layer.bias.data.zero_()

    MLP([4], initializer=zero_biases).build(BooleanCube(4))
    with pytest.warns(UserWarning, match="changed nothing.* neurons, weights"):
        gotu_pl.MeanField(4, initializer=zero_biases).build(BooleanCube(4))
    gotu_pl.DiagonalLinear(initializer=lambda network: network.bias.zero_()).build(BooleanCube(4))


def test_an_initializer_works_beside_lazy_layers_and_sparse_buffers():
    class Unusual(GotuModule):
        def build_network(self, domain):
            network = nn.Sequential(nn.LazyLinear(3), nn.Linear(3, 1))
            network.register_buffer("mask", torch.eye(3).to_sparse())
            return network

    assert not Unusual(initializer=lambda network: network[1].bias.zero_()).build(BooleanCube(4)).network[1].bias


@pytest.mark.parametrize(
    ("penalty", "cause"),
    [("network(points)", "must return a real scalar"), ("points[:, 9].sum()", "Bad.penalty failed: index 9")],
)
def test_a_bad_penalty_is_met_before_the_folder(fit, penalty, cause):
    Path("bad.py").write_text(BAD.format(penalty))
    outcome = fit("--model.regularizer=bad.Bad", "--run_dir=run")
    assert (outcome.code, cause in outcome.err, Path("run").exists()) == (2, True, False), outcome.err


def test_a_penalty_is_tried_at_the_fits_precision_and_one_without_a_gradient_is_warned_of(fit):
    Path("bad.py").write_text(BAD.format("(network(points).detach() @ labels.double())"))
    outcome = fit("--model.regularizer=bad.Bad", "--trainer={precision: 64, max_steps: 1}")
    assert (outcome.code, "Bad.penalty has no gradient" in outcome.err) == (0, True), outcome.err


class Normed(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(nn.BatchNorm1d(domain.dimension), nn.Linear(domain.dimension, 1))


class Elsewhere(Regularizer):
    def penalty(self, network, points, labels, generator):
        return network(-points).square().mean() + network.network[0](-points).square().mean()


@pytest.mark.parametrize("term", [{"symmetry": {"group": "cyclic"}}, {"regularizer": Elsewhere()}])
def test_running_statistics_are_those_of_the_training_batches_alone(train, term):
    models = Normed(**term), Normed()
    for model in models:
        train(model, SeenDomainDataModule(4, "x1*x2", seen="x0 == 1", seed=0))
    torch.testing.assert_close(*(dict(model.named_buffers()) for model in models), atol=0, rtol=0)
