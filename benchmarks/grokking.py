"""configs/grokking.yaml: 99% on the unseen half within a minute on 2 cores, and under 10% without weight decay."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SEEDS, LEAST_ACCURACY, MOST_SECONDS, MOST_WITHOUT_DECAY = range(5), 0.99, 60, 0.1


def run(seed: int, *options: str) -> tuple[dict[str, float], float]:
    """The accuracies of one run of the command, and its seconds with start-up and figures."""
    command = [sys.executable, "-m", "gotu_pl", "fit", "--config=configs/grokking.yaml", f"--seed_everything={seed}"]
    with tempfile.TemporaryDirectory() as folder:
        command += ["--wandb.mode=disabled", "--trainer.accelerator=cpu", f"--run_dir={folder}", *options]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env={"OMP_NUM_THREADS": "2", **os.environ})
        seconds = time.perf_counter() - start
        return json.loads(Path(folder, "summary.json").read_text())["accuracy"], seconds


if __name__ == "__main__":
    missed = False
    for seed in SEEDS:
        accuracy, seconds = run(seed)
        missed |= accuracy["unseen"] < LEAST_ACCURACY or seconds > MOST_SECONDS
        goals = f"goals: {LEAST_ACCURACY:.0%}, {MOST_SECONDS} s"
        print(f"seed {seed}: {accuracy['unseen']:.2%} unseen in {seconds:.0f} s ({goals})", flush=True)
    accuracy, _ = run(0, "--optimizer.weight_decay=0")
    missed |= accuracy["seen"] < 1 or accuracy["unseen"] >= MOST_WITHOUT_DECAY
    goals = f"goals: 100%, under {MOST_WITHOUT_DECAY:.0%}"
    print(f"no decay: {accuracy['seen']:.2%} seen, {accuracy['unseen']:.2%} unseen ({goals})")
    sys.exit(missed)
