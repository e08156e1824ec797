"""The two-layer network in the mean-field parametrization."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import require_at_least
from gotu_pl.models import two_layer
from gotu_pl.models.module import GotuModule
from gotu_pl.theory import Domain


class MeanField(GotuModule):
    """f(x) = (1/N) Σ_i a_i relu(⟨w_i, x⟩ + b_i), with both layers trained (appendix B.1.1).

    a_i starts from U(-1, 1), and w_i and b_i from U(-1/√d, 1/√d). Gradients shrink as 1/N, so the learning rate must
    grow with N: the default, SGD at 1000, is for the default width.

    Args:
        width: The number N of neurons.
    """

    default_optimizer: Mapping[str, Any] = {"class_path": "torch.optim.SGD", "init_args": {"lr": 1000.0}}

    def __init__(self, width: int = 2**16, **kwargs: Any) -> None:
        check_arguments(MeanField, locals())
        super().__init__(**kwargs)
        require_at_least(1, width=width)
        self.width = width

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        two_layer.check_width(self.width, domain.encoded_size)
        return _Network(domain, self.width, self.wanted_outputs.class_axis)


class _Network(nn.Module):
    """`neurons` (N, d + 1) has the rows (w_i, b_i), and `weights` (N,) is a. With k classes, it is (N, k)."""

    def __init__(self, domain: Domain, width: int, class_axis: tuple[int, ...]) -> None:
        super().__init__()
        self.domain, bound = domain, domain.dimension**-0.5
        self.neurons = nn.Parameter(torch.empty(width, domain.encoded_size + 1).uniform_(-bound, bound))
        self.weights = nn.Parameter(torch.empty(width, *class_axis).uniform_(-1, 1))

    @override
    def forward(self, points: Tensor) -> Tensor:
        inputs = two_layer.with_ones(self.domain.encode(points.to(self.weights.dtype)))
        # The backward pass runs outside autocast, and must find the same neurons active as this one.
        with torch.autocast(points.device.type, enabled=False):
            if inputs.requires_grad or self.weights.dim() > 1:
                return two_layer.outputs(inputs, self.neurons, self.weights, torch.relu) / len(self.weights)
            return _ReluSum.apply(inputs, self.neurons, self.weights) / len(self.weights)


class _ReluSum(torch.autograd.Function):
    """Σ_i a_i relu(⟨v_i, z⟩) for neurons v and inputs z, which keeps no activation for its gradient.

    For output gradients g, let s_i = Σ_j g_j 1[⟨v_i, z_j⟩ > 0] z_j. Then v_i has the gradient a_i s_i; and since
    relu(t) = t 1[t > 0], a_i has ⟨v_i, s_i⟩.
    """

    @staticmethod
    @override
    def forward(ctx: Any, inputs: Tensor, neurons: Tensor, weights: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, neurons, weights)
        return two_layer.outputs(inputs, neurons, weights, torch.relu)

    @staticmethod
    @override
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        inputs, neurons, weights = ctx.saved_tensors
        blocks = two_layer.Blocks(inputs, neurons, reuse=True)
        batches = list(zip(inputs.split(blocks.points), (gradient[:, None] * inputs).split(blocks.points), strict=True))
        of_neurons, of_weights = torch.empty_like(neurons), torch.empty_like(weights)
        for block, share, of_block, of_share in blocks.split(neurons, weights[:, None], of_neurons, of_weights):
            terms = (blocks.sums(some, block).gt_(0).bmm(scaled.expand(len(block), -1, -1)) for some, scaled in batches)
            sums = reduce(Tensor.add_, terms)
            torch.mul(sums, share, out=of_block)
            torch.sum(sums.mul_(block), -1, out=of_share)
        return None, of_neurons, of_weights
