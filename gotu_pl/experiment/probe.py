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
from gotu_pl.data.module import data_of
from gotu_pl.measure.any_model import ModelFunction
from gotu_pl.theory import Domain

_POINTS = 8


def take_probe(trainer: Trainer, saved: Mapping[str, Any]) -> list[Tensor] | None:
    """Some training points, their labels and the model's outputs; None if chance has a say in those.

    Also None if a callback has put other weights than the model's into the state dict that is being `saved`.
    """
    data = data_of(trainer)
    stride = math.ceil(len(data.sample[0]) / _POINTS)
    points, labels = (each[::stride].clone() for each in data.sample)
    function = ModelFunction(trainer.lightning_module, data.task.domain)
    with as_in_validation(trainer), isolate_rng(trainer.strategy.root_device.type == "cuda"):
        outputs, again = function(points).cpu(), function(points).cpu()
        own = trainer.lightning_module.state_dict()
        same = own.keys() == saved.keys() and all(_equal(own[name], saved[name]) for name in own)
    return [points, labels, outputs.clone()] if same and torch.equal(outputs, again) else None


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
