"""Affine subspaces, in exact arithmetic."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor

from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.terms import by_degree
from gotu_pl.theory.expressions.nodes import Plane

# Σ form[i] · x_i + form[_CONSTANT], without zeros.
_Form = Mapping[int, Fraction]
_CONSTANT = -1


@dataclass(frozen=True)
class Subspace:
    """The common zeros of some planes. Each is solved for its last variable, which occurs in no other.

    That form is unique, so equal subspaces are equal objects. With no plane it is the whole space.
    """

    planes: frozenset[Plane] = frozenset()

    def cut(self, plane: Plane) -> "Subspace | None":
        """The intersection with a plane, or None if it is empty."""
        rest = self._remainder(plane)
        if not rest:
            return self
        if (pivot := max(rest)) == _CONSTANT:
            return None
        row = {index: value / rest[pivot] for index, value in rest.items()}
        rows = [row, *(_eliminated(other, pivot, row) for other in self._rows.values())]
        return Subspace(frozenset(map(_plane, rows)))

    def lies_in(self, plane: Plane) -> bool:
        """Whether every point is on the plane."""
        return not self._remainder(plane)

    @cached_property
    def fixed(self) -> dict[int, Fraction]:
        """The coordinates that are the same at every point, with their values."""
        return {min(plane.variables): -plane.offset for plane in self.planes if len(plane.slopes) == 1}

    def draw(self, noise: Tensor, indices: Sequence[int]) -> Tensor:
        """The standard Gaussian conditioned on the subspace, from standard normal `noise` (n, k) in these variables."""
        matrix = noise.new_tensor(
            [[float(row.get(i, 0)) for i in (*indices, _CONSTANT)] for row in self._rows.values()]
        )
        pivots, slopes, offsets = list(map(indices.index, self._rows)), matrix[:, :-1], matrix[:, -1]
        points = noise - (noise @ slopes.T + offsets) @ torch.linalg.pinv(slopes).T
        # The projection is rounded. Solving for the pivots again makes x0 == 1 and x0 == x1 hold to the last digit.
        points[:, pivots] = 0
        points[:, pivots] = -(points @ slopes.T + offsets)
        return points

    def lattice_size(self, indices: Sequence[int], degree: int) -> int:
        """The length of `lattice`."""
        return math.comb(len(indices) - len(self.planes) + degree, degree)

    def lattice(self, indices: Sequence[int], degree: int) -> Matrix:
        """The points whose free coordinates are natural numbers with a sum of at most `degree`: fractions (n, k).

        A polynomial of that degree which is 0 at all of them is 0 on the subspace.
        """
        free = [index for index in indices if index not in self._rows]
        points = []
        for steps in chain.from_iterable(islice(by_degree(len(free), math.inf), degree + 1)):
            point = {index: Fraction(steps.count(place)) for place, index in enumerate(free)} | {_CONSTANT: Fraction(1)}
            for pivot, row in self._rows.items():
                point[pivot] = -sum((value * point[i] for i, value in row.items() if i != pivot), Fraction(0))
            points.append([point[index] for index in indices])
        return np.array(points, dtype=object)

    @cached_property
    def _rows(self) -> dict[int, _Form]:
        return {max(plane.variables): _form(plane) for plane in sorted(self.planes, key=lambda p: max(p.variables))}

    def _remainder(self, plane: Plane) -> _Form:
        form = _form(plane)
        for pivot in plane.variables & self._rows.keys():
            form = _eliminated(form, pivot, self._rows[pivot])
        return form


def _form(plane: Plane) -> _Form:
    return dict(plane.slopes) | ({_CONSTANT: plane.offset} if plane.offset else {})


def _plane(form: _Form) -> Plane:
    return Plane(tuple(sorted(pair for pair in form.items() if pair[0] != _CONSTANT)), form.get(_CONSTANT, Fraction(0)))


def _eliminated(form: _Form, pivot: int, row: _Form) -> _Form:
    if pivot not in form:
        return form
    changed = {index: form.get(index, 0) - form[pivot] * value for index, value in row.items()}
    return {index: value for index, value in {**form, **changed}.items() if value}
