"""SOAP (Vyas et al., 2024): Adam in the eigenbases of each matrix's gradient covariances."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.adam import adam
from torch.optim.optimizer import ParamsT
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.errors import InputError, require_at_least

# A side of a matrix that is longer is not rotated: its basis would cost more than it gains.
_LONGEST_SIDE = 2048
_RIDGE = 1e-5
_Bases = list[Tensor | None]


class SOAP(Optimizer):
    """Adam on Uᵀ G V, where U and V follow the eigenvectors of running means of G Gᵀ and Gᵀ G, for each gradient G.

    A tensor with more axes is a matrix with a row for each entry of its first. Vectors get plain Adam. The first step
    only sets up the bases. The arguments that Adam has too mean the same; in particular, the decay is added to G.

    Args:
        params: The parameters.
        lr: The learning rate.
        betas: The decay of the running means of the gradient and of its square.
        eps: Added to the root of the latter.
        weight_decay: The factor of the L2 penalty.
        covariance_decay: That of the covariances' running means, at each of their updates.
        covariance_every: The steps from one update of the covariances to the next.
        basis_every: The steps from one QR step on the bases to the next.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 3e-3,
        betas: tuple[float, float] = (0.9, 0.99),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
        *,
        covariance_decay: float = 0.95,
        covariance_every: int = 4,
        basis_every: int = 40,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        options = {name: value for name, value in locals().items() if name not in ("self", "params", "__class__")}
        check_arguments(SOAP, options)
        require_at_least(1, covariance_every=covariance_every, basis_every=basis_every)
        if not (min(lr, eps, weight_decay) >= 0 and all(0 <= decay < 1 for decay in (*betas, covariance_decay))):
            raise InputError("SOAP: lr, eps and weight_decay must be at least 0; betas and covariance_decay in [0, 1).")
        if capturable or differentiable:
            raise InputError("SOAP is neither capturable nor differentiable.")
        super().__init__(params, options)

    @override
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        with torch.no_grad():
            for group in self.param_groups:
                self._step(group, [_real(each) for each in group["params"] if each.grad is not None])
        return loss

    def _step(self, group: dict[str, Any], parts: list[tuple[Tensor, Tensor, Tensor]]) -> None:
        decay, started = group["weight_decay"], []
        for key, weights, gradient in parts:
            gradient = -gradient if group["maximize"] else gradient
            if decay and not group["decoupled_weight_decay"]:
                gradient = gradient.add(weights, alpha=decay)
            gradient = gradient.flatten(1) if gradient.dim() > 2 else gradient
            if state := self.state[key]:
                started.append((weights, gradient, state))
            else:
                state.update(_first_state(gradient, group["covariance_decay"]))
        if not started:
            return
        rotated = [_rotated(gradient, state["bases"]) for _, gradient, state in started]
        moves = list(map(torch.zeros_like, rotated))
        means, squares, largest, steps = ([state[name] for *_, state in started] for name in _ADAM_STATE)
        # Adam moves our own contiguous tensors here, and not the weights, so the fused kernel takes the same step.
        fused = group["fused"] is not False and not group["foreach"] and all(each.is_cpu for each in moves)
        options = {name: group[name] for name in ("lr", "eps", "amsgrad", "foreach")}
        options.update(beta1=group["betas"][0], beta2=group["betas"][1], weight_decay=0, maximize=False, fused=fused)
        adam(moves, rotated, means, squares, largest if group["amsgrad"] else [], steps, **options)
        for (weights, gradient, state), move in zip(started, moves, strict=True):
            weights.add_(_rotated(move, state["bases"], back=True).view(weights.shape))
            if decay and group["decoupled_weight_decay"]:
                weights.mul_(1 - group["lr"] * decay)
            if (count := int(state["step"])) % group["covariance_every"] == 0:
                _add_covariances(state["covariances"], gradient, group["covariance_decay"])
            if count % group["basis_every"] == 0:
                _update_bases(state)


_ADAM_STATE = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq", "step")


def _real(parameter: Any) -> tuple[Tensor, Tensor, Tensor]:
    if parameter.is_complex():
        return parameter, torch.view_as_real(parameter), torch.view_as_real(parameter.grad)
    return parameter, parameter, parameter.grad


def _first_state(gradient: Tensor, decay: float) -> dict[str, Any]:
    sides = gradient.shape if gradient.dim() == 2 else ()
    covariances = [gradient.new_zeros(side, side) if 1 < side <= _LONGEST_SIDE else None for side in sides]
    _add_covariances(covariances, gradient, decay)
    bases = [None if each is None else _eigenvectors(each) for each in covariances]
    moments = {name: gradient.new_zeros(gradient.shape) for name in _ADAM_STATE[:3]}
    return {**moments, "step": torch.zeros((), dtype=torch.float32), "covariances": covariances, "bases": bases}


def _rotated(matrix: Tensor, bases: _Bases, *, back: bool = False) -> Tensor:
    left, right = bases or (None, None)
    matrix = matrix if left is None else (left if back else left.T) @ matrix
    return (matrix if right is None else matrix @ (right.T if back else right)).contiguous()


def _add_covariances(covariances: _Bases, gradient: Tensor, decay: float) -> None:
    for side, covariance in enumerate(covariances):
        if covariance is not None:
            rows = gradient.T if side else gradient
            covariance.addmm_(rows, rows.T, beta=decay, alpha=1 - decay)


def _update_bases(state: dict[str, Any]) -> None:
    """One step of orthogonal iteration, from the largest eigenvalue down. Adam's moments follow their axes."""
    mean = _rotated(state["exp_avg"], bases := state["bases"], back=True)
    for side, covariance in enumerate(state["covariances"]):
        if covariance is not None:
            turned = _ridged(covariance) @ bases[side]
            order = (bases[side] * turned).sum(0).argsort(descending=True)
            bases[side] = torch.linalg.qr(_for_lapack(turned[:, order]))[0].to(covariance).contiguous()
            state.update({name: state[name].index_select(side, order) for name in _ADAM_STATE[1:3]})
    state["exp_avg"] = _rotated(mean, bases)


def _eigenvectors(covariance: Tensor) -> Tensor:
    return torch.linalg.eigh(_for_lapack(_ridged(covariance)))[1].flip(1).to(covariance).contiguous()


def _ridged(covariance: Tensor) -> Tensor:
    """A small, uneven diagonal settles the null space's basis. Rounding would, and so would the number of processes."""
    uneven = torch.linspace(_RIDGE, 2 * _RIDGE, len(covariance), dtype=covariance.dtype, device=covariance.device)
    return covariance + (uneven * covariance.diagonal().sum()).diag()


def _for_lapack(matrix: Tensor) -> Tensor:
    """On the CPU, which has the decompositions that Apple's GPUs lack; finite, so that a run can end as diverged."""
    return matrix.to("cpu", torch.promote_types(matrix.dtype, torch.float32)).nan_to_num(0, 0, 0)
