"""A network's own tangent kernel: what it would learn if it stayed as near to its first weights as a linear model."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from typing_extensions import override

from gotu_pl.errors import LimitError
from gotu_pl.theory.predictors.kernels import MOST_POINTS, TRIAL_POINTS, Function, dual_weights, fitted_to_seen
from gotu_pl.theory.predictors.ridge import dual_solution, fitted, seen_samples
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.task import Task

_POINTS_AT_ONCE = 256
_MOST_ENTRIES = 2**27
_STEP, _AGREEMENT = 1e-8, 1e-2


@torch.inference_mode(False)
@torch.enable_grad()
def empirical_ntk(task: Task, start: nn.Module) -> Function:
    """f₀(x) + ⟨∇f₀(x), δ⟩, for the least step δ in the trainable parameters among those that fit the seen set best.

    Gradient descent with the square loss reaches it in the lazy regime (Chizat, Oyallon and Bach, 2019).
    """
    network, gram_of, most = _prepared(task, start)

    def fit(points: Tensor, labels: Tensor) -> Function:
        gram, rest = gram_of(points), labels - _values(network, points)
        return _after_step(network, points, gram, dual_weights(gram, rest), rest)

    return fitted_to_seen(task, fit, most)


@torch.inference_mode(False)
@torch.enable_grad()
def empirical_ntk_ridge(task: Task, start: nn.Module, ridge: float | None) -> Function:
    """The same with an intercept, and with the penalty ridge · ‖δ‖². None chooses the ridge by leave-one-out."""
    network, gram_of, most = _prepared(task, start)
    points, labels = seen_samples(task, most, "With this network's kernel")
    gram, rest = gram_of(points), labels - _values(network, points)
    weights, intercept, used = dual_solution(gram, rest, ridge)
    function = _after_step(network, points, gram, weights, rest)
    return fitted(task, lambda at: function(at) + intercept, used, is_chosen=ridge is None)


def _prepared(task: Task, start: nn.Module) -> tuple[nn.Module, Function, int]:
    """A copy of the network in double precision, a function for its Gram matrix, and the most points for that."""
    if task.domain.is_complex:
        raise LimitError(f"A network is linearised on real domains alone, and not on {task.domain}.")
    if getattr(getattr(start, "wanted_outputs", None), "classes", None):
        raise LimitError("A network is linearised for one output, and this one has an output for each class.")
    network = _copied(start).cpu().double().eval()
    if not _trainable(network):
        raise LimitError("The network has no trainable parameter.")
    layers = _factoring_layers(network, task.seen.sample(8, stream(0, "layers")))
    covered = {id(each) for layer in layers for each in layer.parameters()}
    others = [each for each in _trainable(network) if id(each) not in covered]
    entries = sum(each.numel() for each in others) + sum(sum(layer.weight.shape) for layer in layers)
    if (most := _MOST_ENTRIES // entries) < (least := int(min(TRIAL_POINTS, task.seen.size or TRIAL_POINTS))):
        raise LimitError(
            f"The network's gradient takes {entries:,} numbers at each point, and the limit for {least:,} points "
            f"is {_MOST_ENTRIES // least:,}."
        )
    return network, partial(_gram, network, layers, others), min(most, MOST_POINTS)


def _after_step(network: nn.Module, points: Tensor, gram: Tensor, weights: Tensor, rest: Tensor) -> Function:
    """The linearised network after the step Σ weights_j ∇f₀(x_j). `rest` is the points' labels less f₀."""
    parameters = _trainable(network)
    step = [torch.zeros_like(each) for each in parameters]
    for some, factors in zip(points.split(_POINTS_AT_ONCE), weights.split(_POINTS_AT_ONCE), strict=True):
        for total, gradient in zip(step, _gradients(_outputs(network, some) @ factors, parameters), strict=True):
            total += gradient
    # A central difference stands for the derivative, since many layers have no forward mode and no second derivative.
    scale = _STEP * (_norm(parameters) or 1) / (_norm(step) or 1)
    ahead, behind = (_moved(network, step, side) for side in (scale, -scale))

    def function(at: Tensor) -> Tensor:
        high, low = _values(ahead, at), _values(behind, at)
        return (high + low) / 2 + (high - low) / (2 * scale)

    tried = slice(_POINTS_AT_ONCE)
    errors = (function(points[tried]) - _values(network, points[tried]) - gram[tried] @ weights).abs()
    if errors.quantile(0.9) > _AGREEMENT * rest.abs().max():  # a step may cross a kink at a few points
        raise LimitError("The network's outputs do not follow its gradients: it is at a kink, detaches or is random.")
    return function


