"""The fast Walsh-Hadamard transform: between a function's truth table and its Fourier-Walsh coefficients."""

from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError

# A product with a 16 x 16 matrix does four butterfly passes, and reads the data once.
_BITS_AT_ONCE = 4
_ENTRIES_ON_A_CPU = 2**17


def walsh_hadamard(values: Tensor) -> Tensor:
    """The coefficients f̂(T) = E f(x) χ_T(x) of section 3.1, in O(d 2^d) steps. Batched and differentiable.

    Args:
        values: Shape (..., 2^d), in the order of `BooleanCube.points()`, on any device. Integers become float64.

    Returns:
        The same shape. Entry k belongs to the monomial of k's set bits: 1, x0, x1, x0*x1, x2, ...
    """
    return _transform(values, mean=True)


def inverse_walsh_hadamard(coefficients: Tensor) -> Tensor:
    """The values f(x) = Σ f̂(T) χ_T(x) at every point: shape (..., 2^d), with the orders of `walsh_hadamard`."""
    return _transform(coefficients, mean=False)


def integer_transform(integers: NDArray[Any]) -> NDArray[Any]:
    """`inverse_walsh_hadamard` of integers (2^d,), without rounding or overflow. Applied twice it multiplies by 2^d."""
    fits = int(abs(integers).max()) * len(integers) < 2**63
    table = integers.astype(np.int64 if fits else object)
    for bit in range(len(table).bit_length() - 1):
        low, high = table.reshape(-1, 2, 2**bit).swapaxes(0, 1)
        low[:], high[:] = low + high, low - high
    return table


def _transform(table: Tensor, *, mean: bool) -> Tensor:
    table = torch.as_tensor(table)
    shape = table.shape
    if not shape or shape[-1].bit_count() != 1:
        raise InputError(f"The last axis must have one entry for each of 2^d points, but the shape is {tuple(shape)}.")
    if not (table.is_floating_point() or table.is_complex()):
        table = table.double()
    return _Transform.apply(table, mean)


class _Transform(torch.autograd.Function):
    """The matrix is symmetric, so the gradient is the same transform. No pass is kept."""

    @staticmethod
    @override
    def forward(ctx: Any, table: Tensor, mean: bool) -> Tensor:
        ctx.mean = mean
        dimension = table.shape[-1].bit_length() - 1
        if not dimension:
            return table.clone()
        result = table.new_empty(table.shape)
        # The transform is a Kronecker power, so each group of bits gets its own small matrix.
        for done in range(0, dimension, _BITS_AT_ONCE):
            size = 2 ** min(_BITS_AT_ONCE, dimension - done)
            matrix = _hadamard(size, mean, table.dtype, table.device)
            if done:
                _multiply_in_place(matrix, result.view(-1, size, 2**done))
            else:
                torch.matmul(table.reshape(-1, size), matrix, out=result.view(-1, size))
        return result

    @staticmethod
    @override
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _Transform.apply(gradient, ctx.mean), None


def _multiply_in_place(matrix: Tensor, stack: Tensor) -> None:
    """stack = matrix @ stack. A CPU does it in pieces: a second buffer of full size costs more than the products."""
    entries = _ENTRIES_ON_A_CPU if stack.is_cpu else max(1, stack.numel())
    for some in stack.split(max(1, entries // (len(matrix) * stack.shape[2]))):
        for piece in some.split(max(1, entries // len(matrix)), dim=2):
            piece.copy_(matrix @ piece)


@cache
def _hadamard(size: int, mean: bool, dtype: torch.dtype, device: torch.device) -> Tensor:
    entry = 1 / size if mean else 1
    rows = [[entry * (-1) ** (row & column).bit_count() for column in range(size)] for row in range(size)]
    return torch.tensor(rows, dtype=dtype, device=device)
