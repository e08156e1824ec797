"""Calls to a model that may be costly: in batches, within a budget, and once for each point."""

import hashlib
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np
import torch
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.measure.evaluation_set import BATCH_SIZE
from gotu_pl.theory import BooleanCube, Domain
from gotu_pl.theory.cube.rows import row_keys

_MOST_NAMED = 10


class Queries:
    """A function from points (n, d) to outputs (n,), or (n, k) for classes, on the CPU in the domain's `dtype`.

    Args:
        function: What is called.
        domain: That of the points.
        batch_size: The most points in one call.
        limit: The most points in all. A request that would pass it raises LimitError, and asks for none of them.
        remember: Whether to keep the outputs, so that no point is asked twice.
        progress: Whether to show a bar on stderr. None shows one on a terminal, until the work is done.

    Attributes:
        count: The points asked so far.
        failures: At how many of them the output was not finite.
        failed_at: The first few of those.
        readout: What is applied to a classifier's outputs before they are returned.
    """

    def __init__(
        self,
        function: Callable[[Tensor], Tensor],
        domain: Domain,
        *,
        batch_size: int | None = None,
        limit: int | None = None,
        remember: bool = False,
        progress: bool | None = False,
    ) -> None:
        self.function, self._domain, self._batch_size = function, domain, int(batch_size or BATCH_SIZE)
        self.limit, self.count, self.failures = limit, 0, 0
        self.failed_at: list[Tensor] = []
        self.readout: Callable[[Tensor], Tensor] | None = None
        self._known: dict[bytes, complex | list[float]] | None = {} if remember else None
        self._progress = progress
        self._bar: Progress | None = None

    @property
    def left(self) -> float:
        """The points that may still be asked."""
        return math.inf if self.limit is None else self.limit - self.count

    def require(self, count: int) -> None:
        """Refuse work that needs more points than are left."""
        if count > self.left:
            raise LimitError(
                f"This needs {count:,} queries, and {self.left:,} are left of max_queries = {self.limit:,}."
            )

    def __call__(self, points: Tensor) -> Tensor:
        """The outputs, after the `readout` if there is one."""
        return self._read_out(self.raw(points))

    def raw(self, points: Tensor) -> Tensor:
        """The function's own outputs, from memory where they are known."""
        if (known := self._known) is None:
            return torch.cat(list(self._batches(points, torch.arange(len(points)))))
        keys = self._keys(points)
        new = {key: row for row, key in enumerate(keys) if key not in known}
        waiting, dtype = iter(new), np.complex128 if self._domain.is_complex else np.float64
        for outputs in self._batches(points, torch.from_numpy(np.fromiter(new.values(), np.int64))) if new else ():
            known.update(zip(islice(waiting, len(outputs)), outputs.tolist(), strict=True))
        return torch.from_numpy(np.array([known[key] for key in keys], dtype))

    def again(self, points: Tensor) -> Tensor:
        """The outputs from a new call, whether or not they are known. A failure is not counted a second time."""
        self.require(len(points))
        return self._read_out(torch.cat([self._call(batch) for batch in points.split(self._batch_size)]))

    def _read_out(self, outputs: Tensor) -> Tensor:
        return self.readout(outputs) if self.readout else outputs

    @contextmanager
    def watched(self, label: str, total: int | None = None) -> Iterator[None]:
        """One bar for all the queries within."""
        wanted = self._bar is None and self._progress is not False
        if not wanted or not ((console := Console(stderr=True)).is_terminal or self._progress):
            yield
            return
        columns = label, BarColumn(), MofNCompleteColumn(), "queries", TimeRemainingColumn()
        self._bar = Progress(*columns, console=console, transient=not self._progress, redirect_stdout=False)
        self._bar.add_task(label, total=total)
        try:
            with self._bar:
                yield
        finally:
            self._bar = None

    def _batches(self, points: Tensor, rows: Tensor) -> Iterator[Tensor]:
        self.require(len(rows))
        with self.watched("Measuring", len(rows)):
            for batch in rows.split(self._batch_size):
                outputs = self._call(points.index_select(0, batch))
                is_finite = outputs.isfinite()
                failed = batch[~(is_finite if outputs.dim() == 1 else is_finite.all(1))]
                self.failures += len(failed)
                self.failed_at += points[failed[: _MOST_NAMED - len(self.failed_at)]].unbind()
                if self._bar:
                    self._bar.advance(self._bar.task_ids[0], len(batch))
                yield outputs

    def _call(self, points: Tensor) -> Tensor:
        self.count += len(points)  # a call that fails has been paid for too
        return self.function(points).detach().cpu().to(self._domain.dtype)

    def _keys(self, points: Tensor) -> list[bytes]:
        if isinstance(self._domain, BooleanCube) and len(points) and all(each == 1 for each in points.abs().aminmax()):
            return row_keys(points).tolist()
        rows = (points.to(self._domain.dtype) + 0).contiguous().numpy()  # -0.0 becomes 0.0
        return [hashlib.blake2b(row, digest_size=16).digest() for row in rows]
