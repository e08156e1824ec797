"""What a model needs to know of training data that comes from a plain DataLoader of (points, labels)."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import torch
from lightning.fabric.utilities.data import sized_len
from torch import Tensor

from gotu_pl.errors import InputError
from gotu_pl.theory import BooleanCube, Domain, Gaussian


def points_and_labels(batch: Any) -> tuple[Tensor, Tensor]:
    """A batch's points (n, d) and labels (n,). Labels of any other shape would broadcast against the outputs."""
    if isinstance(batch, Sequence) and len(batch) >= 2 and torch.is_tensor(batch[0]) and torch.is_tensor(batch[1]):
        points, labels = batch[0], batch[1]
        if points.dim() == 2 and labels.shape in (points.shape[:1], (len(points), 1)):
            return points, labels if labels.dim() == 1 else labels[:, 0]
        found = f"the shapes {tuple(points.shape)} and {tuple(labels.shape)}"
    else:
        found = f"another {type(batch).__name__}"
    raise InputError(f"A batch must be a pair of tensors: points (n, d), and labels (n,) or (n, 1). Got {found}.")


def domain_of(loader: Iterable[Any]) -> Domain:
    """The cube if the first batch has only 1 and -1, and otherwise real space."""
    advice = "Call model.build(domain) before the fit."
    if isinstance(loader, Iterator):
        raise InputError(f"The dimension cannot be read from an iterator without using up a batch. {advice}")
    points, _ = points_and_labels(next(iter(loader), None))
    if points.is_complex():
        raise InputError(f"Complex points do not say which roots of unity they are. {advice}")
    return (BooleanCube if (points.double().abs() == 1).all() else Gaussian)(points.shape[1])


def sample_of(loader: Iterable[Any]) -> tuple[Tensor, Tensor]:
    """An epoch's points and labels. Of a loader without a length, which may never end, those of its first batch."""
    points, labels = zip(*map(points_and_labels, islice(loader, sized_len(loader) or 1)), strict=True)
    joined = torch.cat(labels).cpu()
    return torch.cat(points).cpu(), joined.to(torch.promote_types(joined.dtype, torch.float64))
