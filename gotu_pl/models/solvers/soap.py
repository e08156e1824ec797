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
from gotu_pl.lightning_internals import foreach
from gotu_pl.models.solvers.multi_tensor import Group, Numbers, adam_moves, as_real, count_adam_step, gradients_of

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
        base_fan_in: A matrix with k times this many columns moves k times as slowly, and its costly basis V is updated
            k times as seldom. Each column adds noise to a neuron's input, so many need a lower rate, as in μP. A
            decoupled decay keeps its pace.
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
        base_fan_in: int | None = None,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        options = {name: value for name, value in locals().items() if name not in ("self", "params", "__class__")}
        check_arguments(SOAP, options)
        require_at_least(1, covariance_every=covariance_every, basis_every=basis_every, base_fan_in=base_fan_in)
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
                self._step(group)
        return loss

    def _step(self, group: Group) -> None:
        by_count: dict[int, list[Tensor]] = {}
        for parameter in group["params"]:
            if parameter.grad is None:
                continue
            if state := self.state[parameter]:
                by_count.setdefault(int(state["step"]), []).append(parameter)
            else:
                state.update(_first_state(_matrices(group, [parameter])[0], group["covariance_decay"]))
        for parameters in by_count.values():
            on_cpu = all(each.is_cpu for each in parameters)
            numbers = None if on_cpu else count_adam_step(group, [self.state[each] for each in parameters])
            self.refresh(group, parameters, self.move(group, parameters, numbers))

    def move(self, group: Group, parameters: list[Tensor], numbers: Numbers | None) -> list[Tensor]:
        """The part of a step that is always the same, and that a CUDA graph can replay. It returns the matrices G.

        Args:
            group: The parameters' group.
            parameters: Some that have a state and a gradient, and have taken equally many steps.
            numbers: What `count_adam_step` returns. With None, torch's Adam counts the step, and is faster on a CPU.
        """
        weights, states = as_real(parameters), [self.state[each] for each in parameters]
        gradients = _matrices(group, parameters)
        rotated = [_rotated(gradient, state["bases"]) for gradient, state in zip(gradients, states, strict=True)]
        moves = _cpu_moves(group, states, rotated) if numbers is None else adam_moves(group, states, rotated, numbers)
        moves = [_rotated(move, state["bases"], back=True) for move, state in zip(moves, states, strict=True)]
        for move in moves:
            if (slowdown := _slowdown(group, move)) > 1:
                move.div_(slowdown)
        foreach.add_(weights, [move.view(each.shape) for move, each in zip(moves, weights, strict=True)])
        if group["weight_decay"] and group["decoupled_weight_decay"]:
            foreach.mul_(weights, 1 - group["lr"] * group["weight_decay"] if numbers is None else numbers["shrinkage"])
        return gradients

    def refresh(self, group: Group, parameters: list[Tensor], gradients: list[Tensor]) -> None:
        """After `move`: update the covariances and the bases, if that is due. Every tensor keeps its address."""
        count = int(self.state[parameters[0]]["step"])
        if count % group["covariance_every"] == 0:
            for parameter, gradient in zip(parameters, gradients, strict=True):
                _add_covariances(self.state[parameter]["covariances"], gradient, group["covariance_decay"])
        if count % group["basis_every"] == 0:
            for parameter, gradient in zip(parameters, gradients, strict=True):
                is_due = count // group["basis_every"] % round(_slowdown(group, gradient)) == 0
                _update_bases(self.state[parameter], both=is_due)

    @override
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        for state in filter(None, self.state.values()):
            state["step"] = state["step"].cpu()  # with `fused`, torch has moved it to where reading it would wait


_ADAM_STATE = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq", "step")


def _matrices(group: Group, parameters: list[Tensor]) -> list[Tensor]:
    return [each.flatten(1) if each.dim() > 2 else each for each in gradients_of(group, parameters)]


def _slowdown(group: Group, matrix: Tensor) -> float:
    """The k of `base_fan_in`, which the groups of an older checkpoint lack."""
    base = group.get("base_fan_in")
    return max(1.0, matrix.shape[1] / base) if base and matrix.dim() == 2 else 1.0


def _cpu_moves(group: Group, states: list[dict[str, Any]], rotated: list[Tensor]) -> list[Tensor]:
    moves = list(map(torch.zeros_like, rotated))
    means, squares, largest, steps = ([state[name] for state in states] for name in _ADAM_STATE)
    # Adam moves our own contiguous tensors here, and not the weights, so the fused kernel takes the same step.
    fused = group["fused"] is not False and not group["foreach"]
    options = {name: group[name] for name in ("lr", "eps", "amsgrad", "foreach")}
    options.update(beta1=group["betas"][0], beta2=group["betas"][1], weight_decay=0, maximize=False, fused=fused)
    adam(moves, rotated, means, squares, largest if group["amsgrad"] else [], steps, **options)
    return moves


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


def _update_bases(state: dict[str, Any], *, both: bool) -> None:
    """A step of orthogonal iteration on U, or on `both`, from the largest eigenvalue down. Adam's moments follow."""
    mean = _rotated(state["exp_avg"], bases := state["bases"], back=True)
    for side, covariance in enumerate(state["covariances"][: 2 if both else 1]):
        if covariance is not None:
            turned = _ridged(covariance) @ bases[side]
            order = (bases[side] * turned).sum(0).argsort(descending=True)
            bases[side].copy_(torch.linalg.qr(_for_lapack(turned[:, order]))[0])
            for name in _ADAM_STATE[1:3]:
                state[name].copy_(state[name].index_select(side, order))
    state["exp_avg"].copy_(_rotated(mean, bases))


def _eigenvectors(covariance: Tensor) -> Tensor:
    return torch.linalg.eigh(_for_lapack(_ridged(covariance)))[1].flip(1).to(covariance).contiguous()


def _ridged(covariance: Tensor) -> Tensor:
    """A small, uneven diagonal settles the null space's basis. Rounding would, and so would the number of processes."""
    uneven = torch.linspace(_RIDGE, 2 * _RIDGE, len(covariance), dtype=covariance.dtype, device=covariance.device)
    return covariance + (uneven * covariance.diagonal().sum()).diag()


def _for_lapack(matrix: Tensor) -> Tensor:
    """Finite, so that a run can end as diverged; and off Apple's GPU, which lacks the decompositions."""
    device = "cpu" if matrix.is_mps else matrix.device
    return matrix.to(device, torch.promote_types(matrix.dtype, torch.float32)).nan_to_num(0, 0, 0)
