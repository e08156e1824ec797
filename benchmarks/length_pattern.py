"""Parity, trained on lengths 1 to 40: which models are right on long inputs (Delétang et al.; Grazzi et al.)."""

import contextlib
import io
import sys
import tempfile

import torch

from gotu_pl import fit, measure_model
from gotu_pl.theory import BooleanCube, Task

SHAPE = {"width": 32, "depth": 2, "heads": 4, "head_width": 8, "mlp_width": 64}
TRANSFORMER = {"class_path": "Transformer", **SHAPE, "causal": True, "positions": "rotary"}
CHANCE = 0.45, 0.55
# For each: what differs from the config, the seeds, the length, and the least and the most accuracy there.
GOALS = {
    "lstm": ({}, 5, 500, (0.99, 1)),
    "signed_linear": ({"model.cell": "signed_linear", "optimizer.lr": 0.01}, 5, 256, (0.95, 1)),
    "linear": ({"model.cell": "linear", "optimizer.lr": 0.01}, 1, 256, CHANCE),
    "Transformer": ({"model": TRANSFORMER, "optimizer.lr": 0.001}, 1, 256, CHANCE),
}


def accuracies(overrides: dict[str, object], seed: int, length: int) -> tuple[dict[int, float], float]:
    """For one run of the shipped config: the accuracy by length, and that at the worst weight of one length."""
    settings = {**overrides, "seed_everything": seed, "wandb.mode": "disabled", "trainer.accelerator": "cpu"}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        run = fit("configs/length_parity.yaml", settings, folder)
        by_length = (run.summary or {})["by_length"]
        by_weight = measure_model(run.model, Task(BooleanCube(length), "parity"), eval_size=2).accuracy_by_weight()
    found = {int(each): fields["accuracy"]["full"] for each, fields in by_length.items()}
    return found, min(each.value for each in by_weight)


if __name__ == "__main__":
    torch.set_num_threads(1)
    missed = False
    for name, (overrides, seeds, length, (least, most)) in GOALS.items():
        for seed in range(seeds):
            found, worst = accuracies(overrides, seed, length)
            missed |= not least <= found[length] <= most
            shown = ", ".join(f"{found[each]:.2%} at {each}" for each in (5, 10, 40, 256, 500))
            goal = f"at {length}, the worst weight has {worst:.2%}, and the goal is {least:.0%} to {most:.0%} of all"
            print(f"{name}, seed {seed}: {shown}; {goal}", flush=True)
    sys.exit(missed)
