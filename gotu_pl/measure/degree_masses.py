"""A function's mass at each degree, where the domain is too large to transform."""

import math
from collections import defaultdict

import torch
from torch import Tensor

from gotu_pl.measure.estimates import Estimate, inner, mean
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.theory.randomness import stream

_MOST_DRAWS = 2**13
# A degree with N monomials has a standard error of about √(2N)/n times the unexplained mass, for n draws.
_LARGEST_RELATIVE_ERROR = 0.15


def estimated_masses(points: EvaluationSet, outputs: Tensor) -> list[Estimate]:
    """Unbiased estimates by degree; NaN for a degree that has too many monomials for the sample.

    One half of a uniform sample fits a polynomial p on the basis functions of the task's own monomials. On the other
    half, the mass of m = p + r at degree k is ‖p_k‖² + Re⟨r, 2 p_k + r_k⟩, where r_k comes from all pairs of points. So
    the error shrinks with r, and is small for a model that is near its target or its interpolator. The jackknife counts
    the variance of the pairs twice, so what is known of that is taken off once; it is also the least that there can be.
    """
    domain = points.task.domain
    first, second = _uniform_rows(points).chunk(2)
    x, count = points.points[second], len(second)
    fitting = points.points[first]
    parts: dict[int, Tensor] = defaultdict(lambda: torch.zeros_like(outputs[second]))
    known: dict[int, float] = defaultdict(float)
    for term in points.predicted.terms if domain.has_orthonormal_terms else [()]:
        coefficient = (domain.basis_function(term, fitting).conj() * outputs[first]).mean()
        parts[len(term)] += coefficient * domain.basis_function(term, x)
        known[len(term)] += float(coefficient.abs().square())
    rest = outputs[second] - sum(parts.values())
    sizes = domain.monomials_by_degree()
    degrees = [k for k, size in enumerate(sizes) if 0 < 2 * size <= (_LARGEST_RELATIVE_ERROR * count) ** 2]
    masses = [Estimate(math.nan, math.nan)] * len(sizes)
    if not degrees:
        return masses
    for k, projection in zip(degrees, domain.degree_projections(x, rest, degrees).T, strict=True):
        linear, pairs = 2 * inner(rest, parts[k]), inner(rest, projection)
        value = known[k] + float((linear + pairs).mean())
        of_pairs = sizes[k] * (1 if domain.is_complex else 2) * (inner(rest, rest).mean() / count) ** 2
        added = (((linear + 2 * pairs).var() - (linear + pairs).var()) / count).item()
        error = mean(linear + pairs, points.wrong_sign**2).error
        masses[k] = Estimate(value, float(torch.maximum(error * error + added - of_pairs, of_pairs).sqrt()))
    return masses


def _uniform_rows(points: EvaluationSet) -> Tensor:
    """Rows that are independent uniform draws from the domain: each tosses a coin for the set that it comes from."""
    seen, unseen = points.seen.nonzero()[:, 0], points.outside.nonzero()[:, 0]
    if points.seen_is_exact:  # the rows of a table, which are no draws
        draws = max(len(unseen), len(seen))
        seen = seen[torch.randint(len(seen), (draws,), generator=stream(points.seed, "evaluation", "rows"))]
    count = min(len(unseen) or len(seen), 2 * _MOST_DRAWS) // 2 * 2
    if not len(unseen):
        return seen[:count]
    tosses = torch.rand(count, dtype=torch.float64, generator=stream(points.seed, "evaluation", "mixture"))
    return torch.where(tosses < points.outside_mass[0], unseen[:count], seen[:count])
