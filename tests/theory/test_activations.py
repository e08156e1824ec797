import pickle

import pytest
import torch

from gotu_pl.errors import InputError
from gotu_pl.theory import read_activation


@pytest.mark.parametrize(
    ("source", "formula"),
    [
        ("ReLU", lambda x: x.clamp(min=0)),
        ("shifted_relu", lambda x: x.clamp(min=0) - 1),
        ("sigmoid", lambda x: 1 / (1 + (-x).exp())),
        ("softplus", lambda x: x.exp().log1p()),
        ("(1+x)^6 / 1000", lambda x: (1 + x) ** 6 / 1000),
        ("1e-1x(2 - x) - x²", lambda x: 0.1 * x * (2 - x) - x * x),
        ("z^2", lambda x: x * x),
        ("torch.tanh", torch.tanh),
        ("torch.nn.Tanh", torch.tanh),
        (torch.sin, torch.sin),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_values_dtype_and_gradient(source, formula, dtype):
    activation = pickle.loads(pickle.dumps(read_activation(source)))
    x = torch.linspace(-2, 3, 12, dtype=dtype).view(3, 4).requires_grad_()
    torch.testing.assert_close(activation(x), formula(x))
    torch.testing.assert_close(*(torch.autograd.grad(f(x).sum(), x) for f in (activation, formula)))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("rleu", "Did you mean 'relu'"),
        ("x1^2", "'x1' is not known"),
        ("exp(x)", "'exp' is not known"),
        ("1/x", "not a polynomial"),
        ("3", "not a polynomial"),
        ("(1+x", "never closed"),
        ("", "empty"),
        ("torch.no_such_thing", "Cannot import"),
        ("torch.nn.Linear", "without arguments"),
        (2, "not a function"),
    ],
)
def test_bad_sources_name_their_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        read_activation(source)
