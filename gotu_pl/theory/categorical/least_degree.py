"""Definition 6 for values at listed points, in two forms: for few seen points, and for few unseen ones.

Both take the kernels K_k of the degrees on the listed points in turn, and give each degree the directions that the
degrees before it have left. `by_definition` does the same with matrices of the whole domain.
"""

import math
from itertools import combinations

import numpy as np
import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory.categorical.kernels import DegreeKernel
from gotu_pl.theory.categorical.sites import Sites
from gotu_pl.theory.categorical.tables import Tables, check_size

# A pivot counts if it is so many times the rounding error, and so many times the largest that does not count.
_ABOVE_NOISE, _GAP = 1000, 30
# Misfits, beside the largest value: one that is only rounding error, and one that is refused.
_ROUNDING, _LARGEST_MISFIT = 1e-11, 1e-6
# A further pass fits what rounding has left of the values (iterative refinement).
_PASSES = 3
_PAIRS_AT_ONCE = 2**22


class _Levels:
    """Splits the functions on n points into levels: each is the range of a kernel, beyond the ranges of those before.

    The directions that are still free are kept as Householder reflections, and never as a matrix.
    """

    def __init__(self, count: int) -> None:
        self.free = count
        self._reflections: list[tuple[Tensor, Tensor]] = []

    def __len__(self) -> int:
        return len(self._reflections)

    def add(self, gram: Tensor) -> None:
        """Make the next level from a kernel's Gram matrix (n, n)."""
        from scipy.linalg import lapack  # the rest of the theory need not wait for SciPy

        noise = torch.finfo(gram.dtype).eps * float(gram.abs().sum(1).max())
        on_free = self.free_part(self.free_part(gram.T).T)
        packed, order, rank, _ = lapack.dpstrf(on_free.numpy(), tol=noise, lower=True)
        pivots = packed.diagonal()[:rank] ** 2
        rank = int((pivots > _ABOVE_NOISE * noise).sum())
        if 0 < rank < len(pivots) and pivots[rank - 1] < _GAP * pivots[rank]:
            raise _ill_conditioned()
        factor = torch.from_numpy(packed[:, :rank]).tril()[torch.from_numpy(order).argsort()]
        self._reflections.append(torch.geqrf(factor))
        self.free -= rank

    def free_part(self, values: Tensor, level: int | None = None) -> Tensor:
        """The coordinates of columns (n, m) in the directions that are free before a level, or after the last."""
        for packed, scales in self._reflections[:level]:
            values = torch.ormqr(packed, scales, values, transpose=True)[len(scales) :]
        return values

    def solve(self, level: int, values: Tensor) -> Tensor:
        """The weights α (n, m) within a level for which K α and the values (n, m) agree in that level's directions."""
        packed, scales = self._reflections[level]
        rank, weights = len(scales), torch.ormqr(packed, scales, self.free_part(values, level), transpose=True)
        # With the factor L = QR, the kernel on the free directions is Q R Rᵀ Qᵀ.
        half = torch.linalg.solve_triangular(packed[:rank], weights[:rank], upper=True)
        weights[:rank], weights[rank:] = torch.linalg.solve_triangular(packed[:rank].T, half, upper=False), 0
        weights = torch.ormqr(packed, scales, weights)
        for packed, scales in reversed(self._reflections[:level]):
            weights = torch.ormqr(packed, scales, torch.nn.functional.pad(weights, (0, 0, len(scales), 0)))
        return weights


