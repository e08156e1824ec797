"""Lightning's and PyTorch's own features, with our models."""

import copy
from functools import partial

import pytest
import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import (
    LearningRateFinder,
    LearningRateMonitor,
    StochasticWeightAveraging,
    WeightAveraging,
)
from torch.nn.utils import parameters_to_vector
from torch.utils.data import DataLoader, TensorDataset

import gotu_pl
from gotu_pl import MLP, InputError, Regularizer, SeenDomainDataModule, WalshCoefficients
from gotu_pl.theory import BooleanCube, Gaussian, Task

CUBE = BooleanCube(4).points()
LABELS = CUBE[:, 0] * CUBE[:, 1]
SGD = partial(torch.optim.SGD, lr=0.05)


class Ridge(Regularizer):
    def penalty(self, network, points, labels, generator):
        return sum(each.square().sum() for each in network.parameters())


MODELS = {
    "mlp": partial(MLP, [8], optimizer=SGD),
    "penalized": partial(MLP, [8], optimizer=SGD, loss="l1", regularizer=Ridge(0.01), symmetry={"samples": 4}),
    "features": partial(gotu_pl.RandomFeatures, 8, optimizer=SGD),
    "solver": partial(gotu_pl.RandomFeatures, 8, solver="line_search", steps_per_epoch=2),
    "mean_field": partial(gotu_pl.MeanField, 8, optimizer=SGD),
    "transformer": partial(gotu_pl.Transformer, 4, 1, 1, 2, 4, optimizer=SGD),
}


def made(name):
    torch.manual_seed(0)
    return MODELS[name]()


def data(batch_size=16):
    return SeenDomainDataModule(4, "x0*x1", batch_size=batch_size, seed=0)


def loader(points=CUBE, labels=LABELS, batch_size=16):
    return DataLoader(TensorDataset(points, labels), batch_size=batch_size, generator=torch.Generator())


def weights(model):
    return parameters_to_vector(model.parameters()).detach()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.slow_except("mlp")
def test_a_compiled_model_logs_what_the_plain_one_does(train, name):
    torch.compiler.reset()
    plain = train(made(name), data(8)).logger.rows
    compiled = train(torch.compile(made(name), backend="aot_eager" if name == "mlp" else "eager"), data(8)).logger.rows
    assert compiled == {step: pytest.approx(row, rel=1e-4) for step, row in plain.items()}


@pytest.mark.parametrize("name", MODELS)
def test_a_dataloader_trains_as_the_datamodule_does(train, name):
    expected = made(name)
    train(expected, data())
    model = made(name)
    train(model, loader(CUBE.double(), LABELS.long()[:, None], batch_size=5 if name == "solver" else 16))
    torch.testing.assert_close(weights(model), weights(expected))
    assert model.history.terms == pytest.approx(expected.history.terms, rel=1e-5)


def test_loaders_validate_test_and_predict(workdir):
    model, points = made("mlp"), torch.randn(7, 3)
    trainer = Trainer(max_epochs=1, logger=False, accelerator="cpu", enable_progress_bar=False)
    trainer.fit(model, *[batches := loader(points, points[:, 0], 4)] * 2)
    loss = pytest.approx((model(points) - points[:, 0]).square().mean().item())
    assert (model.domain, trainer.callback_metrics["loss/validation"]) == (Gaussian(3), loss)
    assert trainer.test(model, batches, verbose=False) == [{"loss/test": loss}]
    torch.testing.assert_close(torch.cat(trainer.predict(model, DataLoader(points, 4))), model(points).detach())


def test_a_callbacks_task_gives_the_model_its_domain_and_its_measurement(train):
    model = MLP([4])
    train(model, loader(), WalshCoefficients(task=Task(gotu_pl.theory.Alphabet(4, [-1, 0, 1]), "x0*x1")))
    assert len(model.measurement().outputs) == 3**4


@pytest.mark.parametrize(
    ("batches", "cause"),
    [
        (lambda: DataLoader(CUBE, 4), "must be a pair of tensors"),
        (lambda: loader(labels=CUBE), r"shapes \(16, 4\) and \(16, 4\)"),
        (lambda: iter(loader()), "model.build"),
        (lambda: loader(CUBE * 1j), "which roots of unity"),
    ],
)
def test_batches_that_say_too_little_are_refused(train, batches, cause):
    with pytest.raises(InputError, match=cause):
        train(MLP([4]), batches())


