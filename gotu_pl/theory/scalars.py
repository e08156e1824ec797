"""Coefficients: fractions where they are exact, and floats where they are not."""

import math
from collections.abc import Collection
from fractions import Fraction

Scalar = Fraction | float


def as_float(value: Scalar) -> float:
    """The nearest float, which is infinite for a fraction that is too large, where `float` would raise."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def is_exact(values: Collection[Scalar]) -> bool:
    """Whether none of the values is a float."""
    return not any(isinstance(value, float) for value in values)


def clear_denominators(values: Collection[Scalar]) -> tuple[list[int], int]:
    """The values as integers over their least common denominator. Integers add many times faster than fractions."""
    ratios = [value.as_integer_ratio() for value in values]
    common = math.lcm(*{denominator for _, denominator in ratios})
    return [numerator * (common // denominator) for numerator, denominator in ratios], common
