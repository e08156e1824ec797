"""Which monomials' coefficients are measured."""

from collections.abc import Sequence

from gotu_pl.errors import InputError, LimitError
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.theory import Domain, Polynomial, expand
from gotu_pl.theory.monomials import Monomial, monomial_order, read_monomial

_MOST_FROM_EACH = 32


def read_terms(terms: Sequence[str | int], domain: Domain) -> list[Monomial]:
    """The monomials that the user lists, each once."""
    if isinstance(terms, str):
        raise InputError(f"terms must be a list of monomials, as in ['{terms}'].")
    return list(dict.fromkeys(domain.reduce(read_monomial(term, domain.dimension)) for term in terms))


def default_terms(points: EvaluationSet) -> list[Monomial]:
    """The target's monomials, the largest if there are many; 1 and the first variables if they are out of reach."""
    try:
        terms = _largest(expand(points.task))
    except LimitError:
        terms = [(), *((index,) for index in range(min(points.task.domain.dimension, 7)))]
    return sorted(set(terms) or {()}, key=monomial_order)


def _largest(polynomial: Polynomial) -> list[Monomial]:
    return sorted(
        polynomial.terms, key=lambda term: max(polynomial.terms[term], -polynomial.terms[term]), reverse=True
    )[:_MOST_FROM_EACH]
