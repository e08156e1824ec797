import hashlib
import itertools
import math
from fractions import Fraction

import pytest
import torch

from gotu_pl.errors import InputError, LimitError
from gotu_pl.theory import BooleanCube, Domain, Task, expand, min_degree_interpolator


def retrieve(x, pointer, values, window, aggregate=math.prod):
    start = int("".join("0" if x[bit] == 1 else "1" for bit in pointer), 2)
    return aggregate([x[bit] for bit in (2 * list(values))[start : start + window]])


def at_least(least):
    return lambda bits: -1 if sum(bit != 1 for bit in bits) >= least else 1


def junta(bits, seed):
    table = int.from_bytes(hashlib.shake_128(f"junta {seed}".encode()).digest(2**17), "little")
    return -1 if table >> sum(2**place for place, bit in enumerate(bits) if bit != 1) & 1 else 1


DEFINITIONS = {
    "staircase": lambda x: sum(math.prod(x[: end + 1]) for end in range(6)),
    "staircase(4, 0..1)": lambda x: x[4] + x[4] * x[0] + x[4] * x[0] * x[1],
    "pvr(0..1, 2..5, 3)": lambda x: retrieve(x, [0, 1], range(2, 6), 3),
    "pvr((5, 0), (4, 1..3), 1)": lambda x: retrieve(x, [5, 0], [4, 1, 2, 3], 1),
    "pvr(x0, 1..5, 2, any)": lambda x: retrieve(x, [0], range(1, 6), 2, at_least(1)),
    "all(1..3)": lambda x: at_least(3)(x[1:4]),
    "x0 * any(1, 5)": lambda x: x[0] * at_least(1)([x[1], x[5]]),
    "threshold(0..3, 2)": lambda x: at_least(2)(x[:4]),
    "junta(1..4, 7)": lambda x: junta(x[1:5], 7),
    "junta((5, 0, 2), 0) + junta(3, 1)": lambda x: junta([x[5], x[0], x[2]], 0) + junta([x[3]], 1),
}


def terms(target, dimension):
    return dict(expand(Task(BooleanCube(dimension), target)).terms)


@pytest.mark.parametrize("kind", ["boolean", "alphabet:-1,0,1", "roots:3"])
@pytest.mark.parametrize("target", DEFINITIONS)
def test_values_and_expansion_are_those_of_the_definition(target, kind):
    task = Task(Domain.from_text(kind, 6), target)
    points, polynomial = task.domain.points()[:: 1 if kind == "boolean" else 7], expand(task)
    expected = torch.tensor([DEFINITIONS[target](x) for x in points.tolist()], dtype=task.domain.dtype)
    torch.testing.assert_close(task.labels(points), expected)
    torch.testing.assert_close(polynomial(points), expected)
    assert kind == "roots:3" or all(isinstance(value, Fraction | int) for value in polynomial.terms.values())


def test_at_dimension_1000():
    cube = BooleanCube(1000)
    points = torch.randint(2, (20, 1000), generator=torch.Generator().manual_seed(0)) * 2.0 - 1
    for target, definition in {
        "staircase": lambda x: sum(itertools.accumulate(x, lambda product, bit: product * bit)),
        "pvr(0..8, 9..999, 5, majority)": lambda x: retrieve(x, range(9), range(9, 1000), 5, at_least(3)),
        "threshold(0..999, 500)": at_least(500),
        "junta(980..999, 3)": lambda x: junta(x[980:], 3),
    }.items():
        assert Task(cube, target).labels(points).tolist() == list(map(definition, points.tolist()))
    assert terms("staircase", 1000) == {tuple(range(end + 1)): 1 for end in range(1000)}
    assert len(terms("pvr(997..999, 0..7, 3)", 1000)) == 64


def test_a_value_bit_has_the_influence_of_the_windows_that_hold_it():
    found = terms("pvr(0..2, 3..10, 3)", 11)
    influences = [sum(value**2 for monomial, value in found.items() if bit in monomial) for bit in range(11)]
    assert influences == [Fraction(1, 2)] * 3 + [Fraction(3, 8)] * 8


