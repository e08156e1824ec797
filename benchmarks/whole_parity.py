"""The configs that learn a parity at every Hamming weight, as a user runs them: results, wall time and peak memory.

python benchmarks/whole_parity.py [--bits 100 300 1000] [--seeds 0 1 2]
"""

import argparse
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from main_job import MOST_BYTES, MOST_SPREAD, config_of, run


class Goal(NamedTuple):
    """The least accuracies on these seeds, and the most seconds where no other recipe sets them."""

    seeds: list[int]
    uniform: float
    worst_weight: float
    seconds: float | None


# The recipe for 1000 bits was tuned on the seeds 0 to 3. The others were tuned on seeds that include their own.
GOALS = {
    100: Goal([0, 1, 2, 3, 4], 0.995, 0.97, None),
    300: Goal([0, 1, 2], 0.99, 0.9, 8 * 60),
    1000: Goal([7], 0.9, 0.85, 30 * 60),
}
UNIFORM_RECIPE, MOST_SHARE_OF_UNIFORM = Path(__file__).with_name("uniform_parity100.yaml"), 1.3
LEAST_LOSS_AT_CHANCE = 0.9


def control(bits: int, seed: int, steps: int) -> float:
    """The loss after as many steps on the last stage's draws, with no stage before it."""
    options = f"--curriculum.leap={bits}", f"--trainer.max_steps={steps}", "--wandb.mode=disabled"
    return run(config_of(bits), seed, *options, threads=1)["loss"]["full"]


def costs_of_100(runs: list[dict[str, Any]], uniform: list[dict[str, Any]]) -> dict[str, bool]:
    times, peak = [each["wall"] for each in runs], max(each["peak"] for each in runs)
    median = statistics.median(times)
    share, spread = median / statistics.median(each["wall"] for each in uniform), max(times) / median
    return {
        f"median {median:.0f} s, {share:.2f} of the uniform recipe's (goal: {MOST_SHARE_OF_UNIFORM})": (
            share <= MOST_SHARE_OF_UNIFORM
        ),
        f"slowest {spread:.2f} times the median (goal: {MOST_SPREAD})": spread <= MOST_SPREAD,
        f"peak {peak / 1e9:.2f} GB (goal: {MOST_BYTES / 1e9})": peak <= MOST_BYTES,
    }


def goals(bits: int, seeds: list[int]) -> dict[str, bool]:
    goal, runs, uniform = GOALS[bits], [], []
    for seed in seeds:  # in alternation, since a shared machine's speed drifts
        runs.append(run(config_of(bits), seed))
        uniform += [run(UNIFORM_RECIPE, seed)] if bits == 100 else []
    accuracy = min(each["accuracy"]["full"] for each in runs)
    worst = min(each["worst_weight"]["accuracy"] for each in runs)
    found = {
        "all converged": all(each["status"] == "converged" for each in runs),
        f"least accuracy {accuracy:.2%} (goal: {goal.uniform:.1%})": accuracy >= goal.uniform,
        f"least at a weight {worst:.2%} (goal: {goal.worst_weight:.0%})": worst >= goal.worst_weight,
    }
    if goal.seconds is None:
        found |= costs_of_100(runs, uniform)
    else:
        slowest = max(each["wall"] for each in runs)
        found[f"slowest {slowest:.0f} s (goal: {goal.seconds})"] = slowest <= goal.seconds
    if bits < 1000:
        with ThreadPoolExecutor(2) as pool:  # these are not timed
            chance = min(pool.map(control, [bits] * len(seeds), seeds, [each["steps"] for each in runs]))
        found[f"least loss of a control {chance:.2f} (goal: {LEAST_LOSS_AT_CHANCE})"] = chance > LEAST_LOSS_AT_CHANCE
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bits", type=int, nargs="+", choices=GOALS, default=list(GOALS))
    parser.add_argument("--seeds", type=int, nargs="+")
    arguments, missed = parser.parse_args(), False
    for bits in arguments.bits:
        for line, met in goals(bits, arguments.seeds or GOALS[bits].seeds).items():
            print(f"{bits} bits: {line}{'' if met else ': MISSED'}", flush=True)
            missed |= not met
    sys.exit(missed)
