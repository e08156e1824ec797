"""Σ_i a_i σ(⟨w_i, x⟩ + b_i) for very many neurons, in blocks that stay in the cache.

Throughout, `neurons` (N, d + 1) has the rows (w_i, b_i), and `inputs` (n, d + 1) has the rows (x, 1).
"""

import math
from functools import reduce

import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.predictors.activations import Activation

_POINTS_IN_A_BLOCK = 256
# With few coordinates, the cost is that of writing and reading the activations. A CPU wants them within its cache;
# an accelerator wants few, large kernels.
_ENTRIES_ON_A_CPU, _ENTRIES_ELSEWHERE = 2**20, 2**26
_PARTS = 8


def check_width(width: int, dimension: int) -> None:
    """Refuse more neurons than can be held."""
    if width > (most := limits.MAX_STORED_COORDINATES // (dimension + 1)):
        raise LimitError(f"The width {width:,} is past the limit of {most:,} at dimension {dimension}.")


def with_ones(points: Tensor) -> Tensor:
    """The inputs (n, d + 1) of points (n, d). One product then adds the biases too, which saves a pass."""
    return torch.nn.functional.pad(points, (0, 1), value=1)


def in_parts(by_neuron: Tensor) -> Tensor:
    """A tensor (N, ...) as (parts, N / parts, ...).

    Batched products and entrywise work both give a thread whole parts, so each core keeps its own neurons from step to
    step. A single product splits them another way, and moving them between caches takes longer than the arithmetic.
    """
    return by_neuron.unflatten(0, (math.gcd(len(by_neuron), _PARTS), -1))


class Blocks:
    """Goes through the sums ⟨w_i, x⟩ + b_i of some inputs and neurons, a block at a time.

    Args:
        inputs: The inputs.
        neurons: The neurons.
        reuse: Whether each block overwrites the last, whose memory is in the cache. Autograd cannot follow that.

    Attributes:
        points: The number of points in a block.
    """

    def __init__(self, inputs: Tensor, neurons: Tensor, *, reuse: bool) -> None:
        parts, length = in_parts(neurons).shape[:2]
        entries = (_ENTRIES_ON_A_CPU if inputs.is_cpu else _ENTRIES_ELSEWHERE) // parts
        self.points = max(1, min(len(inputs), max(_POINTS_IN_A_BLOCK, entries // length)))
        self._length = min(length, entries // self.points)
        self._memory = inputs.new_empty(parts * self._length * self.points) if reuse else None

    def split(self, *by_neuron: Tensor) -> list[tuple[Tensor, ...]]:
        """For each block of neurons, its slices (parts, k, ...) of these tensors (N, ...)."""
        return list(zip(*(in_parts(each).split(self._length, 1) for each in by_neuron), strict=True))

    def sums(self, inputs: Tensor, block: Tensor) -> Tensor:
        """The sums (parts, k, n) of a block of neurons (parts, k, d + 1) and a block of inputs."""
        shape = *block.shape[:2], len(inputs)
        memory = None if self._memory is None else self._memory[: math.prod(shape)].view(shape)
        return torch.bmm(block, inputs.T.expand(len(block), -1, -1), out=memory)


def activate(sums: Tensor, activation: Activation) -> Tensor:
    """σ(sums), which may overwrite them."""
    return sums.relu_() if activation is torch.relu else activation(sums)


def outputs(inputs: Tensor, neurons: Tensor, weights: Tensor, activation: Activation) -> Tensor:
    """f (n,) for output weights (N,), or logits (n, k) for weights (N, k).

    Unless autograd keeps them, one block of activations exists at a time.
    """
    blocks = Blocks(inputs, neurons, reuse=not torch.is_grad_enabled())
    columns = blocks.split(neurons, weights.reshape(len(weights), -1))
    pieces = [
        reduce(torch.add, (share.mT.bmm(activate(blocks.sums(some, block), activation)) for block, share in columns))
        for some in inputs.split(blocks.points)
    ]
    by_part = pieces[0] if len(pieces) == 1 else torch.cat(pieces, 2)  # (parts, k, n)
    return by_part.sum((0, 1)) if weights.dim() == 1 else by_part.sum(0).T
