"""Fills a summary with what an evaluation shows."""

import math
from collections.abc import Callable, Mapping, Sequence

import torch

from gotu_pl.errors import InputError, LimitError, clipped
from gotu_pl.measure.estimates import UNKNOWN, Estimate
from gotu_pl.measure.evaluation import NEEDS_EVERY_OUTPUT, NO_SIGNS, NOT_FINITE, Evaluation
from gotu_pl.measure.explain.rivals import CLASSIFIER_SCORES, SCORES, Rival
from gotu_pl.measure.frequencies import frequency_shares, why_no_frequencies
from gotu_pl.measure.predicted import OF_CLASSES
from gotu_pl.measure.readout import readout_advice
from gotu_pl.measure.shown import Shown, caveats, rivals_advantage
from gotu_pl.measure.summary.fields import MEASURED
from gotu_pl.measure.summary.summary import Summary
from gotu_pl.theory import Task
from gotu_pl.theory.algebra.monomials import Monomial
from gotu_pl.theory.correlations import CORRELATIONS, UNDEFINED
from gotu_pl.theory.evaluation_points import REGIONS

# Outputs whose variance is at most this share of the labels' count as a constant.
_CONSTANT = 0.01


def unmeasured(reason: str) -> Summary:
    """A summary whose measured fields are all null, for this reason."""
    summary = Summary()
    for field in MEASURED:
        summary.set(field.name, dict.fromkeys(REGIONS) if field.name in ("loss", "accuracy") else None, reason)
    return summary


def measured(evaluation: Evaluation, terms: Sequence[Monomial] | None) -> Summary:
    """Everything that an evaluation shows, with the coefficients of these monomials."""
    summary = unmeasured(NEEDS_EVERY_OUTPUT if evaluation.is_usable else NOT_FINITE)
    if evaluation.is_usable:
        add_scores(summary, evaluation)
        summary.judge("fitted", evaluation.why_not_fitted)
        if evaluation.outputs.isfinite().all():
            add_coefficients(summary, evaluation, terms)
            _add_masses(summary, evaluation)
            _add_frequencies(summary, evaluation)
            _add_distance(summary, evaluation)
        _add_by_weight(summary, "loss_by_weight", evaluation.loss_by_weight, evaluation)
        _add_worst_weight(summary, evaluation)
        _add_theory(summary, evaluation, terms or [])
        _add_leakage(summary, evaluation)
        _add_on_unseen(summary, evaluation)
        if evaluation.why_random:
            summary.set("random", True, evaluation.why_random)
    _add_readout(summary, evaluation)
    if task := evaluation.points.task_of_classes:
        summary.set("classes", task.classes)
    add_shown(summary, evaluation.shown, evaluation.overlap)
    add_reading(summary, evaluation.points.task)
    _add_not_finite(summary, evaluation)
    return summary


def add_scores(summary: Summary, evaluation: Evaluation) -> None:
    """The losses, and the accuracies and correlations where there are any."""
    points = evaluation.points
    summary.set("accuracy", dict.fromkeys(REGIONS), NO_SIGNS)
    for name, by_region in evaluation.scores.items():
        is_undefined = name in CORRELATIONS and any(math.isnan(each.value) for each in by_region.values())
        summary.estimate(name, by_region, UNDEFINED if is_undefined else None)
        summary.notes |= {f"{name}.{each}": str(points.why_no_unseen) for each in REGIONS if each not in points.regions}


def add_coefficients(summary: Summary, evaluation: Evaluation, terms: Sequence[Monomial] | None) -> None:
    """The coefficients of these monomials. One that is out of reach is null."""
    if terms is None or evaluation.points.task.classes:
        summary.set("coefficients", None, "No coefficients were asked for." if terms is None else OF_CLASSES)
        return
    estimates, note = {}, None
    for term in terms:
        name = evaluation.points.task.domain.name(term)
        try:
            estimates[name] = evaluation.coefficient(term)
        except LimitError as error:
            estimates[name], note = UNKNOWN, note or str(error)
    summary.estimate("coefficients", estimates, note)


