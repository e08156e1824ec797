import csv
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from matplotlib.figure import Figure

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
    points = [({"k": k}, leaks(mean, mean, loss={"full": 1})) for k, mean in {"1": 0.1, "2": 0.3, "3": 0.28}.items()]
    found = report(points, claims=[each for each, _ in CASES])
    assert [each["verdict"] for each in found["claims"]] == [verdict for _, verdict in CASES]
    assert report(points, "paper", claims=[claim(at_most=0, scale="paper")])["claims"][0]["verdict"] == "fails"


def checks(report, points, **test):
    return report(points, claims=[claim(**test)])["claims"][0]["checks"]


def test_a_claim_about_the_unseen_set_needs_a_fit(report):
    unfit = leaks(0.15, 0.15, loss={"seen": 1}, fitted=False)
    points = [({"k": "a"}, unfit), ({"k": "b"}, [*leaks(0.1, 0.1, 0.1), *unfit]), ({"k": "c"}, [*leaks(0, 0), *unfit])]
    assert [check["verdict"] for check in checks(report, points, at_most=0.2)] == ["not_fitted", "holds", "not_fitted"]
    page = Path("out/report.html").read_text()
    assert "0.15 ± 0†" in page
    assert "0.1 ± 0 (3 of 5 seeds)" in page
    assert checks(report, points[:1], quantity="loss.seen", at_least=0.5)[0]["verdict"] == "holds"


def test_a_seed_that_lies_off_the_line_counts(report):
    runs = [*leaks(0.1, 0.1), *leaks(0.7, leakage_reliable=False, fitted=True)]
    (check,) = checks(report, [({}, runs)], at_most=0.2)
    assert (check["measured"][0]["mean"], check["verdict"]) == (pytest.approx(0.3), "undecided")
    assert "0.3 ± 0.35‡" in Path("out/report.html").read_text()
    assert re.search("It is undecided.*In some seeds the leakage is not reliable", Path("out/report.html").read_text())


def test_an_interval_that_straddles_the_bound_says_how_many_seeds_would_decide(report):
    """The mean is 2 and the deviation 1. By a printed table, t / √n is 2.48 for 3 seeds at 5%.

    After a first look at 3, it is 2.70, 2.24, 1.01 and 0.98 for 4, 5, 18 and 19 seeds (scipy.stats.t).
    """
    bounds = {4.5: "holds", 4.4: "undecided", 3: "undecided", 2: "undecided", -0.4: "undecided", -0.5: "fails"}
    found = report([({}, leaks(1, 2, 3))], claims=[claim(at_most=bound) for bound in bounds])["claims"]
    assert [each["verdict"] for each in found] == list(bounds.values())
    assert [each["checks"][0]["seeds_needed"] for each in found] == [None, 5, 19, None, 5, None]
    assert "About 19 seeds would decide it" in Path("out/report.html").read_text()
    assert checks(report, [({}, leaks(1))], at_most=9)[0]["reason"] == "One seed gives no interval."


def test_differences_are_paired_by_seed(report):
    first, ahead, mixed = (1, 5, 9), (2, 6.1, 9.9), (10, 2, 6)
    for second, verdict in ((ahead, "holds"), (mixed, "undecided"), (first, "fails")):
        points = [({"k": "1"}, leaks(*first)), ({"k": "2"}, leaks(*second))]
        assert checks(report, points, increasing_in="k")[0]["verdict"] == verdict
    runs = [{"leakage": low, "loss": {"full": high}} for low, high in zip(first, ahead, strict=True)]
    assert checks(report, [({}, runs)], at_most="loss.full")[0]["verdict"] == "holds"


def test_a_report_opens_with_each_verdict_and_the_cause_of_a_failure(report):
    claims = [claim(at_most=bound, cause="The width is finite.", bound="theorem") for bound in (1, 0)]
    found = report([({}, leaks(0.5, 0.5))], about="About it", claims=claims)["claims"]
    assert [(each["bound"], each["cause"]) for each in found] == [
        ("theorem", None),
        ("theorem", "The width is finite."),
    ]
    opening = Path("out/report.html").read_text().partition("About it")[0]
    assert "It holds (2 seeds).</li>" in opening
    assert "It fails (2 seeds). The width is finite." in opening


@pytest.fixture
def drawn(monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, path, **_: (figures.append(figure), path.touch()))
    return figures


def test_a_figure_names_its_subject_and_shows_every_seed_and_the_target(report, drawn):
    def runs(target):
        subject = {"model": "MLP", "target": target, "domain": "{-1, 1}^6", "seen": "x0 == 1"}
        return leaks(0.11, 0.13, 0.18, subject=subject)

    report([({"task": name}, runs(f"x0*{name}")) for name in ("x1", "x2")], figure={"y": "leakage", "columns": "task"})
    assert drawn[0].get_suptitle() == "MLP, seen: 𝑥₀ = 1, on {−1, 1}⁶, 3 seeds"
    assert drawn[0].axes[1].get_title() == "x2"
    assert "x1: target 𝑥₀𝑥₁; x2: target 𝑥₀𝑥₂." in Path("out/report.html").read_text()
    heights = [list(line.get_ydata()) for line in drawn[0].axes[0].lines]
    assert all([each] in heights for each in (0.11, 0.13, 0.18, 1, 0))


