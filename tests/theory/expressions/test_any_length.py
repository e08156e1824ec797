"""What lets one expression serve every length: `%`, conditions as bits, `last` and `length`."""

import itertools

import pytest
import torch

from gotu_pl import InputError, LengthDataModule
from gotu_pl.theory import Alphabet, BooleanCube, RootsOfUnity, Task, expand


def weight(x):
    return sum(each != 1 for each in x)


def bit(holds):
    return -1 if holds else 1


MEANINGS = {
    "weight % 3 == 0": lambda x: bit(weight(x) % 3 == 0),
    "weight mod 3": lambda x: weight(x) % 3,
    "1 + 2*(x0 + x1 - 3) % 5 * 2": lambda x: 1 + 2 * (x[0] + x[1] - 3) % 5 * 2,
    "(x0/2 + x1) % 1": lambda x: (x[0] / 2 + x[1]) % 1,
    "x0*last + x[-2] + 2x_{-3}": lambda x: x[0] * x[-1] + x[-2] + 2 * x[-3],
    "weight(1..last) - length": lambda x: weight(x[1:]) - len(x),
    "x0 < x1 or not x2 >= x3": lambda x: bit(x[0] < x[1] or not x[2] >= x[3]),
    "x0 <= x1 and x2 > x3": lambda x: bit(x[0] <= x[1] and x[2] > x[3]),
    "(x0, x1) != (1, -1)": lambda x: bit(x[:2] != (1, -1)),
}


@pytest.mark.parametrize("domain", [BooleanCube(4), Alphabet(4, [-1, 0, 1])])
@pytest.mark.parametrize("text", MEANINGS)
def test_values_and_expansions_are_what_python_computes(domain, text):
    rows = list(itertools.product(domain.letters, repeat=4))
    task, points, expected = Task(domain, text), torch.tensor(rows).double(), [MEANINGS[text](row) for row in rows]
    assert task.labels(points).tolist() == expected
    assert expand(task)(points).tolist() == pytest.approx(expected, abs=1e-12)


def test_a_remainder_is_counted_at_any_size_and_survives_rounding():
    assert Task(BooleanCube(30), "x0", seen="weight % 3 == 0").seen.size == (2**30 + 2) / 3
    assert Task(BooleanCube(3), "(0.7x0 + 0.2x1 + 0.1x2) % 1").labels(torch.ones(1, 3)).item() == 0


def test_majority_breaks_ties_only_where_it_must_serve_every_length():
    points = BooleanCube(4).points()
    labels = LengthDataModule("majority", "3..4").tasks[4].labels(points)
    assert labels.tolist() == [bit(weight(row) > 2) for row in points.tolist()]
    with pytest.raises(InputError, match="tie"):
        Task(BooleanCube(4), "majority")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("weight % 0", "above 0"),
        ("weight % x0", "above 0"),
        ("weight % 1.5", "whole number"),
        ("weight % 2x0", "part of the modulus"),
        ("x[-5]", r"x\[-1\] to x\[-4\]"),
        ("x[-0]", r"x\[-1\] to x\[-4\]"),
        ("lenght", "Did you mean 'length'"),
    ],
)
def test_an_error_gives_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        Task(BooleanCube(4), text)


def test_a_complex_value_has_no_remainder():
    with pytest.raises(InputError, match="'%' needs real values"):
        Task(RootsOfUnity(2, 3), "x0 % 2")
