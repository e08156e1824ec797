"""Tables as lists of terms, and the names of terms.

A monomial is a product of indicators "this site has this letter", each given as its column in the one-hot encoding.
So its length is its number of sites, which is its degree.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from gotu_pl.errors import InputError, clipped
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.monomials import Monomial, monomial_order
from gotu_pl.theory.algebra.notation import LATEX, PLAIN, Notation
from gotu_pl.theory.algebra.scalars import Coefficient, as_float, real_part
from gotu_pl.theory.algebra.terms import Terms
from gotu_pl.theory.categorical.sites import Sites
from gotu_pl.theory.categorical.tables import Tables, check_size

_LATEX_SPECIALS = re.compile(r"[#$%&_{}\\^~]")


def site_and_place(column: int, domain: Sites) -> tuple[int, int]:
    """The site that a column of the one-hot encoding belongs to, and the place of its letter there."""
    site = bisect_right(domain.first_columns, column) - 1
    return site, column - domain.first_columns[site]


def to_terms(tables: Tables, domain: Sites, what: str) -> Terms:
    """A term for each entry that is not 0, by degree. `what` names the function in the message about the limit."""
    limits.check_terms(sum(int(np.count_nonzero(table)) for table in tables.values()), what)
    terms: Terms = {}
    for sites, table in tables.items():
        columns = np.argwhere(table) + np.array([domain.first_columns[site] for site in sites], dtype=int)
        terms.update(zip(map(tuple, columns.tolist()), table[table != 0].tolist(), strict=True))
    return {monomial: terms[monomial] for monomial in sorted(terms, key=monomial_order)}


def to_tables(terms: Mapping[Monomial, Coefficient], domain: Sites) -> Tables:
    """The same sum as tables. No monomial may have two letters of one site."""
    by_sites: dict[tuple[int, ...], dict[tuple[int, ...], float]] = defaultdict(dict)
    for monomial, value in terms.items():
        letters = dict(site_and_place(column, domain) for column in monomial)
        by_sites[tuple(letters)][tuple(letters.values())] = as_float(real_part(value))
    shapes = {sites: [domain.letter_counts[site] for site in sites] for sites in by_sites}
    check_size(len(shapes), sum(np.prod(shape, dtype=object) for shape in shapes.values()))
    tables = {sites: np.zeros(shape) for sites, shape in shapes.items()}
    for sites, entries in by_sites.items():
        for places, value in entries.items():
            tables[sites][places] = value
    return tables


def factor_names(domain: Sites) -> list[str]:
    """For each column of the one-hot encoding, its name, such as `x0=A`."""
    return [f"{site}={letter}" for site, own in zip(domain.sites, domain.alphabets, strict=True) for letter in own]


def read_name(text: str, names: list[str]) -> Monomial:
    """The monomial that is called `1`, `x0=A` or `x0=A*x2=G`. A letter may itself be `*`, as a stop is."""
    if text.strip() == "1":
        return ()
    columns = {name.replace(" ", ""): column for column, name in enumerate(names)}
    monomial, pending = [], []
    for piece in text.replace(" ", "").split("*"):
        pending.append(piece)
        if (column := columns.get("*".join(pending))) is not None:
            monomial.append(column)
            pending = []
    if pending:
        raise InputError(
            f"terms: '{clipped(text)}' is not a term here. A term gives a letter for each of its sites, "
            f"as in {'*'.join(dict.fromkeys([names[0], names[-1]]))}."
        )
    return tuple(sorted(monomial))


def plain_notation(names: list[str]) -> Notation:
    """Polynomials as text, with each indicator in Iverson's brackets, as in `[x0=A]`."""
    return PLAIN._replace(name=lambda monomial: "*".join(f"[{names[column]}]" for column in monomial))


def latex_notation(names: list[str]) -> Notation:
    """The same in LaTeX."""
    escaped = [_LATEX_SPECIALS.sub(lambda special: rf"\char{ord(special[0])} ", name) for name in names]
    return LATEX._replace(name=lambda monomial: " ".join(rf"[\text{{{escaped[column]}}}]" for column in monomial))