def test_the_interpolator_ignores_a_frozen_bit_and_loses_four_times_its_influence():
    task = Task(BooleanCube(1000), "pvr(0..2, 3..10, 3)", seen="x5 == 1")
    interpolator = min_degree_interpolator(task)
    assert not any(5 in monomial for monomial in interpolator.polynomial.terms)
    assert interpolator.unseen_loss == 4 * Fraction(3, 8)


def test_a_staircase_is_a_polynomial_on_gaussian_inputs_and_bits_are_refused():
    gaussian = Domain.from_text("gaussian", 3)
    assert dict(expand(Task(gaussian, "staircase")).terms) == {(0,): 1, (0, 1): 1, (0, 1, 2): 1}
    with pytest.raises(InputError, match=r"target: .*pvr .*finite alphabet"):
        Task(gaussian, "pvr(0, 1..2, 1)")


@pytest.mark.parametrize("kind", ["boolean", "alphabet:-1,0,1", "roots:3"])
@pytest.mark.parametrize("target", ["junta(1..4, 7)", "threshold(0..3, 2)", "pvr(x0, 1..5, 2, any)"])
def test_as_a_seen_set_it_is_counted_exactly(target, kind):
    domain = Domain.from_text(kind, 6)
    expected = sum(DEFINITIONS[target](x) == -1 for x in domain.points().tolist())
    assert Task(domain, "x0", seen=f"{target} < 0").seen.size == expected


def test_a_rare_conjunction_is_sampled_directly():
    assert Task(BooleanCube(1000), "x0", seen="all(0..989) == -1").seen.size == 2**10


def test_juntas_of_many_seeds_are_all_the_functions():
    points = BooleanCube(2).points()
    tables = {tuple(Task(BooleanCube(2), f"junta(0..1, {seed})").labels(points).tolist()) for seed in range(100)}
    assert tables == set(itertools.product([1, -1], repeat=4))


@pytest.mark.parametrize(
    ("target", "cause", "marked"),
    [
        ("1 + pvr(0..2, 3..9, 3)", "at least 8 value bits, not 7", "pvr(0..2, 3..9, 3)"),
        ("pvr(0..2, 2..9, 3)", "x2 is both", "pvr(0..2, 2..9, 3)"),
        ("pvr(0, 1..2, 3)", "from 1 to 2", "pvr(0, 1..2, 3)"),
        ("pvr(0, 1..2, 2, majority)", "can be a tie", "pvr(0, 1..2, 2, majority)"),
        ("pvr(0, 1..2, 2, mean)", "aggregated by", "mean"),
        ("pvr(0..2, 3..10)", "pvr(pointer, values, window)", ")"),
        ("pvr", "pvr(pointer, values, window)", "pvr"),
        ("threshold(0..4, 6)", "from 1 to 5, not 6", "threshold(0..4, 6)"),
        ("threshold(0..4, 1.5)", "whole number", "1.5"),
        ("junta(0, 1, 2)", "go in brackets", ","),
        ("junta(0..4, -1)", "whole number", "-"),
        ("junta(x0, x1)", "whole number", "x1"),
        ("junta((0, 0), 1)", "listed twice", "0"),
        ("AND(0..3)", "is written all(0..3)", "AND"),
        ("or(0, 1)", "is written any(0..3)", "or"),
        ("stairs(0..3)", "Did you mean 'staircase'", "stairs"),
    ],
)
def test_an_error_names_the_cause_and_marks_the_place(target, cause, marked):
    with pytest.raises(InputError) as error:
        Task(BooleanCube(11), target)
    first, shown, marks = str(error.value).splitlines()
    assert cause in first
    assert shown[marks.index("^") : len(marks)] == marked


@pytest.mark.parametrize(
    ("target", "limit"),
    [
        ("junta(0..20, 0)", "limit of 20"),
        ("pvr(0..8, 9..999, 900)", "250,000"),
        ("cyclic(staircase)", "250,000"),
        ("all(0..20)", "20 variables"),
    ],
)
def test_past_a_limit_it_is_named(target, limit):
    with pytest.raises(LimitError, match=limit):
        terms(target, 1000)


def test_the_dimension_is_worked_out_unless_a_function_takes_every_variable(gotu):
    assert "{-1, 1}^6" in gotu("interpolate", "--target", "pvr(0..1, 2..5, 3, majority)").out
    assert "'staircase' depends on the dimension" in gotu("interpolate", "--target", "max(1, staircase)").err
