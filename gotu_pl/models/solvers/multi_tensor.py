"""The arithmetic of Adam on many tensors at once, in a form that a CUDA graph can replay.

What changes from step to step is worked out on the host, as a few numbers. The kernels take those as floats, or as
tensors on the device, which can be filled anew before each replay. Step counts stay on the host, where torch has them.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from gotu_pl.lightning_internals import foreach

Group = Mapping[str, Any]
Numbers = Mapping[str, Any]  # each a float, or a tensor without axes
_ONE = torch.ones((), device="cpu")  # a Python number would be made into a tensor again for each step count


def as_real(tensors: Sequence[Any]) -> list[Tensor]:
    """The tensors, with complex ones viewed as pairs of real numbers."""
    return [torch.view_as_real(each) if each.is_complex() else each for each in tensors]


def gradients_of(group: Group, parameters: Sequence[Tensor]) -> list[Tensor]:
    """The real gradients to descend on: negated for `maximize`, and with a weight decay that is not decoupled."""
    gradients = as_real([each.grad for each in parameters])
    if group["maximize"]:
        gradients = list(foreach.neg(gradients))
    if group["weight_decay"] and not group.get("decoupled_weight_decay"):
        gradients = list(foreach.add(gradients, as_real(parameters), alpha=group["weight_decay"]))
    return gradients


def count_adam_step(group: Group, states: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """Count a step of parameters that have all taken equally many, and return the numbers of that step."""
    foreach.add_([state["step"] for state in states], _ONE, alpha=1.0)
    return adam_numbers(group, int(states[0]["step"]))


def adam_numbers(group: Group, count: int) -> dict[str, float]:
    """What changes from step to step, for the step with this number. The first has the number 1."""
    rate, (beta1, beta2) = group["lr"], group["betas"]
    numbers = {
        "beta1": beta1,
        "gradient_share": 1 - beta1,
        "step_size": -rate / (1 - beta1**count),
        "root_correction": (1 - beta2**count) ** -0.5,
    }
    if group["weight_decay"] and group.get("decoupled_weight_decay"):
        numbers["shrinkage"] = 1 - rate * group["weight_decay"]
    return numbers


def adam_moves(
    group: Group, states: Sequence[Mapping[str, Any]], gradients: list[Tensor], numbers: Numbers
) -> list[Tensor]:
    """Update Adam's moments in place, and return what it would add to the weights."""
    means = as_real([state["exp_avg"] for state in states])
    squares = as_real([state["exp_avg_sq"] for state in states])
    foreach.mul_(means, numbers["beta1"])
    foreach.add_(means, foreach.mul(gradients, numbers["gradient_share"]))
    foreach.mul_(squares, group["betas"][1])
    foreach.addcmul_(squares, gradients, gradients, 1 - group["betas"][1])
    if group["amsgrad"]:
        largest = as_real([state["max_exp_avg_sq"] for state in states])
        foreach.maximum_(largest, squares)
        squares = largest
    roots = foreach.sqrt(squares)
    foreach.mul_(roots, numbers["root_correction"])
    foreach.add_(roots, group["eps"])
    moves = foreach.div(means, roots)
    foreach.mul_(moves, numbers["step_size"])
    return list(moves)
