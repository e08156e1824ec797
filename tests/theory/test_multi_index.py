import pytest
import torch

from gotu_pl import InputError
from gotu_pl.theory import multi_index_reduction
from gotu_pl.theory.randomness import stream


def normal(name, *shape):
    return torch.randn(*shape, dtype=torch.float64, generator=stream(0, name))


W, B, A = normal("w", 24, 7) / 7**0.5, normal("b", 24) / 7**0.5, 3 * normal("a", 24)
U = torch.linalg.qr(normal("u", 7, 2)).Q


@pytest.mark.parametrize(
    ("name", "sigma"), [("relu", torch.relu), ("sigmoid", torch.sigmoid), ("(1+x)^2", lambda t: (1 + t) ** 2)]
)
def test_the_reduced_loss_is_a_monte_carlo_estimate_of_the_full_one(name, sigma):
    def link(z):
        return z[:, 0] * z[:, 1] / 4

    # Both sides use the same z. The full loss draws the other 5 coordinates of x many times for each.
    z, other = normal("z", 1500, 2), normal("x", 300, 1500, 7)
    x = z @ U.T + other - other @ U @ U.T
    losses = torch.stack([((link(z) - sigma(each @ W.T + B) @ A / 24**0.5) ** 2 / 2).mean() for each in x])
    reduction = multi_index_reduction(W, B, name, U)
    penalty = float(A @ reduction.regularizer @ A) / 2
    # Λ is an exact mean over z, where the full loss has only these 1500: hence the share of the penalty.
    assert abs(reduction.loss(A, link, z) - losses.mean()) < 4 * losses.std() / 300**0.5 + 0.02 * penalty
    assert penalty > 40 * losses.std() / 300**0.5
    assert torch.linalg.eigvalsh(reduction.regularizer).min() > -1e-12


def test_for_the_square_it_is_the_closed_form():
    # With φ_i = (m_i + g_i)², where m depends on z and g is the rest: Cov(φ_i, φ_j | z) = 4 m_i m_j c_ij + 2 c_ij².
    inside = W @ U @ U.T @ W.T
    outside = W @ W.T - inside
    reduction, z = multi_index_reduction(W, B, "x^2", U), normal("z", 5, 2)
    torch.testing.assert_close(24 * reduction.regularizer, 4 * (inside + B[:, None] * B) * outside + 2 * outside**2)
    torch.testing.assert_close(24**0.5 * reduction.features(z), (z @ U.T @ W.T + B) ** 2 + outside.diagonal())


def test_with_every_direction_nothing_is_left_to_regularize():
    assert multi_index_reduction(W, B, "relu", torch.eye(7)).regularizer.abs().max() < 1e-12


@pytest.mark.parametrize(("directions", "cause"), [(2 * U, "orthonormal"), (U.T, "shapes")])
def test_bad_directions_are_refused(directions, cause):
    with pytest.raises(InputError, match=cause):
        multi_index_reduction(W, B, "relu", directions)
