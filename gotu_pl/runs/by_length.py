"""A summary's `by_length`, with the mass at each length gathered into a few bands of degrees."""

from collections.abc import Mapping
from typing import Any

_LOW_DEGREES = 4
BANDS = (*(f"degree {degree}" for degree in range(_LOW_DEGREES)), "others", "degree = length", "not resolved")


def mass_bands(length: int, fields: Mapping[str, Any]) -> list[float]:
    """The mass in each of `BANDS`. An estimate may be below 0, and then counts as 0."""
    bands, masses = [0.0] * len(BANDS), fields["mass_by_degree"] or []
    for degree, mass in enumerate(masses):
        bands[_LOW_DEGREES + 1 if degree == length else min(degree, _LOW_DEGREES)] += mass or 0
    bands[-1] = (fields["total_mass"] or 0) - sum(bands) if None in masses else 0
    return [max(band, 0) for band in bands]


def length_table(by_length: Mapping[str, Any]) -> dict[str, Any]:
    """The `columns` and `data` of a table for W&B, with a row for each length."""
    scores = [(name, region) for name in ("loss", "accuracy") for region in ("seen", "unseen", "full")]
    data = [
        [int(length), each["trained"], *(each[name][region] for name, region in scores), *mass_bands(int(length), each)]
        for length, each in by_length.items()
    ]
    masses = [f"mass/{name}" for name in BANDS]
    return {"columns": ["length", "trained", *map("/".join, scores), *masses], "data": data}
