"""The symmetry regularizer of section 9."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import InputError, require_at_least
from gotu_pl.theory import Domain, Region, limits
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.symmetry.groups import read_group
from gotu_pl.theory.symmetry.search import search

# Pairs are drawn for many steps at once, which costs hardly more than for one.
_COORDINATES_AT_ONCE = 2**18
_MOST_STEPS_AT_ONCE = 64


@dataclass(frozen=True)
class Symmetry:
    """Adds weight * E_{g,x}[(f(gx) - f(x))²] to the loss, for g from a group and x from the whole domain (section 9).

    Where g also negates the output, the term is (f(gx) + f(x))². It needs no label.

    Args:
        group: `permutations` (the paper's), `cyclic`, `dihedral`, `sign_invariant` (f(-x) = f(x)) or
            `sign_equivariant` (f(-x) = -f(x)); a list of these and of your own generators, each a permutation or a
            mapping with `permutation`, `flip` and `output`; or `auto`, for those that the training data supports.
        weight: The factor of the term.
        samples: The number of points x in a step, which share one g.
    """

    group: str | list[Any] = "permutations"
    weight: float = 0.01
    samples: int = 256

    def __post_init__(self) -> None:
        check_arguments(Symmetry, vars(self))
        require_at_least(1, samples=self.samples)
        if not 0 <= self.weight < float("inf"):
            raise InputError(f"symmetry: weight must be a number of at least 0, not {self.weight!r}.")


class SymmetryRegularizer:
    """The penalty that a `Symmetry` describes. It may study the training data, and never sees the task.

    Args:
        symmetry: The settings.
        domain: Where the inputs come from.
        sample: The training points and labels, which only `auto` reads.
        seed: With the step, this fixes each draw.

    Attributes:
        group: What is regularized with. It is empty where `auto` has found nothing.
        report: For `auto`, the verdict and the number of pairs for each candidate.
        given_pairs: While a CUDA graph is captured, the tensors that `penalty` reads in place of the step's `pairs`.
    """

    def __init__(self, symmetry: Symmetry, domain: Domain, sample: tuple[Tensor, Tensor], seed: int) -> None:
        self.weight, self.samples = symmetry.weight, symmetry.samples
        limits.check_storable(2 * self.samples, domain.dimension)
        self.group, self.report = symmetry.group, None
        if symmetry.group == "auto":
            self.group, evidence = search(*sample, domain)
            self.report = {name: asdict(found) for name, found in evidence.items()}
        self._draw = read_group(self.group, domain) if self.group or self.report is None else None
        self._everything, self._seed = Region(domain), seed
        self._steps = max(1, min(_MOST_STEPS_AT_ONCE, _COORDINATES_AT_ONCE // (self.samples * domain.dimension)))
        self._drawn: tuple[Any, Tensor, list[int]] | None = None
        self.given_pairs: tuple[Tensor, Tensor, Tensor] | None = None

    def pairs(self, step: int, like: Tensor) -> tuple[Tensor, Tensor, int]:
        """The points x and gx of a step, each (samples, d) with the device and dtype of `like`; and g's output sign."""
        kind = like.device, like.dtype
        block, place = divmod(step, self._steps)
        if self._drawn is None or self._drawn[0] != (block, kind):
            assert self._draw is not None
            randomness = stream(self._seed, "symmetry", block)
            elements = [self._draw(randomness) for _ in range(self._steps)]
            inputs = self._everything.sample(self._steps * self.samples, randomness).split(self.samples)
            both = torch.stack([torch.stack([x, g(x)]) for g, x in zip(elements, inputs, strict=True)])
            both = both.to(like.dtype)
            both = (both.pin_memory() if like.is_cuda else both).to(like.device, non_blocking=like.is_cuda)
            self._drawn = (block, kind), both, [g.output for g in elements]
        points, moved = self._drawn[1][place]
        return points, moved, self._drawn[2][place]

    def penalty(
        self, function: Callable[[Tensor], Tensor], step: int, like: Tensor, rank: int = 0, processes: int = 1
    ) -> Tensor:
        """One process's share of a step's term, whose mean over the processes is the term.

        The inputs get the device and dtype of `like`.
        """
        points, moved, sign = self.given_pairs or self.pairs(step, like)
        inputs = torch.cat([points[rank::processes], moved[rank::processes]])
        before, after = function(inputs).view(2, len(inputs) // 2)
        return (after - sign * before).abs().square().sum() * (processes / self.samples)
