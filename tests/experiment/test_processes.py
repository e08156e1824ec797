"""Several CPU processes (gloo), started in each of the three ways."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from gotu_pl.runs.folder import RunFolder

# The first stage has one sample, so that some processes have nothing to do in it.
CURRICULUM = [
    "--data={target: parity, seen: null, batch_size: 15}",
    "--model.widths=[64, 64]",
    "--curriculum={radii: [0, 1, 2, 3], threshold: 0.05}",
    "--coefficients={terms: [1, x0, x0*x1, parity], every_n_epochs: 50}",
    "--trainer={max_epochs: 400, check_val_every_n_epoch: 50, precision: 64-true}",
]
JOBS = {
    "curriculum": CURRICULUM,
    "regularized": [*CURRICULUM, "--model.symmetry={group: auto, samples: 5}", "--trainer.max_epochs=25"],
    "complex": [
        "--data={class_path: RootsOfUnityDataModule, order: 3, dimension: 3, batch_size: 5}",
        "--model={class_path: ComplexRandomFeatures, width: 32}",
        "--curriculum={radii: [0, 1], threshold: 0.05}",
        "--trainer={max_epochs: 60, precision: 64-true}",
    ],
    "complex_solver": [
        "--data={class_path: RootsOfUnityDataModule, order: 3, dimension: 3}",
        "--model={class_path: ComplexRandomFeatures, width: 32, solver: min_norm, symmetry: {group: cyclic}}",
    ],
    "small_features": [
        "--data={class_path: RealDataModule, dimension: 3, target: x1^3, seen: x0 == 1, train_size: 99, eval_size: 50}",
        "--model={class_path: RandomFeatures, width: 64, solver: min_norm, activation: (1+x)^3, feature_scale: 0.003}",
    ],
    "sampled": [
        "--data={dimension: 30, train_size: 50, resample: true, eval_size: 101}",
        "--data={bias: 0.8, biased_share: 0.5, label_noise: 0.1, label_flips: 0.1}",
        "--curriculum={leap: 10, max_epochs_per_stage: 1}",
        "--spectrum={}",
        "--trainer.precision=64-true",
    ],
}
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
    assert [several[key] for key in ("status", "steps", "stages")] == [
        one[key] for key in ("status", "steps", "stages")
    ]
    assert several["loss"] == pytest.approx(one["loss"], abs=1e-6, rel=relative)
    assert several["coefficients"].keys() == one["coefficients"].keys()
    for name, value in one["coefficients"].items():
        assert several["coefficients"][name] == pytest.approx(value, abs=1e-6, rel=relative)


@pytest.mark.parametrize(("launcher", "processes"), [("torchrun", 2), ("srun", 3)])
def test_several_processes_train_and_measure_like_one(fit, tiny, launcher, processes):
    devices = [f"--trainer.devices={processes}", "--trainer.strategy=ddp"]
    commands = [["fit", f"--config={tiny}", *job, f"--run_dir={name}", *devices] for name, job in JOBS.items()]
    commands.append(["validate", "sampled", "--json", *devices])
    Path("jobs.py").write_text(f"from gotu_pl.cli.main import main\nassert not any(map(main, {commands}))\n")
    address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "OMP_NUM_THREADS": "1"}
    if launcher == "torchrun":
        options = [
            f"--nproc-per-node={processes}",
            "--master-addr=127.0.0.1",
            f"--master-port={address['MASTER_PORT']}",
        ]
        launches = [([sys.executable, "-m", "torch.distributed.run", *options, "jobs.py"], {})]
    else:
        job = {
            "SLURM_NTASKS": processes,
            "SLURM_NTASKS_PER_NODE": processes,
            "SLURM_JOB_NAME": "gotu",
            "SLURM_NODEID": 0,
        }
        launches = [
            ([sys.executable, "jobs.py"], {**job, "SLURM_PROCID": r, "SLURM_LOCALID": r}) for r in range(processes)
        ]
    started = [
        subprocess.Popen(
            command,
            env={**os.environ, **address, **{k: str(v) for k, v in own.items()}},
            stdout=subprocess.PIPE,
            text=True,
        )
        for command, own in launches
    ]
    try:
        printed = "".join(process.communicate(timeout=300)[0] for process in started)
    finally:
        for process in started:
            process.terminate()
    assert [process.returncode for process in started] == [0] * len(started)
    assert printed.count("Files in") == len(JOBS)
    for name, job in JOBS.items():
        one = fit(*job)
        # Tiny features are ill-conditioned, and their coefficients are in the hundreds.
        assert_alike(RunFolder(name).summary(), one.summary, 1e-5 if name == "small_features" else None)
        assert len(RunFolder(name).metrics.read()) == len(one.metrics)
    stages = RunFolder("curriculum").summary()["stages"]
    assert [stage["samples"] for stage in stages[:3]] == [1, 7, 22]
    validated = json.loads(printed[printed.index('{\n  "status"') :])
    assert validated["loss"]["full"] == pytest.approx(RunFolder("sampled").summary()["loss"]["full"], abs=1e-12)


@pytest.mark.parametrize(
    ("victim", "number", "code", "told"),
    [(1, signal.SIGKILL, 1, "Another process of this run has died"), (0, signal.SIGTERM, 143, "Interrupted after")],
)
def test_a_process_that_is_lost_ends_the_run_clearly_and_one_process_can_finish_it(
    fit, tiny, gotu_process, monkeypatch, victim, number, code, told
):
    Path("fault.py").write_text(FAULT)
    job = ["--trainer.callbacks=[fault.Fault]", "--trainer.precision=64-true"]
    with monkeypatch.context() as patch:
        patch.setenv("VICTIM", str(victim))
        patch.setenv("SIGNAL", str(int(number)))
        broken = gotu_process(
            "fit", "--config", tiny, *job, "--trainer.devices=2", "--wandb.mode=offline", "--run_dir=a"
        )
    assert (broken.code, "Traceback" in broken.err) == (code, False), broken.err
    assert told in broken.out + broken.err
    assert len(list(Path("a/wandb").glob("offline-run-*"))) == 1
    assert_alike(fit(*job, "--run_dir=a").summary, fit(*job).summary)


def test_a_strategy_that_forks_is_refused(fit):
    assert "Use ddp" in fit("--trainer.devices=2", "--trainer.strategy=ddp_spawn").err


def test_mixed_precision_trains_and_is_measured_in_float32(fit, gotu):
    mixed, plain = fit("--trainer.precision=bf16-mixed"), fit()
    again = json.loads(gotu("validate", mixed.folder, "--trainer.precision=32-true", "--json").out)
    assert again["coefficients"] == mixed.summary["coefficients"] != plain.summary["coefficients"]
    assert mixed.summary["loss"] == pytest.approx(plain.summary["loss"], rel=0.05)
