import pytest
import torch
from lightning import Trainer
from torch import nn

from gotu_pl import MLP, InputError, SeenDomainDataModule
from gotu_pl.theory import BooleanCube


@pytest.mark.parametrize(
    ("given", "function"),
    [("relu", torch.relu), ("x^2", torch.square), (torch.tanh, torch.tanh), (nn.GELU(), nn.functional.gelu)],
)
def test_it_follows_each_hidden_layer_and_comes_back_from_a_checkpoint(given, function, tmp_path):
    model = MLP([512, 3], given)
    trainer = Trainer(max_steps=1, accelerator="cpu", logger=False, enable_checkpointing=False)
    trainer.fit(model, SeenDomainDataModule(3, "x0"))
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    first, second, last = (layer for layer in model.network if isinstance(layer, nn.Linear))
    points = BooleanCube(3).points().float()
    expected = last(function(second(function(first(points)))))[:, 0]
    torch.testing.assert_close(MLP.load_from_checkpoint(tmp_path / "last.ckpt")(points), expected)


def test_each_layer_trains_its_own_copy_of_a_module():
    model = MLP([2, 2], "torch.nn.PReLU").build(BooleanCube(3))
    assert sum(weights.numel() for weights in model.parameters()) == 8 + 6 + 3 + 2


def test_a_function_that_mixes_entries_is_refused():
    with pytest.raises(InputError, match="must act on each entry"):
        MLP(activation=nn.Softmax(1))
