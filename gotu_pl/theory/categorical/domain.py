"""The domain of sites with unordered letters."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.notation import Notation
from gotu_pl.theory.algebra.scalars import Coefficient, Scalar
from gotu_pl.theory.algebra.terms import Terms
from gotu_pl.theory.categorical import tables
from gotu_pl.theory.categorical.interpolation import interpolate
from gotu_pl.theory.categorical.kernels import DegreeKernel
from gotu_pl.theory.categorical.sites import Sites
from gotu_pl.theory.categorical.terms import (
    factor_names,
    latex_notation,
    plain_notation,
    read_name,
    site_and_place,
    to_tables,
    to_terms,
)
from gotu_pl.theory.expressions.expression import Expression, expanding
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.task import Task

_PAIRS_AT_ONCE = 2**22


class Categorical(Sites):
    """Sites that each hold one of some unordered letters, with the uniform measure.

    A point holds, for each site, the place of its letter in that site's alphabet, as a byte (uint8). Expressions read
    those places as x0, x1, ... A network reads `encode(points)`, which is one-hot, or `columns(points)` as tokens.

    The degree of a term is its number of sites. The coefficients are the effects of the analysis of variance: a
    function is its mean, plus an effect of each site's letter, plus an effect of each pair of letters at two sites,
    and so on; and the effects sum to 0 over the letters of any one of their sites. They are named as in `x0=A*x2=G`.

    Example:
        >>> dna = Categorical(3, "ACGT", reference="GAT")
        >>> dna.weight(dna.to_points(["GAT", "CAT", "TAG"])).tolist()
        [0, 1, 2]

    Args:
        dimension: The number of sites, at most 1000.
        letters: The letters of every site: their number, for the letters 0, 1, ...; or a string such as "ACGT".
            Or a list with the letters of each site, such as `["AG", "ACT"]` or `[["Ala", "Gly"], ["Lys", "Arg"]]`.
        reference: The letter of each site that weights and balls count from, such as the wild type. None takes each
            site's first.
        sites: What the sites are called in the names of terms. None is x0, x1, ...
    """

    kind = "categorical"
    has_orthonormal_terms = False

    @cached_property
    def _names(self) -> list[str]:
        return factor_names(self)

    @override
    def name(self, monomial: Monomial) -> str:
        return "*".join(self._names[column] for column in monomial) or "1"

    @override
    def read_monomial(self, text: str | int) -> Monomial:
        return read_name(str(text), self._names)

    @property
    @override
    def notation(self) -> Notation:
        return plain_notation(self._names)

    @property
    @override
    def latex_notation(self) -> Notation:
        return latex_notation(self._names)

    @override
    def variables(self, monomial: Monomial) -> frozenset[int]:
        return frozenset(site_and_place(column, self)[0] for column in monomial)

    @override
    def reduce(self, monomial: Monomial) -> Monomial:
        return tuple(sorted(set(monomial)))

    @override
    def check_term(self, monomial: Monomial) -> None:
        if len(self.variables(monomial)) < len(monomial):
            raise InputError(f"{self.name(monomial)} has no coefficient: it gives one site two letters.")

    @override
    def reduce_terms(self, terms: Terms) -> Terms:
        """The same function without the indicators of reference letters, which are 1 less those of the others."""
        terms = {monomial: value for monomial, value in terms.items() if len(self.variables(monomial)) == len(monomial)}
        if all(map(self._reference_columns.isdisjoint, terms)):
            return terms
        return to_terms(tables.from_reference(to_tables(terms, self), self), self, "The polynomial")

    @cached_property
    def _reference_columns(self) -> frozenset[int]:
        return frozenset(self.columns(self.reference_point[None])[0].tolist())

    @override
    def coefficients(self, terms: Mapping[Monomial, Coefficient]) -> Mapping[Monomial, Coefficient]:
        return to_terms(tables.effects(to_tables(terms, self)), self, "The list of effects")

    @override
    def masses(self, terms: Mapping[Monomial, Coefficient]) -> dict[Monomial, Scalar]:
        """The mass on each set of sites, under the monomial of their first letters."""
        effects = tables.effects(to_tables(terms, self)).items()
        return {tuple(self.first_columns[site] for site in own): float((table**2).mean()) for own, table in effects}

    @override
    def evaluate(self, terms: Mapping[Monomial, Coefficient], points: Tensor) -> Tensor:
        return tables.values_at(to_tables(terms, self), self.checked(points))

    @override
    def basis_function(self, monomial: Monomial, points: Tensor) -> Tensor:
        """Π (q_i [x_i = a_i] − 1). Its mean product with a function is that function's effect of the letters a_i."""
        values = torch.ones(len(points), dtype=self.dtype, device=points.device)
        for site, place in (site_and_place(column, self) for column in monomial):
            values *= self.letter_counts[site] * (points[:, site] == place) - 1
        return values

    @override
    def coefficient_table(self, values: Tensor) -> Tensor:
        """Every effect. A site of q letters has q + 1 places here: the first for the terms without it."""
        tables.check_size(1, math.prod(count + 1 for count in self.letter_counts))
        means = [torch.full((1, count), 1 / count, dtype=self.dtype) for count in self.letter_counts]
        return self.along_sites(values, [torch.cat([mean, torch.eye(mean.numel()) - mean]) for mean in means])

    @override
    def position(self, monomial: Monomial) -> int:
        factors = (site_and_place(column, self) for column in monomial)
        return sum((place + 1) * math.prod(q + 1 for q in self.letter_counts[:site]) for site, place in factors)

    @override
    def monomial_at(self, position: int) -> Monomial:
        monomial = []
        for first, count in zip(self.first_columns, self.letter_counts, strict=False):
            position, digit = divmod(position, count + 1)
            if digit:
                monomial.append(first + digit - 1)
        return tuple(monomial)

    @override
    def degree_projections(self, points: Tensor, values: Tensor, degrees: Sequence[int]) -> Tensor:
        projections = torch.zeros(len(points), len(degrees), dtype=self.dtype)
        for place, degree in enumerate(degrees):
            size = self.monomials_by_degree()[degree]
            kernel, blocks = DegreeKernel(self, [0] * degree + [size]), points.split(_PAIRS_AT_ONCE // len(points))
            projections[:, place] = torch.cat([kernel(block, points) @ values for block in blocks]) - size * values
        return projections / (len(points) - 1)

    @override
    def expand(self, expression: Expression) -> Polynomial:
        with expanding(expression.text) as what:
            return Polynomial(
                to_terms(tables.from_reference(tables.tabulate(expression, self), self), self, what), self
            )

    @override
    def interpolate(self, task: Task) -> Interpolator:
        return interpolate(task, self)
