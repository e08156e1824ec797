"""A ratio or a difference of two quantities, as in `loss.unseen / loss.seen`."""

import math
import re
from typing import NamedTuple, Self

# The spaces are needed, since a quantity's own name can contain either sign.
_SIGN = re.compile(r" +([-/]) +")


class Combination(NamedTuple):
    """`left / right` or `left - right`."""

    left: str
    sign: str
    right: str

    @classmethod
    def of(cls, name: str) -> Self | None:
        """None if the name is that of a single quantity."""
        parts = _SIGN.split(name, maxsplit=1)
        return cls(*parts) if len(parts) == 3 else None

    def value(self, left: float | None, right: float | None) -> float | None:
        """None if a part is missing, or the result is not finite."""
        if left is None or right is None or (self.sign == "/" and right == 0):
            return None
        value = left / right if self.sign == "/" else left - right
        return value if math.isfinite(value) else None


def operands(name: str) -> list[str]:
    """The two parts of a ratio or a difference, or else the quantity itself."""
    combination = Combination.of(name)
    return [combination.left, combination.right] if combination else [name]
