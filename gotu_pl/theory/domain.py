"""What the rest of the package may ask of an input space."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.theory import limits
from gotu_pl.theory.activations import Activation
from gotu_pl.theory.expressions.expression import Expression, ExpressionLike
from gotu_pl.theory.expressions.nodes import Node, Root, Weight, walk
from gotu_pl.theory.monomials import Monomial, monomial_name, read_monomial
from gotu_pl.theory.scalars import Coefficient, Scalar, squared

if TYPE_CHECKING:
    from gotu_pl.theory.interpolator import Interpolator
    from gotu_pl.theory.polynomial import Polynomial
    from gotu_pl.theory.region import Region
    from gotu_pl.theory.sampling import Sampler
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
        """Independent draws, uniform on a finite domain: shape (count, d)."""


class Probes(NamedTuple):
    """Each row of Σ_j weights[:, j] · f(points[:, j]) is an unbiased estimate of one coefficient of f.

    A single row is the coefficient itself.
    """

    points: Tensor  # (rows, m, d)
    weights: Tensor  # (rows, m)


@dataclass(frozen=True)
class Domain(ABC):
    """An input space with its measure and its basis of functions.

    Args:
        dimension: The number of coordinates, at most 1000.
    """

    dimension: int
    kind: ClassVar[str]
    is_complex: ClassVar[bool] = False
    # For the message about a set that rejection sampling cannot find.
    sampled_directly: ClassVar[str] = (
        "Conditions on few variables, frozen coordinates and ranges of weight, joined by 'and', are sampled directly "
        "at any size."
    )
    _kinds: ClassVar[dict[str, type["Domain"]]] = {}

    if TYPE_CHECKING:  # a real property would become the default of the field in a subclass

        @property
        def letters(self) -> tuple[complex, ...] | None:
            """The values that a coordinate takes, or None where they are infinitely many."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Domain._kinds[cls.kind] = cls

    def __post_init__(self) -> None:
        require_at_least(1, dimension=self.dimension)
        object.__setattr__(self, "dimension", int(self.dimension))  # a checkpoint cannot hold NumPy's integers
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
        return Domain._of_kind(arguments.pop("kind"))(**arguments)

    @staticmethod
    def from_text(text: str, dimension: int) -> "Domain":
        """The domain that is written as `boolean`, `gaussian`, `alphabet:-1,0,1` or `roots:3`."""
        kind, _, details = text.partition(":")
        found = Domain._of_kind(kind.strip())
        return found(dimension, **found._arguments(details.strip()))

    @classmethod
    def _arguments(cls, details: str) -> dict[str, Any]:
        """The arguments besides the dimension, from the text after the colon."""
        if details:
            raise InputError(f"The domain '{cls.kind}' takes nothing after its name, but got '{details}'.")
        return {}

    @staticmethod
    def _of_kind(kind: str) -> type["Domain"]:
        if kind not in Domain._kinds:
            raise InputError(f"'{kind}' is not a known domain. The domains are: {', '.join(Domain._kinds)}.")
        return Domain._kinds[kind]

    @property
    def dtype(self) -> torch.dtype:
        """That of labels and of measured values: float64, or complex128."""
        return torch.complex128 if self.is_complex else torch.float64

    def read(self, source: ExpressionLike, role: str, *, condition: bool = False) -> Expression:
        """`Expression.read`, with what has no meaning on this domain refused."""
        expression = Expression.read(source, self.dimension, role, condition=condition)
        try:
            return Expression(expression.text, self._adapted(expression.node))
        except InputError as error:
            raise type(error)(f"{role}: {error}") from None

    def _adapted(self, node: Node) -> Node:
        """The tree in the form in which it is evaluated here."""
        kinds = set(map(type, walk(node)))
        if Weight in kinds:
            self.check_weight("weight, all, any, threshold, junta and pvr")
        if Root in kinds and not self.is_complex:
            raise InputError(f"'i' and 'omega' are complex, and {self} is real. They belong on roots of unity.")
        return node

    def restored(self, points: Tensor) -> Tensor:
        """The points with the digits put back that a narrower dtype has cut from the letters."""
        return points

    def check_weight(self, what: str = "Hamming weights and balls") -> None:
        """Refuse a domain on which Hamming weights and balls have no meaning."""
        if 1 not in (self.letters or ()):
            raise InputError(
                f"{what} count the coordinates that differ from 1, so they need a finite alphabet "
                f"with the letter 1, which {self} does not have."
            )

    def weight(self, points: Tensor) -> Tensor:
        """The Hamming weights (n,) of points (n, d): how many coordinates differ from 1."""
        self.check_weight()
        return torch.count_nonzero(points != 1, dim=-1)

    def biased_sampler(self, region: "Region", bias: float, share: float) -> "Sampler":
        """Draws within a region, from a law that gives this share of all points independent bits of mean `bias`."""
        raise InputError(f"bias is the mean of a bit, so it needs the Boolean cube, not {self}.")

    def mass_of(self, cover: Cover) -> float:
        """The probability of a cover."""
        return cover.size / self.size

    @property
    def max_degree(self) -> int | None:
        """The largest degree of a basis function, or None where there is no largest."""
        return None if self.letters is None else self.dimension * (len(self.letters) - 1)

    def name(self, monomial: Monomial) -> str:
        """The name under which the monomial's coefficient is reported."""
        return monomial_name(monomial)

    def read_monomial(self, text: str | int) -> Monomial:
        """The monomial that has this name."""
        return read_monomial(text, self.dimension)

    def reduce_terms(self, terms: dict[Monomial, Coefficient]) -> dict[Monomial, Coefficient]:
        """The same function without the powers that equal a sum of lower ones."""
        return terms

    def coefficients(self, terms: Mapping[Monomial, Coefficient]) -> Mapping[Monomial, Coefficient]:
        """The coefficients that are reported for a sum of plain monomials."""
        return terms

    def masses(self, terms: Mapping[Monomial, Coefficient]) -> dict[Monomial, Scalar]:
        """The squared sizes of the coefficients in the orthonormal basis, for a sum of plain monomials."""
        return {monomial: squared(value) for monomial, value in terms.items()}

    def coefficient_table(self, values: Tensor) -> Tensor:
        """As `transform`, but the coefficients that are reported."""
        return self.transform(values)

    def check_measurable(self, monomial: Monomial) -> None:  # noqa: B027
        """Raise LimitError if rounding would swamp the coefficient, were it worked out from a function's values."""

    def probes(self, monomial: Monomial, generator: torch.Generator) -> Probes | None:
        """Where to call a function for a reported coefficient; None if that is a mean with `basis_function`."""
        return None

    @abstractmethod
    def tokens(self, points: Tensor) -> Tensor:
        """For each coordinate of points (n, d), the place in `letters` of the nearest letter: int64 (n, d)."""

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
        """The simplest monomial that equals this one at every point."""

    @abstractmethod
    def basis_function(self, monomial: Monomial, points: Tensor) -> Tensor:
        """The values (n,) of the orthonormal basis function whose leading term is the monomial."""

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
        """How many basis functions each degree has, up to the last degree that is measured."""

    @abstractmethod
    def degree_projections(self, points: Tensor, values: Tensor, degrees: Sequence[int]) -> Tensor:
        """Unbiased estimates (n, len(degrees)) of a function's part of each degree, at each of n uniform draws.

        Each is made from the function's `values` (n,) at the other draws. A degree that is out of reach is NaN.
        """

    @abstractmethod
    def sample_by_weight(self, count: int, generator: torch.Generator) -> Tensor:
        """For each Hamming weight from 0 to d, independent uniform draws of that weight: shape (d + 1, count, d)."""

    @abstractmethod
    def evaluate(self, terms: Mapping[Monomial, Coefficient], points: Tensor) -> Tensor:
        """The values (n,) of a sum of plain monomials at points (n, d)."""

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
