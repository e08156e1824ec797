"""The recurrent cells and the position encodings, against their definitions."""

import pytest
import torch
from torch import nn

from gotu_pl import InputError, Recurrent, Transformer
from gotu_pl.measure.outputs import Outputs
from gotu_pl.models import recurrent
from gotu_pl.theory import BooleanCube, Gaussian

CELLS = ["rnn", "gru", "lstm", "linear", "signed_linear"]
POINTS = BooleanCube(5).points().double()


def built(model, dimension=5, running=False):
    torch.manual_seed(0)
    model.wanted_outputs = Outputs(running=running)
    return model.build(BooleanCube(dimension)).double()


def transformer(**arguments):
    return Transformer(width=6, heads=2, head_width=4, mlp_width=5, **{"depth": 2, **arguments})


@pytest.mark.parametrize("cell", CELLS)
def test_a_running_output_is_that_of_the_prefix_however_the_input_is_cut_up(cell, monkeypatch):
    last, running = (built(Recurrent(cell, 4, 2), running=each) for each in (False, True))
    expected = torch.stack([last(POINTS[:, :length]) for length in range(1, 6)], 1)
    torch.testing.assert_close(running(POINTS), expected)
    monkeypatch.setattr(recurrent, "_ENTRIES_AT_ONCE", 200)
    with torch.no_grad():
        torch.testing.assert_close(running(POINTS), expected)
        torch.testing.assert_close(last(POINTS), expected[:, -1])
    assert running(POINTS[:0]).shape == (0, 5)
    assert Recurrent(cell, 4).build(Gaussian(2))(torch.randn(3, 7)).shape == (3,)


@pytest.mark.parametrize(("cell", "least"), [("linear", 0), ("signed_linear", -1)])
def test_a_linear_recurrence_is_its_closed_form_and_its_eigenvalues_fill_their_range(cell, least):
    layer, inputs = built(Recurrent(cell, 4)).network.layers[0], torch.randn(3, 6, 2).double()
    a, b = layer.eigenvalues(inputs), layer.input(inputs)
    torch.testing.assert_close(layer(inputs)[1], sum(a[:, t + 1 :].prod(1) * b[:, t] for t in range(6)))
    assert [each.item() for each in layer.eigenvalues(100 * inputs).aminmax()] == [least, 1]


def test_one_negative_eigenvalue_gives_the_parity_at_any_length():
    """With h ← x h + [x = -1], the state is 1 where the number of -1s is odd."""
    model = built(Recurrent("signed_linear", 1))
    layer, values = model.network.layers[0], [9, -9, 0, 0, 1, 0, 1, 0, -2, 1]
    nn.utils.vector_to_parameters(
        torch.tensor(values).double(), [*layer.parameters(), *model.network.readout.parameters()]
    )
    points = torch.randn(20, 1000).sign().double()
    assert torch.equal(model(points), points.prod(1))


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("positions", ["rotary", "alibi"])
def test_attention_is_that_of_the_definition(positions, causal):
    layer, tokens = built(transformer(positions=positions, causal=causal)).network.layers[0], torch.randn(7, 6).double()
    q, k, v = (each(layer.norm(tokens)).view(7, 2, 4) for each in (layer.query, layer.key, layer.value))
    scores = torch.full((2, 7, 7), -torch.inf).double()
    for h, i, j in torch.cartesian_prod(*map(torch.arange, scores.shape)).tolist():
        if j <= i or not causal:
            turns = (
                torch.exp(1j * (i - j) * torch.tensor([1, 0.01], dtype=torch.float64)) if positions == "rotary" else 1
            )
            pairs = torch.complex(*q[i, h].chunk(2)) * torch.complex(*k[j, h].chunk(2)).conj() * turns
            scores[h, i, j] = pairs.real.sum() / 2 - (positions == "alibi") * [1 / 16, 1 / 256][h] * abs(i - j)
    mixed = tokens + layer.merge(torch.einsum("hij,jhc->ihc", scores.softmax(2), v).flatten(1))
    torch.testing.assert_close(layer(tokens[None])[0], mixed + layer.mlp(mixed))
    torch.testing.assert_close(layer(tokens[None], class_only=True)[0], (mixed + layer.mlp(mixed))[-1:])


@pytest.mark.parametrize(("flag", "name"), [(True, "learned"), (False, "none")])
def test_true_and_false_keep_their_meaning(flag, name):
    one, other = (built(transformer(positions=each)) for each in (flag, name))
    assert torch.equal(one(POINTS), other(POINTS))
    assert torch.allclose(one(POINTS), one(POINTS.flip(1))) != flag


@pytest.mark.parametrize("positions", ["learned", "none", "rotary", "alibi"])
@pytest.mark.parametrize("start_token", [False, True])
def test_a_causal_running_output_depends_on_its_prefix_alone(positions, start_token):
    """Attention among equal tokens gives their value back, so it takes learned positions or a start to count."""
    model = built(transformer(positions=positions, causal=True, start_token=start_token), running=True)
    torch.testing.assert_close(model(POINTS)[:, :3], model(POINTS[:, :3]))
    assert not torch.allclose(model(POINTS)[:, 0], model(-POINTS)[:, 0])
    constant = model(-torch.ones(1, 5).double())
    assert torch.allclose(constant, constant[:, :1]) == (positions != "learned" and not start_token)


def test_what_a_position_encoding_cannot_do_is_refused():
    with pytest.raises(InputError, match="learned positions for lengths up to 4, not 5"):
        built(transformer(), dimension=4)(POINTS)
    with pytest.raises(InputError, match="must be even"):
        Transformer(positions="rotary", head_width=3)
