"""The steps of SGD, Adam, AdamW and SOAP, each split into what a graph replays and what the host does around it.

torch's own steps would freeze the rate and the momentum into a graph, or with `capturable` keep another state. These
work on the optimizer's usual state, so eager steps, replays and checkpoints can follow each other in any order.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.optim import SGD, Adam, AdamW, Optimizer
from typing_extensions import override

from gotu_pl.lightning_internals import foreach
from gotu_pl.models.solvers.multi_tensor import adam_moves, adam_numbers, as_real, count_adam_step, gradients_of
from gotu_pl.models.solvers.soap import SOAP


class Update(ABC):
    """The step of some parameters of one group, which have all taken equally many."""

    def __init__(self, optimizer: Any, group: dict[str, Any], parameters: list[Tensor]) -> None:
        self.optimizer, self.group, self.parameters = optimizer, group, parameters
        self.states = [optimizer.state.get(each, {}) for each in parameters]
        is_double = any(each.dtype == torch.float64 for each in as_real(parameters))
        dtype, device = torch.float64 if is_double else torch.float32, parameters[0].device
        self.numbers = {name: torch.zeros((), dtype=dtype, device=device) for name in self.number_names()}
        self._filled = dict.fromkeys(self.numbers, 0.0)

    def begin(self) -> None:
        """Before a replay: count the step, and fill in those of its numbers that have changed."""
        for name, value in self.count_step().items():
            if value != self._filled[name]:
                self.numbers[name].fill_(value)
                self._filled[name] = value

    @abstractmethod
    def number_names(self) -> list[str]:
        """The keys of what `count_step` returns."""

    @abstractmethod
    def count_step(self) -> Mapping[str, float]:
        """Count a step on the host, and return its numbers."""

    @abstractmethod
    def move(self) -> None:
        """The kernels that are captured. They read `numbers`, and change the weights and the state in place."""

    def finish(self) -> None:  # noqa: B027
        """After a replay: what is not the same at each step."""


class _SGDUpdate(Update):
    @override
    def number_names(self) -> list[str]:
        return list(self.count_step())  # SGD keeps no count

    @override
    def count_step(self) -> Mapping[str, float]:
        return {"step_size": -self.group["lr"], "momentum": self.group["momentum"]}

    @override
    def move(self) -> None:
        directions = gradients = gradients_of(self.group, self.parameters)
        if self.group["momentum"]:
            directions = buffers = as_real([state["momentum_buffer"] for state in self.states])
            foreach.mul_(buffers, self.numbers["momentum"])
            foreach.add_(buffers, gradients, alpha=1 - self.group["dampening"])
            if self.group["nesterov"]:
                directions = foreach.add(gradients, foreach.mul(buffers, self.numbers["momentum"]))
        foreach.add_(as_real(self.parameters), foreach.mul(directions, self.numbers["step_size"]))


class _AdamUpdate(Update):
    @override
    def number_names(self) -> list[str]:
        return list(adam_numbers(self.group, 1))

    @override
    def count_step(self) -> Mapping[str, float]:
        return count_adam_step(self.group, self.states)

    @override
    def move(self) -> None:
        weights = as_real(self.parameters)
        moves = adam_moves(self.group, self.states, gradients_of(self.group, self.parameters), self.numbers)
        if "shrinkage" in self.numbers:
            foreach.mul_(weights, self.numbers["shrinkage"])
        foreach.add_(weights, moves)


class _SOAPUpdate(_AdamUpdate):
    @override
    def move(self) -> None:
        self._gradients = self.optimizer.move(self.group, self.parameters, self.numbers)

    @override
    def finish(self) -> None:
        self.optimizer.refresh(self.group, self.parameters, self._gradients)


# By the exact class, since a subclass may take other steps.
UPDATES: dict[type, type[Update]] = {SGD: _SGDUpdate, Adam: _AdamUpdate, AdamW: _AdamUpdate, SOAP: _SOAPUpdate}


def updates_of(optimizer: Optimizer) -> list[Update]:
    """The updates that together make the optimizer's step, for the parameters that now have a gradient."""
    updates = []
    for group in optimizer.param_groups:
        by_count = defaultdict(list)
        for parameter in group["params"]:
            if parameter.grad is not None:
                by_count[_step_count(optimizer, parameter)].append(parameter)
        updates += [UPDATES[type(optimizer)](optimizer, group, parameters) for parameters in by_count.values()]
    return updates


def step_count_pattern(optimizer: Optimizer) -> tuple[int | None, ...]:
    """Which parameters have a state, and which have taken equally many steps. A graph holds for one such pattern.

    The counts drift apart where some batches leave a parameter without a gradient.
    """
    counts = [_step_count(optimizer, each) for group in optimizer.param_groups for each in group["params"]]
    return tuple(None if count is None else counts.index(count) for count in counts)


def _step_count(optimizer: Optimizer, parameter: Tensor) -> int | None:
    state = optimizer.state.get(parameter)
    return int(state.get("step", 0)) if state else None


def fixed_options(group: Mapping[str, Any]) -> dict[str, Any]:
    """A group's options, less those that each replay reads: the rate, the size of the momentum, and the first beta."""
    options = {name: value for name, value in group.items() if name not in ("params", "lr")}
    if "momentum" in options:
        options["momentum"] = bool(options["momentum"])
    if "betas" in options:
        options["betas"] = options["betas"][1]
    return options
