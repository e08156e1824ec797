"""The base of the user's own regularizers."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import InputError
from gotu_pl.theory import Domain


class Regularizer(ABC):
    """Adds weight * penalty to the loss of each step. It may study the training data, and never sees the task.

    A subclass implements `penalty`. The term is logged as `loss/regularizer`, without its weight.

    Args:
        weight: The factor of the term.
    """

    def __init__(self, weight: float = 1.0) -> None:
        check_arguments(Regularizer, locals())
        if not 0 <= weight < float("inf"):
            raise InputError(f"regularizer: weight must be a number of at least 0, not {weight!r}.")
        self.weight = weight

    def prepare(self, domain: Domain, points: Tensor, labels: Tensor) -> None:  # noqa: B027
        """Study the whole training sample, on the CPU. Every process does so before a fit, and again on resuming."""

    @abstractmethod
    def penalty(self, network: nn.Module, points: Tensor, labels: Tensor, generator: torch.Generator) -> Tensor:
        """A step's term, as a real scalar. Checkpoints hold nothing of a regularizer, so keep no state between steps.

        Args:
            network: Has the parameters, and maps points (n, d) to outputs (n,).
            points: This process's share (n, d) of the batch, which is never empty. The processes' terms are averaged
                by the sizes of their shares, so take a mean over the points, and not a sum.
            labels: Their labels (n,).
            generator: For random draws, on the CPU. It depends on the seed and the step alone.
        """
