"""A mean that lies on its bound must rarely hold, however often seeds are added."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from gotu_pl.studies.analysis.looks import Look
from gotu_pl.studies.analysis.margins import Margin, decide

TRIALS = 1000


def share_that_holds(first, next_size, looks, *, remembers=True):
    """Each study goes on while its claim is undecided. Its true margin is 0."""
    random, held = np.random.default_rng(first), 0
    for _ in range(TRIALS):
        values, earlier, size = [], [], first
        while size and len(earlier) < looks:
            values += random.normal(size=size - len(values)).tolist()
            look = Look.at(range(size), earlier if remembers else [])
            outcome = decide([Margin(values, can_support=True, can_refute=True)], look, is_ordering=False)
            earlier.append(range(size))
            size = next_size(size, outcome) if outcome.verdict == "undecided" else None
        held += outcome.verdict == "holds"
    return held / TRIALS


def as_advised(_, outcome):
    return outcome.seeds_needed


def one_more(size, _):
    return size + 1


@pytest.mark.parametrize("first", [2, 3, 5, 10])
def test_a_mean_on_its_bound_holds_in_at_most_5_percent_when_the_advice_is_followed_three_times(first):
    assert share_that_holds(first, as_advised, looks=4) <= 0.05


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
        return decide([Margin(values.tolist(), True, True)], Look.at(range(seeds), earlier), is_ordering=False)

    needed = outcome(4, []).seeds_needed
    assert [outcome(seeds, [range(4)]).verdict for seeds in (needed - 1, needed)] == ["undecided", "holds"]
    error_rate = 0.05 * 4 / (needed * (needed - 1))
    assert stats.ttest_1samp(stats.zscore(np.arange(needed), ddof=1), -0.8).pvalue <= error_rate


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
    assert reason([2, 3]).endswith("0.83%.")  # 5% · 2 / (4 · 3)
    assert "It holds (2 seeds). The seeds were changed after a first look at 2" in gotu("report", "out").out
