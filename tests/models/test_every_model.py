"""What each model must do with the rest of the package."""

import json

import pytest
import torch

import gotu_pl
from gotu_pl.theory import BooleanCube

MODELS = {
    "features": ("RandomFeatures", {"width": 24}),
    "line_search": ("RandomFeatures", {"width": 24, "solver": "line_search", "steps_per_epoch": 4}),
    "min_norm": ("RandomFeatures", {"width": 24, "solver": "min_norm"}),
    "standardized": ("StandardizedMLP", {"widths": [8]}),
    "mean_field": ("MeanField", {"width": 24}),
    "diagonal": ("DiagonalLinear", {"init_scale": 0.5}),
    "recurrent": ("Recurrent", {"width": 8}),
    "deep": ("DeepLinear", {"width": 8}),
    "transformer": ("Transformer", {"width": 8, "depth": 2, "heads": 2, "head_width": 4, "mlp_width": 8}),
}
CUBE = BooleanCube(6).points()
each_model = pytest.mark.parametrize(("name", "arguments"), MODELS.values(), ids=MODELS)


@each_model
@pytest.mark.parametrize("precision", ["32-true", "64-true", "bf16-mixed"])
@pytest.mark.slow_except("32-true-*", "64-true-min_norm", "bf16-mixed-transformer")
def test_a_model_from_python_learns_and_reloads(train, name, arguments, precision):
    torch.manual_seed(0)
    model = getattr(gotu_pl, name)(**arguments, optimizer={"class_path": "Adam", "init_args": {"lr": 0.01}})
    trainer = train(model, gotu_pl.SeenDomainDataModule(6, "x1 + x2", seen="x0 == 1"), precision=precision)
    assert trainer.logger.rows[trainer.global_step]["loss/seen"] < trainer.logger.rows[0]["loss/seen"]
    trainer.save_checkpoint("model.ckpt", weights_only=False)
    loaded = type(model).load_from_checkpoint("model.ckpt", weights_only=True)
    assert torch.equal(loaded(CUBE.to(loaded.dtype)), model(CUBE.to(model.dtype)))


@each_model
@pytest.mark.slow_except("line_search", "recurrent", "transformer")
def test_a_run_in_float64_resumes_exactly_and_reloads(fit, name, arguments):
    model = json.dumps({"class_path": name, "init_args": {**arguments, "symmetry": {"group": "cyclic", "samples": 8}}})
    options = [
        f"--model={model}",
        "--curriculum={radii: [1, 2], max_epochs_per_stage: 1}",
        "--trainer.precision=64-true",
    ]
    whole = fit(*options, "--run_dir=whole")
    assert fit(*options, "--run_dir=halves", "--trainer.max_epochs=1").summary["epochs"] == 1
    halves = fit(*options, "--run_dir=halves")
    assert "Resuming" in halves.out
    assert halves.results == whole.results
    loaded = getattr(gotu_pl, name).load_from_checkpoint("halves/checkpoints/last.ckpt", weights_only=True)
    loss = (loaded(CUBE.double()) - CUBE[:, 0] * CUBE[:, 1]).square().mean().item()
    assert loss == pytest.approx(whole.summary["loss"]["full"], rel=1e-12)
    assert loaded.diagnostics() == whole.summary["diagnostics"]


# The first stage has one sample and the regularizer one pair, so the second process gets an empty share of each.
SCRIPT = """
import json
import torch
from lightning import Trainer, seed_everything
import gotu_pl

class Mixed(gotu_pl.Regularizer):
    def penalty(self, network, points, labels, generator):
        drawn = torch.randn(3, 4, generator=generator)
        size = sum(each.square().sum() for each in network.parameters())
        return size + network(drawn).square().mean() + (network(-points) - labels).square().mean()

def results(devices, strategy):
    found = {}
    for key, (name, arguments) in MODELS.items():
        seed_everything(0)
        data = gotu_pl.SeenDomainDataModule(4, "x0*x1 + x2", seen="x0 == 1 or x1 == 1", batch_size=5)
        optimizer = {"class_path": "SGD", "init_args": {"lr": 0.02}}
        if key == "deep":
            arguments.update(loss="l1", regularizer=Mixed(0.1))
        model = getattr(gotu_pl, name)(**arguments, optimizer=optimizer, symmetry=gotu_pl.Symmetry("cyclic", 0.5, 1))
        curriculum = gotu_pl.DegreeCurriculum(radii=[0, 1], max_epochs_per_stage=2)
        off = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
        where = {"accelerator": "cpu", "devices": devices, "precision": "64-true", "strategy": strategy}
        trainer = Trainer(max_epochs=6, callbacks=[curriculum], **where, **off)
        trainer.fit(model, data)
        history = model.history
        outputs = model(data.task.domain.points().double()).tolist()
        numbers = [*history.terms.values(), *outputs, model.measurement().scores["loss"]["unseen"].value]
        stages = [[*each.values()][:5] for each in history.stages]
        found[key] = [trainer.num_devices, [history.status, *stages], numbers]
    return found

print(json.dumps([results(1, "auto"), results(2, "ddp_notebook")]))
"""


@pytest.mark.parametrize("keys", [["deep", "min_norm"], list(MODELS)], ids=["some", "all"])
@pytest.mark.slow_except("some")
def test_two_forked_processes_train_every_model_as_one_does_and_hand_it_back_with_its_task(forked, keys):
    models = {key: MODELS[key] for key in keys}
    done = forked(f"MODELS = {models}{SCRIPT}").outcome()
    assert done.code == 0, done.err
    alone, together = json.loads(done.out.splitlines()[-1])
    assert len(alone["deep"][2]) == 4 + 16 + 1
    for key in keys:
        (one, stages, numbers), (two, shared_stages, shared_numbers) = alone[key], together[key]
        assert (one, two, stages[1][1]) == (1, 2, 1)
        assert shared_stages == stages, key
        assert shared_numbers == pytest.approx(numbers, abs=1e-8, rel=1e-7), key
