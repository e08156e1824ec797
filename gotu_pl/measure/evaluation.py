"""One pass of a function over an evaluation set."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torchmetrics.utilities.distributed import gather_all_tensors

from gotu_pl.errors import InputError
from gotu_pl.measure.evaluation_set import Estimate, EvaluationSet
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.metrics import Outputs, SignAccuracy, SquaredError


@contextmanager
def evaluating(module: nn.Module, device: torch.device) -> Iterator[None]:
    """Evaluation mode, with no gradients and no autocast. Afterwards each part of the module has its own mode again."""
    training = [part for part in module.modules() if part.training]
    module.eval()
    try:
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            yield
    finally:
        for part in training:
            part.training = True


def at_precision(tensor: Tensor, dtype: Any) -> Tensor:
    """The tensor at the precision of a real dtype. A complex one stays complex, which `to` would not let it."""
    return tensor.to(torch.promote_types(dtype, torch.complex64) if tensor.is_complex() else dtype)


def one_per_point(outputs: Tensor, count: int) -> Tensor:
    """Outputs of shape (n,) or (n, 1) as (n,). Any other shape would broadcast against the labels, and is refused."""
    if not isinstance(outputs, Tensor) or outputs.shape not in ((count,), (count, 1)):
        found = f"shape {tuple(outputs.shape)}" if isinstance(outputs, Tensor) else f"a {type(outputs).__name__}"
        raise InputError(f"The network returned {found} for {count} points; it must return ({count},) or ({count}, 1).")
    return outputs.reshape(count)


class Evaluation:
    """Collects outputs batch by batch, in double precision on the CPU.

    Args:
        points: The evaluation set.
        shared_on: Where the pass is split among processes, the device through which they communicate. Every process
            must then ask for the same results.
    """

    def __init__(self, points: EvaluationSet, shared_on: torch.device | None = None) -> None:
        def gather(state: Tensor, group: Any = None) -> list[Tensor]:
            return [part.cpu() for part in gather_all_tensors(state.to(shared_on), group)]

        options: dict[str, Any] = {"sync_on_compute": shared_on is not None, "dist_sync_fn": gather}
        self.points = points
        self._outputs = Outputs(points, **options)
        self._scores: dict[str, SquaredError | SignAccuracy] = {"loss": SquaredError(points, **options)}
        if points.has_sign_labels:
            self._scores["accuracy"] = SignAccuracy(points, **options)

    def update(self, outputs: Tensor, rows: Tensor) -> None:
        """Add the outputs (n,) at these rows (n,) of the evaluation set."""
        outputs, rows = outputs.detach().cpu().to(self.points.task.domain.dtype), rows.cpu()
        for metric in (self._outputs, *self._scores.values()):
            metric.update(outputs, rows)

    def scores(self) -> dict[str, dict[str, Estimate]]:
        """`loss` and, for a ±1 target, `accuracy`: each by region, over the points visited so far."""
        return {name: self.points.estimates(metric.compute()) for name, metric in self._scores.items()}

    def measurement(self, function: Callable[[Tensor], Tensor]) -> Measurement | None:
        """The measurement of the function whose outputs these are, or None if the pass left points out."""
        outputs, visits = self._outputs.compute()
        return Measurement(self.points, function, outputs, self.scores()) if visits.all() else None
