"""Training by a `Solver`, within Lightning's loop."""

from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor

from gotu_pl.callbacks.curriculum import DegreeCurriculum
from gotu_pl.callbacks.placement import callbacks_of
from gotu_pl.callbacks.stopping import StopAtLoss
from gotu_pl.callbacks.train_loss import stop
from gotu_pl.data.loaders import sample_of
from gotu_pl.data.module import data_in_use
from gotu_pl.lightning_internals import training_loader
from gotu_pl.models.module import GotuModule
from gotu_pl.models.objectives.symmetry import SymmetryRegularizer
from gotu_pl.models.solvers.least_squares import Features, LeastSquares, penalty_matrix, solve_by_qr, squared_residual
from gotu_pl.models.solvers.optimizers import Solver

# Of the mean squared label. A loss below this is rounding error.
_NEGLIGIBLE_LOSS = 1e-10
_MOST_FEATURES_FOR_QR = 4096  # beyond this it takes many minutes
_NOISE_HINT = " With label noise, a point that is drawn twice can have two labels, and then nothing fits them all."


class DirectFit:
    """One fit of a model that is linear in its weights. An epoch is one batch of all the samples, and several steps.

    Args:
        model: A model with manual optimization, whose optimizer is a `Solver`.
        features: Its features.
        steps: The steps in an epoch.
        symmetry: Its symmetry regularizer, whose expected term is quadratic in the weights too.
    """

    def __init__(self, model: GotuModule, features: Features, steps: int, symmetry: SymmetryRegularizer | None) -> None:
        self.model, self.features, self.steps, self.symmetry = model, features, steps, symmetry
        self._problem: LeastSquares | None = None
        self._penalty: Tensor | None = None
        self._samples: Hashable = None
        self._stage: object = None
        self._terms: dict[str, Tensor] = {}
        self._data = data_in_use(model.trainer)
        self._loaded = None if self._data else sample_of(training_loader(model.trainer))

    @torch.compiler.disable  # it branches on values throughout
    def take_batch(self, batch: Any, index: int) -> dict[str, Tensor]:
        """The epoch's terms. Its first batch sets off all its steps: on a DataLoader, for all its samples."""
        if self._loaded is not None:
            trainer = self.model.trainer
            batch = [each[trainer.global_rank :: trainer.world_size].to(self.model.device) for each in self._loaded]
        if index == 0 or not self._terms:
            self._run_epoch(*batch)
        return self._terms

    def _run_epoch(self, points: Tensor, labels: Tensor) -> None:
        """Take an epoch's steps, given this process's share of the samples. Its loss is that after the last one."""
        model, trainer = self.model, self.model.trainer
        problem, solver = self._problem_of(points, labels), self._solver
        solver.begin(problem)
        # Through Lightning's wrapper, which counts `global_step`: max_steps is then a number of iterations.
        counted: Any = model.optimizers()
        left = self.steps if trainer.max_steps == -1 else trainer.max_steps - trainer.global_step
        for _ in range(min(self.steps, left)):
            counted.step()
        self._broadcast_state()
        loss, penalty = self._losses(points, labels)
        if self._may_have_missed_a_fit(loss) and len(solver.weights) <= _MOST_FEATURES_FOR_QR:
            share = trainer.global_rank, trainer.world_size
            solver.weights.copy_(solve_by_qr(self.features, points, labels, self._sum_over_processes, *share))
            self._broadcast_state()
            loss, penalty = self._losses(points, labels)
        self._terms = {"train": loss} if penalty is None else {"train": loss, "symmetry": penalty}

    def _broadcast_state(self) -> None:
        """Take the first process's state: unlike machines round differently, and a line search amplifies that."""
        solver, trainer = self._solver, self.model.trainer
        if trainer.world_size > 1:
            group = solver.param_groups[0]
            state = solver.weights.cpu(), group["lr"], solver.settled, solver.truncated
            weights, group["lr"], solver.settled, solver.truncated = trainer.strategy.broadcast(state)
            solver.weights.copy_(weights)

    def _losses(self, points: Tensor, labels: Tensor) -> tuple[Tensor, Tensor | None]:
        """The training loss, and the regularizer's term if there is one."""
        assert self._problem is not None
        weights, regularizer, trainer = self._solver.weights, self.symmetry, self.model.trainer
        loss, penalty = self._problem.value(weights), None
        if self._penalty is not None and regularizer is not None:
            penalty = torch.vdot(weights, self._penalty @ weights).real.clamp(min=0)
            loss = loss - regularizer.weight * penalty
        if trainer.strategy.broadcast(float(loss) < 100 * self._problem.rounding(weights)):
            loss = self._sum_over_processes(squared_residual(self.features, points, labels, weights)) / self._count
        return loss, penalty

    def _may_have_missed_a_fit(self, loss: Tensor | float) -> bool:
        """Whether the loss that is left may come from eigenvalues that the Gram matrix has rounded away."""
        return self._solver.truncated and self._is_short_of_interpolating(loss)

    def _is_short_of_interpolating(self, loss: Tensor | float) -> bool:
        assert self._problem is not None
        return self._penalty is None and float(loss) > _NEGLIGIBLE_LOSS * float(self._problem.energy)

    def stop_if_settled(self) -> None:
        """After the callbacks have seen an epoch's loss: end a fit that more epochs cannot change."""
        history, trainer = self.model.history, self.model.trainer
        data, loss = self._data, history.loss
        stage = data and data.stage
        if not self._solver.settled or history.cause or stage is not self._stage:
            return
        assert loss is not None
        if any(curriculum.max_epochs_per_stage for curriculum in callbacks_of(trainer, DegreeCurriculum)):
            return
        noise = _NOISE_HINT if data and data.distribution.is_noisy and data.train_size is not None else ""
        if stage is not None or callbacks_of(trainer, StopAtLoss):
            note = (
                f"The solver's best fit has a training loss of {loss:.3g}, which is above the threshold. More epochs "
                f"cannot help; a larger width or another activation may.{noise}"
            )
            stop(trainer, "solver_limit", note)
        elif self._is_short_of_interpolating(loss):
            advice = f" Up to a width of {_MOST_FEATURES_FOR_QR}, min_norm resolves much smaller features."
            limited = self._may_have_missed_a_fit(loss) and len(self._solver.weights) > _MOST_FEATURES_FOR_QR
            note = (
                f"In double precision these features cannot interpolate the samples: the least training loss found is "
                f"{loss:.3g}.{noise or (advice if limited else '')}"
            )
            stop(trainer, "goal", note)
        else:
            stop(trainer, "goal")

    @property
    def _count(self) -> int:
        return self._data.epoch_size if self._data else len(self._loaded[0])  # type: ignore[index]

    @property
    def _solver(self) -> Solver:
        solver = self.model.trainer.optimizers[0]
        assert isinstance(solver, Solver)
        return solver

    def _problem_of(self, points: Tensor, labels: Tensor) -> LeastSquares:
        """The problem for these samples. It is built again only when a stage or a resampling has changed them."""
        trainer, regularizer = self.model.trainer, self.symmetry
        samples, stage = (self._data.samples_key, self._data.stage) if self._data else (None, None)
        if self._problem is None or self._samples != samples:
            self._problem = LeastSquares.of(self.features, points, labels, self._count, self._sum_over_processes)
            if regularizer is not None:
                if self._penalty is None:
                    share = trainer.global_rank, trainer.world_size
                    self._penalty = penalty_matrix(self.features, regularizer, points, self._sum_over_processes, *share)
                self._problem.gram.add_(self._penalty, alpha=regularizer.weight)
            self._samples, self._stage = samples, stage
        return self._problem

    def _sum_over_processes(self, share: Tensor) -> Tensor:
        return self.model.trainer.strategy.reduce(share, reduce_op="sum")
