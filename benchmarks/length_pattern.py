"""Parity, trained on lengths 1 to 40: which models are right on long inputs (Delétang et al.; Grazzi et al.)."""

import contextlib
import io
import sys
import tempfile

import torch

from gotu_pl import fit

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


def accuracies(overrides: dict[str, object], seed: int) -> dict[int, float]:
    """By length, for one run of the shipped config."""
    settings = {**overrides, "seed_everything": seed, "wandb.mode": "disabled", "trainer.accelerator": "cpu"}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        summary = fit("configs/length_parity.yaml", settings, folder).summary or {}
    return {int(length): fields["accuracy"]["full"] for length, fields in summary["by_length"].items()}


if __name__ == "__main__":
    torch.set_num_threads(1)
    missed = False
    for name, (overrides, seeds, length, (least, most)) in GOALS.items():
        for seed in range(seeds):
            found = accuracies(overrides, seed)
            missed |= not least <= found[length] <= most
            shown = ", ".join(f"{found[each]:.2%} at {each}" for each in (5, 10, 40, 256, 500))
            print(f"{name}, seed {seed}: {shown} (goal at {length}: {least:.0%} to {most:.0%})", flush=True)
    sys.exit(missed)
