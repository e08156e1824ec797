"""The base of all models: what is trained. Callbacks watch it."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

from lightning import LightningModule, Trainer
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, complex128, nn
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.callbacks.history import History
from gotu_pl.callbacks.measure import measured_data
from gotu_pl.callbacks.train_loss import samples_in_step
from gotu_pl.data.loaders import points_and_labels
from gotu_pl.data.module import GotuDataModule, data_in_use
from gotu_pl.errors import InputError
from gotu_pl.lightning_internals import CURRENT_HOOK, NO_INSTANTIATOR, class_only_method, forks_or_spawns
from gotu_pl.measure.any_model import ModelFunction, measure_on
from gotu_pl.measure.calling import at_precision, one_per_point
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.outputs import Outputs, main_output
from gotu_pl.models import arguments, late_network
from gotu_pl.models.initialization import Initialization, Initializer
from gotu_pl.models.objectives.losses import Loss, as_trained, loss_name, squared_error
from gotu_pl.models.objectives.objective import Objective
from gotu_pl.models.objectives.regularizer import Regularizer
from gotu_pl.models.objectives.symmetry import Symmetry
from gotu_pl.models.optimization import Factory, configure
from gotu_pl.models.other_lengths import check_data, check_lengths
from gotu_pl.theory import Domain


class GotuModule(LightningModule):
    """A network that is trained on a task's seen set, and measured on its whole domain.

    A subclass implements `build_network`, and may override any of Lightning's hooks without calling this class's.

    Args:
        symmetry: The symmetry regularizer, as `{group, weight, samples}`, or null.
        optimizer: A callable such as `partial(Adam, lr=1e-3)`, or a config's `{class_path, init_args}`. None is the
            class's `default_optimizer`.
        lr_scheduler: The same for a scheduler; its callable takes the optimizer.
        lr_interval: Whether the scheduler steps after each `epoch` or each `step`. Null is each epoch, but each step
            for OneCycleLR and CyclicLR.
        loss: What training minimizes: `square`, `l1`, `hinge`, `logistic`, or for classes `cross_entropy`; or a
            function from outputs and labels to each sample's loss, or its import path. `stop_at_loss` and the
            curriculum's threshold apply to it. The train, seen, unseen and full losses that are reported stay mean
            squared errors.
        regularizer: A `Regularizer` of your own, whose term is added beside that of `symmetry`; or null.
        init_scale: The factor by which every trainable parameter is multiplied before training.
        initializer: A function that changes the new network's parameters in place, before `init_scale` applies; or
            its import path.
    """

    default_optimizer: Mapping[str, Any] = {"class_path": "torch.optim.SGD", "init_args": {"lr": 3e-3}}
    # The domains that the network is for. One for roots of unity gets complex points, and returns complex outputs.
    takes_real_inputs = True
    takes_complex_inputs = False
    # Whether an epoch is one batch of all its samples, whatever the DataModule's batch size.
    full_batch = False
    # What the data labels, which `build_network` may read: `classes`; or `count` targets, perhaps `running`.
    wanted_outputs = Outputs()
    network: nn.Module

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
        super().__init__()
        check_arguments(GotuModule, locals())
        arguments.save(self)
        # A checkpoint's weights replace the initial ones, so its initializer is not missed.
        self._initialization = Initialization(None if arguments.withheld(initializer) else initializer, init_scale)
        self._objective = Objective(loss, symmetry, regularizer)
        self.optimizer_factory, self.lr_scheduler_factory, self.lr_interval = optimizer, lr_scheduler, lr_interval
        self.domain: Domain | None = None
        self.history = History()  # that of the latest fit, which its `TrainLoss` callback keeps
        self.trained_on: GotuDataModule | None = None  # likewise
        late_network.let_state_dicts_build(self)

    __new__ = arguments.noting_new(__init__)

    def build_network(self, domain: Domain) -> nn.Module | None:
        """Make the network, which maps points (n, domain.dimension) to (n,) or (n, 1). It is called once.

        On `Categorical` the network begins with `domain.encode`, or embeds `domain.columns`.
        For data of several lengths, the domain is that of the longest. With `classes`, `auxiliary` or `running`
        the outputs are (n, *self.wanted_outputs.shape(length)).

        A subclass that makes its layers elsewhere, and has a `forward` of its own, leaves this out.
        """
        return None

    def diagnostics(self) -> dict[str, float]:
        """Numbers of the model's own, such as a norm. They are logged with each evaluation, and kept in the summary."""
        return {}

    @override
    def forward(self, points: Tensor) -> Tensor:
        """The outputs (n,) at points (n, d). With classes, logits (n, k); with further targets, their labels' shape."""
        if (network := getattr(self, "network", None)) is None:
            unbuilt = "The network is not built yet: fit the model, or call model.build(domain)."
            raise InputError(f"{type(self).__name__} does not implement build_network." if self.domain else unbuilt)
        outputs, wanted = network(at_precision(points, self.dtype)), self.wanted_outputs
        return one_per_point(outputs, points.shape[0]) if wanted.is_one_number else wanted.checked(outputs, points)

    @override
    def training_step(self, batch: Any, batch_idx: int) -> Tensor | None:
        points, labels = batch if self.wanted_outputs.are_several else points_and_labels(batch)
        size = samples_in_step(self.trainer, len(labels), batch_idx)
        loss, terms = self._objective.of_batch(self, points, as_trained(labels, self), size)
        # Not returned in a dict, so that a subclass can add to the loss. Of LBFGS's evaluations, the first counts.
        self.history.step_terms = self.history.step_terms or terms
        return loss

    @override
    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer, watched = self.optimizer_factory or self.default_optimizer, f"loss/{self.data_loss_name}"
        return configure(self, optimizer, self.lr_scheduler_factory, self.lr_interval, watched)

    @override
    def validation_step(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        self._log_held_out("loss/validation", batch)

    @override
    def test_step(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        self._log_held_out("loss/test", batch)

    @override
    def predict_step(self, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> Tensor:
        function = self if self.domain is None else ModelFunction(self, self.domain)
        return function(batch if isinstance(batch, Tensor) else batch[0])

    def _log_held_out(self, name: str, batch: Any) -> None:
        # A GotuDataModule's evaluation set is left to the `Measure` callback, which weights its two parts.
        if data_in_use(self.trainer) is None:
            points, labels = points_and_labels(batch)
            outputs = main_output(self, self(points), points)
            self.log(name, squared_error(outputs, labels).mean(), sync_dist=True, batch_size=len(labels))

    def measurement(self) -> Measurement:
        """What the weights as they are now do on the task of the latest fit or validation. Each call is a new pass."""
        trainer = late_network.trainer_of(self)
        data = (measured_data(trainer) if trainer else None) or self.trained_on
        if data is None:
            raise InputError(
                "This model has no task. Call measure_model(model, task), or Trainer().validate(model, datamodule)."
            )
        # A process that has forked to fit must leave the GPU alone, to fork again.
        device = trainer.strategy.root_device if trainer and not forks_or_spawns(trainer) else None
        return measure_on(self, data.evaluation_set, device)

    @property
    def symmetry(self) -> Symmetry | None:
        """The settings of the symmetry regularizer."""
        return self._objective.symmetry

    @property
    def symmetry_report(self) -> dict[str, Any] | None:
        """The symmetry regularizer's `group`, and the `candidates` that `auto` has tested; None without one."""
        return self._objective.symmetry_report

    @property
    def loss_name(self) -> str:
        """The name of the shipped loss that training minimizes, or `own`. It tells a measurement of a classifier."""
        return loss_name(self._objective.loss)

    @property
    def data_loss_name(self) -> str:
        """What the minimized data loss is called in `history.terms`: `train` for the square, or else `criterion`."""
        return "train" if self._objective.is_square else "criterion"

    def build(self, domain: Domain) -> Self:
        """Make the network for this domain, or else check that it takes its points. A Trainer does this by itself."""
        if self.domain is None:
            late_network.make_network(self, domain)
            self.domain = domain
        elif self.domain != domain:
            check_lengths(self, self.domain, [domain])
        return self

    def prepare(self, data: GotuDataModule) -> None:
        """Build the network and the regularizers for this data. `gotu fit` does this before it writes anything."""
        late_network.build_for(self, data)
        if self.wanted_outputs != data.labelled:
            raise InputError(f"This model was built with {self.wanted_outputs}, and the data labels {data.labelled}.")
        check_data(self, self.domain or data.model_domain, data)
        self._objective.prepare(self, data)

    def check_trainer(self, trainer: Trainer) -> None:
        """Refuse Trainer settings that this model cannot be fitted with."""
        if self.domain and self.domain.is_complex and trainer.precision in ("16-true", "bf16-true"):
            raise InputError(f"There are no complex numbers at the precision {trainer.precision}.")

    def _needs_a_domain(self) -> bool:
        """A model with layers and steps of its own takes batches of any form, unless it uses this class's options."""
        options = self.symmetry, self._objective.regularizer, self._initialization.initializer
        own = type(self).build_network is GotuModule.build_network and self._objective.is_square
        return not own or any(options) or self._initialization.scale != 1

    def _begin_fit(self, trainer: Trainer) -> None:
        self.trained_on = measured_data(trainer)
        if (data := data_in_use(trainer)) is not None:
            self.prepare(data)
            data.shown.add_earlier(self.history.shown)
        elif self.domain is not None:
            self._objective.prepare_for_loader(self, self.domain)
        self.check_trainer(trainer)

    @LightningModule.trainer.setter  # type: ignore[attr-defined]
    def trainer(self, trainer: Trainer | None) -> None:
        """A Trainer that takes the model gets the callback that builds it.

        `configure_callbacks` would not do: a subclass may override it, and its callbacks come after weight averaging,
        which copies the model as it finds it.
        """
        LightningModule.trainer.fset(self, trainer)  # type: ignore[attr-defined]
        if trainer is not None and trainer.lightning_module is self:
            late_network.Builder.join(trainer)

    @override
    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        late_network.describe_in(checkpoint, self)

    @override
    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if not self.history.terms:  # a test of a fit's best checkpoint leaves the fit's history
            self.history = History.saved_in(checkpoint)
        late_network.build_to_load(self, checkpoint.get("gotu", {}), checkpoint["state_dict"])

    @class_only_method
    @override
    def load_from_checkpoint(cls, *args: Any, **kwargs: Any) -> Self:
        """Lightning's, except that no import path in the checkpoint is followed. Keywords replace its arguments."""
        with arguments.loading_with(kwargs):
            return super().load_from_checkpoint(*args, **kwargs | NO_INSTANTIATOR)

    @override
    def double(self) -> Self:
        """Convert to double precision, complex tensors included, which no public method of torch does."""
        self._apply(lambda tensor: tensor.to(complex128) if tensor.is_complex() else tensor)
        return super().double()

    @override
    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """The only hook of every move and conversion. As a child, a loss module would add keys to the state dict."""
        if isinstance(self._objective.loss, nn.Module):
            self._objective.loss._apply(fn)
        return super()._apply(fn, recurse)

    @override
    def __setattr__(self, name: str, value: Any) -> None:
        if name == CURRENT_HOOK:  # it is never a parameter, and torch's checks for one would slow a small step by 5%
            vars(self)[name] = value
        else:
            super().__setattr__(name, value)

    @override
    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "trained_on": None}  # a copy leaves the data behind, as it does the Trainer
