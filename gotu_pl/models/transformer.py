"""The Transformer encoder, with a token for each coordinate."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import InputError, require_at_least
from gotu_pl.measure.outputs import Outputs
from gotu_pl.models.module import GotuModule
from gotu_pl.models.readout import readout
from gotu_pl.theory import Categorical, Domain

# Without gradients, a CPU takes so many points at once that their widest activations have this many entries.
_ENTRIES_ON_A_CPU = 2**21
_ROTARY_BASE = 10_000


class Transformer(GotuModule):
    """An encoder whose output is a linear function of its class token (appendix B.1.1).

    The coordinates share an embedding of their values. The class token comes after them, where a causal mask lets it
    see them all. Embeddings start from N(0, 1). Each layer adds attention and then a GELU network, each with a
    LayerNorm before it, and there is one more before the output. With `running` there is no class token, and each
    position has an output. On `Categorical`, each letter of each site has an embedding of its own.

    Args:
        width: The size of a token.
        depth: The number of layers.
        heads: The number of attention heads.
        head_width: The size of each head's queries, keys and values.
        mlp_width: The hidden size of each layer's GELU network.
        causal: Whether a token attends only to itself and those before it (section 7.2).
        positions: `learned` (or true) adds an embedding of each position, up to the longest length that the model is
            built for. `rotary` turns queries and keys by their positions (Su et al., 2021), and `alibi` lowers
            attention with distance (Press et al., 2022). With `none` (or false) and without `causal`, the output does
            not depend on the order of the coordinates.
        start_token: Whether a token comes before the coordinates. With `running` and positions that are not learned,
            only this tells the prefixes of a constant input apart, as parity must.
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
        positions: bool | Literal["learned", "none", "rotary", "alibi"] = True,
        start_token: bool = False,
        **kwargs: Any,
    ) -> None:
        check_arguments(Transformer, locals())
        super().__init__(**kwargs)
        require_at_least(2, width=width)  # LayerNorm makes a token of size 1 constant
        require_at_least(1, depth=depth, heads=heads, head_width=head_width, mlp_width=mlp_width)
        self.width, self.depth, self.mlp_width = width, depth, mlp_width
        self.heads, self.head_width = heads, head_width
        self.causal, self.positions, self.start_token = causal, positions, start_token
        if positions == "rotary" and head_width % 2:
            raise InputError(f"Rotary positions turn pairs of entries, so head_width must be even, not {head_width}.")

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        if domain.letters is None:
            raise InputError(f"The Transformer makes tokens from a finite alphabet, and {domain} has none.")
        kind = self.positions if isinstance(self.positions, str) else "learned" if self.positions else "none"
        embedding = _Embedding(domain, self.width, kind == "learned", running=self.wanted_outputs.running)
        sizes = self.width, self.heads, self.head_width, self.mlp_width
        layers = [_Layer(*sizes, causal=self.causal, positions=kind) for _ in range(self.depth)]
        widest = max(self.width, 3 * self.heads * self.head_width, self.mlp_width)
        return _Network(embedding, layers, self.width, widest, self.wanted_outputs, start_token=self.start_token)


class _Embedding(nn.Module):
    """From points (n, d) to tokens (n, d + 1, width). Row k of `table` is for letter k, and its last for the class.

    The class token has the last row of `positions` at any length.
    """

    def __init__(self, domain: Domain, width: int, positions: bool, *, running: bool) -> None:
        super().__init__()
        self.domain, self.running = domain, running
        # Letters at different sites have nothing in common, whatever they are called.
        if isinstance(domain, Categorical):
            self.to_tokens, self.class_token = domain.columns, domain.encoded_size
        else:
            self.to_tokens, self.class_token = domain.tokens, len(domain.letters or ())
        self.table = nn.Embedding(self.class_token + 1, width)
        self.positions = nn.Parameter(torch.randn(domain.dimension + 1, width)) if positions else None

    @override
    def forward(self, points: Tensor) -> Tensor:
        letters, length, positions = self.to_tokens(points), points.shape[1], self.positions
        tokens = self.table(letters if self.running else nn.functional.pad(letters, (0, 1), value=self.class_token))
        if positions is None:
            return tokens
        if length > self.domain.dimension:
            raise InputError(
                f"The Transformer has learned positions for lengths up to {self.domain.dimension}, not {length}. "
                "Rotary, alibi and none have no such limit."
            )
        if self.running:
            return tokens + positions[:length]
        return tokens + (
            positions if length == self.domain.dimension else torch.cat([positions[:length], positions[-1:]])
        )


