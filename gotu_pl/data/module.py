"""The base of all DataModules: a task's samples, for each process and each stage."""

import math
import secrets
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any
from weakref import WeakValueDictionary

import torch
from lightning import LightningDataModule, LightningModule, Trainer
from torch import Tensor
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.data.augmentation import Augmentation
from gotu_pl.data.batches import Batches, in_batches
from gotu_pl.data.distribution import Distribution
from gotu_pl.data.stage import Stage
from gotu_pl.data.stage_plan import StagePlanner
from gotu_pl.errors import InputError, LimitError, clipped, require_at_least
from gotu_pl.lightning_internals import source_of_batches
from gotu_pl.measure.any_model import check_task
from gotu_pl.measure.calling import at_precision
from gotu_pl.measure.evaluation_set import BATCH_SIZE, EvaluationSet
from gotu_pl.measure.outputs import Outputs
from gotu_pl.measure.shown import Shown
from gotu_pl.measure.summary.summary import Summary
from gotu_pl.theory import Domain, Region, Task, random_share
from gotu_pl.theory.expressions.expression import Expression, ExpressionLike
from gotu_pl.theory.expressions.nodes import ALWAYS
from gotu_pl.theory.randomness import stream

Samples = tuple[Tensor, Tensor]

# The class of an evaluation point that is no row of the table. PyTorch's cross-entropy ignores this one.
_NO_CLASS = -100

# By their `token`, with which a forked process names one to the process that it came from.
LIVE_DATA: "WeakValueDictionary[str, GotuDataModule]" = WeakValueDictionary()


