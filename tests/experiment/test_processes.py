"""Several CPU processes (gloo), as Lightning, torchrun and srun start them."""

import json
import signal
import socket
from pathlib import Path

import pytest

from gotu_pl.runs.folder import RunFolder

# The first stage has one sample, so that some processes have nothing to do in it.
CURRICULUM = [
    "--data={target: parity, seen: null, batch_size: 15}",
    "--model.widths=[64, 64]",
    "--optimizer.lr=0.01",
    "--curriculum={radii: [0, 1, 2], threshold: 0.3}",
    "--coefficients={terms: [1, x0, x0*x1, parity], every_n_epochs: 50}",
    "--trainer={max_epochs: 400, check_val_every_n_epoch: 50, precision: 64-true}",
]
JOBS = {
    "curriculum": CURRICULUM,
    "paced": [*CURRICULUM, "--curriculum={window: 5, cooldown: 7, threshold: 0.7}"],
    "by_weight": [*CURRICULUM, "--curriculum={access: query, shell_share: 0.5, window: 5, patience: 5}"],
    "soap": ["--optimizer={class_path: SOAP, basis_every: 4}", "--trainer.precision=64-true"],
    "regularized": [*CURRICULUM, "--model.symmetry={group: auto, samples: 5}", "--trainer.max_epochs=25"],
    # Its own step takes a plain mean over shares that are unequal, and at first empty.
    "stranger": [
        *CURRICULUM[:1],
        *CURRICULUM[3:],
        "--model=own.Stranger",
        "--optimizer=null",
        "--trainer.max_epochs=25",
    ],
    "complex": [
        "--data={class_path: RootsOfUnityDataModule, order: 3, dimension: 3, batch_size: 5}",
        "--model={class_path: ComplexRandomFeatures, width: 32}",
        "--curriculum={radii: [0, 1], threshold: 0.05}",
        "--trainer={max_epochs: 20, precision: 64-true}",
    ],
    "complex_solver": [
        "--data={class_path: RootsOfUnityDataModule, order: 3, dimension: 3}",
        "--model={class_path: ComplexRandomFeatures, width: 32, solver: min_norm, symmetry: {group: cyclic}}",
    ],
    "small_features": [
        "--data={class_path: RealDataModule, dimension: 3, target: x1^3, seen: x0 == 1, train_size: 99, eval_size: 50}",
        "--model={class_path: RandomFeatures, width: 64, solver: min_norm, activation: (1+x)^3, feature_scale: 0.003}",
    ],
    # The last batch of each length has one sample.
    "lengths": [
        "--data={class_path: LengthDataModule, train_lengths: 2..4, test_lengths: 9, dimension: null, train_size: 11}",
        "--data={batch_size: 5, resample: true, running: true, auxiliary: [last], augment: cyclic}",
        "--model={class_path: Recurrent, width: 4}",
        "--curriculum={max_epochs_per_stage: 1}",
        "--trainer.precision=64-true",
    ],
    # The last batch has one sample.
    "classes": [
        "--data={class_path: CategoricalDataModule, dimension: 2, letters: 5, target: (x0 + x1) % 5, classes: 5}",
        "--data={seen_share: 0.6, batch_size: 7}",
        "--model.loss=cross_entropy",
        "--frequencies={every_n_steps: 2}",
        "--trainer.precision=64-true",
    ],
    "sampled": [
        "--data={dimension: 30, train_size: 50, resample: true, eval_size: 101}",
        "--data={bias: 0.8, biased_share: 0.5, label_noise: 0.1, label_flips: 0.1}",
        "--curriculum={leap: 10, max_epochs_per_stage: 1}",
        "--spectrum={}",
        "--trainer.precision=64-true",
    ],
}
OWN = """
import torch
from lightning import LightningModule
from torch import nn

class Stranger(LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(6, 16), nn.Tanh(), nn.Linear(16, 1))

    def forward(self, x):
        return self.net(x)[:, 0]

    def training_step(self, batch, batch_idx):
        return nn.functional.mse_loss(self(batch[0]), batch[1])

    def validation_step(self, batch, batch_idx):
        x, y = batch

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)
"""
FAULT = """
import os
from lightning import Callback

class Fault(Callback):
    def on_train_batch_end(self, trainer, *arguments):
        if trainer.global_step == 5 and str(trainer.global_rank) == os.environ.get("VICTIM"):
            os.kill(os.getpid(), int(os.environ["SIGNAL"]))
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def assert_alike(several, one, relative=None):
    assert (several["status"], several["steps"]) == (one["status"], one["steps"])
    for ours, its in zip(several["stages"] or [], one["stages"] or [], strict=True):
        assert {**ours, "seconds": 0} == {**{key: pytest.approx(its[key], abs=1e-5) for key in its}, "seconds": 0}
    assert several["loss"] == pytest.approx(one["loss"], abs=1e-6, rel=relative)
    assert several["augmentation"] == one["augmentation"]
    for length, fields in (one["by_length"] or {}).items():
        for name in ("trained", "loss", "mass_by_degree"):
            assert several["by_length"][length][name] == pytest.approx(fields[name], abs=1e-6)
    if "classes" in one:  # they have frequencies in place of coefficients
        assert several["frequencies"] == pytest.approx(one["frequencies"], abs=1e-9)
        return
    assert several["coefficients"].keys() == one["coefficients"].keys()
    for name, value in one["coefficients"].items():
        assert several["coefficients"][name] == pytest.approx(value, abs=1e-6, rel=relative)


def launched(launcher, rank, processes):
    """The variables that a launcher sets for one of its processes."""
    if launcher == "torchrun":
        sizes = dict.fromkeys(["WORLD_SIZE", "LOCAL_WORLD_SIZE"], processes)
        return {"TORCHELASTIC_RUN_ID": "run", "GROUP_RANK": 0, "RANK": rank, "LOCAL_RANK": rank, **sizes}
    sizes = dict.fromkeys(["SLURM_NTASKS", "SLURM_NTASKS_PER_NODE", "SLURM_STEP_NUM_TASKS"], processes)
    return {"SLURM_JOB_NAME": "gotu", "SLURM_NODEID": 0, "SLURM_PROCID": rank, "SLURM_LOCALID": rank, **sizes}


@pytest.mark.parametrize(
    ("launcher", "processes", "names"),
    [
        pytest.param("srun", 2, {"stranger", "complex_solver", "sampled"}, id="srun-some"),
        pytest.param("torchrun", 2, JOBS.keys() - {"stranger"}, id="torchrun-most"),
        pytest.param("srun", 3, JOBS.keys() - {"regularized", "complex", "small_features"}, id="srun-most"),
    ],
)
@pytest.mark.slow_except("srun-some")  # the simulated devices have processes as torchrun starts them
def test_several_processes_train_and_measure_like_one(fit, tiny, forked, launcher, processes, names):
    jobs = {name: job for name, job in JOBS.items() if name in names}
    Path("own.py").write_text(OWN)
    devices = [f"--trainer.devices={processes}", "--trainer.strategy=ddp"]
    commands = [["fit", f"--config={tiny}", *job, f"--run_dir={name}", *devices] for name, job in jobs.items()]
    commands.append(["validate", "sampled", "--json", *devices])
    script = (
        "from gotu_pl.experiment import training; training.draw_figures = lambda *_: []\n"
        f"from gotu_pl.cli.main import main; assert not any(map(main, {commands}))"
    )
    address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
    started = [forked(script, **address, **launched(launcher, rank, processes)) for rank in range(processes)]
    outcomes = [each.outcome() for each in started]
    assert [(each.code, "Warning" in each.err) for each in outcomes] == [(0, False)] * processes, outcomes
    printed = "".join(each.out for each in outcomes)
    assert printed.count("Files in") == len(jobs)
    for name, job in jobs.items():
        one = fit(*job)
        # Tiny features are ill-conditioned, and their coefficients are in the hundreds.
        assert_alike(RunFolder(name).summary(), one.summary, 1e-5 if name == "small_features" else None)
        assert len(RunFolder(name).metrics.read()) == len(one.metrics)
    if "curriculum" in names:
        stages = RunFolder("curriculum").summary()["stages"]
        assert [stage["samples"] for stage in stages[:3]] == [1, 7, 22]
    validated = json.loads(printed[printed.index('{\n  "status"') :])
    assert validated["loss"]["full"] == pytest.approx(RunFolder("sampled").summary()["loss"]["full"], abs=1e-12)


@pytest.mark.parametrize(
    ("victim", "number", "code", "told"),
    [
        (1, signal.SIGKILL, 1, "Another process of this run has died"),
        pytest.param(0, signal.SIGTERM, 143, "Interrupted after", marks=pytest.mark.slow),
    ],
)
def test_a_process_that_is_lost_ends_the_run_clearly_and_one_process_can_finish_it(
    fit, tiny, forked, victim, number, code, told
):
    Path("fault.py").write_text(FAULT)
    job = ["--trainer.callbacks=[fault.Fault]", "--trainer.precision=64-true"]
    options = ["--config", tiny, *job, "--trainer.devices=2", "--wandb.mode=offline", "--run_dir=a"]
    command = ["gotu", "fit", *options]  # Lightning starts the second process as `python -m gotu_pl` would have
    script = (
        f"import importlib.util, sys; sys.argv = {command}; __spec__ = importlib.util.find_spec('gotu_pl.__main__')\n"
        "from gotu_pl.cli.main import main; sys.exit(main())"
    )
    broken = forked(script, VICTIM=victim, SIGNAL=int(number)).outcome()
    assert (broken.code, "Traceback" in broken.err) == (code, False), broken.err
    assert told in broken.out + broken.err
    assert len(list(Path("a/wandb").glob("offline-run-*"))) == 1
    assert_alike(fit(*job, "--run_dir=a").summary, fit(*job).summary)


def test_processes_that_see_different_code_do_not_train(tiny, forked):
    address, started = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}, []
    options = ["--data.target=own.target", "--trainer.devices=2", "--trainer.enable_checkpointing=false"]
    for rank in range(2):
        Path(f"node{rank}").mkdir()
        Path(f"node{rank}/own.py").write_text(f"def target(x): return x[:, {rank}]")
        script = (
            f"import sys; sys.path.append('node{rank}'); from gotu_pl.cli.main import main\n"
            f"sys.exit(main({['fit', f'--config={tiny}', *options]}))"
        )
        started.append(forked(script, **address, **launched("torchrun", rank, 2)))
    for outcome in (each.outcome() for each in started):
        assert (outcome.code, "see different configs, code" in outcome.err) == (1, True), outcome.err


def test_a_strategy_that_forks_is_refused(fit):
    assert "Use ddp" in fit("--trainer.devices=2", "--trainer.strategy=ddp_spawn").err


def test_mixed_precision_trains_and_is_measured_in_float32(fit, gotu):
    mixed, plain = fit("--trainer.precision=bf16-mixed"), fit()
    again = json.loads(gotu("validate", mixed.folder, "--trainer.precision=32-true", "--json").out)
    assert again["coefficients"] == mixed.summary["coefficients"] != plain.summary["coefficients"]
    assert mixed.summary["loss"] == pytest.approx(plain.summary["loss"], rel=0.05)
