import csv
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

pytestmark = pytest.mark.figures


def leaks(*values, **fields):
    return [{"leakage": value, **fields} for value in values]


def claim(**test):
    return {"text": "so it is", "quantity": "leakage", **test}


def test_the_interval_is_students_over_the_runs_that_count(report):
    runs = [
        *leaks(1, 2),
        *leaks(6, status="out_of_budget"),
        *leaks(50, status="diverged"),
        *leaks(70, status="interrupted"),
    ]
    found = report([({}, runs)], claims=[claim(at_most=4)])
    (measured,) = found["claims"][0]["checks"][0]["measured"]
    assert (measured["mean"], measured["seeds"]) == (3, 3)
    assert measured["deviation"] == pytest.approx(7**0.5)
    assert measured["ci95"] == pytest.approx(4.303 * (7 / 3) ** 0.5, rel=1e-3)  # t from a printed table
    assert found["runs"] == {"converged": 2, "out_of_budget": 1, "diverged": 1, "unfinished": 1}
    with Path("out/results.csv").open() as file:
        assert [row["counted"] for row in csv.DictReader(file)] == ["True"] * 3 + ["False"] * 2
    strict = report([({}, runs)], claims=[claim(at_most=4)], converged_only=True)["claims"][0]
    assert (strict["checks"][0]["measured"][0]["mean"], strict["verdict"]) == (1.5, "undecided")


CASES = [
    (claim(value=0.2, tolerance=0.11), "holds"),
    (claim(value=0.2, tolerance=0.09), "fails"),
    (claim(value={1: 0.1, 2: 0.3, 3: 0.28}, by="k", tolerance=0.001), "holds"),
    (claim(at_least=0.05, at_most=0.35), "holds"),
    (claim(at_least=0.2), "fails"),
    (claim(at_least=0.2, where={"k": [2, 3]}), "holds"),
    (claim(at_most="loss.full"), "holds"),
    (claim(at_least="loss.full"), "fails"),
    (claim(at_least="theory.influence"), "undecided"),
    (claim(increasing_in="k"), "fails"),
    (claim(increasing_in="k", tolerance=0.03), "holds"),
    (claim(decreasing_in="k", tolerance=9), "fails"),
    (claim(decreasing_in="k", where={"k": [2, 3]}), "holds"),
    (claim(decreasing_in="k", where={"k": 2}), "undecided"),
    (claim(at_most=0, scale="paper"), "needs_paper_scale"),
    (claim(at_most=0, where={"k": 4}), "not_run"),
]


def test_verdicts(report):
    points = [({"k": k}, leaks(mean, loss={"full": 1})) for k, mean in {"1": 0.1, "2": 0.3, "3": 0.28}.items()]
    found = report(points, claims=[each for each, _ in CASES])
    assert [each["verdict"] for each in found["claims"]] == [verdict for _, verdict in CASES]
    assert report(points, "paper", claims=[claim(at_most=0, scale="paper")])["claims"][0]["verdict"] == "fails"


def test_a_leakage_that_misleads_decides_nothing(report):
    misleading = leaks(0.9, 0.9, leakage_reliable=False)
    points = [({"k": "a"}, misleading), ({"k": "b"}, [*leaks(0.1, 0.1, 0.1), *misleading])]
    checks = report(points, claims=[claim(at_most=0.2)])["claims"][0]["checks"]
    assert [check["verdict"] for check in checks] == ["undecided", "holds"]
    page = Path("out/report.html").read_text()
    assert "0.9 ± 0†" in page
    assert "0.1 ± 0 (3 of 5 seeds)" in page


def test_users_text_stays_text(report):
    labels = ["<script>x</script>", "=1+1", r"$\frac{$ 50% a_b & #", "_hidden", "-0.5"]
    points = [({"<b>": text, "k": k}, leaks(0.1, 0.2)) for text in labels for k in ("$a$", "$\\oops$")]
    report(points, title="<img src=x>", about="{{ 7*7 }}", claims=[claim(at_most=1) | {"text": "</td><i>"}])

    class Page(HTMLParser):
        tags, text = (), ""

        def handle_starttag(self, tag, attributes):
            self.tags += (tag,)
            assert all(value.startswith(("data:", "#")) for name, value in attributes if name in ("src", "href"))

        def handle_data(self, data):
            self.text += data

    (page := Page()).feed(Path("out/report.html").read_text())
    assert not {"script", "b", "i"} & set(page.tags)
    assert all(text in page.text for text in [*labels, "<img src=x>", "{{ 7*7 }}", "</td><i>"])
    with Path("out/results.csv").open() as file:
        assert {row["<b>"] for row in csv.DictReader(file)} == {*labels, "'=1+1"} - {"=1+1"}
    latex = Path("out/table.tex").read_text()
    assert r"\$\textbackslash{}frac\{\$ 50\% a\_b \& \#" in latex
    assert {len(re.findall(r"(?<!\\)&", line)) for line in latex.splitlines() if line.endswith(r"\\")} == {3}
    assert Path("out/figure1.pdf").read_bytes().startswith(b"%PDF")


def test_the_last_column_says_whether_a_run_is_fitted(report):
    report([({}, [*leaks(1, fitted=True), *leaks(1, fitted=False), *leaks(1)])])
    with Path("out/results.csv").open() as file:
        assert [row[-1] for row in csv.reader(file)] == ["fitted", "True", "False", ""]


def test_a_study_with_no_finished_run_has_a_report_and_no_old_figure(report):
    report([({}, leaks(0.1))])
    assert Path("out/figure1.png").exists()
    Path("out/runs/p0-0/summary.json").write_text("{")
    assert report([({}, [None, None])])["runs"] == {"failed": 1, "unfinished": 1}
    assert list(Path("out").glob("figure*")) == []


def test_a_damaged_history_costs_only_its_curve(report, gotu):
    report([({}, leaks(0.1))])
    Path("out/runs/p0-0/metrics.csv").write_text("garbage\n1,2\n")
    outcome = gotu("report", "out")
    assert outcome.code == 0
    assert "p0-0/metrics.csv cannot be read" in outcome.err


def test_folders_that_hold_no_study_are_named(gotu):
    assert "There is no study in out" in gotu("report", "out").err
    Path("out").mkdir()
    Path("out/study.json").write_text('{"format": 1}')
    assert "study.json is damaged" in gotu("report", "out").err
