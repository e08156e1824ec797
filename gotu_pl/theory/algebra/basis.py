"""The orthogonal polynomials p_0, p_1, ... of one coordinate.

They are monic, which keeps them rational. The orthonormal basis is p_k / ‖p_k‖.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache, cached_property
from itertools import count, islice
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.scalars import clear_denominators
from gotu_pl.theory.expressions.evaluation import power

# Coefficients by degree.
Series = dict[int, Fraction]

_ONE = Fraction(1)
_Array = TypeVar("_Array", Tensor, Matrix)


class Basis(ABC):
    """The orthogonal polynomials of one coordinate.

    Attributes:
        count: How many there are: one for each letter, or infinitely many.
        radius: The size of a large coordinate.
        period: On the n-th roots of unity, n: there x^n is 1, and the plain monomials are orthonormal. Otherwise 0.
    """

    count: float
    radius, period = 1.0, 0

    @abstractmethod
    def in_powers(self, degree: int) -> Series:
        """p_degree as a sum of powers of x."""

    @abstractmethod
    def of_power(self, exponent: int) -> Series:
        """x^exponent as a sum of the p_k."""

    @abstractmethod
    def norm(self, degree: int) -> Fraction:
        """E |p_degree|²."""

    @abstractmethod
    def values(self, coordinates: Tensor, degree: int) -> Tensor:
        """The orthonormal polynomial of this degree, at each of the coordinates."""

    @abstractmethod
    def integer_values(self, points: Matrix, monomials: Sequence[Monomial]) -> tuple[Matrix, list[int]]:
        """Integers (rows, monomials) and a scale s for each column, from exact points (n, k).

        A rational combination of the columns is 0 exactly when that of the s · p_T is 0 at every point.
        """

    def mass(self, monomial: Monomial) -> Fraction:
        """E |p_T|², for the product p_T whose leading term is the monomial."""
        return math.prod(map(self.norm, Counter(monomial).values()), start=_ONE)

    def nearest(self, coordinates: Tensor) -> Tensor:
        """On finitely many letters: the place of the nearest, for each of the coordinates."""
        raise NotImplementedError

    def to_orthonormal(self, values: Tensor) -> Tensor:
        """On finitely many letters: values there to orthonormal coefficients, along the middle axis of (a, q, b)."""
        raise NotImplementedError

    def to_plain(self, values: Tensor) -> Tensor:
        """The same for the coefficients of 1, x, x², ..."""
        return self.to_orthonormal(values)


class Characters(Basis):
    """The powers of x, which are orthonormal on the roots of unity. An exact point is given by its tokens."""

    def __init__(self, order: int) -> None:
        self.count = self.period = order
        self.units = [unit for unit in range(1, order) if math.gcd(unit, order) == 1]

    @override
    def in_powers(self, degree: int) -> Series:
        return {degree: _ONE}

    @override
    def of_power(self, exponent: int) -> Series:
        return {exponent % self.period: _ONE}

    @override
    def norm(self, degree: int) -> Fraction:
        return _ONE

    @override
    def values(self, coordinates: Tensor, degree: int) -> Tensor:
        return power(coordinates, degree)

    @override
    def nearest(self, coordinates: Tensor) -> Tensor:
        return (coordinates.angle() * (self.period / math.tau)).round().long() % self.period

    @override
    def to_orthonormal(self, values: Tensor) -> Tensor:
        return torch.fft.fft(values, dim=1, norm="forward")

    @override
    def integer_values(self, points: Matrix, monomials: Sequence[Monomial]) -> tuple[Matrix, list[int]]:
        # A number z of Q(ω) is 0 when the traces of z, ωz, ω²z, ... are, and the trace of a root is an integer.
        turns = np.outer(np.arange(self.period), self.units) / self.period
        traces = np.cos(2 * np.pi * turns).sum(1).round().astype(int)
        exponents = np.stack([points[:, list(monomial)].sum(1) for monomial in monomials], axis=1)
        rows = [traces[(exponents + shift) % self.period] for shift in range(len(self.units))]
        return np.vstack(rows).astype(object), [1] * len(monomials)


class _Recurrence(Basis):
    """Real polynomials, for which p_(k+1) = (x − a_k) p_k − b_k p_(k−1) and E p_k² = b_1 ... b_k."""

    def __init__(self) -> None:
        self._in_powers: list[Series] = [{0: _ONE}]
        self._of_power: list[Series] = [{0: _ONE}]

    @abstractmethod
    def _step(self, degree: int) -> tuple[Fraction, Fraction]:
        """a_degree and b_degree, where b_0 is 0."""

    @override
    def in_powers(self, degree: int) -> Series:
        known = self._in_powers
        while len(known) <= degree:
            a, b = self._step(len(known) - 1)
            last, before = known[-1], known[-2] if b else {}
            following = {
                k: last.get(k - 1, 0) - a * last.get(k, 0) - b * before.get(k, 0) for k in range(len(known) + 1)
            }
            known.append({k: value for k, value in following.items() if value})
        return known[degree]

    @override
    def of_power(self, exponent: int) -> Series:
        known = self._of_power
        while len(known) <= exponent:
            following: Series = defaultdict(Fraction)
            for k, value in known[-1].items():
                a, b = self._step(k)
                for degree, factor in ((k + 1, _ONE), (k, a), (k - 1, b)):
                    following[degree] += factor * value
            # On q letters, p_q is 0 at every one of them.
            known.append({k: value for k, value in following.items() if value and k < self.count})
        return known[exponent]

    @override
    def norm(self, degree: int) -> Fraction:
        return math.prod((self._step(k)[1] for k in range(1, degree + 1)), start=_ONE)

    @override
    def integer_values(self, points: Matrix, monomials: Sequence[Monomial]) -> tuple[Matrix, list[int]]:
        distinct, places = np.unique(points, return_inverse=True)
        places = places.reshape(points.shape)
        tables: dict[int, tuple[Matrix, int]] = {}
        values, scales = np.ones((len(points), len(monomials)), dtype=object), [1] * len(monomials)
        for column, monomial in enumerate(monomials):
            for index, degree in Counter(monomial).items():
                if degree not in tables:
                    series = self.in_powers(degree).items()
                    integers, scale = clear_denominators([sum(c * x**k for k, c in series) for x in distinct])
                    tables[degree] = np.array(integers, dtype=object), scale
                values[:, column] *= tables[degree][0][places[:, index]]
                scales[column] *= tables[degree][1]
        return values, scales


class Hermite(_Recurrence):
    """The polynomials He_k, which are orthogonal under the standard Gaussian, with E He_k² = k!."""

    count = math.inf

    @override
    def _step(self, degree: int) -> tuple[Fraction, Fraction]:
        return Fraction(0), Fraction(degree)

    @override
    def values(self, coordinates: Tensor, degree: int) -> Tensor:
        return next(islice(hermite_values(coordinates, torch.ones_like(coordinates)), degree, None))


def hermite_values(z: _Array, factor: _Array) -> Iterator[_Array]:
    """factor · He_k(z) / √(k!) for k = 0, 1, ... A small factor keeps the high degrees from overflowing."""
    before, current = 0 * factor, factor
    for k in count():
        yield current
        before, current = current, (z * current - math.sqrt(k) * before) / math.sqrt(k + 1)


class Discrete(_Recurrence):
    """The polynomials that are orthogonal under the uniform measure on some real letters, by Stieltjes' procedure."""

    def __init__(self, letters: Sequence[Fraction]) -> None:
        super().__init__()
        self.count, self.radius = len(letters), float(max(map(abs, letters)))
        self._letters = np.array(letters, dtype=object)
        self._floats = torch.tensor(self._letters.astype(float))
        self._steps: list[tuple[Fraction, Fraction]] = []
        self._latest = (self._letters * 0, self._letters**0)

    @override
    def _step(self, degree: int) -> tuple[Fraction, Fraction]:
        while len(self._steps) <= degree:
            before, current = self._latest
            a = (self._letters * current) @ current / (current @ current)
            b = current @ current / (before @ before) if self._steps else Fraction(0)
            self._steps.append((a, b))
            self._latest = current, (self._letters - a) * current - b * before
        return self._steps[degree]

    @cached_property
    def table(self) -> Tensor:
        """The orthonormal polynomials (rows) at the letters (columns)."""
        letters = self._floats - self._floats.mean()
        rows = torch.ones_like(letters)[None]
        # In floats the recurrence drifts from orthogonality; projecting twice on all earlier rows does not.
        while len(rows) < len(letters):
            row = letters * rows[-1]
            for _ in range(2):
                row = row - rows.T @ (rows @ row) / len(letters)
            rows = torch.cat([rows, (row / row.square().mean().sqrt())[None]])
        return rows

    @override
    def to_orthonormal(self, values: Tensor) -> Tensor:
        return self.table.to(values) @ values / self.count

    @override
    def to_plain(self, values: Tensor) -> Tensor:
        return self.rounded_lagrange.to(values) @ values

    @override
    def nearest(self, coordinates: Tensor) -> Tensor:
        dtype = torch.promote_types(coordinates.dtype, torch.float32)
        between, order = _boundaries(tuple(self._floats.tolist()), dtype, coordinates.device)
        return order[torch.bucketize(coordinates.to(dtype).contiguous(), between)]

    @override
    def values(self, coordinates: Tensor, degree: int) -> Tensor:
        return self.table[degree].to(coordinates.device)[self.nearest(coordinates)]

    @cached_property
    def lagrange(self) -> Matrix:
        """Exact (powers, letters): it takes a function's values at the letters to its coefficients of 1, x, x², ..."""
        vanishing = np.array([_ONE], dtype=object)
        for letter in self._letters:
            vanishing = np.convolve(vanishing, np.array([_ONE, -letter], dtype=object))
        # Horner's rule divides by x − letter, for all letters at once, and again gives each quotient's value there.
        rows, at_letter = [self._letters**0], self._letters**0
        for coefficient in vanishing[1:-1]:
            rows.append(rows[-1] * self._letters + coefficient)
            at_letter = at_letter * self._letters + rows[-1]
        return np.stack(rows[::-1]) / at_letter

    @cached_property
    def rounded_lagrange(self) -> Tensor:
        """`lagrange` in floats."""
        return torch.tensor(self.lagrange.astype(float))


@cache  # for good, since a CUDA graph may read these tensors
def _boundaries(letters: tuple[float, ...], dtype: torch.dtype, device: torch.device) -> tuple[Tensor, Tensor]:
    """The midpoints between the sorted letters, and their places. Kept, so that a step copies nothing to the device."""
    ascending, order = torch.tensor(letters, dtype=torch.float64).sort()
    return ((ascending[1:] + ascending[:-1]) / 2).to(dtype).to(device), order.to(device)
