"""The time that theory takes. Goals: any seen set on 10 variables in under 10 s, and the command on f2 in under 3 s."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

import torch
from torch import Tensor

from gotu_pl.theory import BooleanCube, Task, min_degree_interpolator, vanishing_ideal

CUBE = BooleanCube(10)
SET_GOAL, COMMAND_GOAL = 10, 3


def rows(points: Tensor) -> Tensor:
    return (points < 0).long() @ 2 ** torch.arange(CUBE.dimension)


def seen_sets(generator: torch.Generator) -> Iterator[tuple[str, Tensor]]:
    """Each kind of set, as bools over the cube's points."""
    points = CUBE.points()
    weights = CUBE.weight(points)
    # 56, 176, 386 and 638 are the sizes at which a random set's matrix is square, and so worst conditioned.
    for size in (3, 20, 56, 100, 176, 386, 512, 638, 848, 968, 1021):
        yield f"{size} random points", torch.randperm(len(points), generator=generator) < size
    for name, chosen in {
        "a ball": weights <= 5,
        "a slice": weights == 5,
        "a shell": (weights >= 3) & (weights <= 6),
        "weights divisible by 3": weights % 3 == 0,
        "a half-space": points @ torch.randn(10, generator=generator) > 0,
        "a hyperplane": points @ torch.arange(1.0, 11) == 1,
        "a quadric": (points @ torch.randn(10, 10, generator=generator) * points).sum(1) > 0,
        "a bent function's support": (points[:, :5] + points[:, 5:] == -2).sum(1) % 2 == 0,
        "no two neighbours negative": (points + points.roll(1, 1) > -2).all(1),
        "the first 600 points": torch.arange(len(points)) < 600,
    }.items():
        yield name, chosen
        yield f"{name}, with 10 points switched", chosen ^ (torch.randperm(len(points), generator=generator) < 10)


def time_sets() -> float:
    generator = torch.Generator().manual_seed(0)
    whole = torch.randint(-9, 10, (2**CUBE.dimension,), generator=generator).double()
    real = torch.randn(2**CUBE.dimension, dtype=torch.float64, generator=generator)
    worst = 0.0
    print(f"{'seen set, with a dense target':55}{'whole values':>16}{'real values':>16}{'ideal':>10}")
    for name, seen in seen_sets(generator):
        line, spent = f"{name:55}", []
        for table in (whole, real):
            start = time.perf_counter()
            task = Task(CUBE, lambda x, table=table: table[rows(x)], seen=lambda x, seen=seen: seen[rows(x)])
            interpolator = min_degree_interpolator(task)
            loss = interpolator.unseen_loss
            spent.append(time.perf_counter() - start)
            torch.testing.assert_close(interpolator(CUBE.points())[seen], table[seen], atol=1e-6, rtol=0)
            line += f"{spent[-1]:8.2f} s {'float' if isinstance(loss, float) else 'exact'}"
        start = time.perf_counter()
        vanishing_ideal(task.seen)
        ideal = time.perf_counter() - start
        print(f"{line}{ideal:8.2f} s")
        worst = max(worst, max(spent) + ideal)
    return worst


def time_command() -> float:
    command = [sys.executable, "-m", "gotu_pl", "interpolate", "--target", "x0*x1", "--seen", "x0 == 1 or x1 == 1"]
    spent = []
    for _ in range(5):
        start = time.perf_counter()
        answer = subprocess.run([*command, "--dimension", "15", "--json"], capture_output=True, check=True).stdout
        spent.append(time.perf_counter() - start)
        assert json.loads(answer)["interpolator"] == {"1": -1, "x0": 1, "x1": 1}
    return statistics.median(spent)


def main() -> int:
    figures = [
        ("the slowest seen set, with its ideal", time_sets(), SET_GOAL),
        ("gotu interpolate on f2, the median of 5", time_command(), COMMAND_GOAL),
    ]
    for name, seconds, goal in figures:
        print(f"{name}: {seconds:.2f} s; goal: under {goal} s:", "met" if seconds < goal else "MISSED")
    return int(any(seconds >= goal for _, seconds, goal in figures))


if __name__ == "__main__":
    sys.exit(main())
