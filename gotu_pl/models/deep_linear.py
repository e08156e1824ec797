"""The fully connected linear network."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import require_at_least, require_positive
from gotu_pl.models.module import GotuModule
from gotu_pl.theory import Domain


class DeepLinear(GotuModule):
    """f(x) = w_Lᵀ(W_{L-1}ᵀ(... (W_1ᵀx + b_1) ...) + b_{L-1}) + b_L (Definition 16).

    Layer l adds w_Lᵀ ... W_{l+1}ᵀ b_l to the network's bias f(0). These shares are logged as `bias/layer1`,
    `bias/layer2` and so on. As `init_scale` shrinks, which is the α of Conjecture 17, all but the last vanish
    (Figure 11). The conjecture also has ‖b_1‖ vanish and each ‖W_l‖_F stay bounded: these norms are logged as
    `bias_norm/layer1`, `weight_norm/layer1` and so on. With classes, a share is a vector, and its norm is logged.

    Args:
        depth: The number L of layers, with the output layer.
        width: The size of each hidden layer.
        bias_speed: The conjecture's γ, which multiplies the gradient of b_1. Under SGD a frozen bit acts like a speed
            of 2 (Remark 20). An optimizer that normalises gradients, such as Adam, undoes it.
    """

    default_optimizer: Mapping[str, Any] = {"class_path": "torch.optim.SGD", "init_args": {"lr": 1e-4}}
    network: "_Network"

    def __init__(self, depth: int = 4, width: int = 256, bias_speed: float = 1.0, **kwargs: Any) -> None:
        check_arguments(DeepLinear, locals())
        super().__init__(**kwargs)
        require_at_least(1, depth=depth, width=width)
        require_positive(bias_speed=bias_speed)
        self.depth, self.width, self.bias_speed = depth, width, bias_speed

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        sizes = [domain.encoded_size, *[self.width] * (self.depth - 1), self.wanted_outputs.classes or 1]
        return _Network(domain, sizes, self.bias_speed)

    @override
    def diagnostics(self) -> dict[str, float]:
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            _, shares = self.network.collapsed()
        layers = self.network.layers
        found = {
            "bias": list(shares.norm(dim=1) if self.wanted_outputs.classes else shares),
            "bias_norm": [_norm(layer.bias) for layer in layers],
            "weight_norm": [_norm(layer.weight) for layer in layers],
        }
        return {f"{name}/layer{n}": float(value) for name, values in found.items() for n, value in enumerate(values, 1)}


def _norm(weights: Tensor) -> Tensor:
    """In double precision, since the squares of a tiny scale underflow. Apple's GPU has none."""
    return (weights.cpu() if weights.is_mps else weights).detach().double().norm()


class _Network(nn.Module):
    def __init__(self, domain: Domain, sizes: list[int], bias_speed: float) -> None:
        super().__init__()
        self.domain, self.bias_speed = domain, bias_speed
        self.layers: Any = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))

    def collapsed(self) -> tuple[Tensor, Tensor]:
        """The slope (d,) of the function, and each layer's share (L,) of its bias. For k logits, (k, d) and (L, k)."""
        *hidden, last = self.layers
        biases = [layer.bias for layer in self.layers]
        if self.bias_speed != 1:
            still = biases[0].detach()
            biases[0] = still + self.bias_speed * (biases[0] - still)  # the same value, with γ times the gradient
        slope, shares = last.weight.squeeze(0), [biases.pop().squeeze(0)]
        for layer in reversed(hidden):
            shares.insert(0, slope @ biases.pop())
            slope = slope @ layer.weight
        return slope, torch.stack(shares)

    @override
    def forward(self, points: Tensor) -> Tensor:
        # Multiplied out from the output's side, the hidden layers cost as much for a batch as for one point.
        slope, shares = self.collapsed()
        return self.domain.encode(points) @ slope.t() + shares.sum(0)
