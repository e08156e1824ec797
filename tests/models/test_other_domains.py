import itertools
import math
from functools import partial

import pytest
import torch

from gotu_pl import (
    MLP,
    ComplexRandomFeatures,
    DegreeCurriculum,
    GotuModule,
    InputError,
    RandomFeatures,
    RealDataModule,
    RootsOfUnityDataModule,
    StopAtLoss,
    Transformer,
)
from gotu_pl.theory import Alphabet, BooleanCube, Gaussian, RootsOfUnity
from gotu_pl.theory.symmetry.groups import read_group
from gotu_pl.theory.symmetry.search import search

ROOTS = [complex(math.cos(2 * math.pi * k / 3), math.sin(2 * math.pi * k / 3)) for k in range(3)]
POINTS = torch.tensor(list(itertools.product(ROOTS, repeat=3)), dtype=torch.complex128)
SEEN = POINTS[POINTS[:, 0] == 1]


def roots(**options):
    return RootsOfUnityDataModule(3, "x0*x1", 3, seen="x0 == 1", **options)


def features(model, points):
    neurons = torch.view_as_complex(model.network.neurons.double())
    return (1 + points @ neurons[:, :-1].T + neurons[:, -1]) ** 2


@pytest.mark.parametrize(("solver", "epochs"), [("min_norm", 1), ("line_search", 30), ("optimizer", 400)])
@pytest.mark.slow_except("min_norm-*", "line_search-*")
def test_each_way_to_fit_complex_features_finds_the_interpolator_of_least_norm(train, solver, epochs):
    torch.manual_seed(0)
    optimizer = partial(torch.optim.SGD, lr=5e-4, momentum=0.9)
    model = ComplexRandomFeatures(64, solver=solver, optimizer=optimizer)
    trainer = train(model, roots(), max_epochs=epochs, check_val_every_n_epoch=epochs)
    least = torch.linalg.pinv(features(model, SEEN), rtol=1e-9) @ (SEEN[:, 0] * SEEN[:, 1])
    expected = features(model, POINTS) @ least
    trainer.save_checkpoint("model.ckpt", weights_only=False)
    outputs = ComplexRandomFeatures.load_from_checkpoint("model.ckpt")(POINTS).detach().to(expected.dtype)
    torch.testing.assert_close(outputs, expected, atol=1e-3, rtol=0)
    errors = (expected - POINTS[:, 0] * POINTS[:, 1]).abs().square()
    assert model.measurement().scores["loss"]["full"].value == pytest.approx(errors.mean().item(), abs=2e-3)


def test_the_complex_training_loss_is_the_mean_squared_modulus(train):
    model = MLP([8], optimizer=partial(torch.optim.SGD, lr=0.0))
    rows = train(model, roots(batch_size=4), max_epochs=1, precision="64-true").logger.rows
    errors = model(SEEN) - SEEN[:, 0] * SEEN[:, 1]
    assert rows[3]["loss/train"] == pytest.approx((errors.real**2 + errors.imag**2).mean().item(), rel=1e-12)


@pytest.mark.slow
def test_wide_complex_features_leak_one_over_d_plus_two(gotu):
    options = ["--data.dimension=5", "--data.train_size=null", "--wandb.mode=disabled"]
    summary = gotu("fit", "--config=configs/roots_of_unity.yaml", *options).summary
    assert complex(*summary["coefficients"]["x0*x1"]) == pytest.approx(1 / 7, abs=0.02)
    assert (summary["status"], summary["interpolator"]) == ("converged", {"x1": [1, 0]})


@pytest.mark.parametrize(("config", "poster"), [("real_sparse", 0.374), ("real_small_features", 0.001)])
@pytest.mark.slow_except("real_small_features-*")
def test_only_small_features_keep_the_min_degree_bias_on_gaussian_inputs(gotu, config, poster):
    options = ["--data.train_size=4096", "--data.eval_size=16384", "--wandb.mode=disabled"]
    summary = gotu("fit", f"--config=configs/{config}.yaml", *options).summary
    assert summary["coefficients"]["x0"] == pytest.approx(poster, abs=0.06)


