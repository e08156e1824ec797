"""The min-degree interpolator on sites with unordered letters.

A target that can be tabulated is interpolated one factor of the seen set at a time, for the reason that `by_factors`
gives. Any other target is read at the seen points, which must then be few.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.algebra.scalars import Coefficient, Scalar
from gotu_pl.theory.categorical.cover import linked_groups
from gotu_pl.theory.categorical.least_degree import KernelSum, filled_in
from gotu_pl.theory.categorical.sites import Sites
from gotu_pl.theory.categorical.tables import (
    Tables,
    check_size,
    difference,
    effects,
    from_reference,
    masses,
    mean_square,
    summed,
    tabulate,
    values_at,
)
from gotu_pl.theory.categorical.terms import site_and_place, to_terms
from gotu_pl.theory.domain import basis_monomial
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.expressions.nodes import combine, conjuncts
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.min_degree import TargetItself
from gotu_pl.theory.region import Region
from gotu_pl.theory.task import Task

# A relative distance from the target that is only rounding error.
_ROUNDING = 1e-8


def interpolate(task: Task, domain: Sites) -> Interpolator:
    """Definition 6, with the number of sites in a term as its degree."""
    if task.seen.size == domain.size:
        return TargetItself(task)
    try:
        target = tabulate(task.target, domain)
    except LimitError as error:
        return _from_seen_points(task, domain, str(error))
    tables, seen_mass = target, Fraction(1)
    for sites, region in _factors(task.seen, domain):
        if region.size == 0:
            raise task.nothing_seen()
        tables = _on_factor(tables, sites, region, domain)
        seen_mass *= Fraction(int(region.size or 0), int(region.domain.size))
    return _OfKnownTarget(domain, tables, target, 1 - seen_mass)


def _factors(seen: Region, domain: Sites) -> Iterator[tuple[list[int], Region]]:
    """The seen set as a product: each group of sites that it ties together, and its region on those sites alone."""
    for sites, conditions in linked_groups(conjuncts(seen.condition.node)):
        if len(sites) == domain.dimension:
            yield sites, seen
        elif sites:
            condition = combine("and", conditions).relabel(sites.index)
            yield sites, Region(domain.on_sites(sites), Expression(str(seen), condition))


def _on_factor(tables: Tables, sites: list[int], region: Region, domain: Sites) -> Tables:
    """The interpolator if the region on these sites were the only constraint."""
    if region.size is None:
        raise _past_the_limit(region)
    touched = {own: table for own, table in tables.items() if not set(own).isdisjoint(sites)}
    others = [(own, table) for own, table in tables.items() if own not in touched]
    if not touched or region.size == region.domain.size:
        return tables
    if (radius := _radius_of_ball(region)) is not None:
        # Terms with more than r other letters than the reference are 0 on the ball, and those with up to r are a basis
        # there. So the only interpolator of degree r drops the former (compare Theorem 22).
        with suppress(LimitError):  # a small ball can still be solved from its points
            terms = from_reference(touched, domain).items()
            return summed([*others, *((own, table) for own, table in terms if len({*own} & {*sites}) <= radius)])
    unseen_count = region.domain.size - int(region.size)
    few_unseen = unseen_count < region.size and limits.can_enumerate(region.domain.size, len(sites))
    if (unseen_count if few_unseen else region.size) > limits.MAX_LISTED_ROWS:
        raise _past_the_limit(region)
    # A site with one letter is in no table.
    places = [place for place, site in enumerate(sites) if domain.letter_counts[site] > 1]
    columns = _Columns(touched, tuple(sites[place] for place in places), domain)
    local = domain.on_sites(columns.sites)
    if few_unseen:
        points = region.domain.points()
        values = filled_in(local, ~region.contains(points), columns.at(points[:, places]).T).numpy()
        solved = {tuple(range(local.dimension)): values.T.reshape(*local.letter_counts, -1, order="F")}
    else:
        points = region.points()[:, places]
        solved = KernelSum(local, points, columns.at(points)).effects()
    return summed([*others, *columns.as_tables(solved)])


def _radius_of_ball(region: Region) -> int | None:
    """The radius, if the region is a whole Hamming ball."""
    sizes = list(accumulate(region.domain.counts_by_weight()))
    if region.size not in sizes:
        return None
    radius = sizes.index(region.size)  # type: ignore[arg-type]
    return radius if (region & ~Region.ball(region.domain, radius)).size == 0 else None


def _past_the_limit(region: Region) -> LimitError:
    count = "too many" if region.size is None else limits.count_text(region.size)
    return LimitError(
        f"The interpolator would be solved on {count} seen points of {region.domain}, and the limit is "
        f"{limits.MAX_LISTED_ROWS:,} seen points. If the target is a sum of parts with at most "
        f"{limits.count_text(2**limits.MAX_TABLE_VARIABLES)} values each, or a table on so few points, a whole Hamming "
        f"ball is in reach too, and so is a set that leaves at most {limits.MAX_LISTED_ROWS:,} points unseen."
    )


class _Columns:
    """A sum of tables as several functions of some `sites`: one column for each choice of letters at the other sites.

    Interpolation is linear and leaves the other sites alone, so each column is interpolated by itself.
    """

    def __init__(self, tables: Tables, sites: tuple[int, ...], domain: Sites) -> None:
        self.sites, self._counts = sites, domain.letter_counts
        self._by_outside: dict[tuple[int, ...], Tables] = defaultdict(dict)
        for own, table in tables.items():
            self._by_outside[tuple(site for site in own if site not in sites)][own] = table
        self._widths = [math.prod(self._counts[site] for site in outside) for outside in self._by_outside]

    def at(self, points: Tensor) -> Tensor:
        """The columns (n, m) at points (n, sites)."""
        check_size(len(self._widths), len(points) * sum(self._widths))
        letters, blocks = dict(zip(self.sites, points.numpy().T, strict=True)), []
        for tables, width in zip(self._by_outside.values(), self._widths, strict=True):
            block = np.zeros((len(points), width))
            for own, table in tables.items():
                inside = [axis for axis, site in enumerate(own) if site in letters]
                inside_first = np.moveaxis(table, inside, range(len(inside)))
                block += inside_first[tuple(letters[own[axis]] for axis in inside)].reshape(len(points), width)
            blocks.append(block)
        return torch.from_numpy(np.concatenate(blocks, 1))

    def as_tables(self, solved: Tables) -> Iterator[tuple[tuple[int, ...], Matrix]]:
        """Tables on the whole domain, from tables on places among `sites` that have a last axis for the columns."""
        for places, table in solved.items():
            for outside, block in zip(self._by_outside, np.split(table, np.cumsum(self._widths), -1), strict=False):
                own = [*(self.sites[place] for place in places), *outside]
                yield tuple(sorted(own)), block.reshape([self._counts[site] for site in own]).transpose(np.argsort(own))


@dataclass(eq=False, repr=False)
class _Tabulated(Interpolator):
    """An interpolator that is a sum of tables."""

    _domain: Sites
    _tables: Tables

    @override
    def __call__(self, points: Tensor) -> Tensor:
        return values_at(self._tables, self._domain.checked(points))

    @cached_property
    def _effects(self) -> Tables:
        return effects(self._tables)

    @cached_property
    @override
    def polynomial(self) -> Polynomial:
        terms = to_terms(from_reference(self._tables, self._domain), self._domain, "The interpolator")
        return Polynomial(terms, self._domain)

    @override
    def coefficient(self, monomial: Monomial | str) -> Coefficient:
        factors = [site_and_place(column, self._domain) for column in basis_monomial(monomial, self._domain)]
        table = self._effects.get(tuple(site for site, _ in factors))
        return 0.0 if table is None else float(table[tuple(place for _, place in factors)])

    @property
    @override
    def mass_by_degree(self) -> list[Scalar]:
        return list(masses(self._effects, self._domain))


@dataclass(eq=False, repr=False)
class _OfKnownTarget(_Tabulated):
    """The same where the target is a sum of tables too, so that the losses are known."""

    _target: Tables
    _unseen_mass: Fraction

    @cached_property
    def _distance(self) -> float:
        return mean_square(difference(self._target, self._tables))

    @cached_property
    @override
    def equals_target(self) -> bool:
        return self._distance <= _ROUNDING**2 * mean_square(self._target)

    @cached_property
    @override
    def full_loss(self) -> Scalar:
        return 0.0 if self.equals_target else self._distance

    @cached_property
    @override
    def unseen_loss(self) -> Scalar | None:
        return self.full_loss / self._unseen_mass if self._unseen_mass else None


class _OfSeenPoints(_Tabulated):
    """The interpolator of a target that is only read at the seen points. It needs no tables for values and masses."""

    def __init__(self, domain: Sites, points: Tensor, labels: Tensor, why_unknown: str) -> None:
        self._domain, self._why_unknown = domain, why_unknown
        # A site that is the same in every seen point never occurs in the interpolator (Example 2).
        self._sites = (points != points[0]).any(0).nonzero()[:, 0].tolist() or [0]
        self._sum = KernelSum(domain.on_sites(self._sites), points[:, self._sites], labels[:, None])

    @cached_property
    @override
    def _tables(self) -> Tables:  # type: ignore[override]
        tables = self._sum.effects().items()
        return {tuple(self._sites[place] for place in places): table[..., 0] for places, table in tables}

    @override
    def __call__(self, points: Tensor) -> Tensor:
        if limits.within_reach(lambda: self._tables) is not None:
            return super().__call__(points)
        return self._sum(self._domain.checked(points).cpu()[:, self._sites])[:, 0].to(points.device)

    @property
    @override
    def mass_by_degree(self) -> list[Scalar]:
        return self._sum.masses[:, 0].tolist() + [0.0] * (self._domain.dimension - len(self._sites))


def _from_seen_points(task: Task, domain: Sites, why_no_tables: str) -> Interpolator:
    if task.seen.size == 0:
        raise task.nothing_seen()
    if task.seen.size is None or task.seen.size > limits.MAX_LISTED_ROWS:
        raise _past_the_limit(task.seen)
    points = task.seen.points()
    return _OfSeenPoints(domain, points, task.labels(points), why_no_tables)
