"""Whether a study's claims hold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from gotu_pl.studies.results import PointResult, Results, Statistic
from gotu_pl.studies.schema import Claim
from gotu_pl.studies.study import Labels

Verdict = Literal["holds", "fails", "undecided", "needs paper scale", "not run"]


@dataclass(frozen=True)
class Check:
    """A claim at one point, or along one line of the grid.

    Args:
        labels: Where.
        expected: The claim's `value`, `at_least` and `at_most` there. None where the theory has no number.
        measured: One statistic, or one for each step of an ordering.
        interpolator: What the min-degree interpolator scores.
        verdict: The outcome.
    """

    labels: Labels
    expected: dict[str, float | None]
    measured: Sequence[Statistic | None]
    interpolator: float | None
    verdict: Verdict


@dataclass(frozen=True)
class Judgement:
    """A claim, with a check for each place that it covers."""

    claim: Claim
    checks: Sequence[Check]

    @property
    def verdict(self) -> Verdict:
        """A claim holds only if every check does."""
        found = {check.verdict for check in self.checks}
        order: tuple[Verdict, ...] = ("needs paper scale", "fails", "undecided", "holds")
        return next((verdict for verdict in order if verdict in found), "not run")


def judge(results: Results) -> list[Judgement]:
    """Each claim, by the means over seeds. It is undecided where no more than half of the seeds give a number."""
    return [Judgement(claim, list(_checks(claim, results))) for claim in results.presentation.claims]


def expected_at(claim: Claim, point: PointResult) -> dict[str, float | None]:
    """The claim's bounds as numbers."""
    numbers: dict[str, float | None] = {}
    for name, bound in claim.bounds.items():
        if isinstance(bound, str):
            other = point.statistic(bound)
            numbers[name] = other.mean if other and other.reliable else point.theory.get(bound)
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
        measured = [point.statistic(claim.quantity) for point in points]
        means = [each.mean for each in measured if each and each.reliable and 2 * each.seeds > each.runs]
        expected = expected_at(claim, points[0])
        known = {name: number for name, number in expected.items() if number is not None}
        verdict: Verdict
        if claim.scale == "paper" and results.scale != "paper":
            verdict = "needs paper scale"
        elif len(means) < max(len(points), 2 if claim.axis else 1) or len(known) < len(expected):
            verdict = "undecided"
        else:
            verdict = "holds" if _holds(claim, means, known) else "fails"
        interpolator = None if claim.axis else points[0].of_the_interpolator(claim.quantity)
        yield Check(dict(labels), expected, measured, interpolator, verdict)


def _holds(claim: Claim, means: Sequence[float], bounds: dict[str, float]) -> bool:
    if claim.axis:
        rising = means if claim.increasing_in else means[::-1]
        return rising[-1] > rising[0] and all(b >= a - claim.tolerance for a, b in pairwise(rising))
    least, most = (bounds.get("value", bounds.get(name, means[0])) for name in ("at_least", "at_most"))
    return least - claim.tolerance <= means[0] <= most + claim.tolerance