def _copied(network: nn.Module) -> nn.Module:
    """A deep copy. `weight_norm` and pruning leave computed tensors on a layer, which torch copies only if detached."""
    held = (each for layer in network.modules() for each in (*vars(layer).values(), *layer.buffers(recurse=False)))
    detached = {id(each): each.detach().clone() for each in held if isinstance(each, Tensor) and not each.is_leaf}
    return copy.deepcopy(network, detached)


def _moved(network: nn.Module, step: Sequence[Tensor], scale: float) -> nn.Module:
    moved = _copied(network)
    for parameter, change in zip(_trainable(moved), step, strict=True):
        parameter.detach().add_(change, alpha=scale)
    return moved


def _gram(network: nn.Module, layers: Sequence[nn.Linear], others: Sequence[Tensor], points: Tensor) -> Tensor:
    """⟨∇f(x), ∇f(y)⟩. A linear layer adds (its inputs' product) × (its output gradients' product), with no Jacobian."""
    gram = torch.zeros(len(points), len(points), dtype=torch.float64)
    batches = [_factors(network, layers, some) for some in points.split(_POINTS_AT_ONCE)] if layers else []
    for layer in layers:
        inputs, gradients = (torch.cat(side) for side in zip(*(batch.pop(layer) for batch in batches), strict=True))
        gram.addcmul_((inputs @ inputs.T).add_(layer.bias is not None), gradients @ gradients.T)
    if others:
        jacobian = gram.new_empty(len(points), sum(each.numel() for each in others))
        for row, point in zip(jacobian, points.split(1), strict=True):
            row[:] = torch.cat([each.flatten() for each in _gradients(_outputs(network, point)[0], others)])
        gram.addmm_(jacobian, jacobian.T)
    return gram


def _factoring_layers(network: nn.Module, points: Tensor) -> list[nn.Linear]:
    """The linear layers whose gradient at a point is found to be input × output gradient: none that is used twice."""
    layers = [layer for layer in network.modules() if type(layer) is nn.Linear and _is_trained_directly(layer)]
    weights = torch.arange(1.0, len(points) + 1).double().sqrt()
    factors, kept = _factors(network, layers, points), []
    for layer, (inputs, gradients) in factors.items():
        shared = sum(each is layer.weight for _, each in network.named_parameters(remove_duplicate=False)) > 1
        true, *_ = _gradients(_outputs(network, points) @ weights, [layer.weight])
        if not shared and (true - (gradients.T * weights) @ inputs).norm() <= _STEP * true.norm():
            kept.append(layer)
    return kept


def _is_trained_directly(layer: nn.Linear) -> bool:
    """Whether the weight and the bias are trainable parameters, and not frozen or computed from others."""
    tensors = [layer.weight] if layer.bias is None else [layer.weight, layer.bias]
    return all(isinstance(each, nn.Parameter) and each.requires_grad for each in tensors)


def _factors(network: nn.Module, layers: Sequence[nn.Linear], points: Tensor) -> dict[Any, tuple[Tensor, Tensor]]:
    """The inputs (n, ·) and the output gradients (n, ·) of those layers that take one row for each point."""
    found = {}

    def keep(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        if inputs and output.shape[:-1] == (len(points),) and output.requires_grad:
            found[layer] = inputs[0].detach().clone(), output
        return output.clone()  # the next layer may work in place

    hooks = [layer.register_forward_hook(keep) for layer in layers]
    total = _outputs(network, points).sum()
    for hook in hooks:
        hook.remove()
    gradients = _gradients(total, [output for _, output in found.values()]) if found else []
    return {layer: (found[layer][0], gradient) for layer, gradient in zip(found, gradients, strict=True)}


def _trainable(network: nn.Module) -> list[Tensor]:
    return [each for each in network.parameters() if each.requires_grad]


def _outputs(network: nn.Module, points: Tensor) -> Tensor:
    """Of further outputs, the last is that for the task's target."""
    with _InDouble():
        return network(points.to(torch.float64, copy=True)).reshape(len(points), -1)[:, -1]


class _InDouble(TorchFunctionMode):
    """Makes float64 of what a `forward` asks for in float32, as by `x.float()` or a first state of `torch.zeros`."""

    @override
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def wider(argument: Any) -> Any:
            return torch.float64 if argument is torch.float32 else argument

        func = Tensor.double if func is Tensor.float else func
        result = func(*map(wider, args), **{name: wider(value) for name, value in (kwargs or {}).items()})
        return result.double() if isinstance(result, Tensor) and result.dtype is torch.float32 else result


@torch.no_grad()
def _values(network: nn.Module, points: Tensor) -> Tensor:
    return torch.cat([_outputs(network, some) for some in points.split(_POINTS_AT_ONCE)])


def _gradients(value: Tensor, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    return torch.autograd.grad(value, inputs, materialize_grads=True)


def _norm(tensors: Sequence[Tensor]) -> float:
    return float(torch.stack([each.detach().norm() for each in tensors]).norm())
