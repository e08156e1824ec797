"""SIGKILLs at random moments, over a curriculum run, a two-process run and a sweep, change no digit.

python benchmarks/kill.py [--kills 100] [--seed 0]

Each command is forked from this process, which has done the slow imports, into a process group of its own. It saves
checkpoints as often as it can, so that kills meet them. The two ranks get the environment that torchrun gives them.
"""

import argparse
import csv
import importlib
import json
import multiprocessing
import os
import random
import signal
import socket
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch

from gotu_pl.cli.main import main
from gotu_pl.experiment import checkpointing
from gotu_pl.runs.folder import RunFolder

FORK = multiprocessing.get_context("fork")
SECONDS_TO_HANG = 300
KILLS_A_FOLDER = 12
MODEL = """\
from torch import nn
from gotu_pl import MLP

class Noisy(MLP):
    def build_network(self, domain):
        return nn.Sequential(nn.Dropout(0.002), super().build_network(domain))
"""
CONFIG = """\
data: {class_path: SeenDomainDataModule, init_args: {dimension: 9, target: parity, seen: weight <= 7, batch_size: 32}}
model: {class_path: noisy.Noisy, init_args: {widths: [64, 64]}}
optimizer: {class_path: Adam, init_args: {lr: 0.003}}
lr_scheduler: {class_path: ExponentialLR, init_args: {gamma: 0.995}}
curriculum: {leap: 1, threshold: 0.05, max_epochs_per_stage: 15}
coefficients: {terms: [1, x0, parity], every_n_epochs: 3}
wandb: {mode: disabled}
trainer: {max_epochs: 80, check_val_every_n_epoch: 2, accelerator: cpu}
"""
STUDY = "{base: run.yaml, grid: {optimizer.lr: [0.003, 0.01]}, seeds: 2, set: {trainer.max_epochs: 30}}"
# The arguments, less the folder, and the number of ranks.
JOBS = {
    "curriculum": (["fit", "--config=run.yaml", "--run_dir"], 1),
    "two processes": (["fit", "--config=run.yaml", "--trainer.devices=2", "--trainer.strategy=ddp", "--run_dir"], 2),
    "sweep": (["sweep", "--config=study.yaml", "--jobs=2", "--out"], 1),
}


def command(arguments: list[str], environment: dict[str, str]) -> None:
    from lightning.pytorch.utilities import rank_zero_only

    os.setpgid(0, 0)
    os.environ.update(environment)
    rank_zero_only.rank = int(environment.get("RANK", 0))  # which Lightning reads on import
    checkpointing._SECONDS_BETWEEN, checkpointing._SHARE_OF_TIME = 0, 0.5
    multiprocessing.get_context = lambda _=None: FORK  # for a sweep's workers
    for stream in (1, 2):
        os.dup2(os.open("log", os.O_WRONLY | os.O_APPEND), stream)
    sys.exit(main(arguments))


class Attempt:
    """One start of a job. On leaving it, none of its processes is left."""

    def __init__(self, job: str, folder: Path) -> None:
        arguments, size = JOBS[job]
        with socket.create_server(("127.0.0.1", 0)) as server:
            shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(server.getsockname()[1]), "GROUP_RANK": "0"}
        shared |= {"TORCHELASTIC_RUN_ID": "kill", "WORLD_SIZE": str(size), "LOCAL_WORLD_SIZE": str(size)}
        Path("log").write_text("")
        self.ranks = []
        for rank in range(size):
            environment = {**shared, "RANK": str(rank), "LOCAL_RANK": str(rank)} if size > 1 else {}
            process = FORK.Process(target=command, args=([*arguments, str(folder)], environment))
            process.start()
            os.setpgid(process.pid, process.pid)  # on both sides, so that the group exists whichever is first
            self.ranks.append(process)

    def __enter__(self) -> "Attempt":
        return self

    def __exit__(self, *_: object) -> None:
        for rank in self.ranks:
            if rank.is_alive():  # and so not yet waited for, which keeps its id from being reused
                os.killpg(rank.pid, signal.SIGKILL)
            rank.join()

    def wait_for(self, condition: Callable[[], bool], pause: float = 0.005) -> bool:
        """False if the job ends first."""
        deadline = time.monotonic() + SECONDS_TO_HANG
        while any(rank.is_alive() for rank in self.ranks):
            if condition():
                return True
            if time.monotonic() > deadline:
                sys.exit(f"A job hangs:\n{Path('log').read_text()}")
            time.sleep(pause)
        return False

    def finish(self) -> None:
        """Let the job run to its end, which must be a good one."""
        self.wait_for(lambda: False)
        if any(rank.exitcode for rank in self.ranks):
            sys.exit(f"A job that was left alone failed:\n{Path('log').read_text()}")

    def kill(self, rng: random.Random) -> str | None:
        """Kill all of the job or one of its processes, and say which. None if that had ended already."""
        if not all(rank.is_alive() for rank in self.ranks):
            return None
        workers, victim = psutil.Process(self.ranks[0].pid).children(), rng.choice([None, *self.ranks])
        if victim is None:
            for rank in self.ranks:
                os.killpg(rank.pid, signal.SIGKILL)
        else:
            victim.kill()
        deadline = time.monotonic() + 5
        # A rank that has not met the other yet would wait for it, and there a launcher ends it.
        self.wait_for(lambda: time.monotonic() > deadline)
        self.__exit__()
        while any(map(is_running, workers)):
            if time.monotonic() > deadline + SECONDS_TO_HANG:
                sys.exit("A worker has outlived its sweep.")
            time.sleep(0.005)
        if (victim or self.ranks[0]).exitcode != -signal.SIGKILL:
            return None
        return "whole groups" if victim is None else f"process {self.ranks.index(victim)} alone"


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def runs_in(folder: Path) -> list[RunFolder]:
    return [RunFolder(path) for path in sorted(folder.glob("runs/*")) or [folder]]


