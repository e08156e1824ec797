"""Length as an axis: a task for each length, of which training sees the short ones."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.data.batches import Batches, in_batches
from gotu_pl.data.lengths.ranges import at_length, lengths_text, read_lengths
from gotu_pl.data.lengths.stage_plan import LengthPlanner
from gotu_pl.data.module import GotuDataModule, Samples
from gotu_pl.data.stage import Stage
from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.measure.by_length import measure_lengths
from gotu_pl.measure.evaluation import NOT_FINITE
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.shown import Shown
from gotu_pl.measure.summary.summary import Summary
from gotu_pl.measure.verdicts import error_scale, why_not_classified, why_not_fitted
from gotu_pl.theory import Alphabet, BooleanCube, Domain, Region, Task
from gotu_pl.theory.expressions.expression import Expression
from gotu_pl.theory.limits import MAX_STORED_COORDINATES
from gotu_pl.theory.randomness import stream


class LengthDataModule(GotuDataModule):
    """One target at several lengths, to train on short inputs and test on long ones (Delétang et al., 2023).

    A batch holds one length, so nothing is padded. The arguments that all DataModules share apply at each length.

    Args:
        target: An expression that makes sense at each length, such as `parity`, `majority`, `x0*last` or
            `weight % 3 == 0`; a function from points (n, length) to values (n,); or its import path.
        train_lengths: A length, a range such as `1..40`, or a list of these.
        test_lengths: Further lengths to measure when training ends, in the same forms.
        alphabet: The numbers that a coordinate takes, such as [-1, 0, 1]. Null is the cube.
        seen: The condition that training points of each length meet, such as `weight <= length / 2`; or a function.
        unseen: The condition that they never meet, in place of `seen`. With neither, everything is seen.
        running: Whether to label every prefix, so that labels and the network's outputs are (n, length). A prefix
            that is too short for the target, has a length that is only measured, or is unseen has the label NaN.
        dimension: The length of `task`, which is measured during training and at the top of the summary. Null is the
            longest training length.
        train_size: The draws from the seen set of each training length. Null takes every seen point once.
        eval_size: The evaluation draws from the seen and the unseen set of each length; a domain with no more points
            than this is enumerated.

    Attributes:
        tasks: The `Task` of each length, in increasing order.
    """

    def __init__(
        self,
        target: str | int | float | Callable[[Tensor], Tensor],
        train_lengths: int | str | Sequence[int | str],
        test_lengths: int | str | Sequence[int | str] | None = None,
        alphabet: Sequence[float] | None = None,
        seen: str | Callable[[Tensor], Tensor] | None = None,
        unseen: str | Callable[[Tensor], Tensor] | None = None,
        running: bool = False,
        dimension: int | None = None,
        train_size: int | None = 1024,
        eval_size: int | None = 2048,
        auxiliary: Sequence[str | Callable[[Tensor], Tensor]] | None = None,
        **kwargs: Any,
    ) -> None:
        self.train_lengths = read_lengths(train_lengths, "train_lengths")
        self.test_lengths = read_lengths(() if test_lengths is None else test_lengths, "test_lengths")
        check_arguments(LengthDataModule, locals())
        if kwargs.get("classes") is not None:
            raise InputError("classes cannot go with several lengths. Give a target whose values are 1 and -1.")
        if kwargs.get("seen_share") is not None:
            raise InputError("seen_share cannot go with several lengths. Use train_size, or a condition as `seen`.")
        if not self.train_lengths:
            raise InputError("train_lengths is empty. Give a range, such as 1..40.")
        require_at_least(1, dimension=dimension, train_size=train_size)
        if (train_size or 0) > (most := MAX_STORED_COORDINATES // sum(self.train_lengths)):
            raise LimitError(
                f"train_size counts the points of each length, and the limit for these lengths is {most:,}."
            )
        self._alphabet, self._target, self._written_auxiliary = alphabet, target, list(auxiliary or ())
        self._conditions = {"seen": seen, "unseen": unseen}
        main = int(dimension or self.train_lengths[-1])
        self.lengths = sorted({*self.train_lengths, *self.test_lengths, main})
        self.tasks = {length: self._task(length) for length in self.lengths}
        auxiliary = self._auxiliary_at(self.train_lengths[-1])
        longest = self.tasks[self.train_lengths[-1]]
        super().__init__(longest, train_size=train_size, eval_size=eval_size, auxiliary=auxiliary, **kwargs)
        self.task, self.labelled = self.tasks[main], replace(self.labelled, running=bool(running))
        self._batch_sizes: list[int] = []
        self.parts  # noqa: B018 (this reads the auxiliary targets at each length)

    @cached_property
    def parts(self) -> dict[int, GotuDataModule]:
        """The samples of each training length, with random streams of their own."""
        return {length: self._part(length, self.tasks[length]) for length in self.train_lengths}

    @property
    @override
    def model_domain(self) -> Domain:
        return self.tasks[max(self.tasks)].domain

    @property
    @override
    def sample(self) -> Samples:
        """That of the longest training length."""
        with at_length(longest := self.train_lengths[-1]):
            return self.parts[longest].sample

    @property
    @override
    def epoch_size(self) -> int:
        return sum(self._sizes(self.stage))

    @property
    @override
    def seen_sets(self) -> list[Region]:
        return [self.tasks[length].seen for length in self.train_lengths]

    @override
    def by_length(self, model: Callable[[Tensor], Any]) -> dict[str, Any]:
        """The summary's `by_length` for a module or a function. `trained` is that of this DataModule's latest fit."""
        return measure_lengths(model, self._evaluation_sets(), self.shown.lengths)

    @override
    def add_lengths(self, summary: Summary, by_length: dict[str, Any] | None) -> None:
        super().add_lengths(summary, by_length)
        if by_length is None:
            summary.set("by_length", None, "The run did not end with a model that could be measured.")
        elif self.task.domain.dimension not in self.train_lengths:
            # The fit is judged where the model was trained, or a study would keep only the seeds that generalize.
            longest = self.train_lengths[-1]
            loss = by_length[str(longest)]["loss"]["seen"]
            scale = error_scale(EvaluationSet(self.tasks[longest], self.eval_size, self.seed))
            doubt = NOT_FINITE if loss is None else why_not_fitted(loss, scale)
            if loss is not None and summary.values.get("readout"):
                doubt = why_not_classified(by_length[str(longest)]["accuracy"]["seen"])
            summary.judge("fitted", doubt and f"At length {longest}: {doubt}")

    @override
    def task_after(self, radius: int | None) -> Task | None:
        return next(
            (self.tasks[length] for length in self.train_lengths if radius is not None and length > radius), None
        )

    @override
    def draw_ahead(self) -> None:
        self.sample  # noqa: B018
        self._of_all_lengths(0, Shown())
        for _ in self._evaluation_sets():
            pass

    @override
    def remarks(self) -> Iterator[str]:
        tested = f"; test lengths: {lengths_text(self.test_lengths)}" if self.test_lengths else ""
        yield f"Training lengths: {lengths_text(self.train_lengths)}{tested}."
        if self.labelled.running:
            yield "Prefixes are labelled too, and the last position is measured."
        yield from super().remarks()

    @override
    def batches_in(self, stage: Stage | None) -> int:
        return sum(math.ceil(size / self.batch_size) for size in self._sizes(stage))

    @override
    def samples_in_batch(self, index: int) -> int:
        return self._batch_sizes[index]

    @override
    def train_dataloader(self) -> Batches:
        count = len(self._sizes(self.stage)) if self._full_batch else self.batches_in(self.stage)
        return self._batches(self._mixed, count)

    @override
    def _planner(self, queried: bool) -> LengthPlanner:
        return LengthPlanner({length: part._planner(queried) for length, part in self.parts.items()}, self.train_size)

    def _mixed(self) -> Iterator[tuple[Tensor, ...]]:
        """Each length's samples shuffled and cut into batches, and all the batches shuffled."""
        generator, size = stream(self.seed, "shuffle", self._epoch), self._training_batch_size
        batches: list[tuple[Tensor, ...]] = []
        for points, labels in self._current_samples():
            order = torch.randperm(len(points), generator=generator).to(points.device)
            batches += in_batches((points.index_select(0, order), labels.index_select(0, order)), size)
        batches = [batches[place] for place in torch.randperm(len(batches), generator=generator).tolist()]
        self._batch_sizes = [len(points) for points, _ in batches]
        for batch in batches:
            if (length := batch[0].shape[1]) not in self.shown.lengths:
                self.shown.lengths = sorted([*self.shown.lengths, length])
            yield batch

    @override
    def _training_samples(self, epoch: int) -> list[Samples]:
        return list(map(self._placed, self._of_all_lengths(epoch, self.shown)))

    def _of_all_lengths(self, epoch: int, shown: Shown) -> list[Samples]:
        stages = {each.region.domain.dimension: each for each in self.stage.parts} if self.stage else {}
        samples = []
        for length in stages or self.train_lengths:
            with at_length(length):
                (part := self.parts[length]).stage = stages.get(length)
                samples.append(part._as_trained(part._epoch_samples(epoch), epoch, shown))
        return self._with_prefixes(samples, epoch) if self.labelled.running else samples

    def _with_prefixes(self, samples: list[Samples], epoch: int) -> list[Samples]:
        """Of samples in increasing length, with a label for each prefix. All prefixes of one length go in one call."""
        rows = [last.new_full((*points.shape, *last.shape[1:]), math.nan) for points, last in samples]
        for length, part in self._prefixes.items():
            if longer := [points[:, :length] for points, _ in samples if points.shape[1] > length]:
                prefixes = torch.cat(longer)
                labels = rows[0].new_full((len(prefixes), *self.labelled.at_a_position), math.nan)
                seen = part.task.seen.contains(prefixes)
                known = prefixes if seen.all() else prefixes[seen]
                noise = stream(self.seed, "noise", "prefixes", length, epoch if self.resample else 0)
                labels[seen] = part._beside_auxiliary(known, self.distribution.noisy(part.task.labels(known), noise))
                for table, column in zip(rows[-len(longer) :], labels.split(list(map(len, longer))), strict=True):
                    table[:, length - 1] = column
        for table, (_, last) in zip(rows, samples, strict=True):
            table[:, -1] = last
        return [(points, table) for (points, _), table in zip(samples, rows, strict=True)]

    @cached_property
    def _prefixes(self) -> dict[int, GotuDataModule]:
        """What labels the prefixes of each length that may have labels."""
        parts = {}
        for length in set(range(1, self.train_lengths[-1])) - (set(self.tasks) - set(self.train_lengths)):
            with suppress(InputError):  # too short for a target or a condition, as a function shows only when called
                part = self._part(length, self.tasks.get(length) or self._task(length))
                point = part.task.seen.sample(1, stream(0, "prefix"))
                part._beside_auxiliary(point, part.task.labels(point))
                parts[length] = part
        return parts

    def _sizes(self, stage: Stage | None) -> list[int]:
        if stage is not None:
            return [part.samples for part in stage.parts]
        return [self.train_size or len(part.sample[0]) for part in self.parts.values()]

    def _task(self, length: int) -> Task:
        with at_length(length):
            domain = BooleanCube(length) if self._alphabet is None else Alphabet(length, self._alphabet)
            target = Expression.read(self._target, length, "target", any_length=True)
            seen, unseen = (
                None if each is None else Expression.read(each, length, role, condition=True, any_length=True)
                for role, each in self._conditions.items()
            )
            return Task(domain, target, seen, unseen)

    def _auxiliary_at(self, length: int) -> list[Expression]:
        with at_length(length):
            return [Expression.read(each, length, "auxiliary", any_length=True) for each in self._written_auxiliary]

    def _part(self, length: int, task: Task) -> GotuDataModule:
        """The DataModule that draws and labels the samples of one length."""
        return GotuDataModule(
            task,
            self.train_size,
            self.resample,
            seed=stream(self.seed, "length", length).initial_seed(),
            bias=self.distribution.bias,
            biased_share=self.distribution.biased_share,
            label_noise=self.distribution.label_noise,
            label_flips=self.distribution.label_flips,
            auxiliary=self._auxiliary_at(length),
            augment=self._augment,
        )

    def _evaluation_sets(self) -> Iterator[EvaluationSet]:
        """One at a time, since those of hundreds of lengths would fill the memory."""
        for length, task in self.tasks.items():
            with at_length(length):
                points = self.evaluation_set if task is self.task else EvaluationSet(task, self.eval_size, self.seed)
            yield points

    @override
    def _use_seed(self, seed: int) -> None:
        if seed != self.seed:
            vars(self).pop("parts", None)
        super()._use_seed(seed)
