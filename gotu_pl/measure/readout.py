"""How a classifier's outputs become values on the scale of its labels, so that their size decides nothing.

A classifier of two labels has one output z, and is read out as a value beside the label ±1. One of k classes has k
outputs, and each is read out beside the label "is this class", which is ±1 too.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.measure.evaluation_set import EvaluationSet

READOUTS = ("margin", "sign", "tanh", "probability")

_LOSSES_OF_LOGITS = ("logistic", "cross_entropy")
# An untrained model's mean margin is near 0, or negative. So the divisor is at least this share of its mean size.
_LEAST_MARGIN = 0.5
# Predictions that are nearer to each other than this, on the scale of the labels, differ by rounding alone.
_ROUNDING = 1e-9
# Outputs look like logits from this mean margin and this seen accuracy on.
_LARGE_MARGIN, _MOSTLY_RIGHT = 1.25, 0.9


@dataclass(frozen=True)
class Readout:
    """A function from outputs (n,) or (n, k) to values of the same shape. What is not finite becomes NaN.

    Attributes:
        name: One of `READOUTS`.
        of_logits: Whether the model's loss says that its outputs are logits.
        scale: What `margin` divides by.
        note: What a reader must know of that divisor.
    """

    name: str
    of_logits: bool = False
    scale: float = 1.0
    note: str | None = None

    def __call__(self, outputs: Tensor) -> Tensor:
        """The values. Those of the second of two classes equal the values of the difference of the two outputs."""
        has_classes = outputs.dim() == 2
        if self.name == "sign":
            values = signs(outputs)
        elif self.name == "tanh":
            values = 2 * (2 * outputs).softmax(1) - 1 if has_classes else outputs.tanh()
        elif self.name == "probability":
            values = 2 * self._probabilities(outputs) - 1
        elif has_classes:  # a row's mean is that of the labels
            values = 2 * (outputs - outputs.mean(1, keepdim=True)) / self.scale + 2 / outputs.shape[1] - 1
        else:
            values = outputs / self.scale
        is_finite = outputs.isfinite()
        return values.where(is_finite.all(1, keepdim=True) if has_classes else is_finite, torch.nan)

    def _probabilities(self, outputs: Tensor) -> Tensor:
        if self.of_logits:
            return outputs.softmax(1) if outputs.dim() == 2 else outputs.sigmoid()
        if len(stray := outputs[outputs.isfinite() & ((outputs < 0) | (outputs > 1))]):
            raise InputError(
                f"readout: probability needs outputs from 0 to 1, and one is {stray[0]:g}. If the outputs are logits, "
                "choose margin, sign or tanh."
            )
        return outputs

    def of_prediction(self, values: Tensor) -> Tensor:
        """A theory's prediction of the labels (n,), brought to the values that this readout can take."""
        if self.name == "sign":
            return predicted_signs(values)
        return values if self.name == "margin" else values.clamp(-1, 1)


def signs(outputs: Tensor, tie: float = 0.0) -> Tensor:
    """The sign of outputs (n,). Of outputs (..., k): 1 at the largest and −1 elsewhere, where those that tie share."""
    if outputs.dim() == 1:
        return outputs.sign() * (outputs.abs() > tie)
    is_largest = (outputs >= outputs.amax(-1, keepdim=True) - tie).to(outputs.dtype)
    return 2 * is_largest / is_largest.sum(-1, keepdim=True) - 1


def predicted_signs(values: Tensor) -> Tensor:
    """The `signs` of a theory's values, of which rounding decides none."""
    return signs(values, _ROUNDING)


def check_readout(name: Any) -> None:
    """Refuse what is neither None nor the name of a readout."""
    if name is not None and name not in READOUTS:
        hint = did_you_mean(str(name), READOUTS)
        raise InputError(f"readout must be one of {', '.join(READOUTS)}, and not {name!r}.{hint}")


def readout_of(model: Any, points: EvaluationSet, stated: str | None = None) -> Readout | None:
    """The readout that is stated, here or as the model's `stated_readout`; else `margin` for a classifier, or None."""
    check_readout(stated := getattr(model, "stated_readout", None) if stated is None else stated)
    loss, has_classes = getattr(model, "loss_name", None), bool(points.task.classes)
    if not (has_classes or points.has_sign_labels):
        if stated:
            raise InputError(f"readout: {stated} needs labels that are 1 or -1, or classes, and this task has others.")
        return None
    if stated == "probability" and loss == "hinge":
        raise InputError("readout: the hinge loss gives no probability. Choose margin, sign or tanh.")
    if stated or has_classes or loss in ("hinge", "logistic"):
        return Readout(stated or "margin", of_logits=loss in _LOSSES_OF_LOGITS)
    return None


def scaled(readout: Readout, points: EvaluationSet, outputs: Tensor) -> Readout:
    """The readout for a model that has these outputs on the evaluation set. Only `margin` depends on them."""
    if readout.name != "margin":
        return readout
    margins = _margins(outputs[points.seen], points.labels[points.seen])
    margins = margins[margins.isfinite()]
    margin, least = float(margins.mean()), _LEAST_MARGIN * float(margins.abs().mean())
    if not least > 0:  # every seen margin is 0, or none is finite
        centred = outputs if outputs.dim() == 1 else 2 * (outputs - outputs.mean(1, keepdim=True))
        size = float(centred[centred.isfinite()].abs().mean())
        note = "Every seen margin is 0, so the outputs are divided by their mean size on all points."
        return Readout("margin", scale=size if size > 0 else 1.0, note=note)
    if margin < least:
        note = "The mean margin is below half of the margins' mean size, so the outputs are divided by that half."
        return Readout("margin", scale=least, note=note)
    if points.seen_is_exact or len(margins) < 2:
        return Readout("margin", scale=margin)
    error = float(margins.std()) / len(margins) ** 0.5 / margin
    note = f"The mean margin is estimated, with a standard error of {error:.2%}, which the other errors leave out."
    return Readout("margin", scale=margin, note=note)


def _margins(outputs: Tensor, labels: Tensor) -> Tensor:
    """y·z; of k classes, the output of the right one less the mean of the others."""
    if outputs.dim() == 1:
        return labels * outputs
    right = outputs.gather(1, labels.long()[:, None])[:, 0]
    return right - (outputs.sum(1) - right) / (outputs.shape[1] - 1)


def readout_advice(points: EvaluationSet, outputs: Tensor) -> str | None:
    """A sentence, if outputs (n,) that were given no readout look like the probabilities or logits of a classifier."""
    if not points.has_sign_labels:
        return None
    kept = points.seen & outputs.isfinite()
    seen, labels = outputs[kept], points.labels[kept]
    accuracy, at_one_half = (float(((seen - cut) * labels > 0).double().mean()) for cut in (0, 0.5))
    if not ((outputs < 0) | (outputs > 1)).any() and at_one_half > accuracy:
        return (
            "The outputs look like probabilities: they lie from 0 to 1, and the labels are ±1. They are measured as "
            "they are, so each positive one counts as the label 1. To measure a classifier, set readout to probability."
        )
    if accuracy >= _MOSTLY_RIGHT and (margin := float((seen * labels).mean())) >= _LARGE_MARGIN:
        return (
            f"The outputs look like logits: their mean margin on the seen set is {margin:.3g}, and the labels are ±1. "
            "They are measured as they are, so their size counts as an error. To measure a classifier, set readout to "
            "margin."
        )
    return None
