"""A user's networks, losses and Trainers on a simulated device, and the faults that the simulation must catch."""

import json
from pathlib import Path

OWN = """
import torch
from torch import nn
from gotu_pl import MLP, Regularizer

class Forgetful(MLP):
    def forward(self, points):
        return super().forward(points * torch.ones(6))

class ForgetfulInTraining(MLP):
    def training_step(self, batch, batch_idx):
        return super().training_step((batch[0], batch[1].cpu()), batch_idx)

class Doubling(MLP):
    def training_step(self, batch, batch_idx):
        return super().training_step(batch, batch_idx).double()

class Reducing(MLP):
    def on_train_start(self):
        self.trainer.strategy.reduce(torch.ones(2))

class NeverOnACpu(MLP):
    def forward(self, points):
        if points.is_cpu:
            raise NotImplementedError("This layer has no CPU kernel.")
        return super().forward(points)

    def diagnostics(self):
        return {"at_ones": float(self(torch.ones(1, self.domain.dimension, device=self.device)).detach())}

class Weighted(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("weight", torch.tensor([2.0]))

    def forward(self, outputs, labels):
        return self.weight * (outputs - labels).square()

class Flat(Regularizer):
    def penalty(self, network, points, labels, generator):
        return network(-points).square().mean()
"""
PLAIN_TRAINER = """
import own, pytest
from lightning import Trainer
from gotu_pl import InputError, RandomFeatures, SeenDomainDataModule

data = SeenDomainDataModule(30, "x0", train_size=16, eval_size=16)
quiet = {"max_epochs": 2, "logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
model = own.NeverOnACpu([4], loss=own.Weighted())
(trainer := Trainer(**quiet)).fit(model, data)
assert model.history.terms["criterion"] == pytest.approx(2 * model.history.terms["train"])
assert all(key.startswith("network.") for key in model.state_dict())
assert len(model.measurement().loss_by_weight()) == 31 and model.device.type == "cpu"
assert sum(map(len, trainer.predict(model, data))) == len(data.evaluation_set)
for model, precision in [(RandomFeatures(8, solver="min_norm"), 32), (own.MLP([4]), 64)]:
    with pytest.raises(InputError, match="has no float64.*accelerator to cpu"):
        Trainer(precision=precision, **quiet).fit(model, data)
"""


def fit(model, *options):
    short = ["--trainer.accelerator=auto", "--trainer.max_epochs=1", "--model.widths=[4]"]
    return ["fit", "--config=tiny.yaml", f"--model={model}", *short, f"--run_dir={model}", *options]


def test_a_tensor_left_on_the_cpu_fails_and_a_layer_that_needs_the_device_works(commands, tiny):
    Path("own.py").write_text(OWN)
    sampled = "--data={dimension: 30, train_size: 16, eval_size: 16}"  # its summary calls the network again
    named = {name: fit(f"own.{name}") for name in ("Forgetful", "ForgetfulInTraining")}
    named["fit"] = fit("own.NeverOnACpu", sampled, "--model.regularizer=own.Flat", "--model.loss=own.Weighted")
    results = commands("cuda", {**named, "inspect": ["inspect", "own.NeverOnACpu", "--json"]})
    assert (results["Forgetful"]["code"], Path("own.Forgetful").exists()) == (2, False)
    assert "on the same device" in results["Forgetful"]["text"]
    assert "on the same device" in results["ForgetfulInTraining"]["code"]
    assert (results["fit"]["code"], results["inspect"]["code"]) == (0, 0), results
    assert len(json.loads(results["inspect"]["text"])["loss_by_weight"]) == 31


def test_two_processes_fail_on_a_cpu_tensor_in_a_collective_and_keep_to_their_own_devices(simulate, tiny):
    Path("own.py").write_text(OWN)
    script = f"""
import pytest
with pytest.raises(RuntimeError, match="device type cpu"):
    main({fit("own.Reducing", "--trainer.devices=2")})
print(simulated.State.first)
"""
    assert [out.splitlines()[-1] for out in simulate("cuda", script, processes=2)] == ["(0, 0)", "(1, 1)"]


def test_apples_gpu_is_left_for_the_cpu_or_refused_where_float64_is_needed(commands, tiny):
    Path("own.py").write_text(OWN)
    Path("study.yaml").write_text(f"base: {tiny}\n")
    double = ["--trainer.precision=64", "--trainer.accelerator=auto"]
    named = {
        "own": fit("own.Doubling"),
        "explicit": fit("MLP", *double, "--trainer.accelerator=mps"),
        "auto": fit("MLP", *double),
        "saved": ["validate", "MLP", "--trainer.accelerator=mps"],
        "sweep": ["sweep", "--config=study.yaml", "--out=out", "--dry-run", *double],
    }
    results = commands("mps", named)
    assert "doesn't support float64" in results.pop("own")["code"]
    assert {name: each["code"] for name, each in results.items()} == {"explicit": 2, "auto": 0, "saved": 2, "sweep": 0}
    for each in results.values():
        assert ("accelerator to cpu" if each["code"] else "Running on the CPU") in each["text"]


def test_a_plain_trainer_moves_the_loss_measures_on_the_device_and_refuses_float64(simulate):
    Path("own.py").write_text(OWN)
    assert simulate("mps", PLAIN_TRAINER + "print('done')")[0].endswith("done\n")
