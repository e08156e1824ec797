"""What the rest of the package may ask of an input space."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.theory import limits
from gotu_pl.theory.activations import Activation
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.expressions.nodes import Node
from gotu_pl.theory.monomials import Monomial
from gotu_pl.theory.scalars import Scalar

if TYPE_CHECKING:
    from gotu_pl.theory.interpolator import Interpolator
    from gotu_pl.theory.polynomial import Polynomial
    from gotu_pl.theory.region import Region
    from gotu_pl.theory.task import Task


class Cover(Protocol):
    """A set that can be counted, listed and sampled directly, and that contains the solutions of a condition."""

    # The conditions that a point of the cover must still pass. With none, the cover is the set itself.
    unmet: list[Node]

    @property
    def size(self) -> float:
        """The number of points."""

    def points(self) -> Tensor:
        """Every point, once: shape (size, d)."""

    def sample(self, count: int, generator: torch.Generator | None) -> Tensor:
        """Independent uniform draws: shape (count, d)."""


@dataclass(frozen=True)
class Domain(ABC):
    """An input space with its measure and its basis of functions.

    Args:
        dimension: The number of coordinates, at most 1000.
    """

    dimension: int
    kind: ClassVar[str]
    _kinds: ClassVar[dict[str, type["Domain"]]] = {}

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Domain._kinds[cls.kind] = cls

    def __post_init__(self) -> None:
        require_at_least(1, dimension=self.dimension)
        if self.dimension > limits.MAX_DIMENSION:
            raise LimitError(f"The dimension {self.dimension} is past the limit of {limits.MAX_DIMENSION}.")

    @property
    def spec(self) -> dict[str, Any]:
        """Plain values from which `from_spec` makes this domain again."""
        return {"kind": self.kind, **asdict(self)}

    @staticmethod
    def from_spec(spec: Mapping[str, Any]) -> "Domain":
        """The domain that has this `spec`."""
        arguments = dict(spec)
        kind = arguments.pop("kind")
        if kind not in Domain._kinds:
            raise InputError(f"'{kind}' is not a known domain. The domains are: {', '.join(Domain._kinds)}.")
        return Domain._kinds[kind](**arguments)

    def weight(self, points: Tensor) -> Tensor:
        """The Hamming weights (n,) of points (n, d): how many coordinates differ from 1."""
        return torch.count_nonzero(points != 1, dim=-1)

    @property
    @abstractmethod
    def size(self) -> float:
        """The number of points."""

    @abstractmethod
    def points(self) -> Tensor:
        """Every point, in the order that the domain's transform expects: shape (size, d)."""

    @abstractmethod
    def cover(self, condition: Node) -> Cover:
        """The smallest cover that the domain can find of the points that meet the condition."""

    @abstractmethod
    def reduce(self, monomial: Monomial) -> Monomial:
        """The basis monomial that equals this one at every point."""

    @abstractmethod
    def basis_function(self, monomial: Monomial, points: Tensor) -> Tensor:
        """The float64 values (n,) whose mean product with a function is the function's coefficient of the monomial."""

    @abstractmethod
    def transform(self, values: Tensor) -> Tensor:
        """The coefficients (..., size) in the orthonormal basis, from the values (..., size) at `points()`."""

    @abstractmethod
    def degrees(self) -> Tensor:
        """The degree of each entry of `transform`: int64 (size,)."""

    @abstractmethod
    def position(self, monomial: Monomial) -> int:
        """The entry of `transform` that belongs to the monomial."""

    @abstractmethod
    def monomial_at(self, position: int) -> Monomial:
        """The monomial that an entry of `transform` belongs to."""

    @abstractmethod
    def monomials_by_degree(self) -> list[int]:
        """How many basis functions each degree has."""

    @abstractmethod
    def degree_projections(self, points: Tensor, values: Tensor, degrees: Sequence[int]) -> Tensor:
        """Unbiased estimates (n, len(degrees)) of a function's part of each degree, at each of n uniform draws.

        Each is made from the function's `values` (n,) at the other draws.
        """

    @abstractmethod
    def sample_by_weight(self, count: int, generator: torch.Generator) -> Tensor:
        """For each Hamming weight from 0 to d, independent uniform draws of that weight: shape (d + 1, count, d)."""

    @abstractmethod
    def evaluate(self, terms: Mapping[Monomial, Scalar], points: Tensor) -> Tensor:
        """The float64 values (n,) of a sum of basis monomials at points (n, d)."""

    @abstractmethod
    def expand(self, expression: Expression) -> "Polynomial":
        """The polynomial that equals the expression at every point."""

    @abstractmethod
    def interpolate(self, task: "Task") -> "Interpolator":
        """The domain's way to `min_degree_interpolator`."""

    @abstractmethod
    def ideal(self, region: "Region") -> list["Polynomial"]:
        """The domain's way to `vanishing_ideal`."""

    @abstractmethod
    def feature_masses(self, activation: Activation) -> list[float]:
        """The domain's way to `feature_masses`."""

    @abstractmethod
    def least_norm_fit(self, task: "Task", masses: Sequence[float]) -> tuple["Polynomial", bool]:
        """Of the best fits on the seen set, that with the least Σ ĥ(T)² / masses[|T|]; and whether it interpolates."""
