"""The Walsh-Hadamard transform of 2^20 values, beside the PyPI package hadamard-transform. Goal: twice as fast."""

import sys
import timeit
from collections.abc import Callable

import torch
from hadamard_transform import hadamard_transform

from gotu_pl.theory import walsh_hadamard

DIMENSION = 20
GOAL = 2


def seconds(transform: Callable[[torch.Tensor], torch.Tensor], values: torch.Tensor) -> float:
    return min(timeit.repeat(lambda: transform(values), number=1, repeat=30))


def main() -> int:
    print(f"2^{DIMENSION} values, {torch.get_num_threads()} threads, the best of 30 calls")
    ratios = []
    for dtype in (torch.float32, torch.float64):
        values = torch.randn(2**DIMENSION, dtype=dtype, generator=torch.Generator().manual_seed(0))
        # The package keeps the norm, where Fourier coefficients are means.
        scaled = walsh_hadamard(values) * 2 ** (DIMENSION / 2)
        torch.testing.assert_close(scaled, hadamard_transform(values), atol=1e-4, rtol=0)
        ours, theirs = seconds(walsh_hadamard, values), seconds(hadamard_transform, values)
        ratios.append(theirs / ours)
        print(f"{dtype}: {ours * 1e3:.2f} ms against {theirs * 1e3:.2f} ms, {ratios[-1]:.1f} times as fast")
    print(f"goal: at least {GOAL} times as fast:", "met" if min(ratios) >= GOAL else "MISSED")
    return int(min(ratios) < GOAL)


if __name__ == "__main__":
    sys.exit(main())
