"""Training points that are moved by a group, which can take them into the unseen set."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from gotu_pl.theory import Domain
from gotu_pl.theory.symmetry.groups import read_group
from gotu_pl.theory.symmetry.search import search

# An element costs as much to draw as many points do to move, so an epoch's points pick theirs from a pool.
_POINTS_TO_AN_ELEMENT, _LARGEST_POOL = 16, 512


class Augmentation:
    """Replaces each sample (x, y) by (gx, ±y), for a uniform g of a group. It never sees the task.

    Args:
        group: As for `Symmetry`.
        domain: Where the points come from.
        sample: The training points and labels, which only `auto` reads.

    Attributes:
        group: What is applied. It is empty where `auto` has found nothing.
    """

    def __init__(self, group: str | Sequence[Any], domain: Domain, sample: tuple[Tensor, Tensor]) -> None:
        self.group = search(*sample, domain)[0] if group == "auto" else group
        self._draw = None if group == "auto" and not self.group else read_group(self.group, domain, "augment")

    def __call__(self, points: Tensor, labels: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """The moved points (n, d), and their sources' labels (n,) with the signs that the elements give an output."""
        if self._draw is None:
            return points, labels
        pool = [self._draw(generator) for _ in range(min(len(points) // _POINTS_TO_AN_ELEMENT + 1, _LARGEST_POOL))]
        chosen = torch.randint(len(pool), (len(points),), generator=generator)
        moved = points.gather(1, torch.tensor([g.order for g in pool])[chosen])
        moved *= points.new_tensor([g.signs for g in pool])[chosen]
        return moved, labels * labels.new_tensor([g.output for g in pool])[chosen]