def test_accumulated_batches_are_one_large_batch(train):
    large = made("mlp")
    train(large, data())
    small = made("mlp")
    train(small, data(4), accumulate_grad_batches=4)
    torch.testing.assert_close(weights(small), weights(large))
    assert small.history.loss == pytest.approx(large.history.loss)


class Trail(Callback):
    def __init__(self):
        self.weights = []

    def on_train_batch_end(self, trainer, model, *_):
        self.weights.append(weights(model))


@pytest.mark.parametrize("batches", [data, loader])
@pytest.mark.parametrize(
    ("averaging", "averaged"),
    [(WeightAveraging, slice(None)), (partial(StochasticWeightAveraging, 0.05, swa_epoch_start=3), slice(1, -1))],
)
def test_weight_averaging_ends_at_the_mean_which_is_what_is_measured(train, averaging, averaged, batches):
    model, trail, coefficients = made("mlp"), Trail(), WalshCoefficients(task=data().task)
    rows = train(model, batches(), coefficients, averaging(), trail, max_epochs=6).logger.rows
    torch.testing.assert_close(weights(model), torch.stack(trail.weights[averaged]).mean(0))
    assert rows[6]["coef/x0_x1"] == pytest.approx((model(CUBE) * LABELS).mean().item(), abs=1e-6)
    assert rows[6]["loss/full"] == model.measurement().scores["loss"]["full"].value


def test_a_measurement_is_of_the_weights_at_its_call_and_stays_so(train):
    model, sampled = MLP([4]), SeenDomainDataModule(30, "x0", train_size=8, eval_size=50)
    train(model, sampled, max_epochs=1)
    expected, earlier = model.measurement().loss_by_weight(), model.measurement()
    for parameter in model.parameters():
        parameter.data.zero_()
    assert {loss.value for loss in model.measurement().loss_by_weight()} == {1}
    assert earlier.loss_by_weight() == expected


def test_muon_gets_the_hidden_matrices_and_adamw_the_rest_also_after_resuming(train):
    muon, halving = (
        partial(torch.optim.Muon, lr=0.02, weight_decay=0.3),
        {"class_path": "StepLR", "init_args": {"step_size": 1, "gamma": 0.5}},
    )
    model = MLP([8], optimizer=muon, lr_scheduler=halving).build(BooleanCube(4))
    network, resumed = copy.deepcopy(model.network), copy.deepcopy(model)
    parts = (
        muon([network[0].weight]),
        torch.optim.AdamW([network[0].bias, *network[2].parameters()], weight_decay=0.3),
    )
    for epoch in range(4):
        network.zero_grad()
        (network(CUBE)[:, 0] - LABELS).square().mean().backward()
        for part in parts:
            part.param_groups[0]["lr"] = 0.02 / 2**epoch
            part.step()
    trainer = train(model, loader(), LearningRateMonitor(), max_epochs=2)
    trainer.save_checkpoint("half.ckpt", weights_only=False)
    train(resumed, loader(), ckpt_path="half.ckpt", max_epochs=4)
    torch.testing.assert_close(weights(resumed), weights(network))
    assert [value for name, value in trainer.logger.rows[1].items() if name.startswith("lr-")] == [0.01, 0.01]


def test_every_row_is_of_the_averaged_weights_within_validation_or_not(train):
    def coefficients(pace):
        callbacks = WalshCoefficients(["x0*x1"]), WeightAveraging()
        rows = train(made("mlp"), data(), *callbacks, max_epochs=6, check_val_every_n_epoch=pace).logger.rows
        return [row["coef/x0_x1"] for row in rows.values()]

    assert coefficients(4) == coefficients(1)


def test_a_loader_is_not_mistaken_for_the_datamodule_of_an_earlier_call(train):
    trainer = train(model := made("mlp"), data())
    (logged,) = trainer.test(model, loader(labels=-LABELS), verbose=False)
    assert logged == {"loss/test": pytest.approx((model(CUBE) + LABELS).square().mean().item())}
    assert model.measurement().scores["loss"]["full"].value == pytest.approx(
        (model(CUBE) - LABELS).square().mean().item()
    )


def test_the_history_survives_a_tuner_and_a_test_of_the_best_checkpoint(train):
    model = made("mlp")
    model.lr = 0.1
    finder = LearningRateFinder(num_training_steps=25)
    trainer = train(model, data(), finder, gotu_pl.StopAtLoss(99), enable_checkpointing=True, max_epochs=50)
    trainer.test(model, data(), ckpt_path="best", verbose=False)
    assert (model.history.status, model.history.loss) == ("converged", trainer.logger.rows[1]["loss/train"])