def test_an_outlying_seed_is_in_view_and_an_unfitted_one_is_a_cross_outside_the_mean(report, drawn):
    runs = [{"loss": {"unseen": loss}, "fitted": loss != 3} for loss in [*[1] * 9, 3, 11]]
    report([({}, runs)], figure={"y": "loss.unseen"})
    (axes,) = drawn[0].axes
    marks = {(line.get_marker(), line.get_ydata()[0]) for line in axes.lines}
    assert {("o", 2), (".", 11), ("x", 3)} <= marks
    assert axes.get_ylim()[1] > 11


@pytest.mark.parametrize(
    ("seen", "said"),
    [
        ("not ((x0, x1) == (-1, -1))", "unseen: (𝑥₀, 𝑥₁) = (−1, −1)"),
        ("not (x0 == 1) or (x1 == 1)", "seen: not (𝑥₀ = 1) or (𝑥₁ = 1)"),
    ],
)
def test_each_panel_has_its_own_number_of_seeds(report, drawn, seen, said):
    points = [({"k": f"k{n}"}, leaks(*[0.1] * n, subject={"seen": seen})) for n in (1, 4)]
    report(points, figure={"y": "leakage", "columns": "k"})
    assert [axes.get_title() for axes in drawn[0].axes] == ["k1, 1 seed", "k4, 4 seeds"]
    assert drawn[0].get_suptitle() == said


def test_a_log_axis_keeps_a_setting_of_0(report, drawn):
    report([({"k": k}, leaks(0.1, 0.2)) for k in ("0", "0.01", "1")], figure={"y": "leakage", "xscale": "log"})
    assert drawn[0].axes[0].get_xlim()[0] <= 0


def test_a_study_without_claims_opens_with_what_was_measured(report):
    report([({}, leaks(0.2, 0.3, loss={"unseen": 9}))])
    assert "has a loss of 9, and goes 0.25 of the way from the interpolator" in Path("out/report.html").read_text()


@pytest.mark.parametrize("fitted", [True, False])
def test_a_leakage_that_is_not_reliable_is_no_finding(report, fitted):
    report([({}, leaks(0.999, 0.999, loss={"unseen": 9}, leakage_reliable=False, fitted=fitted))])
    assert "the model has a loss of 9." in Path("out/report.html").read_text()


def test_no_loss_is_drawn_below_0_and_a_log_axis_marks_what_it_leaves_out(report, drawn):
    points = [({"k": k}, [{"loss": {"full": loss}} for loss in losses]) for k, losses in (("1", (0, 0)), ("2", (1, 9)))]
    report(points, figure=[{"y": "loss.full"}, {"y": "loss.full", "yscale": "log"}])
    linear, log = drawn[0].axes[0], drawn[-1].axes[0]
    assert min(segment[:, 1].min() for segment in linear.collections[0].get_segments()) == 0
    assert [line.get_xdata()[0] for line in log.lines if line.get_marker() == "v"] == [
        1,
        1,
        1,
    ]  # a mean, 2 seeds
    assert "[0, 55.8]" in Path("out/report.html").read_text()  # 5 ± 12.7 × 4
    assert "0, or below the axis" in [text.get_text() for text in drawn[-1].legends[0].get_texts()]


def test_a_log_axis_does_not_mark_the_0_of_a_reference_as_if_it_were_a_seed(report, drawn):
    report([({}, leaks(0.1, 0.2))], figure={"y": "leakage", "yscale": "log"})  # the interpolator's is 0
    assert "v" not in [line.get_marker() for line in drawn[0].axes[0].lines]


def test_the_labels_of_close_settings_do_not_overlap(report, drawn):
    report([({"k": k}, leaks(0.1, 0.2)) for k in ("1e-18", "0.01", "0.1", "0.5")], figure={"y": "leakage"})
    drawn[0].draw_without_rendering()
    boxes = [label.get_window_extent() for label in drawn[0].axes[0].get_xticklabels()]
    assert [box.count_overlaps(boxes) for box in boxes] == [1, 1, 1, 1]


def test_a_model_keeps_its_colour_from_figure_to_figure(report, drawn):
    points = [({"model": model, "k": k}, leaks(0.1, 0.2)) for model in ("mine", "yours", "MLP") for k in "12"]
    report(points, figure=[{"y": "leakage"}, {"y": "leakage", "where": {"model": ["MLP", "yours"]}}])
    legends = [figure.legends[0] for figure in (drawn[0], drawn[-1])]
    first, second = (
        {text.get_text(): line.get_color() for text, line in zip(each.get_texts(), each.legend_handles, strict=True)}
        for each in legends
    )
    assert second.items() <= first.items()
    assert len({first[model] for model in ("mine", "yours", "MLP")}) == 3


@pytest.mark.filterwarnings("error:Glyph")
def test_a_label_is_drawn_in_a_font_that_has_it(report):
    """matplotlib's default font lacks the first label, and another of its own has it."""
    report([({"k": "\N{MATHEMATICAL SCRIPT CAPITAL A}"}, leaks(0.1, 0.2)), ({"k": "b"}, leaks(0.1, 0.2))])
    assert b"STIX" in Path("out/figure1.pdf").read_bytes() or b"Math" in Path("out/figure1.pdf").read_bytes()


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
    rows = [line for line in latex.splitlines() if line.endswith(r"\\") and not line.startswith(r"\multicolumn")]
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {3}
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
