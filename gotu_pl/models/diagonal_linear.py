"""The diagonal linear network."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import require_at_least
from gotu_pl.models.module import GotuModule
from gotu_pl.theory import Domain


class DiagonalLinear(GotuModule):
    """f(x) = b + Σ_i (Π_l w_i^(l)) x_i, for layers l from 1 to L (Definition 14).

    From a small scale, it ignores a bit x_k that is frozen in training (Theorem 15), so its loss on the unseen set
    tends to 4 f̂({k})² for a linear target (Remark 21). The theorem is about gradient flow: the default optimizer is SGD
    with small steps.

    Args:
        depth: The number L of layers.
        init_scale: The α of Theorem 15: every parameter starts from U(-α, α).
    """

    default_optimizer: Mapping[str, Any] = {"class_path": "torch.optim.SGD", "init_args": {"lr": 1e-3}}

    def __init__(self, depth: int = 2, init_scale: float = 0.01, **kwargs: Any) -> None:
        check_arguments(DiagonalLinear, locals())
        super().__init__(init_scale=init_scale, **kwargs)
        require_at_least(1, depth=depth)
        self.depth = depth

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        return _Network(domain, self.depth, self.wanted_outputs.class_axis)


class _Network(nn.Module):
    """`weights` (L, d) has a row for each layer. With k classes it is (L, d, k): a network for each logit."""

    def __init__(self, domain: Domain, depth: int, class_axis: tuple[int, ...]) -> None:
        super().__init__()
        self.domain = domain
        self.weights = nn.Parameter(torch.empty(depth, domain.encoded_size, *class_axis).uniform_(-1, 1))
        self.bias = nn.Parameter(torch.empty(class_axis).uniform_(-1, 1))

    @override
    def forward(self, points: Tensor) -> Tensor:
        # The gradient of `prod` looks for zeros on the host, which would wait for a GPU.
        slope = self.weights.prod(0) if self.weights.is_cpu else reduce(torch.mul, self.weights.unbind())
        return self.bias + self.domain.encode(points) @ slope
