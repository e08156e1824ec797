"""A learner that is fitted in one call, such as one of scikit-learn's, as a model."""

import copy
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.utilities.seed import isolate_rng
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.callbacks.curriculum import DegreeCurriculum
from gotu_pl.callbacks.placement import AfterEpoch, add_last, callbacks_of
from gotu_pl.callbacks.train_loss import stop
from gotu_pl.data.loaders import sample_of
from gotu_pl.data.module import GotuDataModule, data_in_use
from gotu_pl.errors import InputError, clipped
from gotu_pl.lightning_internals import training_loader
from gotu_pl.models.late_network import build_for
from gotu_pl.models.module import GotuModule
from gotu_pl.theory import Domain

_TRIAL_SAMPLES = 256


def is_learner(kind: type) -> bool:
    """Whether a class has `fit` and `predict`, and so needs an `Estimator` around it to be a model."""
    has_both = all(callable(getattr(kind, name, None)) for name in ("fit", "predict"))
    return has_both and not issubclass(kind, LightningModule)


def model_class(model: LightningModule) -> type:
    """The class by which a config and a figure name a model. For an `Estimator` that is its learner's."""
    return type(model.learner if isinstance(model, Estimator) else model)


class Estimator(GotuModule):
    """Anything with `fit(X, y)` and `predict(X)`. A fit is one epoch of one step, before which the outputs are 0.

    X is a float64 array with a row for each point, in which letters are one-hot. A checkpoint holds the training
    samples and the seed, and no fitted object: a model that is loaded is fitted again when it is first called.

    With k classes the labels are their numbers, and the outputs (n, k) are 1 for the predicted class and 0 elsewhere.

    Args:
        learner: The unfitted object. It is left as it is, and a copy is fitted. Wherever the copy's `random_state`
            is None, it becomes the seed of `seed_everything`.
    """

    default_optimizer: Any = None
    full_batch = True
    learner: Any
    network: "_Network"

    def __init__(self, learner: Any) -> None:
        super().__init__()
        if not is_learner(type(learner)):
            raise InputError(f"learner must be an object with fit and predict, not {clipped(repr(learner))}.")
        vars(self)["learner"] = learner  # one that is a torch module must not add its weights to the state dict
        self._seed = torch.initial_seed() % 2**32
        self.automatic_optimization = False
        self.double()

    @property
    def fitted_learner(self) -> Any:
        """The fitted copy of `learner`, or None before a fit."""
        return None if self.domain is None else self.network.fitted()

    @override
    def build_network(self, domain: Domain) -> nn.Module:
        return _Network(self.learner, domain, self._seed, self.wanted_outputs.classes)

    @override
    def prepare(self, data: GotuDataModule) -> None:
        if data.lengths or data.labelled.are_several:
            raise InputError(
                f"{self._name} takes points of one length, with one label each. It cannot be fitted on several "
                "lengths, or with auxiliary or running targets."
            )
        build_for(self, data)  # the base class would also check a loss, and the learner has its own
        if self.wanted_outputs != data.labelled:
            raise InputError(f"This model was built with {self.wanted_outputs}, and the data labels {data.labelled}.")

    def try_learner(self, data: GotuDataModule) -> None:
        """Fit a copy on a few samples, to refuse outputs of the wrong form. `gotu fit` does this before it writes."""
        points, labels = data.sample
        stride = -(-len(points) // _TRIAL_SAMPLES)
        trial = _Network(self.learner, data.model_domain, self._seed, self.wanted_outputs.classes)
        trial.points, trial.labels = points[::stride].double(), labels[::stride].double()
        try:
            trial.fitted()
        except Exception:
            if stride == 1:
                raise
            return  # the learner may only need more samples
        trial(trial.points[:3])

    @override
    def check_trainer(self, trainer: Trainer) -> None:
        fitted_once = f"{self._name} is fitted in one call"
        if callbacks_of(trainer, DegreeCurriculum):
            raise InputError(f"{fitted_once}, and would keep nothing from stage to stage. Set curriculum to null.")
        if trainer.world_size > 1:
            raise InputError(f"{fitted_once}, which processes cannot share. Set trainer.devices and num_nodes to 1.")
        if trainer.gradient_clip_val or trainer.accumulate_grad_batches != 1:
            raise InputError(f"{fitted_once}, and takes neither gradient_clip_val nor accumulate_grad_batches.")
        if trainer.precision not in ("32-true", "64-true"):
            raise InputError(f"{self._name} is given float64 arrays. Set the precision to 32-true or 64-true.")

    @override
    def configure_optimizers(self) -> OptimizerLRScheduler:
        return torch.optim.SGD([torch.zeros(0)])  # it moves nothing, but Lightning counts only an optimizer's steps

    @override
    def _begin_fit(self, trainer: Trainer) -> None:
        super()._begin_fit(trainer)
        add_last(trainer, AfterEpoch(self._stop))

    @override
    def training_step(self, batch: Any, batch_idx: int) -> None:
        if batch_idx == 0:  # a GotuDataModule's one batch has all the samples, and a DataLoader is asked for them
            samples = batch if data_in_use(self.trainer) else sample_of(training_loader(self.trainer))
            points, labels = (each.to(self.device, torch.float64) for each in samples)
            self.network.points, self.network.labels = points, labels
            classes = self.wanted_outputs.classes
            wanted = nn.functional.one_hot(labels.long(), classes) if classes else labels
            self._loss = (self(points) - wanted).square().sum() / len(labels)
            optimizer: Any = self.optimizers()
            optimizer.step()
        self.history.step_terms = {"train": self._loss}

    def _stop(self, trainer: Trainer) -> None:
        if self.history.cause is None:
            stop(trainer, "goal", f"{self._name} is fitted in one call, whatever loss that leaves.")

    @property
    def _name(self) -> str:
        return type(self.learner).__name__


class _Network(nn.Module):
    """The function that the learner makes of the buffers `points` (m, d), `labels` (m,) and `seed`.

    The fitted object is only a cache, which is made again whenever the buffers have changed.
    """

    points: Tensor
    labels: Tensor
    seed: Tensor

    def __init__(self, learner: Any, domain: Domain, seed: int, classes: int | None) -> None:
        super().__init__()
        self._domain, self._classes, self._name = domain, classes, type(learner).__name__
        self._unfitted = (learner,)  # in tuples, since a torch module would become a child of this one
        self._cache: tuple[list[Tensor], Any] | None = None
        self.register_buffer("points", torch.zeros(0, domain.dimension, dtype=torch.float64))
        self.register_buffer("labels", torch.zeros(0, dtype=torch.float64))
        self.register_buffer("seed", torch.tensor(seed))
        self.register_load_state_dict_pre_hook(_make_room)

    def fitted(self) -> Any:
        """The learner, fitted on the samples; None if there are none."""
        if not len(self.labels):
            return None
        state = [each.cpu() for each in (self.points, self.labels, self.seed)]
        if self._cache is None or not all(map(torch.equal, state, self._cache[0])):
            points, labels, seed = state
            learner = copy.deepcopy(self._unfitted[0])
            _give_seed(learner, int(seed))
            with self._naming_errors("fit"), _seeded(int(seed)), torch.inference_mode(False), torch.enable_grad():
                learner.fit(self._inputs(points), (labels.long() if self._classes else labels).numpy().copy())
            self._cache = [each.clone() for each in state], learner
        return self._cache[1]

    @override
    def forward(self, points: Tensor) -> Tensor:
        if (learner := self.fitted()) is None:
            return points.new_zeros(len(points), self._classes or 1)
        with self._naming_errors("predict"):
            outputs = np.array(learner.predict(self._inputs(points)), dtype=np.float64)
        if outputs.shape not in ((len(points),), (len(points), 1)):
            raise InputError(
                f"{self._name}.predict returned shape {outputs.shape} for {len(points)} points; it must return a "
                "number for each."
            )
        answers = torch.from_numpy(outputs).reshape(-1, 1).to(points.device)
        if not self._classes:
            return answers
        is_class = answers == torch.arange(self._classes, device=points.device)
        if len(stray := answers[~is_class.any(1)]):
            raise InputError(
                f"{self._name} predicted {stray[0, 0]:g}, which is none of the {self._classes} classes' numbers. "
                "Labels that are classes need a classifier."
            )
        return is_class.double()

    def _inputs(self, points: Tensor) -> np.ndarray:
        return self._domain.encode(points.detach().cpu().double()).numpy().copy()

    @contextmanager
    def _naming_errors(self, method: str) -> Iterator[None]:
        """scikit-learn checks its arguments and the labels only in `fit`, and refuses them with a ValueError."""
        try:
            yield
        except ValueError as error:
            raise InputError(f"{self._name}.{method} failed: {error}") from error


def _make_room(network: _Network, state: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
    """Give the buffers as many rows as the state dict has samples."""
    if (labels := state.get(f"{prefix}labels")) is not None:
        network.points = network.points.new_zeros(len(labels), network.points.shape[1])
        network.labels = network.labels.new_zeros(len(labels))


def _give_seed(learner: Any, seed: int) -> None:
    """Set each `random_state` that is None, also those of the parts of a pipeline or an ensemble."""
    if hasattr(learner, "get_params") and hasattr(learner, "set_params"):
        unset = [name for name, value in learner.get_params().items() if value is None]
        learner.set_params(**{name: seed for name in unset if name.rpartition("__")[2] == "random_state"})
    if getattr(learner, "random_state", seed) is None:
        learner.random_state = seed


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """For a learner that draws from the global generators. They are afterwards as they were before."""
    with isolate_rng(False):
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed)
        yield