@pytest.mark.parametrize(
    ("target", "activation", "scale"), [("x1*x2*x3", "(1+x)^3", 0.003), ("x1*x2*x3*x4", "(1+x)^4", 0.03)]
)
def test_min_norm_resolves_degrees_that_the_gram_matrix_loses(train, target, activation, scale):
    torch.manual_seed(0)
    model = RandomFeatures(256, activation, solver="min_norm", feature_scale=scale)
    data = RealDataModule(5, target, seen="x0 == 1", train_size=1500, eval_size=64)
    train(model, data, StopAtLoss(1e-9))
    points, labels = data.sample
    assert model.history.status == "converged"
    assert (model(points) - labels).square().mean().item() == pytest.approx(model.history.loss, rel=0.1, abs=1e-16)
    assert model.measurement().scores["loss"]["seen"].value < 1e-8


class OwnComplex(GotuModule):
    takes_complex_inputs = True

    def build_network(self, domain):
        return torch.nn.Linear(domain.dimension, 1, dtype=torch.complex64)


@pytest.mark.parametrize(("precision", "dtype"), [("32-true", torch.complex64), ("64-true", torch.complex128)])
def test_a_users_complex_layers_follow_the_precision_and_reload(train, precision, dtype):
    model = OwnComplex()
    train(model, roots(), precision=precision).save_checkpoint("model.ckpt")
    outputs = OwnComplex.load_from_checkpoint("model.ckpt")(POINTS)
    assert outputs.dtype == dtype
    assert torch.equal(outputs, model(POINTS))


def test_a_factor_with_no_real_zero_does_not_stop_sampling():
    assert (RealDataModule(2, "x1", seen="x0^3 == 1", train_size=5).sample[0][:, 0] == 1).all()


@pytest.mark.parametrize(("scale", "variance"), [(None, 1 / 4), (0.03, 0.03**2)])
def test_features_have_the_variance_of_their_regime(scale, variance):
    real = RandomFeatures(4096, feature_scale=scale).build(Gaussian(4)).network.neurons
    pairs = ComplexRandomFeatures(4096, feature_scale=scale).build(RootsOfUnity(4, 3)).network.neurons
    assert [real.square().mean(), *(2 * pairs.square().mean((0, 1)))] == pytest.approx([variance] * 3, rel=0.05)


@pytest.mark.parametrize(
    "data", [partial(RootsOfUnityDataModule, order=3), partial(RealDataModule, alphabet=[0.1, 1, -1])]
)
@pytest.mark.parametrize("model", [partial(MLP, [32]), partial(Transformer, 16, 1, 2, 8, 16)])
@pytest.mark.slow_except("model0-data1")
def test_networks_follow_a_curriculum_on_finite_alphabets(train, data, model):
    torch.manual_seed(0)
    model = model(optimizer=partial(torch.optim.Adam, lr=0.01), symmetry={"group": "cyclic", "samples": 8})
    train(model, data(3, "x0 + x1 + x2"), DegreeCurriculum(threshold=0.02), max_epochs=900, check_val_every_n_epoch=900)
    assert [stage["samples"] for stage in model.history.stages] == [7, 19, 27]
    assert model.measurement().scores["loss"]["full"].value < 0.05


@pytest.mark.parametrize(
    ("model", "domain", "cause"),
    [
        (RandomFeatures, RootsOfUnity(3, 3), "Use ComplexRandomFeatures"),
        (ComplexRandomFeatures, BooleanCube(3), "does not take the real inputs"),
        (partial(ComplexRandomFeatures, activation="relu"), RootsOfUnity(3, 3), "complex numbers"),
    ],
)
def test_a_pairing_that_makes_no_sense_is_refused(model, domain, cause):
    with pytest.raises(InputError, match=cause):
        model().build(domain)


def test_signs_are_symmetries_only_where_they_stay_in_the_domain():
    for domain in (Alphabet(3, [0, 1]), RootsOfUnity(3, 3)):
        with pytest.raises(InputError, match="leads out of"):
            read_group("sign_invariant", domain)
    for order, expected in [(3, ["cyclic"]), (4, ["cyclic", "sign_equivariant"])]:
        data = RootsOfUnityDataModule(5, "cyclic(x0*x1^2)", order)
        assert search(*data.sample, data.task.domain)[0] == expected
    data = RealDataModule(3, "x0 + x1 + x2", train_size=99)
    assert {each.verdict for each in search(*data.sample, data.task.domain)[1].values()} == {"undecided"}
