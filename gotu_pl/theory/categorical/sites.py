"""The points of `Categorical`: their letters, weights, encodings and orthonormal transform."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from numbers import Integral
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError, LimitError, clipped, require_at_least
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.categorical.cover import WeightCover, counts_by_weight, find_cover, grid
from gotu_pl.theory.domain import Cover, Domain, as_points, byte_keys
from gotu_pl.theory.expressions.nodes import Node, Weight, rewritten

Letters = int | Sequence[str] | Sequence[Sequence[str]]

_COORDINATES_AT_ONCE = 2**22


@dataclass(frozen=True, init=False, repr=False)
class Sites(Domain):
    """The part of `Categorical` that its theory is built on. That class describes the arguments."""

    alphabets: tuple[tuple[str, ...], ...]
    reference: tuple[str, ...]
    sites: tuple[str, ...]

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

    @classmethod
    @override
    def _arguments(cls, details: str) -> dict[str, Any]:
        if not details.isdecimal():
            raise InputError(f"Categorical sites need their number of letters, as in categorical:7, not '{details}'.")
        return {"letters": int(details)}

    def on_sites(self, indices: Sequence[int]) -> Self:
        """The domain of some of the sites alone."""
        parts = ([each[index] for index in indices] for each in (self.alphabets, self.reference, self.sites))
        return type(self)(len(indices), *parts)  # type: ignore[arg-type]

    @cached_property
    @override
    def letters(self) -> tuple[int, ...]:
        """The places that the letters of the largest alphabet have."""
        return tuple(range(max(self.letter_counts)))

    @cached_property
    @override
    def letter_counts(self) -> tuple[int, ...]:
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
        places = self.checked(points).cpu().numpy().T
        return np.stack([np.array(alphabet)[own] for alphabet, own in zip(self.alphabets, places, strict=True)], 1)

    def checked(self, points: Tensor) -> Tensor:
        """Points (n, d) as bytes. Refuses a coordinate that is not the place of one of its site's letters."""
        points = as_points(points, self.dimension)
        places = points.to(torch.uint8)
        past_the_last = len(places) and (places.amax(0).cpu() >= torch.tensor(self.letter_counts)).any()
        if past_the_last or not (places is points or (places == points).all()):
            raise InputError(f"A point of {self} holds the place of each site's letter, counted from 0.")
        return places

    @property
    @override
    def size(self) -> int:
        return math.prod(self.letter_counts)

    @property
    @override
    def max_degree(self) -> int:
        return self.dimension

    @property
    @override
    def can_permute(self) -> bool:
        return len(set(self.alphabets)) == 1

    @override
    def points(self) -> Tensor:
        limits.check_enumerable(self.size, self.dimension, str(self))
        return grid(self._places)

    @cached_property
    def _places(self) -> list[Tensor]:
        return [torch.arange(count, dtype=torch.uint8) for count in self.letter_counts]

    @override
    def tokens(self, points: Tensor) -> Tensor:
        return points.long()

    @override
    def keys(self, points: Tensor) -> Matrix:
        return byte_keys(points)

    @cached_property
    def first_columns(self) -> tuple[int, ...]:
        """For each site, the column of `encode` that its first letter has; and then the number of columns."""
        return tuple(accumulate(self.letter_counts, initial=0))

    @property
    @override
    def encoded_size(self) -> int:
        return self.first_columns[-1]

    def columns(self, points: Tensor) -> Tensor:
        """For each site of points (n, d), the column of `encode` that is 1: int64 (n, d), as nn.Embedding takes it."""
        return points.long() + _as_tensor(self.first_columns[:-1], points.device)

    @override
    def encode(self, points: Tensor) -> Tensor:
        """One-hot: a column for each letter of each site. Floats keep their dtype, and bytes get the default one."""
        dtype = points.dtype if points.is_floating_point() else torch.get_default_dtype()
        return points.new_zeros(len(points), self.encoded_size, dtype=dtype).scatter_(1, self.columns(points), 1)

    @override
    def check_weight(self, what: str = "") -> None:
        """Every site has a reference letter, so weights always have a meaning."""

    @override
    def weight(self, points: Tensor) -> Tensor:
        """The Hamming weights (n,) of points (n, d): how many sites differ from the reference."""
        reference = self.reference_point.to(points.device)
        blocks = points.split(_COORDINATES_AT_ONCE // self.dimension)
        return torch.cat([(block != reference).sum(1, dtype=torch.int16) for block in blocks]).long()

    @override
    def counts_by_weight(self) -> list[int]:
        return counts_by_weight(tuple((1, count - 1) for count in self.letter_counts))

    @override
    def with_weights(self, weights: Tensor, generator: torch.Generator) -> Tensor:
        return self._whole_cover.with_weights(weights, generator)

    @cached_property
    def _whole_cover(self) -> WeightCover:
        return WeightCover(self._places, self.reference_point.tolist(), range(self.dimension + 1))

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
        return find_cover(condition, self.letter_counts, self.reference_point.tolist())

    @override
    def transform(self, values: Tensor) -> Tensor:
        """The coefficients in a basis of products, in which each site has the constant and q − 1 contrasts.

        A single coefficient depends on the order of the letters. The mass on each set of sites does not.
        """
        return self.along_sites(values, [_orthonormal_basis(count) / count for count in self.letter_counts])

    def inverse_transform(self, coefficients: Tensor) -> Tensor:
        """The values (..., size) at `points()` that have these coefficients."""
        return self.along_sites(coefficients, [_orthonormal_basis(count).T for count in self.letter_counts])

    def along_sites(self, values: Tensor, matrices: Sequence[Tensor]) -> Tensor:
        """Values (..., size) at `points()`, with each site's matrix (m, q) applied along its letters."""
        if values.shape[-1:] != (self.size,):
            raise InputError(f"{self} needs one value for each point on the last axis, not {tuple(values.shape)}.")
        leading, values = values.shape[:-1], values.to(self.dtype).reshape(-1, self.size)
        for matrix in matrices:  # each step takes the fastest axis, and puts its image first
            values = (matrix @ values.unflatten(1, (-1, matrix.shape[1])).mT).flatten(1)
        return values.reshape(*leading, values.shape[1])

    @override
    def degrees(self) -> Tensor:
        return self.points().count_nonzero(dim=1)

    @override
    def monomials_by_degree(self) -> list[int]:
        """The dimension of each degree: a site has q − 1 contrasts, just as it has q − 1 other letters."""
        return self.counts_by_weight()


def _orthonormal_basis(count: int) -> Tensor:
    """Rows (q, q) of mean square 1 on q letters: the constant, and Helmert's contrasts."""
    rows = torch.ones(count, count, dtype=torch.float64).tril(-1) - torch.arange(count).diag()
    rows[0] = 1
    return rows / rows.square().mean(1, keepdim=True).sqrt()


@cache  # for good, since a CUDA graph may read these tensors
def _as_tensor(numbers: tuple[int, ...], device: torch.device) -> Tensor:
    """Kept for each device, so that a training step copies nothing there."""
    return torch.tensor(numbers, device=device)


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
