"""Points of the cube as keys that can be sorted and compared."""

import numpy as np
from torch import Tensor

from gotu_pl.theory.algebra.elimination import Matrix


def row_keys(points: Tensor) -> Matrix:
    """For each of the points (n, d) of the cube, a number or a string of bytes that NumPy can sort and compare."""
    count, dimension = points.shape
    size = 4 if dimension <= 32 else -(-dimension // 64) * 8
    negative = np.zeros((count, 8 * size), bool)
    np.less(points.detach().cpu().float().numpy(), 0, out=negative[:, :dimension])
    return np.packbits(negative, bitorder="little").view(f"<u{size}" if size <= 8 else f"S{size}")


def count_distinct(points: Tensor) -> int:
    """How many of the points (n, d) differ. Where they fill much of their cube, a tally is quicker than a sort."""
    keys = row_keys(points)
    if 2 ** points.shape[1] <= 4 * len(keys):
        return int(np.count_nonzero(np.bincount(keys)))
    keys.sort()
    return len(keys) - int(np.count_nonzero(keys[1:] == keys[:-1]))
