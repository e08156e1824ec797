"""Sums over all monomials of one degree, which on the cube depend only on the distance between two points."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

_PAIRS_AT_ONCE = 2**21


def krawtchouk(dimension: int, degree: int) -> list[int]:
    """Entry j is Σ_{|T| = degree} χ_T(x) χ_T(y), for points x and y at Hamming distance j."""
    values = [0, math.comb(dimension, degree)]
    for j in range(dimension):
        values.append(((dimension - 2 * degree) * values[-1] - j * values[-2]) // (dimension - j))
    return values[1:]


def degree_projections(points: Tensor, values: Tensor, degrees: Sequence[int]) -> Tensor:
    """See `Domain.degree_projections`. The values are first summed by their distance from each point."""
    count, dimension = points.shape
    by_distance = torch.zeros(count, dimension + 1, dtype=torch.float64)
    rows = max(1, _PAIRS_AT_ONCE // count)
    for block, sums in zip(points.split(rows), by_distance.split(rows), strict=True):
        distances = (block @ points.T).mul_(-0.5).add_(dimension / 2).long()
        sums.scatter_add_(1, distances, values.expand(len(block), count))
    by_distance[:, 0] -= values
    table = [[float(value) for value in krawtchouk(dimension, degree)] for degree in degrees]
    return by_distance @ torch.tensor(table, dtype=torch.float64).T / (count - 1)
