"""A model of your own: an LSTM that reads the bits in order.

gotu fit --config examples/lstm.yaml
"""

from typing import Any

from torch import Tensor, nn

from gotu_pl import GotuModule
from gotu_pl.theory import Domain


class LSTM(GotuModule):
    """Reads one coordinate a step, and predicts from its last state.

    Args:
        width: The size of the state.
        depth: The number of stacked layers.
    """

    def __init__(self, width: int = 64, depth: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)  # takes the optimizer and the symmetry regularizer
        self.width, self.depth = width, depth

    def build_network(self, domain: Domain) -> nn.Module:
        """A recurrent network takes any dimension, so this one has no use for the domain."""
        return Reader(self.width, self.depth)


class Reader(nn.Module):
    """The network itself: any module will do."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, width, depth, batch_first=True)
        self.readout = nn.Linear(width, 1)

    def forward(self, points: Tensor) -> Tensor:
        """From points (n, d) to outputs (n, 1)."""
        states, _ = self.lstm(points[..., None])
        return self.readout(states[:, -1])
