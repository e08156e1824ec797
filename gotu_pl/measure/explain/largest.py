"""A function's largest terms, the mass that they leave unexplained, and each coordinate's influence."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gotu_pl.errors import InputError, LimitError, clipped, require_at_least
from gotu_pl.measure.estimates import UNKNOWN, ComplexEstimate, Estimate, mean
from gotu_pl.measure.evaluation import NEEDS_EVERY_OUTPUT, NOT_FINITE, Evaluation
from gotu_pl.measure.evaluation_set import BATCH_SIZE
from gotu_pl.measure.predicted import OF_CLASSES
from gotu_pl.theory import BooleanCube, Domain
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.cube.sparse_transform import FEWEST_QUERIES, MOST_TERMS, TermSearch, characters, neighbours
from gotu_pl.theory.polynomial import basis_monomial
from gotu_pl.theory.randomness import stream

_SEARCH_QUERIES, _FLIP_QUERIES = 2**20, 2**16
_FEWEST_FLIPS = 16


@dataclass(frozen=True, eq=False, repr=False)
class Largest(Mapping[Monomial, Estimate | ComplexEstimate]):
    """Coefficients by monomial, the largest first. A key is `(0, 1)`, and `"x0*x1"` finds the same entry.

    Attributes:
        unexplained: The mean squared distance between the function and the sum of these terms.
        mass: The function's mean square.
        note: Why terms may be missing, if the search knows of a reason.
    """

    _domain: Domain
    _terms: dict[Monomial, Any]
    unexplained: Estimate
    mass: Estimate
    note: str | None = None

    def __getitem__(self, monomial: Monomial | str) -> Any:
        with suppress(InputError):
            return self._terms[basis_monomial(monomial, self._domain)]
        raise KeyError(monomial)

    def __iter__(self) -> Iterator[Monomial]:
        return iter(self._terms)

    def __len__(self) -> int:
        return len(self._terms)

    def __repr__(self) -> str:
        def text(estimate: Estimate | ComplexEstimate) -> str:
            return f"{estimate.value:.4g}" + (f" ± {estimate.error:.2g}" if estimate.error else "")

        lines = [f"{clipped(self._domain.name(term))}: {text(value)}" for term, value in self._terms.items()]
        rest = f"unexplained: {text(self.unexplained)} of the mass {text(self.mass)}"
        return "\n".join([*lines, rest, *filter(None, [self.note])])


class TermFinder:
    """What `Measurement.largest` and `Measurement.influences` do, and the search that they keep between calls."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, points, queries = evaluation, evaluation.points, evaluation.queries
        self._points, self._outputs, self._queries = points, evaluation.outputs, queries
        self._domain = domain = points.task.domain
        self._search = TermSearch(queries, domain.dimension, stream(points.seed, "evaluation", "terms"))
        self._influences: dict[int | None, list[Estimate]] = {}

    def largest(self, n: int, max_queries: int | None) -> Largest:
        """From the spectrum if there is one, and otherwise by a search."""
        require_at_least(1, n=0 if n is None else n, max_queries=max_queries)
        self._check_reach()
        is_whole = bool(self._outputs.isfinite().all())
        if (spectrum := self._evaluation.spectrum()) is not None:
            unknown = Largest(self._domain, {}, UNKNOWN, UNKNOWN, NEEDS_EVERY_OUTPUT)
            return self._from_spectrum(spectrum, n) if is_whole else unknown
        if not self._search.queries:
            self._require(FEWEST_QUERIES, max_queries)
        with self._queries.watched("Searching for terms"):
            missed = self._search.run(n, int(min(max_queries or _SEARCH_QUERIES, self._queries.left)))
        note = None
        if missed:
            note = (
                f"The search stopped after {self._search.queries:,} queries, with a term of up to about {missed:.2g} "
                "in sight. More queries may find it."
            )
        elif n > MOST_TERMS:
            note = f"A search looks for {MOST_TERMS:,} terms at most."
        elif len(self._search.values) < n:
            note = f"No other term stands out in {self._search.queries:,} queries."
        left_out = None if is_whole else "These terms describe only the points at which the output is finite."
        return self._valued(n, " ".join(filter(None, [note, left_out])) or None)

    def influences(self, max_queries: int | None) -> list[Estimate]:
        """The mean of the variance along each coordinate."""
        require_at_least(1, max_queries=max_queries)
        self._check_reach()
        if self._points.exact:
            counts = self._domain.letter_counts
            lines = (self._outputs.reshape(-1, q, math.prod(counts[:index])) for index, q in enumerate(counts))
            squares = ((line - line.mean(1, keepdim=True)).abs().square() for line in lines)
            return [mean(each[each.isfinite()], None) for each in squares]
        if max_queries not in self._influences:
            self._influences[max_queries] = self._by_flips(max_queries)
        return list(self._influences[max_queries])

    def _check_reach(self) -> None:
        if self._points.task.classes:
            raise LimitError(OF_CLASSES)
        if not self._evaluation.is_usable:
            raise LimitError(NOT_FINITE)
        if not (self._points.exact or isinstance(self._domain, BooleanCube)):
            raise LimitError(f"This needs the Boolean cube or an enumerated domain, and {self._domain} is sampled.")

    def _require(self, count: int, max_queries: int | None) -> None:
        self._queries.require(count)
        if max_queries is not None and max_queries < count:
            raise LimitError(f"This needs {count:,} queries, and may take only {max_queries:,}.")

    def _from_spectrum(self, spectrum: Tensor, n: int) -> Largest:
        domain, values, terms = self._domain, {}, {}
        for position in spectrum.abs().topk(min(n, len(spectrum))).indices.tolist():
            with suppress(LimitError):  # rounding swamps it
                domain.check_measurable(monomial := domain.monomial_at(position))
                values[monomial] = value = spectrum[position].item()
                real, imag = Estimate(value.real, 0.0), Estimate(value.imag, 0.0)
                terms[monomial] = ComplexEstimate(real, imag) if domain.is_complex else real
        rest = self._outputs - domain.evaluate(values, self._points.points)
        return Largest(domain, terms, mean(rest.abs().square(), None), mean(self._outputs.abs().square(), None))

    def _valued(self, n: int, note: str | None) -> Largest:
        """The search's n largest, measured without bias on the evaluation set, which the search never saw.

        With p the sum of all that it found and r = m − p, a coefficient is p̂(T) + E r χ_T. Its error shrinks with r.
        """
        kept, search, event_size = self._outputs.isfinite(), self._search, self._points.wrong_sign
        points, outputs = self._points.part(kept), self._outputs[kept]
        signs, is_listed = characters(points.points, search.monomials), torch.arange(len(search.values)) < n
        parts = torch.stack([search.values * is_listed, search.values * ~is_listed], 1)
        listed, unlisted = torch.cat([block.double() @ parts for block in signs.split(BATCH_SIZE)]).T
        residual = outputs - listed - unlisted
        terms, residual_on_listed = {}, 0.0
        for marks, value, column in zip(search.monomials[:n], search.values.tolist(), signs.T, strict=False):
            correction, error = points.domain_means(residual * column, event_size)["full"]
            terms[tuple(marks.nonzero()[:, 0].tolist())] = Estimate(value + correction, error)
            residual_on_listed += correction**2 - error**2  # the mass that r has on this monomial
        unexplained, error = points.domain_means(residual * (residual + 2 * unlisted), event_size**2)["full"]
        unexplained = max(0.0, unexplained + float(parts[:, 1].square().sum()) - max(0.0, residual_on_listed))
        ordered = dict(sorted(terms.items(), key=lambda item: -abs(item[1].value)))
        mass = points.domain_means(outputs.square(), event_size**2)["full"]
        return Largest(self._domain, ordered, Estimate(unexplained, error), mass, note)

    def _by_flips(self, max_queries: int | None) -> list[Estimate]:
        """The mean of ((m(x) − m(x with bit i flipped)) / 2)² over uniform points x, at d + 1 queries each."""
        queries, flips = self._queries, neighbours(dimension := self._domain.dimension)
        self._require(_FEWEST_FLIPS * len(flips), max_queries)
        count = int(min(max_queries or _FLIP_QUERIES, len(self._points) * len(flips), queries.left)) // len(flips)
        generator = stream(self._points.seed, "evaluation", "flips")
        draws = 1.0 - 2 * torch.randint(2, (max(count, _FEWEST_FLIPS), 1, dimension), generator=generator)
        with queries.watched("Flipping bits", len(draws) * len(flips)):
            outputs = torch.cat([queries((x * flips).flatten(0, 1)) for x in draws.split(BATCH_SIZE // len(flips))])
        outputs = outputs.view(len(draws), -1)
        kept = (column[column.isfinite()] for column in ((outputs[:, 1:] - outputs[:, :1]) / 2).square().T)
        return [mean(column, self._points.scale) for column in kept]
