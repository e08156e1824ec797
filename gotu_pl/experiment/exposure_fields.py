"""The summary's fields for runs that go beyond one task: `by_length` and `augmentation`."""

from typing import Any

from gotu_pl.data.lengths.module import LengthDataModule
from gotu_pl.data.module import GotuDataModule
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.leakage import why_not_fitted


def with_exposure(summary: dict[str, Any], data: GotuDataModule, by_length: dict[str, Any] | None) -> dict[str, Any]:
    """The summary with the two fields, and with notes on them."""
    exposure, notes, length = data.exposure, dict(summary["notes"]), data.task.domain.dimension
    if by_length is None:
        several = isinstance(data, LengthDataModule)
        notes["by_length"] = notes.get("status", "This is not measured.") if several else "The data has one length."
    if exposure.lengths and length not in exposure.lengths:
        as_prefixes = data.labelled.running and length < max(exposure.lengths)
        notes["length"] = f"The model was not trained at length {length}, " + (
            "but `running` may have labelled prefixes of it."
            if as_prefixes
            else "so it has seen no point of this task."
        )
    if by_length and isinstance(data, LengthDataModule) and length not in data.train_lengths:
        doubt = _why_not_fitted(data, by_length)
        summary = summary | {"fitted": doubt is None}
        notes.pop("fitted", None)
        notes |= {"fitted": doubt} if doubt else {}
    notes["augmentation"] = "Training points were not augmented."
    if found := exposure.augmentation:
        notes["augmentation"] = (
            f"AUGMENTED, so this is not plain GOTU: {found['unseen_share']:.1%} of the {found['points']:,} training "
            "points fell in the unseen set."
        )
    return summary | {"by_length": by_length, "augmentation": found, "notes": notes}


def _why_not_fitted(data: LengthDataModule, by_length: dict[str, Any]) -> str | None:
    """At the longest training length. At a test length, a study would keep only the seeds that generalize."""
    longest = data.train_lengths[-1]
    loss, points = (
        by_length[str(longest)]["loss"]["seen"],
        EvaluationSet(data.tasks[longest], data.eval_size, data.seed),
    )
    doubt = "The model's outputs are not finite." if loss is None else why_not_fitted(points, loss)
    return doubt and f"At length {longest}: {doubt}"