class GotuDataModule(LightningDataModule):
    """Trains on a task's seen set, and evaluates on its whole domain.

    A batch is `(points, labels)`. Every draw and shuffle depends on the seed and the epoch alone.

    Args:
        task: The domain, the target and the seen set.
        train_size: The number of independent draws from the seen set. Null takes every seen point once.
        resample: Whether to draw `train_size` fresh points for each epoch, rather than keep one sample.
        batch_size: The samples in a step, over all processes.
        eval_size: The evaluation draws from each of the seen and the unseen set; a domain with no more points than
            this is enumerated. Null enumerates up to 2^20 points, and otherwise draws 2^15 (2^16 of Gaussians).
        seed: The seed of the draws and shuffles. Null follows `seed_everything`.
        bias: The mean of each bit of a training input, between -1 and 1: a bit is -1 with probability (1 - bias) / 2.
            Draws are conditioned on the seen set. Evaluation stays uniform.
        biased_share: The share of inputs that have the bias; the others are uniform. With a bias near 1, this is the
            mixture of sparse and dense inputs of section 6.
        label_noise: The standard deviation of Gaussian noise on the training labels.
        label_flips: The probability that a training label changes sign.
        auxiliary: Further targets, each written like the task's. Training labels and the network's outputs then have a
            column for each, and a last one for the task's target, which alone is measured.
        augment: A group, named as for `Symmetry`. In each epoch a random element moves each training point, which
            keeps its label. It can land in the unseen set, so this is no longer plain GOTU.
        classes: The number k of classes, if the target's values are the classes 0 to k - 1. A batch's labels are then
            int64, the network returns logits (n, k), and the model needs `loss: cross_entropy`.
        seen_share: In place of `seen` or `unseen`: the share of a finite domain's points that is seen. They are drawn
            without replacement, and all others are unseen.
        share_seed: The seed of that draw. The set is a part of the task, so no other seed changes it.
        weight_draws: On a domain that is not enumerated, the fresh draws at each Hamming weight for
            `accuracy_by_weight`. Null takes those of `loss_by_weight`, which are 16,384 in all.
    """

    # For data of several lengths, those that are measured.
    lengths: Sequence[int] = ()

    def __init__(
        self,
        task: Task,
        train_size: int | None = None,
        resample: bool = False,
        batch_size: int = 64,
        eval_size: int | None = None,
        seed: int | None = None,
        bias: float = 0.0,
        biased_share: float = 1.0,
        label_noise: float = 0.0,
        label_flips: float = 0.0,
        auxiliary: Sequence[str | Callable[[Tensor], Tensor]] | None = None,
        augment: str | list[Any] | None = None,
        classes: int | None = None,
        seen_share: float | None = None,
        share_seed: int = 0,
        weight_draws: int | None = None,
    ) -> None:
        super().__init__()
        check_arguments(GotuDataModule, locals())
        require_at_least(1, train_size=train_size, batch_size=batch_size)
        require_at_least(2, eval_size=eval_size, weight_draws=weight_draws)
        require_at_least(0, seed=seed)
        if resample and train_size is None:
            raise InputError("resample needs train_size, the number of fresh points to draw for each epoch.")
        self.distribution = Distribution(bias, biased_share, label_noise, label_flips)
        if self.distribution.is_biased and train_size is None:
            raise InputError("bias needs train_size: without it, training takes every seen point once.")
        task = _with_share(check_task(task), seen_share, share_seed)
        self.task = task if classes is None else task.with_classes(classes)
        if self.task.classes:
            _refuse_with_classes(label_noise=label_noise, label_flips=label_flips, auxiliary=auxiliary, augment=augment)
        self._auxiliary = [task.domain.read(each, "auxiliary") for each in auxiliary or ()]
        # What the training labels hold for each point.
        self.labelled = Outputs(len(self._auxiliary) + 1, classes=self.task.classes)
        self._augment, self.shown = augment, Shown()
        self.train_size = train_size
        self.resample = resample
        self.batch_size = batch_size
        self.eval_size, self.weight_draws = eval_size, weight_draws
        self.seed = torch.initial_seed() if seed is None else int(seed)
        self.stage: Stage | None = None
        self.token = secrets.token_hex(8)
        LIVE_DATA[self.token] = self
        self._sample: Samples | None = None
        self._evaluation_set: EvaluationSet | None = None
        self._augmentation: Augmentation | None = None
        self._on_device: tuple[Any, Any] | None = None

    @property
    def model_domain(self) -> Domain:
        """What a model is built for."""
        return self.task.domain

    @property
    def seen_sets(self) -> list[Region]:
        """The sets from which training points come."""
        return [self.task.seen]

    @property
    def sample(self) -> Samples:
        """The training points (m, d) and their labels (m,): the S of Algorithm 1. With `resample`, the first ones."""
        if self._sample is None:
            try:
                self._sample = self._draw(self.task.seen, self.train_size, "training")
            except LimitError as error:
                advice = " Set train_size to train on a sample instead." * (self.train_size is None)
                raise LimitError(f"{error}{advice}") from None
        return self._sample

    @property
    def evaluation_set(self) -> EvaluationSet:
        """The points that losses and coefficients are measured on."""
        if self._evaluation_set is None:
            self._evaluation_set = EvaluationSet(self.task, self.eval_size, self.seed, self.weight_draws)
        return self._evaluation_set

    @property
    def epoch_size(self) -> int:
        """The number of samples in an epoch of the current stage."""
        return len(self.sample[0]) if self.stage is None else self.stage.samples

    @property
    def samples_key(self) -> Hashable:
        """A value that changes whenever the current epoch has other samples than the last, their order aside."""
        return self.seed, self.stage, self._epoch if self.resample or self._augment is not None else None

    def draw_ahead(self) -> None:
        """Draw what a fit will need, and so meet its errors. `gotu fit` does this before it writes anything."""
        self._as_trained(self.sample, 0, Shown())
        self.evaluation_set  # noqa: B018

    def remarks(self) -> Iterator[str]:
        """A sentence for each way in which training differs from evaluation."""
        yield from self.distribution.lines()
        if self._auxiliary:
            yield f"Auxiliary targets: {'; '.join(clipped(each.text) for each in self._auxiliary)}."
        if self._augment is not None:
            yield f"Training points are augmented ({clipped(str(self._augment))}), and may fall in the unseen set."

    def batches_in(self, stage: Stage | None) -> int:
        """The batches in an epoch of a stage, or without one."""
        return math.ceil((len(self.sample[0]) if stage is None else stage.samples) / self.batch_size)

    def stages(
        self, radii: Sequence[int] | None, conditions: Sequence[ExpressionLike] = (), *, queried: bool
    ) -> list[Stage]:
        """A curriculum's stages: the balls of these radii, or with None the sets that meet the nested conditions."""
        planner = self._planner(queried)
        return planner.conditions(conditions) if radii is None else planner.balls(radii)

    def by_length(self, model: Callable[[Tensor], Any]) -> dict[str, Any] | None:
        """The summary's field of this name, which only data of several lengths has."""
        return None

    def add_lengths(self, summary: Summary, by_length: dict[str, Any] | None) -> None:
        """Give a summary its `by_length`, and a warning if the model was not trained at the task's length."""
        summary.set("by_length", by_length, None if by_length else "The data has one length.")
        length, trained = self.task.domain.dimension, self.shown.lengths
        if trained and length not in trained:
            as_prefixes = self.labelled.running and length < max(trained)
            rest = (
                "but `running` may have labelled prefixes of it"
                if as_prefixes
                else "so it has seen no point of this task"
            )
            summary.notes["length"] = f"The model was not trained at length {length}, {rest}."

    def task_after(self, radius: int | None) -> Task | None:
        """For data of several lengths: the task of the first training length past a stage, if there is one."""
        return None

    def record_epoch(self, batches: int) -> None:
        """Record in `shown` whether an epoch that has ended after so many batches took every seen point."""
        stage = self.stage
        lists_the_seen_set = self.train_size is None and (stage is None or (stage.is_last and not stage.shell_draws))
        if lists_the_seen_set and self._on_device is not None:  # a subclass may make batches of its own instead
            self.shown.whole_seen_set |= batches >= (1 if self._full_batch else self.batches_in(self.stage))

    def samples_in_batch(self, index: int) -> int:
        """The size of one of the epoch's batches, over all processes."""
        return min(self._training_batch_size, self.epoch_size - index * self._training_batch_size)

    @override
    def setup(self, stage: str) -> None:
        if self.trainer is not None:
            self._use_seed(self.trainer.strategy.broadcast(self.seed))
        self.stage = self._on_device = None
        if stage == "fit":
            self.shown = Shown()

    @override
    def train_dataloader(self) -> Iterable[tuple[Tensor, ...]]:
        size = self._training_batch_size
        return self._batches(lambda: in_batches(self._shuffled(), size), math.ceil(self.epoch_size / size))

    @override
    def val_dataloader(self) -> Batches:
        return self._evaluation_batches()

    @override
    def test_dataloader(self) -> Batches:
        return self._evaluation_batches()

    @override
    def predict_dataloader(self) -> Batches:
        return self._evaluation_batches()

    @override
    def state_dict(self) -> dict[str, Any]:
        return {"seed": self.seed, "exposure": self.shown.stored()}

    @override
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._use_seed(state_dict["seed"])
        self.shown = Shown(**state_dict.get("exposure", {}))

    def _planner(self, queried: bool) -> Any:
        return StagePlanner(self.task.seen, self.sample[0], self.distribution, queried)

    def _evaluation_batches(self) -> Batches:
        points, labels = self._as_held((self.evaluation_set.points, self.evaluation_set.labels))
        return self._batches(lambda: in_batches((points, labels), BATCH_SIZE), math.ceil(len(points) / BATCH_SIZE))

    def _use_seed(self, seed: int) -> None:
        if seed != self.seed:
            self.seed = seed
            self._sample = self._evaluation_set = self._augmentation = self._on_device = None

    def _draw(self, region: Region, count: int | None, *name: str | int) -> Samples:
        """So many samples from the region, or with None each of its points, from the random streams of this name."""
        if count is None:
            return self._labelled(region.points(), *name)
        return self._labelled(self.distribution.inputs(region).sample(count, stream(self.seed, *name)), *name)

    def _labelled(self, points: Tensor, *name: str | int) -> Samples:
        return points, self.distribution.noisy(self.task.labels(points), stream(self.seed, "noise", *name))

    def _epoch_samples(self, epoch: int) -> Samples:
        stage = self.stage
        if stage is None:
            if self.resample and epoch:
                return self._draw(self.task.seen, self.epoch_size, "training", epoch)
            return self.sample
        if not stage.queried:
            points, labels = self.sample
            inside = stage.region.contains(points)
            return points[inside], labels[inside]
        name = "query", stage.number, epoch if self.resample else 0
        if stage.shell_draws is None:
            listed = stage.samples == stage.region.size and not self.distribution.is_biased
            return self._draw(stage.region, None if listed else stage.samples, *name)
        points = stage.shell_draws.sample(stream(self.seed, "shells", *name))
        if others := stage.samples - len(points):
            usual = self.distribution.inputs(stage.region).sample(others, stream(self.seed, *name))
            points = torch.cat([usual, points])
        return self._labelled(points, *name)

    def _as_trained(self, samples: Samples, epoch: int, shown: Shown) -> Samples:
        """An epoch's samples after `augment`, with the `auxiliary` labels. What they show the model goes into `shown`.

        Auxiliary labels are never given in the unseen set.
        """
        (points, labels), seen = samples, None
        shown.add_seen(self.task.seen)
        shown.noisy_labels |= self.distribution.is_noisy
        if self._augment is not None:
            self._augmentation = self._augmentation or Augmentation(self._augment, self.task.domain, self.sample)
            points, labels = self._augmentation(points, labels, stream(self.seed, "augment", epoch))
            seen, shown.group = self.task.seen.contains(points), self._augmentation.group
            if epoch >= shown.epochs:
                shown.augmented += len(points)
                shown.unseen += int((~seen).sum())
        return points, self._beside_auxiliary(points, labels, seen)

    def _beside_auxiliary(self, points: Tensor, labels: Tensor, seen: Tensor | None = None) -> Tensor:
        """The labels, with a column before them for each auxiliary target. It is NaN where a point is not `seen`."""
        if not self._auxiliary:
            return labels
        rows = slice(None) if seen is None else seen
        columns = labels.new_full((len(labels), len(self._auxiliary)), math.nan)
        columns[rows] = torch.stack([_values(each, self.task.domain, points[rows]) for each in self._auxiliary], 1)
        return torch.cat([columns, labels[:, None]], 1)

    def _training_samples(self, epoch: int) -> Any:
        return self._placed(self._as_trained(self._epoch_samples(epoch), epoch, self.shown))

    def _placed(self, samples: Samples) -> Samples:
        device = torch.device("cpu") if self.trainer is None else self.trainer.strategy.root_device
        points, labels = self._as_held(samples)
        return points.to(device), labels.to(device)

    def _as_held(self, samples: Samples) -> Samples:
        """At the model's precision. Letters stay bytes until they are in a batch, and classes are integers."""
        points, labels = samples
        points = points if points.dtype == torch.uint8 else at_precision(points, self._dtype)
        return points, labels.nan_to_num(_NO_CLASS).long() if self.task.classes else at_precision(labels, self._dtype)

    def _current_samples(self) -> Any:
        """The epoch's `_training_samples`, which stay on the device for as long as they are the same."""
        if self._on_device is None or self._on_device[0] != self.samples_key:
            self._on_device = self.samples_key, self._training_samples(self._epoch)
            if self._augment is not None:
                self.shown.epochs = self._epoch + 1
        return self._on_device[1]

    def _shuffled(self) -> Samples:
        points, labels = self._current_samples()
        if self._full_batch:
            return points, labels
        order = torch.randperm(len(points), generator=stream(self.seed, "shuffle", self._epoch)).to(points.device)
        return points.index_select(0, order), labels.index_select(0, order)

    @property
    def _epoch(self) -> int:
        return 0 if self.trainer is None else self.trainer.current_epoch

    @property
    def _full_batch(self) -> bool:
        return self.trainer is not None and takes_full_batches(self.trainer.lightning_module)

    @property
    def _training_batch_size(self) -> int:
        return self.epoch_size if self._full_batch else self.batch_size

    @property
    def _dtype(self) -> Any:
        return torch.get_default_dtype() if self.trainer is None else self.trainer.lightning_module.dtype

    def _batches(self, whole: Callable[[], Iterable[tuple[Tensor, ...]]], count: int) -> Batches:
        if self.trainer is None:
            return Batches(whole, count, dtype=self._dtype)
        return Batches(whole, count, self.trainer.global_rank, self.trainer.world_size, self._dtype)


