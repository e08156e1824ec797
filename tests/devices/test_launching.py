"""Slurm's ways of starting a command, by the variables that its manual lists; and the watchdog."""

import time
from pathlib import Path

import pytest

from gotu_pl.config.parser import GotuCLI
from gotu_pl.experiment.training import Training

BATCH_SCRIPT = {"JOB_NAME": "job.sh", "PROCID": 0, "LOCALID": 0, "NODEID": 0, "NNODES": 1}
STUCK = """
import os, signal, subprocess, time
from types import SimpleNamespace
from gotu_pl.errors import Interrupted
from gotu_pl.experiment import processes

processes._SECONDS_TO_NOTICE = 0
child, supervisor = subprocess.Popen(["sleep", "60"]), processes.Supervisor()
trainer = SimpleNamespace(world_size=2, local_rank=0, strategy=SimpleNamespace(launcher=SimpleNamespace(procs=[child])))
with supervisor.watching(trainer):
    supervisor.setup(trainer, None, "fit")
    try:
        signal.raise_signal(signal.SIGINT)
    except Interrupted:
        child.kill()
        time.sleep(30)  # as a teardown waits for a collective that the lost process will never join
"""


@pytest.fixture
def slurm(monkeypatch):
    def enter(**variables):
        for name, value in {**BATCH_SCRIPT, **variables}.items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))

    return enter


@pytest.mark.parametrize(
    ("variables", "strategy"),
    [
        ({"NTASKS": 1}, "ddp"),
        ({"NTASKS": 8}, "auto"),
        ({"NTASKS": 4, "NTASKS_PER_NODE": 4}, "{class_path: DDPStrategy}"),
        ({"NTASKS": 1, "STEP_NUM_TASKS": 1}, "auto"),
    ],
)
def test_a_command_that_slurm_starts_once_starts_its_own_processes(tiny, slurm, variables, strategy):
    slurm(**variables)
    cli = GotuCLI([f"--config={tiny}", "--trainer.devices=4", f"--trainer.strategy={strategy}"])
    trainer = Training(cli, time.perf_counter()).trainer
    assert (trainer.world_size, trainer.strategy.cluster_environment.creates_processes_externally) == (4, False)


@pytest.mark.parametrize(
    ("variables", "trainer", "advice"),
    [
        ({"NTASKS": 8, "STEP_NUM_TASKS": 8}, "{devices: 4}", "--ntasks-per-node"),
        ({"NTASKS": 2, "STEP_NUM_TASKS": 2, "NTASKS_PER_NODE": 4}, "{devices: 4}", "has started 2"),
        ({"NTASKS": 4, "STEP_NUM_TASKS": 4, "NTASKS_PER_NODE": 4}, "{devices: 1}", "has started 4"),
        ({"NNODES": 2}, "{devices: 4, num_nodes: 2}", "srun --nodes=2 --ntasks-per-node=4"),
    ],
)
def test_tasks_that_do_not_match_the_devices_are_refused(fit, slurm, variables, trainer, advice):
    slurm(**variables)
    outcome = fit(f"--trainer={trainer}", "--run_dir=run")
    assert (outcome.code, advice in outcome.err, Path("run").exists()) == (2, True, False), outcome.err


def test_a_process_that_is_lost_after_ctrl_c_still_ends_the_others(forked):
    outcome = forked(STUCK).outcome()
    assert (outcome.code, "Another process of this run has died" in outcome.err) == (1, True), outcome.err
