"""A training step of `gotu fit`, with all its callbacks, against a bare PyTorch loop, on one thread.

A shared machine's speed drifts within seconds. So the two take turns within one run, a few steps at a time.
"""

import contextlib
import io
import statistics
import sys
import tempfile
import time
from itertools import cycle, islice, pairwise
from typing import Any

import torch
from lightning import Callback
from torch import nn

from gotu_pl import fit

MOST_RATIO = 1.5
REPEATS, EPOCHS, STEPS_IN_A_TURN = 5, 5, 40


class BareLoop(Callback):
    """Trains a network of its own, on pre-sliced tensors, with no shuffling and no logging. It times its steps."""

    steps, seconds = 0, 0.0

    def __init__(self) -> None:
        BareLoop.steps, BareLoop.seconds = 0, 0.0
        points = torch.randint(2, (100_000, 30)) * 2.0 - 1
        self.batches = cycle(list(zip(points.split(256), points.prod(1, keepdim=True).split(256), strict=True)))
        hidden = (layer for pair in pairwise([30, 128, 128, 128, 64]) for layer in (nn.Linear(*pair), nn.ReLU()))
        self.network = nn.Sequential(*hidden, nn.Linear(64, 1))
        self.optimizer = torch.optim.Adam(self.network.parameters(), lr=1e-3, weight_decay=1e-3)

    def on_train_batch_start(self, trainer: Any, *_: Any) -> None:
        """Take a turn."""
        if trainer.global_step % STEPS_IN_A_TURN:
            return
        began = time.perf_counter()
        for x, y in islice(self.batches, STEPS_IN_A_TURN):
            self.optimizer.zero_grad()
            nn.functional.mse_loss(self.network(x), y).backward()
            self.optimizer.step()
        BareLoop.seconds += time.perf_counter() - began
        BareLoop.steps += STEPS_IN_A_TURN


def ratio_of_a_run() -> float:
    """The paper's recipe, taken straight to its last stage so that both loops see batches of one size."""
    trainer = {"max_epochs": EPOCHS, "accelerator": "cpu", "callbacks": ["__main__.BareLoop"]}
    settings = {"curriculum.leap": 30, "trainer": trainer, "wandb.mode": "disabled"}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        summary = fit("configs/curriculum_parity30_adam.yaml", settings, folder).summary or {}
    own_step = (summary["train_seconds"] - BareLoop.seconds) / summary["steps"]
    return own_step / (BareLoop.seconds / BareLoop.steps)


if __name__ == "__main__":
    torch.set_num_threads(1)
    ratios = sorted(ratio_of_a_run() for _ in range(REPEATS))
    ratio = statistics.median(ratios)
    print(
        f"a step costs {ratio:.2f} times the bare loop's, from {ratios[0]:.2f} to {ratios[-1]:.2f} (goal: {MOST_RATIO})"
    )
    sys.exit(ratio > MOST_RATIO)
