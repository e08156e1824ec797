"""The statistical test of a claim.

A margin is a difference that the claim says is not negative, such as a bound less a loss, with one value for each seed.
A claim fails once Student's interval of one margin lies wholly below 0, and holds once that of none reaches below 0.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy

from gotu_pl.studies.analysis.looks import Look, half_interval
from gotu_pl.studies.spec.schema import MOST_SEEDS

Verdict = Literal["holds", "fails", "not fitted", "undecided", "needs paper scale", "not run"]

_CUT_OFF = "Some runs were cut off before their loss threshold, so what they would have needed is not known."


class Outcome(NamedTuple):
    """A verdict, what a reader should know about it, and how many seeds would decide it if it is undecided."""

    verdict: Verdict
    reason: str = ""
    seeds_needed: int | None = None


@dataclass(frozen=True)
class Sample:
    """A number for each seed. The sample is `censored` if some are only lower bounds, as a cut-off run's steps are."""

    by_seed: Mapping[int, float]
    censored: bool = False


@dataclass(frozen=True)
class Margin:
    """A difference, paired by seed.

    Args:
        values: Its value for each seed.
        can_support: False if the true values may be smaller than these, because of a censored sample.
        can_refute: False if they may be larger.
    """

    values: Sequence[float]
    can_support: bool
    can_refute: bool

    @classmethod
    def between(cls, high: Sample, low: Sample, tolerance: float, *, ignore_rounding: bool = False) -> Self:
        """The margin `high - low + tolerance`. If asked, two numbers that differ by rounding alone count as equal."""
        pairs = [(value, low.by_seed[seed]) for seed, value in high.by_seed.items() if seed in low.by_seed]
        differences = [0 if ignore_rounding and _equal_but_for_rounding(a, b) else a - b for a, b in pairs]
        return cls([each + tolerance for each in differences], not low.censored, not high.censored)

    @property
    def mean(self) -> float:
        """The mean over seeds. A negative one speaks against the claim."""
        return math.fsum(self.values) / len(self.values)

    @property
    def deviation(self) -> float:
        """The sample standard deviation."""
        return float(numpy.std(self.values, ddof=1))

    def is_clear(self, look: Look) -> bool:
        """Whether its interval lies on one side of 0."""
        return half_interval(self.deviation, len(self.values), look.error_rate) <= abs(self.mean)

    def seeds_needed(self, look: Look) -> int:
        """The fewest seeds that would make it clear at a later look, if they had the same mean and deviation.

        Where only some of the seeds give a value, the same share of the new ones is expected to.
        """
        mean, deviation = self.mean, self.deviation

        def suffice(seeds: int) -> bool:
            usable = seeds * len(self.values) // look.seeds
            return half_interval(deviation, usable, Look(look.first, seeds).error_rate) <= abs(mean)

        return bisect_left(range(MOST_SEEDS + 1), True, lo=look.seeds + 1, key=suffice)


def _equal_but_for_rounding(one: float, other: float) -> bool:
    """Single precision has 7 digits. What should be 0 comes out of double precision as up to about 1e-13."""
    return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-12)


def decide(margins: Sequence[Margin], look: Look, *, is_ordering: bool) -> Outcome:
    """The verdict on these margins. An ordering's first margin is that between its ends, which must not be 0."""
    if min(len(each.values) for each in margins) < 2:
        return Outcome("undecided", "One seed gives no interval.")
    if is_ordering and not any(margins[0].values):
        if margins[0].can_refute:
            return Outcome("fails", "The ends differ by no more than rounding.")
        return Outcome("undecided", _CUT_OFF)
    against = [each for each in margins if each.mean < 0 and each.can_refute]
    could_hold = all(each.can_support and each.mean >= 0 for each in margins)
    if any(each.is_clear(look) for each in against):
        return Outcome("fails", _later_look(look))
    if could_hold and all(each.is_clear(look) for each in margins):
        return Outcome("holds", _later_look(look))
    if against:
        needed = min(each.seeds_needed(look) for each in against)
    elif could_hold:
        needed = max(each.seeds_needed(look) for each in margins)
    else:
        return Outcome("undecided", _CUT_OFF)
    if needed > MOST_SEEDS:
        return Outcome("undecided", f"The mean lies on the bound: {MOST_SEEDS:,} seeds would not decide it.")
    advice = f"The interval straddles the bound. About {needed:,} seeds would decide it. {_later_look(look)}"
    return Outcome("undecided", advice.rstrip(), needed)


def _later_look(look: Look) -> str:
    if look.is_first:
        return ""
    return (
        f"Seeds were added after a first look at {look.first}, "
        f"so the interval is widened to an error rate of {100 * look.error_rate:.2g}%."
    )
