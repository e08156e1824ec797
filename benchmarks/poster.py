"""The poster's two tables and its roots of unity, by the mean of 5 seeds; and how fitting scales with the samples.

python benchmarks/poster.py [tables] [roots] [scaling]
"""

import contextlib
import io
import json
import resource
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from gotu_pl.cli.main import main

SEEDS = range(5)
# For each activation: the iterations, and the poster's coefficients of 1 and of x0.
TABLES = {
    "real_sparse": {
        "(1+x)^2 / 4": (2000, 0.624, 0.374),
        "relu": (2000, 0.564, 0.431),
        "shifted_relu": (2000, 0.782, 0.217),
        "sigmoid": (1000, 0.992, 0.007),
        "softplus": (20000, 0.789, 0.208),
    },
    "real_small_features": {
        "(1+x)^2 / 4": (100, 0.997, 0.001),
        "relu": (1000, 0.564, 0.430),
        "shifted_relu": (50, 1.000, -0.001),
        "sigmoid": (100, 1.000, -0.001),
        "softplus": (100, 1.000, -0.001),
    },
}
TABLE_TOLERANCE, ROOTS_TOLERANCE, MOST_BYTES = 0.04, 0.02, 1.5e9


def fit(config: str, *options: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        main(["fit", f"--config=configs/{config}.yaml", *options, "--wandb.mode=disabled", f"--run_dir={folder}"])
        return json.loads(Path(folder, "summary.json").read_text())


def tables() -> bool:
    met = True
    for config, table in TABLES.items():
        for activation, (steps, *expected) in table.items():
            options = f"--model.activation={activation}", f"--trainer.max_steps={steps}"
            runs = [fit(config, *options, f"--seed_everything={seed}") for seed in SEEDS]
            means = [statistics.mean(run["coefficients"][term] for run in runs) for term in ("1", "x0")]
            seconds, most_seconds = statistics.median(run["train_seconds"] for run in runs), 20 if steps > 2000 else 10
            met &= all(abs(a - b) <= TABLE_TOLERANCE for a, b in zip(means, expected, strict=True))
            met &= seconds <= most_seconds
            print(
                f"{config}, {activation}: {means[0]:.3f} and {means[1]:.3f} (poster: {expected[0]:.3f} and "
                f"{expected[1]:.3f}), fitted in {seconds:.1f} s (goal: {most_seconds})",
                flush=True,
            )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"the process peaks at {peak / 1e9:.2f} GB (goal: {MOST_BYTES / 1e9})")
    return met and peak <= MOST_BYTES


def roots() -> bool:
    met = True
    for d in (5, 15, 30):
        # At infinite width a term's share is its part of the mean squared coefficients of (1 + ⟨w, x⟩ + b)².
        constant, linear, square = 1 + 4 / d + 2 / d**2, 4 / d + 4 / d**2, 2 / d**2
        for target, term, limit in (
            ("x0*x1", "x0*x1", 1 / (d + 2)),
            ("1", "x0", linear / (constant + linear + square)),
        ):
            options = f"--data.dimension={d}", f"--data.target={target}", f"--coefficients.terms=[{term}]"
            runs = [fit("roots_of_unity", *options, f"--seed_everything={seed}") for seed in SEEDS]
            mean = sum(complex(*run["coefficients"][term]) for run in runs) / len(runs)
            met &= abs(mean - limit) <= ROOTS_TOLERANCE
            print(f"d = {d}, target {target}: {term} has {mean:.3f} (infinite width: {limit:.3f})", flush=True)
    return met


def scaling() -> bool:
    options = "--trainer.max_steps=1", "--data.eval_size=256"
    few, many = (fit("real_sparse", *options, f"--data.train_size={n}")["train_seconds"] for n in (65_536, 655_360))
    print(f"ten times the samples take {many / few:.1f} times as long (goal: about 10)")
    return many / few <= 12


if __name__ == "__main__":
    parts = {"tables": tables, "roots": roots, "scaling": scaling}
    verdicts = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(verdicts))
