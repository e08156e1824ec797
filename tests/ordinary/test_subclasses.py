"""Overriding Lightning's hooks, and saving hyperparameters, as one does in any LightningModule."""

import copy
import inspect
from functools import partial

import pytest
import torch
from lightning import LightningModule
from lightning.pytorch.core.hooks import CheckpointHooks, ModelHooks
from torch import nn
from torch.utils.data import DataLoader

from gotu_pl import MLP, DegreeCurriculum, GotuModule, InputError, SeenDomainDataModule, WalshCoefficients
from gotu_pl.theory import BooleanCube

ADAM = partial(torch.optim.Adam, lr=0.01)
CUBE = BooleanCube(4).points()
HOOKS = [
    *(name for name in (*vars(ModelHooks), *vars(CheckpointHooks)) if name.startswith(("on_", "configure_model"))),
    *("setup", "teardown", "configure_callbacks", "validation_step", "test_step", "transfer_batch_to_device"),
]


def data():
    return SeenDomainDataModule(4, "parity", seen="weight < 4", batch_size=4, seed=0)


def fitted(train, kind):
    torch.manual_seed(0)
    model = kind([64], optimizer=ADAM)
    trainer = train(model, data(), DegreeCurriculum(2, threshold=0.7), WalshCoefficients(), max_epochs=200)
    assert model.history.status == "converged"
    return model, trainer


def test_the_base_class_stands_directly_on_lightnings():
    assert GotuModule.__bases__ == (LightningModule,)
    assert list(inspect.signature(GotuModule).parameters)[:2] == ["symmetry", "optimizer"]


def test_no_hook_needs_a_call_to_super(train, counted):
    def as_in_lightning(name):
        return lambda self, *args, **kwargs: getattr(LightningModule, name)(self, *args, **kwargs)

    own = type("Own", (MLP,), {name: as_in_lightning(name) for name in HOOKS})
    (expected, plain), (model, trainer) = fitted(train, MLP), fitted(train, own)
    assert trainer.logger.rows == plain.logger.rows
    assert counted(model.history.stages) == counted(expected.history.stages)
    trainer.save_checkpoint("own.ckpt", weights_only=False)
    assert torch.equal(own.load_from_checkpoint("own.ckpt")(CUBE), expected(CUBE))


def test_steps_of_ones_own_train_and_are_watched_like_the_base_classs(train):
    class Own(MLP):
        def training_step(self, batch, batch_idx):
            x, y = batch
            return nn.functional.mse_loss(self(x), y)

        def validation_step(self, batch, batch_idx):
            x, y = batch
            self.log("mine", nn.functional.mse_loss(self(x), y))

    (_, plain), (_, trainer) = fitted(train, MLP), fitted(train, Own)
    for step, row in trainer.logger.rows.items():
        assert row.pop("mine", row["loss/full"]) == pytest.approx(row["loss/full"], rel=1e-5)
        assert row == plain.logger.rows[step]
    assert "mine" in trainer.callback_metrics


def test_configure_optimizers_has_the_trainer_and_the_network(train):
    class OneCycle(MLP):
        def configure_optimizers(self):
            optimizer, steps = ADAM(self.parameters()), self.trainer.estimated_stepping_batches
            scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=steps)
            return [optimizer], [{"scheduler": scheduler, "interval": "step"}]

    scheduler = train(OneCycle([4]), data()).lr_scheduler_configs[0].scheduler
    assert scheduler.total_steps == scheduler.last_epoch == 3 * 4


def test_layers_may_be_made_in_the_constructor(train):
    class Own(GotuModule):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.layer = nn.Linear(4, 1)

        def forward(self, x):
            return self.layer(x)

    model = Own(optimizer=partial(torch.optim.SGD, lr=0.2), symmetry={"group": "cyclic"})
    train(model, SeenDomainDataModule(4, "x0 + x1 + x2 + x3"), max_epochs=40)
    assert model.layer.weight[0].tolist() == pytest.approx([1] * 4, abs=1e-3)
    with pytest.raises(InputError, match="does not implement build_network"):
        GotuModule().build(BooleanCube(4))(CUBE)


class WithModule(GotuModule):
    def __init__(self, activation, width=3, ignore=(), **kwargs):
        super().__init__(**kwargs)
        self.save_hyperparameters(ignore=ignore)
        self.activation = activation

    def build_network(self, domain):
        return nn.Sequential(nn.Linear(4, self.hparams.width), self.activation, nn.Linear(self.hparams.width, 1))


