"""Where a function m lies between the min-degree interpolator g and the target f (section 7.1)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from gotu_pl.measure.estimates import Estimate, inner, mean


class Leakage(NamedTuple):
    """The leakage, and why it misleads, if it does."""

    estimate: Estimate
    doubt: str | None


class Line:
    """The line from g to f, among the functions on the unseen set. Outside that set the two agree.

    A function is given by its values at draws (rows, n): one row of uniform draws, or a row for each Hamming weight.
    The weighted sum down each column is then one independent draw of a mean over the unseen set.

    Args:
        labels: f at the draws.
        predicted: g at the draws.
        weights: For rows by Hamming weight, the probability that each draw stands for; 0 for a draw that is seen.
        by_theory: The exact ‖f − g‖², if it is known.
        exact: Whether the draws are the whole unseen set.

    Attributes:
        squared_length: ‖f − g‖², by theory if that is known.
        relative_error: The relative standard error of the draws' own ‖f − g‖²; infinite where theory contradicts them.
    """

    def __init__(
        self,
        labels: Tensor,
        predicted: Tensor,
        weights: Tensor | float = 1.0,
        by_theory: float | None = None,
        *,
        exact: bool = False,
    ) -> None:
        self.labels, self.predicted, self.weights, self.by_theory = labels, predicted, weights, by_theory
        self.by_weight, self._exact = len(labels) > 1, exact
        self._direction = labels - predicted
        self._sampled_length, error = mean(self._products(self._direction, self._direction), None if exact else 0)
        self.squared_length = by_theory or self._sampled_length
        agrees = abs(self._sampled_length - self.squared_length) <= 4 * error + self._sampled_length / 1000
        self.relative_error = error / self._sampled_length if agrees and self._sampled_length > 0 else math.inf

    def leakage(self, outputs: Tensor) -> Estimate:
        """⟨m − g, f − g⟩ / ‖f − g‖²: 0 for g and 1 for f. Of a complex inner product it takes the real part."""
        leakage, first_order_errors, _ = self._project(outputs)
        return Estimate(leakage, mean(leakage + first_order_errors, None if self._exact else 1 / len(outputs)).error)

    def distance_from_line(self, outputs: Tensor) -> float:
        """The mean squared distance between m and the nearest point of the line."""
        return float(self._project(outputs)[2].mean())

    def distance_from_target(self, outputs: Tensor) -> Estimate:
        """‖m − f‖² by these draws."""
        return mean(self._products(outputs - self.labels, outputs - self.labels), None if self._exact else 0)

    def distance_from_prediction(self, outputs: Tensor, event_size: float) -> Estimate:
        """‖m − g‖², by Pythagoras: along the line, f − g can be huge at rare points, and theory knows its norm."""
        leakage, first_order_errors, off_the_line = self._project(outputs)
        along_the_line = self.squared_length * leakage * (leakage + 2 * first_order_errors)
        return mean(along_the_line + off_the_line, event_size / len(outputs))

    def leakages_within(self, centre: complex, radius: float) -> tuple[float, float]:
        """The least and the largest leakage of the functions whose values all lie within `radius` of `centre`."""
        towards_target = radius * self._direction.sgn()
        return self._project(centre - towards_target)[0], self._project(centre + towards_target)[0]

    def _products(self, left: Tensor, right: Tensor) -> Tensor:
        """Draws (n,) of ⟨left, right⟩. Each factor gets the root of the weight, since their product may overflow."""
        root = torch.as_tensor(self.weights, dtype=torch.float64).sqrt()
        return inner(left * root, right * root).sum(0)

    def _project(self, outputs: Tensor) -> tuple[float, Tensor, Tensor]:
        """The leakage; and for each column, its first-order effect on that ratio and its distance from the line."""
        moved = outputs - self.predicted
        leakage = float(self._products(moved, self._direction).mean()) / self._sampled_length
        residual = moved - leakage * self._direction
        return (
            leakage,
            self._products(residual, self._direction) / self._sampled_length,
            self._products(residual, residual),
        )
