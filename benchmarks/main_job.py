"""The main job as a user runs it, once for each seed: results, wall time and peak memory.

python benchmarks/main_job.py [SEED ...]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

MOST_SECONDS, MOST_BYTES = 90, 1.5e9


def memory_of_tree(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            total += member.memory_info().rss
    return total


def run(seed: int) -> tuple[float, int, bool]:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--config=configs/curriculum_parity30.yaml", f"--seed_everything={seed}", "--wandb.mode=offline"]
        began, peak = time.perf_counter(), 0
        command = [sys.executable, "-m", "gotu_pl", "fit", *options, f"--run_dir={folder}"]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, memory_of_tree(process))
            time.sleep(0.2)
        seconds = time.perf_counter() - began
        summary = json.loads(Path(folder, "summary.json").read_text())
    loss, accuracy = summary["loss"]["full"], summary["accuracy"]["full"]
    print(
        f"seed {seed}: {summary['status']} in {summary['steps']} steps, full loss {loss:.4f}, "
        f"accuracy {accuracy:.2%}, {seconds:.0f} s, {peak / 1e9:.2f} GB",
        flush=True,
    )
    learnt = summary["status"] == "converged" and loss <= 0.03 and accuracy >= 0.99
    return seconds, peak, learnt and control(seed, summary["steps"]) > 0.9


def control(seed: int, steps: int) -> float:
    """The full loss after as many steps without the curriculum."""
    with tempfile.TemporaryDirectory() as folder:
        options = [f"--seed_everything={seed}", f"--trainer.max_steps={steps}", "--wandb.mode=disabled"]
        command = [sys.executable, "-m", "gotu_pl", "fit", "--config=configs/no_curriculum_parity30.yaml", *options]
        subprocess.run([*command, f"--run_dir={folder}"], stdout=subprocess.DEVNULL, check=True)
        loss = json.loads(Path(folder, "summary.json").read_text())["loss"]["full"]
    print(f"  without the curriculum: full loss {loss:.4f}", flush=True)
    return loss


if __name__ == "__main__":
    times, peaks, learnt = zip(*(run(int(seed)) for seed in sys.argv[1:] or range(3)), strict=True)
    median = statistics.median(times)
    print(f"median {median:.0f} s (goal: {MOST_SECONDS}), peak {max(peaks) / 1e9:.2f} GB (goal: {MOST_BYTES / 1e9})")
    sys.exit(not (all(learnt) and median <= MOST_SECONDS and max(peaks) <= MOST_BYTES))
