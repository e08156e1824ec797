"""A mean that lies on its bound must rarely hold, however often seeds are added."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from gotu_pl.studies.analysis.claims import judge_at
from gotu_pl.studies.analysis.looks import Look
from gotu_pl.studies.analysis.margins import Margin, decide
from gotu_pl.studies.analysis.results import PointResult, Results, SeedResult
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.spec.schema import Claim

TRIALS = 1000
SCORE = "diagnostics.score"


def by_the_test(values, sizes):
    """The statistical test by itself, on the values of a margin, after looks at the first so many of them."""
    look = Look(sizes[0] if sizes else len(values), len(values))
    return decide([Margin(values, can_support=True, can_refute=True)], look, is_ordering=False)


def as_a_report(values, sizes):
    """A report's whole rule for the same. It is too slow for thousands of studies with thousands of seeds."""
    runs = [SeedResult(None, seed, "converged", "", {SCORE: each}, True, {}) for seed, each in enumerate(values)]
    point = PointResult({}, {}, runs, [range(size) for size in sizes])
    return judge_at(Claim(text="So", quantity=SCORE, at_least=0), [point])


def last_outcomes(first, next_size, looks, *, remembers=True, judge=by_the_test, trials=TRIALS):
    """Each study goes on while its claim is undecided. Its true margin is 0."""
    random = np.random.default_rng(first)
    for _ in range(trials):
        values, earlier, size = [], [], first
        while size and len(earlier) < looks:
            values += random.normal(size=size - len(values)).tolist()
            outcome = judge(values, earlier if remembers else [])
            earlier.append(size)
            size = next_size(size, outcome) if outcome.verdict == "undecided" else None
        yield outcome


def share_that_holds(*arguments, **options):
    return sum(outcome.verdict == "holds" for outcome in last_outcomes(*arguments, **options)) / TRIALS


def as_advised(_, outcome):
    return outcome.seeds_needed


def one_more(size, _):
    return size + 1


@pytest.mark.parametrize("first", [2, 3, 5, 10])
def test_a_mean_on_its_bound_holds_in_at_most_5_percent_when_the_advice_is_followed_three_times(first):
    assert share_that_holds(first, as_advised, looks=4) <= 0.05


def test_following_the_advice_is_safe_only_because_looks_are_remembered():
    assert share_that_holds(3, as_advised, looks=4, remembers=False) > 0.05


def test_the_simulated_rule_is_that_of_a_report():
    reported = list(last_outcomes(3, as_advised, looks=2, judge=as_a_report, trials=60))
    assert reported == list(last_outcomes(3, as_advised, looks=2, trials=60))
    assert any("widened" in outcome.reason for outcome in reported)


def test_a_first_look_errs_as_students_interval_does():
    least, most = stats.binom.interval(0.999, TRIALS, 0.025)
    assert least <= TRIALS * share_that_holds(5, as_advised, looks=1) <= most


def test_looking_after_every_seed_is_safe_only_because_looks_are_remembered():
    assert share_that_holds(3, one_more, looks=10) <= 0.05 < share_that_holds(3, one_more, looks=10, remembers=False)


@pytest.mark.parametrize("first", [2, 3, 50])
def test_all_later_looks_together_err_no_more_than_the_first(first):
    assert 0.049 < sum(Look(first, tried).error_rate for tried in range(first + 1, 10_001)) < 0.05


def test_the_advice_is_the_fewest_seeds_that_decide_at_the_later_look():
    def outcome(seeds, earlier):
        values = stats.zscore(np.arange(seeds), ddof=1) + 0.8
        return as_a_report(values.tolist(), earlier)

    needed = outcome(4, []).seeds_needed
    assert [outcome(seeds, [4]).verdict for seeds in (needed - 1, needed)] == ["undecided", "holds"]
    error_rate = 0.05 * 4 / (needed * (needed - 1))
    assert stats.ttest_1samp(stats.zscore(np.arange(needed), ddof=1), -0.8).pvalue <= error_rate


