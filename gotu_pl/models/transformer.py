"""The Transformer encoder, with a token for each coordinate."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import InputError, require_at_least
from gotu_pl.models.module import GotuModule
from gotu_pl.models.pairs import FromPair
from gotu_pl.theory import Domain

# Without gradients, a CPU takes so many points at once that their widest activations have this many entries.
_ENTRIES_ON_A_CPU = 2**21


class Transformer(GotuModule):
    """An encoder whose output is a linear function of its class token (appendix B.1.1).

    The coordinates share an embedding of their values. The class token comes after them, where a causal mask lets it
    see them all. Embeddings start from N(0, 1). Each layer adds attention and then a GELU network, each with a
    LayerNorm before it, and there is one more before the output.

    Args:
        width: The size of a token.
        depth: The number of layers.
        heads: The number of attention heads.
        head_width: The size of each head's queries, keys and values.
        mlp_width: The hidden size of each layer's GELU network.
        causal: Whether a token attends only to itself and those before it (section 7.2).
        positions: Whether a learnt embedding of each position is added. With neither this nor `causal`, the output
            does not depend on the order of the coordinates.
    """

    takes_complex_inputs = True
    default_optimizer: Mapping[str, Any] = {
        "class_path": "torch.optim.Adam",
        "init_args": {"lr": 1e-5, "weight_decay": 1e-3},
    }

    def __init__(
        self,
        width: int = 256,
        depth: int = 12,
        heads: int = 6,
        head_width: int = 64,
        mlp_width: int = 256,
        causal: bool = False,
        positions: bool = True,
        **kwargs: Any,
    ) -> None:
        check_arguments(Transformer, locals())
        super().__init__(**kwargs)
        require_at_least(2, width=width)  # LayerNorm makes a token of size 1 constant
        require_at_least(1, depth=depth, heads=heads, head_width=head_width, mlp_width=mlp_width)
        self.width, self.depth, self.mlp_width = width, depth, mlp_width
        self.heads, self.head_width = heads, head_width
        self.causal, self.positions = causal, positions

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        if domain.letters is None:
            raise InputError(f"The Transformer makes tokens from a finite alphabet, and {domain} has none.")
        embedding = _Embedding(domain, self.width, self.positions)
        sizes = self.width, self.heads, self.head_width, self.mlp_width
        layers = [_Layer(*sizes, causal=self.causal) for _ in range(self.depth)]
        widest = max(self.width, 3 * self.heads * self.head_width, self.mlp_width)
        return _Network(embedding, layers, self.width, max(1, _ENTRIES_ON_A_CPU // (widest * (domain.dimension + 1))))


class _Embedding(nn.Module):
    """From points (n, d) to tokens (n, d + 1, width). Row k of `table` is for letter k, and its last for the class."""

    def __init__(self, domain: Domain, width: int, positions: bool) -> None:
        super().__init__()
        self.domain, self.class_token = domain, len(domain.letters or ())
        self.table = nn.Embedding(self.class_token + 1, width)
        self.positions = nn.Parameter(torch.randn(domain.dimension + 1, width)) if positions else None

    @override
    def forward(self, points: Tensor) -> Tensor:
        tokens = self.table(nn.functional.pad(self.domain.tokens(points), (0, 1), value=self.class_token))
        return tokens if self.positions is None else tokens + self.positions


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, head_width: int, mlp_width: int, *, causal: bool) -> None:
        super().__init__()
        self.head_shape, self.causal = (heads, head_width), causal
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value = (nn.Linear(width, heads * head_width, bias=False) for _ in range(3))
        self.merge = nn.Linear(heads * head_width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, mlp_width), nn.GELU(), nn.Linear(mlp_width, width)
        )

    @override
    def forward(self, tokens: Tensor, *, class_only: bool = False) -> Tensor:
        """The next tokens (n, d + 1, width), or only the next class token (n, 1, width)."""
        normed = asking = self.norm(tokens)
        if class_only:
            tokens, asking = tokens[:, -1:], normed[:, -1:]
        parts = self.query(asking), self.key(normed), self.value(normed)
        queries, keys, values = (part.unflatten(-1, self.head_shape).transpose(1, 2) for part in parts)
        masked = self.causal and not class_only  # the mask hides nothing from the last token
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, is_causal=masked)
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)


class _Network(nn.Module):
    def __init__(self, embedding: _Embedding, layers: list[_Layer], width: int, points_at_once: int) -> None:
        super().__init__()
        self.embedding, self.layers = embedding, nn.ModuleList(layers)
        output = [nn.Linear(width, 2), FromPair()] if embedding.domain.is_complex else [nn.Linear(width, 1)]
        self.readout = nn.Sequential(nn.LayerNorm(width), *output)
        self.points_at_once = points_at_once

    @override
    def forward(self, points: Tensor) -> Tensor:
        if torch.is_grad_enabled() or not points.is_cpu:
            return self._outputs(points)
        return torch.cat([self._outputs(some) for some in points.split(self.points_at_once)])

    def _outputs(self, points: Tensor) -> Tensor:
        tokens = self.embedding(points)
        *early, last = self.layers
        for layer in early:
            tokens = layer(tokens)
        return self.readout(last(tokens, class_only=True)[:, 0])
