"""A checkpoint's outputs at a few points, which show whether its weights still make the function that they made."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.utilities.seed import isolate_rng
from torch import Tensor

from gotu_pl.callbacks.measure import as_in_validation
from gotu_pl.data.module import GotuDataModule, data_of
from gotu_pl.measure.any_model import ModelFunction
from gotu_pl.models.estimator import Estimator
from gotu_pl.theory import Domain
from gotu_pl.theory.randomness import stream

_POINTS = 8
_POINTS_FOR_AN_ESTIMATOR = 256


def take_probe(trainer: Trainer, saved: Mapping[str, Any]) -> list[Tensor] | None:
    """Some points, their labels and the model's outputs; None if chance has a say in those.

    Also None if a callback has put other weights than the model's into the state dict that is being `saved`.
    """
    data = data_of(trainer)
    points, labels = _samples_to_probe(trainer.lightning_module, data)
    function = ModelFunction(trainer.lightning_module, data.task.domain)
    with as_in_validation(trainer), isolate_rng(trainer.strategy.root_device.type == "cuda"):
        outputs, again = function(points).cpu(), function(points).cpu()
        own = trainer.lightning_module.state_dict()
        same = own.keys() == saved.keys() and all(_equal(own[name], saved[name]) for name in own)
    return [points, labels, outputs.clone()] if same and torch.equal(outputs, again) else None


def _samples_to_probe(model: LightningModule, data: GotuDataModule) -> list[Tensor]:
    if isinstance(model, Estimator):
        # It is fitted again when it is loaded, and two fits can agree on every training point and nowhere else.
        points, labels = data.evaluation_set.points, data.evaluation_set.labels
        rows = torch.randperm(len(points), generator=stream(0, "probe"))[:_POINTS_FOR_AN_ESTIMATOR]
        return [points[rows], labels[rows]]
    stride = math.ceil(len(data.sample[0]) / _POINTS)
    return [each[::stride].clone() for each in data.sample]


def _equal(one: Any, other: Any) -> bool:
    return not (torch.is_tensor(one) and one.layout == torch.strided) or torch.equal(one.cpu(), other.cpu())


def fails_probe(model: LightningModule, domain: Domain, probe: list[Tensor] | None) -> bool:
    """Whether the model's outputs differ by more than another machine's rounding."""
    with suppress(RuntimeError):  # a layer may need a GPU
        if probe is not None:
            points, labels, saved_outputs = probe
            rounding = (
                max(1e-3, 16 * torch.finfo(saved_outputs.dtype).eps) if saved_outputs.dtype.is_floating_point else 1e-3
            )
            error = (ModelFunction(model, domain)(points) - saved_outputs).abs().max()
            return bool(error > rounding * max(labels.abs().max().item(), saved_outputs.abs().max().item()))
    return False
