"""The base of all DataModules: a task's samples, for each process and each stage."""

from collections.abc import Hashable
from typing import Any

import torch
from lightning import LightningDataModule, Trainer
from torch import Tensor
from typing_extensions import override

from gotu_pl.data.batches import Batches, at_precision
from gotu_pl.data.stage import Stage
from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.measure import evaluation
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.theory import Task
from gotu_pl.theory.randomness import stream

Samples = tuple[Tensor, Tensor]


class GotuDataModule(LightningDataModule):
    """Trains on a task's seen set, and evaluates on its whole domain.

    A training batch is `(points, labels)`. An evaluation batch is `(points, labels, rows)`, where `rows` index the
    `evaluation_set`. Every draw and shuffle depends on the seed and the epoch alone.

    Args:
        task: The domain, the target and the seen set.
        train_size: The number of independent uniform draws from the seen set. Null takes every seen point once.
        resample: Whether to draw `train_size` fresh points for each epoch, rather than keep one sample.
        batch_size: The samples in a step, over all processes.
        eval_size: The evaluation draws from each of the seen and the unseen set; a domain with no more points than
            this is enumerated. Null enumerates up to 2^20 points, and otherwise draws 2^15 (2^16 of Gaussians).
        seed: The seed of the draws and shuffles. Null follows `seed_everything`.
    """

    def __init__(
        self,
        task: Task,
        train_size: int | None = None,
        resample: bool = False,
        batch_size: int = 64,
        eval_size: int | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        require_at_least(1, train_size=train_size, batch_size=batch_size)
        require_at_least(2, eval_size=eval_size)
        require_at_least(0, seed=seed)
        if resample and train_size is None:
            raise InputError("resample needs train_size, the number of fresh points to draw for each epoch.")
        self.task = task
        self.train_size = train_size
        self.resample = resample
        self.batch_size = batch_size
        self.eval_size = eval_size
        self.seed = torch.initial_seed() if seed is None else int(seed)
        self.stage: Stage | None = None
        self._sample: Samples | None = None
        self._evaluation_set: EvaluationSet | None = None
        self._on_device: tuple[Any, Samples] | None = None

    @property
    def sample(self) -> Samples:
        """The training points (m, d) and their labels (m,): the S of Algorithm 1. With `resample`, the first ones."""
        if self._sample is None:
            self._sample = self._labelled(self._draw_sample())
        return self._sample

    @property
    def evaluation_set(self) -> EvaluationSet:
        """The points that losses and coefficients are measured on."""
        if self._evaluation_set is None:
            self._evaluation_set = EvaluationSet(self.task, self.eval_size, self.seed)
        return self._evaluation_set

    @property
    def epoch_size(self) -> int:
        """The number of samples in an epoch of the current stage."""
        return len(self.sample[0]) if self.stage is None else self.stage.samples

    @property
    def samples_key(self) -> Hashable:
        """A value that changes whenever the current epoch has other samples than the last, their order aside."""
        return self.seed, self.stage, self._epoch if self.resample else None

    def samples_in_batch(self, index: int) -> int:
        """The size of one of the epoch's batches, over all processes."""
        return min(self._training_batch_size, self.epoch_size - index * self._training_batch_size)

    @override
    def setup(self, stage: str) -> None:
        if self.trainer is not None:
            self._use_seed(self.trainer.strategy.broadcast(self.seed))
        self.stage = self._on_device = None

    @override
    def train_dataloader(self) -> Batches:
        return self._batches(self._shuffled, self.epoch_size, self._training_batch_size)

    @override
    def val_dataloader(self) -> Batches:
        points = self.evaluation_set
        rows = (points.points, at_precision(points.labels, self._dtype), torch.arange(len(points)))
        return self._batches(lambda: rows, len(points), evaluation.BATCH_SIZE)

    @override
    def test_dataloader(self) -> Batches:
        return self.val_dataloader()

    @override
    def predict_dataloader(self) -> Batches:
        return self.val_dataloader()

    @override
    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch if batch[0].device == device else super().transfer_batch_to_device(batch, device, dataloader_idx)

    @override
    def state_dict(self) -> dict[str, Any]:
        return {"seed": self.seed}

    @override
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._use_seed(state_dict["seed"])

    def _use_seed(self, seed: int) -> None:
        if seed != self.seed:
            self.seed = seed
            self._sample = self._evaluation_set = self._on_device = None

    def _draw_sample(self) -> Tensor:
        if self.train_size is not None:
            return self.task.seen.sample(self.train_size, stream(self.seed, "training"))
        try:
            return self.task.seen.points()
        except LimitError as error:
            raise LimitError(f"{error} Set train_size to train on a sample instead.") from None

    def _labelled(self, points: Tensor) -> Samples:
        return points, self.task.labels(points)

    def _epoch_samples(self, epoch: int) -> Samples:
        stage = self.stage
        if stage is None:
            if self.resample and epoch:
                return self._labelled(self.task.seen.sample(self.epoch_size, stream(self.seed, "training", epoch)))
            return self.sample
        if not stage.queried:
            points, labels = self.sample
            inside = stage.region.contains(points)
            return points[inside], labels[inside]
        if stage.samples == stage.region.size:
            return self._labelled(stage.region.points())
        generator = stream(self.seed, "query", stage.number, epoch if self.resample else 0)
        return self._labelled(stage.region.sample(stage.samples, generator))

    def _shuffled(self) -> Samples:
        epoch, key = self._epoch, self.samples_key
        device = torch.device("cpu") if self.trainer is None else self.trainer.strategy.root_device
        if self._on_device is None or self._on_device[0] != key:
            points, labels = (at_precision(tensor, self._dtype).to(device) for tensor in self._epoch_samples(epoch))
            self._on_device = key, (points, labels)
        points, labels = self._on_device[1]
        if self._full_batch:
            return points, labels
        order = torch.randperm(len(points), generator=stream(self.seed, "shuffle", epoch)).to(device)
        return points.index_select(0, order), labels.index_select(0, order)

    @property
    def _epoch(self) -> int:
        return 0 if self.trainer is None else self.trainer.current_epoch

    @property
    def _full_batch(self) -> bool:
        return self.trainer is not None and getattr(self.trainer.lightning_module, "full_batch", False)

    @property
    def _training_batch_size(self) -> int:
        return self.epoch_size if self._full_batch else self.batch_size

    @property
    def _dtype(self) -> Any:
        return torch.get_default_dtype() if self.trainer is None else self.trainer.lightning_module.dtype

    def _batches(self, rows: Any, count: int, batch_size: int) -> Batches:
        if self.trainer is None:
            return Batches(rows, count, batch_size)
        return Batches(rows, count, batch_size, self.trainer.global_rank, self.trainer.world_size)


def data_of(trainer: Trainer) -> GotuDataModule:
    """The trainer's DataModule, which must be one of ours."""
    data = getattr(trainer, "datamodule", None)
    if not isinstance(data, GotuDataModule):
        raise InputError("This needs a GotuDataModule, as in trainer.fit(model, datamodule=SeenDomainDataModule(...)).")
    return data
