"""A condition on Gaussian inputs as a product of unions of affine subspaces, from which points are drawn directly."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.terms import by_degree
from gotu_pl.theory.domain import Cover
from gotu_pl.theory.expressions.evaluation import evaluate
from gotu_pl.theory.expressions.nodes import Apply, Node, Opaque, Plane, combine, conjuncts
from gotu_pl.theory.product.factor import PointFactor
from gotu_pl.theory.randomness import stream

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


_WHOLE = Subspace()


@dataclass(frozen=True, eq=False)
class Union(PointFactor):
    """Subspaces in the variables `indices`, of which none is the whole space."""

    subspaces: list[Subspace]

    @override
    def count(self, degree: int) -> int:
        return sum(subspace.lattice_size(self.indices, degree) for subspace in self.subspaces)

    @override
    def exact_points(self, degree: int) -> Matrix:
        return np.vstack([subspace.lattice(self.indices, degree) for subspace in self.subspaces])

    @override
    def points(self, degree: int) -> Tensor:
        # A lattice is badly conditioned in floats, and so are random points unless there are some to spare.
        generator, parts = stream(0, "subspaces"), []
        for subspace in self.subspaces:
            shape = 2 * subspace.lattice_size(self.indices, degree), len(self.indices)
            parts.append(subspace.draw(torch.randn(shape, dtype=torch.float64, generator=generator), self.indices))
        return torch.cat(parts)

    def draw(self, noise: Tensor, generator: torch.Generator | None) -> Tensor:
        """For each row of standard normal `noise` (n, k), a point of a subspace that is picked uniformly."""
        picks, points = torch.randint(len(self.subspaces), (len(noise),), generator=generator), noise.clone()
        for place, subspace in enumerate(self.subspaces):
            points[picks == place] = subspace.draw(noise[picks == place], self.indices)
        return points


@dataclass(frozen=True, eq=False)
class Unions(Cover):
    """The product of some unions and of the coordinates that are in none of them."""

    dimension: int
    unions: list[Union]
    unmet: list[Node]

    @property
    @override
    def size(self) -> float:
        return math.inf if all(union.subspaces for union in self.unions) else 0.0

    @override
    def points(self) -> Tensor:
        limits.check_enumerable(self.size, self.dimension, "a set of Gaussian inputs")
        return torch.zeros(0, self.dimension, dtype=torch.float64)

    @override
    def sample(self, count: int, generator: torch.Generator | None) -> Tensor:
        points = torch.randn(count, self.dimension, dtype=torch.float64, generator=generator)
        for union in self.unions:
            points[:, list(union.indices)] = union.draw(points[:, list(union.indices)], generator)
        return points


def find_cover(condition: Node, dimension: int) -> Unions:
    """The subspaces that a condition's planes cut out. What else it asks of their points is left as `unmet`."""
    unions, unmet = [], []
    for indices, group in _linked(conjuncts(condition)):
        verdicts = {subspace: _holds(group, subspace) for subspace in _candidates(group, True)}
        possible = [subspace for subspace, verdict in verdicts.items() if verdict is not False]
        # Beside a part of positive probability, one of measure zero gets no draws.
        if _WHOLE in possible:
            kept = [_WHOLE]
        else:
            certain = [subspace for subspace in possible if verdicts[subspace]]
            kept = [subspace for subspace in possible if not any(_is_inside(subspace, other) for other in certain)]
            # Derksen and Sidman: the ideal of m subspaces has generators of degree at most m.
            unions.append(Union(indices, Fraction(0), len(kept), kept))
        if not all(verdicts[subspace] for subspace in kept):
            unmet.append(group)
    return Unions(dimension, unions, unmet if all(union.subspaces for union in unions) else [])


def _linked(parts: list[Node]) -> list[tuple[tuple[int, ...], Node]]:
    """The conditions in groups that share no variable, each with its variables."""
    groups: list[tuple[frozenset[int], list[Node]]] = []
    for part in parts:
        touched = [group for group in groups if group[0] & part.variables]
        groups = [group for group in groups if not group[0] & part.variables]
        variables = part.variables.union(*(group[0] for group in touched))
        groups.append((variables, [*(each for group in touched for each in group[1]), part]))
    return [(tuple(sorted(variables)), combine("and", members)) for variables, members in groups]


def _candidates(node: Node, wanted: bool) -> list[Subspace]:
    """The subspaces of the disjunctive normal form of `node == wanted`, with all but its planes taken as true."""
    match node:
        case Plane() if wanted:
            return _distinct([_WHOLE.cut(node)])
        case Apply("not", (operand,)):
            return _candidates(operand, not wanted)
        case Apply("and" | "or" as word, operands) if (word == "or") == wanted:
            return _distinct(subspace for operand in operands for subspace in _candidates(operand, wanted))
        case Apply("and" | "or", operands):
            found = [_WHOLE]
            for others in (_candidates(operand, wanted) for operand in operands):
                found = _distinct(_intersection(one, other) for one in found for other in others)
            return found
    return [_WHOLE]


def _distinct(subspaces: Iterable[Subspace | None]) -> list[Subspace]:
    found: dict[Subspace, None] = {}
    for subspace in filter(None, subspaces):
        found[subspace] = None
        if len(found) > limits.MAX_SUBSPACES:
            raise LimitError(f"This set is a union of more than the limit of {limits.MAX_SUBSPACES} subspaces.")
    return list(found)


def _intersection(one: Subspace | None, other: Subspace) -> Subspace | None:
    for plane in other.planes:
        one = one and one.cut(plane)
    return one


def _is_inside(small: Subspace, large: Subspace) -> bool:
    return len(large.planes) < len(small.planes) and all(map(small.lies_in, large.planes))


def _holds(node: Node, subspace: Subspace) -> bool | None:
    """Whether the condition holds at almost every point of the subspace, or at almost none; None if that is open."""
    match node:
        case Plane():
            return subspace.lies_in(node)
        case Apply("not", (operand,)):
            verdict = _holds(operand, subspace)
            return None if verdict is None else not verdict
        case Apply("and" | "or" as word, operands):
            verdicts, decisive = {_holds(operand, subspace) for operand in operands}, word == "or"
            return decisive if decisive in verdicts else None if None in verdicts else not decisive
    if isinstance(node, Opaque) or not node.variables <= (fixed := subspace.fixed).keys():
        return None
    point = [float(fixed.get(index, 0)) for index in range(max(node.variables, default=0) + 1)]
    return bool(evaluate(node, torch.tensor([point], dtype=torch.float64)))
