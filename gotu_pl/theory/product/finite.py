"""What real alphabets and roots of unity have in common."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.factoring import independent_parts
from gotu_pl.theory.algebra.terms import Terms, grid, without_rounding
from gotu_pl.theory.domain import Cover
from gotu_pl.theory.expressions.arithmetic import difference, literal
from gotu_pl.theory.expressions.evaluation import evaluate
from gotu_pl.theory.expressions.nodes import COMPARISONS, Apply, Node, Opaque, rewritten
from gotu_pl.theory.product.cells import LetterCells, find_cover
from gotu_pl.theory.product.domain import ProductDomain
from gotu_pl.theory.product.factor import PointFactor
from gotu_pl.theory.region import Region

# A Python function may work in single precision.
_SINGLE_ROUNDING, _DOUBLE_ROUNDING = 1e-6, 1e-12
_MOST_LISTED = 2**17


class FiniteDomain(ProductDomain):
    """q letters in each coordinate, with the uniform measure. Every function is a polynomial with exponents below q."""

    if TYPE_CHECKING:

        @property
        @override
        def letters(self) -> tuple[complex, ...]: ...

    def _exact_points(self, tokens: Matrix) -> Matrix | None:
        """A set of tokens (n, k) as `Basis.integer_values` takes it, or None if floats must do."""
        return None

    def _exact_table(self, node: Node, count: int) -> Matrix | None:
        """The exact plain coefficients (q^count,) of a node in the first variables, or None if floats must do."""
        return None

    def _check_size(self, letters: int) -> None:
        if letters > limits.MAX_LETTERS:
            raise LimitError(f"{letters:,} letters are past the limit of {limits.MAX_LETTERS}.")
        if letters**self.dimension > limits.MAX_POINTS:
            most = max(count for count in range(self.dimension) if letters**count <= limits.MAX_POINTS)
            raise LimitError(
                f"The dimension {self.dimension} is past the limit of {most} for {letters} letters: a domain has at "
                f"most {limits.count_text(limits.MAX_POINTS)} points."
            )

    @override
    def restored(self, points: Tensor) -> Tensor:
        if points.dtype == self.dtype:
            return points
        nearest = self._letters.to(points.device)[self.tokens(points)]
        if points.is_complex() != self.is_complex or not (points.is_complex() or points.is_floating_point()):
            return points.to(torch.promote_types(points.dtype, self.dtype))
        return torch.where(nearest.to(points.dtype) == points, nearest, points.to(self.dtype))

    @override
    def cover(self, condition: Node) -> Cover:
        return find_cover(condition, self.dimension, self._letters)

    @override
    def _adapted(self, node: Node) -> Node:
        def as_one_sum(part: Node) -> Node:
            if not isinstance(part, Apply) or part.operation not in COMPARISONS:
                return part
            return Apply(part.operation, (difference(*part.operands), literal("0")))

        return rewritten(super()._adapted(node), as_one_sum)

    @override
    def _factors(self, region: Region) -> list[PointFactor]:
        cover = region.cover
        tables = cover.tables if isinstance(cover, LetterCells) and not cover.unmet else None
        lists: list[tuple[list[int], Tensor]] = []
        if tables is None:
            _check_listed(region, cover.size)
            lists.append((list(range(self.dimension)), self.tokens(region.points())))
        for table in tables or []:
            if (free := table.free_tokens()) is not None:
                lists += [([index], tokens[:, None]) for index, tokens in free.items()]
            else:
                _check_listed(region, table.size)
                lists.append((list(table.places), table.tokens().long()))
        factors: list[PointFactor] = []
        for indices, tokens in lists:
            for places, part in independent_parts(tokens.numpy()[:, np.argsort(indices)]):
                variables, base = tuple(np.sort(indices)[places].tolist()), len(self.letters)
                if (mass := Fraction(len(part), base ** len(places))) < 1:
                    factors.append(_TokenSet(variables, mass, len(places) * (base - 1), part, self))
        return sorted(factors, key=lambda factor: factor.indices)

    @override
    def _tabulated(self, node: Node, what: str) -> Terms:
        variables = sorted(node.variables)
        if len(self.letters) ** len(variables) > 2**limits.MAX_TABLE_VARIABLES:
            raise LimitError(
                f"{what} needs a table of {len(self.letters)}^{len(variables)} values for a part that is not a "
                f"polynomial; the limit is 2^{limits.MAX_TABLE_VARIABLES}."
            )
        local, count = node.relabel(variables.index), max(1, len(variables))
        values = evaluate(local, grid(self._letters, count)).to(self.dtype)
        if not values.isfinite().all():
            raise ArithmeticError
        table = self._exact_table(local, count)
        if table is None:
            narrow = torch.complex64 if self.is_complex else torch.float32
            single = isinstance(node, Opaque) and values.equal(values.to(narrow).to(self.dtype))
            least = (_SINGLE_ROUNDING if single else _DOUBLE_ROUNDING) * float(values.abs().max())
            table = self._along_each(self._basis.to_plain, values, count).numpy()
            table[abs(table) * self._basis.radius ** self._degrees(count).numpy() <= least] = 0
        positions = np.flatnonzero(table)
        limits.check_terms(len(positions), what)
        monomials = (tuple(variables[place] for place in self.monomial_at(at)) for at in positions.tolist())
        terms = dict(zip(monomials, table[positions].tolist(), strict=True))
        return without_rounding(terms, terms.items(), self._basis.radius)


@dataclass(frozen=True, eq=False)
class _TokenSet(PointFactor):
    """The points whose tokens are the rows of `tokens` (n, k)."""

    tokens: Matrix
    domain: FiniteDomain

    @override
    def count(self, degree: int) -> int:
        return len(self.tokens)

    @override
    def points(self, degree: int) -> Tensor:
        return self.domain._letters[torch.tensor(self.tokens)]

    @override
    def exact_points(self, degree: int) -> Matrix | None:
        return self.domain._exact_points(self.tokens)


def _check_listed(region: Region, count: float) -> None:
    if count > _MOST_LISTED:
        raise LimitError(
            f"Theory on '{region}' means listing {limits.count_text(count)} points of the variables that it ties "
            f"together; the limit on {region.domain} is {_MOST_LISTED:,}."
        )
