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


class Record(NamedTuple):
    """The keys within a field that need no `Field` of their own. Only the manual reads them.

    Args:
        path: The keys that lead to the record, as for a `Field`.
        about: What the manual says before it lists the keys.
        keys: The meaning of each key.
    """

    path: str
    about: str
    keys: Mapping[str, str]


def _by_region(name: str, score: str, remark: str = "") -> list[Field]:
    return [
        Field(f"{name}.seen", f"{score} on the seen set. {remark}".strip(), column=f"{name}/seen"),
        Field(f"{name}.unseen", f"{score} on the unseen set.", unseen=True, column=f"{name}/unseen"),
        Field(f"{name}.full", f"{score} on both sets together.", unseen=True, column=f"{name}/full"),
    ]


OF_TRAINING = (
    Field("status", "`converged`, `out_of_budget`, `diverged` or `interrupted`.", number=False),
    Field("cause", "[Why training ended](runs.md#why-a-run-ends). The cause determines the status.", number=False),
    Field("subject", "The [names of the model and the task](#subject) that figures show.", number=False),
    Field("epochs", "The number of completed epochs."),
    Field("steps", "The number of optimizer steps."),
    Field("seconds", "The time of the whole run. A resumed run includes earlier attempts up to their last checkpoint."),
    Field("train_seconds", "The time spent training, without start-up, evaluation, checkpoints and figures."),
    Field("stages.*", "A [record of each curriculum stage](#stages) that ran."),
    Field(
        "symmetry.penalty",
        "The last value of the [symmetry regularizer](symmetry.md), without its weight. See [symmetry](#symmetry).",
        unseen=True,
    ),
    Field(
        "diagnostics.*",
        "The numbers that the [model](models.md) reports about itself, such as `weight_norm`.",
        unseen=True,
        column="*",
    ),
    Field(
        "loss.train",
        "The mean squared error of the last epoch's batches, without any readout; for classes, the Brier score. "
        "If you wrote the `training_step`, the mean of the loss that it returns.",
        column="loss/train",
    ),
    Field(
        "loss.criterion",
        "The last epoch's mean of the [loss that is minimized](extending.md#a-loss). Absent under the square loss.",
        column="loss/criterion",
    ),
)
MEASURED = (
    *_by_region("loss", "The mean squared error", "No loss here has a factor of 1/2 or includes a regularizer."),
    *_by_region("accuracy", "The fraction of correct signs or classes", "Accuracies need labels of ±1, or classes."),
    Field("fitted", "Whether m [fits the seen set](measurements.md#whether-the-seen-set-is-fitted).", number=False),
    Field(
        "coefficients.*",
        "The coefficients of m [in the domain's basis](domains.md#coefficients), by monomial.",
        unseen=True,
        column="coef/*",
    ),
    Field(
        "mass_by_degree.*",
        "The mass of m at each degree: the sum of its squared orthonormal coefficients of that degree.",
        unseen=True,
        column="mass/*",
    ),
    Field("loss_by_weight.*", "The mean squared error at each Hamming weight, seen or unseen.", unseen=True),
    Field("accuracy_by_weight.*", "The accuracy at each Hamming weight, seen or unseen.", unseen=True),
    Field("worst_weight.accuracy", "The lowest value in `accuracy_by_weight`.", unseen=True),
    Field("worst_weight.weight", "A Hamming weight at which the accuracy is lowest.", unseen=True),
    Field(
        "worst_weight.draws",
        "The number of [points drawn at each weight](measurements.md#the-worst-weight), or null if all were measured.",
    ),
    Field("interpolator", "All coefficients of g by monomial, or null if they are too many to list.", number=False),
    Field("theory.coefficients.*", "The coefficients of g, for the monomials in `coefficients`."),
    Field("theory.mass_by_degree.*", "The mass of g at each degree."),
    Field("theory.unseen_loss", "The mean squared error of g on the unseen set."),
    Field("theory.full_loss", "The mean squared error of g on the whole domain."),
    Field("theory.target_coefficients.*", "The coefficients of f, for the monomials in `coefficients`."),
    Field("theory.target_mass_by_degree.*", "The mass of f at each degree."),
    Field(
        "leakage",
        "⟨m − g, f − g⟩ / ‖f − g‖² on the unseen set, which is 0 for m = g and 1 for m = f. It is null if f = g.",
        unseen=True,
        column="leakage",
    ),
    Field(
        "leakage_reliable", "Whether the leakage [can be trusted](measurements.md#when-leakage-misleads).", number=False
    ),
    Field(
        "distance_to_interpolator",
        "‖m − g‖², the mean squared distance between m and g on the whole domain.",
        unseen=True,
        column="distance_to_interpolator",
    ),
    Field("on_unseen.mean", "The mean of m on the unseen set.", unseen=True),
    Field("on_unseen.deviation", "The standard deviation of m on the unseen set.", unseen=True),
    Field(
        "on_unseen.constant",
        "Whether m is nearly constant there: its standard deviation is at most a tenth of the labels'.",
        number=False,
    ),
    Field(
        "shown", "The [record of the training data](#shown). It is null for a model trained elsewhere.", number=False
    ),
)
# A summary has these only where they apply, or were asked for.
OCCASIONAL = (
    Field(
        "readout",
        "How a [classifier's](classifiers.md) outputs become m: `margin`, `sign`, `tanh` or `probability`. "
        "A run that is stored in format 1 may have `raw`.",
        number=False,
    ),
    Field("classes", "The number of [classes](classifiers.md#more-than-two-classes) of the task.", number=False),
    Field(
        "frequencies.*",
        "For modular arithmetic, the [shares of the logits' Fourier mass](grokking.md#frequencies): `matched`, "
        "`mixed`, `additive`, and one for each frequency from 1 to p // 2.",
        unseen=True,
        column="frequency/*",
    ),
    Field("reading", "How a [table](tables.md) was read, in words: its columns, letters and rows.", number=False),
    *_by_region("r2", "R²", "It is given for a [table](tables.md) with held-out rows."),
    *_by_region("rank_correlation", "Spearman's ρ", "It is given for a table with held-out rows."),
    Field("by_length.*", "For inputs of several lengths, the [scores at each length](#by_length).", unseen=True),
    Field(
        "augmentation.unseen_share",
        "The fraction of the augmented training points that fell in the unseen set. See [augmentation](#augmentation).",
    ),
    Field(
        "rivals.*.distance",
        "The mean squared distance between m and a [predictor](rivals.md) on the unseen set.",
        unseen=True,
    ),
    Field(
        "rivals.*.agreement",
        "For a classifier, the fraction of the unseen set on which the predictor has the same sign or class as m.",
        unseen=True,
    ),
    Field("rivals.*", "The [predictor's own scores](#rivals)."),
    Field("predictions", "With `landscape: true`, [labels beside the outputs of m](#predictions).", number=False),
    Field("interactions", "With `landscape: true`, the [epistasis of m between sites](#interactions).", number=False),
    Field("largest", "From `gotu inspect`, the [largest coefficients](terms.md) of m, by monomial.", number=False),
    Field("unexplained_mass", "The mean squared distance between m and the sum of the `largest` terms.", number=False),
    Field("influences", "From `gotu inspect`, the [influence](terms.md) of each variable on m.", number=False),
    Field("not_finite", "The [points at which the output was not finite](#not_finite), if any.", number=False),
    Field("random", "True if the model gave different outputs when it was called again.", number=False),
)
FIELDS = (*OF_TRAINING, *MEASURED, *OCCASIONAL)

