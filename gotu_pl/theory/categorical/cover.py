"""Counting, listing and uniform sampling of the points that meet a condition, on sites with unordered letters.

Counts are Python's integers: 1000 sites of 20 letters have more points than a float can count.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.theory.domain import Cover, ListedCover
from gotu_pl.theory.expressions.evaluation import evaluate
from gotu_pl.theory.expressions.nodes import Node, Opaque, Variable, Weight, combine, conjuncts, rewritten, walk

_MOST_LISTED = 2**20


def grid(letters: Sequence[Tensor]) -> Tensor:
    """Every choice of one of the given letters for each site, as bytes (n, sites). The first site changes fastest."""
    points = torch.empty(math.prod(map(len, letters)), len(letters), dtype=torch.uint8)
    stride = 1
    for site, own in enumerate(letters if len(points) else ()):
        points.view(-1, len(own), stride, len(letters))[..., site] = own[:, None]
        stride *= len(own)
    return points


def linked_groups(conditions: Sequence[Node]) -> list[tuple[list[int], list[Node]]]:
    """The conditions in groups that share no site: each group's sites, and its conditions."""
    groups: list[tuple[frozenset[int], list[Node]]] = []
    for condition in conditions:
        linked = [group for group in groups if not group[0].isdisjoint(condition.variables)]
        groups = [group for group in groups if group[0].isdisjoint(condition.variables)]
        sites = condition.variables.union(*(sites for sites, _ in linked))
        groups.append((sites, [*(each for _, members in linked for each in members), condition]))
    return [(sorted(sites), members) for sites, members in groups]


@lru_cache(maxsize=16)
def counts_by_weight(choices: tuple[tuple[int, int], ...]) -> list[int]:
    """Entry w is the number of points of weight w: the coefficient of t^w in Π (stay + move · t).

    A site's pair (stay, move) says how many of its letters are the reference (0 or 1), and how many are not.
    """
    counts = np.array([1], dtype=object)
    for stay, move in choices:
        counts = np.append(counts * stay, 0) + np.append(0, counts * move)
    return counts.tolist()


class WeightCover(Cover):
    """The points whose Hamming weight is one of `weights`, and whose site i has one of `letters[i]`."""

    def __init__(self, letters: Sequence[Tensor], reference: Sequence[int], weights: Sequence[int]) -> None:
        self.unmet: list[Node] = []
        self._letters, self._reference, self._weights = letters, reference, list(weights)
        self._others = [own[own != kept] for own, kept in zip(letters, reference, strict=True)]
        pairs = zip(letters, self._others, strict=True)
        self._choices = tuple((len(own) - len(others), len(others)) for own, others in pairs)

    @cached_property
    @override
    def size(self) -> int:
        counts = counts_by_weight(self._choices)
        return sum(counts[weight] for weight in self._weights)

    @cached_property
    def _log_counts(self) -> Tensor:
        """Entry (i, w) is the logarithm of the number of ways in which the sites before i have the weight w."""
        table = torch.full((len(self._choices) + 1,) * 2, -math.inf, dtype=torch.float64)
        table[0, 0] = 0
        for site, (stay, move) in enumerate(table.new_tensor(self._choices).log()):
            table[site + 1] = torch.logaddexp(table[site] + stay, table[site].roll(1) + move)
        return table

    @override
    def points(self) -> Tensor:
        # From the last site down, each partial point branches into the letters with which it can still be completed.
        left, steps = torch.tensor(self._weights, dtype=torch.long), []
        for site in reversed(range(len(self._letters))):
            after = left[:, None] - (self._letters[site] != self._reference[site]).long()
            parents, chosen = ((after >= 0) & self._log_counts[site][after].isfinite()).nonzero().T
            left = after[parents, chosen]
            steps.append((parents.int(), self._letters[site][chosen]))
        rows, columns = torch.arange(len(left)), []
        for parents, letters in reversed(steps):
            columns.append(letters[rows])
            rows = parents[rows]
        return torch.stack(columns, 1)

    @override
    def sample(self, count: int, generator: torch.Generator | None) -> Tensor:
        ends = self._log_counts[-1, self._weights].softmax(0).cumsum(0)
        draws = torch.rand(count, dtype=torch.float64, generator=generator) * ends[-1]
        return self.with_weights(torch.tensor(self._weights)[torch.searchsorted(ends, draws, right=True)], generator)

    def with_weights(self, weights: Tensor, generator: torch.Generator | None) -> Tensor:
        """For each of the weights (n,), a uniform draw of that weight: shape (n, sites)."""
        columns = torch.tensor(self._reference, dtype=torch.uint8)[:, None].repeat(1, len(weights))
        left = weights.clone()
        for site, (stay, move) in reversed(list(enumerate(self._choices))):
            chance_to_stay = stay * (self._log_counts[site] - self._log_counts[site + 1]).exp()[left]
            moved = torch.rand(len(left), dtype=torch.float64, generator=generator) >= chance_to_stay
            if move:
                columns[site, moved] = self._others[site][torch.randint(move, (int(moved.sum()),), generator=generator)]
                left -= moved.long()
        return columns.T.contiguous()