def test_the_advice_allows_for_the_seeds_that_give_no_value():
    def advice(values):
        margin = Margin((stats.zscore(np.arange(values), ddof=1) + 0.5).tolist(), True, True)
        return decide([margin], Look(6, 6), is_ordering=False).seeds_needed

    def p_value(values):
        return stats.ttest_1samp(stats.zscore(np.arange(values), ddof=1), -0.5).pvalue

    needed = advice(4)
    assert p_value(needed * 4 // 6) <= 0.05 * 6 / (needed * (needed - 1))
    assert needed > advice(6)


def test_a_study_remembers_each_set_of_seeds_that_it_has_judged(sweep, gotu, monkeypatch):
    monkeypatch.setattr("gotu_pl.studies.report.page.draw_figures", lambda _: [])

    def reason(seeds, *options, rate=0.1):
        claims = "claims: [{text: So, quantity: epochs, at_least: 1}]"
        assert sweep(f"seeds: {seeds}\nset: {{optimizer.lr: {rate}}}\n{claims}", *options).code == 0
        return json.loads(Path("out/claims.json").read_text())["claims"][0]["checks"][0]["reason"]

    assert reason(1) == "One seed gives no interval."
    assert reason(2) == reason(2) == ""
    assert reason(2, "--seeds=3").endswith("a first look at 2, so the interval is widened to an error rate of 1.7%.")
    assert reason(2, rate=0.2) == ""
    assert reason([2, 3]) == "Seeds were dropped after they had been judged. Put back [0, 1]."
    assert "It is undecided (2 seeds)." in gotu("report", "out").out
    assert reason(4).endswith("0.83%.")  # 5% · 2 / (4 · 3)
    assert "It holds (4 seeds). Seeds were added after a first look at 2" in gotu("report", "out").out


DECLARED = """\
seeds: 4
first_look: 2
set: {trainer.max_epochs: 1}
grid: {optimizer.lr: [0.1, 0.2]}
special_cases: [{where: {optimizer.lr: 0.2}, first_look: 3}]
claims: [{text: So, quantity: epochs, at_least: 1}]
"""


def error_rates(folder="out"):
    return [point.look.error_rate for point in Results(StudyFolder(folder)).points]


def test_a_first_look_that_the_file_declares_widens_the_intervals_in_a_new_folder(sweep):
    assert sweep(DECLARED, "--seeds=2").code == 0
    assert error_rates() == [0.05, 0.05]
    assert "first look at 2, so the interval is widened" in sweep(DECLARED).out
    assert error_rates() == pytest.approx([0.05 * 2 / 12] * 2)  # this folder has looked at 2 seeds of both
    assert sweep(DECLARED, "--out=new", "--wandb.mode", "disabled", "--trainer.accelerator=cpu").code == 0
    assert error_rates("new") == pytest.approx([0.05 * 2 / 12, 0.05 * 3 / 12])


@pytest.mark.parametrize("change", ["--trainer.max_steps=1", "--model=MLP", "--config=mine.yaml"])
def test_a_declared_look_at_other_runs_does_not_count(sweep, change):
    Path("mine.yaml").write_text("base: study.yaml\nclaims: [{text: Mine, quantity: epochs, at_least: 1}]")
    assert sweep(DECLARED.replace("[0.1, 0.2]", "[0.2]"), change).code == 0
    assert error_rates() == [0.05]


@pytest.mark.parametrize(("scale", "rate"), [("laptop", 0.05 * 3 / 12), ("paper", 0.05)])
def test_a_study_that_inherits_its_claims_has_its_own_first_look_at_the_scale_that_declares_it(sweep, scale, rate):
    Path("mine.yaml").write_text("base: study.yaml\nscales: {laptop: {first_look: 3}}")
    assert sweep(DECLARED.replace("[0.1, 0.2]", "[0.2]"), "--config=mine.yaml", f"--scale={scale}").code == 0
    assert error_rates() == pytest.approx([rate])


@pytest.mark.parametrize(("first", "message"), [(5, "more than the 4 seeds"), (1, "first_look"), ("yes", "first_look")])
def test_a_first_look_that_cannot_have_been_is_refused(sweep, first, message):
    outcome = sweep(f"seeds: 4\nfirst_look: {first}")
    assert (outcome.code, message in outcome.err) == (2, True)
