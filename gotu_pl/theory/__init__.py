"""Domains, tasks and what the min-degree bias predicts for them. Usable alone: nothing here loads Lightning."""

from gotu_pl.theory.cube.domain import BooleanCube
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.region import Region
from gotu_pl.theory.task import Task

__all__ = ["BooleanCube", "Domain", "Region", "Task"]
