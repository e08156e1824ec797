"""The Strategy that chooses, for each step, between a replay and Lightning's eager step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import torch
from lightning.pytorch.strategies import SingleDeviceStrategy
from lightning.pytorch.utilities import rank_zero_warn
from torch import Tensor
from torch.optim import Optimizer
from typing_extensions import override

from gotu_pl.callbacks.placement import callbacks_of
from gotu_pl.errors import InputError
from gotu_pl.experiment.graphed.cache import StepCache
from gotu_pl.experiment.graphed.comparison import Comparison
from gotu_pl.experiment.graphed.obstacles import NotReplayableError, check_replayable
from gotu_pl.experiment.graphed.step import CapturedStep
from gotu_pl.experiment.metrics_logger import LearningRate
from gotu_pl.models.module import GotuModule


class GraphedStrategy(SingleDeviceStrategy):
    """Replays the forward pass, the backward pass and the optimizer's step as one CUDA graph, on one device.

    A replay is compared with an eager step after each capture, at each stage, and now and then. If they differ, or if
    anything cannot be replayed, the fit goes on eagerly, with a warning that says why.

    Attributes:
        replayed: How many steps of the latest fit were replays.
        compared: How many of its other steps were compared with a replay.
    """

    strategy_name = "graphed"

    def __init__(self) -> None:
        super().__init__()
        # The Trainer fills in these two, from its `accelerator`, `devices` and `num_nodes`.
        self.parallel_devices: list[torch.device] = []
        self.num_nodes = 1
        self.replayed = self.compared = 0
        self._cache: StepCache | None = None  # None while steps are eager for good
        self._batch: tuple[Any, int] = None, 0
        self._replaying: CapturedStep | None = None

    @property
    @override
    def root_device(self) -> torch.device:
        return self.parallel_devices[0] if self.parallel_devices else super().root_device

    @property
    def has_several_devices(self) -> bool:
        """Whether the Trainer asks for more than this strategy can use."""
        return len(self.parallel_devices) * self.num_nodes > 1

    @override
    def setup_environment(self) -> None:
        if self.has_several_devices:
            raise InputError("GraphedStrategy trains on one device. Set devices to 1, or strategy to ddp.")
        super().setup_environment()

    @override
    def on_train_start(self) -> None:
        self.replayed = self.compared = 0
        with self._or_eagerly():
            check_replayable(self._module)
            self._cache = StepCache(self._module)

    @override
    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        self._batch = batch, batch_idx

    @override
    def optimizer_step(self, optimizer: Optimizer, closure: Callable[[], Any], model: Any = None, **kwargs: Any) -> Any:
        eager_step = partial(super().optimizer_step, optimizer, closure, model, **kwargs)
        if self._cache is None:
            return eager_step()
        step = comparison = None
        with self._or_eagerly():
            step = self._cache.step_for(*self._batch)
            if step is not None and step.comparison_is_due:
                comparison = Comparison(self._module, partial(step.replay, self._batch[0]))
        if step is None or self._cache is None:
            return eager_step()
        if comparison is None:
            return self._replay(step, optimizer, closure)
        loss = eager_step()  # the replay was undone, so this is the step that counts, whatever the verdict
        with self._or_eagerly():
            comparison.check(loss)
            self.compared += 1
        return loss

    def _replay(self, step: CapturedStep, optimizer: Optimizer, closure: Callable[[], Any]) -> Any:
        """Lightning needs its closure to run. That calls `training_step`, clears the gradients and calls `backward`."""
        trainer = self._module.trainer
        for callback in callbacks_of(trainer, LearningRate):
            callback.on_before_optimizer_step(trainer, self._module, optimizer)
        self._replaying = step
        try:
            return closure()
        finally:
            self._replaying = None

    @override
    def training_step(self, *args: Any, **kwargs: Any) -> Any:
        if self._replaying is None:
            return super().training_step(*args, **kwargs)
        self.replayed += 1
        return self._replaying.replay(self._batch[0])

    @override
    def backward(self, closure_loss: Tensor, optimizer: Optimizer | None, *args: Any, **kwargs: Any) -> Tensor:
        if self._replaying is None:
            return super().backward(closure_loss, optimizer, *args, **kwargs)
        self._replaying.show_gradients()
        return closure_loss

    @override
    def teardown(self) -> None:
        self._cache, self._batch = None, (None, 0)
        super().teardown()

    @property
    def _module(self) -> GotuModule:
        """No other kind of module gets past `check_replayable`."""
        return cast(GotuModule, self.lightning_module)

    @contextmanager
    def _or_eagerly(self) -> Iterator[None]:
        """An error within this ends the replays, and not the fit. The model's own errors recur in the eager step."""
        try:
            yield
        except Exception as error:
            self._cache = None
            reason = str(error).strip().partition("\n")[0]
            if not isinstance(error, NotReplayableError):
                reason = f"a graph failed with {type(error).__name__}: {reason}"
            warn_of_eager_steps(reason)


def warn_of_eager_steps(reason: str) -> None:
    """The one line that says why no more steps are replayed."""
    rank_zero_warn(f"Training goes on eagerly, without CUDA graphs, since {reason.rstrip('.')}.")
