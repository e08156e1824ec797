"""What training minimizes: the data loss, plus the regularizers' terms."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, cast

import torch
from lightning import LightningModule
from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.data.loaders import sample_of
from gotu_pl.data.module import GotuDataModule, Samples
from gotu_pl.errors import InputError
from gotu_pl.lightning_internals import training_loader
from gotu_pl.measure.calling import at_precision, one_per_point
from gotu_pl.measure.outputs import Outputs, main_output, outputs_of
from gotu_pl.models.arguments import withheld
from gotu_pl.models.objectives.losses import Loss, check_loss, read_loss, square, squared_error
from gotu_pl.models.objectives.regularizer import Regularizer
from gotu_pl.models.objectives.symmetry import Symmetry, SymmetryRegularizer
from gotu_pl.theory import Domain
from gotu_pl.theory.randomness import stream


class Objective:
    """A model's `loss`, `symmetry` and `regularizer`, applied to one process's share of a batch.

    Attributes:
        symmetry_term: The symmetry regularizer for the prepared data, or None if there is no group.
        symmetry_report: Its `group`, and the `candidates` that `auto` has tested.
    """

    def __init__(self, loss: str | Loss, symmetry: Symmetry | None, regularizer: Regularizer | None) -> None:
        self._withheld = {"loss": withheld(loss), "regularizer": withheld(regularizer)}
        self.loss = square if self._withheld["loss"] else read_loss(loss)
        regularizer = None if self._withheld["regularizer"] else regularizer
        self.symmetry = Symmetry(**symmetry) if isinstance(symmetry, Mapping) else symmetry
        if not isinstance(self.symmetry, Symmetry | None):
            raise InputError(f"symmetry must be a Symmetry or its arguments, such as {{'group': {symmetry!r}}}.")
        if not isinstance(regularizer, Regularizer | None):
            raise InputError(f"regularizer must be an instance of a subclass of Regularizer, not {regularizer!r}.")
        if regularizer is not None and not hasattr(regularizer, "weight"):
            raise InputError(f"{type(regularizer).__name__}.__init__ must call super().__init__(weight).")
        self.regularizer = regularizer
        self.symmetry_term: SymmetryRegularizer | None = None
        self.symmetry_report: dict[str, Any] | None = None
        self._prepared_for: tuple[str, int] | None = None
        self._seed = 0

    @property
    def is_square(self) -> bool:
        """Whether the data loss is the squared error."""
        return self.loss is square

    def prepare(self, model: LightningModule, data: GotuDataModule) -> None:
        """Check the loss against the training sample, and let the regularizers study it."""
        if self._prepared_for != (data.token, data.seed):
            domain = Domain.from_spec(data.model_domain.spec | {"dimension": data.sample[0].shape[1]})
            self._prepare_on_sample(model, domain, data.sample, data.seed, noisy=data.distribution.label_noise > 0)
            if self.symmetry and self.symmetry.group == "auto" and data.distribution.is_noisy:
                message = "symmetry: auto compares labels exactly, so label noise hides symmetries. Name the group."
                warnings.warn(message, stacklevel=1)
            self._prepared_for = data.token, data.seed

    def prepare_for_loader(self, model: LightningModule, domain: Domain) -> None:
        """The same for a plain DataLoader, which is read through only if something here studies its sample."""
        options = self.symmetry, self.regularizer, outputs_of(model).classes, *self._withheld.values()
        if not self.is_square or any(options):
            # Every process must draw the same pairs for the symmetry term.
            seed = model.trainer.strategy.broadcast(torch.initial_seed())
            self._prepare_on_sample(model, domain, sample_of(training_loader(model.trainer)), seed)
        self._prepared_for = None

    def of_batch(
        self, model: LightningModule, points: Tensor, labels: Tensor, size: int
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The value to minimize, and its detached terms under the names of `History.terms`.

        Gradients are averaged over the processes. So each term is weighted such that its mean over them is the term of
        the whole batch of `size` samples, whatever their shares.
        """
        trainer = model.trainer
        outputs, processes, wanted = model(points), trainer.world_size, cast(Outputs, model.wanted_outputs)
        if wanted.are_several:
            loss_sum, auxiliary_sum = self._summed_losses(wanted, outputs, points, labels)
            outputs, labels = main_output(model, outputs, points).detach(), labels.flatten(1)[:, -1]
        outputs = wanted.checked(outputs, points) if wanted.classes else one_per_point(outputs, len(points))
        if self.is_square and processes == 1 and not labels.is_complex():
            total = nn.functional.mse_loss(outputs, labels)  # one operation in place of four
        else:
            total = self.loss(outputs, labels).sum() * (processes / size)
        terms = {"train": total}
        if not self.is_square:
            terms = {"train": squared_error(outputs.detach(), labels).sum() * (processes / size), "criterion": total}
        if wanted.are_several:
            total, terms["auxiliary"] = loss_sum * (processes / size), auxiliary_sum * (processes / size)
        if (symmetry := self.symmetry_term) is not None:
            terms["symmetry"] = self._symmetry_penalty(symmetry, model, points)
            total = total + symmetry.weight * terms["symmetry"]
        if (regularizer := self.regularizer) is not None:
            terms["regularizer"] = self.penalty(model, points, labels) * (len(labels) * processes / size)
            total = total + regularizer.weight * terms["regularizer"]
        return total, {name: term.detach() for name, term in terms.items()}

    def _summed_losses(self, wanted: Outputs, outputs: Tensor, points: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The sums over samples of the mean loss of all their outputs, and of all but the main one. NaN is no label."""
        outputs = wanted.checked(outputs, points)
        if labels.shape != outputs.shape:
            raise InputError(f"This model is trained on labels {tuple(outputs.shape)}, not {tuple(labels.shape)}.")
        known = ~labels.isnan().flatten(1)
        losses = self.loss(outputs.flatten(), labels.nan_to_num(1).flatten()).view_as(known) * known
        sums, counts = losses.sum(1), known.sum(1)
        return (sums / counts).sum(), ((sums - losses[:, -1]).detach() / (counts - 1).clamp(min=1)).sum()

    def _prepare_on_sample(
        self, model: LightningModule, domain: Domain, sample: Samples, seed: int, noisy: bool = False
    ) -> None:
        for name, stored in self._withheld.items():
            if stored:
                raise InputError(
                    f"The checkpoint's {name} is {stored}, and a checkpoint brings in no code. To train "
                    f"on, pass it again: load_from_checkpoint(..., {name}=...)."
                )
        classes = outputs_of(model).classes
        if classes or not self.is_square:
            check_loss(self.loss, sample[1], model, has_noise=noisy)
        if self.symmetry is not None:
            if classes:
                raise InputError("symmetry cannot go with classes: it compares outputs that are one number each.")
            term = SymmetryRegularizer(self.symmetry, domain, sample, seed)
            self.symmetry_term = term if term.group else None
            self.symmetry_report = {"group": term.group, "candidates": term.report}
        if self.regularizer is not None:
            self.regularizer.prepare(domain, *sample)
        self._seed = seed

    # The draws of these two depend on the step, for which `torch.compile` would compile them again and again.
    @staticmethod
    @torch.compiler.disable
    def _symmetry_penalty(symmetry: SymmetryRegularizer, model: LightningModule, like: Tensor) -> Tensor:
        trainer, points = model.trainer, at_precision(like[:0], model.dtype)
        with _with_copied_buffers(model) as network:
            return symmetry.penalty(network, trainer.global_step, points, trainer.global_rank, trainer.world_size)

    @torch.compiler.disable
    def penalty(self, model: LightningModule, points: Tensor, labels: Tensor) -> Tensor:
        """The checked term of the user's regularizer, without its weight."""
        if (regularizer := self.regularizer) is None or not len(labels):
            return points.real[:0].sum()
        with _with_copied_buffers(model) as network:
            penalty = regularizer.penalty(network, points, labels, stream(self._seed, "regularizer", model.global_step))
        if not isinstance(penalty, Tensor) or penalty.dim() or penalty.is_complex():
            found = f"{penalty.dtype} of shape {tuple(penalty.shape)}" if isinstance(penalty, Tensor) else repr(penalty)
            raise InputError(f"{type(regularizer).__name__}.penalty must return a real scalar tensor, not {found}.")
        return penalty


@contextmanager
def _with_copied_buffers(model: LightningModule) -> Iterator[nn.Module]:
    """The network with copies of its buffers, so that running statistics never learn of a regularizer's points."""
    with ExitStack() as undo:
        for part in model.modules():
            for name, buffer in list(part.named_buffers(recurse=False)):
                undo.callback(setattr, part, name, buffer)
                setattr(part, name, buffer.clone())
        yield _Function(model)


class _Function(nn.Module):
    """The model's layers and its `forward`, without its Trainer, which leads to the task."""

    def __init__(self, model: LightningModule) -> None:
        super().__init__()
        self._call, self.dtype, self._main = model.__call__, model.dtype, partial(main_output, model)
        self._has_classes = bool(outputs_of(model).classes)
        for name, part in [*model.named_children(), *model.named_parameters(recurse=False)]:
            setattr(self, name, part)

    @override
    def forward(self, points: Tensor) -> Tensor:
        outputs = self._main(self._call(points), points)
        return outputs if self._has_classes else one_per_point(outputs, len(points))
