"""How wide an interval must be when a study has been given more seeds after its verdicts were seen.

A first look, at m seeds, takes Student's 95% interval, which errs on each side in 2.5% of cases. A later look, at n
seeds, takes an interval with the error rate 5% · m / (n (n - 1)). These rates add up to 5% over all n > m, so by
Bonferroni's inequality all looks together err on one side in at most 5% of cases, however many there are and however
their sizes are chosen. Seeds may only be added: no rate allows for dropping seeds whose values have been seen.
"""

import math
from dataclasses import dataclass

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
        seeds: How many it has now.
    """

    first: int
    seeds: int

    @property
    def is_first(self) -> bool:
        """Whether the point has never been judged on fewer seeds."""
        return self.seeds == self.first

    @property
    def error_rate(self) -> float:
        """The share of cases in which this look's interval may miss the true mean."""
        if self.is_first:
            return _FIRST_ERROR_RATE
        return _FIRST_ERROR_RATE * self.first / (self.seeds * (self.seeds - 1))
