"""How wide an interval must be when a study's seeds have changed after its verdicts were seen.

A first look, at m seeds, takes Student's 95% interval, which errs on each side in 2.5% of cases. A later look, once n
seeds have been tried in all, takes an interval with the error rate 5% · m / (n (n - 1)). These rates add up to 5% over
all n > m, so by Bonferroni's inequality all looks together err on one side in at most 5% of cases, however many there
are and however their sizes are chosen.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from scipy.special import stdtrit

_FIRST_ERROR_RATE = 0.05


def half_interval(deviation: float, seeds: int, error_rate: float = _FIRST_ERROR_RATE) -> float:
    """Half the width of Student's interval for the mean of so many seeds; by default that of the 95% interval."""
    return -float(stdtrit(seeds - 1, error_rate / 2)) * deviation / math.sqrt(seeds)


@dataclass(frozen=True)
class Look:
    """One judgement of a point.

    Args:
        first: How many seeds the point had when it was first judged.
        tried: How many different seeds it has had in all. This equals `first` at the first look alone.
    """

    first: int
    tried: int

    @classmethod
    def at(cls, seeds: Collection[int], earlier: Sequence[Collection[int]]) -> Self:
        """The look at these seeds, given those of each earlier look. Dropping a seed costs as much as adding one."""
        if all(set(each) == set(seeds) for each in earlier):
            return cls(len(seeds), len(seeds))
        first = len(earlier[0])
        return cls(first, max(first + 1, len(set(seeds).union(*earlier))))

    @property
    def is_first(self) -> bool:
        """Whether the point has never been judged on other seeds."""
        return self.tried == self.first

    @property
    def error_rate(self) -> float:
        """The share of cases in which this look's interval may miss the true mean."""
        if self.is_first:
            return _FIRST_ERROR_RATE
        return _FIRST_ERROR_RATE * self.first / (self.tried * (self.tried - 1))
