"""Finite alphabets of real numbers."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.basis import Discrete, Series
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.scalars import Coefficient, clear_denominators
from gotu_pl.theory.algebra.terms import Terms, grid, orthonormal, substitute, weighted_sum
from gotu_pl.theory.domain import Probes
from gotu_pl.theory.expressions.evaluation import coins
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, Variable, Weight
from gotu_pl.theory.product.finite import FiniteDomain

_MOST_EXACT_VALUES, _MOST_EXACT_LETTERS = 2**14, 32
_LARGEST_PLAIN_EXPONENT = 4
_MOST_SHOWN = 8
_FOLDS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum, "%": np.mod}
_MAPS = {"neg": np.negative, "abs": np.abs, "sign": np.sign, "inv": lambda values: Fraction(1) / values}
_MOST_PROBES = 2**14
_FEWEST_ROWS = 2**8
# By how much the drawn coordinates may multiply the noise.
_MOST_GAIN = 32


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
            return {"letters": [float(letter) for letter in details.replace("−", "-").split(",")]}
        except ValueError:
            raise InputError(f"An alphabet lists its numbers, as in alphabet:-1,0,1; '{details}' does not.") from None

    @override
    def reduce_terms(self, terms: Terms) -> Terms:
        return substitute(terms, self._lower_powers) if _has_exponent(terms, len(self.letters)) else terms

    def _lower_powers(self, exponent: int) -> Series:
        if exponent < len(self.letters):
            return {exponent: Fraction(1)}
        return {k: value for k, value in enumerate(self._basis.lagrange @ self._fractions**exponent) if value}

    @override
    def evaluate(self, terms: Mapping[Monomial, Coefficient], points: Tensor) -> Tensor:
        if not _has_exponent(terms, _LARGEST_PLAIN_EXPONENT + 1):
            return super().evaluate(terms, points)
        # High powers cancel each other beyond what a float can hold. Orthonormal polynomials do not.
        return weighted_sum(orthonormal(terms, self._basis), self._checked(points), self._basis.values)

    @override
    def check_measurable(self, monomial: Monomial) -> None:
        exponents = Counter(monomial)
        gains = self._gains(min(1, self._basis.radius))
        self._check_gain(float(gains[[exponents[index] for index in range(self.dimension)]].prod()))

    def _gains(self, radius: float) -> Tensor:
        """For each power, how much its term at `radius` can magnify an error in the values at the letters."""
        return self._basis.rounded_lagrange.abs().sum(1) * radius ** torch.arange(
            len(self.letters), dtype=torch.float64
        )

    def _check_gain(self, gain: float) -> None:
        if not gain <= limits.MAX_COEFFICIENT_GAIN:
            raise LimitError(
                f"On {self} the coefficient of a plain monomial magnifies the rounding of a function's values "
                f"{gain:.2g} times; the limit is {limits.count_text(limits.MAX_COEFFICIENT_GAIN)}. It is small on "
                "a few letters that include 0. Degree masses are not affected."
            )

    @override
    def probes(self, monomial: Monomial, generator: torch.Generator) -> Probes:
        """The coefficient is Σ_x f(x) Π_i w_i(x_i), where w_i takes values at the letters to that of x_i's power.

        Uniform draws cannot estimate that: on {-1, 0, 1}^15 the variance is about 3^15. But w_i is often 0. If 0 is a
        letter, it is the only one that counts for a variable outside the monomial. Where the sum is short, all of it is
        taken. Otherwise a few coordinates are summed over, and the rest drawn by |w_i|.
        """
        exponents, letters = Counter(monomial), self._letters
        duals = self._basis.rounded_lagrange[[exponents[index] for index in range(self.dimension)]]
        sizes = duals.count_nonzero(dim=1).tolist()
        whole = math.prod(sizes) <= _MOST_PROBES
        tokens, weights = duals.abs().argmax(1)[None], duals.new_ones(1)
        drawn = []
        for index in sorted(range(self.dimension), key=lambda index: not exponents[index]):
            if whole or sizes[index] == 1 or len(weights) * sizes[index] * _FEWEST_ROWS <= _MOST_PROBES:
                support = duals[index].nonzero()[:, 0]
                if len(support) > 1:
                    tokens = tokens.repeat_interleave(len(support), dim=0)
                    tokens[:, index] = support.repeat(len(weights))
                weights = torch.outer(weights, duals[index, support]).flatten()
            else:
                drawn.append(index)
        if not drawn:
            return Probes(letters[tokens][None], weights[None])
        gain = float(duals[drawn].abs().sum(1).prod())
        if gain > _MOST_GAIN:
            raise LimitError(
                f"The coefficient of a plain monomial here is a sum over more than {_MOST_PROBES:,} points, and a "
                f"sample of them magnifies its noise {gain:.2g} times; the limit is {_MOST_GAIN}. The sum is short for "
                "a monomial in few variables if 0 is a letter, and is exact on any domain that is enumerated."
            )
        rows = _MOST_PROBES // len(weights)
        draws = torch.multinomial(duals[drawn].abs(), rows, replacement=True, generator=generator)
        tokens = tokens.repeat(rows, 1, 1)
        tokens[:, :, drawn] = draws.T[:, None]
        return Probes(letters[tokens], torch.outer(gain * duals[drawn].gather(1, draws).sign().prod(0), weights))

    @cached_property
    def _fractions(self) -> Matrix:
        return np.array([Fraction(str(letter)) for letter in self.letters], dtype=object)

    @cached_property
    @override
    def _basis(self) -> Discrete:
        return Discrete(self._fractions.tolist())

    @override
    def _exact_points(self, tokens: Matrix) -> Matrix:
        return self._fractions[tokens]

    @override
    def _exact_table(self, node: Node, count: int) -> Matrix | None:
        base = len(self.letters)
        if base**count <= _MOST_EXACT_VALUES and (count == 1 or base <= _MOST_EXACT_LETTERS):
            with suppress(ArithmeticError):
                values = _exact_values(node, self._fractions[self.tokens(grid(self._letters, count)).numpy()])
                (table, denominator), (lagrange, scale) = _integers(values), _integers(self._basis.lagrange)
                for index in range(count):
                    table = (lagrange @ table.reshape(-1, base, base**index)).ravel()
                return table * Fraction(1, denominator * scale**count)
        self._check_gain(float(self._gains(self._basis.radius).max() ** count))
        return None


def _integers(fractions: Matrix) -> tuple[Matrix, int]:
    integers, denominator = clear_denominators(fractions.ravel().tolist())
    return np.array(integers, dtype=object).reshape(fractions.shape), denominator


def _has_exponent(terms: Iterable[Monomial], least: int) -> bool:
    return any(first == last for each in terms for first, last in zip(each, each[least - 1 :], strict=False))


def _exact_values(node: Node, points: Matrix) -> Matrix:
    """The node at points (n, k) that are fractions. Raises ArithmeticError where its values may not be."""
    match node:
        case Number(value):
            return np.full(len(points), value, dtype=object)
        case Variable(index):
            return points[:, index]
        case Weight(indices):
            return (points[:, list(indices)] != 1).sum(1).astype(object)
        case Apply("coin", (Number(seed), place)):
            return coins(int(seed), _exact_values(place, points)).astype(object)
        case Apply("pow", operands):
            bases, exponents = (_exact_values(operand, points) for operand in operands)
            if all(exponent.denominator == 1 and abs(exponent) <= limits.MAX_EXPONENT for exponent in exponents):
                return (bases * Fraction(1)) ** exponents
        case Apply(operation, operands) if operation in _FOLDS:
            return reduce(_FOLDS[operation], (_exact_values(operand, points) for operand in operands))
        case Apply(operation, (operand,)):
            return _MAPS[operation](_exact_values(operand, points))  # type: ignore[operator]
    raise ArithmeticError
