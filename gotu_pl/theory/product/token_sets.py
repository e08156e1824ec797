"""A region of a finite alphabet as a product of lists of points."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.factoring import independent_parts
from gotu_pl.theory.product.cells import LetterCells
from gotu_pl.theory.product.factor import PointFactor
from gotu_pl.theory.region import Region

_MOST_LISTED = 2**17


@dataclass(frozen=True, eq=False)
class _TokenSet(PointFactor):
    """The points whose tokens are the rows of `tokens` (n, k)."""

    tokens: Matrix
    letters: Tensor
    exact: Callable[[Matrix], Matrix | None]

    @override
    def count(self, degree: int) -> int:
        return len(self.tokens)

    @override
    def points(self, degree: int) -> Tensor:
        return self.letters[torch.tensor(self.tokens)]

    @override
    def exact_points(self, degree: int) -> Matrix | None:
        return self.exact(self.tokens)


def find_factors(region: Region, exact: Callable[[Matrix], Matrix | None]) -> list[PointFactor]:
    """The factors of a region that is not empty. `exact` turns tokens into what `Basis.integer_values` takes."""
    cover = region.cover
    assert isinstance(cover, LetterCells)
    lists: list[tuple[list[int], Tensor]] = []
    if cover.unmet:
        _check_listed(region, cover.size)
        lists.append((list(range(cover.dimension)), region.domain.tokens(region.points())))
    for table in [] if cover.unmet else cover.tables:
        if (free := table.free_tokens()) is not None:
            lists += [([index], tokens[:, None]) for index, tokens in free.items()]
        else:
            _check_listed(region, table.size)
            lists.append((list(table.places), table.tokens().long()))
    factors: list[PointFactor] = []
    for indices, tokens in lists:
        for places, part in independent_parts(tokens.numpy()[:, np.argsort(indices)]):
            variables, base = tuple(np.sort(indices)[places].tolist()), len(cover.letters)
            if (mass := Fraction(len(part), base ** len(places))) < 1:
                factors.append(_TokenSet(variables, mass, len(places) * (base - 1), part, cover.letters, exact))
    return sorted(factors, key=lambda factor: factor.indices)


def _check_listed(region: Region, count: float) -> None:
    if count > _MOST_LISTED:
        raise LimitError(
            f"Theory on '{region}' means listing {limits.count_text(count)} points of the variables that it ties "
            f"together; the limit on {region.domain} is {_MOST_LISTED:,}."
        )
