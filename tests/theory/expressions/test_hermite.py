import math

import pytest
import torch
from scipy.special import eval_hermitenorm

from gotu_pl import InputError
from gotu_pl.theory import Gaussian, Polynomial, Task, min_degree_interpolator

POINTS = torch.linspace(-4, 4, 34, dtype=torch.float64).view(-1, 2)


@pytest.mark.parametrize("degree", [0, 1, 2, 3, 6, 11, 30])
@pytest.mark.parametrize("form", ["He%d(x1)", "he_%d(x1)", "He_{%d}(x_1)"])
def test_its_values_are_scipys_over_the_norm(form, degree):
    expected = eval_hermitenorm(degree, POINTS[:, 1].numpy()) / math.sqrt(math.factorial(degree))
    assert Task(Gaussian(2), form % degree).labels(POINTS).tolist() == pytest.approx(expected, abs=1e-8)


def test_a_printed_name_is_a_target_with_that_one_coefficient():
    found = Polynomial.parse("2 He2(x0)*He3(x1) - He7(x0)", Gaussian(2)).named()
    assert found == pytest.approx({"He2(x0)*He3(x1)": 2, "He7(x0)": -1})


def test_a_frozen_coordinate_leaves_the_other_factor():
    g = min_degree_interpolator(Task(Gaussian(5), "He2(x0)*He2(x1)", seen="x0 == 2"))
    assert g.polynomial.named() == pytest.approx({"He2(x1)": 3 / math.sqrt(2)})
    assert g.polynomial.terms == pytest.approx({(1, 1): 1.5, (): -1.5})


@pytest.mark.parametrize("text", ["He(x0)", "He2", "He2.5(x0)", "He-1(x0)", "He2(x0, x1)", "He31(x0)"])
def test_what_is_no_hermite_polynomial_is_refused(text):
    with pytest.raises(InputError, match=r"as in He2\(x0\)|limit of 30"):
        Task(Gaussian(2), text)
