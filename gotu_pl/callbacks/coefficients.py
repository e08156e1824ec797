"""Fourier-Walsh coefficients over the course of training."""

from collections.abc import Sequence

from typing_extensions import override

from gotu_pl.callbacks.base import PeriodicMeasurement
from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import InputError
from gotu_pl.measure.measurement import Measurement
from gotu_pl.runs.metrics_file import coefficient_column
from gotu_pl.theory.monomials import Monomial, monomial_name, read_monomial


class WalshCoefficients(PeriodicMeasurement):
    """Logs f̂(T) = E[χ_T(x) f(x)] of the model f for chosen monomials T, as in Figure 1.

    The coefficient of x0*x1 is logged as `coef/x0_x1`. It is exact on an enumerated domain; otherwise its standard
    error is logged too, as `coef_se/x0_x1`. `leakage` and `distance_to_interpolator` are logged with them.

    Args:
        terms: Monomials such as `1`, `x0`, `x0*x1` or `parity(0..3)`. Null takes those of the target and of its
            min-degree interpolator.
        every_n_epochs: How often to measure, besides before the first step, after each stage and at the end.
    """

    def __init__(self, terms: Sequence[str | int] | None = None, every_n_epochs: int = 1) -> None:
        super().__init__(every_n_epochs)
        if isinstance(terms, str):
            raise InputError(f"terms must be a list of monomials, as in ['{terms}'].")
        self.terms = terms
        self.monomials: list[Monomial] = []

    @override
    def prepare(self, data: GotuDataModule) -> None:
        if self.terms is None:
            self.monomials = data.evaluation_set.baseline.terms
        else:
            domain = data.task.domain
            self.monomials = list(dict.fromkeys(domain.reduce(read_monomial(t, domain.dimension)) for t in self.terms))

    @override
    def values(self, measurement: Measurement) -> dict[str, float]:
        values = {}
        for monomial in self.monomials:
            name, estimate = monomial_name(monomial), measurement.coefficient(monomial)
            values[coefficient_column(name)] = estimate.value
            if not measurement.points.exact:
                values[coefficient_column(name, error=True)] = estimate.error
        if measurement.leakage is not None:
            values["leakage"] = measurement.leakage.estimate.value
        if measurement.distance_to_interpolator is not None:
            values["distance_to_interpolator"] = measurement.distance_to_interpolator.value
        return values
