"""The values of a polynomial at points of the cube."""

from collections.abc import Mapping
from itertools import groupby

import torch
from torch import Tensor

from gotu_pl.errors import InputError
from gotu_pl.theory import limits
from gotu_pl.theory.cube.transform import inverse_walsh_hadamard
from gotu_pl.theory.domain import as_points
from gotu_pl.theory.monomials import Monomial
from gotu_pl.theory.scalars import Scalar, as_float

_SIGNS_AT_ONCE = 2**19


def negative_bits(points: Tensor, dimension: int) -> Tensor:
    """Where points (n, d) are -1: bools (n, d). Refuses points that are not on the cube."""
    points = as_points(points, dimension)
    stray = points.abs() != 1
    if stray.any():
        raise InputError(f"A coordinate on the cube is 1 or -1, not {points[stray][0].item()}.")
    return points < 0


def values_at(terms: Mapping[Monomial, Scalar], negative: Tensor) -> Tensor:
    """Σ c_T χ_T(x) as float64 (n,), for points that are given as `negative_bits`."""
    variables = sorted(set().union(*terms))
    places = {index: place for place, index in enumerate(variables)}
    rows = negative.T[variables]
    if len(variables) <= limits.MAX_TABLE_VARIABLES and 2 ** len(variables) < len(terms) * len(negative) // 4:
        return _look_up(terms, places, rows)
    total = torch.zeros(len(negative), dtype=torch.float64, device=negative.device)
    step = max(1, _SIGNS_AT_ONCE // max(1, len(negative)))
    for _, group in groupby(terms, key=len):
        monomials = list(group)
        factors = torch.tensor([[places[index] for index in monomial] for monomial in monomials], dtype=torch.long)
        coefficients = total.new_tensor([as_float(terms[monomial]) for monomial in monomials])
        for block, weights in zip(factors.to(rows.device).split(step), coefficients.split(step), strict=True):
            odd = rows.new_zeros(len(block), len(negative))
            for factor in block.T:
                odd ^= rows[factor]
            total += weights @ odd.double().mul_(-2).add_(1)
    return total


def _look_up(terms: Mapping[Monomial, Scalar], places: dict[int, int], rows: Tensor) -> Tensor:
    """One transform gives the whole truth table, which is cheaper than many terms at many points."""
    table = torch.zeros(2 ** len(places), dtype=torch.float64, device=rows.device)
    entries = [sum(1 << places[index] for index in monomial) for monomial in terms]
    table[entries] = table.new_tensor([as_float(value) for value in terms.values()])
    positions = torch.zeros(rows.shape[1], dtype=torch.long, device=rows.device)
    for place, row in enumerate(rows):
        positions.add_(row, alpha=1 << place)
    return inverse_walsh_hadamard(table)[positions]
