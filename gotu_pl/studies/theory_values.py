"""Theory that a study sets beside its runs, beyond the interpolator that every run reports."""

from collections.abc import Sequence

import torch
from lightning import LightningModule

from gotu_pl.errors import InputError
from gotu_pl.models.random_features import RandomFeatures
from gotu_pl.theory import BooleanCube, Task, expand, infinite_width_limit
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.scalars import as_float

_DRAWS = 256


def theory_values(
    task: Task, model: LightningModule, quantities: Sequence[str], terms: Sequence[str]
) -> dict[str, float]:
    """Those of `theory.influence` and `infinite_width.*` that are asked for and apply to a run with these terms."""
    found: dict[str, float] = {}
    if not isinstance(task.domain, BooleanCube):
        return found
    try:
        if "theory.influence" in quantities and (bit := _frozen_bit(task)) is not None:
            found["theory.influence"] = as_float(expand(task).influences[bit])
        asked = [name for name in quantities if name.startswith("infinite_width.")]
        if asked and isinstance(model, RandomFeatures) and model.feature_scale is None:
            limit = infinite_width_limit(task, model._activation[0])
            if limit.interpolates and limit.leakage is not None:
                found["infinite_width.leakage"] = limit.leakage
            for term in terms:
                if {name := f"infinite_width.coefficients.{term}", "infinite_width.coefficients"} & set(asked):
                    found[name] = as_float(limit.polynomial.coefficient(term).real)
    except InputError:  # out of the theory's reach: the report leaves the cell empty
        pass
    return found


def _frozen_bit(task: Task) -> int | None:
    """k, if the seen set is x_k == 1 or x_k == -1."""
    points = task.seen.sample(_DRAWS, stream(0, "frozen bit"))
    constant = torch.nonzero((points == points[0]).all(0)).flatten().tolist()
    return constant[0] if len(constant) == 1 and task.seen.mass()[0] == 0.5 else None
