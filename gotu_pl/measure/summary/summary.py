"""The summary, as it is put together."""

import math
from collections.abc import Mapping
from typing import Any

from gotu_pl.measure.estimates import Estimate
from gotu_pl.measure.summary.fields import FIELDS

_ORDER = list(dict.fromkeys(field.name for field in FIELDS))


class Summary:
    """Plain values under the names in `FIELDS`, their standard errors in the same shape, and notes.

    A note gives the reason for a null, or a warning. Notes are for people, and no code depends on one.
    """

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.errors: dict[str, Any] = {}
        self.notes: dict[str, str] = {}

    def set(self, name: str, value: Any, note: str | None = None) -> None:
        """Give a field a plain value. The note replaces any earlier one."""
        self.values[name] = value
        self.notes.pop(name, None)
        if note:
            self.notes[name] = note

    def estimate(self, name: str, estimates: Any, note: str | None = None) -> None:
        """Give a field an Estimate, or a dict or a list of them. What is not finite becomes null."""
        values, self.errors[name] = _part(estimates, "value"), _part(estimates, "error")
        self.set(name, values, note or ("This is too large for a float." if values is None else None))

    def judge(self, name: str, doubt: str | None) -> None:
        """Set a verdict to true, or to false with the reason."""
        self.set(name, doubt is None, doubt)

    def update(self, other: "Summary") -> None:
        """Take in another summary's fields."""
        self.values |= other.values
        self.errors |= other.errors
        self.notes |= other.notes

    def as_dict(self) -> dict[str, Any]:
        """The fields in the table's order, then `standard_errors` and `notes`."""
        values = {name: self.values[name] for name in sorted(self.values, key=_ORDER.index)}
        return {**values, "standard_errors": self.errors, "notes": self.notes}


def _part(estimates: Any, part: str) -> Any:
    if estimates is None:
        return None
    if isinstance(estimates, Estimate):
        number = getattr(estimates, part)
        return number if math.isfinite(number) and math.isfinite(estimates.value) else None
    if isinstance(estimates, Mapping):
        return {key: _part(each, part) for key, each in estimates.items()}
    return [_part(each, part) for each in estimates]
