"""Short names for tables and legends."""

from collections.abc import Mapping
from typing import Any

_WRITTEN_OUT = 6
_LOSSES = {
    "l1": "the L1 loss",
    "hinge": "the hinge loss",
    "logistic": "the logistic loss",
    "cross_entropy": "the cross-entropy",
}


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
