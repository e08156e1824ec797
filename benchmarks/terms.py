"""25 planted terms, beside the PyPI package sparse-transform. Goal: find all that it finds, in less time.

The goal's time is that of the package's `coded` mode, which needs a bound on the degree and gets the true one. Its
`plain` mode needs none, and is shown too. Both are sized for 25 terms, and neither checks its result on other points.
Each side's seconds include its calls to the same function; ours include the measurement that gives the values. Each
side first runs once untimed, which compiles the package: a minute or more in each dimension. Options: the dimensions,
by default 100.
"""

import statistics
import sys
import time
from collections.abc import Callable
from itertools import product

import numpy as np
import torch
from sparse_transform.qsft.qsft import transform
from sparse_transform.qsft.signals.input_signal_subsampled import SubsampledSignal
from sparse_transform.qsft.utils.query import get_bch_decoder

from gotu_pl import measure_model
from gotu_pl.theory import BooleanCube, Task

TERMS, DEGREES = 25, (5, 12)
HASHINGS, BITS = 3, 5
Terms = set[tuple[int, ...]]


class Planted:
    """A sum of random terms with degrees spread from 1 to `degree`, which counts its queries."""

    def __init__(self, dimension: int, degree: int) -> None:
        random, self.dimension, self.degree, self.queries = np.random.default_rng(0), dimension, degree, 0
        self.terms: Terms = set()
        while len(self.terms) < TERMS:
            size = degree - len(self.terms) % degree
            self.terms.add(tuple(sorted(random.choice(dimension, size, replace=False).tolist())))
        self.values = random.uniform(0.2, 1, TERMS) * random.choice([-1, 1], TERMS)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """The values (n,) at points (n, d) of the cube."""
        self.queries += len(points)
        return self.values @ np.stack([points[:, term].prod(1) for term in self.terms])


def ours(planted: Planted) -> Terms:
    task = Task(BooleanCube(planted.dimension), "x0")
    return set(measure_model(lambda x: planted(x.numpy()), task, eval_size=2048, progress=False).largest(TERMS))


def coded(planted: Planted) -> Terms:
    return theirs(planted, "joint-coded", "coded", get_bch_decoder(planted.dimension, planted.degree))


def plain(planted: Planted) -> Terms:
    return theirs(planted, "identity", "identity", None)


def theirs(planted: Planted, shifts: str, reading: str, decoder: Callable | None) -> Terms:
    np.random.seed(0)
    sizes = {"b": BITS, "num_subsample": HASHINGS, "num_repeat": 1}
    methods = {"subsampling_method": "qsft", "query_method": "complex", "delays_method_source": shifts}
    plan = {**sizes, **methods, "delays_method_channel": "identity", "t": planted.degree}
    signal = SubsampledSignal(func=lambda bits: planted(1 - 2 * bits), n=planted.dimension, q=2, query_args=plan)
    found = transform(signal, reading, "identity", source_decoder=decoder, **sizes)
    return {tuple(np.flatnonzero(marks).tolist()) for marks in found}


def run(search: Callable[[Planted], Terms], dimension: int, degree: int) -> tuple[Terms, float]:
    times: list[float] = []
    while sum(times) < 1:
        planted, start = Planted(dimension, degree), time.perf_counter()
        found = search(planted)
        times.append(time.perf_counter() - start)
    right, seconds = found & planted.terms, statistics.median(times)
    counts = f"{len(right)} terms and {len(found - right)} false, {planted.queries:,} queries"
    print(f"  {search.__name__}: {counts}, {seconds:.2f} s", flush=True)
    return right, seconds


def main() -> int:
    print(f"{TERMS} terms, {torch.get_num_threads()} threads")
    met = True
    for dimension, degree in product(map(int, sys.argv[1:] or [100]), DEGREES):
        if degree == DEGREES[0]:  # in 100 or 1000 bits, both degrees' codes are over one field
            for side in (ours, coded, plain):
                side(Planted(dimension, degree))
        print(f"{dimension} bits, degrees up to {degree}")
        found, seconds = run(ours, dimension, degree)
        for side in (coded, plain):
            their_found, their_seconds = run(side, dimension, degree)
            print(f"    ours takes {seconds / their_seconds:.2f} of its time")
            met &= found >= their_found and (side is plain or seconds < their_seconds)
    print("goal: all that it finds, in less time:", "met" if met else "MISSED")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
