"""Every coefficient of the paper's MLP: the time at d = 15 beside a forward pass, and the memory at d = 20."""

import resource
import statistics
import sys
import timeit

import torch

from gotu_pl import MLP
from gotu_pl.measure.evaluation_set import BATCH_SIZE, EvaluationSet
from gotu_pl.measure.measurement import evaluate
from gotu_pl.theory import BooleanCube, Task

MOST_RATIO, MOST_BYTES = 1.2, 1.5e9


def forward(model: MLP, points: torch.Tensor) -> None:
    for batch in points.split(BATCH_SIZE):
        model.network(batch)


def spectrum(model: MLP) -> None:
    """All that a run does for it: list and label the cube, evaluate, and transform."""
    points = EvaluationSet(Task(model.domain, "x0*x1", seen="x0 == 1 or x1 == 1"))
    assert len(evaluate(model, points).spectrum()) == 2**model.domain.dimension


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    small = MLP().build(BooleanCube(15))
    cube = small.domain.points()
    repeats = [
        (timeit.timeit(lambda: forward(small, cube), number=1), timeit.timeit(lambda: spectrum(small), number=1))
        for _ in range(9)
    ]
    plain, ours = map(statistics.median, zip(*repeats, strict=True))
    print(f"2^15: forward {plain:.3f} s, spectrum {ours:.3f} s: {ours / plain:.2f} times (goal: {MOST_RATIO})")
    spectrum(MLP().build(BooleanCube(20)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"2^20: the process peaks at {peak / 1e9:.2f} GB (goal: {MOST_BYTES / 1e9})")
    sys.exit(ours / plain > MOST_RATIO or peak > MOST_BYTES)