@pytest.mark.parametrize("weights_only", [False, True])
@pytest.mark.parametrize("ignore", [[], ["activation"]])
@pytest.mark.slow_except("ignore0-False", "ignore1-True")
def test_saved_hyperparameters_with_a_module_among_them_load_safely(train, ignore, weights_only):
    model = WithModule(nn.PReLU(), 5, ignore, optimizer=ADAM)
    trainer = train(model, data())
    trainer.save_checkpoint("own.ckpt", weights_only=weights_only)
    loaded = WithModule.load_from_checkpoint("own.ckpt", weights_only=True, activation=nn.PReLU())
    assert torch.equal(loaded(CUBE), model(CUBE))
    assert (trainer.logger.params["width"], loaded.configure_optimizers().defaults["lr"]) == (5, 0.01)
    with pytest.raises((InputError, TypeError), match="activation"):
        WithModule.load_from_checkpoint("own.ckpt")


def test_arguments_are_saved_as_the_outermost_constructor_got_them(train):
    class Doubled(MLP):
        def __init__(self, half, **kwargs):
            half *= 2
            super().__init__([half] * kwargs.pop("depth"), **kwargs)

    trainer = train(Doubled(2, depth=3), data())
    trainer.save_checkpoint("own.ckpt")
    assert trainer.logger.params == {"half": 2, "depth": 3}
    assert Doubled.load_from_checkpoint("own.ckpt").widths == (4, 4, 4)


def test_a_state_dict_or_a_copy_is_a_whole_model_without_the_trainer(train):
    model, _ = fitted(train, MLP)
    (unbuilt := MLP([64])).load_state_dict(model.state_dict())
    torch.save(model, "whole.pt")
    for other in (unbuilt, copy.deepcopy(model), torch.load("whole.pt", weights_only=False)):
        assert torch.equal(other(CUBE), model(CUBE))
        with pytest.raises(InputError, match="has no task"):
            other.measurement()


def test_one_trainer_keeps_each_models_history_apart(train):
    first, trainer = fitted(train, MLP)
    second, stages = MLP([4]), copy.deepcopy(first.history.stages)
    trainer.fit_loop.max_epochs = trainer.current_epoch + 1
    trainer.fit(second, data())
    assert (first.history.stages, second.history.stages[0]["epochs"], second.history.status) == (stages, 1, None)


def test_a_returned_dict_names_terms_beside_those_of_the_base_step(train):
    class Penalized(MLP):
        def training_step(self, batch, batch_idx):
            return {"loss": super().training_step(batch, batch_idx) + 7, "regularizer": 7.0}

    assert fitted(train, Penalized)[0].history.terms == {**fitted(train, MLP)[0].history.terms, "regularizer": 7}


class SharedStep(MLP):
    def validation_step(self, batch, batch_idx):
        self.parts = self.count(*batch)

    def count(self, x, y):
        return 2


def test_an_evaluation_batch_is_a_pair(train):
    train(model := SharedStep([4]), data())
    assert model.parts == 2


class OwnLayer(GotuModule):
    def __init__(self, activation=nn.Tanh, **kwargs):
        super().__init__(**kwargs)
        self.save_hyperparameters()
        self.layer = nn.Sequential(nn.Linear(4, 1), activation())

    def forward(self, x):
        return self.layer(x)[:, 0]

    def training_step(self, batch, batch_idx):
        return (self(batch["x"]) - batch["y"]).square().mean()


def test_own_layers_and_steps_take_any_batch_and_reload_with_a_default_that_is_a_class(train):
    model = OwnLayer(optimizer=partial(torch.optim.Adam, lr=0.3))
    trainer = train(model, DataLoader([{"x": x, "y": x[0]} for x in CUBE], 16), max_epochs=1)
    trainer.save_checkpoint("own.ckpt")
    assert model.history.loss > (model(CUBE) - CUBE[:, 0]).square().mean()
    assert torch.equal(trainer.predict(OwnLayer.load_from_checkpoint("own.ckpt"), DataLoader(CUBE, 16))[0], model(CUBE))


def test_the_initial_scale_is_never_applied_to_loaded_weights_or_to_nothing():
    trained, loaded = OwnLayer(), OwnLayer(init_scale=0.1)
    loaded.load_state_dict(dict(trained.state_dict()))
    assert torch.equal(loaded.build(BooleanCube(4))(CUBE), trained(CUBE))
    with pytest.raises(InputError, match="init_scale and initializer need"):
        GotuModule(init_scale=0.1).build(BooleanCube(4))
