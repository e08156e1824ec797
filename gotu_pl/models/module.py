"""The base of all models."""

import inspect
import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.utilities.model_helpers import _restricted_classmethod
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.optim import Optimizer
from typing_extensions import override

from gotu_pl.data.batches import at_precision
from gotu_pl.data.module import GotuDataModule, data_of
from gotu_pl.errors import InputError
from gotu_pl.measure.evaluation import one_per_point
from gotu_pl.measure.measurement import Measurement
from gotu_pl.models.evaluator import Evaluator
from gotu_pl.models.history import History
from gotu_pl.models.hyperparameters import RemembersArguments, loading_with
from gotu_pl.models.optimization import Factory, make_optimizer, make_scheduler
from gotu_pl.models.symmetry import Symmetry, SymmetryRegularizer
from gotu_pl.theory import Domain


class GotuModule(RemembersArguments, LightningModule):
    """A network that is trained with the squared loss on a task's seen set, and measured on its whole domain.

    A subclass implements `build_network`. One that overrides a Lightning hook calls the base's.

    Args:
        symmetry: The symmetry regularizer, as `{group, weight, samples}`, or null.
        optimizer: A callable such as `partial(Adam, lr=1e-3)`, or a config's `{class_path, init_args}`. None is the
            class's `default_optimizer`.
        lr_scheduler: The same for a scheduler; its callable takes the optimizer.
        lr_interval: Whether the scheduler steps after each `epoch` or each `step`. Null is each epoch, but each step
            for OneCycleLR and CyclicLR.
    """

    default_optimizer: Mapping[str, Any] = {"class_path": "torch.optim.SGD", "init_args": {"lr": 3e-3}}
    # Whether an epoch is one batch of all its samples, whatever the DataModule's batch size.
    full_batch = False
    # The domains that the network is for. One for roots of unity gets complex points, and returns complex outputs.
    takes_real_inputs = True
    takes_complex_inputs = False
    network: nn.Module

    def __init__(
        self,
        symmetry: Symmetry | None = None,
        optimizer: Factory | None = None,
        lr_scheduler: Factory | None = None,
        lr_interval: Literal["epoch", "step"] | None = None,
    ) -> None:
        super().__init__()
        self.symmetry = Symmetry(**symmetry) if isinstance(symmetry, Mapping) else symmetry
        if not isinstance(self.symmetry, Symmetry | None):
            raise InputError(f"symmetry must be a Symmetry or its arguments, such as {{'group': {symmetry!r}}}.")
        self.regularizer: SymmetryRegularizer | None = None
        self.symmetry_report: dict[str, Any] | None = None
        self.optimizer_factory = optimizer
        self.lr_scheduler_factory = lr_scheduler
        self.lr_interval = lr_interval
        self.hparams.update(self._arguments)
        self.domain: Domain | None = None
        self.history = History()
        self._evaluator = Evaluator(self)
        self._prepared_for: tuple[GotuDataModule, int] | None = None

    @override
    def __setattr__(self, name: str, value: Any) -> None:
        # Lightning sets this some 40 times a step, and nn.Module would each time check whether it is a parameter.
        if name == "_current_fx_name":
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    @_restricted_classmethod
    @override
    def load_from_checkpoint(cls, *args: Any, **kwargs: Any) -> Self:
        """Lightning's, except that no import path in the checkpoint is followed. Keywords replace its arguments."""
        with loading_with(kwargs):
            # A checkpoint could otherwise ask for LightningCLI's instantiator, which imports the paths in arguments.
            return super().load_from_checkpoint(*args, **kwargs, _instantiator=None)

    def build_network(self, domain: Domain) -> nn.Module:
        """Make the network, which maps points (n, domain.dimension) to (n,) or (n, 1). It is called once."""
        raise InputError(f"{type(self).__name__} does not implement build_network(domain).")

    def build(self, domain: Domain) -> Self:
        """Make the network for this domain, unless it is there. A Trainer does this by itself."""
        if self.domain is None:
            if not (self.takes_complex_inputs if domain.is_complex else self.takes_real_inputs):
                others = "ComplexRandomFeatures, MLP or Transformer" if domain.is_complex else "another model"
                kind = "complex" if domain.is_complex else "real"
                raise InputError(f"{type(self).__name__} does not take the {kind} inputs of {domain}. Use {others}.")
            _keep_freed_memory()
            network = self.build_network(domain)
            if not isinstance(network, nn.Module):
                raise InputError(f"{type(self).__name__}.build_network must return an nn.Module, not {network!r}.")
            self.network, self.domain = network.to(self.device), domain
        elif self.domain != domain:
            raise InputError(f"This model was built for {self.domain}, and cannot take data from {domain}.")
        return self

    def prepare(self, data: GotuDataModule) -> None:
        """Build the network and the regularizer for this data. `gotu fit` does this before it writes anything."""
        self.build(data.task.domain)
        if self.symmetry is not None and self._prepared_for != (data, data.seed):
            regularizer = SymmetryRegularizer(self.symmetry, data.task.domain, data.sample, data.seed)
            self.regularizer = regularizer if regularizer.group else None
            self.symmetry_report = {"group": regularizer.group, "candidates": regularizer.report}
            self._prepared_for = data, data.seed

    def check_trainer(self, trainer: Trainer) -> None:
        """Refuse Trainer settings that this model cannot be fitted with."""
        if self.domain and self.domain.is_complex and trainer.precision in ("16-true", "bf16-true"):
            raise InputError(f"There are no complex numbers at the precision {trainer.precision}.")

    def diagnostics(self) -> dict[str, float]:
        """Numbers of the model's own, such as a norm. They are logged with each evaluation, and kept in the summary."""
        return {}

    @override
    def forward(self, points: Tensor) -> Tensor:
        """The outputs (n,) at points (n, d)."""
        if self.domain is None:
            raise InputError("The network is not built yet: fit the model, or call model.build(domain).")
        return one_per_point(self.network(at_precision(points, self.dtype)), points.shape[0])

    @override
    def double(self) -> Self:
        """Convert to double precision, complex tensors included, which torch leaves as they are."""
        self._apply(lambda tensor: tensor.cdouble() if tensor.is_complex() else tensor)
        return super().double()

    def measurement(self) -> Measurement:
        """What the current weights do on the task of the latest fit or validation. Every process must ask for it."""
        if self._trainer is None:
            raise InputError("This model has no task yet. Give it one with Trainer().validate(model, datamodule).")
        if self._evaluator.current is None:
            with self.history.off_the_clock():
                self._evaluator.forget()
                for batch in data_of(self.trainer).val_dataloader():
                    self._evaluator.add(batch)
                self.record(self._close_evaluation())
        assert self._evaluator.current is not None
        return self._evaluator.current

    def record(self, values: Mapping[str, float]) -> None:
        """Log values at the current step, at full precision, and offer them to monitors such as EarlyStopping."""
        offered = {key: torch.tensor(value, dtype=torch.float64) for key, value in values.items()}
        self.trainer.callback_metrics.update(offered)
        if self.trainer.is_global_zero:
            row = {"epoch": self._epochs_done, **values}
            for logger in self.loggers:
                logger.log_metrics(row, step=self.trainer.global_step)

    def stop(self, status: Literal["converged", "out_of_budget", "diverged"]) -> None:
        """End training after this epoch, unless the Trainer's `min_epochs` or `min_steps` ask for more."""
        trainer = self.trainer
        if status == "diverged":
            trainer.fit_loop.min_epochs = trainer.fit_loop.epoch_loop.min_steps = 0
        if self._epochs_done >= (trainer.min_epochs or 0) and trainer.global_step >= (trainer.min_steps or 0):
            self.history.status, trainer.should_stop = status, True

    @override
    def setup(self, stage: str) -> None:
        self._evaluator.forget()
        if stage == "fit":
            self.history = History()

    @override
    def configure_model(self) -> None:
        if self._trainer is not None:
            self.build(data_of(self.trainer).task.domain)

    @override
    def configure_optimizers(self) -> OptimizerLRScheduler:
        # Lightning cannot clip the gradients of a fused optimizer under a loss scaler.
        may_fuse = not (self._trainer and self.trainer.gradient_clip_val and self.trainer.precision == "16-mixed")
        optimizer = make_optimizer(self.optimizer_factory or self.default_optimizer, self, may_fuse=may_fuse)
        if self.lr_scheduler_factory is None:
            return optimizer
        scheduler = make_scheduler(self.lr_scheduler_factory, optimizer, self.lr_interval)
        return {"optimizer": optimizer, "lr_scheduler": scheduler}

    @override
    def on_fit_start(self) -> None:
        self.prepare(data_of(self.trainer))
        self.check_trainer(self.trainer)

    @override
    def on_train_start(self) -> None:
        if self.trainer.enable_validation:
            self.measurement()

    @override
    def on_train_epoch_start(self) -> None:
        self.history.begin_epoch()

    @override
    def training_step(self, batch: tuple[Tensor, Tensor], batch_idx: int) -> Tensor | None:
        points, labels = batch
        if (processes := self.trainer.world_size) == 1:
            size = labels.shape[0]
            loss = _squared_error(self(points), labels, "mean")
        else:
            # Gradients are averaged over processes. This weight makes that the batch's mean, whatever the shares.
            size = data_of(self.trainer).samples_in_batch(batch_idx)
            loss = _squared_error(self(points), labels, "sum") * (processes / size)
        if self.regularizer is None:
            self.history.add_batch(batch_idx, loss, size)
            return loss
        penalty = self.regularizer.penalty(self, self.global_step, points, self.global_rank, processes)
        self.history.add_batch(batch_idx, loss, size, penalty)
        return loss + self.regularizer.weight * penalty

    # Lightning reads this signature at every step, and works it out anew unless it is stored.
    training_step.__signature__ = inspect.signature(training_step)  # type: ignore[attr-defined]

    @override
    def optimizer_zero_grad(self, epoch: int, batch_idx: int, optimizer: Optimizer) -> None:
        # What `zero_grad` does, without its wrappers for the compiler and the profiler, which a small step notices.
        for group in optimizer.param_groups:
            for parameter in group["params"]:
                parameter.grad = None

    @override
    def on_train_epoch_end(self) -> None:
        self.history.end_epoch(self.trainer)
        if (loss := self.history.loss) is not None:
            penalty = self.history.penalty
            self.record({"loss/train": loss} if penalty is None else {"loss/train": loss, "loss/symmetry": penalty})
            if not math.isfinite(loss):
                self.stop("diverged")

    @override
    def on_train_end(self) -> None:
        if self.trainer.enable_validation:
            self.measurement()

    @override
    def validation_step(self, batch: tuple[Tensor, Tensor, Tensor], batch_idx: int) -> None:
        with self.history.off_the_clock():
            self._evaluator.add(batch)

    @override
    def on_validation_epoch_end(self) -> None:
        with self.history.off_the_clock():
            scores = self._close_evaluation()
        if self.trainer.state.fn != "fit":
            self.log_dict(scores, sync_dist=True)
        elif not self.trainer.sanity_checking:
            self.record(scores)
        else:
            self._evaluator.forget()

    @override
    def test_step(self, batch: tuple[Tensor, Tensor, Tensor], batch_idx: int) -> None:
        self._evaluator.add(batch)

    @override
    def on_test_epoch_end(self) -> None:
        self.on_validation_epoch_end()

    @override
    def predict_step(self, batch: tuple[Tensor, ...], batch_idx: int) -> Tensor:
        return self._evaluator.outputs(batch[0])

    @override
    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        assert self.domain is not None
        checkpoint.setdefault("gotu", {}).update(format=1, domain=self.domain.spec, history=self.history.state_dict())

    @override
    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.build(Domain.from_spec(checkpoint["gotu"]["domain"]))
        self.history.load_state_dict(checkpoint["gotu"]["history"])
        # A Trainer converts the model only after it has loaded the weights, which would round them to float32.
        may_be_double = self._trainer is None or self.trainer.precision == "64-true"
        dtypes = (getattr(value, "dtype", None) for value in checkpoint["state_dict"].values())
        if may_be_double and not {torch.float64, torch.complex128}.isdisjoint(dtypes):
            self.double()

    @property
    def _epochs_done(self) -> int:
        """Unlike `current_epoch`, this counts an epoch from its closing hooks on."""
        return int(self.trainer.fit_loop.epoch_progress.current.processed)  # type: ignore[attr-defined]

    def _close_evaluation(self) -> dict[str, float]:
        return self._evaluator.close() | self.diagnostics()


def _squared_error(outputs: Tensor, labels: Tensor, reduction: str) -> Tensor:
    if not labels.is_complex():
        return nn.functional.mse_loss(outputs, labels, reduction=reduction)
    squares = torch.view_as_real(outputs - labels).square().sum(1)
    return squares.mean() if reduction == "mean" else squares.sum()


def _keep_freed_memory() -> None:
    """Free one large block that was never touched, which costs nothing.

    glibc returns free memory to the system once it exceeds twice the largest block freed so far, counting blocks up to
    32 MiB. Until then, a step with temporaries of a few megabytes spends half its time on faulting them in again.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")
