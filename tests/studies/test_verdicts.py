"""Verdicts on seeds that diverge, are cut off or are missing, and on points that never ran."""

import json
import shutil
from pathlib import Path

import pytest

from gotu_pl import load_study

DIVERGED = {"status": "diverged", "steps": 3}
CUT_OFF = {"status": "out_of_budget"}


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    monkeypatch.setattr("gotu_pl.studies.report.page.draw_figures", lambda _: [])


@pytest.fixture
def verdicts(report):
    """The verdict of each test on one quantity. Several lists of runs lie along the axis k."""

    def run(quantity, tests, *points, **presentation):
        shutil.rmtree("out", ignore_errors=True)
        claims = [{"text": "It is so", "quantity": quantity, **test} for test in tests]
        labelled = [({"k": str(place)}, runs) for place, runs in enumerate(points)]
        return [claim["verdict"] for claim in report(labelled, claims=claims, **presentation)["claims"]]

    return run


def losses(*values, **fields):
    return [{"loss": {"seen": value, "unseen": value}, **fields} for value in values]


def steps(*values, **fields):
    return [{"steps": value, **fields} for value in values]


def page():
    return Path("out/report.html").read_text()


def test_a_diverged_seed_refutes_an_upper_bound_on_a_loss(verdicts):
    runs = [*losses(0.1, 0.1, 0.1), DIVERGED, DIVERGED]
    tests = [{"at_most": 1}, {"value": 0.1, "tolerance": 1}, {"at_least": 1}, {"at_most": "loss.unseen"}]
    assert verdicts("loss.seen", tests, runs) == ["fails", "fails", "undecided", "undecided"]
    assert "It fails (3 of 5 seeds). 2 of 5 seeds diverged, so the mean loss is not finite." in page()
    assert verdicts("by_length.9.loss.full", tests[:1], [DIVERGED] * 2) == ["fails"]


@pytest.mark.parametrize("missing", [DIVERGED, None, {"status": "interrupted"}, {"accuracy": {"seen": None}}])
def test_the_seeds_that_survive_decide_nothing_alone(verdicts, missing):
    good, poor = ([{"accuracy": {"seen": share}}] * 4 for share in (1, 0.5))
    tests = [{"at_least": 0.9, "where": {"k": 1}}, {"at_most": 0.9, "where": {"k": 1}}, {"increasing_in": "k"}]
    assert verdicts("accuracy.seen", tests, poor, good) == ["holds", "fails", "holds"]
    assert verdicts("accuracy.seen", tests, poor, [*good, missing]) == ["undecided"] * 3


def test_seeds_that_do_not_count_must_not_contradict_the_verdict(verdicts):
    bound, good = [{"at_most": 1}], losses(0.1, 0.1, 0.1)
    assert verdicts("loss.seen", bound, good + losses(0.2, **CUT_OFF), converged_only=True) == ["holds"]
    assert verdicts("loss.seen", bound, good + losses(9, **CUT_OFF), converged_only=True) == ["undecided"]
    assert verdicts("loss.seen", bound, good + losses(0, 0, 0, **CUT_OFF), converged_only=True) == ["undecided"]
    assert verdicts("loss.unseen", bound, good + losses(0.2, fitted=False)) == ["holds"]
    assert verdicts("loss.unseen", bound, good + losses(9, fitted=False)) == ["undecided"]
    assert "It holds only without the seeds that have not converged or fitted." in page()


BOUNDS = [{"at_most": 400}, {"at_least": 400}, {"at_most": 50}, {"at_least": 50}, {"value": 100, "tolerance": 9}]
WHEN_LEARNT = ["holds", "fails", "fails", "holds", "holds"]
WHEN_CUT_OFF = ["undecided", "undecided", "fails", "holds", "undecided"]


