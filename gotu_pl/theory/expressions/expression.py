"""A target or a condition, from any of the forms in which one can be given."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real

from torch import Tensor

from gotu_pl.errors import InputError, clipped
from gotu_pl.importing import import_object, import_path, is_import_path
from gotu_pl.theory.expressions.evaluation import evaluate
from gotu_pl.theory.expressions.nodes import Node, Opaque
from gotu_pl.theory.expressions.parser import parse

ExpressionLike = str | float | Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Expression:
    """A function of points (n, d), with the text that it is shown as."""

    text: str
    node: Node

    @classmethod
    def read(
        cls, source: ExpressionLike, dimension: int, role: str, *, condition: bool = False, any_length: bool = False
    ) -> "Expression":
        """Read text, a number, a Python function or its import path. Errors begin with the `role`, such as "seen"."""
        if isinstance(source, Expression) and source.fits(dimension, condition=condition):
            return cls(source.text, source.node)
        try:
            if isinstance(source, Real) and not isinstance(source, bool) and math.isfinite(source):
                source = str(source)
            if isinstance(source, str) and not is_import_path(source.strip()):
                return cls(source.strip(), parse(source, dimension, condition=condition, any_length=any_length))
            function = import_object(source.strip()) if isinstance(source, str) else source
            if not callable(function):
                raise InputError(f"{source!r} is neither an expression nor a function.")
        except InputError as error:
            raise type(error)(f"{role}: {error}") from None
        name = source.strip() if isinstance(source, str) else import_path(function) or "a Python function"
        return cls(name, Opaque(function, f"{role}: {name}", dimension, condition))

    def fits(self, dimension: int, *, condition: bool) -> bool:
        """Whether the tree can be taken as it is, on points of this dimension."""
        if isinstance(self.node, Opaque) and self.node.dimension != dimension:
            return False
        return self.node.is_condition == condition and max(self.node.variables, default=0) < dimension

    def __call__(self, points: Tensor) -> Tensor:
        """The values (n,) at points (n, d): bool for a condition, otherwise float64 or complex128."""
        return evaluate(self.node, points)


@contextmanager
def expanding(text: str) -> Iterator[str]:
    """Gives what to call the expansion of this text in a message, and reports a value that is not finite."""
    shown = clipped(text)
    try:
        yield f"The expansion of '{shown}'"
    except ArithmeticError:
        raise InputError(f"'{shown}' is not a finite number at every point, so it has no expansion.") from None