def add_reading(summary: Summary, task: Task) -> None:
    """How the task's table was read, if it has one."""
    if task.reading:
        summary.set("reading", task.reading)


def add_shown(summary: Summary, shown: Shown | None, overlap: float | None) -> None:
    """What training showed the model, with a warning wherever that reached into the unseen set."""
    if shown is None:
        summary.set("shown", None, "There is no record of what this model was trained on.")
        return
    facts = {name: getattr(shown, name) for name in ("seen", "whole_seen_set", "noisy_labels", "selected_on")}
    summary.set("shown", facts | {"overlap": overlap})
    summary.set("augmentation", shown.augmentation, "Training points were not augmented.")
    summary.notes |= caveats(summary.values)


def add_rivals(summary: Summary, rivals: Mapping[str, Rival]) -> None:
    """Each predictor's scores. One that is out of reach is null."""
    known = {name: rival for name, rival in rivals.items() if rival.distance or rival.unseen_loss}
    scores = (*SCORES, *CLASSIFIER_SCORES) if summary.values.get("readout") else SCORES
    estimates = {name: {score: getattr(rival, score) for score in scores} for name, rival in known.items()}
    summary.estimate("rivals", dict.fromkeys(rivals) | estimates, rivals_advantage(summary.values))
    for name, rival in known.items():
        summary.values["rivals"][name].update(rival.correlations, tied_with=list(rival.tied_with))
        if rival.ridge is not None:
            summary.values["rivals"][name]["ridge"] = rival.ridge
    summary.notes |= {f"rivals.{name}": rival.note for name, rival in rivals.items() if rival.note}


def _add_readout(summary: Summary, evaluation: Evaluation) -> None:
    if readout := evaluation.readout:
        summary.set("readout", readout.name, readout.note if evaluation.is_usable else None)
    elif summary.values["fitted"] is False and (advice := readout_advice(evaluation.points, evaluation.outputs)):
        summary.set("readout", None, advice)


def _add_masses(summary: Summary, evaluation: Evaluation) -> None:
    masses, note = evaluation.mass_by_degree, None
    known = [mass for mass in masses if not math.isnan(mass.value)]
    if len(known) < len(masses) or evaluation.points.task.domain.max_degree is None:
        total = evaluation.total_mass
        rest = total.value - sum(mass.value for mass in known)
        note = (
            "The other degrees are too high, or have too many monomials, to estimate from a sample. "
            f"Together they hold {rest:.2g} ± {math.hypot(*(mass.error for mass in [total, *known])):.2g}."
        )
    summary.estimate("mass_by_degree", masses, note)


def _add_frequencies(summary: Summary, evaluation: Evaluation) -> None:
    if evaluation.logits is not None and not why_no_frequencies(evaluation.points):
        shares = frequency_shares(evaluation.points.points, evaluation.logits)
        summary.set("frequencies", shares or None, None if shares else "No class has another logit than the others.")


def _add_by_weight(
    summary: Summary, name: str, measure: Callable[[], list[Estimate]], evaluation: Evaluation
) -> list[Estimate]:
    try:
        scores = measure()
    except InputError as error:  # no weights or no target; or the target fails where no other sample reached
        summary.set(name, None, str(error))
        return []
    has_gaps = evaluation.points.holds_rows_out and any(math.isnan(score.value) for score in scores)
    summary.estimate(name, scores, "The table has no row at the weights that are null." if has_gaps else None)
    return scores