def _rotated(parts: Tensor, first: int) -> Tensor:
    """Queries or keys (n, heads, t, size) from position `first` on. Entries k and k + size/2 turn as one pair."""
    half, dtype = parts.shape[-1] // 2, torch.promote_types(parts.dtype, torch.float32)
    places = torch.arange(first, first + parts.shape[-2], dtype=dtype, device=parts.device)
    pairs = torch.arange(half, dtype=dtype, device=parts.device)
    angles = places[:, None] * _ROTARY_BASE ** (-pairs / half)
    cos, sin, (real, imaginary) = angles.cos().to(parts.dtype), angles.sin().to(parts.dtype), parts.chunk(2, -1)
    return torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos], -1)


def _alibi(queries: Tensor, length: int, *, causal: bool) -> Tensor:
    """What is added to the scores (1, H, t, length) of the last t positions. Head h has the slope 2^(-8h/H)."""
    (_, heads, count, _), places = queries.shape, torch.arange(length, device=queries.device)
    slopes = 2 ** (-8 / heads * torch.arange(1, heads + 1, dtype=queries.dtype, device=queries.device))
    distances = places[length - count :, None] - places
    scores = -slopes[None, :, None, None] * distances.abs()
    return scores.masked_fill(distances < 0, -torch.inf) if causal else scores


class _Layer(nn.Module):
    def __init__(
        self, width: int, heads: int, head_width: int, mlp_width: int, *, causal: bool, positions: str
    ) -> None:
        super().__init__()
        self.head_shape, self.causal, self.positions = (heads, head_width), causal, positions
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
        bias = None
        if self.positions == "rotary":
            queries, keys = _rotated(queries, normed.shape[1] - asking.shape[1]), _rotated(keys, 0)
        elif self.positions == "alibi":
            bias, masked = _alibi(queries, normed.shape[1], causal=masked), False
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, bias, is_causal=masked)
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)


class _Network(nn.Module):
    def __init__(
        self,
        embedding: _Embedding,
        layers: list[_Layer],
        width: int,
        widest: int,
        outputs: Outputs,
        *,
        start_token: bool,
    ) -> None:
        super().__init__()
        self.embedding, self.layers, self.widest = embedding, nn.ModuleList(layers), widest
        self.readout = nn.Sequential(nn.LayerNorm(width), *readout(width, outputs.at_a_position, embedding.domain))
        self.start = nn.Parameter(torch.randn(width)) if start_token else None

    @override
    def forward(self, points: Tensor) -> Tensor:
        if torch.is_grad_enabled() or not points.is_cpu:
            return self._outputs(points)
        at_once = max(1, _ENTRIES_ON_A_CPU // (self.widest * (points.shape[1] + 1)))
        return torch.cat([self._outputs(some) for some in points.split(at_once)])

    def _outputs(self, points: Tensor) -> Tensor:
        tokens = self.embedding(points)
        if self.start is not None:
            tokens = torch.cat([self.start.expand(len(tokens), 1, -1), tokens], 1)
        *early, last = self.layers
        for layer in early:
            tokens = layer(tokens)
        if self.embedding.running:
            return self.readout(last(tokens)[:, -points.shape[1] :])
        return self.readout(last(tokens, class_only=True)[:, 0])
