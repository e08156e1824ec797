import copy
import itertools
from functools import partial

import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping
from torch import nn

from gotu_pl import MLP, DegreeCurriculum, GotuModule, InputError, SeenDomainDataModule, WalshCoefficients
from gotu_pl.theory import BooleanCube

CUBE = torch.tensor(list(itertools.product([1.0, -1.0], repeat=5)))


def f2(**options):
    return SeenDomainDataModule(5, "x0*x1", seen="x0 == 1 or x1 == 1", **options)


class Custom(GotuModule):
    def __init__(self, outputs=1, dropout=0.0):
        super().__init__()
        self.outputs, self.dropout = outputs, dropout

    def build_network(self, domain):
        return nn.Sequential(nn.Linear(domain.dimension, 8), nn.Dropout(self.dropout), nn.Linear(8, self.outputs))


def test_the_default_mlp_is_the_papers():
    layers = list(MLP().build(BooleanCube(15)).network)
    assert [tuple(layer.weight.shape) for layer in layers[::2]] == [
        (512, 15),
        (1024, 512),
        (512, 1024),
        (64, 512),
        (1, 64),
    ]
    assert [type(layer) for layer in layers[1::2]] == [nn.ReLU] * 4


def test_training_is_plain_gradient_descent_on_the_mean_squared_error(train):
    model = MLP([8], optimizer=partial(torch.optim.SGD, lr=0.1)).build(BooleanCube(5))
    network = copy.deepcopy(model.network)
    seen = CUBE[(CUBE[:, 0] == 1) | (CUBE[:, 1] == 1)]
    losses = []
    for _ in range(3):
        loss = ((network(seen)[:, 0] - seen[:, 0] * seen[:, 1]) ** 2).mean()
        for weight, gradient in zip(network.parameters(), torch.autograd.grad(loss, network.parameters()), strict=True):
            weight.data -= 0.1 * gradient
        losses.append(loss.item())
    rows = train(model, f2()).logger.rows
    assert [rows[step]["loss/train"] for step in (1, 2, 3)] == pytest.approx(losses, rel=1e-5)
    torch.testing.assert_close(model.network(CUBE), network(CUBE))


def test_the_epochs_loss_weighs_a_short_last_batch_by_its_size(train):
    model = MLP([8], optimizer=partial(torch.optim.SGD, lr=0.0))
    row = train(model, f2(batch_size=23), max_epochs=1).logger.rows[2]
    assert row["loss/train"] == pytest.approx(row["loss/seen"], rel=1e-5)


def test_losses_and_accuracies_are_those_of_the_definition_and_ignore_dropout(train):
    model, data = Custom(dropout=0.5), f2()
    trainer = train(model, data)
    assert model.training
    outputs, labels = model.eval()(CUBE).detach(), CUBE[:, 0] * CUBE[:, 1]
    unseen = (CUBE[:, 0] == -1) & (CUBE[:, 1] == -1)
    expected = {}
    for region, inside in {"seen": ~unseen, "unseen": unseen, "full": unseen | ~unseen}.items():
        expected[f"loss/{region}"] = ((outputs - labels) ** 2)[inside].mean().item()
        expected[f"accuracy/{region}"] = (outputs.sign() == labels)[inside].float().mean().item()
    assert {key: trainer.logger.rows[3][key] for key in expected} == pytest.approx(expected, rel=1e-5)
    assert trainer.test(model, data, verbose=False) == [pytest.approx(expected, rel=1e-5)]


def test_losses_and_coefficients_share_one_pass(train):
    model, evaluated = MLP([4]).build(BooleanCube(5)), []
    model.network.register_forward_hook(lambda net, _, out: None if net.training else evaluated.append(len(out)))
    train(model, f2(), WalshCoefficients(), num_sanity_val_steps=0)
    assert evaluated == [32] * 4


def test_a_measurement_is_of_the_current_weights(train):
    model = MLP([4])
    train(model, f2())
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.zero_()
    assert model.measurement().scores["loss"]["full"].value == 1


def test_numpy_integers_do_not_spoil_a_checkpoint(train):
    data = SeenDomainDataModule(np.int64(4), "x0", seed=np.int64(1), train_size=np.int64(9))
    train(MLP([np.int64(3)]), data, DegreeCurriculum(radii=np.arange(2, 4))).save_checkpoint("model.ckpt")
    assert MLP.load_from_checkpoint("model.ckpt", weights_only=True).domain == BooleanCube(4)