@pytest.mark.parametrize("cost", ["steps", "epochs", "seconds", "train_seconds"])
def test_a_run_that_was_cut_off_needs_at_least_what_it_took(verdicts, cost):
    runs = [{cost: 100}] * 3
    assert verdicts(cost, BOUNDS, runs) == WHEN_LEARNT
    assert verdicts(cost, BOUNDS, [*runs, {cost: 100, **CUT_OFF}]) == WHEN_CUT_OFF
    assert verdicts(cost, BOUNDS, [*runs, {cost: 100, **CUT_OFF}], converged_only=True) == WHEN_CUT_OFF


def test_a_stage_is_cut_off_or_not_by_itself(verdicts):
    stages = [{"steps": 100, "samples": 100, "converged": met} for met in (True, False)]
    runs = [{"stages": stages, **CUT_OFF}] * 3
    assert verdicts("stages.0.steps", BOUNDS, runs) == WHEN_LEARNT
    assert verdicts("stages.1.steps", BOUNDS, runs) == WHEN_CUT_OFF
    assert verdicts("stages.1.samples", BOUNDS, runs) == WHEN_LEARNT


def test_a_run_that_was_cut_off_can_be_the_slower_one_and_never_the_faster(verdicts):
    tests = [{"increasing_in": "k"}, {"decreasing_in": "k"}]
    assert verdicts("steps", tests, steps(10, 10), steps(99, 99, **CUT_OFF)) == ["holds", "fails"]
    assert verdicts("steps", tests, steps(10, 10, **CUT_OFF), steps(99, 99)) == ["undecided"] * 2
    assert verdicts("steps", tests, steps(99, 99, **CUT_OFF), steps(99, 99, **CUT_OFF)) == ["undecided"] * 2


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ((0.3, 0.1 + 0.2), "fails"),
        ((1, 1 + 2**-23), "fails"),
        ((1e-31, 1e-29), "fails"),
        ((1e-9, 2e-9), "holds"),
        ((0.1 + 0.2, 0.3, 0.31), "holds"),
    ],
)
def test_rounding_neither_makes_nor_breaks_an_ordering(verdicts, line, verdict):
    assert verdicts("loss.seen", [{"increasing_in": "k"}], *(losses(each, each) for each in line)) == [verdict]


def test_an_ordering_needs_more_than_half_of_its_seeds_in_pairs(verdicts):
    """Four seeds of six have fitted at each point: the same four, or only two of them."""
    low, high = ([{"leakage": value, "fitted": True}] * 4 for value in (0.1, 0.9))
    unfitted = [{"leakage": 0.5, "fitted": False}] * 2
    assert verdicts("leakage", [{"increasing_in": "k"}], low + unfitted, high + unfitted) == ["holds"]
    assert verdicts("leakage", [{"increasing_in": "k"}], low + unfitted, unfitted + high) == ["undecided"]
    assert "only 2 of the seeds can be paired" in page()


def test_a_point_that_is_named_and_absent_holds_nothing(report):
    points = [({"net": net, "k": k}, losses(int(k), int(k))) for net, k in ("a1", "a2", "a3", "b1", "b2")]
    tests = [
        {"at_most": 9},
        {"at_most": 9, "where": {"k": [1, 100]}},
        {"at_most": 9, "where": {"net": ["a", "b"], "k": 3}},
        {"at_most": 0, "where": {"k": [1, 100]}},
        {"increasing_in": "k"},
        {"increasing_in": "k", "where": {"k": [1, 2, 3]}},
    ]
    claims = report(points, claims=[{"text": "So", "quantity": "loss.seen", **test} for test in tests])["claims"]
    assert [claim["verdict"] for claim in claims] == ["holds", "not_run", "not_run", "fails", "holds", "not_run"]
    assert [check["verdict"] for check in claims[-1]["checks"]] == ["holds", "not_run"]
    assert "It has not been run at b, k 3." in page()


