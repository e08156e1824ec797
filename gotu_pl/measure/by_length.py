"""What one function does at each length of a family of tasks."""

from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from typing import Any

from torch import Tensor

from gotu_pl.measure.any_model import measure_on
from gotu_pl.measure.evaluation import NOT_FINITE
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.summary.measured import add_coefficients, add_scores, unmeasured
from gotu_pl.theory import Domain, Region, Task
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.expressions.expression import Expression

_FIELDS = ("loss", "accuracy", "coefficients", "mass_by_degree", "total_mass")


def measure_lengths(
    model: Callable[[Tensor], Any], sets: Iterable[EvaluationSet], trained: Collection[int]
) -> dict[str, dict[str, Any]]:
    """For each length, as a string: whether it was `trained` on, and the fields that `measure_model` gives there."""
    by_length = {}
    for points in sets:
        task, length = points.task, points.task.domain.dimension
        points.predicted.terms = _terms(task.domain, task.target, task.seen.condition)
        by_length[str(length)] = {"trained": length in trained, **_fields(measure_on(model, points))}
    return by_length


@lru_cache(maxsize=256)
def _terms(domain: Domain, target: Expression, seen: Expression) -> list[Monomial]:
    """Expanding a majority of 17 bits takes seconds, which the runs of a study need not each spend."""
    return EvaluationSet(Task(domain, target, Region(domain, seen)), 2).predicted.terms


def _fields(measurement: Measurement) -> dict[str, Any]:
    points, summary = measurement.points, unmeasured(NOT_FINITE)
    if measurement.is_usable:
        add_scores(summary, measurement)
        add_coefficients(summary, measurement, points.predicted.terms)
        summary.estimate("mass_by_degree", measurement.mass_by_degree)
        summary.estimate("total_mass", points.means(measurement.outputs.abs().square())["full"])
    notes = {name: note for name, note in summary.notes.items() if name in _FIELDS}
    return {name: summary.values.get(name) for name in _FIELDS} | {"standard_errors": summary.errors, "notes": notes}
