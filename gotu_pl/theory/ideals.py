"""Vanishing ideals (appendix C)."""

from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.region import Region


def vanishing_ideal(region: Region) -> list[Polynomial]:
    """Definition 29: polynomials v_1, ..., v_n of low degree whose common zeros are the region's points.

    With the domain's own equations (x_i² − 1 on the cube) they generate every polynomial that is 0 on the region, so
    the interpolators of f are the functions f + Δ_1 v_1 + ... + Δ_n v_n. The whole domain needs none.

    Example:
        >>> from gotu_pl.theory import BooleanCube
        >>> print(*vanishing_ideal(Region(BooleanCube(15), "x0 == 1 or x1 == 1")))
        x0*x1 - x0 - x1 + 1

    Raises:
        LimitError: The region or its generators are out of reach. The message names the limit.
    """
    return region.domain.ideal(region)
