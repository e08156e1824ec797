import sys
from pathlib import Path

import pytest
import torch
from torch import nn

from gotu_pl import GotuModule, InputError, RandomFeatures, SeenDomainDataModule

POINTS = torch.tensor([[1.0, -1, 1, 1], [-1, -1, 1, -1]])


@pytest.fixture
def saved(train):
    def save(model):
        train(model, SeenDomainDataModule(4, "x0*x1"), max_epochs=1).save_checkpoint("model.ckpt", weights_only=False)
        return model(POINTS)

    return save


def load(kind=RandomFeatures, **arguments):
    return kind.load_from_checkpoint("model.ckpt", weights_only=True, **arguments)


@pytest.mark.parametrize("solver", ["optimizer", "min_norm"])
@pytest.mark.parametrize(
    "activation", ["softplus", "(1+x)^2", "torch.tanh", torch.tanh, nn.functional.gelu, nn.SiLU, nn.PReLU(init=0.5)]
)
@pytest.mark.slow_except("softplus-optimizer", "(1+x)^2-min_norm", "torch.tanh-optimizer", "activation6-optimizer")
def test_torchs_activations_load_by_themselves(saved, activation, solver):
    outputs = saved(RandomFeatures(16, activation, solver=solver))
    assert torch.equal(load()(POINTS), outputs)


@pytest.mark.parametrize("activation", [lambda z: z.sin(), nn.LeakyReLU(0.5)])
def test_an_activation_that_has_no_name_must_be_passed_again(saved, activation):
    outputs = saved(RandomFeatures(16, activation))
    with pytest.raises(InputError, match=r"could not store the argument activation.*activation=\.\.\."):
        load()
    assert torch.equal(load(activation=activation)(POINTS), outputs)


@pytest.mark.parametrize("by_path", [False, True])
def test_the_users_own_function_is_imported_only_when_the_user_names_it(saved, workdir, by_path):
    Path("mine.py").write_text("def cube(z):\n    return z**3\n")
    sys.path.insert(0, str(workdir))
    outputs = saved(RandomFeatures(16, "mine.cube" if by_path else __import__("mine").cube))
    del sys.modules["mine"]
    with pytest.raises(InputError, match=r"activation='mine\.cube'"):
        load()
    assert "mine" not in sys.modules
    assert torch.equal(load(activation="mine.cube")(POINTS), outputs)


@pytest.mark.parametrize(
    "edit",
    [
        {"activation": " mine.Cube "},
        {"activation": "torch.load"},
        {"activation": {"class_path": "mine.Cube"}, "_instantiator": "lightning.pytorch.cli.instantiate_module"},
    ],
)
def test_an_edited_checkpoint_imports_nothing(saved, workdir, edit):
    Path("mine.py").write_text("class Cube:\n    def __call__(self, z):\n        return z**3\n")
    sys.path.insert(0, str(workdir))
    saved(RandomFeatures(16))
    checkpoint = torch.load("model.ckpt", weights_only=True)
    checkpoint["hyper_parameters"].update(edit)
    torch.save(checkpoint, "model.ckpt")
    with pytest.raises(InputError, match=r"could run any code|is not a function"):
        load()
    assert "mine" not in sys.modules


class Custom(GotuModule):
    def __init__(self, between=nn.Tanh):
        super().__init__()
        self.between = between

    def build_network(self, domain):
        return nn.Sequential(nn.Linear(domain.dimension, 3), self.between(), nn.Linear(3, 1))


def test_a_subclass_never_falls_back_to_its_default_for_an_argument_that_was_not_stored(saved):
    outputs = saved(Custom())
    assert torch.equal(load(Custom)(POINTS), outputs)
    outputs = saved(Custom(nn.Sigmoid))
    with pytest.raises(InputError, match="argument between, which was Sigmoid"):
        load(Custom)
    assert torch.equal(load(Custom, between=nn.Sigmoid)(POINTS), outputs)
