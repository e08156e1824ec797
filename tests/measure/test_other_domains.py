import json

import pytest
import torch

from gotu_pl.callbacks.coefficients import WalshCoefficients
from gotu_pl.drawing.labels import short_monomial
from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.measurement import evaluate
from gotu_pl.runs.figures import draw_figures
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.terminal import print_measured, terminal
from gotu_pl.theory import Alphabet, Gaussian, RootsOfUnity, Task

POSTER = {"target": "x0*x1", "seen": "(x0 - 1)*(x1 - 1) == 0"}
TERNARY = (-1, 0, 1)


def measure(model, domain, size=None, **task):
    """The measurement of a model that is written as an expression."""
    return evaluate(Task(domain, model).labels, EvaluationSet(Task(domain, **task), size))


def summary(measurement):
    return json.loads(json.dumps(measurement.summary(), allow_nan=False))


# ‖f − g‖² = (E |x − 1|²)², and the masses of g + 0.3 (f − g) follow from E |x|².
@pytest.mark.parametrize(
    ("domain", "second_moment"),
    [
        (Alphabet(3, TERNARY), 2 / 3),
        (Alphabet(15, TERNARY), 2 / 3),
        (RootsOfUnity(3, 3), 1),
        (RootsOfUnity(15, 5), 1),
        (Gaussian(15), 1),
    ],
    ids=str,
)
def test_a_point_on_the_line_has_its_leakage_distance_and_masses(domain, second_moment):
    found = summary(measure("0.3*x0*x1 + 0.7*(x0 + x1 - 1)", domain, 4000, **POSTER))
    errors = found["standard_errors"]
    assert (found["leakage"], found["leakage_reliable"]) == (pytest.approx(0.3), True)
    distance = 0.09 * (1 + second_moment) ** 2
    assert abs(found["distance_to_interpolator"] - distance) <= 4 * errors["distance_to_interpolator"] + 1e-9 < 0.2
    for degree, mass in enumerate([0.49, 0.98 * second_moment, 0.09 * second_moment**2, 0]):
        assert abs(found["mass_by_degree"][degree] - mass) <= 4 * errors["mass_by_degree"][degree] + 1e-9 < 0.1
    assert list(found["coefficients"]) == ["1", "x0", "x1", "x0*x1"]
    assert found["accuracy"]["full"] is None


def test_masses_outside_the_tasks_monomials_are_estimated_with_conjugates():
    measurement = measure("i*x0 + omega*x2^2 + 0.5*x3*x4*x5", RootsOfUnity(15, 3), 8000, target="x0")
    for mass, expected in zip(measurement.mass_by_degree, [0, 1, 1, 0.25, 0], strict=False):
        assert abs(mass.value - expected) < 4 * mass.error < 0.3
    assert summary(measurement)["mass_by_degree"][15] is None


def test_an_imaginary_step_is_no_leakage_and_lies_off_the_line():
    found = summary(measure("x1 + i*(x0*x1 - x1)", RootsOfUnity(2, 3), target="x0*x1", seen="x0 == 1"))
    assert (found["leakage"], found["leakage_reliable"]) == (pytest.approx(0, abs=1e-12), False)
    assert found["distance_to_interpolator"] == pytest.approx(2)
    assert found["coefficients"] == {"x1": pytest.approx([1, -1]), "x0*x1": pytest.approx([0, 1])}
    assert found["interpolator"] == {"x1": [1, 0]}


@pytest.mark.parametrize("dimension", [3, 40])
def test_complex_coefficients_reach_columns_tables_and_figures(dimension, tmp_path, capsys):
    measurement = measure("(1 + 2i)*x0*x1^2", RootsOfUnity(dimension, 3), 500, target="i*x0*x1^2")
    callback = WalshCoefficients()
    callback.monomials = [(0, 1, 1)]
    row = callback.values(measurement)
    assert (row["coef/x0_x1^2"], row["coef_im/x0_x1^2"]) == pytest.approx((1, 2))
    assert ("coef_im_se/x0_x1^2" in row) == (dimension == 40)
    found, folder = summary(measurement) | {"subject": {}, "by_length": None}, RunFolder(tmp_path)
    print_measured(terminal(), found, in_full=True)
    assert "1.0000 + 2.0000i" in capsys.readouterr().out
    folder.metrics.append({"epoch": 0, "step": 0, **row})
    assert folder.figures["coefficients"] in draw_figures(folder, found)


def test_gaussian_coefficients_come_from_65536_draws_of_the_whole_space():
    measurement = measure("x0^2 + abs(x1)", Gaussian(3), target="1", seen="x0 == 1")
    assert (~measurement.points.seen).sum() == 65_536
    mean = (2 / torch.pi) ** 0.5
    for term, expected in {"1": 1 + mean, "x0": 0, "He2(x0)": 2**0.5, "He2(x1)": mean / 2**0.5}.items():
        estimate = measurement.coefficient(term)
        assert abs(estimate.value - expected) < 4 * estimate.error < 0.12
    found = summary(measurement)
    assert found["loss"]["full"] == found["loss"]["unseen"]
    assert (found["loss_by_weight"], "letter 1" in found["notes"]["loss_by_weight"]) == (None, True)


@pytest.mark.parametrize(
    ("letters", "dimension", "exact"),
    [((-2, 0, 1, 3), 100, True), ((1, 2, 3), 6, True), ((-1, 1), 60, False), ((-3, -0.1, 0.1, 3), 20, False)],
)
def test_plain_coefficients_of_a_sampled_alphabet_come_from_chosen_points(letters, dimension, exact):
    measurement = measure(f"2 + x0*x1 - 3*x0*x4*x5 + x{dimension - 1}", Alphabet(dimension, letters), 100, target="x0")
    assert (measurement.coefficient("1").error == 0) == exact
    for term, expected in {"1": 2, "x0": 0, "x0*x1": 1, "x0*x4*x5": -3}.items():
        estimate = measurement.coefficient(term)
        assert abs(estimate.value - expected) <= 4 * estimate.error + 1e-7 < 0.5


@pytest.mark.parametrize(
    ("domain", "cause"), [(Alphabet(10, [1, 2, 3]), "magnifies its noise"), (Alphabet(1, range(60)), "the rounding")]
)
def test_a_coefficient_that_would_be_noise_is_null_with_the_reason(domain, cause):
    found = summary(measure("x0", domain, 500, target="x0"))
    assert found["coefficients"] == {"x0": None}
    assert cause in found["notes"]["coefficients"]
    assert found["mass_by_degree"][0] == pytest.approx((sum(domain.letters) / len(domain.letters)) ** 2, rel=0.15)


@pytest.mark.parametrize("domain", [Alphabet(4, TERNARY), Alphabet(20, TERNARY), RootsOfUnity(20, 3)], ids=str)
def test_the_loss_by_weight_counts_the_coordinates_that_differ_from_one(domain):
    losses = measure("x0 + weight", domain, 100, target="x0").loss_by_weight()
    assert [loss.value for loss in losses] == pytest.approx([weight**2 for weight in range(domain.dimension + 1)])


def test_long_hermite_names_are_shortened():
    assert short_monomial("*".join(f"He2(x{index})" for index in range(8))) == "He2(x0)*He2(x1)*...*He2(x7)"
