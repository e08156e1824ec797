"""What training minimizes: the data loss, plus the regularizers' terms."""

import warnings
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn
from typing_extensions import override

from gotu_pl.data.module import GotuDataModule, data_of
from gotu_pl.errors import InputError
from gotu_pl.models.network import NetworkModule, outputs_of
from gotu_pl.models.objectives.losses import Loss, check_loss, read_loss, square
from gotu_pl.models.objectives.regularizer import Regularizer
from gotu_pl.models.objectives.symmetry import Symmetry, SymmetryRegularizer
from gotu_pl.theory.randomness import stream


class Objective:
    """A model's `loss`, `symmetry` and `regularizer`, applied to one process's share of a batch.

    Attributes:
        symmetry_term: The symmetry regularizer for the prepared data, or None if there is no group.
        symmetry_report: Its `group`, and the `candidates` that `auto` has tested.
    """

    def __init__(self, loss: str | Loss, symmetry: Symmetry | None, regularizer: Regularizer | None) -> None:
        self.loss = read_loss(loss)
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
        self._prepared_for: tuple[GotuDataModule, int] | None = None

    @property
    def is_square(self) -> bool:
        """Whether the data loss is the squared error."""
        return self.loss is square

    def prepare(self, data: GotuDataModule) -> None:
        """Check the loss against the training sample, and let the regularizers study it."""
        if self._prepared_for == (data, data.seed):
            return
        if not self.is_square:
            check_loss(self.loss, data.sample[1], has_noise=data.distribution.label_noise > 0)
        if self.symmetry is not None:
            term = SymmetryRegularizer(self.symmetry, data.task.domain, data.sample, data.seed)
            self.symmetry_term = term if term.group else None
            self.symmetry_report = {"group": term.group, "candidates": term.report}
            if term.report is not None and data.distribution.is_noisy:
                message = "symmetry: auto compares labels exactly, so label noise hides symmetries. Name the group."
                warnings.warn(message, stacklevel=1)
        if self.regularizer is not None:
            self.regularizer.prepare(data.task.domain, *data.sample)
        self._prepared_for = data, data.seed

    def of_batch(
        self, model: NetworkModule, points: Tensor, labels: Tensor, size: int
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The value to minimize, and its terms under the names of `History.terms`.

        Gradients are averaged over the processes. So each term is weighted such that its mean over them is the term of
        the whole batch of `size` samples, whatever their shares.
        """
        trainer = model.trainer
        outputs, processes = model(points), trainer.world_size
        if self.is_square and processes == 1 and not labels.is_complex():
            total = nn.functional.mse_loss(outputs, labels)  # one operation in place of four
        else:
            total = self.loss(outputs, labels).sum() * (processes / size)
        terms = {"train": total}
        if not self.is_square:
            terms = {"train": square(outputs.detach(), labels).sum() * (processes / size), "criterion": total}
        if (symmetry := self.symmetry_term) is not None:
            terms["symmetry"] = symmetry.penalty(model, trainer.global_step, points, trainer.global_rank, processes)
            total = total + symmetry.weight * terms["symmetry"]
        if self.regularizer is not None:
            terms["regularizer"] = _penalty(self.regularizer, model, points, labels) * (len(labels) * processes / size)
            total = total + self.regularizer.weight * terms["regularizer"]
        return total, terms


def _penalty(regularizer: Regularizer, model: NetworkModule, points: Tensor, labels: Tensor) -> Tensor:
    if not len(labels):
        return labels.real.sum()
    generator = stream(data_of(model.trainer).seed, "regularizer", model.global_step)
    penalty = regularizer.penalty(_Function(model), points, labels, generator)
    if not isinstance(penalty, Tensor) or penalty.dim() or penalty.is_complex():
        found = f"{penalty.dtype} of shape {tuple(penalty.shape)}" if isinstance(penalty, Tensor) else repr(penalty)
        raise InputError(f"{type(regularizer).__name__}.penalty must return a real scalar tensor, not {found}.")
    return penalty


class _Function(nn.Module):
    """The model without its Trainer, which leads to the task."""

    def __init__(self, model: NetworkModule) -> None:
        super().__init__()
        self.network, self.dtype = model.network, model.dtype

    @override
    def forward(self, points: Tensor) -> Tensor:
        return outputs_of(self.network, points, self.dtype)
