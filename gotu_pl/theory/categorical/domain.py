"""The domain of sites with unordered letters."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError, LimitError, clipped, require_at_least
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.domain import Cover, Domain, as_points, byte_keys
from gotu_pl.theory.expressions.nodes import Node, Weight, rewritten

Letters = int | Sequence[str] | Sequence[Sequence[str]]


@dataclass(frozen=True, init=False, repr=False)
class Categorical(Domain):
    """Sites that each hold one of some unordered letters, with the uniform measure.

    A point holds, for each site, the place of its letter in that site's alphabet, as a byte (uint8).

    Args:
        dimension: The number of sites, at most 1000.
        letters: The letters of every site: their number, for the letters 0, 1, ...; or a string such as "ACGT".
            Or a list with the letters of each site, such as `["AG", "ACT"]` or `[["Ala", "Gly"], ["Lys", "Arg"]]`.
        reference: The letter of each site that weights and balls count from, such as the wild type. None takes each
            site's first.
        sites: What the sites are called in the names of terms. None is x0, x1, ...
    """

    alphabets: tuple[tuple[str, ...], ...]
    reference: tuple[str, ...]
    sites: tuple[str, ...]
    kind = "categorical"

    def __init__(
        self,
        dimension: int,
        letters: Letters,
        reference: Sequence[str | int] | None = None,
        sites: Sequence[str] | None = None,
    ) -> None:
        super().__init__(dimension)
        alphabets = _alphabets(letters, self.dimension)
        sites = [f"x{index}" for index in range(self.dimension)] if sites is None else sites
        reference = [alphabet[0] for alphabet in alphabets] if reference is None else reference
        object.__setattr__(self, "alphabets", alphabets)
        object.__setattr__(self, "sites", _one_for_each_site(sites, self.dimension, "sites"))
        object.__setattr__(self, "reference", _one_for_each_site(reference, self.dimension, "reference"))
        if len(set(self.sites)) < self.dimension:
            raise InputError(f"Each site needs a name of its own, and {clipped(str(list(self.sites)))} repeats one.")
        _ = self.reference_point  # refuses a letter that its site does not have

    def __str__(self) -> str:
        fewest, most = min(self.letter_counts), max(self.letter_counts)
        letters = str(most) if fewest == most else f"{fewest} to {most}"
        return f"{self.dimension} site{'s' * (self.dimension != 1)} of {letters} letters"

    def __repr__(self) -> str:
        return f"<Categorical: {self}>"

    @property
    @override
    def spec(self) -> dict[str, Any]:
        lists = {"letters": list(map(list, self.alphabets)), "reference": list(self.reference)}
        return {"kind": self.kind, "dimension": self.dimension, **lists, "sites": list(self.sites)}

    @cached_property
    def letter_counts(self) -> tuple[int, ...]:
        """How many letters each site has."""
        return tuple(map(len, self.alphabets))

    @cached_property
    def reference_point(self) -> Tensor:
        """The point (d,) of the reference letters."""
        return self.to_points([self.reference])[0]

    def to_points(self, rows: ArrayLike) -> Tensor:
        """The points (n, d) of rows of letters: an array (n, d), or n strings with one character for each site."""
        cells = np.asarray(rows, dtype=str)
        if cells.ndim == 1 and (np.char.str_len(cells) == self.dimension).all():
            cells = cells.astype(f"U{self.dimension}").view("U1").reshape(-1, self.dimension)
        if cells.ndim != 2 or cells.shape[1] != self.dimension:
            raise InputError(f"Each row needs one letter for each of the {self.dimension} sites.")
        points = np.empty(cells.shape, np.uint8)
        for index, (site, alphabet) in enumerate(zip(self.sites, self.alphabets, strict=True)):
            present, inverse = np.unique(cells[:, index], return_inverse=True)
            if unknown := [letter for letter in present.tolist() if letter not in alphabet]:
                known = clipped(", ".join(alphabet))
                raise InputError(f"The site {site} has no letter '{unknown[0]}'. Its letters are: {known}.")
            points[:, index] = np.array([alphabet.index(letter) for letter in present], np.uint8)[inverse]
        return torch.from_numpy(points)

    def to_letters(self, points: Tensor) -> NDArray[np.str_]:
        """The letters (n, d) of points (n, d)."""
        places = as_points(points, self.dimension).cpu().to(torch.uint8).numpy()
        return np.stack(
            [np.array(alphabet)[column] for alphabet, column in zip(self.alphabets, places.T, strict=True)], 1
        )

    @property
    @override
    def size(self) -> float:
        return math.prod(self.letter_counts)

    @override
    def tokens(self, points: Tensor) -> Tensor:
        return points.long()

    @override
    def keys(self, points: Tensor) -> Matrix:
        return byte_keys(points)

    @override
    def check_weight(self, what: str = "") -> None:
        """Every site has a reference letter, so weights always have a meaning."""

    @override
    def weight(self, points: Tensor) -> Tensor:
        """The Hamming weights (n,) of points (n, d): how many sites differ from the reference."""
        return torch.count_nonzero(points != self.reference_point.to(points.device), dim=-1)

    @override
    def _adapted(self, node: Node) -> Node:
        reference = self.reference_point.tolist()

        def from_reference(part: Node) -> Node:
            if isinstance(part, Weight):
                return Weight(part.indices, tuple(reference[index] for index in part.indices))
            return part

        return rewritten(super()._adapted(node), from_reference)

    @override
    def cover(self, condition: Node) -> Cover:
        raise LimitError(f"Conditions are not counted on {self}.")


def _alphabets(letters: Letters, dimension: int) -> tuple[tuple[str, ...], ...]:
    """The letters of each site, from any of the forms that `Categorical` takes."""
    if isinstance(letters, Integral):
        require_at_least(2, letters=int(letters))
        _check_count(int(letters))
        return (tuple(map(str, range(int(letters)))),) * dimension
    each_site = [letters] * dimension if isinstance(letters, str) else letters
    if not isinstance(each_site, Iterable) or not all(isinstance(each, Iterable) for each in each_site):
        raise InputError(
            f"letters must be a number, a string such as ACGT, or a list of each site's letters, not {letters!r}."
        )
    alphabets = tuple(tuple(map(str, each)) for each in each_site)
    if len(alphabets) != dimension:
        raise InputError(f"letters lists the letters of {len(alphabets)} sites, and the dimension is {dimension}.")
    for alphabet in alphabets:
        _check_count(len(alphabet))
        if len(set(alphabet)) < max(1, len(alphabet)):
            raise InputError(f"A site needs letters that are each listed once, not {clipped(str(list(alphabet)))}.")
    return alphabets


def _check_count(letters: int) -> None:
    if letters > limits.MAX_LETTERS:
        raise LimitError(f"{letters:,} letters at one site are past the limit of {limits.MAX_LETTERS}.")


def _one_for_each_site(values: Sequence[str | int], dimension: int, role: str) -> tuple[str, ...]:
    if not isinstance(values, Iterable) or len(values) != dimension:
        raise InputError(f"{role} needs one entry for each of the {dimension} sites, not {clipped(repr(values))}.")
    return tuple(map(str, values))
