"""Short names for tables and legends, and the captions of figures."""

import re
import textwrap
from collections.abc import Mapping

from gotu_pl.errors import clipped

_WRITTEN_OUT = 6
_PHRASES = {"model": "{}", "target": "target {}", "domain": "on {}", "seen": "seen: {}"}
# A negation of the whole condition: between its brackets, all others come in pairs.
_NEGATED = re.compile(r"^seen: not \(((?:[^()]|\([^()]*\))*)\)$")
_UNBREAKABLE_SPACE = "\0"


def short_monomial(name: str) -> str:
    """A monomial's name with its middle left out if it is long: x0*x1*...*x29."""
    factors = name.split("*")
    if len(factors) <= _WRITTEN_OUT:
        return name
    indices = [int(factor.partition("x")[2].partition("^")[0].rstrip(")")) for factor in factors]
    unbroken = indices[-1] - indices[0] == len(indices) - 1
    return "*".join([*factors[:2], "...", factors[-1]]) + ("" if unbroken else f" ({len(factors)} factors)")


def caption(subject: Mapping[str, str], width: int) -> str:
    """The given ones of model, target, domain and seen set. A phrase is broken only if it is wider than a line."""
    phrases = [form.format(clipped(subject[key])) for key, form in _PHRASES.items() if key in subject]
    phrases = [_NEGATED.sub(r"unseen: \1", phrase) for phrase in phrases]
    phrases = [phrase.replace(" ", _UNBREAKABLE_SPACE) if len(phrase) < width else phrase for phrase in phrases]
    return textwrap.fill(", ".join(phrases), width, break_on_hyphens=False).replace(_UNBREAKABLE_SPACE, " ")
