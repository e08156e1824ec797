"""A step with mixed lengths against a bare PyTorch loop, and the time to measure by length. One thread."""

import contextlib
import io
import statistics
import sys
import tempfile
import time

import torch
from torch import nn

from gotu_pl import Recurrent, fit, measure_model
from gotu_pl.theory import BooleanCube, Task

MOST_RATIO, MOST_GROWTH = 1.5, 13
REPEATS, EPOCHS = 5, 2


def bare_step() -> float:
    """The config's LSTM on ready batches of each length, with clipping and Adam, and no drawing or logging."""
    bits = [torch.randint(2, (128, length)) for length in range(1, 41)]
    batches = [(nn.functional.one_hot(each).float(), (1.0 - 2 * each).prod(1, keepdim=True)) for each in bits]
    lstm, readout = nn.LSTM(2, 32, batch_first=True), nn.Linear(32, 1)
    parameters = [*lstm.parameters(), *readout.parameters()]
    optimizer, steps = torch.optim.Adam(parameters, lr=3e-3), torch.randperm(160 * EPOCHS).tolist()
    began = time.perf_counter()
    for step in steps:
        x, y = batches[step % 40]
        optimizer.zero_grad()
        nn.functional.mse_loss(readout(lstm(x)[0][:, -1]), y).backward()
        nn.utils.clip_grad_norm_(parameters, 1)
        optimizer.step()
    return (time.perf_counter() - began) / len(steps)


def gotu_step() -> float:
    """The shipped config, with its fresh draws in each epoch."""
    settings = {"trainer.max_epochs": EPOCHS, "trainer.accelerator": "cpu", "wandb.mode": "disabled"}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        summary = fit("configs/length_parity.yaml", settings | {"data.eval_size": 2}, folder).summary or {}
    return summary["train_seconds"] / summary["steps"]


def measuring(model: Recurrent, length: int) -> float:
    """Drawing 2048 points, the losses, the parity's coefficient and the degree masses."""
    began = time.perf_counter()
    measurement = measure_model(model, Task(BooleanCube(length), "parity"), eval_size=2048)
    _ = measurement.coefficient(tuple(range(length))), measurement.mass_by_degree
    return time.perf_counter() - began


if __name__ == "__main__":
    torch.set_num_threads(1)
    low, ratio, high = statistics.quantiles(gotu_step() / bare_step() for _ in range(REPEATS))
    print(
        f"a step costs {ratio:.2f} times the bare loop's, with quartiles {low:.2f} and {high:.2f} (goal: {MOST_RATIO})"
    )
    growths = []
    for cell in ("lstm", "signed_linear"):
        model = Recurrent(cell).build(BooleanCube(1))
        growths.append(statistics.median(measuring(model, 1000) / measuring(model, 100) for _ in range(REPEATS)))
        print(f"{cell}: measuring at length 1000 takes {growths[-1]:.1f} times as long as at 100 (goal: about 10)")
    sys.exit(ratio > MOST_RATIO or max(growths) > MOST_GROWTH)
