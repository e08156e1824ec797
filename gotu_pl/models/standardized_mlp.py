"""A multi-layer perceptron for measured labels, whatever their units."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from lightning import Trainer
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.data.loaders import sample_of
from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import InputError, require_at_least
from gotu_pl.lightning_internals import training_loader
from gotu_pl.models.module import GotuModule
from gotu_pl.models.readout import readout
from gotu_pl.theory import Domain

# Beyond these standard deviations, squared errors and their gradients leave the range of single precision.
_LEAST_DEVIATION, _MOST_DEVIATION = 1e-15, 1e15
_POINTS_AT_ONCE = 2048


class StandardizedMLP(GotuModule):
    """A ReLU network on centred inputs, which learns the labels in units of their standard deviation.

    The means and the deviation come from the training sample of the first fit, and are saved with the weights. So one
    learning rate and one weight decay serve labels in any units; the outputs and the reported losses are in those
    units. Centring matters for mutants of a long sequence, whose one-hot inputs are nearly all the same.

    Args:
        widths: The sizes of the hidden layers.
        floor: Whether the outputs level off at the least training label, through a softplus. That suits an assay in
            which all broken variants score alike, and lower than the others.
    """

    def __init__(self, widths: Sequence[int] = (256, 64), floor: bool = False, **kwargs: Any) -> None:
        check_arguments(StandardizedMLP, locals())
        super().__init__(**kwargs)
        require_at_least(1, **{f"widths[{layer}]": width for layer, width in enumerate(widths)})
        if self.data_loss_name != "train":
            raise InputError("StandardizedMLP is trained with the square loss alone. For another loss, use MLP.")
        self.widths, self.floor = tuple(widths), floor

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        sizes = (domain.encoded_size, *self.widths)
        hidden = (layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True)))
        layers = nn.Sequential(*hidden, *readout(sizes[-1], self.wanted_outputs.shape(domain.dimension), domain))
        return _Standardized(domain, layers, self.floor)

    @override
    def prepare(self, data: GotuDataModule) -> None:
        if data.labelled.classes:
            raise InputError("StandardizedMLP is for labels that are numbers. For classes, use MLP with cross_entropy.")
        super().prepare(data)
        if not self._standardized.is_set:
            self._standardized.set_from(*data.sample)

    @override
    def _begin_fit(self, trainer: Trainer) -> None:
        super()._begin_fit(trainer)
        if not self._standardized.is_set:  # the fit has a plain DataLoader
            self._standardized.set_from(*sample_of(training_loader(trainer)))

    @override
    def training_step(self, batch: Any, batch_idx: int) -> Tensor | None:
        loss = super().training_step(batch, batch_idx)
        return None if loss is None else loss / self._standardized.deviation.square()

    @property
    def _standardized(self) -> "_Standardized":
        assert isinstance(self.network, _Standardized)
        return self.network


class _Standardized(nn.Module):
    """offset + deviation · layers(inputs − their means), with a softplus after the layers if there is a floor.

    The offset is the labels' mean, or with a floor the least of them.
    """

    input_means: Tensor
    offset: Tensor
    deviation: Tensor
    is_set: Tensor

    def __init__(self, domain: Domain, layers: nn.Module, floor: bool) -> None:
        super().__init__()
        self.domain, self.layers, self.floor = domain, layers, floor
        self.register_buffer("input_means", torch.zeros(domain.encoded_size))
        self.register_buffer("offset", torch.tensor(0.0))
        self.register_buffer("deviation", torch.tensor(1.0))
        self.register_buffer("is_set", torch.tensor(False))

    def set_from(self, points: Tensor, labels: Tensor) -> None:
        """Take the numbers from a training sample. Labels that are all equal are only shifted."""
        labels = labels.cpu().double()
        deviation = float(labels.std(correction=0)) if labels.min() < labels.max() else 1.0
        if not _LEAST_DEVIATION <= deviation <= _MOST_DEVIATION:
            raise InputError(
                f"The labels' standard deviation is {deviation:.2g}. StandardizedMLP takes one from "
                f"{_LEAST_DEVIATION:g} to {_MOST_DEVIATION:g}, so give the labels in other units."
            )
        sums = sum(self.domain.encode(block).sum(0).double() for block in points.cpu().split(_POINTS_AT_ONCE))
        self.input_means.copy_(torch.as_tensor(sums / len(points), dtype=self.input_means.dtype))
        self.offset.fill_(float(labels.min() if self.floor else labels.mean()))
        self.deviation.fill_(deviation)
        self.is_set.fill_(True)

    @override
    def forward(self, points: Tensor) -> Tensor:
        # Mixed precision would leave the outputs with too few digits to carry a large offset.
        outputs = self.layers(self.domain.encode(points) - self.input_means).to(self.offset.dtype)
        return self.offset + self.deviation * (nn.functional.softplus(outputs) if self.floor else outputs)
