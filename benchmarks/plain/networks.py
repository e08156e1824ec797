"""The paper's models as one would first write them in PyTorch."""

from itertools import pairwise

import torch
from torch import Tensor, nn


def mlp(dimension: int) -> nn.Module:
    sizes = [dimension, 512, 1024, 512, 64]
    return nn.Sequential(
        *(part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())), nn.Linear(64, 1)
    )


def random_features(dimension: int, width: int = 2**13) -> nn.Module:
    hidden, output = nn.Linear(dimension, width).requires_grad_(False), nn.Linear(width, 1, bias=False)
    for parameter in hidden.parameters():
        nn.init.normal_(parameter, std=dimension**-0.5)
    nn.init.zeros_(output.weight)
    return nn.Sequential(hidden, nn.ReLU(), output)


class MeanField(nn.Module):
    """Two layers, and the mean in place of the sum."""

    def __init__(self, dimension: int, width: int = 2**16) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(dimension, width), nn.Linear(width, 1, bias=False)
        nn.init.uniform_(self.output.weight, -1, 1)

    def forward(self, points: Tensor) -> Tensor:
        """From (n, d) to (n, 1)."""
        return self.output(self.hidden(points).relu()) / self.hidden.out_features


class Layer(nn.Module):
    """A pre-norm layer. `nn.TransformerEncoderLayer` cannot have 6 heads of size 64 at width 256."""

    def __init__(self) -> None:
        super().__init__()
        self.norm, self.qkv, self.merge = nn.LayerNorm(256), nn.Linear(256, 3 * 384, bias=False), nn.Linear(384, 256)
        self.mlp = nn.Sequential(nn.LayerNorm(256), nn.Linear(256, 256), nn.GELU(), nn.Linear(256, 256))

    def forward(self, tokens: Tensor) -> Tensor:
        """From (n, d + 1, 256) to the same."""
        queries, keys, values = self.qkv(self.norm(tokens)).unflatten(-1, (3, 6, 64)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values)
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)


class Transformer(nn.Module):
    """Twelve layers, read out at a class token."""

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.table, self.positions = nn.Embedding(3, 256), nn.Parameter(torch.randn(dimension + 1, 256))
        self.layers = nn.Sequential(*(Layer() for _ in range(12)))
        self.readout = nn.Sequential(nn.LayerNorm(256), nn.Linear(256, 1))

    def forward(self, points: Tensor) -> Tensor:
        """From (n, d) to (n, 1)."""
        indices = nn.functional.pad((points < 0).long(), (0, 1), value=2)
        return self.readout(self.layers(self.table(indices) + self.positions)[:, -1])
