"""Whether a study's claims hold.

A check is a list of margins, each a difference that should not be negative, with one value for each seed. It is decided
once Student's 95% interval of one margin lies wholly below 0, or that of none reaches below 0.
"""

import math
import statistics
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from gotu_pl.studies.analysis.results import PointResult, Results, Statistic, half_interval
from gotu_pl.studies.spec.schema import Claim
from gotu_pl.studies.spec.study import Labels

Verdict = Literal["holds", "fails", "not fitted", "undecided", "needs paper scale", "not run"]

_MOST_SEEDS = 10_000


@dataclass(frozen=True)
class Check:
    """A claim at one point, or along one line of the grid.

    Args:
        labels: Where.
        expected: The claim's `value`, `at_least` and `at_most` there. None where the theory has no number.
        measured: One statistic, or one for each step of an ordering.
        interpolator: What the min-degree interpolator scores.
        verdict: The outcome.
        reason: Why it is neither `holds` nor `fails`.
        seeds_needed: How many seeds would decide it, if they had the same mean and deviation.
    """

    labels: Labels
    expected: dict[str, float | None]
    measured: Sequence[Statistic | None]
    interpolator: float | None
    verdict: Verdict
    reason: str = ""
    seeds_needed: int | None = None


@dataclass(frozen=True)
class Judgement:
    """A claim, with a check for each place that it covers."""

    claim: Claim
    checks: Sequence[Check]

    @property
    def verdict(self) -> Verdict:
        """A claim holds only if every check does."""
        found = {check.verdict for check in self.checks}
        order: tuple[Verdict, ...] = ("needs paper scale", "fails", "not fitted", "undecided", "holds")
        return next((verdict for verdict in order if verdict in found), "not run")


def judge(results: Results) -> list[Judgement]:
    """Each claim, by the seeds that count. On the unseen set, those are the ones that have fitted the seen set."""
    return [Judgement(claim, list(_checks(claim, results))) for claim in results.presentation.claims]


def expected_at(claim: Claim, point: PointResult) -> dict[str, float | None]:
    """The claim's bounds as numbers."""
    numbers: dict[str, float | None] = {}
    for name, bound in claim.bounds.items():
        if isinstance(bound, str):
            other = point.statistic(bound, judged=True)
            numbers[name] = other.mean if other else point.theory.get(bound)
        elif isinstance(bound, dict):
            numbers[name] = bound.get(point.labels.get(claim.by or "", ""))
        else:
            numbers[name] = bound
    return numbers


def _checks(claim: Claim, results: Results) -> Iterator[Check]:
    lines = defaultdict(list)
    for point in results.chosen(claim.where):
        lines[tuple(item for item in point.labels.items() if item[0] != claim.axis)].append(point)
    for labels, points in lines.items():
        measured = [point.statistic(claim.quantity, judged=True) for point in points]
        interpolator = None if claim.axis else points[0].of_the_interpolator(claim.quantity)
        outcome = _outcome(claim, points, results.scale)
        yield Check(dict(labels), expected_at(claim, points[0]), measured, interpolator, *outcome)


def _outcome(claim: Claim, points: Sequence[PointResult], scale: str) -> tuple[Verdict, str, int | None]:
    if claim.scale == "paper" and scale != "paper":
        return "needs paper scale", "", None
    quantities = [claim.quantity, *(bound for bound in claim.bounds.values() if isinstance(bound, str))]
    for point, quantity in ((point, quantity) for point in points for quantity in quantities):
        unfitted, runs = sum(run.is_unfit_for(quantity) for run in point.runs), len(point.runs)
        if 2 * unfitted >= runs:
            return "not fitted", f"{unfitted} of {runs} seeds have not fitted the seen set.", None
        if not (found := point.statistic(quantity, judged=True)) or found.too_few:
            return "undecided", f"No more than half of the seeds that count give {quantity}.", None
    if len(points) < 2 if claim.axis else None in expected_at(claim, points[0]).values():
        return "undecided", "There is nothing to compare it with.", None
    margins = list(_margins(claim, points))
    if min(map(len, margins)) < 2:
        return "undecided", "One seed gives no interval.", None
    # An ordering needs a difference between its ends, which are its first margin.
    if claim.axis and not any(margins[0]):
        return "fails", "", None
    negative = [each for each in margins if math.fsum(each) < 0]
    if any(_is_decided(each, len(each)) for each in negative):
        return "fails", "", None
    if all(_is_decided(each, len(each)) for each in margins):
        return "holds", "", None
    needed = min(map(_seeds_to_decide, negative)) if negative else max(map(_seeds_to_decide, margins))
    if needed > _MOST_SEEDS:
        return "undecided", f"The mean lies on the bound: {_MOST_SEEDS:,} seeds would not decide it.", None
    return "undecided", f"The interval straddles the bound. About {needed:,} seeds would decide it.", needed


def _margins(claim: Claim, points: Sequence[PointResult]) -> Iterator[list[float]]:
    def by_seed(point: PointResult, quantity: str) -> Mapping[int, float]:
        return found.by_seed if (found := point.statistic(quantity, judged=True)) else {}

    def paired(high: Mapping[int, float], low: Mapping[int, float], slack: float) -> list[float]:
        return [high[seed] - low[seed] + slack for seed in high if seed in low]

    values = [by_seed(point, claim.quantity) for point in points]
    if claim.axis:
        rising = values if claim.increasing_in else values[::-1]
        yield paired(rising[-1], rising[0], 0)
        yield from (paired(high, low, claim.tolerance) for low, high in pairwise(rising))
    for name, number in expected_at(claim, points[0]).items():
        bound = claim.bounds[name]
        other = by_seed(points[0], bound) if isinstance(bound, str) else dict.fromkeys(values[0], number or 0)
        if name != "at_most":
            yield paired(values[0], other, claim.tolerance)
        if name != "at_least":
            yield paired(other, values[0], claim.tolerance)


def _is_decided(margin: Sequence[float], seeds: int) -> bool:
    return half_interval(statistics.stdev(margin), seeds) <= abs(math.fsum(margin)) / len(margin)


def _seeds_to_decide(margin: Sequence[float]) -> int:
    return bisect_left(range(_MOST_SEEDS + 1), True, 2, key=lambda seeds: _is_decided(margin, seeds))
