"""The base of all models: its arguments, and its training."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

from lightning import Trainer
from lightning.pytorch.utilities.model_helpers import _restricted_classmethod
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor
from typing_extensions import override

from gotu_pl.data.module import GotuDataModule, data_of
from gotu_pl.errors import InputError
from gotu_pl.models.hyperparameters import RemembersArguments, loading_with, withheld_code
from gotu_pl.models.initialization import Initialization, Initializer
from gotu_pl.models.measured import MeasuredModule
from gotu_pl.models.objectives.losses import Loss
from gotu_pl.models.objectives.objective import Objective
from gotu_pl.models.objectives.regularizer import Regularizer
from gotu_pl.models.objectives.symmetry import Symmetry
from gotu_pl.models.optimization import Factory, make_optimizer, make_scheduler
from gotu_pl.models.overhead import with_stored_signature


class GotuModule(RemembersArguments, MeasuredModule):
    """A network that is trained on a task's seen set, and measured on its whole domain.

    A subclass implements `build_network`. One that overrides a Lightning hook calls the base's.

    Args:
        symmetry: The symmetry regularizer, as `{group, weight, samples}`, or null.
        optimizer: A callable such as `partial(Adam, lr=1e-3)`, or a config's `{class_path, init_args}`. None is the
            class's `default_optimizer`.
        lr_scheduler: The same for a scheduler; its callable takes the optimizer.
        lr_interval: Whether the scheduler steps after each `epoch` or each `step`. Null is each epoch, but each step
            for OneCycleLR and CyclicLR.
        loss: What training minimizes: `square`, `l1`, `hinge` or `logistic`; or a function from outputs and labels
            to each sample's loss, or its import path. `stop_at_loss` and the curriculum's threshold apply to it. The
            train, seen, unseen and full losses that are reported stay mean squared errors.
        regularizer: A `Regularizer` of your own, whose term is added beside that of `symmetry`; or null.
        init_scale: The factor by which every trainable parameter is multiplied before training.
        initializer: A function that changes the new network's parameters in place, before `init_scale` applies; or
            its import path.
    """

    default_optimizer: Mapping[str, Any] = {"class_path": "torch.optim.SGD", "init_args": {"lr": 3e-3}}
    # Whether an epoch is one batch of all its samples, whatever the DataModule's batch size.
    full_batch = False

    def __init__(
        self,
        symmetry: Symmetry | None = None,
        optimizer: Factory | None = None,
        lr_scheduler: Factory | None = None,
        lr_interval: Literal["epoch", "step"] | None = None,
        loss: str | Loss = "square",
        regularizer: Regularizer | None = None,
        init_scale: float = 1.0,
        initializer: str | Initializer | None = None,
    ) -> None:
        self._withheld = withheld = withheld_code(loss=loss, regularizer=regularizer, initializer=initializer)
        # A checkpoint's weights replace the initial ones, so its initializer is not missed.
        super().__init__(Initialization(None if withheld.pop("initializer", None) else initializer, init_scale))
        self._objective = Objective(
            "square" if "loss" in withheld else loss, symmetry, None if "regularizer" in withheld else regularizer
        )
        self.optimizer_factory = optimizer
        self.lr_scheduler_factory = lr_scheduler
        self.lr_interval = lr_interval
        self.hparams.update(self._arguments)

    @_restricted_classmethod
    @override
    def load_from_checkpoint(cls, *args: Any, **kwargs: Any) -> Self:
        """Lightning's, except that no import path in the checkpoint is followed. Keywords replace its arguments."""
        with loading_with(kwargs):
            # A checkpoint could otherwise ask for LightningCLI's instantiator, which imports the paths in arguments.
            return super().load_from_checkpoint(*args, **kwargs, _instantiator=None)

    @property
    def symmetry(self) -> Symmetry | None:
        """The settings of the symmetry regularizer."""
        return self._objective.symmetry

    @property
    def symmetry_report(self) -> dict[str, Any] | None:
        """The symmetry regularizer's `group`, and the `candidates` that `auto` has tested; None without one."""
        return self._objective.symmetry_report

    @property
    def data_loss_name(self) -> str:
        """What the minimized data loss is called in `history.terms`: `train` for the square, or else `criterion`."""
        return "train" if self._objective.is_square else "criterion"

    def prepare(self, data: GotuDataModule) -> None:
        """Build the network and the regularizers for this data. `gotu fit` does this before it writes anything."""
        for name, stored in self._withheld.items():
            raise InputError(
                f"The checkpoint's {name} is {stored}, and a checkpoint brings in no code. To train "
                f"on, pass it again: load_from_checkpoint(..., {name}=...)."
            )
        self.build(data.task.domain)
        self._objective.prepare(data)

    def check_trainer(self, trainer: Trainer) -> None:
        """Refuse Trainer settings that this model cannot be fitted with."""
        if self.domain and self.domain.is_complex and trainer.precision in ("16-true", "bf16-true"):
            raise InputError(f"There are no complex numbers at the precision {trainer.precision}.")

    def stop(self, status: Literal["converged", "out_of_budget", "diverged"]) -> None:
        """End training after this epoch, unless the Trainer's `min_epochs` or `min_steps` ask for more."""
        trainer = self.trainer
        if status == "diverged":
            trainer.fit_loop.min_epochs = trainer.fit_loop.epoch_loop.min_steps = 0
        if self._epochs_done >= (trainer.min_epochs or 0) and trainer.global_step >= (trainer.min_steps or 0):
            self.history.status, trainer.should_stop = status, True

    @override
    def configure_optimizers(self) -> OptimizerLRScheduler:
        # Lightning cannot clip the gradients of a fused optimizer under a loss scaler.
        may_fuse = not (self._trainer and self.trainer.gradient_clip_val and self.trainer.precision == "16-mixed")
        optimizer = make_optimizer(self.optimizer_factory or self.default_optimizer, self, may_fuse=may_fuse)
        if self.lr_scheduler_factory is None:
            return optimizer
        minimized = f"loss/{self.data_loss_name}"
        scheduler = make_scheduler(self.lr_scheduler_factory, optimizer, self.lr_interval, minimized)
        return {"optimizer": optimizer, "lr_scheduler": scheduler}

    @override
    def on_fit_start(self) -> None:
        self.prepare(data_of(self.trainer))
        self.check_trainer(self.trainer)

    @override
    def on_train_epoch_start(self) -> None:
        self.history.begin_epoch()

    @override
    @with_stored_signature
    def training_step(self, batch: tuple[Tensor, Tensor], batch_idx: int) -> Tensor | None:
        points, labels = batch
        size = len(labels) if self.trainer.world_size == 1 else data_of(self.trainer).samples_in_batch(batch_idx)
        total, terms = self._objective.of_batch(self, points, labels, size)
        self.history.add_batch(batch_idx, size, terms)
        return total

    @override
    def on_train_epoch_end(self) -> None:
        self.history.end_epoch(self.trainer)
        if terms := self.history.terms:
            self.record({f"loss/{name}": value for name, value in terms.items()})
            if not all(map(math.isfinite, terms.values())):
                self.stop("diverged")
