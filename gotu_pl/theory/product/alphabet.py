"""Finite alphabets of real numbers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError
from gotu_pl.theory import limits
from gotu_pl.theory.domain import Probes
from gotu_pl.theory.elimination import Matrix
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, Variable, Weight
from gotu_pl.theory.monomials import Monomial
from gotu_pl.theory.product.basis import Discrete, Series
from gotu_pl.theory.product.finite import FiniteDomain
from gotu_pl.theory.product.probes import plain_probes
from gotu_pl.theory.product.terms import Terms, substitute

_MOST_EXACT_VALUES = 2**12
_MOST_SHOWN = 8
_FOLDS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
_MAPS = {"neg": np.negative, "abs": np.abs, "sign": np.sign, "inv": lambda values: Fraction(1) / values}


@dataclass(frozen=True)
class Alphabet(FiniteDomain):
    """letters^d with the uniform measure.

    Coefficients are those of plain monomials, with exponents below the number of letters. Degree masses are taken in
    the products of the polynomials that are orthonormal on the letters.

    Args:
        dimension: The number of coordinates. The domain may have up to 2^1000 points.
        letters: From 2 to 256 distinct numbers. Theory takes each as the decimal that it is written as: 0.1 is 1/10.
    """

    letters: Sequence[float]  # type: ignore[assignment]
    kind = "alphabet"

    def __post_init__(self) -> None:
        super().__post_init__()
        given = list(self.letters) if isinstance(self.letters, Iterable) else [None]
        if not all(isinstance(x, Real) and not isinstance(x, bool) and abs(float(x)) < math.inf for x in given):
            raise InputError(f"An alphabet is a list of finite real numbers, such as [-1, 0, 1], not {self.letters!r}.")
        letters = tuple(int(x) if x.is_integer() and abs(x) < 2**53 else x for x in map(float, given))
        if len(set(letters)) < max(2, len(letters)):
            raise InputError(
                f"An alphabet needs at least two letters, each listed once, and {list(letters)} is not so."
            )
        self._check_size(len(letters))
        object.__setattr__(self, "letters", letters)

    def __str__(self) -> str:
        shown = self.letters if len(self.letters) <= _MOST_SHOWN else [*self.letters[:3], "...", self.letters[-1]]
        return f"{{{', '.join(map(str, shown))}}}^{self.dimension}"

    @property
    @override
    def spec(self) -> dict[str, Any]:
        return {**super().spec, "letters": list(self.letters)}

    @classmethod
    @override
    def _arguments(cls, details: str) -> dict[str, Any]:
        try:
            return {"letters": [float(letter) for letter in details.split(",")]}
        except ValueError:
            raise InputError(f"An alphabet lists its numbers, as in alphabet:-1,0,1; '{details}' does not.") from None

    @override
    def tokens(self, points: Tensor) -> Tensor:
        return self._basis.nearest(points)

    @override
    def reduce_terms(self, terms: Terms) -> Terms:
        count = len(self.letters)
        if not any(
            first == last for monomial in terms for first, last in zip(monomial, monomial[count - 1 :], strict=False)
        ):
            return terms
        return substitute(terms, self._lower_powers)

    def _lower_powers(self, exponent: int) -> Series:
        if exponent < len(self.letters):
            return {exponent: Fraction(1)}
        return {k: value for k, value in enumerate(self._basis.lagrange @ self._fractions**exponent) if value}

    @override
    def probes(self, monomial: Monomial, generator: torch.Generator) -> Probes:
        return plain_probes(monomial, self._lagrange, self._letters, self.dimension, generator)

    @cached_property
    def _fractions(self) -> Matrix:
        return np.array([Fraction(str(letter)) for letter in self.letters], dtype=object)

    @cached_property
    @override
    def _basis(self) -> Discrete:
        return Discrete(self._fractions.tolist())

    @cached_property
    def _lagrange(self) -> Tensor:
        return torch.tensor(self._basis.lagrange.astype(float))

    @override
    def _exact_points(self, tokens: Matrix) -> Matrix:
        return self._fractions[tokens]

    @override
    def _to_orthonormal(self, values: Tensor) -> Tensor:
        return self._basis.table.to(values) @ values / len(self.letters)

    @override
    def _to_plain(self, values: Tensor) -> Tensor:
        return self._lagrange.to(values) @ values

    @override
    def _exact_table(self, node: Node, count: int) -> Matrix | None:
        base = len(self.letters)
        if base**count > _MOST_EXACT_VALUES:
            return None
        try:
            table = _exact_values(node, self._fractions[self.tokens(self._grid(count)).numpy()])
        except ArithmeticError:
            return None
        for index in range(count):
            table = (self._basis.lagrange @ table.reshape(-1, base, base**index)).ravel()
        return table


def _exact_values(node: Node, points: Matrix) -> Matrix:
    """The node at points (n, k) that are fractions. Raises ArithmeticError where its values may not be."""
    match node:
        case Number(value):
            return np.full(len(points), value, dtype=object)
        case Variable(index):
            return points[:, index]
        case Weight(indices):
            return (points[:, list(indices)] != 1).sum(1).astype(object)
        case Apply("pow", operands):
            bases, exponents = (_exact_values(operand, points) for operand in operands)
            if all(exponent.denominator == 1 and abs(exponent) <= limits.MAX_EXPONENT for exponent in exponents):
                return (bases * Fraction(1)) ** exponents
        case Apply(operation, operands) if operation in _FOLDS:
            return reduce(_FOLDS[operation], (_exact_values(operand, points) for operand in operands))
        case Apply(operation, (operand,)):
            return _MAPS[operation](_exact_values(operand, points))  # type: ignore[operator]
    raise ArithmeticError
