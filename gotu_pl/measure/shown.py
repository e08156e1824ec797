"""What training has shown a model, and the sentences that must then go with the word "unseen"."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from gotu_pl.errors import clipped
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.theory import Region


@dataclass
class Shown:
    """The record that a DataModule keeps during a fit, and that checkpoints store.

    Args:
        seen: The seen sets from which training points came, as text.
        whole_seen_set: Whether an epoch took every seen point, rather than draws, an early stage or a few batches.
        noisy_labels: Whether its labels had noise.
        selected_on: The logged scores of the unseen set by which training was stopped, steered or checkpointed.
        lengths: For data of several lengths, those of which a batch was trained on.
        group: What `augment` has applied, or None without it.
        augmented: The points that it has moved, in the epochs that began.
        unseen: How many of those fell in the unseen set.
        epochs: The epochs that are counted in these two.
        regions: Those of the `seen` sets that this process can test points against. They are not stored.
    """

    seen: list[str] = field(default_factory=list)
    whole_seen_set: bool = False
    noisy_labels: bool = False
    selected_on: list[str] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    group: Any = None
    augmented: int = 0
    unseen: int = 0
    epochs: int = 0
    regions: list[Region] = field(default_factory=list, compare=False)

    def add_seen(self, region: Region) -> None:
        """Record that training points have come from this set."""
        if not any(region is known for known in self.regions):
            self.seen, self.regions = list(dict.fromkeys([*self.seen, str(region)])), [*self.regions, region]

    def add_selection(self, names: list[str]) -> None:
        """Record that these logged scores have had a say in the weights."""
        self.selected_on = sorted({*self.selected_on, *names})

    def add_earlier(self, earlier: "Shown") -> None:
        """Record what an earlier fit showed the same weights."""
        self.seen, self.regions = list(dict.fromkeys([*earlier.seen, *self.seen])), [*earlier.regions, *self.regions]
        self.add_selection(earlier.selected_on)
        self.noisy_labels |= earlier.noisy_labels
        if self.group is None:  # a resumed fit has the counts from its checkpoint already
            self.group, self.augmented, self.unseen = earlier.group, earlier.augmented, earlier.unseen

    def overlap(self, points: EvaluationSet) -> float | None:
        """The share of the unseen evaluation points that lie in a set that was trained on; None if it is not known."""
        task = points.task
        others = [each for each in self.regions if each is not task.seen and each.domain == task.domain]
        if "unseen" not in points.regions:
            return 0.0
        if others and (inside := torch.stack([each.contains(points.points[points.unseen]) for each in others])).any():
            return float(inside.any(0).double().mean())
        return None if set(self.seen) - {str(each) for each in (task.seen, *self.regions)} else 0.0

    def stored(self) -> dict[str, Any]:
        """The plain values, from which the constructor makes it again."""
        return {name: value for name, value in vars(self).items() if name != "regions"}

    def __getstate__(self) -> dict[str, Any]:
        return self.stored() | {"regions": []}  # a region may hold a lambda, or a whole table

    @property
    def augmentation(self) -> dict[str, Any] | None:
        """The summary's field of this name."""
        if self.group is None:
            return None
        return {"group": self.group, "points": self.augmented, "unseen_share": self.unseen / max(self.augmented, 1)}


def shown_to(model: Any) -> Shown | None:
    """A copy of the record of a GotuModule that has been trained; None for any other model."""
    shown = getattr(getattr(model, "history", None), "shown", None)
    return Shown(**vars(shown)) if isinstance(shown, Shown) and shown.seen else None


def caveats(summary: Mapping[str, Any]) -> dict[str, str]:
    """By the field that it rests on, each reason why a summary's unseen set was not wholly unseen."""
    sentences = {"shown": " ".join(_of_training(summary["shown"])) if summary["shown"] else ""}
    if augmentation := summary.get("augmentation"):
        sentences["augmentation"] = (
            f"AUGMENTED, so this is not plain GOTU: {augmentation['unseen_share']:.1%} of the "
            f"{augmentation['points']:,} training points fell in the unseen set."
        )
    return {name: text for name, text in sentences.items() if text}


def _of_training(shown: Mapping[str, Any]) -> Iterator[str]:
    trained_on = " and ".join(f"'{clipped(text)}'" for text in shown["seen"])
    if shown["overlap"] is None:
        yield f"The model was trained on {trained_on}, which may hold points that are called unseen here."
    elif shown["overlap"]:
        share = f"{100 * shown['overlap']:.3g}%"
        yield f"NOT UNSEEN: the model was trained on {trained_on}, which holds {share} of the unseen points."
    if shown["selected_on"]:
        yield (
            f"The model was selected on {' and '.join(shown['selected_on'])}, so its unseen scores are no independent "
            "test of it."
        )


def rivals_advantage(summary: Mapping[str, Any]) -> str | None:
    """What the predictors were given and the model was not, if there is any such thing."""
    shown = summary["shown"]
    if not shown or (shown["whole_seen_set"] and not shown["noisy_labels"]):
        return None
    if shown["whole_seen_set"]:
        return "The predictors were given clean labels, and the model noisy ones."
    noise = ", with noisy labels" if shown["noisy_labels"] else ""
    return f"The predictors were given every seen point. The model may have had fewer{noise}."
