"""A model's passes over the evaluation set, whether Lightning's validation loop or a callback asks for them."""

from collections.abc import Hashable

from lightning import LightningModule
from torch import Tensor

from gotu_pl.data.module import data_of
from gotu_pl.measure.evaluation import Evaluation, at_precision, evaluating
from gotu_pl.measure.measurement import Measurement


class Evaluator:
    """Collects a pass batch by batch, and keeps its measurement for as long as the weights stay the same."""

    def __init__(self, model: LightningModule) -> None:
        self._model = model
        self._evaluation: Evaluation | None = None
        self._measured: tuple[Hashable, Measurement] | None = None

    @property
    def current(self) -> Measurement | None:
        """The measurement of the weights as they are now, if it has been made."""
        return self._measured[1] if self._measured and self._measured[0] == self._weights_key else None

    def forget(self) -> None:
        """Drop the measurement, and any pass that is under way."""
        self._evaluation = self._measured = None

    def outputs(self, points: Tensor) -> Tensor:
        """The outputs as they are measured: in evaluation mode, and at the weights' own precision."""
        model = self._model
        with evaluating(model, model.device):
            return model(at_precision(points, model.dtype).to(model.device))

    def add(self, batch: tuple[Tensor, ...]) -> None:
        """Evaluate one of the DataModule's evaluation batches."""
        if self._evaluation is None:
            trainer = self._model.trainer
            shared_on = trainer.strategy.root_device if trainer.world_size > 1 else None
            self._evaluation = Evaluation(data_of(trainer).evaluation_set, shared_on)
        points, _, rows = batch
        self._evaluation.update(self.outputs(points), rows)

    def close(self) -> dict[str, float]:
        """End the pass, and return its losses and accuracies under their logged names. Every process must call this."""
        evaluation, self._evaluation = self._evaluation, None
        if evaluation is None:
            return {}
        if (measurement := evaluation.measurement(self.outputs)) is not None:
            self._measured = self._weights_key, measurement
        regions = evaluation.points.regions
        scores = evaluation.scores()
        return {f"{name}/{region}": score[region].value for name, score in scores.items() for region in regions}

    @property
    def _weights_key(self) -> Hashable:
        # A tensor's version counts its changes in place, such as those of weight averaging, which take no step.
        return self._model.trainer.global_step, *(parameter._version for parameter in self._model.parameters())
