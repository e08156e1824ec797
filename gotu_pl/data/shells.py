"""Draws whose Hamming weight is uniform. Uniform draws from a ball lie at its rim, and show no smaller weight."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from gotu_pl.theory import Region
from gotu_pl.theory.randomness import stream

_TRIALS_AT_A_WEIGHT = 8
_ROUNDS_OF_REJECTION = 3


class Shells:
    """A region, cut into its points of each Hamming weight.

    Draws are made for all weights at once in the whole domain, and kept if they lie in the region. A weight at which
    that seldom succeeds gets a sampler of its own. Either way, a draw is uniform on its shell of the region.
    """

    def __init__(self, region: Region) -> None:
        self.region = region
        self._shells: dict[int, Region] = {}

    @cached_property
    def weights(self) -> Tensor:
        """The weights at which the region has a point, in increasing order."""
        domain = self.region.domain
        possible = domain.occurring_weights()
        trials = domain.with_weights(possible.repeat_interleave(_TRIALS_AT_A_WEIGHT), stream(0, "trial", "shells"))
        was_hit = self.region.contains(trials).view(len(possible), -1).any(1).tolist()
        pairs = zip(possible.tolist(), was_hit, strict=True)
        return torch.tensor([weight for weight, hit in pairs if hit or not self._shell(weight).is_empty()])

    def check(self, count: int) -> None:
        """Raise LimitError if a shell that is hard to hit could not give so many draws."""
        for weight in self._shells.keys() & self.weights.tolist():
            self._shells[weight].sampler.check(count)

    def with_weights(self, weights: Tensor, generator: torch.Generator) -> Tensor:
        """For each of the weights (n,), a uniform draw from the region's points of that weight: shape (n, d)."""
        domain = self.region.domain
        points = domain.with_weights(weights, generator)
        is_missing = ~self.region.contains(points)
        for _ in range(_ROUNDS_OF_REJECTION):
            if not len(rows := is_missing.nonzero()[:, 0]):
                break
            tries = len(weights) // len(rows)
            candidates = domain.with_weights(weights[rows].repeat_interleave(tries), generator)
            found, place = self.region.contains(candidates).view(-1, tries).max(1)
            points[rows] = candidates[torch.arange(len(rows)) * tries + place]
            is_missing[rows] = ~found
        for weight in weights[is_missing].unique().tolist():
            rows = (is_missing & (weights == weight)).nonzero()[:, 0]
            points[rows] = self._shell(weight).sample(len(rows), generator).to(points.dtype)
        return points

    def _shell(self, weight: int) -> Region:
        if weight not in self._shells:
            self._shells[weight] = Region(self.region.domain, f"weight == {weight}") & self.region
        return self._shells[weight]


@dataclass(frozen=True)
class ShellDraws:
    """The part of a stage's samples whose weight is uniform over those that the stage has.

    Args:
        shells: Those of a region that contains the stage.
        radius: The largest weight, which cuts the stage from that region.
        count: The number of these samples in an epoch.
    """

    shells: Shells
    radius: int
    count: int

    def check(self) -> None:
        """Raise LimitError if the draws would need too much rejection sampling."""
        self.shells.check(math.ceil(self.count / len(self._weights)))

    def sample(self, generator: torch.Generator) -> Tensor:
        """An epoch's draws (count, d)."""
        places = torch.randint(len(self._weights), (self.count,), generator=generator)
        return self.shells.with_weights(self._weights[places], generator)

    @cached_property
    def _weights(self) -> Tensor:
        return self.shells.weights[self.shells.weights <= self.radius]
