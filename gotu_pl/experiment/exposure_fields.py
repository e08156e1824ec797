"""The summary's fields for runs that go beyond one task: `by_length` and `augmentation`."""

from typing import Any

from gotu_pl.data.lengths import LengthDataModule
from gotu_pl.data.module import GotuDataModule


def with_exposure(summary: dict[str, Any], data: GotuDataModule, by_length: dict[str, Any] | None) -> dict[str, Any]:
    """The summary with the two fields, and with notes on them."""
    exposure, notes, length = data.exposure, dict(summary["notes"]), data.task.domain.dimension
    if by_length is None:
        several = isinstance(data, LengthDataModule)
        notes["by_length"] = notes.get("status", "This is not measured.") if several else "The data has one length."
    if exposure.lengths and length not in exposure.lengths:
        notes["length"] = f"The model was not trained at length {length}, so it has seen no point of this task."
    notes["augmentation"] = "Training points were not augmented."
    if found := exposure.augmentation:
        notes["augmentation"] = (
            f"AUGMENTED, so this is not plain GOTU: {found['unseen_share']:.1%} of the {found['points']:,} training "
            "points fell in the unseen set."
        )
    return summary | {"by_length": by_length, "augmentation": found, "notes": notes}
