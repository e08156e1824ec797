from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

FIGURE = {"y": "steps", "x": "d", "fit": "power"}
STEPS = {10: (90, 130), 30: (700, 520), 100: (3100, 4400), 300: (21000, 16000)}


def line(steps, **labels):
    return [({**labels, "d": str(d)}, [{"steps": each} for each in seeds]) for d, seeds in steps.items()]


def independent_fit(steps):
    fit = stats.linregress(np.log10(list(steps)), np.log10([np.mean(seeds) for seeds in steps.values()]))
    ci95 = fit.stderr * stats.t.ppf(0.975, len(steps) - 2)
    return pytest.approx({"factor": 10**fit.intercept, "exponent": fit.slope, "ci95": ci95})


def test_each_line_has_the_fit_that_scipy_gives(report):
    falling = {300: (1, 2), 10: (50, 60), 30: (20, 21)}
    points = line(STEPS, method="rising") + line(falling, method="falling")
    first, second = report(points, figure=[FIGURE, FIGURE])["fits"]
    assert (first["law"], first["labels"]) == (independent_fit(STEPS), {"method": "rising"})
    assert (second["law"], second["used"]) == (independent_fit(falling), ["10", "30", "300"])
    said = f"at rising: the exponent is {first['law']['exponent']:.2f} ± {first['law']['ci95']:.2f} (95% interval)"
    assert said in Path("out/report.html").read_text()


@pytest.mark.parametrize("converged_only", [False, True])
@pytest.mark.parametrize(
    ("seed", "reason"),
    [
        ({"steps": 9000, "status": "out_of_budget"}, "1 of 3 seeds did not converge"),
        ({"steps": 3, "status": "diverged"}, "1 of 3 seeds diverged"),
        (None, "1 of 3 seeds failed or did not finish"),
        ({}, "1 of 3 seeds gave no steps"),
    ],
)
def test_a_point_with_a_seed_that_did_not_learn_is_left_out_and_named(report, seed, reason, converged_only):
    points = [*line(STEPS), ({"d": "1000"}, [{"steps": 8000}, {"steps": 8500}, seed])]
    (fit,) = report(points, figure=FIGURE, converged_only=converged_only)["fits"]
    assert (fit["law"], fit["left_out"]) == (independent_fit(STEPS), {"1000": reason})
    assert f"The point at d 1000 is left out: {reason}." in Path("out/report.html").read_text()


def test_too_few_positive_points_give_no_fit(report, gotu):
    (fit,) = report(line({0: (5, 5), 1: (0, 0), 2: (3, 4), 3: (5, 6)}), figure=FIGURE)["fits"]
    assert (fit["law"], list(fit["left_out"])) == (None, ["0", "1"])
    printed = " ".join(gotu("report", "out").out.split())
    assert "there is no fit, since it needs 3 usable points and has 2." in printed
    assert "d 1 is left out: its mean is not positive" in printed


@pytest.mark.figures
def test_the_figure_draws_the_law_over_its_points_and_an_arrow_for_a_run_that_was_cut_off(report, monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, path, **_: (figures.append(figure), path.touch()))
    cut_off = ({"d": "1000"}, [{"steps": 9000, "status": "out_of_budget"}])
    report([*line({d: (3 * d**2,) for d in (10, 20, 50)}), cut_off], figure=FIGURE)
    (axes,) = figures[0].axes
    xs, ys = max((each.get_data() for each in axes.lines), key=lambda data: len(data[0]))
    assert (xs[0], xs[-1], axes.get_xscale(), axes.get_yscale()) == (10, 50, "log", "log")
    assert ys == pytest.approx(3 * xs**2)
    assert [each.get_ydata()[0] for each in axes.lines if "lower bound" in str(each.get_gid())] == [9000]
    listed = {text.get_text() for text in figures[0].legends[0].get_texts()}
    assert listed == {"exponent 2.0000 ± 0.0000 (3 of 4 points)", "not converged: a lower bound"}


@pytest.mark.parametrize(
    ("figure", "cause"),
    [
        ("{y: steps, fit: power}", "needs a figure of the kind final with an x"),
        ("{y: steps, x: model.activation, fit: power}", "needs numbers on the axis model.activation, and 'relu' is"),
    ],
)
def test_a_fit_needs_an_axis_of_numbers(sweep, figure, cause):
    outcome = sweep(f"grid: {{model.activation: [relu, tanh]}}\nfigure: {figure}")
    assert outcome.code != 0
    assert cause in " ".join(outcome.err.split())