def _with_share(task: Task, share: float | None, seed: int) -> Task:
    """The task with a random share of its domain as the seen set, if a share is given."""
    if share is None:
        if seed:
            raise InputError("share_seed needs seen_share, the share of the domain that it draws.")
        return task
    if task.seen.condition.node is not ALWAYS:
        raise InputError(
            f"seen_share draws the seen set from the whole domain, and this task has one already: "
            f"{clipped(str(task.seen))}. Leave out one of them."
        )
    return Task(task.domain, task.target, random_share(task.domain, share, seed), classes=task.classes)


def _refuse_with_classes(**options: Any) -> None:
    for name, value in options.items():
        if value:
            raise InputError(
                f"{name} cannot go with classes: it is for labels that are numbers. Leave out one of them."
            )


def _values(target: Expression, domain: Domain, points: Tensor) -> Tensor:
    if not (values := target(domain.restored(points)).to(domain.dtype)).isfinite().all():
        raise InputError(f"auxiliary: '{clipped(target.text)}' is not a finite number at every training point.")
    return values


def takes_full_batches(module: LightningModule) -> bool:
    """Whether an epoch is one batch for this module, as for a direct solver, which has no steps of its own to pace."""
    return getattr(module, "full_batch", False)


def data_in_use(trainer: Trainer) -> GotuDataModule | None:
    """The DataModule of the trainer's latest call, if that is one of ours."""
    return source if isinstance(source := source_of_batches(trainer), GotuDataModule) else None


def data_of(trainer: Trainer, who: str = "This") -> GotuDataModule:
    """The trainer's DataModule, which must be one of ours."""
    if (data := data_in_use(trainer)) is None:
        raise InputError(f"{who} needs a GotuDataModule, as in trainer.fit(model, SeenDomainDataModule(...)).")
    return data
