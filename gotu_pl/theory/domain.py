"""What the rest of the package may ask of an input space."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.basis import Basis
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.monomials import Monomial, monomial_name, read_monomial
from gotu_pl.theory.algebra.notation import LATEX, PLAIN, Notation
from gotu_pl.theory.algebra.scalars import Coefficient, Scalar, squared
from gotu_pl.theory.algebra.terms import by_degree, counts_by_degree, grid, products, substitute, weighted_sum
from gotu_pl.theory.expressions.evaluation import power
from gotu_pl.theory.expressions.expression import Expression, ExpressionLike
from gotu_pl.theory.expressions.nodes import Node, Root, Weight, walk

# The basis functions that a sample is projected on, over all degrees.
_MOST_PROJECTED = 2**13
_LAST_MEASURED_HERMITE_DEGREE = 6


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


@dataclass(eq=False)
class ListedCover(Cover):
    """Some distinct points (n, d), as they are held."""

    rows: Tensor
    unmet: list[Node] = field(default_factory=list)

    @property
    @override
    def size(self) -> int:
        return len(self.rows)

    @override
    def points(self) -> Tensor:
        return self.rows

    @override
    def sample(self, count: int, generator: torch.Generator | None) -> Tensor:
        return self.rows[torch.randint(len(self.rows), (count,), generator=generator)]


class Probes(NamedTuple):
    """Each row of Σ_j weights[:, j] · f(points[:, j]) is an unbiased estimate of one coefficient of f.

    A single row is the coefficient itself.
    """

    points: Tensor  # (rows, m, d)
    weights: Tensor  # (rows, m)


@dataclass(frozen=True)
class Domain(ABC):
    """Independent coordinates with one law. The orthonormal basis is the products of that law's polynomials.

    A new domain writes `letters`, `_basis` and `cover`. The rest is derived, and overridden only for speed or reach.
    A subclass may also have no `_basis`, and write what is derived from it.

    Args:
        dimension: The number of coordinates, at most 1000.
    """

    dimension: int
    kind: ClassVar[str]
    is_complex: ClassVar[bool] = False
    # Whether the `basis_function`s of different monomials are orthonormal.
    has_orthonormal_terms: ClassVar[bool] = True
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

        @property
        def _basis(self) -> Basis:
            """The orthogonal polynomials of one coordinate."""

    @abstractmethod
    def cover(self, condition: Node) -> Cover:
        """The smallest cover that the domain can find of the points that meet the condition."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Domain._kinds[cls.kind] = cls

    def __post_init__(self) -> None:
        check_arguments(Domain, vars(self))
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
        """The domain that is written as `boolean`, `gaussian`, `alphabet:-1,0,1`, `roots:3` or `categorical:7`."""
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

    def counts_by_weight(self) -> list[int]:
        """How many points each Hamming weight from 0 to d has."""
        self.check_weight()
        others = len(self._letters) - 1
        return [math.comb(self.dimension, weight) * others**weight for weight in range(self.dimension + 1)]

    def occurring_weights(self) -> Tensor:
        """The Hamming weights that some point has, in increasing order."""
        return torch.tensor([weight for weight, count in enumerate(self.counts_by_weight()) if count])

    def all_weights(self) -> Tensor:
        """The weights from 0 to d. Refuses a domain that lacks one, where it could not be drawn."""
        if len(weights := self.occurring_weights()) <= self.dimension:
            raise InputError(f"No point of {self} has the largest weights, since a site has only one letter.")
        return weights

    def mass_of(self, cover: Cover) -> float:
        """The probability of a cover."""
        return cover.size / self.size

    @property
    def max_degree(self) -> int | None:
        """The largest degree of a basis function, or None where there is no largest."""
        return None if self.letters is None else self.dimension * (len(self.letters) - 1)

    @property
    def letter_counts(self) -> tuple[int, ...]:
        """How many letters each coordinate of a finite domain has."""
        return (len(self._letters),) * self.dimension

    @property
    def can_permute(self) -> bool:
        """Whether the coordinates have the same letters, so that moving them leads to a point of the domain."""
        return True

    def degree(self, monomial: Monomial | str) -> int:
        """The degree of a term, such as `x0^2*x1`. On `Categorical` it is the number of sites in the term."""
        return len(reduced_monomial(monomial, self))

    def variables(self, monomial: Monomial) -> frozenset[int]:
        """The coordinates that a monomial depends on."""
        return frozenset(monomial)

    @property
    def notation(self) -> Notation:
        """How polynomials are written as text."""
        return PLAIN

    @property
    def latex_notation(self) -> Notation:
        """How they are written in LaTeX."""
        return LATEX

    def check_term(self, monomial: Monomial) -> None:
        """Refuse a reduced monomial that has no coefficient."""
        if list(self.reduce_terms({monomial: 1})) != [monomial]:
            raise InputError(f"{self.name(monomial)} has no coefficient on {self}: it equals a sum of lower powers.")

    def name(self, monomial: Monomial) -> str:
        """The name under which the monomial's coefficient is reported."""
        return monomial_name(monomial)

    def read_monomial(self, text: str | int) -> Monomial:
        """The monomial that has this name."""
        return read_monomial(text, self.dimension)

    def reduce(self, monomial: Monomial) -> Monomial:
        """The simplest monomial that equals this one at every point."""
        if self._basis.period and len(set(monomial)) < len(monomial):
            monomial = tuple(x for x, times in Counter(monomial).items() for _ in range(times % self._basis.period))
        return tuple(sorted(monomial))

    def reduce_terms(self, terms: dict[Monomial, Coefficient]) -> dict[Monomial, Coefficient]:
        """The same function without the powers that equal a sum of lower ones."""
        return terms

    def coefficients(self, terms: Mapping[Monomial, Coefficient]) -> Mapping[Monomial, Coefficient]:
        """The coefficients that are reported for a sum of plain monomials."""
        return terms

    def masses(self, terms: Mapping[Monomial, Coefficient]) -> dict[Monomial, Scalar]:
        """The squared sizes of the coefficients in the orthonormal basis, for a sum of plain monomials."""
        if self._plain_is_orthonormal:
            return {monomial: squared(value) for monomial, value in terms.items()}
        orthogonal = substitute(terms, self._basis.of_power)
        return {monomial: squared(value) * self._basis.mass(monomial) for monomial, value in orthogonal.items()}

    @property
    def _plain_is_orthonormal(self) -> bool:
        return not hasattr(self, "_basis") or bool(self._basis.period)

    def check_measurable(self, monomial: Monomial) -> None:  # noqa: B027
        """Raise LimitError if rounding would swamp the coefficient, were it worked out from a function's values."""

    def probes(self, monomial: Monomial, generator: torch.Generator) -> Probes | None:
        """Where to call a function for a reported coefficient; None if that is a mean with `basis_function`."""
        return None

    def evaluate(self, terms: Mapping[Monomial, Coefficient], points: Tensor) -> Tensor:
        """The values (n,) of a sum of plain monomials at points (n, d)."""
        return weighted_sum(terms, self._checked(points), power)

    def basis_function(self, monomial: Monomial, points: Tensor) -> Tensor:
        """The values (n,) of the orthonormal basis function whose leading term is the monomial."""
        return next(products([monomial], self._checked(points), self._basis.values))[0]

    def _checked(self, points: Tensor) -> Tensor:
        points = as_points(points, self.dimension)
        if points.is_complex() and not self.is_complex:
            raise InputError(f"The points of {self} are real, not {points.dtype}.")
        return self.restored(points).to(self.dtype)

    def monomials_by_degree(self) -> list[int]:
        """How many basis functions each degree has, up to the last degree that is measured."""
        top = self.max_degree or _LAST_MEASURED_HERMITE_DEGREE
        return list(counts_by_degree(self.dimension, self._basis.count, top))

    def degree_projections(self, points: Tensor, values: Tensor, degrees: Sequence[int]) -> Tensor:
        """Unbiased estimates (n, len(degrees)) of a function's part of each degree, at each of n uniform draws.

        Each is made from the function's `values` (n,) at the other draws. A degree that is out of reach is NaN.
        """
        projections = torch.full((len(points), len(degrees)), math.nan, dtype=self.dtype)
        reach = sum(total <= _MOST_PROJECTED for total in accumulate(self.monomials_by_degree()))
        for degree, monomials in enumerate(islice(by_degree(self.dimension, self._basis.count), reach)):
            if degree in degrees:
                total = torch.zeros_like(values)
                for block in products(monomials, points, self._basis.values):
                    total += (block.conj() @ values) @ block - (block * block.conj()).sum(0) * values
                projections[:, degrees.index(degree)] = total / (len(points) - 1)
        return projections

    @property
    def size(self) -> float:
        """The number of points."""
        return math.inf if self.letters is None else float(len(self.letters) ** self.dimension)

    @cached_property
    def _letters(self) -> Tensor:
        """Whatever lists points or basis functions goes through this, and so is refused on an infinite domain."""
        if self.letters is None:
            raise LimitError(f"{self} has infinitely many points and basis functions, so they cannot be listed.")
        return torch.tensor(self.letters, dtype=self.dtype)

    def tokens(self, points: Tensor) -> Tensor:
        """For each coordinate of points (n, d), the place in `letters` of the nearest letter: int64 (n, d)."""
        if self.letters is None:
            raise InputError(f"Tokens are the letters of a finite alphabet, and {self} has none.")
        return self._basis.nearest(points)

    def encode(self, points: Tensor) -> Tensor:
        """What a network reads of points (n, d): shape (n, `encoded_size`). Coordinates that are numbers stay so."""
        return points

    @property
    def encoded_size(self) -> int:
        """The number of columns that `encode` gives."""
        return self.dimension

    def keys(self, points: Tensor) -> Matrix:
        """For each of the points (n, d) of a finite domain, a key that NumPy can sort. Equal keys are equal points."""
        return byte_keys(self.tokens(points))

    def cover_of_rows(self, rows: Tensor) -> Cover:
        """The cover that is exactly these distinct points (n, d)."""
        return ListedCover(rows)

    def points(self) -> Tensor:
        """Every point (size, d). In row k, x_i is the letter whose place is digit i of k, in base q."""
        limits.check_enumerable(len(self._letters) ** self.dimension, self.dimension, str(self))
        return grid(self._letters, self.dimension)

    def transform(self, values: Tensor) -> Tensor:
        """The coefficients (..., size) in the orthonormal basis, from the values (..., size) at `points()`."""
        return self._along_each(self._basis.to_orthonormal, values, self.dimension)

    def coefficient_table(self, values: Tensor) -> Tensor:
        """As `transform`, but the coefficients that are reported."""
        if self._plain_is_orthonormal:
            return self.transform(values)
        return self._along_each(self._basis.to_plain, values, self.dimension)

    def _along_each(self, step: Callable[[Tensor], Tensor], values: Tensor, count: int) -> Tensor:
        base = len(self._letters)
        if values.shape[-1:] != (base**count,):
            raise InputError(f"{self} needs one value for each point on the last axis, not {tuple(values.shape)}.")
        values = values.to(torch.promote_types(values.dtype, self.dtype))
        for index in range(count):
            values = step(values.reshape(-1, base, base**index)).reshape(values.shape)
        return values

    def degrees(self) -> Tensor:
        """The degree of each entry of `transform`: int64 (size,)."""
        limits.check_enumerable(len(self._letters) ** self.dimension, self.dimension, str(self))
        return self._degrees(self.dimension)

    def _degrees(self, count: int) -> Tensor:
        degrees = torch.zeros(1, dtype=torch.long)
        for _ in range(count):
            degrees = (torch.arange(len(self._letters))[:, None] + degrees).flatten()
        return degrees

    def position(self, monomial: Monomial) -> int:
        """The entry of `transform` that belongs to the monomial."""
        base = len(self._letters)
        return sum(base**index for index in basis_monomial(monomial, self))

    def monomial_at(self, position: int) -> Monomial:
        """The monomial that an entry of `transform` belongs to."""
        base = len(self._letters)
        monomial: list[int] = []
        for index in range(self.dimension):
            position, exponent = divmod(position, base)
            monomial += [index] * exponent
            if not position:
                break
        return tuple(monomial)

    def sample_by_weight(self, count: int, generator: torch.Generator) -> Tensor:
        """For each Hamming weight from 0 to d, independent uniform draws of that weight: shape (d + 1, count, d)."""
        weights = self.all_weights()
        return self.with_weights(weights.repeat_interleave(count), generator).view(len(weights), count, -1)

    def with_weights(self, weights: Tensor, generator: torch.Generator) -> Tensor:
        """For each of the Hamming weights (n,), a uniform draw of that weight: shape (n, d)."""
        self.check_weight()
        others, left = self._letters[self._letters != 1], weights.to(torch.get_default_dtype())
        columns = others.new_empty(self.dimension, len(left))
        for index in range(self.dimension):  # each moves with the chance that the weight still to be placed gives it
            moved = torch.rand(left.shape, generator=generator) < left / (self.dimension - index)
            letters = others[torch.randint(len(others), left.shape, generator=generator)] if len(others) > 1 else others
            columns[index], left = torch.where(moved, letters, 1), left - moved.float()
        return columns.T.contiguous()

    # Regions, samplers, tasks and polynomials are built on a domain, so only the overrides of these can name them.

    def biased_sampler(self, region: Any, bias: float, share: float) -> Any:
        """A region's `Sampler` for a law that gives this share of all points independent bits of mean `bias`."""
        raise InputError(f"bias is the mean of a bit, so it needs the Boolean cube, not {self}.")

    def expand(self, expression: Expression) -> Any:
        """The `Polynomial` that equals the expression at every point."""
        raise LimitError(f"Expansions are not worked out on {self}.")

    def interpolate(self, task: Any) -> Any:
        """A task's `Interpolator` by a tuned path. None leaves `min_degree_interpolator` with the plain definition."""
        return None

    def ideal(self, region: Any) -> list[Any]:
        """The domain's way to `vanishing_ideal`."""
        raise LimitError(f"Ideals are not worked out on {self}.")


