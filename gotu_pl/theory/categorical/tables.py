"""A function of sites with unordered letters, as a sum of tables that each depend on a few of the sites.

One function has many such sums. Two are unique, and neither depends on the names or the order of the letters:

- `effects`: each table sums to 0 along each of its sites. This is the analysis of variance. The tables are orthogonal,
  and those on k sites are the function's part of degree k.
- `from_reference`: each table is 0 where one of its sites has the reference letter.
"""

import math
from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.categorical.cover import grid
from gotu_pl.theory.categorical.sites import Sites
from gotu_pl.theory.expressions.evaluation import evaluate
from gotu_pl.theory.expressions.expression import Expression, expanding
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, Weight

# By their sites, in ascending order. A table has an axis for each, and the table of no site is the constant.
Tables = dict[tuple[int, ...], Matrix]

_MOST_TABULATED = 2**limits.MAX_TABLE_VARIABLES
# A value this small beside the largest is rounding error.
_ROUNDING = 1e-11


def check_size(tables: int, entries: int) -> None:
    """Refuse more tables, or more entries in all, than the limits."""
    if tables > limits.MAX_EFFECT_TABLES or entries > limits.MAX_EFFECTS:
        raise LimitError(
            f"This takes {limits.count_text(entries)} effects or more, on {limits.count_text(tables)} sets of sites. "
            f"The limits are {limits.count_text(limits.MAX_EFFECTS)} effects and {limits.MAX_EFFECT_TABLES:,} sets."
        )


def summed(parts: Iterable[tuple[tuple[int, ...], Matrix]]) -> Tables:
    """The sum of single tables, each with its sites."""
    total: Tables = {}
    entries = 0
    for sites, table in parts:
        entries += 0 if sites in total else table.size
        total[sites] = np.asarray(total[sites] + table) if sites in total else table
        check_size(len(total), entries)
    return total


def difference(left: Tables, right: Tables) -> Tables:
    """left − right."""
    return summed([*left.items(), *((sites, np.asarray(-table)) for sites, table in right.items())])


def values_at(tables: Tables, points: Tensor) -> Tensor:
    """The values (n,) at points (n, d), which are bytes."""
    places, total = points.cpu().numpy(), np.zeros(len(points))
    for sites, table in tables.items():
        total += table[tuple(places[:, site] for site in sites)]
    return torch.from_numpy(total).to(points.device)


def effects(tables: Tables) -> Tables:
    """The same function, in tables that sum to 0 along each of their sites."""
    return _split(tables, lambda table, axis, site: table.mean(axis))


def from_reference(tables: Tables, domain: Sites) -> Tables:
    """The same function, in tables that are 0 where one of their sites has the reference letter."""
    reference = domain.reference_point.tolist()
    return _split(tables, lambda table, axis, site: table.take(reference[site], axis))


def masses(effect_tables: Tables, domain: Sites) -> list[float]:
    """The mass at each degree from 0 to d, from the `effects`."""
    by_degree = [0.0] * (domain.dimension + 1)
    for sites, table in effect_tables.items():
        by_degree[len(sites)] += float(np.square(table).mean())
    return by_degree


def mean_square(tables: Tables) -> float:
    """The function's mean square on the whole domain."""
    orthogonal = tables if len(tables) == 1 else effects(tables)
    return sum(float(np.square(table).mean()) for table in orthogonal.values())


def _split(tables: Tables, baseline: Callable[[Matrix, int, int], Matrix]) -> Tables:
    """Site by site, each table's baseline along that site moves to the table that lacks the site."""
    for sites, table in tables.items():
        check_size(2 ** len(sites), math.prod(count + 1 for count in table.shape))
    least = _ROUNDING * max((np.abs(table).max() for table in tables.values()), default=0)
    result, entries = dict(tables), sum(table.size for table in tables.values())
    for site in sorted(set().union(*tables)):
        for sites in [each for each in result if site in each]:
            table, axis = result[sites], sites.index(site)
            lower, rest = np.asarray(baseline(table, axis, site)), sites[:axis] + sites[axis + 1 :]
            entries += 0 if rest in result else lower.size
            result[sites], result[rest] = table - np.expand_dims(lower, axis), np.asarray(result.get(rest, 0) + lower)
            check_size(len(result), entries)
    cleaned = {sites: np.where(np.abs(table) > least, table, 0) for sites, table in result.items()}
    return {sites: table for sites, table in cleaned.items() if table.any()}


def tabulate(expression: Expression, domain: Sites) -> Tables:
    """Sums are kept apart, large products are multiplied out, and every other part is evaluated on its own sites."""

    def tables_of(node: Node) -> Tables:
        size = math.prod(domain.letter_counts[site] for site in node.variables)
        match node:
            case Apply("add", operands):
                return summed(part for operand in operands for part in tables_of(operand).items())
            case Apply("neg", (operand,)):
                return difference({}, tables_of(operand))
            case Weight(indices, tuple(reference)) if len(indices) > 1:
                singles = (Weight((site,), (letter,)) for site, letter in zip(indices, reference, strict=True))
                return tables_of(Apply("add", tuple(singles)))
            case Apply("mul", operands) if size > _MOST_TABULATED:
                return reduce(product, map(tables_of, operands))
            case Apply("pow", (base, Number(exponent))) if size > _MOST_TABULATED:
                return reduce(product, [tables_of(base)] * int(exponent), {(): np.array(1.0)})
        check_table(size)
        return _evaluated(node, domain)

    def product(left: Tables, right: Tables) -> Tables:
        check_size(len(left) * len(right), 0)
        return summed(times(first, second) for first in left.items() for second in right.items())

    def times(*pair: tuple[tuple[int, ...], Matrix]) -> tuple[tuple[int, ...], Matrix]:
        sites = tuple(sorted({*pair[0][0], *pair[1][0]}))
        check_table(math.prod(domain.letter_counts[site] for site in sites))
        return sites, np.asarray(np.multiply(*(_spread(table, own, sites) for own, table in pair)))

    def check_table(size: int) -> None:
        if size > _MOST_TABULATED:
            raise LimitError(
                f"{what} needs a table of {limits.count_text(size)} values for one of its parts; "
                f"the limit is {limits.count_text(_MOST_TABULATED)}."
            )

    with expanding(expression.text) as what:
        return tables_of(expression.node)


def _spread(table: Matrix, own: tuple[int, ...], sites: tuple[int, ...]) -> Matrix:
    """A table on its `own` sites, with an axis of length 1 for each of the other `sites`."""
    return np.expand_dims(table, [axis for axis, site in enumerate(sites) if site not in own])


def _evaluated(node: Node, domain: Sites) -> Tables:
    variables = sorted(node.variables)
    points = grid([torch.arange(domain.letter_counts[site]) for site in variables] or [torch.arange(1)])
    values = evaluate(node.relabel(variables.index), points).numpy()
    if not np.isfinite(values).all():
        raise ArithmeticError
    sites = tuple(site for site in variables if domain.letter_counts[site] > 1)
    return {sites: values.reshape([domain.letter_counts[site] for site in sites], order="F")}
