"""The largest terms and the influences, as the fields that `gotu inspect` adds to a summary."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from gotu_pl.measure.explain.queries import Queries
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.summary_fields import SummaryFields
from gotu_pl.theory.algebra.monomials import Monomial, monomial_order
from gotu_pl.theory.limits import within_reach


def summary_with_terms(
    measurement: Measurement, tracked: Iterable[Monomial], count: int, search_queries: int | None
) -> dict[str, Any]:
    """The summary, with `largest`, `unexplained_mass` and `influences` unless the count is 0."""
    if not count:
        return measurement.summary(sorted(tracked, key=monomial_order))
    domain, found = measurement.points.task.domain, SummaryFields("")
    found.fields, found.notes = dict.fromkeys(["largest", "unexplained_mass", "influences"]), {}
    watched = replace(measurement, function=Queries(measurement.function, domain, progress=None))
    largest = within_reach(lambda: watched.largest(count, max_queries=search_queries), found.notes, "largest")
    if largest is None:
        found.notes["unexplained_mass"] = found.notes["largest"]
    else:
        found.add("largest", {domain.name(term): value for term, value in largest.items()}, largest.note)
        found.add("unexplained_mass", largest.unexplained)
    if influences := within_reach(watched.influences, found.notes, "influences"):
        found.add("influences", influences)
    summary = measurement.summary(sorted({*tracked, *(largest or ())}, key=monomial_order))
    errors, notes = summary.pop("standard_errors") | found.errors, summary.pop("notes") | found.notes
    return summary | found.fields | {"standard_errors": errors, "notes": notes}
