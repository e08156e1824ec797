"""What a fit has shown its model, which a config alone does not say."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Exposure:
    """Plain values, which checkpoints keep.

    Args:
        lengths: For data of several lengths, those of which a batch was trained on.
        group: What `augment` has applied, or None without it.
        augmented: The points that it has moved, in the epochs that began.
        unseen: How many of those fell in the unseen set.
        epochs: The epochs that are counted in these two.
    """

    lengths: list[int] = field(default_factory=list)
    group: Any = None
    augmented: int = 0
    unseen: int = 0
    epochs: int = 0

    @property
    def augmentation(self) -> dict[str, Any] | None:
        """The summary's field of this name."""
        if self.group is None:
            return None
        return {"group": self.group, "points": self.augmented, "unseen_share": self.unseen / max(self.augmented, 1)}