RECORDS = (
    Record(
        "subject",
        "These texts label a run's figures.",
        {
            "model": "The name of the model's class.",
            "target": "The target.",
            "domain": "The domain.",
            "seen": "The seen set.",
            "loss": "The name of the loss that is minimized, or `own` for yours. Absent under the square loss.",
        },
    ),
    Record(
        "stages.*",
        "The stages of the [curriculum](curriculum.md) are numbered from 0, and a cool-down belongs to no stage. "
        "`next_shell_loss` and `top_coefficient` are estimates on a sampled domain. They are null for a stage that "
        "`measure_every` skips, and if `trainer.limit_val_batches` is 0.",
        {
            "radius": "The radius of the stage's Hamming ball, or a length. Null for a stage given as a condition.",
            "samples": "The number of samples in each epoch of the stage.",
            "converged": "Whether the stage met its threshold, which `patience` may have raised.",
            "epochs": "The number of epochs that the stage took.",
            "steps": "The number of optimizer steps that the stage took.",
            "seconds": "The training time that the stage took.",
            "loss": "The training loss of the stage's last window or epoch.",
            "next_shell_loss": "At the end of the stage, the mean squared error at Hamming weight `radius` + 1, or at "
            "the next training length. Null if there is no such weight or length.",
            "top_coefficient": "At the end of the stage, the coefficient of m for the largest of the target's terms of "
            "highest degree.",
        },
    ),
    Record(
        "symmetry",
        "This record is null for a model without the [symmetry regularizer](symmetry.md). Beside `penalty`, it has:",
        {
            "group": "The group that the regularizer used. It is empty if `auto` found none.",
            "candidates.*.verdict": "With `group: auto`, the [verdict](symmetry.md#finding-the-group) on each "
            "candidate group: `holds`, `contradicted` or `undecided`.",
            "candidates.*.pairs": "The number of pairs of distinct training points that the candidate group links.",
        },
    ),
    Record(
        "shown",
        "This record says [what training showed the model](measurements.md#what-the-model-was-shown), so that you can "
        "check that the unseen set was really unseen.",
        {
            "seen": "The seen sets from which training points came, in this fit and in earlier fits of the same model.",
            "overlap": "The fraction of the measured unseen points that lie in those sets. Null if a set differs from "
            "the task's and only its text is known, as for a checkpoint outside its folder.",
            "selected_on": "The unseen scores, such as `loss/unseen`, that a callback or a scheduler monitored. A "
            "`ModelCheckpoint` counts for the checkpoints that `gotu fit` lets it save.",
            "whole_seen_set": "Whether some epoch used every seen point. It is false with `train_size`, if a "
            "curriculum ended early, and if every epoch was cut short.",
            "noisy_labels": "Whether the training labels had noise.",
        },
    ),
    Record(
        "by_length.*",
        "The key is the [length](lengths.md#what-is-measured), as a string.",
        {
            "trained": "Whether training used a batch of this length. It is false for a training length that a "
            "curriculum never reached.",
            "loss.*": "The mean squared error for `seen`, `unseen` and `full`. At a length that was not trained on, "
            "`seen` only means that the seen set's condition holds.",
            "accuracy.*": "The accuracy for the same three sets.",
            "coefficients.*": "The coefficients of m for the monomials of f and g. If f cannot be expanded, the "
            "monomials are 1 and x0 to x6.",
            "mass_by_degree.*": "The mass of m at each degree. A sample resolves only the lowest and the highest "
            "degrees, and the others are null.",
            "total_mass": "The mean squared output.",
            "standard_errors": "The standard errors of this length's estimates.",
            "notes": "The notes on this length's fields.",
        },
    ),
    Record(
        "augmentation",
        "This record is null without [augmentation](symmetry.md#augmentation). Beside `unseen_share`, it has:",
        {
            "group": "The group that was applied. With `auto` on several lengths, the group of the longest length.",
            "points": "The number of augmented training points, over all epochs that began.",
        },
    ),
    Record(
        "rivals.*",
        "The key is the [predictor's](rivals.md) name, and the predictor nearest to m comes first. A predictor that "
        "cannot be computed is null. Beside `distance` and `agreement`, each has:",
        {
            "unseen_loss": "The predictor's mean squared error on the unseen set.",
            "leakage": "The predictor's leakage.",
            "accuracy": "For a classifier, the predictor's accuracy on the unseen set.",
            "r2": "The predictor's R² on a table's held-out rows.",
            "rank_correlation": "The predictor's Spearman's ρ on a table's held-out rows.",
            "ridge": "For a ridge regression, the weight of its penalty, whether chosen or fixed.",
            "tied_with": "The predictors that equal this one at every measured unseen point.",
        },
    ),
    Record(
        "predictions.*",
        "The key is `seen` or `unseen`. The record holds the data of [`predictions.png`](tables.md#the-figures).",
        {
            "count": "The number of measured points in the set.",
            "measured": "The labels of up to 1000 of those points, chosen at random.",
            "predicted": "The values of m at the same points.",
        },
    ),
    Record(
        "interactions",
        "The record holds the data of [`interactions.png`](tables.md#the-figures).",
        {
            "sites": "The names of the sites in the map.",
            "strengths": "A matrix with the root mean square epistasis of m between each two of those sites.",
        },
    ),
    Record(
        "not_finite",
        "Losses, accuracies and distances to predictors leave these points out.",
        {"count": "The number of outputs that were not finite.", "points": "The first ten of those points."},
    ),
)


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