def as_points(points: Tensor, dimension: int) -> Tensor:
    """The points as a tensor. Refuses any shape but (n, d)."""
    points = torch.as_tensor(points)
    if points.ndim != 2 or points.shape[1] != dimension:
        raise InputError(f"points must have the shape (n, {dimension}), not {tuple(points.shape)}.")
    return points


def byte_keys(tokens: Tensor) -> Matrix:
    """Each row of tokens (n, d) as one string of bytes. Tokens that are bytes already are not copied."""
    return tokens.detach().cpu().to(torch.uint8).contiguous().numpy().view(f"S{tokens.shape[1]}").reshape(-1)


def basis_monomial(monomial: Monomial | str, domain: Domain) -> Monomial:
    """The domain's own form of a monomial that is given as text, or as indices in any order."""
    reduced = reduced_monomial(monomial, domain)
    domain.check_term(reduced)
    return reduced


def reduced_monomial(monomial: Monomial | str, domain: Domain) -> Monomial:
    """The same, where the result may still be a power that equals a sum of lower ones."""
    if isinstance(monomial, str):
        monomial = domain.read_monomial(monomial)
    elif not isinstance(monomial, tuple | list) or not set(map(type, monomial)) <= {int}:
        raise InputError(f"{monomial!r} is not a monomial. Give a tuple of indices such as (0, 1), or text: 'x0*x1'.")
    elif monomial and not 0 <= min(monomial) <= max(monomial) < domain.encoded_size:
        raise InputError(f"The indices of {monomial} must lie between 0 and {domain.encoded_size - 1} on {domain}.")
    return domain.reduce(monomial)
