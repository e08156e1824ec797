"""Ratios and differences of quantities, and paired differences between points."""

import csv
import json
from pathlib import Path

import pytest
from scipy import stats


def losses(*pairs, **fields):
    return [{"loss": {"unseen": unseen, "seen": seen}, **fields} for unseen, seen in pairs]


def measured(report, runs, quantity):
    claim = {"text": "so", "quantity": quantity, "at_least": -1e9}
    (check,) = report([({}, runs)], claims=claim)["claims"][0]["checks"]
    return check["verdict"], check["measured"][0] and check["measured"][0]["by_seed"]


def test_a_ratio_and_a_difference_are_taken_seed_by_seed(report):
    runs = losses((6, 2), (4, 8))
    assert measured(report, runs, "loss.unseen - loss.seen") == ("holds", {"0": 4, "1": -4})
    assert "[-50.8, 50.8]" in Path("out/report.html").read_text()  # 12.7 × 4: unlike a loss, it can be negative
    assert measured(report, runs, "loss.unseen / loss.seen") == ("holds", {"0": 3, "1": 0.5})
    with Path("out/results.csv").open() as file:
        assert [row["loss.unseen / loss.seen"] for row in csv.DictReader(file)] == ["3.0", "0.5"]


def test_a_seed_without_a_meaningful_ratio_decides_no_claim(report):
    assert measured(report, losses((1, 0), (1, 1), (1, 1)), "loss.unseen / loss.seen")[0] == "undecided"
    assert measured(report, losses((1, 1), (1, 1), fitted=False), "loss.seen - loss.unseen")[0] == "not_fitted"
    cut_off = losses((1, 1), (1, 1), steps=10, seconds=5, status="out_of_budget")
    assert measured(report, cut_off, "loss.seen / steps") == ("undecided", None)
    assert measured(report, cut_off, "seconds / steps") == ("holds", {"0": 0.5, "1": 0.5})


def test_a_family_does_not_take_in_a_difference_of_its_members(report):
    runs = [{"coefficients": {"x0": 3, "x1": 1}}]
    report([({}, runs)], table="coefficients", figure={"y": "coefficients.x0 - coefficients.x1"})
    assert "$x _{0}$ & $x _{1}$ & runs" in Path("out/table.tex").read_text()


def test_a_paired_difference_has_the_interval_of_a_paired_t_test(report, gotu):
    steps = {"slow": (100, 250, 400, 180), "fast": (90, 235, 392, 160)}
    points = [({"method": name}, [{"steps": each} for each in seeds]) for name, seeds in steps.items()]
    (found,) = report(points, differences={"quantity": "steps", "along": "method"})["differences"]
    low, high = stats.ttest_rel(steps["fast"], steps["slow"]).confidence_interval()
    assert (found["mean"] - found["ci95"], found["mean"] + found["ci95"]) == pytest.approx((low, high))
    for text in (gotu("report", "out").out, Path("out/report.html").read_text()):
        assert all(words in text for words in ("fast − slow", f"[{low:.3g}, {high:.3g}]"))
    assert r"steps & fast $-$ slow & $-$13.2" in Path("out/differences.tex").read_text()
    report(points)
    assert not Path("out/differences.tex").exists()


def test_a_paired_difference_says_what_it_lacks(report):
    learnt, cut_off = {"steps": 10}, {"steps": 50, "status": "out_of_budget"}
    lines = {
        "failed": ([learnt] * 3, [{"steps": 12}, None, {"steps": 14}]),
        "slower": ([learnt] * 2, [learnt, cut_off]),
        "faster": ([cut_off] * 2, [learnt] * 2),
        "both": ([cut_off] * 2, [cut_off] * 2),
    }
    points = [({"k": k, "m": m}, runs) for k, line in lines.items() for m, runs in zip("ba", line, strict=True)]
    points.append(({"k": "alone", "m": "a"}, [learnt]))
    asked = {"quantity": "steps", "along": "m", "baseline": "b", "where": {"m": "a"}}
    found = report(points, differences=asked)["differences"]
    assert [(each["mean"], each["pairs"], each["runs"], each["note"]) for each in found] == [
        (3, 2, 3, ""),
        (20, 2, 2, "Runs did not converge, so this is a lower bound."),
        (-40, 2, 2, "Runs did not converge, so this is an upper bound."),
        (0, 2, 2, "Runs on both sides did not converge, so this is no bound."),
        (None, 0, 1, "The grid has no baseline here."),
    ]


def test_a_sweep_keeps_the_keys_and_measures_the_parts_of_a_ratio(sweep):
    outcome = sweep(
        "seeds: 1\ngrid: {optimizer.lr: [0.01, 0.02]}\nset: {data.seen: x0 == 1}\n"
        "table: loss.seen / theory.influence\n"
        "figure: {y: leakage, title: '{data.dimension} bits', size: [3, 2], sharey: row}\n"
        "differences: {quantity: loss.seen, along: optimizer.lr, baseline: 0.02}"
    )
    assert outcome.code == 0, outcome.err
    with Path("out/results.csv").open() as file:
        first, second = csv.DictReader(file)
    assert first["loss.seen / theory.influence"] == first["loss.seen"]  # the influence of x0 on x0*x1 is 1
    (found,) = json.loads(Path("out/claims.json").read_text())["differences"]
    assert found["mean"] == float(first["loss.seen"]) - float(second["loss.seen"])
    assert json.loads(Path("out/study.json").read_text())["presentation"]["figure"][0]["title"] == "6 bits"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("table: loss.unseen/loss.seen", "needs a space on each side of its sign"),
        ("table: loss.unseen / los.seen", "'los.seen' is not a quantity"),
        ("table: steps / epochs / seconds", "of two single quantities"),
        ("table: coefficients - leakage", "of two single quantities"),
        ("figure: {y: leakage - coefficients.x4*x5}", "no run measures coefficients.x4*x5"),
        ("differences: {quantity: steps, along: width}", "'width' is not an axis of the grid"),
        ("differences: {quantity: steps, along: optimizer.lr, baseline: 5}", "'5' is not on the axis optimizer.lr"),
        ("differences: {quantity: steps, along: optimizer.lr, baselin: 1}", "baseline"),
    ],
)
def test_what_cannot_be_computed_is_refused(sweep, text, cause):
    outcome = sweep(f"grid: {{optimizer.lr: [0.1]}}\n{text}")
    assert outcome.code == 2
    assert cause in " ".join(outcome.err.split())
