"""Conjecture 17's norms and its γ, against what gradient descent must do."""

import pytest
import torch

from gotu_pl import DeepLinear, InputError
from gotu_pl.theory import BooleanCube

POINTS = torch.cartesian_prod(*[torch.tensor([1.0, -1.0], dtype=torch.float64)] * 3)
LABELS = 1 + POINTS @ torch.tensor([0.5, 1.0, -1.0], dtype=torch.float64)


def descend(model, points, rate, steps):
    optimizer = torch.optim.SGD(model.parameters(), rate)
    for _ in range(steps):
        optimizer.zero_grad()
        (model(points) - LABELS).square().mean().backward()
        optimizer.step()


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_a_frozen_bit_is_a_first_bias_of_speed_2(depth):
    """Remark 20."""
    frozen = DeepLinear(depth, 5).build(BooleanCube(4)).double()
    merged = DeepLinear(depth, 5, bias_speed=2).build(BooleanCube(3)).double()
    weights = dict(frozen.network.state_dict())
    weights["layers.0.bias"] = weights["layers.0.bias"] + weights["layers.0.weight"][:, 3]
    merged.network.load_state_dict(weights | {"layers.0.weight": weights["layers.0.weight"][:, :3]})
    with_the_bit = torch.nn.functional.pad(POINTS, (0, 1), value=1.0)
    descend(frozen, with_the_bit, 0.02, 20)
    descend(merged, POINTS, 0.02, 20)
    torch.testing.assert_close(merged(POINTS), frozen(with_the_bit), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("speed", [0.25, 1, 4])
def test_the_flow_conserves_theorem_18s_balance_of_norms(speed):
    model = DeepLinear(2, 5, speed).build(BooleanCube(3)).double()

    def squares():
        found = model.diagnostics()
        first = found["weight_norm/layer1"] ** 2 + found["bias_norm/layer1"] ** 2 / speed
        return first, found["weight_norm/layer2"] ** 2

    before = squares()
    descend(model, POINTS, 0.002, 300)
    first, second = (new - old for new, old in zip(squares(), before, strict=True))
    assert abs(second) > 0.1
    assert first == pytest.approx(second, rel=0.02)


@pytest.mark.parametrize("speed", [0, -1, float("nan"), "fast"])
def test_a_speed_that_is_not_positive_is_refused(speed):
    with pytest.raises(InputError, match="bias_speed"):
        DeepLinear(bias_speed=speed)