def _add_worst_weight(summary: Summary, evaluation: Evaluation) -> None:
    """The accuracy at each weight, and the least of those."""
    points = evaluation.points
    accuracies = _add_by_weight(summary, "accuracy_by_weight", evaluation.accuracy_by_weight, evaluation)
    known = [weight for weight, accuracy in enumerate(accuracies) if not math.isnan(accuracy.value)]
    if not known or not (points.holds_rows_out or len(known) == len(points.task.domain.occurring_weights())):
        summary.set("worst_weight", None, summary.notes.get("accuracy_by_weight", NEEDS_EVERY_OUTPUT))
        return
    # Of weights that tie, the least certain. Weight 0 is exact, and would make a sampled 100% look so.
    worst = min(known, key=lambda weight: (accuracies[weight].value, -accuracies[weight].error))
    draws = None if points.unseen_is_exact else points.weight_draws or points.shells[1].shape[1]
    summary.estimate("worst_weight", {"accuracy": accuracies[worst]})
    summary.values["worst_weight"].update(weight=worst, draws=draws)


def _add_theory(summary: Summary, evaluation: Evaluation, terms: Sequence[Monomial]) -> None:
    values, notes = evaluation.points.predicted.describe(terms)
    for name, value in values.items():
        summary.set(name, value)
    summary.notes |= notes


def _add_distance(summary: Summary, evaluation: Evaluation) -> None:
    if (distance := evaluation.distance_to_interpolator) is None:
        summary.set("distance_to_interpolator", None, evaluation.points.predicted.why_not or evaluation.why_no_leakage)
    else:
        summary.estimate("distance_to_interpolator", distance)


def _add_leakage(summary: Summary, evaluation: Evaluation) -> None:
    if (leakage := evaluation.leakage) is None:
        for name in ("leakage", "leakage_reliable"):
            summary.set(name, None, evaluation.why_no_leakage)
        return
    summary.estimate("leakage", leakage.estimate)
    summary.judge("leakage_reliable", leakage.doubt)
    if evaluation.points.line.by_weight:
        _widen_unseen_loss(summary, evaluation)


def _widen_unseen_loss(summary: Summary, evaluation: Evaluation) -> None:
    """A model that follows g outside a ball has its loss at rare weights, which uniform draws miss."""
    points, (seen, unseen, _) = evaluation.points, evaluation.scores["loss"].values()
    loss, error = points.line.distance_from_target(evaluation.on_line)
    if loss - 2 * error > unseen.value + unseen.error:
        unseen = Estimate(unseen.value, (loss - unseen.value) / 1.96 + error)
        note = f"Uniform draws miss part of the unseen loss. Draws by Hamming weight give {loss:.4g} ± {error:.2g}."
        summary.estimate("loss", {"seen": seen, "unseen": unseen, "full": points.full(seen, unseen)}, note)


def _add_on_unseen(summary: Summary, evaluation: Evaluation) -> None:
    points = evaluation.points
    outputs = evaluation.outputs[points.unseen & evaluation.is_finite]
    if not len(outputs) or points.task.classes:
        summary.set("on_unseen", None, points.why_no_unseen or "Three or more classes have no mean.")
        return
    centre, variance = outputs.mean(), float(outputs.var(correction=0))
    of_labels = float(points.known_labels.var(correction=0)) or points.scale
    values = {
        "mean": torch.view_as_real(centre).tolist() if centre.is_complex() else float(centre),
        "deviation": math.sqrt(variance),
        "constant": len(outputs) > 1 and variance <= _CONSTANT * of_labels,
    }
    summary.set("on_unseen", values)


def _add_not_finite(summary: Summary, evaluation: Evaluation) -> None:
    queries = evaluation.queries
    if not (evaluation.may_skip and queries.failures):
        return
    first = clipped(", ".join(f"{coordinate:.4g}" for coordinate in queries.failed_at[0].tolist()))
    note = f"The output is not finite at {queries.failures:,} of the points that were asked, such as ({first}). "
    note += "Losses, accuracies and rivals leave them out." if evaluation.is_usable else "That is too many."
    points = [(torch.view_as_real(point) if point.is_complex() else point).tolist() for point in queries.failed_at]
    summary.set("not_finite", {"count": queries.failures, "points": points}, note)
