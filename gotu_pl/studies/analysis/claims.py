"""Whether a study's claims hold: at which points each is checked, and on which seeds. `margins.py` has the test."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from gotu_pl.errors import clipped
from gotu_pl.measure.verdicts import is_majority
from gotu_pl.studies.analysis.margins import Margin, Outcome, Sample, Verdict, decide
from gotu_pl.studies.analysis.results import PointResult, Results, SeedResult, Statistic
from gotu_pl.studies.spec.combinations import Combination, operands
from gotu_pl.studies.spec.quantities import is_theory
from gotu_pl.studies.spec.schema import Claim
from gotu_pl.studies.spec.study import Labels

_WORST_FIRST: tuple[Verdict, ...] = ("needs paper scale", "fails", "not fitted", "undecided", "not run", "holds")
_LOSSES = ("loss", "loss_by_weight")
_SCORES = (*_LOSSES, "accuracy", "accuracy_by_weight", "worst_weight", "r2", "rank_correlation")


@dataclass(frozen=True)
class Check:
    """A claim at one point, or along one line of the grid.

    Args:
        labels: Where.
        expected: The claim's `value`, `at_least` and `at_most` there. None where the theory has no number.
        measured: One statistic, or one for each step of an ordering.
        interpolator: What the min-degree interpolator scores.
        verdict: The outcome.
        reason: Why, where the interval of the measured mean does not say it all.
        seeds_needed: How many seeds would decide it, if they had the same mean and deviation.
    """

    labels: Labels
    expected: dict[str, float | None]
    measured: Sequence[Statistic | None]
    interpolator: float | None
    verdict: Verdict
    reason: str = ""
    seeds_needed: int | None = None


@dataclass(frozen=True)
class Judgement:
    """A claim, with a check for each place that it covers."""

    claim: Claim
    checks: Sequence[Check]

    @property
    def verdict(self) -> Verdict:
        """A claim holds only if every check does."""
        return min((check.verdict for check in self.checks), key=_WORST_FIRST.index, default="not run")


def judge(results: Results) -> list[Judgement]:
    """The verdict on each of the study's claims."""
    return [Judgement(claim, list(_checks(claim, results))) for claim in results.presentation.claims]


def expected_at(claim: Claim, point: PointResult) -> dict[str, float | None]:
    """The claim's bounds as numbers."""
    numbers: dict[str, float | None] = {}
    for name, bound in claim.bounds.items():
        if isinstance(bound, str):
            other = point.statistic(bound, judged=True)
            numbers[name] = other.mean if other else point.theory.get(bound)
        elif isinstance(bound, dict):
            numbers[name] = bound.get(point.labels.get(claim.by or "", ""))
        else:
            numbers[name] = bound
    return numbers


def judge_at(claim: Claim, points: Sequence[PointResult]) -> Outcome:
    """The verdict at one point, or of an ordering along these points."""
    for point, quantity in product(points, claim.quantities):
        if outcome := _verdict_from_missing_seeds(claim, point, quantity):
            return outcome
    if len(points) < 2 if claim.axis else None in expected_at(claim, points[0]).values():
        return Outcome("undecided", "There is nothing to compare it with.")
    margins = _margins(claim, points, PointResult.judged_runs)
    pairs = min(len(margin.values) for margin in margins)
    if not is_majority(pairs, min(len(point.runs) for point in points)):
        return Outcome("undecided", f"Differences are paired by seed, and only {pairs} of the seeds can be paired.")
    look = min((point.look for point in points), key=lambda each: (each.error_rate, each.seeds))
    outcome = decide(margins, look, is_ordering=bool(claim.axis))
    if outcome.verdict == "undecided":
        return outcome
    # The seeds that did well must not decide alone.
    if decide(_margins(claim, points, _with_left_out), look, is_ordering=bool(claim.axis)).verdict != outcome.verdict:
        return Outcome("undecided", f"It {outcome.verdict} only without the seeds that have not converged or fitted.")
    return outcome


def _checks(claim: Claim, results: Results) -> Iterator[Check]:
    for labels, points in results.lines_along(claim.axis, claim.where).items():
        if claim.scale == "paper" and results.scale != "paper":
            outcome = Outcome("needs paper scale")
        elif absent := _absent_steps(claim, points):
            outcome = Outcome("not run", f"The grid has no point at {', '.join(absent)}.")
        else:
            outcome = judge_at(claim, points)
        measured = [point.statistic(claim.quantity, judged=True) for point in points]
        interpolator = None if claim.axis else points[0].of_the_interpolator(claim.quantity)
        yield Check(dict(labels), expected_at(claim, points[0]), measured, interpolator, *outcome)
    named_axes = [axis for axis in claim.where if axis != claim.axis]
    present = {tuple(point.labels[axis] for axis in named_axes) for point in results.chosen(claim.where)}
    for place in product(*(claim.where[axis] for axis in named_axes)):
        if place not in present:
            absent_point = dict(zip(named_axes, place, strict=True))
            yield Check(absent_point, {}, [], None, "not run", "It is skipped, or belongs to another scale.")


