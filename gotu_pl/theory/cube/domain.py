"""The Boolean cube."""

from collections import Counter

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.theory import limits
from gotu_pl.theory.cube.cells import find_cover
from gotu_pl.theory.domain import Cover, Domain
from gotu_pl.theory.expressions.nodes import Node
from gotu_pl.theory.monomials import Monomial


class BooleanCube(Domain):
    """{-1, 1}^d with the uniform measure and the Fourier-Walsh basis χ_T(x) = Π_{i in T} x_i (section 3.1).

    Args:
        dimension: The number of bits, at most 1000.
    """

    kind = "boolean"

    def __str__(self) -> str:
        return f"{{-1, 1}}^{self.dimension}"

    @property
    @override
    def size(self) -> float:
        return 2.0**self.dimension

    @override
    def points(self) -> Tensor:
        """Every point, as float32. In row k, x_i is -1 where bit i of k is set."""
        limits.check_enumerable(self.size, self.dimension, str(self))
        points = torch.ones(2**self.dimension, self.dimension, dtype=torch.float32)
        for index in range(self.dimension):
            points.view(-1, 2, 2**index, self.dimension)[:, 1, :, index] = -1
        return points

    @override
    def cover(self, condition: Node) -> Cover:
        return find_cover(condition, self.dimension)

    @override
    def reduce(self, monomial: Monomial) -> Monomial:
        return tuple(sorted(index for index, power in Counter(monomial).items() if power % 2))

    @override
    def basis_function(self, monomial: Monomial, points: Tensor) -> Tensor:
        return points[:, list(monomial)].prod(dim=1).double()
