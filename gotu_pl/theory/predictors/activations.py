"""Activation functions, by name, by formula or by import path, and their Hermite expansions."""

import copy
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.importing import read_function
from gotu_pl.theory.algebra.basis import hermite_values
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, is_polynomial
from gotu_pl.theory.expressions.parser import parse

Activation = Callable[[Tensor], Tensor]
# Gauss-Hermite quadrature converges slowly across a kink. Short panels that end at the whole numbers do not cross
# those of ReLU and its relatives.
_REACH, _PANELS_IN_A_UNIT, _NODES_IN_A_PANEL = 48, 16, 12
_ROUNDING = 1e-13


def shifted_relu(x: Tensor) -> Tensor:
    """relu(x) − 1."""
    return torch.relu(x) - 1


def softplus(x: Tensor) -> Tensor:
    """log(1 + e^x). PyTorch's default switches to x at 20, which leaves a step that double precision can see."""
    return torch.nn.functional.softplus(x, threshold=40)


_NAMED: dict[str, Activation] = {
    "relu": torch.relu,
    "shifted_relu": shifted_relu,
    "sigmoid": torch.sigmoid,
    "softplus": softplus,
}
_FORMS = f"Give one of {', '.join(_NAMED)}; a polynomial in x, such as (1+x)^2; or an import path, such as torch.tanh."


@dataclass(frozen=True)
class _Formula:
    """A polynomial in x. It is a class, and not a closure, so that a model that holds it can be pickled."""

    text: str
    node: Node

    def __call__(self, x: Tensor) -> Tensor:
        return _value(self.node, x)

    def __repr__(self) -> str:
        return self.text


def read_activation(source: str | Activation) -> Activation:
    """A function that acts on each entry of a tensor, and keeps its dtype, device and gradient.

    Args:
        source: `relu`, `shifted_relu` (relu(x) − 1), `sigmoid` or `softplus`; a polynomial in x, such as
            `(1+x)^6 / 1000`; or a function, a module or its class, or the import path of one.
    """
    return read_function(source, "activation", _NAMED, _FORMS, lambda text: _Formula(text, _polynomial(text)))


def _polynomial(text: str) -> Node:
    if names := [
        name for name in re.findall(r"(?<![\d.\\\w])[A-Za-z]\w*", text, re.ASCII) if name.lower() not in ("x", "z")
    ]:
        hint = did_you_mean(names[0], _NAMED) if text == names[0] else ""
        raise InputError(f"activation: '{names[0]}' is not known here.{hint} {_FORMS}")
    try:
        # The parser's variables have indices. Remark 13 calls this one z.
        node = parse(re.sub("[xXzZ]", "x0", text), 1, condition=False)
    except InputError as error:
        raise type(error)(f"activation: {error}") from None
    if not node.variables or not is_polynomial(node):
        raise InputError(f"activation: '{text}' is not a polynomial in x. {_FORMS}")
    return node


def _value(node: Node, x: Tensor) -> Any:
    """A tensor, or a Python float for a constant, which takes on the dtype of whatever it meets."""
    match node:
        case Number(value):
            return float(value)
        case Apply("neg", (operand,)):
            return -_value(operand, x)
        case Apply("pow", (base, Number(exponent))):
            return _value(base, x) ** int(exponent)
        case Apply(operation, operands):
            return reduce(operator.add if operation == "add" else operator.mul, (_value(part, x) for part in operands))
    return x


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
        values = _called(activation, inputs) * root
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


def _called(activation: Activation, inputs: NDArray[Any]) -> NDArray[Any]:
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
