"""The logits' Fourier mass over the course of training."""

from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.callbacks.measure import PeriodicMeasurement
from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import InputError
from gotu_pl.measure.frequencies import frequency_shares, why_no_frequencies
from gotu_pl.measure.measurement import Measurement
from gotu_pl.runs.metrics_file import frequency_column
from gotu_pl.theory import Task


class Frequencies(PeriodicMeasurement):
    """Logs how a classifier's Fourier mass is shared among the frequencies of Z_p, where the letters are residues.

    `frequency/3` is the share of the terms in two or more sites that all have the frequency 3 or −3, and
    `frequency/matched` is the sum of such shares: the target x0 + x1 has nothing else. `frequency/additive` is the
    share of the terms in at most one site, and `frequency/mixed` is the rest.

    Args:
        every_n_epochs: How often to measure, besides before the first step, after each stage and at the end.
        task: What to measure on, where the Trainer has no GotuDataModule.
        every_n_steps: In place of `every_n_epochs`: measure after every so many steps of the optimizer.
    """

    def __init__(self, every_n_epochs: int = 10, task: Task | None = None, every_n_steps: int | None = None) -> None:
        check_arguments(Frequencies, locals())
        super().__init__(every_n_epochs, task, every_n_steps)

    @override
    def prepare(self, data: GotuDataModule) -> None:
        if reason := why_no_frequencies(data.evaluation_set):
            raise InputError(f"frequencies: {reason} Otherwise set frequencies to null.")

    @override
    def values(self, measurement: Measurement) -> dict[str, float]:
        assert measurement.logits is not None
        shares = frequency_shares(measurement.points.points, measurement.logits)
        return {frequency_column(name): share for name, share in shares.items()}
