"""The value of a tree at many points, in double precision."""

import hashlib
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gotu_pl.errors import InputError
from gotu_pl.theory.algebra.scalars import root_of_unity
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, Opaque, Plane, Root, Variable, Weight

# A sum this small beside its terms is rounding error. Making it 0 is what lets 0.1*x0 + 0.2*x1 == 0.3 hold.
_ROUNDING = 2.0**-48
# Roots of unity are rounded to begin with, and so are points on a plane; a long product or a solve adds to that.
_WIDE_ROUNDING = 2.0**-40
_COORDINATES_AT_ONCE = 2**23
_LONG_MONOMIAL, _ROWS_IN_THE_CACHE = 64, 256

_COMPARE = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_UNARY: dict[str, Callable[[Tensor], Tensor]] = {
    "neg": torch.neg,
    "inv": torch.reciprocal,
    "sign": torch.sign,
    "abs": torch.abs,
    "not": torch.logical_not,
}
_BINARY: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mul": torch.mul,
    "pow": torch.pow,
    "min": torch.minimum,
    "max": torch.maximum,
    "and": torch.logical_and,
    "or": torch.logical_or,
}


class Coordinates(Protocol):
    """Points as an expression reads them, which need not be stored one by one."""

    def column(self, index: int) -> Tensor:
        """x_index at each point, as float64 or complex128."""

    def weight(self, indices: Sequence[int]) -> Tensor:
        """How many of these coordinates differ from 1 at each point, as float64."""


class _Points:
    def __init__(self, points: Tensor) -> None:
        self.points = points

    def column(self, index: int) -> Tensor:
        return _doubled(self.points[:, index])

    def product(self, indices: list[int]) -> Tensor:
        """Row by row, as the points lie in memory. Column by column, a long parity would cost more than its draws."""
        chosen = self.points if indices == list(range(self.points.shape[1])) else self.points[:, indices]
        return torch.cat([_doubled(rows).prod(1) for rows in chosen.split(_ROWS_IN_THE_CACHE)])

    def weight(self, indices: Sequence[int]) -> Tensor:
        chosen = self.points if len(indices) == self.points.shape[1] else self.points[:, list(indices)]
        return torch.count_nonzero(chosen != 1, dim=1).double()

    def distance(self, indices: Sequence[int], reference: Sequence[int]) -> Tensor:
        whole = tuple(indices) == tuple(range(self.points.shape[1]))
        chosen = self.points if whole else self.points[:, list(indices)]
        return (chosen != chosen.new_tensor(reference)).sum(1, dtype=torch.int16).double()


