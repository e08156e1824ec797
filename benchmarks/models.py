"""An epoch on f2 with its evaluation, for each model at the paper's size: a Trainer against a plain PyTorch loop.

python benchmarks/models.py [random_features] [mean_field] [mlp] [transformer]

Both sides evaluate once, for the losses and four coefficients. Start-up is not timed. An epoch of the Transformer takes
minutes, so both sides run a sixteenth of it: 1,536 training points and 2,048 evaluation points.
"""

import logging
import multiprocessing
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from lightning import Callback, Trainer
from plain import networks
from torch import nn
from torch.optim import SGD, Adam, Optimizer
from torch.utils.data import DataLoader, TensorDataset

import gotu_pl

REPEATS, DIMENSION = 5, 15
MOST_BYTES_FOR_MEAN_FIELD = 1e9


@dataclass(frozen=True)
class Case:
    """A model on both sides, and the least speed-up that passes."""

    ours: type[gotu_pl.GotuModule]
    plain: Callable[[int], nn.Module]
    optimizer: Callable[..., Optimizer]
    batch_size: int
    goal: float
    sizes: dict[str, int] = field(default_factory=dict)

    def data(self) -> gotu_pl.GotuDataModule:
        """f2."""
        seen = "x0 == 1 or x1 == 1"
        return gotu_pl.SeenDomainDataModule(DIMENSION, "x0*x1", seen, batch_size=self.batch_size, **self.sizes)


CASES = {
    "random_features": Case(gotu_pl.RandomFeatures, networks.random_features, partial(SGD, lr=1e-5), 256, 4),
    "mean_field": Case(gotu_pl.MeanField, networks.MeanField, partial(SGD, lr=1000), 64, 5),
    "mlp": Case(gotu_pl.MLP, networks.mlp, partial(SGD, lr=3e-3), 64, 1),
    "transformer": Case(
        gotu_pl.Transformer,
        networks.Transformer,
        partial(Adam, lr=1e-5, weight_decay=1e-3),
        256,
        1,
        {"train_size": 1536, "eval_size": 1024},
    ),
}


def plain_epoch(case: Case) -> float:
    data, network = case.data(), case.plain(DIMENSION)
    optimizer = case.optimizer([parameter for parameter in network.parameters() if parameter.requires_grad])
    loader = DataLoader(TensorDataset(*(tensor.float() for tensor in data.sample)), case.batch_size, shuffle=True)
    points, seen = data.evaluation_set.points, data.evaluation_set.seen
    began = time.perf_counter()
    for x, y in loader:
        optimizer.zero_grad()
        nn.functional.mse_loss(network(x)[:, 0], y).backward()
        optimizer.step()
    with torch.no_grad():
        outputs = torch.cat([network.eval()(x)[:, 0] for x in points.split(8192)])
    errors = (outputs - points[:, 0] * points[:, 1]).square()
    coefficients = [(outputs * points[:, term].prod(1)).mean() for term in ([], [0], [1], [0, 1])]
    assert torch.stack([errors[seen].mean(), errors[~seen].mean(), *coefficients]).isfinite().all()
    return time.perf_counter() - began


class Stopwatch(Callback):
    """Notes when the epoch begins. The evaluation of the untrained model comes before that, and is start-up."""

    def on_train_epoch_start(self, *_: Any) -> None:
        """Start."""
        self.began = time.perf_counter()


def gotu_epoch(case: Case) -> float:
    stopwatch = Stopwatch()
    off = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    callbacks = [gotu_pl.WalshCoefficients(), stopwatch]
    trainer = Trainer(max_epochs=1, accelerator="cpu", num_sanity_val_steps=0, callbacks=callbacks, **off)
    trainer.fit(case.ours(optimizer=case.optimizer), case.data())
    return time.perf_counter() - stopwatch.began


def peak_memory_of_mean_field() -> float:
    """In bytes, for the whole command. Call it early: a child's peak starts from its parent's."""
    options = ["--config=configs/mean_field.yaml", "--trainer.max_epochs=1", "--trainer.accelerator=cpu"]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "gotu_pl", "fit", *options, "--wandb.mode=disabled", f"--run_dir={folder}"]
        subprocess.run(command, check=True, capture_output=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    names = sys.argv[1:] or list(CASES)
    if unknown := set(names) - set(CASES):
        sys.exit(f"Unknown: {', '.join(unknown)}. The models are {', '.join(CASES)}.")
    logging.disable(logging.INFO)
    warnings.filterwarnings("ignore", module="lightning")
    missed = False
    if "mean_field" in names:
        peak = peak_memory_of_mean_field()
        print(f"mean_field: peak memory {peak / 1e9:.2f} GB (goal: {MOST_BYTES_FOR_MEAN_FIELD / 1e9:g})", flush=True)
        missed = peak > MOST_BYTES_FOR_MEAN_FIELD
    for name in names:
        case = CASES[name]
        # A process of its own, so that neither side inherits the state of the other's memory allocator.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
            times = [(apart.submit(plain_epoch, case).result(), gotu_epoch(case)) for _ in range(REPEATS)]
        plain, ours = map(statistics.median, zip(*times, strict=True))
        shortened = ", a sixteenth of an epoch" if case.sizes else ""
        print(
            f"{name}{shortened}: plain {plain:.2f} s, gotu {ours:.2f} s: {plain / ours:.2f} times as fast "
            f"(goal: {case.goal})",
            flush=True,
        )
        missed |= plain / ours < case.goal
    sys.exit(missed)
