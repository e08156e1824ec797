"""The fields that `landscape: true` adds to a summary: predicted against measured, and the map of interactions."""

import torch

from gotu_pl.errors import LimitError
from gotu_pl.measure.evaluation import NEEDS_EVERY_OUTPUT, Evaluation
from gotu_pl.measure.explain.interactions import interactions
from gotu_pl.measure.summary.summary import Summary
from gotu_pl.theory import Categorical, Task
from gotu_pl.theory.randomness import stream

_MOST_POINTS = 1000


def add_landscape(summary: Summary, evaluation: Evaluation) -> None:
    """Add `predictions` and `interactions`. What is out of reach is null."""
    if evaluation.outputs.dim() > 1:
        for name in ("predictions", "interactions"):
            summary.set(name, None, "This needs a model with one output, and this task has an output for each class.")
        return
    _add_predictions(summary, evaluation)
    try:
        _add_interactions(summary, evaluation)
    except LimitError as error:
        summary.set("interactions", None, str(error))


def _add_predictions(summary: Summary, evaluation: Evaluation) -> None:
    points, regions = evaluation.points, {}
    if points.task.domain.is_complex:
        summary.set("predictions", None, "Complex labels cannot be drawn against the outputs.")
        return
    known = points.labels.isfinite() & evaluation.outputs.isfinite()
    for region, mask in {"seen": points.seen, "unseen": points.unseen}.items():
        rows = (mask & known).nonzero()[:, 0]
        drawn = rows[torch.randperm(len(rows), generator=stream(points.seed, "evaluation", "drawn"))[:_MOST_POINTS]]
        measured, predicted = points.labels[drawn].tolist(), evaluation.outputs[drawn].tolist()
        regions[region] = {"count": len(rows), "measured": measured, "predicted": predicted}
    summary.set("predictions", regions)


def _add_interactions(summary: Summary, evaluation: Evaluation) -> None:
    task = evaluation.points.task
    sites, strengths = interactions(evaluation.queries, task.domain)
    if not strengths.isfinite().all():
        raise LimitError(NEEDS_EVERY_OUTPUT)
    names, note = _site_names(task), None
    if len(sites) < sum(count > 1 for count in task.domain.letter_counts):
        note = f"Of the {len(names)} sites, these are the {len(sites)} whose single mutations change the model most."
    summary.set("interactions", {"sites": [names[site] for site in sites], "strengths": strengths.tolist()}, note)


def _site_names(task: Task) -> list[str]:
    if isinstance(task.domain, Categorical):
        return list(task.domain.sites)
    names = list(task.input_names or ())
    return names if len(names) == task.domain.dimension else [f"x{index}" for index in range(task.domain.dimension)]
