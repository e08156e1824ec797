"""Short names for tables and legends, and the captions of figures."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

from gotu_pl.errors import clipped

_WRITTEN_OUT = 6
_PHRASES = {"model": "{}", "target": "target {}", "domain": "on {}", "seen": "seen: {}", "readout": "{} readout"}
_LOSSES = {
    "l1": "the L1 loss",
    "hinge": "the hinge loss",
    "logistic": "the logistic loss",
    "cross_entropy": "the cross-entropy",
}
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


def criterion_name(summary: Mapping[str, Any]) -> str:
    """What to call the loss that a run minimized, where that is not the square."""
    return _LOSSES.get(summary.get("subject", {}).get("loss"), "the model's own loss")


def subject_of(summary: Mapping[str, Any]) -> dict[str, str]:
    """What a caption names of a run: its subject, and a classifier's readout."""
    return summary["subject"] | ({"readout": summary["readout"]} if summary.get("readout") else {})


def caption(subject: Mapping[str, str], width: int) -> str:
    """The given ones of model, target, domain, seen set and readout. Only a phrase wider than a line is broken."""
    phrases = [form.format(clipped(subject[key])) for key, form in _PHRASES.items() if key in subject]
    phrases = [_NEGATED.sub(r"unseen: \1", phrase) for phrase in phrases]
    phrases = [phrase.replace(" ", _UNBREAKABLE_SPACE) if len(phrase) < width else phrase for phrase in phrases]
    return textwrap.fill(", ".join(phrases), width, break_on_hyphens=False).replace(_UNBREAKABLE_SPACE, " ")
