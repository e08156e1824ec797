"""The largest terms and the influences, which `gotu inspect` adds to a summary."""

from dataclasses import replace

from gotu_pl.errors import LimitError
from gotu_pl.measure.evaluation import Evaluation
from gotu_pl.measure.explain.largest import TermFinder
from gotu_pl.measure.explain.queries import Queries
from gotu_pl.measure.summary.summary import Summary
from gotu_pl.theory.algebra.monomials import Monomial


def add_terms(summary: Summary, evaluation: Evaluation, count: int, search_queries: int | None) -> list[Monomial]:
    """Add `largest`, `unexplained_mass` and `influences`, and return the monomials of the largest terms."""
    domain = evaluation.points.task.domain
    finder = TermFinder(replace(evaluation, function=Queries(evaluation.function, domain, progress=None)))
    try:
        summary.estimate("influences", finder.influences(None))
    except LimitError as error:
        summary.set("influences", None, str(error))
    try:
        largest = finder.largest(count, search_queries)
    except LimitError as error:
        for name in ("largest", "unexplained_mass"):
            summary.set(name, None, str(error))
        return []
    summary.estimate("largest", {domain.name(term): value for term, value in largest.items()}, largest.note)
    summary.estimate("unexplained_mass", largest.unexplained)
    return list(largest)
