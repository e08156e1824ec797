import itertools
import math
import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gotu_pl import InputError, LimitError
from gotu_pl.theory import BooleanCube, Region, Task

POINTS = list(itertools.product([1, -1], repeat=5))
CUBE = BooleanCube(5)


def values(target):
    return Task(CUBE, target).labels(torch.tensor(POINTS, dtype=torch.float32)).tolist()


def members(condition):
    return Region(CUBE, condition).contains(torch.tensor(POINTS, dtype=torch.float32)).tolist()


def sign(value):
    return (value > 0) - (value < 0)


@pytest.mark.parametrize(
    ("spellings", "meaning"),
    [
        (
            ["x0*x1", "x_0 x_1", "x0x1", "X0·X1", "x_{0} × x_{1}", r"$x_0 \cdot x_1$", "x₀x₁", "x[0]*x[1]", "(x0)(x1)"],
            lambda x: x[0] * x[1],
        ),
        (["1.25x1 − x2", "1.25*x1 - x2", "5/4*x1 + -x2", "125e-2 x1 – x2"], lambda x: 1.25 * x[1] - x[2]),
        (["(1-x0)(1-x1)", "{1-x0}{1-x1}"], lambda x: (1 - x[0]) * (1 - x[1])),
        (["(x0+2x1)²", "(x0+2x1)^2", "(x0+2x1)**2", "(x0+2x1)^{2}"], lambda x: (x[0] + 2 * x[1]) ** 2),
        (["-x0^2", "-1", -1, -1.0], lambda x: -1),
        (["2^3^2", 512], lambda x: 512),
        (["x0^2x1", "x1/x0^2", "x1 x0^-2"], lambda x: x[1]),
        (["x0 - x1 - x2"], lambda x: x[0] - x[1] - x[2]),
        (["x0/2/4"], lambda x: x[0] / 8),
        (["parity", "parity(0..4)", "(-1)^weight", "Parity(x0..x3, x4)"], math.prod),
        (["parity(1..3)", "parity(1, 2, 3)"], lambda x: x[1] * x[2] * x[3]),
        (["majority(0..2)", "Maj(x0, x1, x2)", "(x0+x1+x2-x0x1x2)/2"], lambda x: sign(sum(x[:3]))),
        (["majority"], lambda x: sign(sum(x))),
        (["weight"], lambda x: x.count(-1)),
        (["weight(0..1, 4)"], lambda x: [x[0], x[1], x[4]].count(-1)),
        (["cyclic(x0*x1*x2)"], lambda x: sum(x[i] * x[(i + 1) % 5] * x[(i + 2) % 5] for i in range(5))),
        (["min(x0, x1, 0) + max(x2, x3) abs(x0 + x4)"], lambda x: min(*x[:2], 0) + max(x[2:4]) * abs(x[0] + x[4])),
        (["sign(0.1x0 + 0.2x1 - 0.3x2)"], lambda x: sign(x[0] + 2 * x[1] - 3 * x[2])),
    ],
)
def test_targets_mean_what_python_computes(spellings, meaning):
    for spelling in spellings:
        assert values(spelling) == pytest.approx([meaning(point) for point in POINTS]), spelling


@pytest.mark.parametrize(
    ("spellings", "meaning"),
    [
        (
            [
                "x0 == 1 or x1 == 1",
                "x0 = 1 || x1 = 1",
                "(x0, x1) ≠ (−1, −1)",
                "not (x0, x1) == (-1, -1)",
                "!(x0 < 0 && x1 < 0)",
                "(1-x0)(1-x1) = 0",
                r"x_0 \geq 0 \lor x_1 \ge 0",
            ],
            lambda x: x[0] == 1 or x[1] == 1,
        ),
        (["x0==1 or x1==1 and x2==1"], lambda x: x[0] == 1 or (x[1] == 1 and x[2] == 1)),
        (["not x0==1 AND x1==1"], lambda x: x[0] == -1 and x[1] == 1),
        (["1 ≤ weight < 3", "weight >= 1 and weight <= 2"], lambda x: 1 <= x.count(-1) < 3),
        (["x0 == x1 == x2"], lambda x: x[0] == x[1] == x[2]),
        (["0.1x0 + 0.2x1 == 0.3"], lambda x: x[0] == x[1] == 1),
    ],
)
def test_conditions_mean_what_python_computes(spellings, meaning):
    for spelling in spellings:
        assert members(spelling) == [meaning(point) for point in POINTS], spelling


def test_two_digit_indices_are_one_variable():
    point = torch.ones(1, 11)
    point[0, 10] = -1
    assert [Task(BooleanCube(11), text).labels(point).item() for text in ("x10", "x_{10}", "x1x0")] == [-1, -1, 1]


