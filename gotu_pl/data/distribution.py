"""How training samples are drawn: the law of their inputs, and the noise on their labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor

from gotu_pl.errors import InputError
from gotu_pl.theory.region import Region, Sampler


@dataclass(frozen=True)
class Distribution:
    """The arguments of `GotuDataModule` that have these names."""

    bias: float
    biased_share: float
    label_noise: float
    label_flips: float
    _samplers: dict[Region, Sampler] = field(default_factory=dict, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not -1 < self.bias < 1:
            raise InputError(f"bias is the mean of a bit, and must lie strictly between -1 and 1, not {self.bias!r}.")
        for name in ("biased_share", "label_flips"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} is a probability, and must be from 0 to 1, not {getattr(self, name)!r}.")
        if not 0 <= self.label_noise < math.inf:
            raise InputError(f"label_noise is a standard deviation, and must be at least 0, not {self.label_noise!r}.")
        if not self.bias and 0 < self.biased_share < 1:
            raise InputError("biased_share needs bias, the mean of a bit in the biased inputs, such as 0.96.")

    @property
    def is_biased(self) -> bool:
        """Whether the inputs follow another law than the domain's own."""
        return bool(self.bias and self.biased_share)

    @property
    def is_noisy(self) -> bool:
        """Whether chance has a say in the labels."""
        return self.label_noise > 0 or 0 < self.label_flips < 1

    def inputs(self, region: Region) -> Sampler:
        """The law of the inputs, given that they lie in the region."""
        if not self.is_biased:
            return region.sampler
        if region not in self._samplers:
            self._samplers[region] = region.domain.biased_sampler(region, self.bias, self.biased_share)
        return self._samplers[region]

    def noisy(self, labels: Tensor, generator: torch.Generator) -> Tensor:
        """The labels (n,) with their signs flipped, and then their Gaussian noise added."""
        if self.label_flips:
            flipped = torch.rand(len(labels), dtype=torch.float64, generator=generator) < self.label_flips
            labels = torch.where(flipped, -labels, labels)
        if self.label_noise:
            labels = labels + self.label_noise * torch.randn(len(labels), dtype=labels.dtype, generator=generator)
        return labels

    def lines(self) -> Iterator[str]:
        """A sentence for each way in which training differs from evaluation."""
        if self.is_biased and self.biased_share == 1:
            yield f"Training inputs have bits of mean {self.bias:g}."
        elif self.is_biased:
            percent = 100 * self.biased_share
            yield f"{percent:g}% of training inputs have bits of mean {self.bias:g}; the rest are uniform."
        if self.label_flips:
            yield f"Training labels change sign with probability {self.label_flips:g}."
        if self.label_noise:
            yield f"Training labels have Gaussian noise of standard deviation {self.label_noise:g}."