@dataclass(eq=False)
class ProductCover(Cover):
    """The product of covers of disjoint groups of sites, which together are all the sites."""

    dimension: int
    factors: list[tuple[list[int], Cover]]
    unmet: list[Node]

    @cached_property
    @override
    def size(self) -> int:
        return math.prod(int(cover.size) for _, cover in self.factors)

    @override
    def points(self) -> Tensor:
        ranks = torch.arange(self.size)
        points = torch.empty(self.size, self.dimension, dtype=torch.uint8)
        for sites, cover in self.factors if self.size else ():
            listed = cover.points()
            points[:, sites] = listed[ranks % len(listed)]
            ranks //= len(listed)
        return points

    @override
    def sample(self, count: int, generator: torch.Generator | None) -> Tensor:
        columns = torch.empty(self.dimension, count, dtype=torch.uint8)
        for sites, cover in self.factors if count else ():
            columns[sites] = cover.sample(count, generator).T
        return columns.T.contiguous()


def find_cover(condition: Node, letter_counts: Sequence[int], reference: Sequence[int]) -> Cover:
    """A cover that meets the conditions on one site, on a weight, and on few sites. The rest is left as `unmet`."""
    dimension, parts = len(letter_counts), conjuncts(condition)
    letters = [torch.arange(count, dtype=torch.uint8) for count in letter_counts]
    unmet = [part for part in parts if any(isinstance(node, Opaque) for node in walk(part))]
    nothing, joint = ListedCover(torch.empty(0, dimension, dtype=torch.uint8)), []
    for part in parts:
        if any(part is each for each in unmet):
            continue
        if len(part.variables) > 1:
            joint.append(part)
        elif part.variables:
            (site,) = part.variables
            letters[site] = _passing([site], [part], letters)[:, 0]
        elif not evaluate(part, torch.zeros(1, 1)):
            return nothing
    if not all(map(len, letters)):
        return nothing
    factors: list[tuple[list[int], Cover]] = []
    groups = linked_groups(joint)
    while groups:
        sites, conditions = groups.pop()
        if math.prod(len(letters[site]) for site in sites) <= _MOST_LISTED:
            factors.append((sites, ListedCover(_passing(sites, conditions, letters))))
            continue
        # Too many to list: the widest weight is met, or else the condition on the most sites is given up.
        weights = list(filter(None, map(_only_weight, conditions)))
        if weights:
            weight = max(weights, key=lambda each: len(each.indices))
            met = [each for each in conditions if _only_weight(each) == weight]
            factors.append(_weight_factor(weight, met, letters, reference))
            others = [each for each in conditions if _only_weight(each) != weight]
            unmet += [each for each in others if not each.variables.isdisjoint(weight.indices)]
            groups += linked_groups([each for each in others if each.variables.isdisjoint(weight.indices)])
        else:
            *others, widest = sorted(conditions, key=lambda each: len(each.variables))
            unmet.append(widest)
            groups += linked_groups(others)
    tied = {site for sites, _ in factors for site in sites}
    factors += [([site], ListedCover(letters[site][:, None])) for site in range(dimension) if site not in tied]
    return ProductCover(dimension, factors, unmet)


def _passing(sites: list[int], conditions: list[Node], letters: Sequence[Tensor]) -> Tensor:
    """The points (n, sites) on these sites alone that meet the conditions."""
    points = grid([letters[site] for site in sites])
    return points[evaluate(combine("and", conditions).relabel(sites.index), points)]


def _only_weight(condition: Node) -> Weight | None:
    """The weight of distinct sites that a condition reads, if it reads nothing else."""
    weight, *others = {node for node in walk(condition) if isinstance(node, Variable | Weight)}
    return weight if isinstance(weight, Weight) and not others and weight.size == len(weight.variables) else None


def _weight_factor(
    weight: Weight, conditions: list[Node], letters: Sequence[Tensor], reference: Sequence[int]
) -> tuple[list[int], Cover]:
    sites = list(weight.indices)
    of_the_weight = rewritten(combine("and", conditions), lambda node: Variable(0) if node == weight else node)
    allowed = evaluate(of_the_weight, torch.arange(len(sites) + 1)[:, None]).nonzero()[:, 0].tolist()
    return sites, WeightCover([letters[site] for site in sites], [reference[site] for site in sites], allowed)
