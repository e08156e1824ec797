"""What only matters on a GPU, shown with the switches and the loss scaler that a CPU has too."""

from functools import partial

import pytest
import torch
from lightning.pytorch.plugins import MixedPrecision

from gotu_pl import MLP, SeenDomainDataModule

TF32 = """
import torch
from gotu_pl import measure_model
from gotu_pl.theory import BooleanCube, Task

backends = torch.backends

class Watched(torch.nn.Module):
    def forward(self, points):
        self.found = read()
        return points[:, 0]

def check(during):
    before, model = read(), Watched()
    measure_model(model, Task(BooleanCube(2), "x0"))
    assert (model.found, read()) == (during, before) and before != during, (before, model.found, read())

torch.set_float32_matmul_precision("medium")
read = lambda: (torch.get_float32_matmul_precision(), backends.cuda.matmul.allow_tf32, backends.cudnn.allow_tf32)
check(("highest", False, False))
if torch.__version__ >= "2.9":
    torch.set_float32_matmul_precision("highest")
    backends.cuda.matmul.fp32_precision, backends.cudnn.rnn.fp32_precision = "tf32", "ieee"
    read = lambda: [each.fp32_precision for each in (backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn)]
    check(["ieee"] * 3)
"""


def test_tf32_is_off_while_measuring_whichever_switch_turned_it_on(forked):
    outcome = forked(TF32).outcome()
    assert outcome.code == 0, outcome.err


@pytest.mark.parametrize("options", [{}, {"fused": True}])
def test_momentum_survives_a_first_step_that_the_loss_scaler_skips(train, monkeypatch, options):
    monkeypatch.setattr(torch, "empty_like", partial(torch.full_like, fill_value=1e3))  # what memory may hold
    weights = []
    for each in (options, {"fused": False}):
        torch.manual_seed(0)
        model = MLP([4], optimizer=partial(torch.optim.SGD, lr=0.01, momentum=0.9, **each))
        scaler = torch.amp.GradScaler("cpu", init_scale=2.0**20, backoff_factor=2.0**-12)
        train(model, SeenDomainDataModule(4, "x0"), plugins=MixedPrecision("16-mixed", "cpu", scaler))
        assert scaler.get_scale() == 2**8
        weights.append(model.state_dict())
    torch.testing.assert_close(*weights)
