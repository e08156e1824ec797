"""The proposition of the non-Boolean sequel: random features on a multi-index target are a regularized small model."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor

from gotu_pl.errors import InputError
from gotu_pl.theory.algebra.basis import hermite_values
from gotu_pl.theory.predictors.activations import Activation, read_activation

# Means over a standard normal are sums on a grid, which unlike Gauss-Hermite nodes copes with ReLU's kink.
_REACH = 12
_FINE_NODES, _COARSE_NODES = 4801, 481
_HERMITE_TERMS = 128
_ENTRIES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class MultiIndexReduction:
    """What `multi_index_reduction` returns. All tensors are float64.

    Attributes:
        weights: The rows Uᵀw_i: shape (N, k).
        biases: c_i = b_i: shape (N,).
        spreads: ‖w_i⊥‖, the length of the part of w_i outside U's span: shape (N,).
        regularizer: Λ = E_z Cov(φ | z) / N, which is positive semi-definite: shape (N, N).
        activation: σ.
    """

    weights: Tensor
    biases: Tensor
    spreads: Tensor
    regularizer: Tensor
    activation: Activation

    def features(self, z: Tensor) -> Tensor:
        """σ̄_i(⟨Uᵀw_i, z⟩ + c_i) at points z (n, k), where σ̄_i(t) = E σ(t + ‖w_i⊥‖ξ) / √N: shape (n, N)."""
        nodes, masses = _normal_grid(_COARSE_NODES)
        noise, sums = self.spreads[:, None] * nodes, z.double() @ self.weights.T + self.biases
        blocks = sums.split(max(1, _ENTRIES_AT_ONCE // noise.numel()))
        return torch.cat([self.activation(block[..., None] + noise) @ masses for block in blocks]) / len(noise) ** 0.5

    def loss(self, a: Tensor, link: Callable[[Tensor], Tensor], z: Tensor) -> float:
        """½ E_z[(φ(z) − Σ_i a_i σ̄_i)²] + ½ aᵀΛa, with the mean taken over standard normal draws z (n, k).

        This is ½ E_x[(φ(Uᵀx) − f_RF(a; x))²], for f_RF with Definition 8's factor 1/√N.
        """
        a = a.detach().double()
        misfit = link(z.double()).reshape(len(z)) - self.features(z) @ a
        return float(misfit.square().mean() + a @ self.regularizer @ a) / 2


def multi_index_reduction(
    weights: Tensor, biases: Tensor, activation: str | Activation, directions: Tensor
) -> MultiIndexReduction:
    """Reduce the features φ_i(x) = σ(⟨w_i, x⟩ + b_i) of Gaussian x to features of z = Uᵀx and a quadratic penalty.

    By Mehler's formula, N Λ_ij = Σ_n h_in h_jn (ρ_ij^n − τ_ij^n). Here h_in are the Hermite coefficients of φ_i along
    w_i, ρ_ij is the cosine between w_i and w_j, and τ_ij the part of it within U's span. The sum has 128 terms, and
    the diagonal also gets the rest of E φ_i².

    Args:
        weights: The rows w_i: shape (N, d).
        biases: b_i: shape (N,).
        activation: σ, in any form that `read_activation` takes.
        directions: U, with orthonormal columns: shape (d, k).
    """
    w, b, u = (tensor.detach().cpu().double() for tensor in (weights, biases, directions))
    if w.dim() != 2 or b.shape != w.shape[:1] or u.dim() != 2 or len(u) != w.shape[1]:
        shapes = ", ".join(str(tuple(tensor.shape)) for tensor in (w, b, u))
        raise InputError(f"weights, biases and directions must have the shapes (N, d), (N,) and (d, k), not {shapes}.")
    if not torch.allclose(u.T @ u, torch.eye(u.shape[1], dtype=u.dtype), atol=1e-5):
        raise InputError("The columns of directions must be orthonormal.")
    sigma, lengths = read_activation(activation), w.norm(dim=1)
    unit = torch.nn.functional.normalize(w, dim=1)
    cosines, within = unit @ unit.T, unit @ u @ (unit @ u).T

    nodes, masses = _normal_grid(_FINE_NODES)
    values = sigma(lengths[:, None] * nodes + b[:, None])
    rest = values.square() @ masses
    covariance, rho, tau = torch.zeros_like(cosines), torch.ones_like(cosines), torch.ones_like(cosines)
    for hermite in islice(hermite_values(nodes, torch.ones_like(nodes)), _HERMITE_TERMS):
        h = values @ (hermite * masses)
        covariance += h[:, None] * h * (rho - tau)
        rest -= h.square()
        rho, tau = rho * cosines, tau * within
    covariance.diagonal().add_(rest.clamp(min=0) * (1 - tau.diagonal()))
    return MultiIndexReduction(w @ u, b, (w - w @ u @ u.T).norm(dim=1), covariance / len(w), sigma)


def _normal_grid(count: int) -> tuple[Tensor, Tensor]:
    nodes = torch.linspace(-_REACH, _REACH, count, dtype=torch.float64)
    return nodes, torch.softmax(-nodes.square() / 2, dim=0)