class KernelSum:
    """The min-degree interpolators of some columns of values at few seen points, as g = Σ_k K_k(·, seen) α_k.

    Going up, the degree k gets the directions that it can fit and lower degrees cannot. Going down from the last
    degree that is needed, each fits what is left in its own directions with the least mass, which is kernel regression.

    Args:
        domain: The sites.
        seen: Distinct points (n, d).
        values: What to interpolate: shape (n, m).
    """

    def __init__(self, domain: Sites, seen: Tensor, values: Tensor) -> None:
        self._domain, self._seen = domain, seen
        levels, scale = _Levels(len(seen)), values.abs().max()
        while levels.free and not (len(levels) and levels.free_part(values).abs().max() <= _ROUNDING * scale):
            if len(levels) > domain.dimension:
                raise _ill_conditioned()
            levels.add(_kernel(domain, len(levels))(seen, seen))
        self._weights = {degree: torch.zeros_like(values) for degree in range(len(levels))}
        parts = values.new_zeros(len(levels), *values.shape)
        for _ in range(_PASSES):
            for degree in reversed(range(len(levels))):
                self._weights[degree] += levels.solve(degree, values - parts.sum(0))
                parts[degree] = self._part(degree, seen)
            if (misfit := (values - parts.sum(0)).abs().max()) <= _ROUNDING * scale:
                break
        if not misfit <= _LARGEST_MISFIT * scale:
            raise _ill_conditioned()
        self.masses = values.new_zeros(domain.dimension + 1, values.shape[1])
        for degree, weights in self._weights.items():
            self.masses[degree] = (weights * parts[degree]).sum(0) * (1 / domain.monomials_by_degree()[degree])

    def __call__(self, points: Tensor) -> Tensor:
        """The values (n, m) at points (n, d)."""
        return torch.stack([self._part(degree, points) for degree in self._weights]).sum(0)

    def _part(self, degree: int, points: Tensor) -> Tensor:
        kernel, blocks = _kernel(self._domain, degree), points.split(_PAIRS_AT_ONCE // len(self._seen))
        return torch.cat([kernel(block, self._seen) @ self._weights[degree] for block in blocks])

    def effects(self) -> Tables:
        """The tables of effects, each with a last axis for the columns. Raises LimitError if they are too many."""
        domain, top, columns = self._domain, max(self._weights), self.masses.shape[1]
        entries = np.poly(-np.array(domain.letter_counts, dtype=object))[: top + 1].sum()
        check_size(sum(math.comb(domain.dimension, degree) for degree in self._weights), int(entries) * columns)
        tables, seen = {}, self._seen.numpy()
        for degree, weights in self._weights.items():
            scaled = weights.numpy() / domain.monomials_by_degree()[degree]
            for sites in combinations(range(domain.dimension), degree):
                # The weights, summed by their letters at these sites, and then multiplied by q [x = y] − 1 at each.
                table = np.zeros((1, *(domain.letter_counts[site] for site in sites), columns))
                np.add.at(table, (np.zeros(len(seen), int), *(seen[:, site] for site in sites)), scaled)
                for axis in range(1, degree + 1):
                    table = table.shape[axis] * table - table.sum(axis, keepdims=True)
                tables[sites] = table[0]
        return tables


def filled_in(domain: Sites, unseen: Tensor, values: Tensor) -> Tensor:
    """The min-degree interpolators (m, size) of rows of values at `points()`, of which few are `unseen` (size,).

    From the top degree down, the unseen values move so that this degree has the least mass, but only in the directions
    that leave the degrees above as they are.
    """
    points, degrees = domain.points()[unseen], domain.degrees()
    levels, values = _Levels(len(points)), values.masked_fill(unseen, 0)
    for level, degree in enumerate(reversed(range(domain.dimension + 1))):
        levels.add(_kernel(domain, degree)(points, points))
        part = domain.inverse_transform(domain.transform(values) * (degrees == degree))
        step = levels.solve(level, part[:, unseen].T).T
        values[:, unseen] -= step * (domain.size / domain.monomials_by_degree()[degree])
        if not levels.free:
            return values
    raise _ill_conditioned()


def _kernel(domain: Sites, degree: int) -> DegreeKernel:
    return DegreeKernel(domain, [0] * degree + [1])


def _ill_conditioned() -> LimitError:
    return LimitError("The seen set is too ill-conditioned for its interpolator to be found in double precision.")
