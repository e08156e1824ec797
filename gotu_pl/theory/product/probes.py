"""The coefficient of a plain monomial on a real alphabet, from a function's values at chosen points.

It is Σ_x f(x) Π_i w_i(x_i), where w_i takes the values at the letters to the coefficient of x_i's power. Uniform draws
cannot estimate that: on {-1, 0, 1}^15 the variance is about 3^15. But w_i is often 0. If 0 is a letter, it is the only
one that counts for a variable outside the monomial, and the sum is short.
"""

import math
from collections import Counter

import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory.domain import Probes
from gotu_pl.theory.monomials import Monomial

_MOST_POINTS = 2**14
_FEWEST_ROWS = 2**8
# By how much the drawn coordinates may multiply the noise.
_MOST_GAIN = 32


def plain_probes(
    monomial: Monomial, lagrange: Tensor, letters: Tensor, dimension: int, generator: torch.Generator
) -> Probes:
    """The whole sum where it is short. Otherwise a few coordinates are summed over, and the rest drawn by |w_i|.

    Args:
        monomial: Whose coefficient is wanted.
        lagrange: (powers, letters), with the w of each power.
        letters: The alphabet (q,).
        dimension: The number of coordinates.
        generator: For the draws.
    """
    exponents = Counter(monomial)
    duals = lagrange[[exponents[index] for index in range(dimension)]]
    sizes = duals.count_nonzero(dim=1).tolist()
    whole = math.prod(sizes) <= _MOST_POINTS
    tokens, weights = duals.abs().argmax(1)[None], duals.new_ones(1)
    drawn = []
    for index in sorted(range(dimension), key=lambda index: not exponents[index]):
        if whole or sizes[index] == 1 or len(weights) * sizes[index] * _FEWEST_ROWS <= _MOST_POINTS:
            support = duals[index].nonzero()[:, 0]
            if len(support) > 1:
                tokens = tokens.repeat_interleave(len(support), dim=0)
                tokens[:, index] = support.repeat(len(weights))
            weights = torch.outer(weights, duals[index, support]).flatten()
        else:
            drawn.append(index)
    if not drawn:
        return Probes(letters[tokens][None], weights[None])
    gain = float(duals[drawn].abs().sum(1).prod())
    if gain > _MOST_GAIN:
        raise LimitError(
            f"The coefficient of a plain monomial here is a sum over more than {_MOST_POINTS:,} points, and a sample "
            f"of them magnifies its noise {gain:.2g} times; the limit is {_MOST_GAIN}. The sum is short for a monomial "
            "in few variables if 0 is a letter, and is exact on any domain that is enumerated."
        )
    rows = _MOST_POINTS // len(weights)
    draws = torch.multinomial(duals[drawn].abs(), rows, replacement=True, generator=generator)
    tokens = tokens.repeat(rows, 1, 1)
    tokens[:, :, drawn] = draws.T[:, None]
    return Probes(letters[tokens], torch.outer(gain * duals[drawn].gather(1, draws).sign().prod(0), weights))