def evaluate(node: Node, points: Tensor) -> Tensor:
    """The values (n,) at points (n, d): bool for a condition, otherwise float64 or complex128."""
    blocks = points.split(max(1, _COORDINATES_AT_ONCE // points.shape[1]))
    return torch.cat([evaluate_at(node, _Points(block)).to(points.device).expand(len(block)) for block in blocks])


def evaluate_at(node: Node, at: Coordinates) -> Tensor:
    """The values at the given coordinates; a scalar where the expression has no variable."""
    match node:
        case Number(value):
            return torch.tensor(float(value), dtype=torch.float64)
        case Root(int(order)):
            return torch.tensor(root_of_unity(1, order), dtype=torch.complex128)
        case Plane(slopes, offset):
            terms = [float(slope) * at.column(index) for index, slope in slopes]
            magnitude = sum(term.abs() for term in terms) + float(sum(abs(slope) for _, slope in slopes))
            return (reduce(torch.add, terms) + float(offset)).abs() <= _WIDE_ROUNDING * magnitude
        case Variable(index):
            return at.column(index)
        case Weight(indices, tuple(reference)) if isinstance(at, _Points):
            return at.distance(indices, reference)
        case Weight(indices):
            return at.weight(indices)
        case Opaque() if isinstance(at, _Points):
            return _call(node, at.points)
        case Apply("and", ()):
            return torch.tensor(True)
        case Apply("mul", operands) if isinstance(at, _Points) and (factors := _long_monomial(operands)):
            return at.product(factors)
        case Apply("add", operands):
            return _sum(evaluate_at(operand, at) for operand in operands)
        case Apply("pow", (base, Number(exponent))):
            return power(evaluate_at(base, at), int(exponent))
        case Apply("%", (value, Number(modulus))):
            values, step = evaluate_at(value, at), float(modulus)
            whole = values.round()  # rounding error must not turn a remainder of 0 into nearly the modulus
            return torch.where((values - whole).abs() <= _ROUNDING * values.abs(), whole, values).remainder(step)
        case Apply("coin", (Number(seed), place)):
            places = evaluate_at(place, at)
            return torch.from_numpy(coins(int(seed), places.cpu().numpy())).to(places)
        case Apply(operation, (left, right)) if operation in _COMPARE:
            return _COMPARE[operation](_sum([evaluate_at(left, at), -evaluate_at(right, at)]), 0)
        case Apply(operation, (operand,)) if operation in _UNARY:
            return _UNARY[operation](evaluate_at(operand, at))
        case Apply(operation, operands):
            return reduce(_BINARY[operation], (evaluate_at(operand, at) for operand in operands))
    raise TypeError(f"{node} cannot be evaluated at {type(at).__name__}")


def _long_monomial(factors: Sequence[Node]) -> list[int] | None:
    """The indices of the factors, if they are many and all are variables."""
    indices = [factor.index for factor in factors if isinstance(factor, Variable)]
    return indices if len(indices) == len(factors) >= _LONG_MONOMIAL else None


def power(base: Tensor, exponent: int) -> Tensor:
    """base^exponent, for an exponent of at least 0."""
    if not base.is_complex():
        return base.pow(torch.tensor(float(exponent), dtype=torch.float64))
    # PyTorch takes a complex power through the logarithm, which fails at 0.
    if exponent == 0:
        return torch.ones_like(base)
    half = power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def copy_for_user(points: Tensor) -> Tensor:
    """Points for a user's function, which may work in place. Bytes become float64, since their arithmetic wraps."""
    return points.double() if points.dtype == torch.uint8 else points.clone()


def _doubled(values: Tensor) -> Tensor:
    return values.to(torch.complex128 if values.is_complex() else torch.float64)


def _sum(terms: Iterable[Tensor]) -> Tensor:
    total = magnitude = torch.zeros((), dtype=torch.float64)
    for term in terms:
        total, magnitude = total + term, magnitude + term.abs()
    return total.masked_fill(total.abs() < (_WIDE_ROUNDING if total.is_complex() else _ROUNDING) * magnitude, 0)


def _call(node: Opaque, points: Tensor) -> Tensor:
    dtype = torch.bool if node.condition else torch.float64
    if not len(points):
        return torch.zeros(0, dtype=dtype)
    contract = f"It gets a tensor of points of shape (n, {node.dimension}), and must return one value for each."
    try:
        values = torch.as_tensor(node.function(copy_for_user(points))).detach()
    except Exception as error:
        raise InputError(f"{node.name} failed with {type(error).__name__}: {error}\n{contract}") from error
    if values.shape not in ((len(points),), (len(points), 1)):
        raise InputError(f"{node.name} returned shape {tuple(values.shape)} for {len(points)} points. {contract}")
    if node.condition != (values.dtype == torch.bool):
        wanted = "true or false" if node.condition else "numbers (true and false could count as 0/1 or as ±1)"
        raise InputError(f"{node.name} must return {wanted}, not {values.dtype}.")
    if values.is_complex() and not points.is_complex():
        raise InputError(f"{node.name} must return real numbers on a real domain, not {values.dtype}.")
    return values.reshape(-1) if node.condition else _doubled(values.reshape(-1))


def coins(seed: int, places: NDArray[Any]) -> NDArray[np.int64]:
    """For each place k, -1 if bit k of SHAKE-128("junta <seed>") is set, and otherwise 1. Low bits come first.

    These are the random signs behind `junta`. The hash is standard, so no platform or release can change them.
    """
    places = places.astype(np.int64)
    digest = hashlib.shake_128(f"junta {seed}".encode()).digest(int(places.max(initial=0)) // 8 + 1)
    bits = np.unpackbits(np.frombuffer(digest, dtype=np.uint8), bitorder="little")
    return 1 - 2 * bits[places].astype(np.int64)
