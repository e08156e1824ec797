"""Complex numbers as pairs of reals, so that real layers, optimizers and precision settings work on them."""

import torch
from torch import Tensor, nn
from typing_extensions import override


class ToPairs(nn.Module):
    """From complex points (n, d) to their real and imaginary parts (n, 2d)."""

    @override
    def forward(self, points: Tensor) -> Tensor:
        return torch.view_as_real(points).flatten(1)


class FromPair(nn.Module):
    """From a real and an imaginary part (..., 2) to complex outputs (...)."""

    @override
    def forward(self, parts: Tensor) -> Tensor:
        # There is no complex bfloat16.
        return torch.complex(*parts.to(torch.promote_types(parts.dtype, torch.float32)).unbind(-1))
