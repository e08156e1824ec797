"""Each tuned network against its definition, written out plainly on the same parameters."""

import itertools
import math

import pytest
import torch
from torch import nn

from gotu_pl import MLP, DeepLinear, DiagonalLinear, InputError, MeanField, RandomFeatures, Transformer
from gotu_pl.models import two_layer
from gotu_pl.theory import Alphabet, BooleanCube, Gaussian


def bits(count, dimension=5):
    return torch.randint(2, (count, dimension)).double() * 2 - 1


def built(model, dimension=5):
    return model.build(BooleanCube(dimension)).double()


def assert_same_function(model, definition, points):
    parameters = [each for each in model.parameters() if each.requires_grad]
    ours, plain, direction = model(points), definition(points), torch.randn(len(points), dtype=torch.float64)
    torch.testing.assert_close(ours, plain, rtol=1e-10, atol=1e-12)
    gradients = [torch.autograd.grad(outputs, parameters, direction) for outputs in (ours, plain)]
    torch.testing.assert_close(*gradients, rtol=1e-9, atol=1e-11)
    with torch.no_grad():
        torch.testing.assert_close(model(points), plain, rtol=1e-10, atol=1e-12)


def hidden_layer(network, points):
    return points @ network.neurons[:, :-1].T + network.neurons[:, -1]


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


# One block; several of neurons and of points, the last ones short; an odd width; an empty share of a batch.
SIZES = [(64, 7), (10_000, 300), (4099, 513), (16, 0)]


@pytest.mark.parametrize(("width", "count"), SIZES)
def test_mean_field_is_the_mean_of_its_neurons(width, count):
    model = built(MeanField(width))
    network = model.network
    assert_same_function(model, lambda x: (hidden_layer(network, x).relu() * network.weights).mean(1), bits(count))


def test_the_sizes_above_do_span_several_blocks():
    neurons = torch.empty(10_000, 6)
    blocks = two_layer.Blocks(torch.empty(300, 6), neurons, reuse=False)
    assert blocks.points < 300
    assert len(blocks.split(neurons)) > 1


def test_mean_field_has_a_gradient_in_its_inputs():
    assert torch.autograd.gradcheck(built(MeanField(8)), torch.randn(3, 5, dtype=torch.float64, requires_grad=True))


@pytest.mark.parametrize(("width", "count"), SIZES)
@pytest.mark.parametrize(
    ("activation", "sigma", "normalize"),
    [("relu", lambda z: z.clamp(min=0), False), ("(1+x)^3", lambda z: (1 + z) ** 3, True)],
)
def test_random_features_are_definition_8(activation, sigma, normalize, width, count):
    model = built(RandomFeatures(width, activation, normalize))
    network, divisor = model.network, math.sqrt(width) if normalize else 1
    nn.init.normal_(network.weights)
    assert_same_function(model, lambda x: sigma(hidden_layer(network, x)) @ network.weights / divisor, bits(count))
    a = network.weights.detach() * math.sqrt(width) / divisor
    assert model.diagnostics() == {"weight_norm": pytest.approx(a.norm().item())}


def test_the_two_layer_models_start_as_in_the_paper():
    features, field = (kind().build(BooleanCube(16)) for kind in (RandomFeatures, MeanField))
    assert [tuple(each.shape) for each in features.parameters()] == [(2**13,)]
    assert not features.network.weights.any()
    assert features.network.neurons.std(0).tolist() == pytest.approx([1 / 4] * 17, rel=0.05)
    assert field.network.weights.shape == (2**16,)
    for values, bound in [(field.network.weights, 1), (field.network.neurons, 1 / 4)]:
        assert [values.min().item(), values.max().item()] == pytest.approx([-bound, bound], rel=1e-3)


@pytest.mark.parametrize("count", [0, 64, 200])
def test_a_wide_mlp_is_its_layers_in_turn(count):
    model = built(MLP([512, 7]))
    assert_same_function(model, lambda x: nn.Sequential(*model.network)(x)[:, 0], bits(count))


def test_a_hook_on_a_layer_of_a_wide_mlp_sees_a_row_for_each_point():
    model, shapes = built(MLP([512, 7])), []
    model.network[0].register_forward_hook(lambda layer, inputs, output: shapes.append(output.shape))
    model(bits(3))
    assert shapes == [(3, 512)]


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_a_diagonal_network_is_definition_14(depth):
    model = built(DiagonalLinear(depth, init_scale=0.5))
    network = model.network
    assert_same_function(model, lambda x: network.bias + (math.prod(network.weights) * x).sum(1), bits(9))
    assert len(network.weights) == depth
    assert 0.25 < network.weights.abs().max() <= 0.5


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_a_deep_linear_network_is_definition_16(depth):
    model = built(DeepLinear(depth, width=7))
    assert len(model.network.layers) == depth
    assert_same_function(model, lambda x: nn.Sequential(*model.network.layers)(x)[:, 0], bits(9))


