"""Coefficients over the course of training."""

from collections.abc import Sequence

from typing_extensions import override

from gotu_pl.annotations import check_arguments
from gotu_pl.callbacks.measure import PeriodicMeasurement
from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import InputError, LimitError
from gotu_pl.measure.classes import as_measured
from gotu_pl.measure.estimates import ComplexEstimate
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.predicted import OF_CLASSES
from gotu_pl.runs.metrics_file import coefficient_column
from gotu_pl.theory import Task
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.polynomial import basis_monomial


class WalshCoefficients(PeriodicMeasurement):
    """Logs the model's coefficients of chosen monomials, as in Figure 1.

    They are Fourier-Walsh coefficients on the cube, those of plain monomials on other alphabets and on roots of unity,
    and projections on the normalised Hermite basis on Gaussian inputs.

    The coefficient of x0*x1 is logged as `coef/x0_x1`. It is exact on an enumerated domain; otherwise its standard
    error is logged too, as `coef_se/x0_x1`. An imaginary part is `coef_im/x0_x1`. `leakage` and
    `distance_to_interpolator` are logged with them.

    Args:
        terms: Monomials such as `1`, `x0`, `x0*x1`, `x0^2`, `He2(x0)` or `parity(0..3)`. Null takes those of the
            target and of its min-degree interpolator.
        every_n_epochs: How often to measure, besides before the first step, after each stage and at the end.
        task: What to measure on, where the Trainer has no GotuDataModule.
        every_n_steps: In place of `every_n_epochs`: measure after every so many steps of the optimizer.
    """

    def __init__(
        self,
        terms: Sequence[str | int] | None = None,
        every_n_epochs: int = 1,
        task: Task | None = None,
        every_n_steps: int | None = None,
    ) -> None:
        check_arguments(WalshCoefficients, locals())
        super().__init__(every_n_epochs, task, every_n_steps)
        self.terms = terms
        self.monomials: list[Monomial] = []

    @override
    def prepare(self, data: GotuDataModule) -> None:
        points = as_measured(data.evaluation_set)
        if self.terms is None:
            self.monomials = points.predicted.terms
        elif self.terms and points.task.classes:
            raise InputError(f"coefficients.terms: {OF_CLASSES} Leave the terms out.")
        else:
            domain = data.task.domain
            self.monomials = list(dict.fromkeys(basis_monomial(domain.read_monomial(t), domain) for t in self.terms))

    @override
    def values(self, measurement: Measurement) -> dict[str, float]:
        values = {}
        for monomial in self.monomials:
            try:
                name, estimate = measurement.points.task.domain.name(monomial), measurement.coefficient(monomial)
            except LimitError:
                continue  # the summary says why
            for place, part in enumerate(estimate if isinstance(estimate, ComplexEstimate) else [estimate]):
                values[coefficient_column(name, imaginary=place == 1)] = part.value
                if not measurement.points.exact:
                    values[coefficient_column(name, error=True, imaginary=place == 1)] = part.error
        if measurement.leakage is not None:
            values["leakage"] = measurement.leakage.estimate.value
        if measurement.distance_to_interpolator is not None:
            values["distance_to_interpolator"] = measurement.distance_to_interpolator.value
        return values
