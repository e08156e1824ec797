"""The Hermite expansion of an activation."""

import copy
import math
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gotu_pl.errors import InputError
from gotu_pl.theory.activations import Activation
from gotu_pl.theory.algebra.basis import hermite_values

# Gauss-Hermite quadrature converges slowly across a kink. Short panels that end at the whole numbers do not cross
# those of ReLU and its relatives.
_REACH, _PANELS_IN_A_UNIT, _NODES_IN_A_PANEL = 48, 16, 12
_ROUNDING = 1e-13


def hermite_masses(activation: Activation, deviation: float, count: int) -> tuple[NDArray[Any], float]:
    """a_0², ..., a_(count−1)² and the sum of all later ones, where σ(deviation · z) = Σ a_n He_n(z) / √(n!).

    A coefficient that cannot be told from rounding error is 0.
    """
    nodes, weights = np.polynomial.legendre.leggauss(_NODES_IN_A_PANEL)
    starts = np.arange(-_REACH * _PANELS_IN_A_UNIT, _REACH * _PANELS_IN_A_UNIT)
    inputs = ((starts[:, None] + (nodes + 1) / 2) / _PANELS_IN_A_UNIT).ravel()
    z = inputs / deviation
    weights = np.tile(weights, len(starts)) / (2 * _PANELS_IN_A_UNIT * deviation * math.sqrt(2 * math.pi))
    # Each side of the inner product takes the root of the density, so that neither overflows.
    root = np.sqrt(weights) * np.exp(-z * z / 4)
    with np.errstate(over="ignore", invalid="ignore"):
        values = _values(activation, inputs) * root
        total = float(values @ values)
    if not math.isfinite(total) or max(abs(values[0]), abs(values[-1])) > _ROUNDING * math.sqrt(total):
        raise InputError(
            f"activation: it is not finite on [-{_REACH}, {_REACH}], or grows too fast for Gaussian inputs "
            "(condition A1 of Definition 9)."
        )
    masses = np.array([(values @ hermite) ** 2 for hermite in islice(hermite_values(z, root), count)])
    masses[masses <= _ROUNDING**2 * total] = 0
    rest = total - masses.sum()
    return masses, rest if rest > _ROUNDING * total else 0.0


def _values(activation: Activation, inputs: NDArray[Any]) -> NDArray[Any]:
    if isinstance(activation, torch.nn.Module):
        activation = copy.deepcopy(activation).to("cpu", torch.float64).eval()
    try:
        values = torch.as_tensor(activation(torch.tensor(inputs))).detach()
    except Exception as error:
        raise InputError(f"activation: it failed on a float64 tensor with {type(error).__name__}: {error}") from error
    if values.shape != inputs.shape or values.is_complex():
        raise InputError(
            f"activation: it must give one real number for each entry, but {inputs.shape} gave {values.dtype} "
            f"of shape {tuple(values.shape)}."
        )
    return values.double().numpy()
