"""The second table of check.py: steps and a study, eager, graphed and on the CPU, beside a bare graphed loop."""

import io
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import nn

import gotu_pl

sys.path.append(str(Path(__file__).resolve().parents[1]))
from plain import networks

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
COLUMNS = ("eager", "graphed", "CPU", "bare graphed loop")
NOTE = (
    "A step's time is a run's training time over its steps, captures and comparisons included. The bare loop replays "
    "a plain PyTorch network on one batch, with fused Adam in place of the main job's SOAP."
)
# For each job: its config, the most steps of a run, and what makes it small in the short form.
JOBS = {
    "the main job": ("curriculum_parity30", 40_000, {"data.dimension": 8, "curriculum.leap": 8}),
    "the paper's Transformer": ("transformer", 1000, {"model.depth": 1, "model.width": 8, "data.dimension": 6}),
    "the mean-field model": ("mean_field", 3000, {"model.width": 64, "optimizer.lr": 0.5, "data.dimension": 8}),
}
MOST_SECONDS = 15
# A cell's measurement, or None where the column does not apply.
Cell = Callable[[], float] | None


def fit(config: Path, settings: dict[str, Any], folder: Path) -> tuple[Any, str]:
    """A run, and all that it has printed."""
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        run = gotu_pl.fit(config, {"wandb.mode": "disabled", **settings}, folder)
    return run, printed.getvalue()


def require_replays(printed: str) -> str:
    """The line that counts a graphed run's replays. It raises if there were none, or if the run went on eagerly."""
    if line := re.search(r"Training goes on eagerly.*", printed):
        raise RuntimeError(line[0])
    if not (line := re.search(r"CUDA graphs: [1-9].*", printed)):
        raise RuntimeError("No step was replayed.")
    return line[0]


class Timings:
    """The rows of the table, each with a cell for each of `COLUMNS`.

    Args:
        accelerator: Where the first two columns run.
        folder: For the runs.
        deadline: When no sweep may go on, by `time.monotonic`.
        short: Whether to shrink everything, only to try this script.
    """

    def __init__(self, accelerator: str, folder: Path, deadline: float, short: bool) -> None:
        self.accelerator, self.folder, self.deadline, self.short = accelerator, folder, deadline, short

    def __iter__(self) -> Iterator[tuple[str, list[Cell]]]:
        has_graphs = self.accelerator == "cuda"
        for job in JOBS:
            eager, graphed, on_cpu = self._three_ways(partial(self.step, job))
            bare = partial(self.bare_step, job, "cuda") if has_graphs else None
            yield f"{job}, ms a step", [eager, graphed, on_cpu, bare]
        yield "Figure 8 in 20 short runs, seconds", [*self._three_ways(self.study), None]
        one_by_one = partial(self.study, self.accelerator, "auto", "--jobs=1") if has_graphs else None
        yield "the same, one run at a time", [one_by_one, None, None, None]

    def _three_ways(self, measure: Callable[[str, str], float]) -> list[Cell]:
        eager = partial(measure, self.accelerator, "auto") if self.accelerator != "cpu" else None
        graphed = partial(measure, "cuda", "graphed") if self.accelerator == "cuda" else None
        return [eager, graphed, partial(measure, "cpu", "auto")]

    def step(self, job: str, accelerator: str, strategy: str) -> float:
        """The milliseconds of a step in `gotu fit`. A run of 20 steps comes first, to load the device's libraries."""
        name, steps, small = JOBS[job]
        settings = {"trainer.accelerator": accelerator, "trainer.strategy": strategy, "data.eval_size": 256}
        settings |= {"trainer.max_epochs": -1, "trainer.max_time": {"seconds": MOST_SECONDS}}
        settings |= small | {"data.train_size": 256, "data.batch_size": 32} if self.short else {}
        for most in (20, 30 if self.short else steps):
            folder = self.folder / f"{name}-{accelerator}-{strategy}-{most}"
            run, printed = fit(CONFIGS / f"{name}.yaml", {**settings, "trainer.max_steps": most}, folder)
        if strategy == "graphed":
            require_replays(printed)
        return 1000 * run.summary["train_seconds"] / run.summary["steps"]

    def bare_step(self, job: str, device: str) -> float:
        """The milliseconds of a replay, with the copy of a batch and nothing else around it."""
        network, shape = _plain_network(job, self.short)
        network.to(device)
        batch = (torch.randint(2, shape) * 2.0 - 1).to(device)
        points, labels = batch.clone(), batch[:, :1] * batch[:, 1:2]
        if job == "the mean-field model":
            optimizer: torch.optim.Optimizer = torch.optim.SGD(network.parameters(), 1.0)
        else:
            optimizer = torch.optim.Adam(network.parameters(), 1e-5, weight_decay=1e-3, fused=True, capturable=True)

        def step() -> None:
            optimizer.zero_grad()
            nn.functional.mse_loss(network(points), labels).backward()
            optimizer.step()

        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            for _ in range(3):
                step()
            with torch.cuda.graph(graph, stream=stream):
                step()
        graph.replay()
        torch.cuda.synchronize()
        replays, began = 2 if self.short else 500, time.perf_counter()
        for _ in range(replays):
            points.copy_(batch)
            graph.replay()
        torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - began) / replays

    def study(self, accelerator: str, strategy: str, *options: str) -> float:
        """The seconds of the whole command: 4 rates by 5 seeds, for 5 epochs each."""
        out = self.folder / "-".join(["study", accelerator, strategy, *options])
        settings = {"config": CONFIGS / "studies/fig08_learning_rate.yaml", "out": out, "wandb.mode": "disabled"}
        settings |= {"trainer.accelerator": accelerator, "trainer.strategy": strategy, "trainer.max_epochs": 5}
        settings |= {"seeds": 1, "data.dimension": 6} if self.short else {"seeds": 5}
        command = [sys.executable, "-m", "gotu_pl", "sweep", *(f"--{key}={value}" for key, value in settings.items())]
        began = time.monotonic()
        done = subprocess.run([*command, *options], capture_output=True, text=True, timeout=self.deadline - began)
        seconds = time.monotonic() - began
        if done.returncode:
            raise RuntimeError(done.stdout + done.stderr)
        if strategy == "graphed":
            require_replays("".join(path.read_text() for path in out.rglob("*.log")))
        return seconds


def _plain_network(job: str, short: bool) -> tuple[nn.Module, tuple[int, int]]:
    """With the shape of its batch."""
    if job == "the paper's Transformer":
        network = networks.Transformer(15)
        network.layers = network.layers[: 1 if short else None]
        return network, (2 if short else 32, 15)
    if job == "the mean-field model":
        return networks.MeanField(15, 64 if short else 2**16), (64, 15)
    hidden = (layer for pair in pairwise([30, 96, 64, 64, 32]) for layer in (nn.Linear(*pair), nn.ReLU()))
    return nn.Sequential(*hidden, nn.Linear(32, 1)), (512, 30)
