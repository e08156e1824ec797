"""Lengths as people write them: `1..40`, `[50, 100]` or `1..10, 20`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from gotu_pl.errors import InputError, LimitError, clipped
from gotu_pl.theory.limits import MAX_DIMENSION

_RANGE = re.compile(r"\s*([0-9]{1,18})\s*(?:\.\.\s*([0-9]{1,18})\s*)?")


def read_lengths(written: Any, name: str) -> list[int]:
    """The lengths, each once and in increasing order. A range includes both ends."""
    items = written if isinstance(written, Iterable) and not isinstance(written, str) else [written]
    lengths: set[int] = set()
    for item in items:
        for part in str(item.tolist() if hasattr(item, "tolist") else item).split(","):
            if not (match := _RANGE.fullmatch(part)):
                raise InputError(
                    f"{name}: {clipped(repr(part.strip()))} is not a length. Write whole numbers and ranges, as in "
                    "1..40 or [50, 100..110]."
                )
            low, high = int(match[1]), int(match[2] or match[1])
            if high < low:
                raise InputError(f"{name}: the range {low}..{high} runs backwards. Write {high}..{low}.")
            if low == 0:
                raise InputError(f"{name}: the shortest length is 1, not 0.")
            if high > MAX_DIMENSION:
                raise LimitError(f"{name}: the length {high} is past the limit of {MAX_DIMENSION}.")
            lengths.update(range(low, high + 1))
    return sorted(lengths)


def lengths_text(lengths: Iterable[int]) -> str:
    """Increasing lengths in the shortest form that `read_lengths` reads."""
    runs = ([length for _, length in run] for _, run in groupby(enumerate(lengths), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}..{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


@contextmanager
def at_length(length: int) -> Iterator[None]:
    """Say at which length bad input shows."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"At length {length}: {error}") from None