def _absent_steps(claim: Claim, points: Sequence[PointResult]) -> list[str]:
    """The labels that `where` names on an ordering's axis, and that this line of the grid lacks."""
    axis = claim.axis or ""
    return [text for text in claim.where.get(axis, ()) if all(point.labels[axis] != text for point in points)]


def _verdict_from_missing_seeds(claim: Claim, point: PointResult, quantity: str) -> Outcome | None:
    """The verdict, if it follows from the seeds that have no usable value of the quantity."""
    total = len(point.runs)
    diverged = sum(run.status == "diverged" for run in point.runs)
    unfitted = sum(run.is_unfit_for(quantity) for run in point.runs)
    if diverged and _bounds_a_loss_from_above(claim):
        return Outcome("fails", f"{diverged} of {total} seeds diverged, so the mean loss is not finite.")
    if not is_majority(total - unfitted, total):
        return Outcome("not fitted", f"{unfitted} of {total} seeds have not fitted the seen set.")
    if diverged:
        return Outcome("undecided", f"{diverged} of {total} seeds diverged.")
    if dropped := point.dropped_seeds:
        return Outcome("undecided", f"Seeds were dropped after they had been judged. Put back {clipped(str(dropped))}.")
    if unfinished := sum(not run.is_finished for run in point.runs):
        return Outcome("undecided", f"{unfinished} of {total} seeds have failed or not finished.")
    if without := sum(quantity not in run.values and not run.is_unfit_for(quantity) for run in point.runs):
        return Outcome("undecided", f"{without} of {total} seeds give no {quantity}.")
    if (statistic := point.statistic(quantity, judged=True)) is None or statistic.too_few:
        return Outcome("undecided", "No more than half of the seeds count, since the others have not converged.")
    return None


def _bounds_a_loss_from_above(claim: Claim) -> bool:
    """Whether the claim keeps a loss below a bound that stays finite when a run diverges."""
    upper_bounds = [bound for name, bound in claim.bounds.items() if name != "at_least"]
    is_finite = any(not isinstance(bound, str) or is_theory(bound) for bound in upper_bounds)
    return is_finite and not Combination.of(claim.quantity) and _kind(claim.quantity) in _LOSSES


def _with_left_out(point: PointResult, quantity: str) -> list[SeedResult]:
    """Also the seeds that have not converged and, for a score against the target, those that have not fitted."""
    is_score = any(_kind(part) in _SCORES for part in operands(quantity))
    return [run for run in point.runs if quantity in run.values and (is_score or not run.is_unfit_for(quantity))]


def _kind(quantity: str) -> str:
    """`loss`, for both `loss.unseen` and `by_length.8.loss.full`."""
    parts = quantity.split(".")
    return parts[2] if parts[0] == "by_length" else parts[0]


def _margins(
    claim: Claim, points: Sequence[PointResult], runs_of: Callable[[PointResult, str], Sequence[SeedResult]]
) -> list[Margin]:
    """The differences that the claim says are not negative, over the runs that `runs_of` takes at each point."""

    def sample(point: PointResult, quantity: str) -> Sample:
        runs = runs_of(point, quantity)
        censored = any(run.is_censored(quantity) for run in runs)
        return Sample({run.seed: run.values[quantity] for run in runs}, censored)

    samples = [sample(point, claim.quantity) for point in points]
    if claim.axis:
        rising = samples if claim.increasing_in else samples[::-1]
        ends = Margin.between(rising[-1], rising[0], 0, ignore_rounding=True)
        steps = [Margin.between(high, low, claim.tolerance, ignore_rounding=True) for low, high in pairwise(rising)]
        return [ends, *steps]
    measured, margins = samples[0], []
    for name, number in expected_at(claim, points[0]).items():
        if isinstance(other_quantity := claim.bounds[name], str):
            bound = sample(points[0], other_quantity)
        else:
            bound = Sample(dict.fromkeys(measured.by_seed, number or 0))
        if name != "at_most":
            margins.append(Margin.between(measured, bound, claim.tolerance))
        if name != "at_least":
            margins.append(Margin.between(bound, measured, claim.tolerance))
    return margins
