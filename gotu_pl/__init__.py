"""Generalization on the unseen: DataModules, models and callbacks for Lightning. `gotu_pl.theory` has the theory."""

from typing import TYPE_CHECKING

from gotu_pl.errors import InputError, LimitError
from gotu_pl.importing import lazy_exports

if TYPE_CHECKING:
    from gotu_pl.callbacks.coefficients import WalshCoefficients
    from gotu_pl.callbacks.curriculum import DegreeCurriculum, StallWarning
    from gotu_pl.callbacks.stopping import StopAtLoss
    from gotu_pl.data.boolean import HammingBallDataModule, SeenDomainDataModule
    from gotu_pl.data.module import GotuDataModule
    from gotu_pl.data.stage import Stage
    from gotu_pl.models.mlp import MLP
    from gotu_pl.models.module import GotuModule

__all__ = [
    "MLP",
    "DegreeCurriculum",
    "GotuDataModule",
    "GotuModule",
    "HammingBallDataModule",
    "InputError",
    "LimitError",
    "SeenDomainDataModule",
    "Stage",
    "StallWarning",
    "StopAtLoss",
    "WalshCoefficients",
]

# Importing Lightning takes seconds, which `gotu --help` and the theory should not pay.
__getattr__ = lazy_exports(
    __name__,
    {
        "DegreeCurriculum": "callbacks.curriculum",
        "GotuDataModule": "data.module",
        "GotuModule": "models.module",
        "HammingBallDataModule": "data.boolean",
        "MLP": "models.mlp",
        "SeenDomainDataModule": "data.boolean",
        "Stage": "data.stage",
        "StallWarning": "callbacks.curriculum",
        "StopAtLoss": "callbacks.stopping",
        "WalshCoefficients": "callbacks.coefficients",
    },
)


def __dir__() -> list[str]:
    return __all__
