"""Activation functions, by name, by formula or by import path."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.importing import read_function
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, is_polynomial
from gotu_pl.theory.expressions.parser import parse

Activation = Callable[[Tensor], Tensor]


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
