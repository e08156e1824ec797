"""Which steps get a graph, and for how long."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

from torch import Tensor

from gotu_pl.data.module import data_in_use
from gotu_pl.experiment.graphed.capture import Capturer
from gotu_pl.experiment.graphed.obstacles import NotReplayableError, check_replayable
from gotu_pl.experiment.graphed.step import CapturedStep
from gotu_pl.experiment.graphed.updates import step_count_pattern
from gotu_pl.models.module import GotuModule

# A capture costs several steps, which a rare shape would not repay. The first also makes the optimizer's state.
_EAGER_STEPS = 8
_MOST_GRAPHS = 64


class StepCache:
    """A captured step for each shape of batch that keeps coming. One that a whole stage has not used is dropped."""

    def __init__(self, model: GotuModule) -> None:
        self._model, self._data = model, data_in_use(model.trainer)
        self._capturer = Capturer(model.device)
        self._steps: dict[Hashable, CapturedStep] = {}
        self._counts: Counter[Hashable] = Counter()
        self._stage: object = None
        self._in_stage: set[Hashable] = set()

    def step_for(self, batch: Any, batch_idx: int) -> CapturedStep | None:
        """The step that can replay this batch, which may be captured now; or None. No weight or state changes."""
        if not isinstance(batch, tuple | list) or not all(isinstance(each, Tensor) for each in batch):
            raise NotReplayableError("a batch is not a tuple or a list of tensors")
        if self._data is not None and self._data.stage is not self._stage:
            self._begin_stage(self._data.stage)
        shapes = tuple((each.shape, each.dtype, each.device) for each in batch)
        key = shapes, step_count_pattern(self._model.trainer.optimizers[0])
        self._in_stage.add(key)
        if (step := self._steps.get(key)) is not None:
            step.assumptions.check()
            return step
        self._counts[key] += 1
        if self._counts[key] <= _EAGER_STEPS or len(self._steps) >= _MOST_GRAPHS:
            return None
        check_replayable(self._model)  # a callback may have changed something since training began
        self._steps[key] = CapturedStep(self._model, batch, batch_idx, self._capturer)
        return self._steps[key]

    def _begin_stage(self, stage: object) -> None:
        if self._steps.keys() - self._in_stage:
            # As it destroys one graph, torch frees the cuBLAS workspace that all graphs of its stream write to.
            # So they go together, and those in use are captured again.
            self._steps.clear()
        self._counts = Counter({key: self._counts[key] for key in self._in_stage})
        for step in self._steps.values():
            step.ask_for_comparison()
        self._stage, self._in_stage = stage, set()
