"""One factor of a seen set that is a product over disjoint groups of variables."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction

import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.elimination import Matrix
from gotu_pl.theory.monomials import Monomial
from gotu_pl.theory.product.basis import Basis
from gotu_pl.theory.product.terms import products


class Factor(ABC):
    """A set on the variables `indices`, which is neither empty nor everything.

    Theory reads it through finitely many points: a polynomial of at most a given degree that is 0 at those is 0 on
    the whole set.
    """

    indices: tuple[int, ...]

    @property
    @abstractmethod
    def mass(self) -> Fraction:
        """The probability of the set."""

    @property
    @abstractmethod
    def ideal_degree(self) -> int:
        """A degree that no generator of the set's ideal needs to pass."""

    @abstractmethod
    def count(self, degree: int) -> int:
        """How many points stand for the set."""

    @abstractmethod
    def points(self, degree: int) -> Tensor:
        """Such points (n, k), in floats."""

    @abstractmethod
    def exact_points(self, degree: int) -> Matrix | None:
        """Such points (n, k) for `Basis.integer_values`, or None if floats must do."""

    def check_matrix(self, degree: int, columns: int, what: str) -> None:
        """Refuse a matrix of the points by so many columns, if it is past the limit."""
        if self.count(degree) * columns > limits.MAX_MATRIX_ENTRIES:
            raise LimitError(
                f"The set ties {len(self.indices)} variables together. {what} needs a matrix of "
                f"{limits.count_text(self.count(degree))} points by {limits.count_text(columns)} monomials; the limit "
                f"is {limits.count_text(limits.MAX_MATRIX_ENTRIES)} entries."
            )


def orthonormal_values(basis: Basis, points: Tensor, monomials: Sequence[Monomial]) -> Matrix:
    """The orthonormal basis functions at the points: shape (n, monomials)."""
    return torch.cat(list(products(monomials, points, basis.values))).T.numpy()
