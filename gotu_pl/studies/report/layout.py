"""Which points of a study a figure shows, and how the grid's axes become its panels and lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gotu_pl.studies.analysis.results import PointResult, Results
from gotu_pl.studies.spec.schema import FigureSpec
from gotu_pl.studies.spec.study import Labels, axis_name, point_name


@dataclass(frozen=True)
class Layout:
    """A figure's place in the grid.

    Args:
        spec: The figure, with its default `x` filled in.
        points: The points that it shows.
        fixed: The labels that all of these share, on the axes where the study has others too.
        line_axes: The axes that tell one line from another.
    """

    spec: FigureSpec
    points: Sequence[PointResult]
    fixed: Labels
    line_axes: Sequence[str]

    @classmethod
    def of(cls, results: Results, spec: FigureSpec) -> Self:
        """The layout of this figure of a study."""
        points = results.chosen(spec.where)
        free = [axis for axis in results.axes if axis not in (spec.x, spec.rows, spec.columns)]
        line_axes = [axis for axis in free if _varies(axis, points)]
        fixed = [axis for axis in free if axis not in line_axes and _varies(axis, results.points)]
        if spec.kind == "final" and spec.x is None and line_axes:
            spec = spec.model_copy(update={"x": line_axes.pop()})
        return cls(spec, points, {axis: point.labels[axis] for point in points[:1] for axis in fixed}, line_axes)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self._along(self.spec.rows)), len(self._along(self.spec.columns))

    @property
    def panels(self) -> dict[tuple[int, int], tuple[Labels, list[PointResult]]]:
        """The labels and the points of each panel that has any, by its row and column."""
        panels: dict[tuple[int, int], tuple[Labels, list[PointResult]]] = {}
        for row, row_label in enumerate(self._along(self.spec.rows)):
            for column, column_label in enumerate(self._along(self.spec.columns)):
                labels = row_label | column_label
                if inside := [point for point in self.points if labels.items() <= point.labels.items()]:
                    panels[row, column] = labels, inside
        return panels

    def _along(self, axis: str | None) -> list[dict[str, str]]:
        if axis is None:
            return [{}]
        return [{axis: text} for text in dict.fromkeys(point.labels[axis] for point in self.points)]


def figure_specs(results: Results) -> list[FigureSpec]:
    """The study's own figures, or else the usual ones."""
    if results.presentation.figure:
        return results.presentation.figure
    loss = "loss.unseen" if "loss.unseen" in results.quantities else "loss.full"
    shown = results.presentation.table[:1] or [name for name in ("leakage", loss) if name in results.quantities]
    has_criterion = all("loss.criterion" in run.values for run in results.runs if run.counts)
    history = FigureSpec(kind="history", y=["loss.criterion" if has_criterion else "loss.train"], yscale="log")
    return [*(FigureSpec(y=[name]) for name in shown), history, FigureSpec(kind="rivals"), FigureSpec(kind="length")]


def axis_words(axis: str) -> str:
    """An axis as figures call it: `train size` for `data.train_size`."""
    return axis_name(axis).replace("_", " ")


def place_words(labels: Labels, spec: FigureSpec) -> str:
    """Some labels as this figure gives them."""
    return ", ".join(spec.renamed(point_name({axis_words(axis): text})) for axis, text in labels.items())


def _varies(axis: str, points: Sequence[PointResult]) -> bool:
    return len({point.labels[axis] for point in points}) > 1
