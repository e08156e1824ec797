"""Kernels that treat all the letters of a site alike. They take the points of any finite domain.

The kernel of degree k is Σ_T Π_{i in T} (q_i [x_i = y_i] − 1), over the sets T of k sites, where site i has q_i
letters. It is Σ φ(x) φ(y) over an orthonormal basis of that degree, so it depends only on which sites differ; and
where all sites have as many letters, only on the Hamming distance.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.domain import Domain

_MOST_PATTERNS = 2**14
# Newton's identities lose about k! units of rounding at the degree k.
_TOP_DEGREE_BY_POWER_SUMS = 8
_PAIRS_AT_ONCE, _FEWEST_ROWS = 2**19, 256


def hamming_distances(left: Tensor, right: Tensor, weights: Sequence[float] | None = None) -> Tensor:
    """In how many sites each of the tokens (n, d) differs from each of (m, d): float64 (n, m).

    With `weights` (d,), a site counts with its weight. The work goes only into the sites at which a point of `left`
    differs from the first, so mutants of one sequence are cheap at any length.
    """
    return _in_blocks(partial(_distances, weights=weights), left, right)


def _in_blocks(of_block: Callable[[Tensor, Tensor], Tensor], left: Tensor, right: Tensor) -> Tensor:
    """A matrix (n, m), made in blocks of rows that stay in the cache."""
    matrix = torch.empty(len(left), len(right), dtype=torch.float64)
    rows = max(_FEWEST_ROWS, _PAIRS_AT_ONCE // max(1, len(right)))
    for start in range(0, len(left), rows):
        matrix[start : start + rows] = of_block(left[start : start + rows], right)
    return matrix


def _distances(left: Tensor, right: Tensor, weights: Sequence[float] | None) -> Tensor:
    each = torch.tensor([1] * left.shape[1] if weights is None else weights, dtype=torch.float64)
    from_first, moved = right != left[0], left != left[0]
    distances = (from_first.double() @ each).repeat(len(left), 1)
    for site in moved.any(0).nonzero()[:, 0].tolist():
        rows = moved[:, site].nonzero()[:, 0]
        differs = left[rows, site, None] != right[:, site].contiguous()
        distances.index_add_(0, rows, differs.double().sub_(from_first[:, site].double()), alpha=float(each[site]))
    return distances


class DegreeKernel:
    """The covariance of a random function that has, on average, the mass `masses[k]` at degree k.

    That is Σ_k masses[k] K_k(x, y) / K_k(x, x), for the kernels K_k of the degrees. So [1, 1] is an additive model with
    a constant, and [1, 1, 1] adds all pairs of sites. The degree is the number of sites, on any domain.

    Args:
        domain: A finite domain.
        masses: From degree 0 on. The degrees that are left out have none.
    """

    def __init__(self, domain: Domain, masses: Sequence[float]) -> None:
        if not len(masses) or not all(0 <= mass < math.inf for mass in masses):
            raise InputError(f"A kernel needs masses that are finite and not negative, not {list(masses)}.")
        self._domain, counts = domain, domain.letter_counts
        self._masses = np.array(masses[: sum(count > 1 for count in counts) + 1], dtype=float)
        self._groups = tuple(sorted(Counter(count for count in counts if count > 1).items()))
        self._by_patterns = math.prod(sites + 1 for _, sites in self._groups) <= _MOST_PATTERNS
        if not self._by_patterns and len(self._masses) - 1 > _TOP_DEGREE_BY_POWER_SUMS:
            raise LimitError(
                f"On so many sites with different numbers of letters, kernels are limited to the degree "
                f"{_TOP_DEGREE_BY_POWER_SUMS}."
            )

    def __call__(self, left: Tensor, right: Tensor) -> Tensor:
        """The Gram matrix (n, m) of points (n, d) and (m, d), as float64."""
        left, right = (self._domain.tokens(points).to(torch.uint8) for points in (left, right))
        of_block = self._from_patterns if self._by_patterns else self._from_power_sums
        return _in_blocks(of_block, left, right)

    def _from_patterns(self, left: Tensor, right: Tensor) -> Tensor:
        """A pair's pattern says how many sites differ among those with each number of letters. Its value is listed."""
        strides, stride = {1: 0}, 1
        for count, sites in self._groups:
            strides[count], stride = stride, stride * (sites + 1)
        patterns = _distances(left, right, [strides[count] for count in self._domain.letter_counts])
        by_pattern = _kernels_by_pattern(self._groups, len(self._masses)) @ self._masses
        return torch.from_numpy(by_pattern.take(patterns.numpy().astype(np.intp)))

    def _from_power_sums(self, left: Tensor, right: Tensor) -> Tensor:
        """K_k is the elementary symmetric polynomial e_k of the z_i = q_i [x_i = y_i] − 1.

        Newton's identities give it from the power sums Σ z_i^j, each of which is a weighted Hamming distance.
        """
        equal = np.array(self._domain.letter_counts, dtype=float) - 1
        sizes = np.poly(-equal)[: len(self._masses)]  # e_k where every site is equal
        sums: list[Tensor] = []
        kernels = [torch.ones(len(left), len(right), dtype=torch.float64)]
        for degree in range(1, len(self._masses)):
            losses = (equal**degree - (-1) ** degree).tolist()  # by how much z_i^j falls where site i differs
            sums.append(float((equal**degree).sum()) - _distances(left, right, losses))
            signed = [(-1) ** j * sums[j] * kernels[degree - 1 - j] for j in range(degree)]
            kernels.append(torch.stack(signed).sum(0) / degree)
        return torch.tensordot(torch.from_numpy(self._masses / sizes), torch.stack(kernels), 1)


@lru_cache(maxsize=32)
def _kernels_by_pattern(groups: tuple[tuple[int, int], ...], degrees: int) -> Matrix:
    """K_k(x, y) / K_k(x, x) for each pattern and each k below `degrees`. A group is (letters, number of sites).

    K_k is the coefficient of t^k in a product that has 1 + (q − 1) t for an equal site and 1 − t for one that differs.
    The integers are exact, since they cancel each other and can be past a float.
    """
    rows = np.array([[1] + [0] * (degrees - 1)], dtype=object)
    for count, sites in groups:
        for _ in range(sites):
            rows[:, 1:] += (count - 1) * rows[:, :-1]
    for count, sites in groups:
        by_distance = [rows]
        for _ in range(sites):  # one more site differs: multiply by 1 − t, and divide by 1 + (q − 1) t
            further = np.diff(by_distance[-1], prepend=0)
            for degree in range(1, degrees):
                further[:, degree] -= (count - 1) * further[:, degree - 1]
            by_distance.append(further)
        rows = np.concatenate(by_distance)
    return (rows / rows[0]).astype(float)