def test_a_layers_share_of_the_bias_is_what_its_own_bias_adds():
    model, origin = built(DeepLinear(width=7)), torch.zeros(1, 5, dtype=torch.float64)
    shares = model.diagnostics()
    for number, layer in enumerate(model.network.layers, start=1):
        before = nn.Sequential(*model.network.layers)(origin)
        nn.init.zeros_(layer.bias)
        after = nn.Sequential(*model.network.layers)(origin)
        assert shares[f"bias/layer{number}"] == pytest.approx((before - after).item())


def test_the_initial_scale_multiplies_pytorchs_initialisation():
    scaled = DeepLinear(2, 3, init_scale=0.25).build(BooleanCube(5))
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Linear(5, 3), nn.Linear(3, 1))
    torch.testing.assert_close(list(scaled.parameters()), [0.25 * each for each in plain.parameters()])


def plain_transformer(model, points):
    """Every token through every layer, with attention written out."""
    network, length = model.network, points.shape[1] + 1
    indices = torch.cat([(points == -1).long(), torch.full((len(points), 1), 2)], dim=1)
    tokens = network.embedding.table.weight[indices] + (network.embedding.positions if model.positions else 0)
    hidden = torch.ones(length, length).triu(1).bool() & model.causal
    for layer in network.layers:
        normed = layer.norm(tokens)
        heads = []
        for q, k, v in zip(
            *(part(normed).chunk(model.heads, -1) for part in (layer.query, layer.key, layer.value)), strict=True
        ):
            heads.append((q @ k.mT / math.sqrt(model.head_width)).masked_fill(hidden, -math.inf).softmax(-1) @ v)
        tokens = tokens + layer.merge(torch.cat(heads, -1))
        tokens = tokens + layer.mlp(tokens)
    return network.readout(tokens)[:, -1, 0]


@pytest.mark.parametrize("count", [0, 11])
@pytest.mark.parametrize(("causal", "positions"), list(itertools.product([False, True], repeat=2)))
def test_the_transformer_is_the_plain_encoder(causal, positions, count):
    model = built(Transformer(8, 3, 3, 4, 6, causal, positions))
    model.network.points_at_once = 4
    assert_same_function(model, lambda x: plain_transformer(model, x), bits(count))


@pytest.mark.parametrize(("causal", "positions"), list(itertools.product([False, True], repeat=2)))
def test_the_order_of_the_bits_reaches_the_transformer_only_by_mask_or_positions(causal, positions):
    model, points = built(Transformer(8, 2, 2, 4, 8, causal, positions)), bits(20)
    assert torch.allclose(model(points), model(points.flip(1))) == (not causal and not positions)


def test_each_letter_of_an_alphabet_is_a_token_of_its_own():
    domain = Alphabet(2, (-1, 0, 0.1))
    embedding = Transformer(8, 1, positions=False).build(domain).network.embedding
    tokens, values = embedding(domain.points())[:, :-1].flatten(0, 1), domain.points().flatten()
    assert torch.equal((tokens[:, None] == tokens).all(-1), values[:, None] == values)


def test_the_default_transformer_has_the_papers_size():
    assert sum(each.numel() for each in Transformer().build(BooleanCube(15)).parameters()) // 10**5 == 63


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: MeanField(0), "width must be"),
        (lambda: MeanField(10**10), "past the limit"),
        (lambda: RandomFeatures(10**10), "past the limit"),
        (lambda: RandomFeatures(10**5, solver="min_norm"), "at most 32,768"),
        (lambda: RandomFeatures(solver="newton"), "solver must be"),
        (lambda: RandomFeatures(steps_per_epoch=0), "steps_per_epoch must be"),
        (lambda: RandomFeatures(activation="rellu"), "Did you mean 'relu'"),
        (lambda: RandomFeatures(activation=torch.sum), "each entry"),
        (lambda: RandomFeatures(activation=nn.Softmax(1)), "each entry"),
        (lambda: RandomFeatures(activation=math.tanh), "fails on a tensor"),
        (lambda: DiagonalLinear(init_scale=0), "init_scale must be"),
        (lambda: DeepLinear(depth=0), "depth must be"),
        (lambda: Transformer().build(Gaussian(5)), "finite alphabet"),
        (lambda: Transformer(width=1), "width must be"),
        (lambda: Transformer(heads=2.5), "heads must be"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        built(make())
