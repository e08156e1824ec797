"""The sizes past which input is refused, rather than left to exhaust time or memory."""

import math
from collections.abc import Callable
from typing import TypeVar

from gotu_pl.errors import LimitError

_Result = TypeVar("_Result")

# 2^1000 is still a float64, so that counts and probabilities of points need no logarithms.
# `Categorical` has no limit on its points, and counts them in integers.
MAX_DIMENSION = 1000
MAX_POINTS = 2**MAX_DIMENSION
MAX_LETTERS = 256
MAX_SUBSPACES = 256
MAX_ENUMERATED_POINTS = 2**22
MAX_STORED_COORDINATES = 2**28
MAX_REJECTION_COORDINATES = 2**31

MAX_EXPRESSION_LENGTH = 100_000
MAX_EXPRESSION_NESTING = 50
MAX_EXPRESSION_SIZE = 250_000
MAX_EXPONENT = 1000
MAX_NUMBER_BITS = 1000

MAX_TERMS = 2**17
MAX_TERM_STEPS = 2**21
MAX_TABLE_VARIABLES = 20
MAX_COEFFICIENT_BITS = 4096

# Plain monomials on many letters cancel each other. This bounds how much that may magnify a float's rounding error.
MAX_COEFFICIENT_GAIN = 2**30

# For the variables that a seen set ties together with no closed form.
MAX_VARIABLES_OF_ANY_SET = 13
MAX_MATRIX_ENTRIES = 2**23
MAX_INFINITE_WIDTH_VARIABLES = 11

# On sites with unordered letters: the effects of a function, the sets of sites that they lie on, and the seen or unseen
# points of an interpolator that has no closed form.
MAX_EFFECTS = 2**24
MAX_EFFECT_TABLES = 2**16
MAX_LISTED_ROWS = 2**12

# For a domain that has no tuned path to the interpolator.
MAX_POINTS_BY_DEFINITION = 2**11

PAST_A_FLOAT = "The target's coefficients are past the limit of double precision, about 1e308."


def within_reach(compute: Callable[[], _Result], notes: dict[str, str] | None = None, name: str = "") -> _Result | None:
    """The result, or None if it is past a limit. The reason then goes into `notes[name]`."""
    try:
        return compute()
    except LimitError as error:
        if notes is not None:
            notes[name] = str(error)
        return None


def count_text(count: float) -> str:
    """A number of points as people write it: 5,051, 2^40, or about 2^39.6."""
    if count < 2**20:
        return f"{round(count):,}"
    if count == math.inf:
        return "infinitely many"
    exponent = math.log2(count)
    return f"2^{exponent:.0f}" if exponent.is_integer() else f"about 2^{exponent:.1f}"


def can_enumerate(count: float, dimension: int) -> bool:
    """Whether a list of so many points is within the limits."""
    return count <= MAX_ENUMERATED_POINTS and count * dimension <= MAX_STORED_COORDINATES


def check_enumerable(count: float, dimension: int, what: str) -> None:
    """Refuse to list more points than the limits allow."""
    if not can_enumerate(count, dimension):
        limit = min(MAX_ENUMERATED_POINTS, MAX_STORED_COORDINATES // dimension)
        raise LimitError(
            f"Enumerating {what} means going through {count_text(count)} points; "
            f"the limit at dimension {dimension} is {count_text(limit)}."
        )


def check_storable(count: int, dimension: int) -> None:
    """Refuse to hold a sample that is larger than the limit."""
    if count * dimension > MAX_STORED_COORDINATES:
        raise LimitError(
            f"{count:,} points of dimension {dimension} are too many to hold at once; "
            f"the limit at this dimension is {MAX_STORED_COORDINATES // dimension:,}."
        )


def check_terms(count: int, what: str) -> None:
    """Refuse to list more terms of a polynomial than the limit."""
    if count > MAX_TERMS:
        raise LimitError(f"{what} has too many terms to list ({count_text(count)}); the limit is {MAX_TERMS:,}.")


def check_steps(count: int, what: str) -> None:
    """Refuse more operations on single terms than the limit."""
    if count > MAX_TERM_STEPS:
        raise LimitError(
            f"{what} takes too many operations on terms ({count_text(count)} or more); "
            f"the limit is {count_text(MAX_TERM_STEPS)}."
        )
