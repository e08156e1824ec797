"""One training step as a CUDA graph, for batches of one shape."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor

from gotu_pl.experiment.graphed.assumptions import Assumptions
from gotu_pl.experiment.graphed.capture import Capturer
from gotu_pl.experiment.graphed.comparison import undone
from gotu_pl.experiment.graphed.updates import updates_of
from gotu_pl.measure.calling import at_precision
from gotu_pl.models.module import GotuModule

# A graph's 1st, 2nd, 8th, 32nd, ... steps are compared. The 2nd is the first with other inputs than the capture had.
_COMPARISON_SPACING = 4


class CapturedStep:
    """The forward pass, the backward pass, the clipping and the optimizer's step. Capturing them changes no state.

    A replay runs no Python. So all that changes from step to step is copied into tensors that the graph reads: the
    batch, the symmetry regularizer's pairs, and the optimizer's numbers.

    Attributes:
        assumptions: What else the graph has taken as fixed.
    """

    def __init__(self, model: GotuModule, batch: Sequence[Tensor], batch_idx: int, capturer: Capturer) -> None:
        self._model, self._optimizer, self._batch_idx = model, model.trainer.optimizers[0], batch_idx
        self._symmetry = model._objective.symmetry_term
        self._batch = tuple(each.clone() for each in batch)
        self._pairs: tuple[Tensor, Tensor, Tensor] | None = None
        if self._symmetry is not None:
            self._like = at_precision(batch[0][:0], model.dtype).clone()
            points, moved, sign = self._symmetry.pairs(model.global_step, self._like)
            self._pairs = points.clone(), moved.clone(), points.real.new_full((), sign)
        with undone(model):
            self._differentiate()  # to see which parameters get a gradient
            self._updates = updates_of(self._optimizer)
            with self._capturing():
                self._graph = capturer.capture(self._run)
            self._gradients = [(each, each.grad) for update in self._updates for each in update.parameters]
        self._changed = [*model.parameters(), *model.buffers()]
        self.assumptions = Assumptions(model)
        self._replays, self._next_comparison, self._is_asked = 0, 2, True

    @property
    def comparison_is_due(self) -> bool:
        """Whether the next replay is to be compared with an eager step."""
        return self._is_asked or self._replays + 1 == self._next_comparison

    def ask_for_comparison(self) -> None:
        """Make a comparison due at the next replay."""
        self._is_asked = True

    def replay(self, batch: Sequence[Tensor]) -> Tensor:
        """Take a step on this batch, and set `history.step_terms`. The next replay overwrites those, and the loss."""
        with torch.no_grad():
            self._load(batch)
            self._graph.replay()
            for update in self._updates:
                update.finish()
        torch.autograd.graph.increment_version(self._changed)  # as operations in place do, when Python calls them
        self._replays, self._is_asked = self._replays + 1, False
        if self._replays == self._next_comparison:
            self._next_comparison *= _COMPARISON_SPACING
        self._model.history.step_terms = self._terms
        return self._loss

    def show_gradients(self) -> None:
        """After a replay: put its gradients where an eager step leaves them."""
        for parameter, gradient in self._gradients:
            parameter.grad = gradient

    def _load(self, batch: Sequence[Tensor]) -> None:
        for fixed, given in zip(self._batch, batch, strict=True):
            fixed.copy_(given)
        if self._symmetry is not None and self._pairs is not None:
            points, moved, sign = self._symmetry.pairs(self._model.global_step, self._like)
            self._pairs[0].copy_(points)
            self._pairs[1].copy_(moved)
            self._pairs[2].fill_(sign)
        for update in self._updates:
            update.begin()

    def _differentiate(self) -> None:
        model, trainer = self._model, self._model.trainer
        self._optimizer.zero_grad()
        model.history.step_terms = None
        with torch.enable_grad():
            with trainer.precision_plugin.train_step_context():
                loss = model.training_step(self._batch, self._batch_idx)
            assert loss is not None
            loss.backward()
        self._loss, self._terms = loss.detach(), model.history.step_terms
        model.configure_gradient_clipping(self._optimizer, trainer.gradient_clip_val, trainer.gradient_clip_algorithm)

    def _run(self) -> None:
        self._differentiate()
        with torch.no_grad():
            for update in self._updates:
                update.move()

    @contextmanager
    def _capturing(self) -> Iterator[None]:
        """The regularizer reads the fixed pairs. The rates are NaN, so that a frozen one fails the first comparison."""
        with ExitStack() as undo:
            if self._symmetry is not None:
                undo.callback(setattr, self._symmetry, "given_pairs", None)
                self._symmetry.given_pairs = self._pairs
            for group in self._optimizer.param_groups:
                undo.callback(group.update, lr=group["lr"])
                group["lr"] = math.nan
            yield
