"""The large Fourier-Walsh terms of a function that can only be queried, of any degree.

The hashing and peeling are those of a sparse Walsh-Hadamard transform. Here a set of monomials is a matrix of bools
(k, d), with a row for each that marks its variables.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from gotu_pl.theory.cube.transform import inverse_walsh_hadamard, walsh_hadamard

FEWEST_QUERIES = 256
MOST_TERMS = 1024

_POINTS_AT_ONCE = 2**12
_SAMPLE, _LARGEST_SAMPLE = 2**13, 2**16
_SCREEN_BINS, _SCREEN_SHIFTS = 2**9, 16
# In standard errors, what admits a term and what keeps it. Chance admits one in 25 million.
_ADMITTED, _KEPT = 5.5, 4.0
# Over the median bin. With 16 shifts, dense noise lifts one bin in 200,000 so far.
_STANDING_OUT = 3.5
# A term's square over the variance of the noise in its bin, at which a sign is misread once in 4000 times.
_READABLE = 12
# Rounds in a crowd that add less than half of the last term's mass to the list.
_MOST_IDLE_ROUNDS = 2


def characters(points: Tensor, monomials: Tensor) -> Tensor:
    """χ_T(x) as int8 (n, k), for points (n, d)."""
    marks = monomials.T.float()
    # Σ_{i in T} x_i = |T| − 2 (the number of −1s), so the second bit of the difference is that number's parity.
    blocks = (marks.sum(0) - block @ marks for block in points.split(_POINTS_AT_ONCE))
    return torch.cat([1 - (block.short() & 2).char() for block in blocks])


def neighbours(dimension: int) -> Tensor:
    """The d + 1 points whose products with x are x itself, and x with each bit flipped in turn."""
    return torch.cat([torch.ones(1, dimension), 1 - 2 * torch.eye(dimension)])


class Hashing:
    """A function on shifted copies of a random subgroup with 2^b points.

    The transform of the copy at s has Σ f̂(T) χ_T(s) in bin j, over the T that a random linear map sends to j. Any two
    monomials share a bin with the chance 2^-b, whatever their degrees or the structure of the spectrum.
    """

    def __init__(self, function: Callable[[Tensor], Tensor], generators: Tensor, shifts: Tensor) -> None:
        self.generators, self.shifts = generators, shifts
        group = torch.ones_like(shifts[:1])
        for generator in generators:
            group = torch.cat([group, group * generator])
        blocks = shifts.split(max(1, _POINTS_AT_ONCE // len(group)))
        self.values = torch.cat([function((block[:, None] * group).flatten(0, 1)) for block in blocks])
        self.values = self.values.view(len(shifts), len(group))

    def peeled(self, monomials: Tensor, values: Tensor) -> Tensor:
        """The bins (shifts, 2^b) of the function less these terms, which stand in for an output that is not finite."""
        places = 2 ** torch.arange(len(self.generators))
        bins = ((characters(self.generators, monomials) < 0) * places[:, None]).sum(0)
        known = torch.zeros_like(self.values).index_add_(1, bins, characters(self.shifts, monomials) * values)
        return walsh_hadamard((self.values - inverse_walsh_hadamard(known)).nan_to_num(0, 0, 0))


class TermSearch:
    """A search that goes on from where it stopped. It has three kinds of queries.

    - A uniform *sample* admits or rejects each candidate, and gives the values by least squares. The monomials that
      differ from a candidate or a term in one variable are tried too, at no query. That mends a misread bit, and finds
      most terms of a trained network.
    - A *screen*, a hashing with many bins and few shifts, shows whether a large term is left, and how many bins lift
      it above the noise. So a spectrum with nothing more to find costs no multiple of d.
    - A *round* is a hashing at a point and at its d neighbours. Where one term rules a bin, the bin changes its sign at
      just the neighbours whose variable is in that term. All rounds are read again whenever a term is peeled off.

    Attributes:
        monomials: Those found so far (k, d), the largest first.
        values: Their coefficients (k,), which are biased by having been selected.
        queries: The points that the function was given.
    """

    def __init__(self, function: Callable[[Tensor], Tensor], dimension: int, generator: torch.Generator) -> None:
        self._function, self._dimension, self._generator = function, dimension, generator
        self.monomials, self.values = torch.zeros(0, dimension, dtype=torch.bool), torch.zeros(0, dtype=torch.float64)
        self.queries = 0
        self._points, self._outputs, self._residual = torch.zeros(0, dimension), self.values, self.values
        self._screen: Hashing | None = None
        self._rounds: list[Hashing] = []
        self._rounding, self._may_grow, self._finished = 0.0, True, 0

    def run(self, count: int, budget: int) -> float | None:
        """Look for the `count` largest terms, with at most `budget` more queries: `FEWEST_QUERIES` or more at first.

        Returns:
            About the size of the largest term that the screen shows and the budget did not reach, if there is one.
        """
        count, end = min(count, MOST_TERMS), self.queries + budget
        if count <= self._finished:
            return None
        self._prepare(count, budget)
        self._admit_terms(count)
        least_bins, idle = 2, 0
        while idle < _MOST_IDLE_ROUNDS:
            wanted, crowd, noise = self._screened(count)
            left, size = end - self.queries, len(self._points)
            affordable = left // (self._dimension + 1)
            needs = [_power_of_two(max(least_bins, _READABLE * noise / square)) for square in wanted]
            # Twice the sample comes before a round that costs far more, and settles a close race for the last place.
            far = needs and needs[0] * (self._dimension + 1) > min(left, 4 * size)
            last = float(self.values[count - 1].abs()) if len(self.values) >= count else 0
            close = not needs and last < self._least(2 * _ADMITTED)
            room = size <= min(left, _LARGEST_SAMPLE - size)
            if (far or close) and room and self._may_grow and _rms(self._residual) > self._rounding:
                self._grow(size)
                self._may_grow = self._admit_terms(count)
            elif not needs:
                return None
            elif needs[0] > affordable:
                return math.sqrt(wanted[0])
            else:
                # With more terms than are kept, several small ones in a bin of the screen look like a large one.
                crowded, before = len(self.values) == self._terms_kept(count), self.values[:count].square()
                # A bin for each term that stands out, and more for the small ones that half of the budget reaches.
                spread = min(_power_of_two(crowd), _power_of_two(affordable + 1) // 2)
                bins = max(needs[0], spread, *(need for need in needs if 2 * need <= affordable and not crowded))
                self._rounds.append(self._hashing(bins, self._draw(1) * neighbours(self._dimension)))
                gained = self._admit_terms(count)
                least_bins = 2 if gained else 2 * bins
                self._may_grow |= not gained  # the sample may be too small to admit what the round has read
                idle += crowded and bool(self.values[:count].square().sum() < before.sum() + before[-1] / 2)
        self._finished = count
        return None

    def _prepare(self, count: int, budget: int) -> None:
        """Size the sample and the screen for so many terms, each with at most a quarter of the budget."""
        if (more := min(max(_SAMPLE, 64 * count) - len(self._points), budget // 4)) > 0:
            self._grow(more)
        bins = min(_power_of_two(max(_SCREEN_BINS, 4 * count)), _power_of_two(budget // 4 // _SCREEN_SHIFTS + 1) // 2)
        if bins > (self._screen.values.shape[1] if self._screen else 1):
            self._screen = self._hashing(bins, self._draw(_SCREEN_SHIFTS))

    def _grow(self, more: int) -> None:
        outputs = self._query(points := self._draw(more))
        self._points = torch.cat([self._points, points[outputs.isfinite()]])
        self._outputs = outputs = torch.cat([self._outputs, outputs[outputs.isfinite()]])
        self._rounding = _rms(outputs) * (2**-22 if torch.equal(outputs.float().double(), outputs) else 2**-44)
        self._fit(self.monomials)

    def _screened(self, count: int) -> tuple[list[float], int, float]:
        """By the screen: the squares of the wanted terms that are left, how many stand out, and the others' mass."""
        assert self._screen is not None
        masses = self._screen.peeled(self.monomials, self.values).square().mean(0).sort(descending=True).values
        usual = float(masses.median())
        standing = masses[masses > max(_STANDING_OUT * usual, usual + self._least(_ADMITTED) ** 2)]
        bar = torch.cat([self.values.square(), standing - usual, masses.new_zeros(count)]).topk(count).values[-1]
        wanted = standing[standing >= bar] - usual
        return wanted.tolist(), len(standing), float(masses.sum() - (standing - usual).sum())

    def _admit_terms(self, count: int) -> bool:
        """Admit terms for as long as that explains more of the sample. Whether any did."""
        most, gained = self._terms_kept(count), False
        while (before := _rms(self._residual)) > self._rounding:
            found = self._admitted(most)
            if not len(found):
                break
            self._fit(torch.cat([self.monomials, found]).unique(dim=0))
            self._fit(self.monomials[self.values.abs() > self._least(_KEPT)][:most])
            if _rms(self._residual) ** 2 > before**2 * (1 - _KEPT**2 / len(self._points)):
                break
            gained = True
        return gained

    def _admitted(self, most: int) -> Tensor:
        """The largest that the sample admits, of 1, the terms, what the rounds read, and the neighbours of each."""
        centres = [torch.zeros(1, self._dimension, dtype=torch.bool), self.monomials]
        least = self._least(_ADMITTED)
        for hashing in self._rounds:
            bins = hashing.peeled(self.monomials, self.values)
            sizes, order = bins.abs().mean(0).sort(descending=True)
            bins = bins[:, order[sizes > least / 2][:most]]
            centres.append((bins[1:].sign() != bins[0].sign()).T)
        tried, scale = torch.cat(centres).unique(dim=0), _rms(self._residual)
        blocks = zip(self._points.split(_POINTS_AT_ONCE), (self._residual / scale).split(_POINTS_AT_ONCE), strict=True)
        sums = torch.zeros(len(tried), self._dimension + 1)
        for points, rest in blocks:
            products = characters(points, tried).T * rest.float()
            sums += torch.cat([products @ points, products.sum(1, keepdim=True)], 1)
        sums, places = sums.abs().flatten().topk(min(most, sums.numel()))
        places = places[sums.double() * scale > least * len(self._points)]
        centre, flipped = places // (self._dimension + 1), places % (self._dimension + 1)
        return tried[centre] ^ (flipped[:, None] == torch.arange(self._dimension))

    def _fit(self, monomials: Tensor) -> None:
        blocks = characters(self._points, monomials).split(_POINTS_AT_ONCE)
        gram = sum((signs := block.float()).T @ signs for block in blocks)  # sums of signs are exact in float32
        pairs = zip(blocks, self._outputs.split(_POINTS_AT_ONCE), strict=True)
        values = torch.linalg.solve(torch.as_tensor(gram).double(), sum(y @ block.double() for block, y in pairs))
        self._residual = self._outputs - torch.cat([block.double() @ values for block in blocks])
        order = values.abs().argsort(descending=True, stable=True)
        self.monomials, self.values = monomials[order], values[order]

    def _terms_kept(self, count: int) -> int:
        """How many terms are kept. Those beyond the count lower the noise."""
        return min(max(128, 2 * count), len(self._points) // 8)

    def _least(self, errors: float) -> float:
        """The coefficient that is so many standard errors on the sample, or the outputs' rounding if that is more."""
        return max(errors * _rms(self._residual) / math.sqrt(len(self._points)), self._rounding)

    def _hashing(self, bins: int, shifts: Tensor) -> Hashing:
        return Hashing(self._query, self._draw(bins.bit_length() - 1), shifts)

    def _draw(self, count: int) -> Tensor:
        return torch.empty(count, self._dimension).random_(2, generator=self._generator).mul_(-2).add_(1)

    def _query(self, points: Tensor) -> Tensor:
        self.queries += len(points)
        return self._function(points)


def _rms(values: Tensor) -> float:
    """The root mean square."""
    return float(values.square().mean().sqrt())


def _power_of_two(least: float) -> int:
    return 1 << (math.ceil(least) - 1).bit_length()
