"""Biased bits, and their mixture with uniform ones (section 6)."""

import math
from functools import cached_property

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.theory.cube.cells import Cells
from gotu_pl.theory.region import Region, Sampler


class BiasedSampler(Sampler):
    """Draws from ρ D_μ + (1 − ρ) D_0 given that they lie in a region, where D_μ has independent bits of mean μ.

    D_μ is constant on a cell, so a set that can be sampled uniformly without rejection can be sampled so here too.

    Args:
        region: A subset of the cube.
        bias: μ, strictly between -1 and 1.
        share: ρ, from 0 to 1.
    """

    def __init__(self, region: Region, bias: float, share: float) -> None:
        super().__init__(region)
        assert isinstance(region.cover, Cells)
        self._cells = region.cover
        self._minus = (1 - bias) / 2
        self._log_minus, self._log_plus = math.log1p(-bias) - math.log(2), math.log1p(bias) - math.log(2)
        self._log_shares = torch.tensor([share, 1 - share], dtype=torch.float64).log()

    @override
    def from_cover(self, count: int, generator: torch.Generator | None) -> Tensor:
        cells = self._cells
        biased = _choose(self._log_parts, count, generator) == 0
        size = int(biased.sum())
        free = torch.rand(len(cells.free), size, dtype=torch.float64, generator=generator) < self._minus
        points = torch.empty(count, cells.dimension, dtype=torch.float32)
        points[biased] = cells.fill(free, (_choose(each, size, generator) for each in self._log_cells), generator)
        points[~biased] = cells.sample(count - size, generator)
        return points

    @override
    def from_list(self, points: Tensor, count: int, generator: torch.Generator | None) -> Tensor:
        dimension = self._cells.dimension
        biased = self._log_shares[0] + self._log_point((points < 0).sum(1), dimension)
        return points[_choose(biased.logaddexp(self._log_shares[1] - dimension * math.log(2)), count, generator)]

    @cached_property
    def _log_parts(self) -> Tensor:
        """The logarithms of ρ D_μ(cover) and (1 − ρ) D_0(cover)."""
        biased = sum(float(each.logsumexp(0)) for each in self._log_cells)
        uniform = math.log(self._cells.size) - self._cells.dimension * math.log(2)
        return self._log_shares + self._log_shares.new_tensor([biased, uniform])

    @cached_property
    def _log_cells(self) -> list[Tensor]:
        """For each table, log D_μ of each of its cells."""
        return [each.sizes.log() + self._log_point(each.states.sum(0), len(each.places)) for each in self._cells.tables]

    def _log_point(self, weights: Tensor, bits: int) -> Tensor:
        """log D_μ of one point on so many bits, for each of these Hamming weights."""
        return weights.double() * self._log_minus + (bits - weights.double()) * self._log_plus


def _choose(log_chances: Tensor, count: int, generator: torch.Generator | None) -> Tensor:
    """Independent places (count,), each with a probability in proportion to exp(log_chances)."""
    ends = log_chances.softmax(0).cumsum(0)
    tosses = torch.rand(count, dtype=torch.float64, generator=generator) * ends[-1]
    return torch.searchsorted(ends[:-1], tosses, right=True)
