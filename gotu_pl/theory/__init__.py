"""Domains, tasks and what the min-degree bias predicts for them. Usable alone: nothing here loads Lightning."""

from gotu_pl.theory.cube.domain import BooleanCube
from gotu_pl.theory.cube.transform import inverse_walsh_hadamard, walsh_hadamard
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.polynomial import Polynomial, expand
from gotu_pl.theory.region import Region
from gotu_pl.theory.task import Task

__all__ = [
    "BooleanCube",
    "Domain",
    "Polynomial",
    "Region",
    "Task",
    "expand",
    "inverse_walsh_hadamard",
    "walsh_hadamard",
]
