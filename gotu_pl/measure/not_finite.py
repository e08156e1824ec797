"""A few outputs that are NaN or infinite: what stands in for them, and how they are reported."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from gotu_pl.errors import clipped
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.explain.queries import Queries

NOT_FINITE = "The model's outputs are not finite."


def are_few(missing: Tensor, points: EvaluationSet) -> bool:
    """Whether they are at most a tenth of the points, and at most half of the seen and of the unseen ones."""
    parts = (missing, 10), (missing[points.seen], 2), (missing[points.unseen], 2)
    return all(times * part.sum() <= len(part) for part, times in parts)


def filled(outputs: Tensor, guides: Sequence[Tensor]) -> Tensor:
    """The outputs, with a least-squares guess from a constant and the finite guides in place of each missing one."""
    if (known := outputs.isfinite()).all() or not known.any():
        return outputs
    usable = (guide / guide.abs().max() for guide in guides if guide.isfinite().all() and guide.any())
    basis = torch.stack([torch.ones_like(outputs), *usable], -1)
    weights = torch.linalg.lstsq(basis[known], outputs[known][:, None], driver="gelsd").solution[:, 0]
    return torch.where(known, outputs, basis @ weights)


def with_stand_ins(outputs: Tensor, points: EvaluationSet) -> Tensor:
    """`filled` on the seen and on the unseen set, guided by the target and the interpolator."""
    if outputs.isfinite().all():
        return outputs
    guides, outputs = (
        [points.labels, *([points.predicted.values] if points.predicted.function else [])],
        outputs.clone(),
    )
    for part in (points.seen, ~points.seen):
        outputs[part] = filled(outputs[part], [guide[part] for guide in guides])
    return outputs


def failures(queries: object, *, few: bool) -> tuple[dict[str, Any], str] | None:
    """The summary's field `not_finite` and its note, for a function that has counted any."""
    if not isinstance(queries, Queries) or not queries.failures:
        return None
    first = ", ".join(f"{coordinate:.4g}" for coordinate in queries.failed_at[0].tolist())
    note = f"The output is not finite at {queries.failures:,} of {queries.count:,} points, such as ({clipped(first)}). "
    note += "Losses, accuracies and rivals leave them out; elsewhere a guess stands in." if few else "That is too many."
    named = [(torch.view_as_real(point) if point.is_complex() else point).tolist() for point in queries.failed_at]
    return {"count": queries.failures, "points": named}, note
