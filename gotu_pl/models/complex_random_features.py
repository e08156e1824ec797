"""The complex random features model of the non-Boolean sequel."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from gotu_pl.models.random_features import RandomFeatures


class ComplexRandomFeatures(RandomFeatures):
    """`RandomFeatures` for roots of unity: w_i and b_i come from CN(0, 1/d), a is complex, and the loss is |f − y|².

    As the width and then the dimension grow, it learns the min-degree interpolator.

    Args:
        width: The number N of features.
        activation: A polynomial in x, or a function that takes complex tensors, or its import path.
    """

    takes_real_inputs = False
    takes_complex_inputs = True

    def __init__(
        self, width: int = 2**13, activation: str | Callable[[Tensor], Any] = "(1+x)^2", **kwargs: Any
    ) -> None:
        super().__init__(width=width, activation=activation, **kwargs)