def test_only_what_the_study_attributes_to_the_paper_is_shown_as_the_papers(report):
    tests = [{"value": 1.5, "tolerance": 1}, {"increasing_in": "k"}]
    credits = [{}, {"paper": "small"}, {"bound": "paper"}]
    claims = [{"text": "So", "quantity": "loss.seen", **test, **credit} for credit in credits for test in tests]
    found = report([({"k": "1"}, losses(1, 1)), ({"k": "2"}, losses(2, 2))], claims=claims)["claims"]
    assert [claim["checks"][0]["paper"] for claim in found] == ["", "", "small", "small", "1.5", "rises with k"]
    assert [claim["bound"] for claim in found] == ["ours"] * 4 + ["paper"] * 2


@pytest.mark.parametrize("change", ["budget", "config", "seed"])
@pytest.mark.slow_except("config")
def test_a_run_that_another_command_has_changed_is_not_the_studys(sweep, gotu, change):
    text = "seeds: 2\nclaims: [{text: So, quantity: loss.seen, at_most: 1000}]"
    assert "It holds (2 seeds)." in sweep(text).out
    first, second = sorted(Path("out/runs").iterdir())
    if change == "budget":
        assert gotu("fit", f"--ckpt_path={first}/checkpoints/last.ckpt", "--trainer.max_epochs=9").code == 0
    else:
        shutil.rmtree(first)
        options = ["--seed_everything=0", "--optimizer.lr=0.123"] if change == "config" else []
        assert gotu("fit", f"--config={second}/config.yaml", f"--run_dir={first}", *options).code == 0

    assert "another config or budget" in gotu("report", "out").out + page()
    assert json.loads(Path("out/claims.json").read_text())["claims"][0]["verdict"] == "undecided"
    assert load_study("out")["loss.seen"].isna().tolist() == [True, False]
    refusal = sweep(text)
    assert (refusal.code, first.name in refusal.err) == (2, True)
    first.rename("kept")
    assert "It holds (2 seeds)." in sweep(text).out


@pytest.mark.parametrize("seeds", [10**9, 10**30])
def test_too_many_seeds_are_refused_before_they_are_listed(sweep, seeds):
    outcome = sweep("", f"--seeds={seeds}")
    assert (outcome.code, "at most 100,000 runs" in outcome.err) == (2, True)


def test_a_report_says_what_its_runs_were_shown(sweep):
    cases = {
        "plain": {},
        "sampled": {"data.train_size": 4},
        "stopped": {"trainer.callbacks": [{"class_path": "EarlyStopping", "init_args": {"monitor": "loss/unseen"}}]},
    }
    outcome = sweep(f"seeds: 2\nset: {{rivals: [zero]}}\ngrid: {json.dumps({'case': cases})}")
    sampled, stopped = json.loads(Path("out/claims.json").read_text())["caveats"]
    assert sampled.startswith("Note at sampled: The predictors were given every seen point.")
    assert stopped.startswith("Note at stopped: The model was selected on loss/unseen")
    assert all(line in text for line in (sampled, stopped) for text in (outcome.out, page()))


def test_one_line_says_how_far_augmentation_reached_in_all_seeds(report):
    runs = [{"augmentation": {"points": 600, "unseen_share": share}} for share in (0.1, 0.2)]
    (line,) = report([({}, runs)])["caveats"]
    assert line.endswith("15.0% of the 1,200 training points fell in the unseen set.")


def test_scores_on_held_out_rows_are_judged_without_a_fit_and_the_leakage_is_not(verdicts):
    unfitted = [{**run, "fitted": False, "leakage": 0.5} for run in losses(0.3, 0.31, 0.32)]
    of_a_table = [run | {name: {"unseen": 0.7} for name in ("r2", "rank_correlation")} for run in unfitted]
    bounds = [{"at_most": 0.9}, {"at_most": 0.1}]
    assert verdicts("loss.unseen", bounds, unfitted) == ["not_fitted"] * 2
    for score in ("loss.unseen", "r2.unseen", "rank_correlation.unseen"):
        assert verdicts(score, bounds, of_a_table) == ["holds", "fails"]
    assert verdicts("leakage", bounds, of_a_table) == ["not_fitted"] * 2
