"""A training step of `gotu fit`, with all its callbacks, against a bare PyTorch loop. One thread, in alternation."""

import contextlib
import io
import json
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import torch
from torch import nn

from gotu_pl.cli.main import main

MOST_RATIO = 1.5
REPEATS, EPOCHS = 25, 3


def bare_step() -> float:
    """Pre-sliced tensors and Adam, with no shuffling and no logging."""
    points = torch.randint(2, (100_000, 30)) * 2.0 - 1
    batches = list(zip(points.split(256), points.prod(1, keepdim=True).split(256), strict=True)) * EPOCHS
    hidden = (layer for pair in pairwise([30, 128, 128, 128, 64]) for layer in (nn.Linear(*pair), nn.ReLU()))
    network = nn.Sequential(*hidden, nn.Linear(64, 1))
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-3, weight_decay=1e-3)
    began = time.perf_counter()
    for x, y in batches:
        optimizer.zero_grad()
        nn.functional.mse_loss(network(x), y).backward()
        optimizer.step()
    return (time.perf_counter() - began) / len(batches)


def gotu_step() -> float:
    """The paper's recipe, taken straight to its last stage so that both loops see the same batches."""
    options = ["--curriculum.leap=30", f"--trainer.max_epochs={EPOCHS}", "--trainer.accelerator=cpu"]
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        main(
            [
                "fit",
                "--config=configs/curriculum_parity30_adam.yaml",
                *options,
                "--wandb.mode=disabled",
                f"--run_dir={folder}",
            ]
        )
        summary = json.loads(Path(folder, "summary.json").read_text())
    return summary["train_seconds"] / summary["steps"]


if __name__ == "__main__":
    torch.set_num_threads(1)
    # A shared machine's speed drifts, so each repeat is compared with its own neighbour.
    low, ratio, high = statistics.quantiles(gotu_step() / bare_step() for _ in range(REPEATS))
    print(
        f"a step costs {ratio:.2f} times the bare loop's, with quartiles {low:.2f} and {high:.2f} (goal: {MOST_RATIO})"
    )
    sys.exit(ratio > MOST_RATIO)