def rows(folder: Path) -> int:
    return sum(run.metrics.path.read_bytes().count(b"\n") for run in runs_in(folder) if run.metrics.path.exists())


def saved_steps(folder: Path) -> int:
    checkpoints = (run.checkpoint for run in runs_in(folder) if run.checkpoint.exists())
    return sum(torch.load(path, weights_only=True)["global_step"] for path in checkpoints)


def drafts(runs: list[RunFolder]) -> set[int]:
    """When each checkpoint that is half written was last written to."""
    found = set()
    for run in runs:
        with suppress(FileNotFoundError):
            found.add(run.checkpoint.with_name(f".draft.{run.checkpoint.name}").stat().st_mtime_ns)
    return found


def outcome(folder: Path) -> dict[str, Any]:
    """All that must not change, as text and bytes."""
    found: dict[str, Any] = {}
    for run in runs_in(folder):
        place, weights = run.path.relative_to(folder), torch.load(run.checkpoint, weights_only=True)["state_dict"]
        found[f"{place}/summary.json"] = json.dumps(without_times(run.summary()))
        found[f"{place}/metrics.csv"] = run.metrics.path.read_bytes()
        found[f"{place}/weights"] = {name: tensor.numpy().tobytes() for name, tensor in weights.items()}
    for table in folder.glob("results.csv"):
        found[table.name] = [without_times(row) for row in csv.DictReader(table.read_text().splitlines())]
    return found


def without_times(fields: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in fields.items() if not name.endswith("seconds")}
    return kept | ({"stages": [*map(without_times, kept["stages"])]} if kept.get("stages") else {})


def disturb(job: str, folder: Path, goal: int, rng: random.Random, *, closing: bool) -> Counter[str]:
    """Start the job, and kill it in its start-up, or once it has made this many rows. What the kill met."""
    before, states = saved_steps(folder), [run.state() for run in runs_in(folder)]
    moment, delay = "any" if closing else rng.choices(["start-up", "checkpoint", "any"], [1, 3, 6])[0], rng.random()
    with Attempt(job, folder) as attempt:
        if moment == "start-up":
            time.sleep(delay)
        else:
            attempt.wait_for(lambda: [run.state() for run in runs_in(folder)] != states and rows(folder) >= goal)
            time.sleep(delay * (0.5 if closing else 0.05))  # after the last row come figures, summary and report
        runs = runs_in(folder)
        stale = drafts(runs)
        if moment == "checkpoint":
            attempt.wait_for(lambda: bool(drafts(runs) - stale), pause=0.0001)
        if (victim := attempt.kill(rng)) is None:
            attempt.finish()
            return Counter()
    met = {"after new steps were saved": saved_steps(folder) > before, "in a checkpoint's write": drafts(runs) - stale}
    return Counter(["kills", victim, *(name for name, holds in met.items() if holds)])


def trial(job: str, kills: int, rng: random.Random) -> bool:
    calm, tally, differences = Path(job, "calm"), Counter[str](), []
    with Attempt(job, calm) as attempt:
        attempt.finish()
    expected, length, folders = outcome(calm), rows(calm), 0
    while tally["kills"] < kills:
        folder, steps, folders = Path(job, str(folders)), [], folders + 1
        goals = [*sorted(rng.sample(range(1, length), KILLS_A_FOLDER - 1)), length]
        for goal in sorted(rng.sample(goals, min(KILLS_A_FOLDER, kills - tally["kills"]))):
            if not (met := disturb(job, folder, goal, rng, closing=goal == length)):
                break
            tally += met
            steps.append(saved_steps(folder))
        with Attempt(job, folder) as attempt:
            attempt.finish()
        found = outcome(folder)
        differences += (wrong := [name for name in expected | found if found.get(name) != expected.get(name)])
        verdict = f"DIFFERENT: {', '.join(wrong)}" if wrong else "identical"
        print(f"  killed with {steps} of {saved_steps(calm)} steps saved: {verdict}", flush=True)
    print(f"{job}: {', '.join(f'{name} {count}' for name, count in tally.most_common())}", flush=True)
    progressed = 2 * tally["after new steps were saved"] >= kills
    if not progressed:
        print("  Most of the kills came before any progress, and so show little.")
    return progressed and not differences


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=100, help="over the three jobs together")
    parser.add_argument("--seed", type=int, default=0, help="of the moments and the victims")
    options, began = parser.parse_args(), time.perf_counter()
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)  # a process that has used OpenMP's threads cannot be forked
    for module in ("gotu_pl.studies.running.sweep", "matplotlib.figure", "torch._dynamo"):
        importlib.import_module(module)
    with tempfile.TemporaryDirectory() as top:
        os.chdir(top)
        for name, text in {"noisy.py": MODEL, "run.yaml": CONFIG, "study.yaml": STUDY}.items():
            Path(name).write_text(text)
        rng = random.Random(options.seed)
        passed = [trial(job, len(range(place, options.kills, len(JOBS))), rng) for place, job in enumerate(JOBS)]
    verdict = "changed no digit" if all(passed) else "FAILED"
    print(f"{options.kills} kills {verdict}, in {time.perf_counter() - began:.0f} s")
    sys.exit(not all(passed))
