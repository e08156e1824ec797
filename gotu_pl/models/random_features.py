"""The random features model."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Literal

import torch
from lightning import Trainer
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.callbacks.placement import AfterEpoch, add_last
from gotu_pl.errors import InputError, LimitError, require_at_least, require_positive
from gotu_pl.measure.calling import at_precision
from gotu_pl.models import arguments, two_layer
from gotu_pl.models.module import GotuModule
from gotu_pl.models.solvers.direct_fit import DirectFit
from gotu_pl.models.solvers.optimizers import LineSearch, MinNorm
from gotu_pl.models.stored_activations import check_complex, entrywise_activation, stored_name
from gotu_pl.theory import Domain
from gotu_pl.theory.predictors.activations import Activation

_SOLVERS = {"line_search": LineSearch, "min_norm": MinNorm}
_MOST_GRAM_ROWS = 2**15  # 8.6 GB


class RandomFeatures(GotuModule):
    """f(x) = Σ_i a_i σ(⟨w_i, x⟩ + b_i), where w_i and b_i are drawn from N(0, 1/d) and frozen (Definition 8).

    a starts at 0. Its norm, which bounds the coefficients of high degree (Corollary 12), is logged as `weight_norm`:
    that of Definition 8's a, and so √N times that of the weights unless `normalize` is set. Since only w_i and b_i
    are drawn, `init_scale` multiplies them too.

    Args:
        width: The number N of features.
        activation: σ: `relu`, `shifted_relu`, `sigmoid` or `softplus`; a polynomial in x, such as `(1+x)^6 / 1000`; or
            a function or a module that acts on each entry, or its import path.
        normalize: Whether to divide the sum by √N, as Definition 8 does. Appendix B.1.1 does not, and the paper's
            learning rates are for that: with the division, SGD takes the same path at N times the rate.
        solver: `optimizer` trains by mini-batches. `line_search` is full-batch gradient descent with backtracking, a
            step an iteration. `min_norm` solves for the best fit of least ‖a‖ (Theorem 11). These two work on the
            features' Gram matrix in float64, need the square loss, and use neither the optimizer nor the batch size.
        steps_per_epoch: The iterations of `line_search` in an epoch, after which the loss is logged and checked.
        feature_scale: The standard deviation of w_i's entries and of b_i. Null is 1/√d, the sparse regime; the
            sequel's small-feature regime has 0.03.
    """

    default_optimizer: Mapping[str, Any] = {"class_path": "torch.optim.SGD", "init_args": {"lr": 1e-5}}
    network: "_Network"

    def __init__(
        self,
        width: int = 2**13,
        activation: str | Callable[[Tensor], Any] = "relu",
        normalize: bool = False,
        solver: Literal["optimizer", "line_search", "min_norm"] = "optimizer",
        steps_per_epoch: int = 100,
        feature_scale: float | None = None,
        **kwargs: Any,
    ) -> None:
        check_arguments(RandomFeatures, locals())
        super().__init__(**kwargs)
        require_at_least(1, width=width, steps_per_epoch=steps_per_epoch)
        require_positive(feature_scale=feature_scale)
        self.width, self.normalize, self.solver, self.steps_per_epoch = width, normalize, solver, steps_per_epoch
        self.feature_scale = feature_scale
        # A module would become a child of this one, and Lightning would save and train it beside the network.
        self._activation = (entrywise_activation(activation),)
        if "activation" in self.hparams and (name := stored_name(activation)):
            arguments.save(self, activation=name)
        self._fit: DirectFit | None = None
        if solver in _SOLVERS:
            if not self._objective.is_square or self._objective.regularizer is not None:
                raise InputError(
                    f"The solver {solver} holds only for the square loss, with no regularizer but symmetry. "
                    "Set solver to optimizer."
                )
            if width > _MOST_GRAM_ROWS:
                raise LimitError(f"{solver} holds a matrix of width² numbers, so width is at most {_MOST_GRAM_ROWS:,}.")
            self.automatic_optimization, self.full_batch = False, True
            # Solved weights can be large and cancel each other. Rounded to float32, they would be another function.
            self.double()

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        if self.solver in _SOLVERS and self.wanted_outputs.classes:
            raise InputError(
                f"The solver {self.solver} cannot go with classes, since it holds only for the square loss. "
                "Set solver to optimizer, and loss to cross_entropy."
            )
        two_layer.check_width(self.width, domain.encoded_size)
        dtype = torch.complex64 if domain.is_complex else None
        neurons = torch.randn(self.width, domain.encoded_size + 1, dtype=dtype)
        neurons *= (self.feature_scale or domain.dimension**-0.5) * self._initialization.scale
        if domain.is_complex:
            check_complex(*self._activation)
        factor = self.width**-0.5 if self.normalize else 1.0
        network = _Network(domain, neurons, *self._activation, factor, self.wanted_outputs.class_axis)
        return network.double() if self.solver in _SOLVERS else network

    @override
    def diagnostics(self) -> dict[str, float]:
        return {"weight_norm": float(self.network.weights.detach().norm()) * self.network.factor * self.width**0.5}

    @override
    def configure_optimizers(self) -> OptimizerLRScheduler:
        if self.solver not in _SOLVERS:
            return super().configure_optimizers()
        if self.lr_scheduler_factory is not None:
            raise InputError(f"The solver {self.solver} has no learning rate to schedule. Set lr_scheduler to null.")
        return _SOLVERS[self.solver](self.network.weights)

    @override
    def check_trainer(self, trainer: Trainer) -> None:
        super().check_trainer(trainer)
        if self.solver not in _SOLVERS:
            return
        if trainer.precision not in ("32-true", "64-true", "bf16-mixed"):
            raise InputError(f"The solver {self.solver} works in float64. Set the precision to 32-true or 64-true.")
        if trainer.gradient_clip_val or trainer.accumulate_grad_batches != 1:
            raise InputError(f"The solver {self.solver} takes neither gradient_clip_val nor accumulate_grad_batches.")

    @override
    def _begin_fit(self, trainer: Trainer) -> None:
        super()._begin_fit(trainer)
        if self.solver in _SOLVERS:
            steps = 1 if self.solver == "min_norm" else self.steps_per_epoch
            self._fit = DirectFit(self, self.network.features, steps, self._objective.symmetry_term)
            add_last(trainer, AfterEpoch(self._stop_if_settled))

    @override
    def training_step(self, batch: Any, batch_idx: int) -> Tensor | None:
        if self._fit is None:
            return super().training_step(batch, batch_idx)
        self.history.step_terms = self._fit.take_batch(batch, batch_idx)
        return None

    def _stop_if_settled(self, trainer: Trainer) -> None:
        if self._fit is not None:
            self._fit.stop_if_settled()

    @override
    def on_fit_end(self) -> None:
        self._fit = None  # frees the Gram matrix


class _Network(nn.Module):
    """`neurons` (N, d + 1) has the rows (w_i, b_i), and `weights` (N,) is a. With k classes, it is (N, k).

    Complex ones are stored with a last axis for their two parts, since a change of precision skips complex tensors.
    """

    neurons: Tensor

    def __init__(
        self, domain: Domain, neurons: Tensor, activation: Activation, factor: float, class_axis: tuple[int, ...]
    ) -> None:
        super().__init__()
        self.domain, self.is_complex = domain, neurons.is_complex()
        self.register_buffer("neurons", torch.view_as_real(neurons) if self.is_complex else neurons)
        self.weights = nn.Parameter(self.neurons.new_zeros(self.neurons[:, 0].shape + class_axis))
        if isinstance(activation, nn.Module):
            activation = copy.deepcopy(activation).requires_grad_(False)
        self.activation, self.factor = activation, factor

    def features(self, points: Tensor) -> Tensor:
        """The matrix (n, N) whose product with the weights is the outputs."""
        features = two_layer.activate(self._inputs(points) @ self._joined(self.neurons).T, self.activation)
        return features if self.factor == 1 else features * self.factor

    @override
    def forward(self, points: Tensor) -> Tensor:
        neurons, weights = self._joined(self.neurons), self._joined(self.weights)
        return two_layer.outputs(self._inputs(points), neurons, weights, self.activation) * self.factor

    def _inputs(self, points: Tensor) -> Tensor:
        return two_layer.with_ones(self.domain.encode(at_precision(points, self.neurons.dtype)))

    def _joined(self, stored: Tensor) -> Tensor:
        return torch.view_as_complex(stored) if self.is_complex else stored