def test_an_output_that_would_broadcast_is_refused(train):
    with pytest.raises(InputError, match=r"returned shape \(32, 2\)"):
        train(Custom(outputs=2), f2())


@pytest.mark.parametrize("precision", ["32-true", "64-true"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: MLP((7, 3), optimizer=partial(torch.optim.Adam, lr=0.01)),
        lambda: MLP([7], optimizer=lambda parameters: torch.optim.Adam(parameters)),
        lambda: Custom(1, 0.25),
    ],
)
def test_a_checkpoint_loads_safely_and_predicts_the_same(train, make, precision):
    model = make()
    train(model, f2(), precision=precision).save_checkpoint("model.ckpt", weights_only=False)
    loaded = type(model).load_from_checkpoint("model.ckpt", weights_only=True)
    assert torch.equal(loaded.eval()(CUBE.to(model.dtype)), model.eval()(CUBE.to(model.dtype)))


@pytest.mark.parametrize(
    "name",
    ["Adadelta", "Adafactor", "Adagrad", "Adam", "AdamW", "Adamax", "ASGD", "LBFGS", "NAdam", "RMSprop", "Rprop"],
)
def test_torch_optimizers_lower_the_loss(train, name):
    torch.manual_seed(0)
    rows = train(MLP([8], optimizer={"class_path": name, "init_args": {"lr": 0.01}}), f2()).logger.rows
    assert rows[3]["loss/seen"] < rows[0]["loss/seen"]


def test_adam_is_fused_only_if_the_user_asks():
    def fused(**arguments):
        model = MLP([2], optimizer=partial(torch.optim.Adam, **arguments)).build(BooleanCube(2))
        return model.configure_optimizers().defaults["fused"]

    assert [fused(), fused(fused=False), fused(fused=True)] == [None, False, True]


HALVING = {"class_path": "StepLR", "init_args": {"step_size": 1, "gamma": 0.5}}
WARM_UP = {"class_path": "ConstantLR", "init_args": {"factor": 0.1, "total_iters": 2}}


@pytest.mark.parametrize(
    ("arguments", "share"),
    [
        ({"lr_scheduler": HALVING}, 0.5**3),
        ({"lr_scheduler": HALVING, "lr_interval": "step"}, 0.5**6),
        ({"lr_scheduler": partial(torch.optim.lr_scheduler.ExponentialLR, gamma=0.1)}, 0.1**3),
        ({"lr_scheduler": {"class_path": "ReduceLROnPlateau", "init_args": {"patience": 0, "threshold": 0.9}}}, 0.01),
        ({"lr_scheduler": {"class_path": "LambdaLR", "init_args": {"lr_lambda": "math.factorial"}}}, 6),
        (
            {
                "lr_scheduler": {
                    "class_path": "SequentialLR",
                    "init_args": {"schedulers": [WARM_UP, HALVING], "milestones": [2]},
                }
            },
            0.5,
        ),
    ],
)
def test_schedulers_set_the_learning_rate(train, arguments, share):
    trainer = train(MLP([4], **arguments), f2(batch_size=12))
    assert trainer.optimizers[0].param_groups[0]["lr"] == pytest.approx(3e-3 * share)


def test_lightnings_own_callbacks_can_monitor_the_losses(train):
    stopper = EarlyStopping("loss/unseen", min_delta=100, patience=2)
    assert train(MLP([4]), f2(), stopper, max_epochs=50).current_epoch == 3


def test_a_model_refuses_data_of_another_dimension(train):
    with pytest.raises(InputError, match=r"built for \{-1, 1\}\^4"):
        train(MLP([4]).build(BooleanCube(4)), f2())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_losses_of_the_cpu(train):
    model = MLP([8]).build(BooleanCube(5))
    rows = [
        train(copy.deepcopy(model), f2(seed=0), accelerator=kind, devices=1).logger.rows[3] for kind in ("cpu", "gpu")
    ]
    assert rows[0]["loss/full"] == pytest.approx(rows[1]["loss/full"], rel=1e-3)