@pytest.mark.parametrize(
    ("target", "cause", "marked"),
    [
        ("x0 + x5", "x5 is beyond the dimension 5", "x5"),
        ("parity(0..7)", "x7 is beyond", "7"),
        ("x0 ^ x1", "XOR", "x0 ^ x1"),
        ("x0 and x1", "either 1 or -1 could count as true", "x0"),
        ("1 + (x0 == 1)", "0/1 or as ±1", "(x0 == 1)"),
        ("1/2x0", "above or below", "x0"),
        ("x0 2", "operator is missing", "2"),
        ("(x0 + x1", "never closed", "("),
        ("x0 + ", "is missing", ""),
        ("partiy", "Did you mean 'parity'", "partiy"),
        ("majority(0..3)", "tie", "majority(0..3)"),
        ("parity(3..1)", "backwards", "3..1"),
        ("weight(0..2, 1)", "listed twice", "1"),
        ("x0/(1-1)", "divides by zero", "(1-1)"),
        ("x0^0.5", "whole number", "x0^0.5"),
        ("x01", "leading 0", "x01"),
        ("x0 + ... + x4", "two dots", "."),
        ("__import__('os')", "no meaning", "_"),
    ],
)
def test_an_error_gives_the_cause_and_marks_the_place(target, cause, marked):
    with pytest.raises(InputError, match=cause) as error:
        values(target)
    *_, text, marks = str(error.value).splitlines()
    assert text[marks.index("^") : len(marks)] == marked


@pytest.mark.parametrize("condition", ["x0", "x0 != x1 != x2", "(x0, x1) < (1, 1)", "(x0, x1) == 1", "", True, 1])
def test_doubtful_conditions_are_refused(condition):
    with pytest.raises(InputError):
        members(condition)


@pytest.mark.parametrize(
    "target",
    [
        "9**9**9",
        "1e999999",
        "(9^99)^99",
        "(" * 1000 + "x0" + ")" * 1000,
        "-" * 1000 + "x0",
        "x0" + "^1" * 1000,
        "x0+" * 40_000 + "x0",
        "cyclic(" * 12 + "x0" + ")" * 12,
    ],
    ids=lambda text: text[:10],
)
def test_expressions_past_a_limit_are_refused(target):
    with pytest.raises(LimitError, match="limit"):
        values(target)


def test_a_long_sum_and_the_deepest_nesting_are_within_the_limits():
    assert values("+".join(["x0"] * 5000)) == [5000 * x[0] for x in POINTS]
    assert values("abs(" * 50 + "x0" + ")" * 50) == [1] * 32


def test_a_target_that_is_not_finite_names_the_point():
    with pytest.raises(InputError, match=r"inf at the point \(1, 1, 1, 1, 1\)"):
        values("1/(x0 - 1)")


def test_functions_and_import_paths(workdir, monkeypatch):
    (workdir / "mine.py").write_text("def first(x):\n    return x[:, 0]\n")
    monkeypatch.syspath_prepend(workdir)
    assert values("mine.first") == values(lambda x: x[:, :1]) == [x[0] for x in POINTS]
    assert members(lambda x: x[:, 1] > 0) == [x[1] == 1 for x in POINTS]
    for broken, cause in [("mine.second", "Cannot import"), (lambda x: x, "shape"), (lambda x: x[:, 9], "IndexError")]:
        with pytest.raises(InputError, match=cause):
            values(broken)
    with pytest.raises(InputError, match="true or false"):
        members(lambda x: x[:, 0])


def random_arithmetic(rng, depth):
    if depth == 0:
        return rng.choice([f"x{rng.randrange(5)}", str(rng.randrange(4))])
    a, b = random_arithmetic(rng, depth - 1), random_arithmetic(rng, rng.randrange(depth))
    return rng.choice([f"{a} + {b}", f"{a} - {b}", f"{a} * {b}", f"({a})", f"-{a}", f"({a})**2", f"max({a}, {b})"])


def test_random_arithmetic_agrees_with_python():
    rng = random.Random(0)
    for _ in range(200):
        text = random_arithmetic(rng, 4)
        expected = [eval(text, {f"x{i}": value for i, value in enumerate(point)}) for point in POINTS]
        assert values(text) == pytest.approx(expected), text


PIECES = [
    *[
        "x0",
        "x1",
        "x9",
        "1",
        "2",
        "0.5",
        "(",
        ")",
        ",",
        "..",
        "+",
        "-",
        "*",
        "/",
        "^",
        "²",
        "==",
        "!=",
        "<",
        "and",
        "or",
        "not",
        "{",
        "}",
    ],
    "parity",
    "weight",
    "cyclic(",
    "min(",
]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text("x_{}.e\\ ²₀9", max_size=3), max_size=10).map(" ".join))
def test_any_text_gives_values_or_an_input_error(text):
    for read in (values, members):
        try:
            result = read(text)
        except InputError:
            continue
        assert len(result) == 32
        assert all(math.isfinite(value) for value in result)
