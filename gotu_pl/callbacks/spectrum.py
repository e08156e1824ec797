"""Degree masses over the course of training."""

import math

from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.callbacks.measure import PeriodicMeasurement
from gotu_pl.measure.measurement import Measurement
from gotu_pl.runs.metrics_file import mass_column
from gotu_pl.theory import Task


class Spectrum(PeriodicMeasurement):
    """Logs the model's mass at each degree: the degree profile of Definition 5, as in Figure 2.

    The mass at degree 2 is logged as `mass/2`. It is exact on an enumerated domain. Otherwise the degrees that a
    sample can resolve are estimated, with their standard errors as `mass_se/2`.

    Args:
        every_n_epochs: How often to measure, besides before the first step, after each stage and at the end.
        task: What to measure on, where the Trainer has no GotuDataModule.
        every_n_steps: In place of `every_n_epochs`: measure after every so many steps of the optimizer.
    """

    def __init__(self, every_n_epochs: int = 10, task: Task | None = None, every_n_steps: int | None = None) -> None:
        check_arguments(Spectrum, locals())
        super().__init__(every_n_epochs, task, every_n_steps)

    @override
    def values(self, measurement: Measurement) -> dict[str, float]:
        values = {}
        for degree, mass in enumerate(measurement.mass_by_degree):
            if math.isfinite(mass.value):
                values[mass_column(degree)] = mass.value
                if not measurement.points.exact:
                    values[mass_column(degree, error=True)] = mass.error
        return values
