"""Generalization on the unseen: DataModules, models and callbacks for Lightning. `gotu_pl.theory` has the theory."""

from typing import TYPE_CHECKING

from gotu_pl.errors import InputError, LimitError
from gotu_pl.importing import lazy_exports

if TYPE_CHECKING:
    from gotu_pl.callbacks.coefficients import WalshCoefficients
    from gotu_pl.callbacks.curriculum import DegreeCurriculum
    from gotu_pl.callbacks.spectrum import Spectrum
    from gotu_pl.callbacks.stall import StallWarning
    from gotu_pl.callbacks.stopping import StopAtLoss
    from gotu_pl.data.boolean import HammingBallDataModule, SeenDomainDataModule, TableDataModule
    from gotu_pl.data.module import GotuDataModule
    from gotu_pl.data.real_and_roots import RealDataModule, RootsOfUnityDataModule
    from gotu_pl.data.stage import Stage
    from gotu_pl.experiment.run import Run, fit, load_run
    from gotu_pl.measure.any_model import measure_model
    from gotu_pl.measure.measurement import Measurement
    from gotu_pl.models.complex_random_features import ComplexRandomFeatures
    from gotu_pl.models.deep_linear import DeepLinear
    from gotu_pl.models.diagonal_linear import DiagonalLinear
    from gotu_pl.models.mean_field import MeanField
    from gotu_pl.models.mlp import MLP
    from gotu_pl.models.module import GotuModule
    from gotu_pl.models.objectives.regularizer import Regularizer
    from gotu_pl.models.objectives.symmetry import Symmetry
    from gotu_pl.models.random_features import RandomFeatures
    from gotu_pl.models.transformer import Transformer
    from gotu_pl.studies.frame import load_study

__all__ = [
    "MLP",
    "ComplexRandomFeatures",
    "DeepLinear",
    "DegreeCurriculum",
    "DiagonalLinear",
    "GotuDataModule",
    "GotuModule",
    "HammingBallDataModule",
    "InputError",
    "LimitError",
    "MeanField",
    "Measurement",
    "RandomFeatures",
    "RealDataModule",
    "Regularizer",
    "RootsOfUnityDataModule",
    "Run",
    "SeenDomainDataModule",
    "Spectrum",
    "Stage",
    "StallWarning",
    "StopAtLoss",
    "Symmetry",
    "TableDataModule",
    "Transformer",
    "WalshCoefficients",
    "fit",
    "load_run",
    "load_study",
    "measure_model",
]

# Importing Lightning takes seconds, which `gotu --help` and the theory should not pay.
__getattr__ = lazy_exports(
    __name__,
    {
        "ComplexRandomFeatures": "models.complex_random_features",
        "DeepLinear": "models.deep_linear",
        "DegreeCurriculum": "callbacks.curriculum",
        "DiagonalLinear": "models.diagonal_linear",
        "GotuDataModule": "data.module",
        "GotuModule": "models.module",
        "HammingBallDataModule": "data.boolean",
        "MLP": "models.mlp",
        "MeanField": "models.mean_field",
        "Measurement": "measure.measurement",
        "RandomFeatures": "models.random_features",
        "RealDataModule": "data.real_and_roots",
        "Regularizer": "models.objectives.regularizer",
        "RootsOfUnityDataModule": "data.real_and_roots",
        "Run": "experiment.run",
        "SeenDomainDataModule": "data.boolean",
        "Spectrum": "callbacks.spectrum",
        "Stage": "data.stage",
        "StallWarning": "callbacks.stall",
        "StopAtLoss": "callbacks.stopping",
        "Symmetry": "models.objectives.symmetry",
        "TableDataModule": "data.boolean",
        "Transformer": "models.transformer",
        "WalshCoefficients": "callbacks.coefficients",
        "fit": "experiment.run",
        "load_run": "experiment.run",
        "load_study": "studies.frame",
        "measure_model": "measure.any_model",
    },
)


def __dir__() -> list[str]:
    return __all__
