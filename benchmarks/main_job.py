"""The configs that learn a parity from samples, as a user runs them: results, wall time and peak memory.

python benchmarks/main_job.py [--bits 30 50] [--seeds 0 1 2 3 4]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

MOST_BYTES, MOST_SHARE_OF_ADAM, MOST_SPREAD, MOST_LOSS = 1.5e9, 0.4, 1.5, 0.02
LEAST_ACCURACY = {30: 0.995, 50: 0.99}
ABOUT_SECONDS = {50: 120}
CONFIGS = Path(__file__).parents[1] / "configs"


def memory_of_tree(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            total += member.memory_info().rss
    return total


def config_of(name: int | str) -> Path:
    return CONFIGS / f"curriculum_parity{name}.yaml"


def run(config: Path, seed: int, *options: str, threads: int | None = None) -> dict[str, Any]:
    """The summary, with the command's `wall` time and its `peak` memory over all its processes."""
    environment = {**os.environ, **({"OMP_NUM_THREADS": str(threads)} if threads else {})}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "gotu_pl", "fit", f"--config={config}", f"--seed_everything={seed}"]
        began, peak = time.perf_counter(), 0
        command += ["--wandb.mode=offline", f"--run_dir={folder}", *options]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, env=environment)
        while process.poll() is None:
            peak = max(peak, memory_of_tree(process))
            time.sleep(0.2)
        summary = json.loads(Path(folder, "summary.json").read_text())
        summary.update(wall=time.perf_counter() - began, peak=peak)
    worst = summary["worst_weight"]
    print(
        f"{config.stem}{' control' * bool(options)}, seed {seed}: {summary['status']} in {summary['steps']} steps, "
        f"full loss {summary['loss']['full']:.4f}, accuracy {summary['accuracy']['full']:.2%}, at the worst weight "
        f"({worst['weight']}) {worst['accuracy']:.2%}, {summary['wall']:.1f} s, {peak / 1e9:.2f} GB",
        flush=True,
    )
    return summary


def goals(bits: int, seeds: list[int]) -> dict[str, bool]:
    runs, adam = [], []
    for seed in seeds:  # in alternation, since a shared machine's speed drifts
        runs.append(run(config_of(bits), seed))
        adam += [run(config_of("30_adam"), seed)] if bits == 30 else []

    def control(seed: int, learnt: dict[str, Any]) -> float:
        options = "--curriculum=null", f"--trainer.max_steps={learnt['steps']}", "--wandb.mode=disabled"
        return run(config_of(bits), seed, *options, threads=1)["loss"]["full"]

    with ThreadPoolExecutor(2) as pool:  # these are not timed
        chance = min(pool.map(control, seeds, runs))
    times = [each["wall"] for each in runs]
    median, accuracy = statistics.median(times), min(each["accuracy"]["full"] for each in runs)
    peak, loss = max(each["peak"] for each in runs), max(each["loss"]["full"] for each in runs)
    found = {
        "all converged": all(each["status"] == "converged" for each in runs),
        f"least accuracy {accuracy:.2%} (goal: {LEAST_ACCURACY[bits]:.1%})": accuracy >= LEAST_ACCURACY[bits],
        f"peak {peak / 1e9:.2f} GB (goal: {MOST_BYTES / 1e9})": peak <= MOST_BYTES,
        f"least loss of a control {chance:.2f} (goal: 0.9)": chance > 0.9,
    }
    if bits != 30:
        return found | {f"median {median:.0f} s (goal: {ABOUT_SECONDS[bits]})": median <= ABOUT_SECONDS[bits]}
    share, spread = median / statistics.median(each["wall"] for each in adam), max(times) / median
    return found | {
        f"largest full loss {loss:.4f} (goal: {MOST_LOSS})": loss <= MOST_LOSS,
        f"median {median:.1f} s, {share:.2f} of Adam's (goal: {MOST_SHARE_OF_ADAM})": share <= MOST_SHARE_OF_ADAM,
        f"slowest {spread:.2f} times the median (goal: {MOST_SPREAD})": spread <= MOST_SPREAD,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bits", type=int, nargs="+", choices=LEAST_ACCURACY, default=list(LEAST_ACCURACY))
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(5)))
    arguments, missed = parser.parse_args(), False
    for bits in arguments.bits:
        for line, met in goals(bits, arguments.seeds).items():
            print(f"{bits} bits: {line}{'' if met else ': MISSED'}", flush=True)
            missed |= not met
    sys.exit(missed)
