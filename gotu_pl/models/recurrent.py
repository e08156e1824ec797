"""Recurrent networks, which read one coordinate a step and so take any length."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import require_at_least
from gotu_pl.models.module import GotuModule
from gotu_pl.models.readout import readout
from gotu_pl.theory import Categorical, Domain

_OF_TORCH = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}
# tanh alone never reaches ±1, so a state would fade on long inputs.
_OVERSHOOT = 1.1
# Without gradients, so many positions are read at once that their states have this many entries.
_ENTRIES_AT_ONCE = 2**18


class Recurrent(GotuModule):
    """Reads the coordinates in order, and predicts from its last state; with `running`, from each.

    A letter of a finite alphabet comes in as its indicator vector, and a real number as it is. On `Categorical`, each
    letter of each site has an embedding of the size `width`.

    Args:
        cell: PyTorch's `rnn` (with tanh), `gru` or `lstm`; or the diagonal recurrence h ← a(x) h + b(x), whose
            eigenvalues a(x) lie in [0, 1] for `linear`, and in [−1, 1] for `signed_linear` (Grazzi et al., 2025).
        width: The size of the state.
        depth: The number of stacked layers.
    """

    takes_complex_inputs = True
    default_optimizer: Mapping[str, Any] = {"class_path": "torch.optim.Adam", "init_args": {"lr": 3e-3}}

    def __init__(
        self,
        cell: Literal["rnn", "gru", "lstm", "linear", "signed_linear"] = "lstm",
        width: int = 32,
        depth: int = 1,
        **kwargs: Any,
    ) -> None:
        check_arguments(Recurrent, locals())
        super().__init__(**kwargs)
        require_at_least(1, width=width, depth=depth)
        self.cell, self.width, self.depth = cell, width, depth

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        first = self.width if isinstance(domain, Categorical) else len(domain.letters or [None])
        inputs = [first, *[self.width] * (self.depth - 1)]
        layers = [
            _OF_TORCH[self.cell](size, self.width, batch_first=True)
            if self.cell in _OF_TORCH
            else _LinearRecurrence(size, self.width, signed=self.cell == "signed_linear")
            for size in inputs
        ]
        last = readout(self.width, self.wanted_outputs.at_a_position, domain)
        return _Network(domain, layers, nn.Sequential(*last), self.width, running=self.wanted_outputs.running)


class _LinearRecurrence(nn.Module):
    """h_t = a(x_t) h_{t-1} + b(x_t), entry by entry and from h_0 = 0. Each output is a ReLU layer of its state."""

    def __init__(self, inputs: int, width: int, *, signed: bool) -> None:
        super().__init__()
        self.signed = signed
        self.gate, self.input, self.output = nn.Linear(inputs, width), nn.Linear(inputs, width), nn.Linear(width, width)

    def eigenvalues(self, inputs: Tensor) -> Tensor:
        """a(x), which reaches both ends of its range."""
        values = (_OVERSHOOT * self.gate(inputs).tanh()).clamp(-1, 1)
        return values if self.signed else (values + 1) / 2

    @override
    def forward(self, inputs: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
        """As for PyTorch's cells: from inputs (n, length, size) to outputs (n, length, width) and the last state."""
        inputs, states = inputs.transpose(0, 1), []
        for a, b in zip(self.eigenvalues(inputs), self.input(inputs), strict=True):
            states.append(state := b if state is None else torch.addcmul(b, a, state))
        return self.output(torch.stack(states)).relu().transpose(0, 1), state


class _Network(nn.Module):
    def __init__(self, domain: Domain, layers: list[Any], last: nn.Module, width: int, *, running: bool) -> None:
        super().__init__()
        self.domain, self.width, self.running = domain, width, running
        self.layers, self.readout = nn.ModuleList(layers), last
        self.embedding = nn.Embedding(domain.encoded_size, width) if isinstance(domain, Categorical) else None

    @override
    def forward(self, points: Tensor) -> Tensor:
        at_once = points.shape[1] if torch.is_grad_enabled() else _ENTRIES_AT_ONCE // (self.width * len(points) + 1) + 1
        states, outputs = [None] * len(self.layers), []
        if isinstance(self.domain, Categorical):
            points = self.domain.columns(points)
        for stretch in points.split(at_once, dim=1):
            features = self._inputs(stretch)
            with torch.autocast("cpu", enabled=False):  # PyTorch's LSTM fails under it, on a CPU without bfloat16
                for place, layer in enumerate(self.layers):
                    features, states[place] = layer(features, states[place])
            if self.running:
                outputs.append(self.readout(features))
        return torch.cat(outputs, 1) if self.running else self.readout(features[:, -1])

    def _inputs(self, points: Tensor) -> Tensor:
        if self.embedding is not None:
            return self.embedding(points)
        if self.domain.letters is None:
            return points[..., None]
        letters = torch.arange(len(self.domain.letters), device=points.device)
        return (self.domain.tokens(points)[..., None] == letters).to(next(self.parameters()).dtype)
