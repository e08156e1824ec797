"""Coefficients: fractions where they are exact, and floats where they are not."""

import cmath
import math
from collections.abc import Collection
from fractions import Fraction

Scalar = Fraction | float
# A coefficient can be complex on roots of unity. Masses and losses never are.
Coefficient = Scalar | complex


def as_float(value: Scalar) -> float:
    """The nearest float, which is infinite for a fraction that is too large, where `float` would raise."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def magnitude(value: Coefficient) -> float:
    """|value| as a float."""
    return abs(value if isinstance(value, complex) else as_float(value))


def squared(value: Coefficient) -> Scalar:
    """|value|², which is exact for a fraction."""
    return value.real**2 + value.imag**2 if isinstance(value, complex) else value * value


def real_part(value: Coefficient) -> Scalar:
    """The real part, which is exact for a fraction."""
    return value.real if isinstance(value, complex) else value


def parts(value: Coefficient) -> list[Scalar]:
    """The real and the imaginary part."""
    return [real_part(value), value.imag if isinstance(value, complex) else 0.0]


def root_of_unity(power: int, order: int) -> complex:
    """exp(2πi · power / order), with 1, i, -1 and -i exact."""
    quarters, rest = divmod(4 * power, order)
    return cmath.exp(2j * math.pi * power / order) if rest else (1 + 0j, 1j, -1 + 0j, complex(0, -1))[quarters % 4]


def is_exact(values: Collection[Coefficient]) -> bool:
    """Whether none of the values has been rounded."""
    return not any(isinstance(value, (float, complex)) for value in values)


def clear_denominators(values: Collection[Scalar]) -> tuple[list[int], int]:
    """The values as integers over their least common denominator. Integers add many times faster than fractions."""
    ratios = [value.as_integer_ratio() for value in values]
    common = math.lcm(*{denominator for _, denominator in ratios})
    return [numerator * (common // denominator) for numerator, denominator in ratios], common
