"""What a summary says of the unseen set, in words."""

from collections.abc import Mapping
from typing import Any

Summary = Mapping[str, Any]

_ROUNDING = 1e-6


def constant_of(summary: Summary) -> complex | None:
    """The model's value on the unseen set, if it has only one. Older summaries do not say."""
    found = summary.get("on_unseen")
    if not found or not found["constant"]:
        return None
    return complex(*found["mean"]) if isinstance(found["mean"], list) else found["mean"]


def constant_text(value: complex) -> str:
    """To three digits, or to two decimals near 0."""
    parts = [f"{part:z.3g}" if abs(part) >= 0.1 else f"{round(part, 2):zg}" for part in (value.real, value.imag)]
    return parts[0] if parts[1] == "0" else f"{parts[0]} + {parts[1]}i".replace("+ -", "- ")


def nearest_of(summary: Summary) -> list[str]:
    """The nearest predictor and those that are tied with it; none if no distance is known."""
    for name, rival in (summary.get("rivals") or {}).items():
        if rival and rival["distance"] is not None:
            return [name, *rival["tied_with"]]
    return []


def nearest_text(names: list[str]) -> str:
    """Those names as a phrase."""
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}, which are tied"


def finding_lines(summary: Summary) -> list[str]:
    """Whether the model is a constant on the unseen set, and which predictor is nearest to it."""
    lines = []
    if (value := constant_of(summary)) is not None:
        deviation = summary["on_unseen"]["deviation"]
        spread = f", with a standard deviation of {deviation:.2g}" * (deviation > _ROUNDING * max(1, abs(value)))
        lines.append(f"On the unseen set the model is the constant {constant_text(value)}{spread}.")
    if names := nearest_of(summary):
        distance = summary["rivals"][names[0]]["distance"]
        subject = "It" if lines else "On the unseen set the model"
        lines.append(
            f"{subject} is best predicted by {nearest_text(names)}, at a mean squared distance of {distance:.3g}."
        )
    return lines
