"""What the min-degree interpolator says on an evaluation set: the yardstick for every measurement on it."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory import Polynomial, Task, expand
from gotu_pl.theory.algebra.monomials import Monomial, monomial_order
from gotu_pl.theory.algebra.scalars import Coefficient, Scalar, as_float, magnitude
from gotu_pl.theory.evaluation_points import ALL_SEEN
from gotu_pl.theory.interpolator import PredictedFunction
from gotu_pl.theory.limits import within_reach
from gotu_pl.theory.polynomial import as_json
from gotu_pl.theory.predictors.min_degree import MIN_DEGREE

OF_CLASSES = "Terms and the interpolator need a model with one output, and this task has an output for each class."

_MOST_TERMS = 32


class Predicted:
    """A task's min-degree interpolator g, or the reason why it is out of reach.

    Args:
        task: The task.
        points: Where g is wanted.
    """

    def __init__(self, task: Task, points: Tensor) -> None:
        self._task, self._points = task, points
        self.function: PredictedFunction | None = None
        self.why_not = OF_CLASSES if task.classes else ""
        try:
            self.function = None if task.classes else MIN_DEGREE.predict(task)
        except LimitError as error:
            self.why_not = f"The interpolator is out of reach. {error}"

    @cached_property
    def _target(self) -> Polynomial:
        if self._task.classes:
            raise LimitError(OF_CLASSES)
        return expand(self._task)

    @cached_property
    def values(self) -> Tensor:
        """g at the points."""
        assert self.function is not None
        return self.function(self._points)

    @cached_property
    def terms(self) -> list[Monomial]:
        """The monomials of the target and of g.

        Of more than 32 in the target, the largest are taken. Of more than 32 that g changes, one for each degree is.
        Of a table, g stands in for the target. Where neither can be expanded, they are 1 and the first variables.
        """
        if self._task.classes:
            return []
        g = self.function
        target = within_reach(lambda: g.polynomial if g and not self._task.has_target else self._target)
        if target is None or within_reach(lambda: target.coefficients) is None:
            domain = self._task.domain  # unordered letters have no first ones
            return [(), *((index,) for index in range(min(domain.dimension, 7) if domain.has_orthonormal_terms else 0))]
        chosen = _by_size(target)[:_MOST_TERMS]
        if g is not None:
            changed = within_reach(lambda: _by_size(g.polynomial - target))
            if changed is None:  # too many to list, as on a Hamming ball, where g lies within the target's terms
                starts = (term[:degree] for term in chosen[:1] for degree in range(min(len(term), _MOST_TERMS)))
                changed = [term for term in starts if within_reach(partial(g.coefficient, term))]
            elif len(changed) > _MOST_TERMS:
                changed = list({len(term): term for term in reversed(changed)}.values())
            chosen += changed
        return sorted(set(chosen) or {()}, key=monomial_order)

    @cached_property
    def top_term(self) -> Monomial | None:
        """The largest of the target's terms of the highest degree; None if they are out of reach, or it is 0."""
        return within_reach(lambda: max(_by_size(self._target), key=len, default=None))

    def describe(self, terms: Sequence[Monomial]) -> tuple[dict[str, Any], dict[str, str]]:
        """The summary's `interpolator` and `theory`, with g's coefficients of these terms; and the notes on nulls."""
        g = self.function
        if g is None:
            return {"interpolator": None, "theory": None}, {"interpolator": self.why_not, "theory": self.why_not}
        notes: dict[str, str] = {}

        def named(coefficients: Iterable[tuple[Monomial, Coefficient]]) -> dict[str, Any]:
            domain, by_name = self._task.domain, {}
            for term, value in coefficients:
                _number(magnitude(value))  # refuses one that is too large for a float
                by_name[domain.name(term)] = as_json(value, domain)
            return by_name

        if within_reach(lambda: g.unseen_loss is None):
            notes["theory.unseen_loss"] = ALL_SEEN
        theory: dict[str, Callable[[], Any]] = {
            "coefficients": lambda: named((term, g.coefficient(term)) for term in terms),
            "mass_by_degree": lambda: [_number(mass) for mass in g.mass_by_degree],
            "unseen_loss": lambda: None if g.unseen_loss is None else _number(g.unseen_loss),
            "full_loss": lambda: _number(g.full_loss),
            "target_coefficients": lambda: named((term, self._target.coefficient(term)) for term in terms),
            "target_mass_by_degree": lambda: [_number(mass) for mass in self._target.mass_by_degree],
        }
        listed = within_reach(lambda: named(g.polynomial.coefficients.items()), notes, "interpolator")
        return {
            "interpolator": listed,
            "theory": {name: within_reach(compute, notes, f"theory.{name}") for name, compute in theory.items()},
        }, notes


def _by_size(polynomial: Polynomial) -> list[Monomial]:
    return sorted(polynomial.coefficients, key=lambda term: -magnitude(polynomial.coefficients[term]))


def _number(value: Scalar) -> float:
    if not math.isfinite(number := as_float(value)):
        raise LimitError("This is too large for a float.")
    return number
