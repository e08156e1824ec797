"""The fast Walsh-Hadamard transform, and other ways between a function's values and its coefficients."""

from collections.abc import Mapping
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.scalars import Scalar, as_float
from gotu_pl.theory.domain import as_points

# A product with a 16 x 16 matrix does four butterfly passes, and reads the data once.
_BITS_AT_ONCE = 4
_ENTRIES_ON_A_CPU = 2**17
_SIGNS_AT_ONCE = 2**19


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


def negative_bits(points: Tensor, dimension: int) -> Tensor:
    """Where points (n, d) are -1: bools (n, d). Refuses points that are not on the cube."""
    points = as_points(points, dimension)
    stray = points.abs() != 1
    if stray.any():
        raise InputError(f"A coordinate on the cube is 1 or -1, not {points[stray][0].item()}.")
    return points < 0


def values_at(terms: Mapping[Monomial, Scalar], negative: Tensor) -> Tensor:
    """Σ c_T χ_T(x) as float64 (n,), for points that are given as `negative_bits`."""
    variables = sorted(set().union(*terms))
    places = {index: place for place, index in enumerate(variables)}
    rows = negative.T[variables]
    if len(variables) <= limits.MAX_TABLE_VARIABLES and 2 ** len(variables) < len(terms) * len(negative) // 4:
        return _look_up(terms, places, rows)
    total = torch.zeros(len(negative), dtype=torch.float64, device=negative.device)
    step = max(1, _SIGNS_AT_ONCE // max(1, len(negative)))
    for _, group in groupby(terms, key=len):
        monomials = list(group)
        factors = torch.tensor([[places[index] for index in monomial] for monomial in monomials], dtype=torch.long)
        coefficients = total.new_tensor([as_float(terms[monomial]) for monomial in monomials])
        for block, weights in zip(factors.to(rows.device).split(step), coefficients.split(step), strict=True):
            odd = rows.new_zeros(len(block), len(negative))
            for factor in block.T:
                odd ^= rows[factor]
            total += weights @ odd.double().mul_(-2).add_(1)
    return total


def _look_up(terms: Mapping[Monomial, Scalar], places: dict[int, int], rows: Tensor) -> Tensor:
    """One transform gives the whole truth table, which is cheaper than many terms at many points."""
    table = torch.zeros(2 ** len(places), dtype=torch.float64, device=rows.device)
    entries = [sum(1 << places[index] for index in monomial) for monomial in terms]
    table[entries] = table.new_tensor([as_float(value) for value in terms.values()])
    positions = torch.zeros(rows.shape[1], dtype=torch.long, device=rows.device)
    for place, row in enumerate(rows):
        positions.add_(row, alpha=1 << place)
    return inverse_walsh_hadamard(table)[positions]
