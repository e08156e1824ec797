"""The one table of the summary's fields. `Summary`, the quantities of studies and the manual all read it."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple


class Field(NamedTuple):
    """A place in the summary.

    Args:
        path: The keys that lead to it, joined by dots. A star stands for any key or index.
        meaning: For the manual, in which m is the model, f the target and g its min-degree interpolator.
        number: Whether it is a number, which a study can name as a quantity.
        unseen: Whether it depends on what the model does on the unseen set.
        column: The column of metrics.csv that has it over time.
    """

    path: str
    meaning: str
    number: bool = True
    unseen: bool = False
    column: str | None = None

    @property
    def name(self) -> str:
        """The first key."""
        return self.path.partition(".")[0]


def _by_region(name: str, meaning: str) -> list[Field]:
    return [
        Field(f"{name}.seen", f"{meaning}, on the seen set", column=f"{name}/seen"),
        Field(f"{name}.unseen", "the same on the unseen set", unseen=True, column=f"{name}/unseen"),
        Field(f"{name}.full", "the same on both", unseen=True, column=f"{name}/full"),
    ]


OF_TRAINING = (
    Field("status", "`converged`, `out_of_budget`, `diverged` or `interrupted`", number=False),
    Field("cause", "[why training ended](runs.md#why-a-run-ends), from which the status follows", number=False),
    Field(
        "subject",
        "the `model`, `target`, `domain` and `seen` set, as figures name them; and the `loss`, if it is not the square",
        number=False,
    ),
    Field("epochs", "the epochs that were done"),
    Field("steps", "the optimizer's steps"),
    Field("seconds", "the time of the whole run"),
    Field("train_seconds", "that time without start-up, evaluation, checkpoints and figures"),
    Field("stages.*", "[a record](curriculum.md#what-a-stage-records) for each curriculum stage that ran"),
    Field(
        "symmetry.penalty",
        "the [regularizer's](symmetry.md) last term, beside its `group` and `candidates`",
        unseen=True,
    ),
    Field("diagnostics.*", "the [model's own numbers](models.md)", unseen=True, column="*"),
    Field(
        "loss.train", "the last epoch's mean squared error, or mean of your own `training_step`", column="loss/train"
    ),
    Field(
        "loss.criterion",
        "that mean of the [minimized loss](extending.md#a-loss), if it is not the square",
        column="loss/criterion",
    ),
)
MEASURED = (
    *_by_region("loss", "the mean squared error, with no factor 1/2 and no regularizer"),
    *_by_region("accuracy", "where the labels are ±1 or classes, the share of right signs or classes"),
    Field("fitted", "whether m [fits the seen set](measurements.md#whether-the-seen-set-is-fitted)", number=False),
    Field(
        "coefficients.*",
        "m's coefficients, [in the domain's basis](domains.md#coefficients)",
        unseen=True,
        column="coef/*",
    ),
    Field(
        "mass_by_degree.*", "m's sum of squared orthonormal coefficients at each degree", unseen=True, column="mass/*"
    ),
    Field("loss_by_weight.*", "the mean squared error at each Hamming weight, seen or not", unseen=True),
    Field("accuracy_by_weight.*", "the share of right signs or classes at each Hamming weight", unseen=True),
    Field("worst_weight.accuracy", "the least of those shares", unseen=True),
    Field("worst_weight.weight", "a weight that has it", unseen=True),
    Field(
        "worst_weight.draws",
        "the [draws at each weight](measurements.md#the-worst-weight), or null if all points count",
    ),
    Field("interpolator", "all of g's terms, where they can be listed", number=False),
    Field("theory.coefficients.*", "g's coefficients of the same monomials"),
    Field("theory.mass_by_degree.*", "g's mass at each degree"),
    Field("theory.unseen_loss", "g's mean squared error on the unseen set"),
    Field("theory.full_loss", "the same on the whole domain"),
    Field("theory.target_coefficients.*", "f's coefficients of the same monomials"),
    Field("theory.target_mass_by_degree.*", "f's mass at each degree"),
    Field("leakage", "⟨m − g, f − g⟩ / ‖f − g‖², which is 0 for g and 1 for f", unseen=True, column="leakage"),
    Field(
        "leakage_reliable", "whether that number [can be trusted](measurements.md#when-leakage-misleads)", number=False
    ),
    Field("distance_to_interpolator", "‖m − g‖²", unseen=True, column="distance_to_interpolator"),
    Field("on_unseen.mean", "m's mean on the unseen set", unseen=True),
    Field("on_unseen.deviation", "its standard deviation there", unseen=True),
    Field("on_unseen.constant", "whether that deviation is at most a tenth of the labels'", number=False),
    Field("shown", "[what training showed the model](measurements.md#what-the-model-was-shown)", number=False),
)
# A summary has these only where they apply, or were asked for.
OCCASIONAL = (
    Field(
        "readout",
        "for a [classifier](classifiers.md), what m is: `margin`, `sign`, `tanh` or `probability`",
        number=False,
    ),
    Field("classes", "the number of the task's [classes](classifiers.md#more-than-two-classes)", number=False),
    Field(
        "frequencies.*",
        "where the letters are residues, the [shares of the logits' Fourier mass](grokking.md#frequencies)",
        unseen=True,
        column="frequency/*",
    ),
    Field("reading", "how a [table](tables.md) was read: its columns' roles, its letters and its rows", number=False),
    *_by_region("r2", "where a [table](tables.md) holds rows out, R²"),
    *_by_region("rank_correlation", "there, Spearman's ρ"),
    Field("by_length.*", "the scores at [each length](lengths.md#what-is-measured)", unseen=True),
    Field(
        "augmentation.unseen_share",
        "the share of [augmented](symmetry.md#augmentation) training points that were unseen",
    ),
    Field(
        "rivals.*.distance", "m's mean squared distance from [a predictor](rivals.md) on the unseen set", unseen=True
    ),
    Field("rivals.*.agreement", "the share of that set on which it gives a classifier's sign, or class", unseen=True),
    Field("rivals.*", "that predictor's own scores, and its `ridge` if it has one"),
    Field("predictions", "with [`landscape`](tables.md#the-figures), labels beside outputs", number=False),
    Field("interactions", "with that too, m's epistasis between each two sites", number=False),
    Field("largest", "m's [largest terms](terms.md), from `gotu inspect`", number=False),
    Field("unexplained_mass", "the mass that those terms leave", number=False),
    Field("influences", "each variable's influence", number=False),
    Field("not_finite", "the `count` of outputs that were not finite, and the first ten such `points`", number=False),
    Field("random", "true where the model gave other outputs when it was asked again", number=False),
)
FIELDS = (*OF_TRAINING, *MEASURED, *OCCASIONAL)


def field_of(path: str) -> Field | None:
    """The first field that a path such as `coefficients.x0*x1` leads to."""
    return next((field for field in FIELDS if fnmatchcase(path, field.path)), None)


def holds_rows_out(summary: Mapping[str, Any]) -> bool:
    """Whether a summary's unseen scores are those of a table's held-out rows. Only then has it `r2`."""
    return "r2" in summary


def is_unseen_score(logged_name: str) -> bool:
    """Whether a name such as `loss/unseen` is one under which a measurement of the unseen set is logged."""
    fields = (field for field in (*MEASURED, *OCCASIONAL) if field.unseen and field.column)
    return any(fnmatchcase(logged_name, str(field.column)) for field in fields)
