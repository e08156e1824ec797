"""What the min-degree bias predicts on an evaluation set: the yardstick for every measurement on it."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory import Interpolator, Polynomial, Task, expand, min_degree_interpolator
from gotu_pl.theory.monomials import Monomial, monomial_order
from gotu_pl.theory.polynomial import as_json
from gotu_pl.theory.scalars import Coefficient, Scalar, as_float, magnitude

T = TypeVar("T")

ALL_SEEN = "Every point of the domain is seen."

_MOST_TERMS = 32


class Predicted:
    """A task's min-degree interpolator g, or the reason why it is out of reach.

    Args:
        task: The task.
        points: Where g is wanted.
    """

    def __init__(self, task: Task, points: Tensor) -> None:
        self._task, self._points = task, points
        self.interpolator: Interpolator | None = None
        self.why_not = ""
        try:
            self.interpolator = min_degree_interpolator(task)
        except LimitError as error:
            self.why_not = f"The interpolator is out of reach. {error}"

    @cached_property
    def values(self) -> Tensor:
        """g at the points."""
        assert self.interpolator is not None
        return self.interpolator(self._points)

    @cached_property
    def terms(self) -> list[Monomial]:
        """The monomials of the target and of g.

        Of more than 32 in the target, the largest are taken. Of more than 32 that g changes, one for each degree is.
        Of a table, g stands in for the target. Where neither can be expanded, they are 1 and the first variables.
        """
        g = self.interpolator
        target = g.polynomial if g and not self._task.has_target else _within_reach(lambda: expand(self._task))
        if target is None or _within_reach(lambda: target.coefficients) is None:
            return [(), *((index,) for index in range(min(self._task.domain.dimension, 7)))]
        chosen = _by_size(target)[:_MOST_TERMS]
        if g is not None:
            changed = _within_reach(lambda: _by_size(g.polynomial - target))
            if changed is None:  # too many to list, as on a Hamming ball, where g lies within the target's terms
                starts = (term[:degree] for term in chosen[:1] for degree in range(min(len(term), _MOST_TERMS)))
                changed = [term for term in starts if _within_reach(partial(g.coefficient, term))]
            elif len(changed) > _MOST_TERMS:
                changed = list({len(term): term for term in reversed(changed)}.values())
            chosen += changed
        return sorted(set(chosen) or {()}, key=monomial_order)

    def describe(self, terms: Sequence[Monomial]) -> tuple[dict[str, Any], dict[str, str]]:
        """The summary's `interpolator` and `theory`, with g's coefficients of these terms; and the notes on nulls."""
        g = self.interpolator
        if g is None:
            return {"interpolator": None, "theory": None}, {"interpolator": self.why_not, "theory": self.why_not}
        notes: dict[str, str] = {}

        def field(name: str, compute: Callable[[], Any]) -> Any:
            try:
                return compute()
            except LimitError as error:
                notes[name] = str(error)
                return None

        def named(coefficients: Iterable[tuple[Monomial, Coefficient]]) -> dict[str, Any]:
            domain, found = self._task.domain, {}
            for term, value in coefficients:
                _number(magnitude(value))
                found[domain.name(term)] = as_json(value, domain)
            return found

        if self._task.has_target and g.unseen_loss is None:
            notes["theory.unseen_loss"] = ALL_SEEN
        theory = {
            "coefficients": lambda: named((term, g.coefficient(term)) for term in terms),
            "mass_by_degree": lambda: [_number(mass) for mass in g.mass_by_degree],
            "unseen_loss": lambda: None if g.unseen_loss is None else _number(g.unseen_loss),
            "full_loss": lambda: _number(g.full_loss),
        }
        listed = field("interpolator", lambda: named(g.polynomial.coefficients.items()))
        return {
            "interpolator": listed,
            "theory": {name: field(f"theory.{name}", compute) for name, compute in theory.items()},
        }, notes


def _within_reach(compute: Callable[[], T]) -> T | None:
    try:
        return compute()
    except LimitError:
        return None


def _by_size(polynomial: Polynomial) -> list[Monomial]:
    return sorted(polynomial.coefficients, key=lambda term: -magnitude(polynomial.coefficients[term]))


def _number(value: Scalar) -> float:
    if not math.isfinite(number := as_float(value)):
        raise LimitError("This is too large for a float.")
    return number
