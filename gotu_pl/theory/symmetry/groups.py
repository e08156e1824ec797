"""Groups that act on inputs and outputs (Definition 3), as signed permutations."""

import cmath
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.theory.domain import Domain

NAMES = ("permutations", "cyclic", "dihedral", "sign_invariant", "sign_equivariant")

_SIGNS: dict[str, dict[str, Any]] = {"sign_invariant": {"output": 1}, "sign_equivariant": {"output": -1}}
_MOST_LISTED = 2**12
_FACTORS = 32


@dataclass(frozen=True)
class Element:
    """The map g with (gx)_i = signs[i] * x[order[i]], under which f(gx) should be output * f(x)."""

    order: tuple[int, ...]
    signs: tuple[int, ...]
    output: int = 1

    @classmethod
    def permuting(cls, order: Iterable[int]) -> "Element":
        """The element that only moves coordinates."""
        order = tuple(order)
        return cls(order, (1,) * len(order))

    def __call__(self, points: Tensor) -> Tensor:
        """gx for points x of shape (n, d)."""
        return points[:, list(self.order)] * points.new_tensor(self.signs)

    def __matmul__(self, first: "Element") -> "Element":
        signs = (sign * first.signs[source] for sign, source in zip(self.signs, self.order, strict=True))
        return Element(tuple(first.order[source] for source in self.order), tuple(signs), self.output * first.output)


Draw = Callable[[torch.Generator], Element]


def can_negate(domain: Domain) -> bool:
    """Whether -x lies in the domain whenever x does."""
    letters = domain.letters or ()
    return all(any(cmath.isclose(-letter, other) for other in letters) for letter in letters)


def read_group(group: str | Sequence[Any], domain: Domain, role: str = "symmetry") -> Draw:
    """A way to draw elements of a group: one of `NAMES`, or a list of such names and of generators.

    A generator is a permutation as a list of indices, or a mapping with any of `permutation`, `flip` (the indices to
    negate afterwards) and `output` (1 or -1). Draws are uniform on a named group, and on a generated one of at most
    4096 elements; for a larger one they are long random products of the generators. Errors begin with the `role`.
    """
    try:
        return _read(group, domain)
    except InputError as error:
        raise InputError(f"{role}: {error}") from None


def _read(group: str | Sequence[Any], domain: Domain) -> Draw:
    parts = [group] if isinstance(group, str) else list(group)
    if not parts or any(isinstance(part, int) for part in parts):
        raise InputError("group is a name, or a list of names and generators such as [[1, 0, 2]].")
    if {"sign_invariant", "sign_equivariant"} <= {part for part in parts if isinstance(part, str)}:
        raise InputError("only the zero function is both sign_invariant and sign_equivariant.")
    if not all(isinstance(part, str) for part in parts):
        # As a generator, a sign is checked against the others.
        parts = [_SIGNS[part] | {"flip": range(domain.dimension)} if str(part) in _SIGNS else part for part in parts]
    draws = [_named(part, domain.dimension) for part in parts if isinstance(part, str)]
    if generators := [_generator(part, domain.dimension) for part in parts if not isinstance(part, str)]:
        draws.append(_generated(generators))
    flips = any(-1 in each.signs for each in generators) or any(str(part).startswith("sign") for part in parts)
    if flips and not can_negate(domain):
        raise InputError(f"a change of sign leads out of {domain}.")
    if not domain.can_permute:
        raise InputError("sites can be moved only where all have the same letters, listed in the same order.")

    def draw(randomness: torch.Generator) -> Element:
        element = draws[0](randomness)
        for another in draws[1:]:
            element = another(randomness) @ element
        return element

    return draw


def _named(name: str, dimension: int) -> Draw:
    def draw(randomness: torch.Generator) -> Element:
        if name == "permutations":
            return Element.permuting(torch.randperm(dimension, generator=randomness).tolist())
        heads = _below(2, randomness)
        if name.startswith("sign"):
            sign = -1 if heads else 1
            return Element(tuple(range(dimension)), (sign,) * dimension, sign if name == "sign_equivariant" else 1)
        shift, direction = _below(dimension, randomness), -1 if name == "dihedral" and heads else 1
        return Element.permuting((shift + direction * index) % dimension for index in range(dimension))

    if name not in NAMES:
        hint = did_you_mean(name, NAMES) or f" The groups are: {', '.join(NAMES)}; or auto, on its own."
        raise InputError(f"'{name}' is not a group.{hint}")
    return draw


def _generator(written: Any, dimension: int) -> Element:
    fields = dict(written) if isinstance(written, Mapping) else {"permutation": written}
    indices = list(range(dimension))
    order, flips, output = fields.pop("permutation", indices), fields.pop("flip", []), fields.pop("output", 1)
    if fields:
        raise InputError(f"a generator has permutation, flip and output, but no '{next(iter(fields))}'.")
    if not _are_indices(order, dimension) or sorted(order) != indices:
        raise InputError(f"{order} is not a list of each of 0 to {dimension - 1} once.")
    if not _are_indices(flips, dimension) or output not in (1, -1):
        raise InputError(f"flip lists indices from 0 to {dimension - 1}, and output is 1 or -1: {written}.")
    return Element(tuple(order), tuple(-1 if index in flips else 1 for index in indices), int(output))


def _are_indices(values: Any, dimension: int) -> bool:
    return isinstance(values, Sequence) and all(isinstance(each, int) and 0 <= each < dimension for each in values)


def _generated(generators: list[Element]) -> Draw:
    identity = Element.permuting(range(len(generators[0].order)))
    elements, known = [identity], {identity}
    for element in elements:  # grows as it is read
        fresh = [product for product in dict.fromkeys(each @ element for each in generators) if product not in known]
        known.update(fresh)
        elements.extend(fresh)
        if len(elements) > _MOST_LISTED:
            break
    if Element(identity.order, identity.signs, -1) in known:
        raise InputError("these generators ask for f = -f, which only the zero function meets.")

    def draw(randomness: torch.Generator) -> Element:
        # Each listed element is a product of generators already, so a word needs few of them.
        count = 1 if len(elements) <= _MOST_LISTED else _FACTORS
        element = identity
        for place in torch.randint(len(elements), (count,), generator=randomness).tolist():
            element = elements[place] @ element
        return element

    return draw


def _below(bound: int, randomness: torch.Generator) -> int:
    return int(torch.randint(bound, (), generator=randomness))
