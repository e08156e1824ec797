"""The interface between what theory predicts and what measures a model against it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.domain import Domain, as_points
from gotu_pl.theory.expressions.evaluation import copy_for_user
from gotu_pl.theory.interpolator import PredictedFunction
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.task import Task

_Result = TypeVar("_Result")

_POINTS_AT_ONCE = 2048
_ROUNDING = 1e-9


class Predictor(NamedTuple):
    """A rule that turns a task into a function on its domain. The function need not fit the seen set.

    Attributes:
        name: What the rule is called, such as "min-degree interpolator".
        rule: From a task to a function from points (n, d) to values (n,). It raises LimitError for a task that is out
            of its reach.
    """

    name: str
    rule: Callable[[Task], Callable[[Tensor], Any]]

    def predict(self, task: Task) -> PredictedFunction:
        """The function, with whatever is known of it in closed form."""
        task.check_numbers()
        function = self.rule(task)
        if not callable(function):
            raise InputError(f"{self.name} must return a function of points, not a {type(function).__name__}.")
        return function if isinstance(function, PredictedFunction) else ByValues(task.domain, function)


class ByValues(PredictedFunction):
    """A prediction that is given as a function of points. On a small domain, its transform lists its terms."""

    def __init__(self, domain: Domain, function: Callable[[Tensor], Any], remark: str | None = None) -> None:
        self._domain, self._function, self.remark = domain, function, remark

    @override
    def __call__(self, points: Tensor) -> Tensor:
        return torch.cat([self._at(some) for some in as_points(points, self._domain.dimension).split(_POINTS_AT_ONCE)])

    def _at(self, points: Tensor) -> Tensor:
        if not len(points):
            return torch.zeros(0, dtype=self._domain.dtype)
        values = torch.as_tensor(self._function(copy_for_user(points)), dtype=self._domain.dtype, device="cpu").detach()
        if values.shape not in ((len(points),), (len(points), 1)):
            raise InputError(f"The prediction at {len(points)} points has the shape {tuple(values.shape)}.")
        return values.flatten()

    @cached_property
    @override
    def polynomial(self) -> Polynomial:
        domain = self._domain
        if isinstance(self._function, Polynomial):
            return self._function
        if domain.size > limits.MAX_TERMS:
            raise LimitError(f"The terms of this prediction are listed on up to {limits.MAX_TERMS:,} points.")
        table = domain.coefficient_table(self(domain.points()))
        if not table.isfinite().all():
            raise LimitError("The prediction is not known on the whole domain.")
        kept = (table.abs() > _ROUNDING * table.abs().max()).nonzero()[:, 0]
        return Polynomial(dict(zip(map(domain.monomial_at, kept.tolist()), table[kept].tolist(), strict=True)), domain)


def first_in_reach(*ways: Callable[[], _Result]) -> _Result:
    """The result of the first way that is within its limits. Where none is, the error names the limit of each."""
    reasons = []
    for way in ways:
        try:
            return way()
        except LimitError as error:
            reasons.append(str(error))
    raise LimitError(" ".join(dict.fromkeys(reasons)))
