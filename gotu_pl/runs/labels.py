"""Short names for tables and legends."""

_WRITTEN_OUT = 6


def short_monomial(name: str) -> str:
    """A monomial's name with its middle left out if it is long: x0*x1*...*x29."""
    factors = name.split("*")
    if len(factors) <= _WRITTEN_OUT:
        return name
    indices = [int(factor.partition("x")[2].partition("^")[0].rstrip(")")) for factor in factors]
    unbroken = indices[-1] - indices[0] == len(indices) - 1
    return "*".join([*factors[:2], "...", factors[-1]]) + ("" if unbroken else f" ({len(factors)} factors)")
