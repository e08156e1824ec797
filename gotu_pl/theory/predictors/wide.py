"""Infinitely wide networks: random features (equation 15), and the neural tangent kernel of a ReLU network."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory.categorical.domain import Categorical
from gotu_pl.theory.categorical.kernels import DegreeKernel, hamming_distances
from gotu_pl.theory.cube.domain import BooleanCube
from gotu_pl.theory.cube.orbits import krawtchouk
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.predictors.activations import Activation
from gotu_pl.theory.predictors.kernels import Function, Kernel, kernel_regression
from gotu_pl.theory.predictors.least_norm import least_norm
from gotu_pl.theory.predictors.random_features import feature_masses
from gotu_pl.theory.task import Task

_SPARE_BITS = 128
_ROUNDING = 1e-14


def random_features(task: Task, activation: Activation = torch.relu) -> Function:
    """The features σ(⟨w, x⟩ + b) of Definition 8, with only their output weights trained."""
    if isinstance(task.domain, BooleanCube):
        return least_norm(task, feature_masses(activation, task.domain))
    return kernel_regression(task, random_features_kernel(task.domain, activation))


def random_features_kernel(domain: Domain, activation: Activation = torch.relu) -> Kernel:
    """The kernel of those features, up to a factor."""
    if activation is torch.relu:
        return _relu_kernel(domain, 1, tangent=False)
    if not isinstance(domain, BooleanCube):
        raise LimitError(f"On {domain}, infinitely many features are worked out for ReLU alone.")
    masses = zip(feature_masses(activation, domain), domain.monomials_by_degree(), strict=True)
    return DegreeKernel(domain, [mass * monomials for mass, monomials in masses])


def ntk(task: Task, depth: int = 1) -> Function:
    """A ReLU network with `depth` hidden layers in the NTK parametrization (Jacot et al., 2018), from the function 0.

    The first layer takes (x, 1) / √(d + 1). Each later one has no bias, and is multiplied by √(2 / width).
    """
    if isinstance(task.domain, BooleanCube):
        return least_norm(task, ntk_masses(task.domain.dimension, depth))
    return kernel_regression(task, ntk_kernel(task.domain, depth))


def ntk_kernel(domain: Domain, depth: int = 1) -> Kernel:
    """The tangent kernel of that network, up to a factor."""
    return _relu_kernel(domain, depth, tangent=True)


def ntk_masses(dimension: int, depth: int) -> list[float]:
    """The kernel's Walsh coefficient at each degree. The least are near 2^−d, so their sums need over d bits."""
    import mpmath  # the rest of the theory need not wait for it

    with mpmath.workprec(bits := dimension + _SPARE_BITS):
        cosines = (1 - mpmath.mpf(2 * flips) / (dimension + 1) for flips in range(dimension + 1))
        values = [int(mpmath.ldexp(_relu_kernels(cosine, depth, mpmath)[1], bits)) for cosine in cosines]
    totals = [0] * (dimension + 1)
    for flips, value in enumerate(values):
        totals = [total + value * signs for total, signs in zip(totals, krawtchouk(dimension, flips), strict=True)]
    return [total / 2 ** (bits + dimension) for total in totals]


def _relu_kernels(cosine: Any, depth: int, numbers: Any) -> tuple[Any, Any]:
    """The outputs' covariance and the tangent kernel, for unit inputs with this cosine (Cho and Saul, 2009)."""
    tangent = cosine
    for _ in range(depth):
        angle = numbers.acos(cosine)
        both_active = 1 - angle / numbers.pi
        cosine = numbers.sin(angle) / numbers.pi + both_active * cosine
        tangent = tangent * both_active + cosine
    return cosine, tangent


def _relu_kernel(domain: Domain, depth: int, *, tangent: bool) -> Kernel:
    if domain.is_complex:
        raise LimitError(f"ReLU has no meaning on {domain}.")
    return partial(_gram, domain, depth=depth, tangent=tangent)


def _gram(domain: Domain, left: Tensor, right: Tensor, depth: int, tangent: bool) -> Tensor:
    if isinstance(domain, Categorical):  # one-hot inputs, whose product counts the equal sites
        products, norms = domain.dimension - hamming_distances(left, right), left.new_tensor(1 + domain.dimension)
    else:
        products = left @ right.T
        norms = torch.outer(*((1 + points.square().sum(1)).sqrt() for points in (left, right)))
    # Near 1, the arccosine turns a rounding error of 1e-16 into 1e-8.
    numbers = SimpleNamespace(acos=lambda x: x.masked_fill(x > 1 - _ROUNDING, 1).acos(), sin=torch.sin, pi=torch.pi)
    return norms * _relu_kernels((1 + products) / norms, depth, numbers)[tangent]
