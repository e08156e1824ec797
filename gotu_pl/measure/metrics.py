"""The losses and accuracies as torchmetrics, so that they reduce across processes."""

from abc import abstractmethod
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric
from typing_extensions import override

from gotu_pl.measure.evaluation_set import EvaluationSet, moments


class _OnEvaluationSet(Metric):
    """A metric that is updated with a function's outputs (n,) at some rows (n,) of an evaluation set."""

    full_state_update = False
    sums: Tensor

    def __init__(self, points: EvaluationSet, shape: tuple[int, ...], dtype: torch.dtype, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.points = points
        self.add_state("sums", torch.zeros(shape, dtype=dtype), dist_reduce_fx="sum")

    @override
    def compute(self) -> Tensor:
        return self.sums


class _RegionMoments(_OnEvaluationSet):
    """The moments of a score at seen and at unseen points, for `EvaluationSet.estimates`."""

    def __init__(self, points: EvaluationSet, **kwargs: Any) -> None:
        super().__init__(points, (2, 3), torch.float64, **kwargs)

    @abstractmethod
    def score(self, outputs: Tensor, labels: Tensor) -> Tensor: ...

    @override
    def update(self, outputs: Tensor, rows: Tensor) -> None:
        self.sums += moments(self.score(outputs, self.points.labels[rows]), self.points.seen[rows])


class SquaredError(_RegionMoments):
    """|output - label|², with no factor 1/2. Its mean on the unseen set is the GOTU metric (equation 1)."""

    @override
    def score(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return (outputs - labels).abs().square()


class SignAccuracy(_RegionMoments):
    """Whether the output has the sign of a ±1 label. An output of 0 is wrong, and an unknown label gives NaN."""

    @override
    def score(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return torch.where(labels.isnan(), labels, outputs * labels > 0)


class Outputs(_OnEvaluationSet):
    """The output at each point."""

    def __init__(self, points: EvaluationSet, **kwargs: Any) -> None:
        super().__init__(points, (len(points),), points.task.domain.dtype, **kwargs)

    @override
    def update(self, outputs: Tensor, rows: Tensor) -> None:
        self.sums[rows] = outputs
