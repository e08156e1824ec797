"""An optimizer is torch's own, and Muon gets the hidden layers alone."""

import copy
from functools import partial
from itertools import pairwise

import pytest
import torch
from torch import nn

from gotu_pl import MLP, SOAP, DeepLinear, GotuModule, InputError, MeanField, Recurrent, Transformer
from gotu_pl.theory import BooleanCube, RootsOfUnity

CUBE = BooleanCube(4)
needs_muon = pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="this torch has no Muon")
MUON = {"class_path": "Muon", "init_args": {"lr": 0.02}}


def descend(model, optimizer, steps=5):
    points = CUBE.points().to(model.dtype)
    for _ in range(steps):
        optimizer.zero_grad()
        (model(points) - points[:, 0]).square().mean().backward()
        optimizer.step()
    return model.state_dict()


def with_strides(network):
    """The first layer's weight becomes every other column of a wider matrix."""
    network[0].weight.data = torch.randn(8, 8, dtype=network[0].weight.dtype)[:, ::2]


def strided_model(dtype, **arguments):
    torch.manual_seed(0)
    model = MLP([8], **arguments).build(CUBE).to(dtype)
    with_strides(model.network)
    return model


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("kind", [torch.optim.SGD, torch.optim.Adam, torch.optim.AdamW])
def test_the_steps_are_those_of_torchs_plain_optimizer(kind, dtype):
    model, plain = strided_model(dtype, optimizer=partial(kind, lr=0.05)), strided_model(dtype)
    expected = descend(plain, kind(plain.parameters(), lr=0.05, fused=False))
    torch.testing.assert_close(descend(model, model.configure_optimizers()), expected, atol=0, rtol=0)


@pytest.mark.parametrize(("dtype", "rounding"), [(torch.float64, 1e-9), (torch.float32, 1e-4), (torch.bfloat16, 0.02)])
def test_the_fused_kernel_inside_soap_changes_nothing_but_rounding(dtype, rounding):
    results = []
    for fused in (None, False):
        model = strided_model(dtype)
        results.append(descend(model, SOAP(model.parameters(), lr=0.03, eps=1e-3, basis_every=3, fused=fused)))
    torch.testing.assert_close(*results, atol=rounding, rtol=0)
    start = strided_model(dtype).state_dict()
    assert all((results[0][name] - start[name]).abs().max() > 2 * rounding for name in start)


class HeadFirst(GotuModule):
    """Its readout has two rows, is made first, and is not called `readout`."""

    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.head, self.skip = nn.Linear(6, 2), nn.Linear(4, 2)
        self.norm, self.body = nn.BatchNorm1d(6), nn.LazyLinear(6)

    def forward(self, points):
        return torch.view_as_complex(self.head(self.norm(self.body(points)).relu_()) + self.skip(points))


class Pooled(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 6), nn.ReLU(), nn.AdaptiveAvgPool1d(1))


def under_muon(model):
    muon, adamw = ({id(each) for each in group["params"]} for group in model.configure_optimizers().param_groups)
    assert muon ^ adamw == {id(each) for each in model.parameters() if each.requires_grad}
    return {name.removeprefix("network.") for name, each in model.named_parameters() if id(each) in muon}


@needs_muon
@pytest.mark.parametrize(
    ("make", "domain", "hidden"),
    [
        (partial(MLP, [512, 4]), CUBE, {"0.weight", "2.weight"}),
        (partial(MLP, [6]), RootsOfUnity(2, 3), {"1.weight"}),
        (partial(DeepLinear, 3, 5), CUBE, {"layers.0.weight", "layers.1.weight"}),
        (partial(MeanField, 8), CUBE, {"neurons"}),
        (partial(Recurrent, "gru", 4), CUBE, {"layers.0.weight_ih_l0", "layers.0.weight_hh_l0"}),
        (
            partial(Transformer, 4, 1, 1, 4, 4),
            CUBE,
            {f"layers.0.{name}.weight" for name in ("query", "key", "value", "merge", "mlp.1", "mlp.3")},
        ),
        (HeadFirst, CUBE, {"body.weight"}),
    ],
)
def test_muon_gets_the_hidden_matrices_alone(make, domain, hidden):
    assert under_muon(make(optimizer=MUON).build(domain)) == hidden


@needs_muon
def test_finding_the_readout_leaves_no_trace():
    model = HeadFirst(optimizer=MUON).build(CUBE)
    random_state = torch.get_rng_state()
    model.configure_optimizers()
    assert torch.equal(torch.get_rng_state(), random_state)
    assert (model.norm.training, model.norm.num_batches_tracked) == (True, 0)
    assert all(each.grad is None for each in model.parameters())


@needs_muon
def test_a_doubtful_readout_is_named_and_an_unknown_one_refused():
    with pytest.warns(UserWarning, match="leaves network.2 to AdamW"):
        assert under_muon(Pooled(optimizer=MUON).build(CUBE)) == {"0.weight"}
    with pytest.raises(InputError, match="points of a domain"):
        HeadFirst(optimizer=MUON).configure_optimizers()


@needs_muon
def test_a_new_run_with_no_hidden_matrix_is_refused(fit):
    outcome = fit("--model=DeepLinear", "--model.depth=1", "--optimizer=Muon")
    assert (outcome.code, "hidden layers, and this network has none" in outcome.err) == (2, True), outcome.err


@needs_muon
@pytest.mark.parametrize("sizes", [(4, 6, 1), (4, 1)])
def test_a_state_in_which_muon_has_every_matrix_goes_on_so(sizes):
    network = nn.Sequential(*(nn.Linear(*pair, bias=False) for pair in pairwise(sizes)))
    model = MLP([6], optimizer=MUON).build(CUBE)
    model.network = network
    muon = torch.optim.Muon(network.parameters(), lr=0.02)
    descend(model, muon)
    resumed = copy.deepcopy(model)
    optimizer = resumed.configure_optimizers()
    optimizer.load_state_dict(copy.deepcopy(muon.state_dict()))
    torch.testing.assert_close(descend(resumed, optimizer), descend(model, muon), atol=0, rtol=0)
