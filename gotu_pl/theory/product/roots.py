"""Roots of unity."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from typing_extensions import override

from gotu_pl.errors import InputError, require_at_least
from gotu_pl.theory.algebra.basis import Characters
from gotu_pl.theory.algebra.elimination import Matrix
from gotu_pl.theory.algebra.scalars import root_of_unity
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, Root, Weight, rewritten
from gotu_pl.theory.product.finite import FiniteDomain

_MOST_EXACT_ROWS = 1024
_NEED_AN_ORDER = ("<", "<=", ">", ">=", "min", "max", "sign", "%")


@dataclass(frozen=True)
class RootsOfUnity(FiniteDomain):
    """U_n^d with the uniform measure, where U_n = {1, ω, ..., ω^(n−1)} and ω = exp(2πi / n).

    The monomials with exponents below n are its characters. They are orthonormal, and the FFT gives their coefficients.

    Args:
        dimension: The number of coordinates. The domain may have up to 2^1000 points.
        order: n, from 2 to 256.
    """

    order: int
    kind = "roots"
    is_complex = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(2, order=0 if self.order is None else self.order)
        object.__setattr__(self, "order", int(self.order))
        self._check_size(self.order)

    def __str__(self) -> str:
        return f"U_{self.order}^{self.dimension}"

    @classmethod
    @override
    def _arguments(cls, details: str) -> dict[str, Any]:
        if not details.isdecimal():
            raise InputError(f"Roots of unity need their order as a whole number, as in roots:3, not '{details}'.")
        return {"order": int(details)}

    @cached_property
    @override
    def letters(self) -> tuple[complex, ...]:
        return tuple(root_of_unity(power, self.order) for power in range(self.order))

    @cached_property
    @override
    def _basis(self) -> Characters:
        return Characters(self.order)

    @override
    def _adapted(self, node: Node) -> Node:
        def checked(part: Node) -> Node:
            if isinstance(part, Apply) and part.operation in _NEED_AN_ORDER and not all(map(_is_real, part.operands)):
                raise InputError(
                    f"'{part.operation}' needs real values, and those on {self} are complex. Use == and !=, or apply "
                    "it to abs(...) or to weight."
                )
            return Root(self.order) if isinstance(part, Root) and part.order is None else part

        return super()._adapted(rewritten(node, checked))

    @override
    def _exact_points(self, tokens: Matrix) -> Matrix | None:
        if len(tokens) * len(self._basis.units) > _MOST_EXACT_ROWS:
            return None
        # The equations are rational exactly when each automorphism ω → ω^a of Q(ω) maps the set to itself.
        rows = set(map(tuple, tokens.tolist()))
        images = (set(map(tuple, (tokens * unit % self.order).tolist())) for unit in self._basis.units)
        return tokens if all(image == rows for image in images) else None


def _is_real(node: Node) -> bool:
    if isinstance(node, Apply):
        return node.operation == "abs" or all(map(_is_real, node.operands))
    return isinstance(node, Number | Weight)
